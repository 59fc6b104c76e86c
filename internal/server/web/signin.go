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
		if err != nil || v.session == "" {
			return r, err
		}
		// The new cookie replaces the old, whose session nobody could then end.
		return r, v.h.Sessions.End(v.session)
	})
	if err != nil {
		return v.refuseSignIn(err)
	}
	caller, err := v.h.Sessions.Caller(r.session)
	if err != nil {
		return v.refuseSignIn(err)
	}
	v.setCookie(r.session, int(auth.Lifetime.Seconds()))
	if r.page == "" && caller.Role == api.Owner && len(caller.Groups) == 1 {
		return v.redirect("groups/" + caller.Groups[0])
	}
	return v.redirect(r.page)
}

func mailLink(v *visit) error {
	_, err := v.h.links.once(v, func() (receipt, error) {
		return receipt{time: v.now}, v.h.Sessions.MailLink(v.r.PostForm.Get("address"), v.Param("back"))
	})
	if errors.Is(err, auth.ErrEnoughLinks) {
		v.Notice, v.refusal = notice{v.Sentence(err.Error()), "bad"}, &refusal{http.StatusTooManyRequests, "signin", v.r.PostForm}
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
	v.setCookie("", -1)
	return v.redirect("")
}

// setCookie leaves out the path, so that the browser takes the directory of /signin as it sees it: a proxy's prefix.
func (v *visit) setCookie(secret string, maxAge int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: sessionCookie, Value: secret, MaxAge: maxAge, HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // Strict would sign out whoever follows a link in a mail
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
