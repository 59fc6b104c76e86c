package backup

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// RetryAfter is long, since each attempt on a damaged store copies all of it.
const RetryAfter = 15 * time.Minute

// Cycles is what the service needs of the server's cycles.
type Cycles interface {
	Decide(context.Context, func(*store.Tx) error) error
	Wake()
}

// Service looks after the store of a running server.
type Service struct {
	Store  *store.Store
	Config func() *conf.Config
	Now    func() time.Time
	Log    hclog.Logger
	Cycles Cycles
	// Started is when the first backup is due.
	Started time.Time
	// TokenNames lists the stored tokens, sorted.
	TokenNames func(*store.Tx) ([]string, error)

	state atomic.Pointer[api.Backups]
	// failed and failedIn belong to the caller of BackUpIfDue.
	failed   time.Time
	failedIn Folder
}

// Routes adds the routes of the store.
func (s *Service) Routes(mux *api.Mux) {
	api.Handle(mux, api.VerifyLedger, func(context.Context, api.Caller, api.None) (api.Verification, error) { return Verify(s.Store) })
	api.Handle(mux, api.GetBackup, func(context.Context, api.Caller, api.None) (api.Stream, error) {
		return api.Stream{ReadCloser: Stream(s.Store)}, nil
	})
	api.Handle(mux, api.CompactStore, s.compact)
	api.Handle(mux, api.ConfirmStore, s.confirm)
}

func (s *Service) compact(_ context.Context, caller api.Caller, _ api.None) (out api.Compacted, err error) {
	if out.BytesBefore, out.BytesAfter, err = s.Store.Compact(); err != nil {
		return out, err
	}
	detail := fmt.Sprintf("from %.1f MB to %.1f MB", float64(out.BytesBefore)/1e6, float64(out.BytesAfter)/1e6)
	return out, s.Store.Audit(store.Event{Time: s.Now(), Who: caller.Name, Action: "store-compact", Detail: detail})
}

// Status says how the scheduled backups stand.
func (s *Service) Status() api.Backups {
	if state := s.state.Load(); state != nil {
		return *state
	}
	if s.Config().Backup.Schedule == "" {
		return api.Backups{}
	}
	return api.Backups{Due: s.Started.UTC()}
}

// Warnings says so if the last backup failed.
func (s *Service) Warnings() []api.Warning {
	if fault := s.Status().Error; fault != "" {
		return []api.Warning{api.Warnf("", "the last backup failed: %s", fault)}
	}
	return nil
}

// BackUpIfDue returns when the next backup is due, or zero for never. It makes none of a store that is in doubt,
// which would push out those that can save it.
func (s *Service) BackUpIfDue(ctx context.Context, inDoubt bool) time.Time {
	config, now, before := s.Config(), s.Now(), s.Status()
	folder := Folder{Dir: config.Backup.DirFor(s.Store.Path()), Keep: config.Backup.Keep}
	last, err := folder.Last(now)
	if config.Backup.Schedule == "" {
		s.state.Store(&api.Backups{Last: last})
		return time.Time{}
	}
	state := api.Backups{Last: last, Due: s.Started.UTC(), Error: before.Error}
	if !last.IsZero() {
		state.Due = config.Next(config.Backup.Schedule, last).UTC()
	}
	s.state.Store(new(state))
	resting := folder == s.failedIn && now.Sub(s.failed).Abs() < RetryAfter
	if inDoubt || resting || now.Before(state.Due) {
		return state.Due
	}
	if err == nil {
		err = folder.Add(ctx, s.Store, now)
	}
	if err == nil {
		s.Log.Info("made a backup", "file", folder.File(now))
		state = api.Backups{Last: now.UTC().Truncate(time.Second), Due: config.Next(config.Backup.Schedule, now).UTC()}
	} else if ctx.Err() == nil {
		s.Log.Error("the backup failed", "error", err)
		s.failed, s.failedIn, state.Error = now, folder, err.Error()
	}
	if s.state.Store(&state); state.Error != before.Error {
		s.Cycles.Wake()
	}
	return state.Due
}
