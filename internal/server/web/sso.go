package web

import (
	"net/http"
	"net/url"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/server/auth"
)

// attemptCookie holds the secret of a sign-in at the provider, and the page to go on to.
const (
	attemptCookie   = "groupshare_attempt"
	attemptLifetime = 30 * time.Minute
)

// ProviderLink begins single sign-on and then leads to a page; it is empty at a site that has none.
// It names the public URL, since the provider comes back there, and the browser must then have the cookie.
func (v *visit) ProviderLink(back string) string {
	if v.config.SSO.Issuer == "" {
		return ""
	}
	return auth.PublicPage(v.config, "sso?"+url.Values{"back": {back}}.Encode())
}

func askProvider(v *visit) error {
	back := v.Param("back")
	if !isLocal(back) {
		v.r.Form.Del("back")
		return v.refuseProvider(api.Invalidf("the return address %.200q is not a page of this dashboard; a link to sign in names one from the top, as in back=nodes", back))
	}
	attempt, target, err := v.h.Sessions.AskProvider(v.ctx)
	if err != nil {
		return v.refuseProvider(err)
	}
	if len(url.QueryEscape(back)) > auth.MaxPage {
		back = "" // a browser drops a cookie of over 4 kB
	}
	v.setCookie(attemptCookie, url.Values{"attempt": {string(attempt)}, "back": {back}}.Encode(), attemptLifetime)
	http.Redirect(v.w, v.r, target, http.StatusSeeOther)
	return nil
}

func hearProvider(v *visit) error {
	var kept url.Values
	if cookie, err := v.r.Cookie(attemptCookie); err == nil {
		kept, _ = url.ParseQuery(cookie.Value) // one that cannot be read holds no attempt
	}
	answer := v.r.URL.Query()
	v.r.Form = url.Values{"back": {kept.Get("back")}}
	session, err := v.h.Sessions.BeginWithProvider(v.ctx, auth.Attempt(kept.Get("attempt")), answer)
	if err != nil {
		return v.refuseProvider(err)
	}
	v.setCookie(attemptCookie, "", -time.Second)
	return v.enter(session, kept.Get("back"))
}

// refuseProvider tells the visitor and the log why, and offers the other ways to sign in.
func (v *visit) refuseProvider(err error) error {
	if api.StatusOf(err) == http.StatusInternalServerError {
		return err
	}
	if v.h.refusals.Allow() {
		v.h.Log.Warn("single sign-on refused", "from", v.r.RemoteAddr, "error", err)
	}
	v.Notice = notice{v.Sentence(err.Error()), "bad"}
	return v.renderSignIn(api.StatusOf(err), signInPage{})
}
