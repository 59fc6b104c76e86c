package members

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/controller"
	"groupshare/controller/roster"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

var storedDefaults = store.Table[map[string]string]("default-groups").At("users")

// Cycles is what the service needs of the server's cycles.
type Cycles interface {
	Last() *controller.Cycle
	Decide(context.Context, func(*store.Tx) error) error
}

// Service keeps each group's users and each user's default group.
type Service struct {
	Store  *store.Store
	Config func() *conf.Config
	Cycles Cycles
	// Report reads the ledger.
	Report func(api.ReportQuery) (api.Report, error)
	// Getent, if set, stands in for the program of that name when an owner names an account.
	Getent Lookup
	// Resolve is as the function of that name.
	Resolve func(context.Context, *conf.Config) (map[string][]string, error)
	Now     func() time.Time
	Log     hclog.Logger

	mu sync.Mutex
	// users is replaced, never altered.
	users  map[string][]string
	source api.Source

	// defaults is as it is stored, or nil before that was read. It belongs to the caller of DefaultGroups.
	defaults map[string]string
}

// Refresh looks the users up, which may be slow. It keeps the last users of a group that does not resolve.
func (s *Service) Refresh(ctx context.Context, config *conf.Config) {
	resolved, err := s.Resolve(ctx, config)
	if ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.source.Kind, s.source.Name = "members", "Unix groups"
	roster.NoteAnswer(s.Log, &s.source, s.Now(), err)
	users := map[string][]string{}
	for name, last := range s.users {
		if name = config.Canonical(name); config.Groups[name] != nil {
			users[name] = last
		}
	}
	for name := range config.Groups {
		if list, ok := resolved[name]; ok || err == nil {
			users[name] = list
		}
	}
	s.users = users
}

// resolved returns, by group, the users of the config and of the Unix groups.
func (s *Service) resolved() map[string][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.users
}

// Users returns the users by group, sorted. It fails to while some group has never resolved, or the store cannot be read:
// access points then keep the files that they have, and lock nobody out.
func (s *Service) Users(config *conf.Config) (map[string][]string, bool) {
	users := maps.Clone(s.resolved())
	for name := range config.Groups {
		if _, ok := users[name]; !ok {
			return nil, false
		}
	}
	all, err := store.Read(s.Store, groupChoices.All)
	if err != nil {
		s.Log.Error("cannot read the members whom owners have added", "error", err)
		return nil, false
	}
	for name, c := range all {
		if config.Groups[name] != nil && len(c.Added) > 0 {
			list := slices.AppendSeq(slices.Clone(users[name]), maps.Keys(c.Added))
			slices.Sort(list)
			users[name] = slices.Compact(list)
		}
	}
	return users, true
}

// Sources lists the look-up among the sources only while it fails.
func (s *Service) Sources() []api.Source {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.source.Stale {
		return nil
	}
	return []api.Source{s.source}
}

// DefaultGroups returns each user's default group, and stores a change, so that a later group or a restart moves none.
// If only the storing fails, it returns them with the error.
func (s *Service) DefaultGroups(config *conf.Config, users map[string][]string) (map[string]string, error) {
	if s.defaults == nil {
		stored, err := store.Read(s.Store, storedDefaults.Get)
		if err != nil {
			return nil, err
		}
		s.defaults = stored
	}
	// A group to which an owner has added a user becomes the default only if the site gives the user none.
	defaults := Defaults(config, users, Defaults(config, s.resolved(), s.defaults), s.defaults)
	if !maps.Equal(defaults, s.defaults) {
		if err := s.Store.Update(func(tx *store.Tx) error { return storedDefaults.Put(tx, defaults) }); err != nil {
			return defaults, err
		}
	}
	s.defaults = defaults
	return defaults, nil
}
