package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

// run delivers the notices of every part.
func (p *lendingPart) run(ctx context.Context) {
	sender := notice.Sender{
		Store: p.store, Now: p.now, Log: p.log.Named("notices"),
		Settings: func() conf.Notices { return p.config().Notices },
	}
	sender.Run(ctx)
}

func (*lendingPart) warnOfOutbox(tx *store.Tx, c *cycle) error {
	waiting, err := notice.Waiting(tx)
	if slices.ContainsFunc(waiting, func(d notice.Delivery) bool { return d.LastError != "" }) {
		c.warnf("notices are not getting through (%d in the outbox); `groupshare notices` says why", len(waiting))
	}
	return err
}

func (p *lendingPart) listNotices(context.Context, api.Caller, api.None) ([]api.Notice, error) {
	waiting, err := store.Read(p.store, notice.Waiting)
	return api.List(waiting, func(d notice.Delivery) api.Notice { return api.Notice(d) }), err
}

func (p *lendingPart) testNotices(_ context.Context, caller api.Caller, _ api.None) (api.None, error) {
	config := p.config()
	n := notice.Notice{Admins: true, Subject: "test", Body: caller.Name + " asked for this test. Notices reach you.\n"}
	if len(notice.Recipients(config, n)) == 0 {
		return api.None{}, api.Conflictf("there is nobody to tell: set notices.smtp and site.admins, or notices.webhook_url")
	}
	return api.None{}, p.store.Update(func(tx *store.Tx) error { return notice.Queue(tx, config, p.now(), n) })
}

func (p *lendingPart) dropNotice(_ context.Context, caller api.Caller, in api.Numbered) (api.None, error) {
	return api.None{}, p.store.Update(func(tx *store.Tx) error {
		d, found, err := notice.Drop(tx, in.ID)
		if err != nil || !found {
			return cmp.Or(err, api.NotFoundf("the outbox holds no notice %d; it may have been delivered", in.ID))
		}
		return tx.Audit(store.Event{Time: p.now(), Who: caller.Name, Action: "notice-drop", Detail: fmt.Sprintf("to %s: %s", d.To, d.Subject)})
	})
}
