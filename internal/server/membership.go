package server

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/controller/members"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// membership keeps each group's users current, apart from the cycle, since LDAP may be slow.
type membership struct {
	resolve func(context.Context, *conf.Config) (map[string][]string, error)
	log     hclog.Logger
	now     func() time.Time
	wanted  signal

	mu sync.Mutex
	// users is replaced, never altered.
	users  map[string][]string
	status api.Source

	// defaults is each user's default group as it is stored, or nil before that was read. Only the cycle uses it.
	defaults map[string]string
}

var storedDefaults = store.Table[map[string]string]("default-groups")

const defaultsKey = "users"

// defaultGroups returns each user's default group, and stores a change, so that a later group or a restart moves none.
// If only the storing fails, it returns them with the error.
func (s *Server) defaultGroups(config *conf.Config, users map[string][]string) (map[string]string, error) {
	m := s.members
	if m.defaults == nil {
		err := s.store.View(func(tx *store.Tx) (err error) {
			m.defaults, _, err = storedDefaults.Get(tx, defaultsKey)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	defaults := members.Defaults(config, users, m.defaults)
	if !maps.Equal(defaults, m.defaults) {
		if err := s.store.Update(func(tx *store.Tx) error { return storedDefaults.Put(tx, defaultsKey, defaults) }); err != nil {
			return defaults, err
		}
	}
	m.defaults = defaults
	return defaults, nil
}

func newMembership(resolve func(context.Context, *conf.Config) (map[string][]string, error), log hclog.Logger, now func() time.Time) *membership {
	return &membership{resolve: resolve, log: log, now: now, wanted: newSignal(), status: api.Source{Kind: "members", Name: "Unix groups"}}
}

func (s *Server) keepResolving(ctx context.Context) {
	for {
		config := s.config()
		s.members.refresh(ctx, config)
		s.wake()
		select {
		case <-ctx.Done():
			return
		case <-s.members.wanted:
		case <-time.After(config.Server.MembersEvery.Duration):
		}
	}
}

// refresh keeps the last users of a group that does not resolve.
func (m *membership) refresh(ctx context.Context, config *conf.Config) {
	resolved, err := m.resolve(ctx, config)
	if ctx.Err() != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	noteAnswer(m.log, &m.status, m.now(), err)
	users := map[string][]string{}
	for name, last := range m.users {
		if name = config.Canonical(name); config.Groups[name] != nil {
			users[name] = last
		}
	}
	for name := range config.Groups {
		if list, ok := resolved[name]; ok || err == nil {
			users[name] = list
		}
	}
	m.users = users
}

// current returns the users by group. It fails to while some group has never resolved:
// access points then keep the files that they have, and lock nobody out.
func (m *membership) current(config *conf.Config) (map[string][]string, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name := range config.Groups {
		if _, ok := m.users[name]; !ok {
			return nil, false
		}
	}
	return m.users, true
}

// source lists the look-up among the sources only while it fails.
func (m *membership) source() []api.Source {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.status.Stale {
		return nil
	}
	return []api.Source{m.status}
}
