package server

import (
	"cmp"
	"context"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/controller/members"
	"groupshare/internal/api"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

const coreConfig = `
site.minimum_share = 0
site.time_zone = "UTC"
[groups.bes]
members = ["ann"]
nodes = ["bes[1-3]"]
guarantee = 1
ratio = 67
[groups.cms]
members = ["carl"]
nodes = ["cms1"]
guarantee = 1
`

// fakePool answers as its fields say, and holds the clock.
type fakePool struct {
	mu           sync.Mutex
	now, started time.Time
	nodes        []pool.Node
	// frozen is what the collector shows in place of the first nodes.
	frozen                    []pool.Node
	schedds                   []htcondor.Schedd
	waiting                   []pool.Waiting
	collectorErr, scheddError error
}

func (p *fakePool) clock() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.now
}

func (p *fakePool) Collector(context.Context) (htcondor.CollectorInfo, error) {
	return htcondor.CollectorInfo{Started: p.started, Schedds: p.schedds}, p.collectorErr
}
func (p *fakePool) Nodes(context.Context) ([]pool.Node, error) {
	return slices.Concat(p.frozen, p.nodes[len(p.frozen):]), nil
}
func (p *fakePool) Negotiator(context.Context) (htcondor.NegotiatorInfo, error) {
	return htcondor.NegotiatorInfo{}, nil
}

func (p *fakePool) Waiting(context.Context, htcondor.Schedd) ([]pool.Waiting, error) {
	return p.waiting, p.scheddError
}

// fixture is a server whose cycles the test steps through.
type fixture struct {
	*Server
	t    *testing.T
	pool *fakePool
	path string
	// deaf lists the nodes whose agents are dead.
	deaf []string
}

func newFixture(t *testing.T, config string) *fixture {
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	f := &fixture{
		t: t, path: filepath.Join(t.TempDir(), "store"),
		pool: &fakePool{now: now, started: now.Add(-24 * time.Hour), schedds: []htcondor.Schedd{{Name: "ap1"}}},
	}
	size := pool.Resources{CPUs: 4, MemoryMB: 16000}
	for _, name := range []string{"bes1", "bes2", "bes3", "cms1"} {
		f.pool.nodes = append(f.pool.nodes, pool.Node{Name: name, Total: size, Free: size, Widest: size})
	}
	f.start(config, false)
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// start starts the server, or starts it again on the same store.
func (f *fixture) start(text string, observe bool) {
	f.t.Helper()
	if f.Server != nil {
		f.check(f.store.Close())
	}
	config, err := conf.Parse("test.toml", []byte(text))
	f.check(err)
	db, err := store.Open(f.path)
	f.check(err)
	f.t.Cleanup(func() { db.Close() })
	f.Server, err = New(Options{
		Labels: func(context.Context, string) (map[string]string, error) { return nil, nil },
		Config: config, Store: db, Pool: f.pool, Members: members.Resolve, Log: hclog.NewNullLogger(), Now: f.pool.clock, Observe: observe,
	})
	f.check(err)
	f.readMembers(f.t.Context())
}

// stepped is a cycle, with its warnings as the status shows them.
type stepped struct {
	*cycle
	Warnings []string
}

// step moves the clock, runs a cycle on a new reading, and lets the nodes' agents fetch their directives.
func (f *fixture) step(span time.Duration) stepped {
	f.t.Helper()
	f.pool.mu.Lock()
	f.pool.now = f.pool.now.Add(span)
	f.pool.mu.Unlock()
	f.poll()
	f.watcher.Read(f.t.Context(), &f.config().Server)
	f.runCycle(f.t.Context())
	c, err := f.cycles.latest()
	f.check(err)
	f.poll()
	return stepped{c, append([]string(nil), ask(f, api.GetStatus, api.None{}).Warnings...)}
}

func (f *fixture) asAdmin() api.Conn { return f.mux.Local(api.Caller{Name: "root", Role: api.Admin}) }

// ask makes a request as an admin, which must succeed.
func ask[In, Out any](f *fixture, endpoint api.Endpoint[In, Out], in In) Out {
	f.t.Helper()
	out, err := endpoint.Call(f.t.Context(), f.asAdmin(), in)
	f.check(err)
	return out
}

// news returns what an agent that has nothing would get at once, or nil.
func news[T any](f *fixture, endpoint api.Endpoint[api.Poll, api.News[T]], host string) *T {
	f.t.Helper()
	over, cancel := context.WithCancel(f.t.Context())
	cancel()
	answer, err := endpoint.Call(over, f.asAdmin(), api.Poll{Host: host})
	f.check(err)
	return answer.Value
}

func (f *fixture) poll() {
	for i := range f.pool.nodes {
		if node := &f.pool.nodes[i]; !slices.Contains(f.deaf, node.Name) {
			node.Advertised = *cmp.Or(news(f, api.AwaitDirective, node.Name), &node.Advertised)
		}
	}
}

// serve runs the cycles that handlers ask for, and returns the server's URL.
func (f *fixture) serve() string {
	f.step(0)
	f.t.Cleanup(f.keepCyclingUntilStopped())
	web := httptest.NewServer(f.Server)
	f.t.Cleanup(web.Close)
	return web.URL
}

func (f *fixture) keepCyclingUntilStopped() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() { repeat(ctx, f.now, f.cycles.wanted, f.runCycle) })
	return func() { cancel(); running.Wait() }
}

// backlog is 50 one-core jobs.
func (f *fixture) backlog(group string) []pool.Waiting {
	job := pool.Job{Group: group, Tier: "short", Limit: time.Hour, Size: pool.Resources{CPUs: 1}}
	return []pool.Waiting{{Job: job, Count: 50, Since: f.pool.now}}
}

func (f *fixture) token(name string, role api.Role, group string) string {
	f.t.Helper()
	return ask(f, api.CreateToken, api.TokenRequest{Name: name, Role: role, Group: group}).Secret
}
