package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/server/auth"
)

// visit is one request. Every page embeds it, so its exported fields and methods serve the templates.
type visit struct {
	h       *Handler
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context
	config  *conf.Config
	conn    api.Conn
	now     time.Time
	session string // the secret, or a bearer's token; empty unless signed in
	// badToken is why a bearer's token was refused.
	badToken error
	// receipt names the form that led here, and refusal is set if this page shows one that was refused.
	receipt string
	refusal *refusal

	Caller api.Caller
	// Bearer is set if the caller sends a token with each request, and so cannot sign out.
	Bearer bool
	// Root leads from this page to the dashboard's top, as in "../".
	Root    string
	Title   string
	Section string
	Notice  notice
	// Status is nil on a page that shows nothing of the pool.
	Status *api.Status
	// Live is where the page waits for the next cycle; empty if it does not update.
	Live string
}

// notice tells what came of an action.
type notice struct {
	Text string
	// Tone is good, warn or bad.
	Tone string
}

// receiptParam names a receipt in the query of the page that shows it.
const receiptParam = "done"

func (h *Handler) newVisit(w http.ResponseWriter, r *http.Request) *visit {
	v := &visit{
		h: h, w: w, r: r, ctx: r.Context(), config: h.Config(), now: h.Now(),
		Root: "./" + strings.Repeat("../", max(0, strings.Count(r.URL.EscapedPath(), "/")-1)),
	}
	// The page's own links and forms must not carry the receipt on.
	if v.receipt = r.URL.Query().Get(receiptParam); v.receipt != "" {
		v.r.URL.RawQuery = strings.TrimPrefix(v.With(receiptParam, ""), "?")
	}
	return v
}

// identify finds the caller by a session, or else by a bearer's token.
func (v *visit) identify() error {
	// Another service on this host may have set a cookie of the same name, so each is tried.
	for _, cookie := range v.r.CookiesNamed(sessionCookie) {
		caller, err := v.h.Sessions.Caller(cookie.Value)
		if err == nil {
			v.Caller, v.session = caller, cookie.Value
			return nil
		}
		if !errors.Is(err, auth.ErrEnded) {
			return err
		}
	}
	// A proxy may pass on a password or a token of its own, which must not keep anyone from signing in.
	scheme, token, _ := strings.Cut(v.r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	caller, err := v.h.API.Caller(v.r)
	if api.StatusOf(err) == http.StatusUnauthorized {
		v.badToken = err
		return nil
	} else if err != nil {
		return err
	}
	v.Caller, v.session, v.Bearer = caller, token, true
	return nil
}

// admit finds the caller, and reads the form of a POST.
func (v *visit) admit() error {
	if err := v.identify(); err != nil {
		return err
	}
	v.conn = v.h.API.Local(v.Caller)
	if err := v.h.API.Throttle(v.r, v.Caller); err != nil || v.r.Method != http.MethodPost {
		return err
	}
	if v.h.origins.Check(v.r) != nil && !v.fromPublicURL() {
		return api.Errorf(http.StatusForbidden, "this form was sent from another site, so nothing was done")
	}
	// Only a test's recorder cannot take a deadline.
	control := http.NewResponseController(v.w)
	_ = control.SetReadDeadline(time.Now().Add(formTimeout))
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	if err := v.r.ParseForm(); err != nil {
		return api.Invalidf("the form cannot be read: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return nil
}

// fromPublicURL trusts the site's own origin, which a proxy that rewrites Host hides from the usual check.
func (v *visit) fromPublicURL() bool {
	public, err := url.Parse(v.config.Server.PublicURL)
	return err == nil && public.Host != "" && v.r.Header.Get("Origin") == public.Scheme+"://"+public.Host
}

// open begins a page of the pool, which updates live.
func (v *visit) open(section, title string) error {
	// The stamp comes first: a cycle that ends while the page is drawn must refresh it.
	stamp, _ := v.h.lastCycle()
	status, err := api.GetStatus.Call(v.ctx, v.conn, api.None{})
	if err != nil {
		return err
	}
	v.Section, v.Title, v.Status, v.Live = section, title, &status, v.Root+"live?after="+stamp
	if v.refusal != nil {
		v.Live = "" // its address would be refused again
	} else if r, found := v.h.forms.find(v.receipt, v.now); found && r.session == v.session && v.r.Header.Get("Groupshare-Live") == "" {
		v.show(r)
	}
	return nil
}

// isLocal reports whether the name of a page, from the top, stays within the dashboard.
func isLocal(page string) bool {
	target, err := url.Parse(page)
	return err == nil && !target.IsAbs() && target.Host == "" && !strings.Contains(target.Path, "..") && !strings.Contains(target.Path, `\`)
}

// localPage reads the name of a page from the top. One that leads out of the dashboard stands for the top itself.
func localPage(page string) *url.URL {
	target, err := url.Parse(page)
	if err != nil || !isLocal(page) {
		return new(url.URL)
	}
	return target
}

// redirect goes to a page named from the top. http.Redirect would make it absolute, and lose a proxy's prefix.
func (v *visit) redirect(page string) error {
	v.w.Header().Set("Location", v.Root+strings.TrimLeft(localPage(page).String(), "/"))
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

func (v *visit) fail(err error) {
	status := api.StatusOf(err)
	if status == http.StatusUnauthorized && v.badToken != nil {
		err = v.badToken // a program wants the status, not a redirect
		v.w.Header().Set("WWW-Authenticate", `Bearer realm="groupshare"`)
	} else if status == http.StatusUnauthorized && v.r.Method != http.MethodPost {
		_ = v.redirect("signin?" + url.Values{"back": {v.Here()}}.Encode())
		return
	}
	v.Live, v.Notice, v.refusal = "", v.explain(err), nil
	switch {
	case status == http.StatusUnauthorized:
		err = v.renderSignIn(status, signInPage{})
	case v.r.Method == http.MethodPost && status < http.StatusInternalServerError:
		v.Title = "Nothing was done"
		err = v.render(status, "error", v)
	default:
		v.Title = "This page cannot be shown"
		err = v.render(status, "error", v)
	}
	if err != nil {
		http.Error(v.w, v.Notice.Text, status)
	}
}

// explain words an error for the visitor. The server's own failure is logged, and only an admin sees its cause.
func (v *visit) explain(err error) notice {
	if api.StatusOf(err) == http.StatusInternalServerError {
		if v.ctx.Err() == nil {
			v.h.Log.Error("page failed", "route", v.r.Pattern, "error", err)
		}
		if v.Caller.Role != api.Admin {
			err = errors.New("the server failed; its log says why")
		}
	}
	return notice{v.Sentence(err.Error()), "bad"}
}

// Here names this page from the top.
func (v *visit) Here() string { return strings.TrimPrefix(v.r.URL.RequestURI(), "/") }

// Param returns a value of the query or the form.
func (v *visit) Param(name string) string { return strings.TrimSpace(v.r.FormValue(name)) }

// With returns this page's query with some values replaced, given as name, value, name, value.
func (v *visit) With(pairs ...string) string {
	query := v.r.URL.Query()
	for i := 0; i+1 < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return "?" + query.Encode()
}

// Site names the site.
func (v *visit) Site() string { return v.config.Site.Name }

// IsAdmin and MayDecide only choose which forms to show. The API refuses what a caller may not do.
func (v *visit) IsAdmin() bool { return v.Caller.Role == api.Admin }

// MayDecide reports whether the caller decides for a group.
func (v *visit) MayDecide(group string) bool { return v.Caller.MayDecideFor(group) == nil }
