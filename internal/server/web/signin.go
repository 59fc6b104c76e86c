package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/server/auth"
)

const sessionCookie = "groupshare_session"

type signInPage struct {
	*visit
	CanMail bool
	// Link and Holder are set on the page of a mailed link.
	Link   string
	Holder api.Caller
}

func (v *visit) renderSignIn(status int, page signInPage) error {
	v.Title, page.visit, page.CanMail = "Sign in", v, v.h.Sessions.CanMail()
	return v.render(status, "signin", page)
}

func showSignIn(v *visit) error { return v.renderSignIn(http.StatusOK, signInPage{}) }

func showSignInLink(v *visit) error {
	link := v.r.PathValue("link")
	holder, err := v.h.Sessions.PeekLink(link)
	if err != nil {
		return v.refuseSignIn(err)
	}
	return v.renderSignIn(http.StatusOK, signInPage{Link: link, Holder: holder})
}

func signIn(v *visit) error {
	form := v.r.PostForm // never the query, which proxies log
	if form.Has("address") {
		return mailLink(v)
	}
	r, err := v.h.links.once(v, func() (r receipt, err error) {
		if r.time = v.now; form.Has("link") {
			r.session, r.page, err = v.h.Sessions.BeginWithLink(form.Get("link"))
		} else {
			r.page = v.Param("back")
			r.session, err = v.h.Sessions.BeginWithToken(form.Get("token"))
		}
		return r, err
	})
	if err != nil {
		return v.refuseSignIn(err)
	}
	return v.enter(r.session, r.page)
}

// enter gives the browser a session, and leads it to the page that it asked for, or else to the holder's own.
func (v *visit) enter(session, page string) error {
	caller, err := v.h.Sessions.Caller(session)
	if err != nil {
		return v.refuseSignIn(err)
	}
	// The new cookie replaces the old, whose session nobody could then end.
	if v.session != "" && v.session != session {
		if err := v.h.Sessions.End(v.session); err != nil {
			return err
		}
	}
	v.setCookie(sessionCookie, session, auth.Lifetime)
	switch {
	case page != "":
	case caller.Role == api.User:
		page = auth.UserPage
	case caller.Role == api.Owner && len(caller.Groups) == 1:
		page = "groups/" + caller.Groups[0]
	}
	return v.redirect(page)
}

func mailLink(v *visit) error {
	_, err := v.h.links.once(v, func() (receipt, error) {
		return receipt{time: v.now}, v.h.Sessions.MailLink(v.r.PostForm.Get("address"), v.Param("back"))
	})
	if errors.Is(err, auth.ErrEnoughLinks) {
		v.Notice, v.refusal = notice{v.Sentence(err.Error()), "bad"}, &refusal{http.StatusTooManyRequests, "signin", v.r.PostForm, nil}
		return showSignIn(v)
	} else if err != nil {
		return err
	}
	v.Notice = notice{fmt.Sprintf("If that address is an owner's or an admin's, a link is on its way. It works once, within %.0f minutes.", auth.LinkLifetime.Minutes()), "good"}
	return showSignIn(v)
}

func (v *visit) refuseSignIn(err error) error {
	if !slices.Contains([]error{auth.ErrBadToken, auth.ErrRole, auth.ErrBadLink, auth.ErrEnded}, err) {
		return err
	}
	v.Notice = notice{v.Sentence(err.Error()), "bad"}
	return v.renderSignIn(http.StatusForbidden, signInPage{})
}

// signOut asks for no form token, so that it also works on a page from an earlier sign-in.
func signOut(v *visit) error {
	if v.session != "" {
		if err := v.h.Sessions.End(v.session); err != nil {
			return err
		}
	}
	v.setCookie(sessionCookie, "", -time.Second)
	return v.redirect("")
}

// setCookie leaves out the path, so that the browser takes the directory of /signin as it sees it: a proxy's prefix.
func (v *visit) setCookie(name, value string, lifetime time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: name, Value: value, MaxAge: int(lifetime.Seconds()), HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // Strict would sign out whoever follows a link in a mail, or comes from the provider
		Secure:   v.r.TLS != nil || strings.HasPrefix(v.config.Server.PublicURL, "https:") || v.r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// FormToken proves that a form came from a page of this session. It backs up the check of the request's origin.
func (v *visit) FormToken() string {
	mac := hmac.New(sha256.New, []byte(v.session))
	mac.Write([]byte("form"))
	return hex.EncodeToString(mac.Sum(nil))
}

func (v *visit) checkFormToken() error {
	if v.drawing().Ticket == "" || !hmac.Equal([]byte(v.r.PostForm.Get("form_token")), []byte(v.FormToken())) {
		return api.Errorf(http.StatusForbidden, "nothing was done, because this form was from an earlier sign-in; send it again")
	}
	return nil
}
