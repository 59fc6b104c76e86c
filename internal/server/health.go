package server

import (
	"context"
	"path"
	"time"

	"groupshare/internal/api"
	"groupshare/recovery"
	"groupshare/recovery/cordon"
)

// healthPart takes failing nodes out and brings them back.
type healthPart struct {
	*Server
	keeper *recovery.Keeper
	// alarm starts a cycle when a deadline, an expiry or a return is due.
	alarm *time.Timer
}

func newHealthPart(s *Server) (*healthPart, error) {
	// The stored roster lets hooks be answered before the pool has been read.
	nodes := s.roster.snapshot(&reading{}, s.config()).Nodes
	keeper, err := recovery.Open(s.store, s.config(), nodes, s.wake, s.now())
	alarm := time.AfterFunc(time.Hour, s.wake)
	alarm.Stop()
	return &healthPart{s, keeper, alarm}, err
}

func (p *healthPart) settle(c *cycle) {
	read := recovery.Reading{Config: c.Config, Nodes: c.Snapshot.Nodes, Observe: c.Observe}
	for _, source := range c.Sources {
		if source.Kind == "collector" {
			read.Seen = source.LastGood
		}
	}
	restrictions, due, err := p.keeper.Cycle(read, c.Now)
	c.Policy.Restrictions = restrictions
	if err != nil {
		p.log.Error("cannot store the cordons", "error", err)
		c.warnf("cordons: %v", err)
	}
	if p.alarm.Stop(); !due.IsZero() {
		p.alarm.Reset(max(due.Sub(p.now()), 100*time.Millisecond))
	}
	for _, warning := range recovery.Warnings(p.keeper.Summary(c.Now)) {
		c.warnAtf("nodes?q=cordoned", "%s", warning)
	}
}

func (p *healthPart) routes(mux *api.Mux) {
	for _, hook := range []api.Hook{api.AlertmanagerHook, api.AlertmanagerHookByPut, api.ZabbixHook, api.JSONHook, api.NagiosHook, api.IcingaHook, api.NHCHook} {
		api.Handle(mux, hook, func(_ context.Context, caller api.Caller, in api.HookMessage) (api.HookReceipt, error) {
			alerts, err := cordon.ParseAlerts(path.Base(hook.Path), in.Sender, in.Body)
			if err != nil {
				return api.HookReceipt{}, api.Invalidf("%v", err)
			}
			return p.keeper.Report(alerts, caller.Name, p.now())
		})
	}
	api.Handle(mux, api.CordonNodes, nodeOrder(p, p.keeper.Cordon))
	api.Handle(mux, api.ReleaseNodes, nodeOrder(p, p.keeper.Release))
	api.Handle(mux, api.ConfirmRemovals, nodeOrder(p, p.keeper.Confirm))
	api.Handle(mux, api.PauseRecovery, nodeOrder(p, p.keeper.Pause))

	api.Handle(mux, api.ListCordons, func(_ context.Context, _ api.Caller, in api.CordonQuery) ([]api.Cordon, error) {
		return p.keeper.Cordons(in, p.now())
	})
	api.Handle(mux, api.ListNodeEvents, func(_ context.Context, _ api.Caller, in api.NodeEventQuery) ([]api.NodeEvent, error) {
		return p.keeper.History(in)
	})
	api.Handle(mux, api.GetRecovery, func(context.Context, api.Caller, api.None) (api.Recovery, error) {
		return p.keeper.Summary(p.now()), nil
	})
	api.Handle(mux, api.GetDowntime, func(_ context.Context, _ api.Caller, in api.DowntimeQuery) ([]api.Downtime, error) {
		return p.keeper.Downtime(in, p.now())
	})
}

// nodeOrder makes the handler of an admin's order. It answers once the nodes have been told.
func nodeOrder[In, Out any](p *healthPart, carryOut func(In, string, time.Time) (Out, error)) func(context.Context, api.Caller, In) (Out, error) {
	return func(ctx context.Context, caller api.Caller, in In) (out Out, err error) {
		// Until the first cycle, nothing is known of the jobs that a drain would wait for.
		if _, err = p.latest(ctx); err != nil {
			return out, err
		}
		if out, err = carryOut(in, caller.Name, p.now()); err == nil {
			p.replan(ctx)
		}
		return out, err
	}
}
