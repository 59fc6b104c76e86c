package web

import (
	"net/http"

	"groupshare/internal/api"
	"groupshare/internal/server/auth"
)

type loginPage struct {
	*visit
	// Code is set once the visitor has asked for it.
	Code    string
	Minutes float64
}

// showLogin is where `groupshare login` sends people.
func showLogin(v *visit) error {
	if v.session == "" {
		return api.Errorf(http.StatusUnauthorized, "you are signed out; sign in, and open this page again")
	}
	v.Title = "Log in at the command line"
	page := loginPage{visit: v, Minutes: auth.CodeLifetime.Minutes()}
	if v.r.Method == http.MethodPost {
		err := v.checkFormToken()
		if err != nil {
			return err
		}
		if page.Code, err = v.h.Sessions.LoginCode(v.session); err != nil {
			return err
		}
	} else if stale, err := v.h.Sessions.ShouldAskAgain(v.session); err != nil {
		return err
	} else if stale {
		http.Redirect(v.w, v.r, v.ProviderLink(auth.LoginPage), http.StatusSeeOther)
		return nil
	}
	return v.render(http.StatusOK, "login", page)
}
