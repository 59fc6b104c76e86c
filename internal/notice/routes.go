package notice

import (
	"context"
	"fmt"
	"slices"

	"groupshare/internal/api"
	"groupshare/internal/store"
)

// Routes adds the routes of the outbox.
func (s *Service) Routes(mux *api.Mux) {
	api.Handle(mux, api.ListNotices, s.list)
	api.Handle(mux, api.TestNotices, s.test)
	api.Handle(mux, api.DropNotice, s.giveUp)
}

// Warnings says so if notices are not getting through.
func (s *Service) Warnings() []api.Warning {
	waiting, err := store.Read(s.Store, Waiting)
	switch {
	case err != nil:
		return []api.Warning{{Text: err.Error()}}
	case slices.ContainsFunc(waiting, func(d Delivery) bool { return d.LastError != "" }):
		return []api.Warning{api.Warnf("", "notices are not getting through (%d in the outbox); `groupshare notices` says why", len(waiting))}
	}
	return nil
}

func (s *Service) list(context.Context, api.Caller, api.None) ([]api.Notice, error) {
	waiting, err := store.Read(s.Store, Waiting)
	return api.List(waiting, func(d Delivery) api.Notice { return api.Notice(d) }), err
}

func (s *Service) test(_ context.Context, caller api.Caller, _ api.None) (api.None, error) {
	config := s.Config()
	n := Notice{Admins: true, Subject: "test", Body: caller.Name + " asked for this test. Notices reach you.\n"}
	if len(recipients(config, n)) == 0 {
		return api.None{}, api.Conflictf("there is nobody to tell: set notices.smtp and site.admins, or notices.webhook_url")
	}
	return api.None{}, s.Store.Update(func(tx *store.Tx) error { return Queue(tx, config, s.Now(), n) })
}

func (s *Service) giveUp(_ context.Context, caller api.Caller, in api.Numbered) (api.None, error) {
	return api.None{}, s.Store.Update(func(tx *store.Tx) error {
		d, found, err := deliveries.Get(tx, store.IDKey(in.ID))
		if err != nil {
			return err
		} else if !found {
			return api.NotFoundf("the outbox holds no notice %d; it may have been delivered", in.ID)
		}
		if err := drop(tx, store.IDKey(in.ID)); err != nil {
			return err
		}
		return tx.Audit(store.Event{Time: s.Now(), Who: caller.Name, Action: "notice-drop", Detail: fmt.Sprintf("to %s: %s", d.To, d.Subject)})
	})
}
