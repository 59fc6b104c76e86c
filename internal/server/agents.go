package server

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/pool"
)

const (
	// reconnectGrace covers the moment between two polls of a healthy agent.
	reconnectGrace = 5 * time.Second
	maxAgents      = 200_000
	maxProblem     = 500
	maxHostName    = 255
)

type agentKey struct{ kind, host string }

type agentState struct {
	api.AgentInfo
	polls int
	left  time.Time
}

// agents remembers who has polled.
type agents struct {
	mu    sync.Mutex
	known map[agentKey]*agentState
}

func newAgents() *agents { return &agents{known: map[agentKey]*agentState{}} }

// arrive notes a poll. The caller calls leave when it ends.
func (a *agents) arrive(kind string, poll api.Poll, now func() time.Time) (leave func(), err error) {
	if poll.Host == "" || len(poll.Host) > maxHostName || len(poll.Version) > maxHostName {
		return nil, api.Invalidf("an agent must give its host, and host and version may have %d bytes at most", maxHostName)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	// The clones let go of the request's memory.
	key := agentKey{kind, strings.Clone(strings.ToLower(poll.Host))}
	state := a.known[key]
	if state == nil {
		if len(a.known) >= maxAgents {
			return nil, api.Conflictf("the server knows %d agents already, which is the limit", maxAgents)
		}
		state = &agentState{AgentInfo: api.AgentInfo{Kind: kind, Host: key.host}}
		a.known[key] = state
	}
	state.polls++
	state.Problem = strings.Clone(poll.Problem[:min(len(poll.Problem), maxProblem)])
	state.Version, state.Heard = strings.Clone(poll.Version), now().UTC()
	if !poll.Clock.IsZero() {
		state.SkewSeconds = poll.Clock.Sub(state.Heard).Round(time.Second).Seconds()
	}
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		state.polls--
		state.left = now()
	}, nil
}

// silent reports whether a node's agent has had no poll open for a span.
func (a *agents) silent(node string, now time.Time, span time.Duration) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	state := a.known[agentKey{"node", node}]
	return state == nil || state.silent(now, span)
}

func (a *agentState) silent(now time.Time, span time.Duration) bool {
	return a.polls == 0 && now.Sub(a.left) > span
}

func (s *Server) listAgents(context.Context, api.Caller, api.None) ([]api.AgentInfo, error) {
	s.agents.mu.Lock()
	list, now := make([]api.AgentInfo, 0, len(s.agents.known)), s.now()
	for _, state := range s.agents.known {
		info := state.AgentInfo
		info.Connected = !state.silent(now, reconnectGrace)
		list = append(list, info)
	}
	s.agents.mu.Unlock()
	slices.SortFunc(list, func(a, b api.AgentInfo) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Host, b.Host)) })
	return list, nil
}

// pollWait varies, so that agents which came at once drift apart.
func pollWait() time.Duration { return api.PollWait - rand.N(api.PollWait/4) }

func (s *Server) awaitDirective(ctx context.Context, _ api.Caller, poll api.Poll) (api.News[pool.Directive], error) {
	leave, err := s.agents.arrive("node", poll, s.now)
	if err != nil {
		return api.News[pool.Directive]{}, err
	}
	return s.directives.await(ctx, strings.Clone(strings.ToLower(poll.Host)), strings.Clone(poll.Have), pollWait(), leave)
}

func (s *Server) awaitFiles(ctx context.Context, _ api.Caller, poll api.Poll) (api.News[api.Files], error) {
	leave, err := s.agents.arrive("access", poll, s.now)
	if err != nil {
		return api.News[api.Files]{}, err
	}
	return s.files.await(ctx, everyAccessPoint, poll.Have, pollWait(), leave)
}
