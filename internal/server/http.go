package server

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/version"
)

func (s *Server) coreRoutes() {
	api.Handle(s.mux, api.GetStatus, s.status)
	api.Handle(s.mux, api.ListNodes, s.listNodes)
	api.Handle(s.mux, api.GetNode, s.getNode)
	api.Handle(s.mux, api.ListRuns, s.listRuns)
	api.Handle(s.mux, api.ListAudit, s.listAudit)
	api.Handle(s.mux, api.ListTokens, s.listTokens)
	api.Handle(s.mux, api.CreateToken, s.createToken)
	api.Handle(s.mux, api.RevokeToken, s.revokeToken)
	api.Handle(s.mux, api.ConfirmStore, s.confirmStore)
	api.Handle(s.mux, api.ListAgents, s.listAgents)
	api.Handle(s.mux, api.AwaitDirective, s.awaitDirective)
	api.Handle(s.mux, api.AwaitFiles, s.awaitFiles)
	api.Handle(s.mux, api.WhoAmI, func(_ context.Context, caller api.Caller, _ api.None) (api.Caller, error) { return caller, nil })
	api.Handle(s.mux, api.GetOpenAPI, func(context.Context, api.Caller, api.None) (map[string]any, error) {
		return api.OpenAPI(s.mux.Routes(), version.Release), nil
	})
	s.pages.HandleFunc("GET /healthz", s.healthz)
}

// ServeHTTP answers with or without public_url's path, since some proxies strip it and others do not.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if prefix := s.pathPrefix(); prefix != "" && strings.HasPrefix(r.URL.Path, prefix+"/") {
		http.StripPrefix(prefix, http.HandlerFunc(s.route)).ServeHTTP(w, r)
		return
	} else if prefix != "" && r.URL.Path == prefix {
		http.Redirect(w, r, prefix+"/", http.StatusFound)
		return
	}
	s.route(w, r)
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, api.Prefix+"/") {
		s.mux.ServeHTTP(w, r)
	} else {
		s.pages.ServeHTTP(w, r)
	}
}

// pathPrefix is the path of public_url, with no final slash.
func (s *Server) pathPrefix() string {
	public, err := url.Parse(s.config().Server.PublicURL)
	if err != nil {
		return ""
	}
	return strings.TrimRight(public.Path, "/")
}

// longestStall is how long the store may take no change before the controller counts as unwell.
const longestStall = 10 * time.Second

// healthz says whether cycles succeed. A stale source is the pool's fault, and shows in the status.
func (s *Server) healthz(w http.ResponseWriter, _ *http.Request) {
	switch c, fault := s.lastCycle(); {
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

// group returns the present name of a group of the config, or a refusal that lists the groups.
func (s *Server) group(name string) (string, error) {
	config := s.config()
	if canonical := config.Canonical(name); config.Groups[canonical] != nil {
		return canonical, nil
	}
	return "", api.NotFoundf("there is no group %q; the groups are %s", name, strings.Join(config.GroupNames(), ", "))
}
