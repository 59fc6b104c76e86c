package server

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/internal/api"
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
