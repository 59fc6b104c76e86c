// Package web is the dashboard: pages rendered on the server, which read and act only through the API,
// as whoever is signed in.
//
// Every URL in a page is relative, so the dashboard works under any path of a reverse proxy.
package web

import (
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/server/auth"
)

// API is what the dashboard needs of an *api.Mux.
type API interface {
	Caller(*http.Request) (api.Caller, error)
	Local(api.Caller) api.Conn
	Throttle(*http.Request, api.Caller) error
}

// Cycles is what the dashboard needs of the server's cycles.
type Cycles interface {
	Ended() (count int, next <-chan struct{})
}

// Options joins the dashboard to its server.
type Options struct {
	API      API
	Cycles   Cycles
	Sessions *auth.Sessions
	Config   func() *conf.Config
	Now      func() time.Time
	Log      hclog.Logger
}

// Handler serves the dashboard.
type Handler struct {
	Options
	mux     *http.ServeMux
	origins *http.CrossOriginProtection
	assets  assets
	pages   pages
	started time.Time
	// forms are those of sessions, and links those that need none, which must not crowd them out.
	forms, links receipts
	// refusals bounds the refused sign-ins that are logged, so that strangers cannot flood the log.
	refusals *rate.Limiter
}

const (
	maxFormBytes = 64 << 10
	formTimeout  = time.Minute

	contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// New returns the dashboard.
func New(options Options) *Handler {
	h := &Handler{Options: options, mux: http.NewServeMux(), origins: http.NewCrossOriginProtection(), assets: loadAssets(), pages: parsePages(), started: options.Now()}
	h.refusals = rate.NewLimiter(rate.Every(10*time.Second), 100)
	h.mux.Handle("GET /static/{name}", h.assets)
	for pattern, serve := range map[string]func(*visit) error{
		"GET /{$}":              showPool,
		"GET /groups":           showGroups,
		"GET /groups/{group}":   showGroup,
		"GET /nodes":            showNodes,
		"GET /nodes/{node}":     showNode,
		"GET /accounting":       showAccounting,
		"GET /accounting.csv":   downloadAccounting,
		"GET /statement":        showStatement,
		"GET /audit":            showAudit,
		"GET /hosts":            showHosts,
		"GET /me":               showOwnPage,
		"GET /live":             awaitChange,
		"POST /do/{action}":     act,
		"GET /signin":           showSignIn,
		"GET /signin/{link}":    showSignInLink,
		"POST /signin":          signIn,
		"POST /signout":         signOut,
		"GET /sso":              askProvider,
		"GET /callback":         hearProvider,
		"GET /login":            showLogin,
		"POST /login":           showLogin,
		"GET /decide/{secret}":  showDecision,
		"POST /decide/{secret}": decide,
		"/":                     func(*visit) error { return api.NotFoundf("there is no such page") },
	} {
		h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { h.serve(w, r, serve) })
	}
	return h
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin") // a mailed link has its secret in the path
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	h.mux.ServeHTTP(w, r)
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request, serve func(*visit) error) {
	v := h.newVisit(w, r)
	err := v.admit()
	if err == nil {
		err = serve(v)
	}
	if api.StatusOf(err) == http.StatusBadRequest && r.Method == http.MethodGet && v.Status != nil {
		// The page is drawn without the search that it refused, which goes back into its form.
		v.Notice, v.refusal = v.explain(err), &refusal{status: http.StatusBadRequest, typed: v.r.URL.Query()}
		v.r.URL.RawQuery, v.r.Form = "", nil
		err = serve(v)
	}
	if err != nil {
		v.fail(err)
	}
}
