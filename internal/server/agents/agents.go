// Package agents ties each agent to its host, answers the agents' long polls, and remembers who has polled.
package agents

import (
	"cmp"
	"context"
	"maps"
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

// Hub hands each agent its news.
type Hub struct {
	hosts      *Hosts
	now        func() time.Time
	started    time.Time
	directives *feed[pool.Directive]
	// files has one key, the empty one, since they are the same for all access points.
	files *feed[api.Files]

	mu    sync.Mutex
	known map[agentKey]*agentState
}

// NewHub returns a hub with no news.
func NewHub(hosts *Hosts) *Hub {
	return &Hub{
		hosts: hosts, now: hosts.Now, started: hosts.Now(), known: map[agentKey]*agentState{},
		directives: newFeed(func(a, b pool.Directive) bool { return a == b }), files: newFeed(maps.Equal[api.Files, api.Files]),
	}
}

// Routes adds the routes of the agents.
func (h *Hub) Routes(mux *api.Mux) {
	api.Handle(mux, api.ListAgents, func(context.Context, api.Caller, api.None) ([]api.AgentInfo, error) { return h.list(), nil })
	api.Handle(mux, api.ListHosts, func(context.Context, api.Caller, api.None) ([]api.Host, error) { return h.hosts.list(h.list()), nil })
	api.Handle(mux, api.RevokeHosts, h.hosts.revoke)
	api.Handle(mux, api.ForgetHosts, h.hosts.forget)
	api.Handle(mux, api.JoinHost, h.hosts.join)
	api.Handle(mux, api.AwaitDirective, func(ctx context.Context, caller api.Caller, poll api.Poll) (api.News[pool.Directive], error) {
		return answer(ctx, h, caller, api.NodeKind, poll, h.directives, strings.ToLower(poll.Host))
	})
	api.Handle(mux, api.AwaitFiles, func(ctx context.Context, caller api.Caller, poll api.Poll) (api.News[api.Files], error) {
		return answer(ctx, h, caller, api.AccessKind, poll, h.files, "")
	})
}

// PostDirective tells a node's agent, unless it has that directive.
func (h *Hub) PostDirective(node string, d pool.Directive) { h.directives.post(node, d) }

// PostFiles tells the access points' agents, unless they have those files.
func (h *Hub) PostFiles(files api.Files) { h.files.post("", files) }

func answer[T any](ctx context.Context, h *Hub, caller api.Caller, kind string, poll api.Poll, news *feed[T], key string) (api.News[T], error) {
	if err := h.hosts.mayActAs(caller, kind, poll.Host); err != nil {
		return api.News[T]{}, err
	}
	leave, err := h.arrive(kind, poll)
	if err != nil {
		return api.News[T]{}, err
	}
	defer leave()
	// The wait varies, so that agents which came at once drift apart.
	latest := news.await(ctx, key, poll.Have, api.PollWait-rand.N(api.PollWait/4))
	// The host may have been revoked meanwhile.
	if err := h.hosts.mayActAs(caller, kind, poll.Host); err != nil {
		return api.News[T]{}, err
	}
	return latest, nil
}

// arrive notes a poll. The caller calls leave when it ends.
func (h *Hub) arrive(kind string, poll api.Poll) (leave func(), err error) {
	if poll.Host == "" || len(poll.Host) > maxHostName || len(poll.Version) > maxHostName {
		return nil, api.Invalidf("an agent must give its host, and host and version may have %d bytes at most", maxHostName)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	key := agentKey{kind, strings.ToLower(poll.Host)}
	state := h.known[key]
	if state == nil {
		if len(h.known) >= maxAgents {
			return nil, api.Conflictf("the server knows %d agents already, which is the limit", maxAgents)
		}
		state = &agentState{AgentInfo: api.AgentInfo{Kind: kind, Host: key.host}}
		h.known[key] = state
	}
	state.polls++
	state.Problem = poll.Problem[:min(len(poll.Problem), maxProblem)]
	state.Version, state.Heard = poll.Version, h.now().UTC()
	if !poll.Clock.IsZero() {
		state.SkewSeconds = poll.Clock.Sub(state.Heard).Round(time.Second).Seconds()
	}
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		state.polls--
		state.left = h.now()
	}, nil
}

// Silent reports whether a node's agent has had no poll open for a span, through which the hub ran.
func (h *Hub) Silent(node string, now time.Time, span time.Duration) bool {
	return now.Sub(h.started) > span && !h.heardWithin(node, now, span)
}

// Connected reports whether a node's agent is waiting for news.
func (h *Hub) Connected(node string, now time.Time) bool {
	return h.heardWithin(node, now, reconnectGrace)
}

func (h *Hub) heardWithin(node string, now time.Time, span time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	state := h.known[agentKey{api.NodeKind, node}]
	return state != nil && !state.silent(now, span)
}

func (a *agentState) silent(now time.Time, span time.Duration) bool {
	return a.polls == 0 && now.Sub(a.left) > span
}

func (h *Hub) list() []api.AgentInfo {
	h.mu.Lock()
	list, now := make([]api.AgentInfo, 0, len(h.known)), h.now()
	for _, state := range h.known {
		info := state.AgentInfo
		info.Connected = !state.silent(now, reconnectGrace)
		list = append(list, info)
	}
	h.mu.Unlock()
	slices.SortFunc(list, func(a, b api.AgentInfo) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Host, b.Host)) })
	return list
}
