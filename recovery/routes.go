package recovery

import (
	"context"
	"path"
	"time"

	"groupshare/internal/api"
	"groupshare/recovery/cordon"
)

// Routes adds the routes of the monitors and of the admins.
func (s *Service) Routes(mux *api.Mux) {
	for _, hook := range []api.Hook{api.AlertmanagerHook, api.AlertmanagerHookByPut, api.ZabbixHook, api.JSONHook, api.NagiosHook, api.IcingaHook, api.NHCHook} {
		api.Handle(mux, hook, func(_ context.Context, caller api.Caller, in api.HookMessage) (api.HookReceipt, error) {
			alerts, err := cordon.ParseAlerts(path.Base(hook.Path), in.Sender, in.Body)
			if err != nil {
				return api.HookReceipt{}, api.Invalidf("%v", err)
			}
			return s.Report(alerts, caller.Name, s.Now())
		})
	}
	api.Handle(mux, api.CordonNodes, handleOrder(s, s.Cordon))
	api.Handle(mux, api.ReleaseNodes, handleOrder(s, s.Release))
	api.Handle(mux, api.ConfirmRemovals, handleOrder(s, s.Confirm))
	api.Handle(mux, api.PauseRecovery, handleOrder(s, s.Pause))

	api.Handle(mux, api.ListCordons, func(_ context.Context, _ api.Caller, in api.CordonQuery) ([]api.Cordon, error) {
		return s.Cordons(in, s.Now())
	})
	api.Handle(mux, api.ListNodeEvents, func(_ context.Context, _ api.Caller, in api.NodeEventQuery) ([]api.NodeEvent, error) {
		return s.History(in)
	})
	api.Handle(mux, api.GetRecovery, func(context.Context, api.Caller, api.None) (api.Recovery, error) {
		return s.Summary(s.Now()), nil
	})
	api.Handle(mux, api.GetDowntime, func(_ context.Context, _ api.Caller, in api.DowntimeQuery) ([]api.Downtime, error) {
		return s.Downtime(in, s.Now())
	})
}

// handleOrder makes the handler of an admin's order. It answers once the nodes have been told.
func handleOrder[In, Out any](s *Service, carryOut func(In, string, time.Time) (Out, error)) api.Handler[In, Out] {
	return func(ctx context.Context, caller api.Caller, in In) (out Out, err error) {
		// Until the first cycle, nothing is known of the jobs that a drain would wait for.
		if err = s.Cycles.Await(ctx); err != nil {
			return out, err
		}
		if out, err = carryOut(in, caller.Name, s.Now()); err == nil {
			s.Cycles.Replan(ctx)
		}
		return out, err
	}
}
