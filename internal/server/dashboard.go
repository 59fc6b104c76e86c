package server

import (
	"context"

	"groupshare/internal/api"
	"groupshare/internal/server/metrics"
	"groupshare/internal/server/session"
	"groupshare/internal/server/web"
)

// dashboardPart serves the dashboard and /metrics.
type dashboardPart struct {
	*Server
	web *web.Handler
}

func newDashboardPart(s *Server) (*dashboardPart, error) {
	return &dashboardPart{s, web.New(web.Options{
		API: s.mux, Config: s.config, Now: s.now, Log: s.log.Named("web"),
		Sessions: &session.Keeper{Store: s.store, Config: s.config, Now: s.now, TokenHolder: s.callerByHash},
	})}, nil
}

func (p *dashboardPart) routes(mux *api.Mux) {
	p.pages.Handle("/", p.web)
	// The metrics are only sums, so a monitor may read them although it may not read the routes behind them.
	p.pages.Handle("GET /metrics", mux.Guard(metrics.Handler(mux.Local(api.Caller{Name: "metrics", Role: api.Admin}), p.cycleMetrics), api.Readers, api.Monitors))
}

func (p *dashboardPart) cycleMetrics() metrics.Cycle {
	c, fault := p.lastCycle()
	if c == nil {
		return metrics.Cycle{Failed: fault != nil}
	}
	return metrics.Cycle{Took: c.Took, Failed: fault != nil}
}

// run refreshes the open pages after each cycle.
func (p *dashboardPart) run(ctx context.Context) {
	for end := p.cycleEnd(); ; {
		select {
		case <-ctx.Done():
			return
		case <-end:
			end = p.cycleEnd() // first, so that no cycle ends unseen
			p.web.Changed()
		}
	}
}
