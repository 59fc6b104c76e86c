package server

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/server/metrics"
	"groupshare/internal/server/web"
	"groupshare/internal/stats"
	"groupshare/internal/version"
)

func (s *Server) addRoutes() {
	s.mux = api.NewMux(s.hosts.Gate(s.tokens), s.log.Named("api"))
	api.Handle(s.mux, api.GetStatus, s.status)
	api.Handle(s.mux, api.PreviewConfig, s.previewConfig)
	for _, feature := range []interface{ Routes(*api.Mux) }{
		s.roster, s.lending, s.members, s.accounting, s.recovery, s.awards, s.limits, s.groups, s.backups, s.notices, s.tokens, s.sessions, s.agents,
	} {
		feature.Routes(s.mux)
	}
	api.Handle(s.mux, api.GetHistory, func(_ context.Context, _ api.Caller, in api.HistoryQuery) ([]api.Point, error) {
		return stats.History(s.store, s.config(), s.now(), in)
	})
	api.Handle(s.mux, api.DeliverRuns, s.hosts.Screen(s.accounting.Deliver))
	api.Handle(s.mux, api.ListAudit, s.listAudit)
	s.addUsersRoutes()
	api.Handle(s.mux, api.GetOpenAPI, func(context.Context, api.Caller, api.None) (map[string]any, error) {
		return api.OpenAPI(s.mux.Routes(), version.Release), nil
	})

	// The metrics are only sums, so a monitor may read them although it may not read the routes behind them.
	scrape := metrics.Handler(s.mux.Local(api.Caller{Name: "metrics", Role: api.Admin}), func() bool {
		_, fault := s.cycles.latest()
		return fault != nil
	})
	s.paths = http.NewServeMux()
	s.paths.Handle("GET /metrics", s.mux.Guard(scrape, api.Readers, api.Monitors))
	s.paths.HandleFunc("GET /healthz", s.healthz)
	s.paths.Handle(api.Prefix+"/", s.mux)
	s.paths.Handle("/", web.New(web.Options{
		API: s.mux, Cycles: s.cycles, Config: s.config, Now: s.now, Log: s.log.Named("web"),
		Sessions: s.sessions,
	}))
}

// ServeHTTP answers with or without public_url's path, since some proxies strip it and others do not.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	prefix := ""
	if public, err := url.Parse(s.config().Server.PublicURL); err == nil {
		prefix = strings.TrimRight(public.Path, "/")
	}
	switch {
	case prefix != "" && r.URL.Path == prefix:
		http.Redirect(w, r, prefix+"/", http.StatusFound)
	case strings.HasPrefix(r.URL.Path, prefix+"/"):
		http.StripPrefix(prefix, s.paths).ServeHTTP(w, r)
	default:
		s.paths.ServeHTTP(w, r)
	}
}

// longestStall is how long the store may take no change before the controller counts as unwell.
const longestStall = 10 * time.Second

// healthz says whether cycles succeed. A stale source is the pool's fault, and shows in the status.
func (s *Server) healthz(w http.ResponseWriter, _ *http.Request) {
	switch c, fault := s.cycles.latest(); {
	case fault != nil:
		http.Error(w, "the last cycle failed: see the log", http.StatusServiceUnavailable)
	case s.store.Stalled() > longestStall:
		http.Error(w, "the store is stuck", http.StatusServiceUnavailable)
	case c == nil:
		http.Error(w, "starting", http.StatusServiceUnavailable)
	default:
		_, _ = fmt.Fprintln(w, "ok") // a client that has left cannot be told
	}
}
