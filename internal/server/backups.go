package server

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/robfig/cron/v3"

	"groupshare/accounting/backup"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// retryBackup is long, since each attempt on a damaged store copies all of it.
const retryBackup = 15 * time.Minute

// backupPart makes the scheduled backups.
type backupPart struct {
	*Server
	state atomic.Pointer[api.Backups]

	// The rest belongs to the worker.
	failed      time.Time
	failedShelf backup.Shelf
}

func (p *backupPart) routes(mux *api.Mux) { api.Handle(mux, api.CompactStore, p.compact) }

func (p *backupPart) compact(_ context.Context, caller api.Caller, _ api.None) (out api.Compacted, err error) {
	if out.BytesBefore, out.BytesAfter, err = p.store.Compact(); err != nil {
		return out, err
	}
	return out, p.store.Update(func(tx *store.Tx) error {
		detail := fmt.Sprintf("from %.1f MB to %.1f MB", float64(out.BytesBefore)/1e6, float64(out.BytesAfter)/1e6)
		return tx.Audit(store.Event{Time: p.now(), Who: caller.Name, Action: "store-compact", Detail: detail})
	})
}

func (p *backupPart) current() api.Backups {
	if state := p.state.Load(); state != nil {
		return *state
	}
	if p.config().Backup.Schedule == "" {
		return api.Backups{}
	}
	return api.Backups{Due: p.started.UTC()}
}

func (p *backupPart) prepare(_ *store.Tx, c *cycle) error {
	if fault := p.current().Error; fault != "" {
		c.warnf("the last backup failed: %s", fault)
	}
	return nil
}

// run looks at the schedule after each cycle, and when a backup is due between two.
func (p *backupPart) run(ctx context.Context) {
	for {
		cycled := p.cycleEnd()
		var due <-chan time.Time
		if wait := p.backUpIfDue(ctx).Sub(p.now()); wait > 0 {
			due = time.After(wait)
		}
		select {
		case <-ctx.Done():
			return
		case <-cycled:
		case <-due:
		}
	}
}

// backUpIfDue returns when the next backup is due.
func (p *backupPart) backUpIfDue(ctx context.Context) time.Time {
	config, now, before := p.config(), p.now(), p.current()
	shelf := backup.Shelf{Dir: config.Backup.DirFor(p.store.Path()), Keep: config.Backup.Keep}
	last, err := shelf.Last(now)
	// The config's check has parsed it before, unless it is empty.
	schedule, off := cron.ParseStandard(config.Backup.Schedule)
	if off != nil {
		p.state.Store(&api.Backups{Last: last})
		return time.Time{}
	}
	state := api.Backups{Last: last, Due: p.started.UTC(), Error: before.Error}
	if !last.IsZero() {
		state.Due = schedule.Next(last.In(config.Location())).UTC()
	}
	p.state.Store(new(state))
	// Backups of a store that is not the pool's own would push out those that can save it.
	c, _ := p.lastCycle()
	resting := shelf == p.failedShelf && now.Sub(p.failed).Abs() < retryBackup
	if c == nil || c.InDoubt || resting || now.Before(state.Due) {
		return state.Due
	}
	if err == nil {
		err = shelf.Add(ctx, p.store, now)
	}
	if err == nil {
		p.log.Info("made a backup", "file", shelf.File(now))
		state = api.Backups{Last: now.UTC().Truncate(time.Second), Due: schedule.Next(now.In(config.Location())).UTC()}
	} else if ctx.Err() == nil {
		p.log.Error("the backup failed", "error", err)
		p.failed, p.failedShelf, state.Error = now, shelf, err.Error()
	}
	if p.state.Store(&state); state.Error != before.Error {
		p.wake()
	}
	return state.Due
}
