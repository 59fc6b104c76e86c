package members

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/controller/roster"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

var storedDefaults = store.Table[map[string]string]("default-groups").At("users")

// Service keeps each group's users and each user's default group.
type Service struct {
	Store *store.Store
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

// Users returns the users by group. It fails to while some group has never resolved:
// access points then keep the files that they have, and lock nobody out.
func (s *Service) Users(config *conf.Config) (map[string][]string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range config.Groups {
		if _, ok := s.users[name]; !ok {
			return nil, false
		}
	}
	return s.users, true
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
	defaults := Defaults(config, users, s.defaults)
	if !maps.Equal(defaults, s.defaults) {
		if err := s.Store.Update(func(tx *store.Tx) error { return storedDefaults.Put(tx, defaults) }); err != nil {
			return defaults, err
		}
	}
	s.defaults = defaults
	return defaults, nil
}
