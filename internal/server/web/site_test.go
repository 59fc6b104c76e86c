package web_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/lab"
	"groupshare/internal/lab/mailbox"
	"groupshare/internal/pool"
	"groupshare/internal/server"
	"groupshare/internal/stats"
	"groupshare/internal/store"
)

// site is the real server on a modelled pool.
type site struct {
	t      testing.TB
	server *server.Server
	pool   *modelPool
	config *conf.Config
	store  *store.Store
	url    string
	api    api.Conn
	// admin is an admin's token.
	admin string
	stop  func()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ask[In, Out any](s *site, endpoint api.Endpoint[In, Out], in In) Out {
	s.t.Helper()
	out, err := endpoint.Call(s.t.Context(), s.api, in)
	check(s.t, err)
	return out
}

// startSite returns a site with some days of history. Its jobs run, and juno has a proposal open.
// The settings are more lines of its config.
func startSite(t testing.TB, groups []modelGroup, days int, settings string) *site {
	t.Helper()
	var text strings.Builder
	text.WriteString("site = {name = 'Example site', time_zone = 'UTC'}\nserver.schedule = '@every 1h'\n")
	for _, g := range groups {
		fmt.Fprintf(&text, "groups.%s = {nodes = ['%[1]s[001-%03d]'], ratio = %d, members = ['someone'], owners = [%q]}\n", g.name, g.nodes, g.ratio, mailbox.Address(g.name))
	}
	config, err := conf.Parse("site.toml", []byte(text.String()+settings))
	check(t, err)
	db, err := store.Open(filepath.Join(t.TempDir(), "groupshare.db"))
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })

	s := &site{t: t, pool: newModelPool(groups), config: config, store: db}
	start := time.Now().Add(-time.Duration(days) * when.Day)
	if days > 0 {
		// Evidence counts only from when the store first knew a group, so a first run must lie in the past.
		stop := s.run(func() time.Time { return start })
		s.load(groups)
		stop()
		seedHistory(t, db, groups, start)
	}
	s.stop = sync.OnceFunc(s.run(time.Now))
	t.Cleanup(s.stop)
	if days > 0 {
		s.importRuns(groups, min(days, 30))
		s.await("juno's proposal", func() bool { return len(ask(s, api.ListProposals, api.ProposalQuery{Group: "juno"})) > 0 })
	}
	return s
}

func (s *site) run(now func() time.Time) (stop func()) {
	var err error
	s.server, err = server.New(server.Options{
		Config: s.config, Store: s.store, Pool: s.pool, Log: hclog.New(&hclog.LoggerOptions{Output: s.t.Output(), Level: hclog.Warn}), Now: now,
		Getent: func(_ context.Context, _ string, user ...string) (string, error) {
			return map[string]string{"li": "li:x:1001", "wang": "wang:x:1002"}[user[0]], nil
		},
		Members: func(context.Context, *conf.Config) (map[string][]string, error) { return nil, nil },
		Labels: func(_ context.Context, attribute string) (map[string]string, error) {
			return map[string]string{"wn1": attribute}, nil
		},
	})
	check(s.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.server.Run(ctx) })
	front := httptest.NewServer(s.server)
	s.url, s.admin = front.URL, s.server.LocalToken()
	s.api, err = api.NewClient(api.ClientSettings{URL: s.url, Token: s.admin})
	check(s.t, err)
	return func() {
		cancel()
		running.Wait()
		front.CloseClientConnections()
		front.Close()
	}
}

func (s *site) load(groups []modelGroup) {
	s.pool.load(ask(s, api.ListNodes, api.NodeQuery{}).Nodes, usageAt(groups, time.Now()), time.Now())
}

// reread starts a cycle on a new reading of the pool.
func (s *site) reread() { s.server.Reload(func() (*conf.Config, error) { return s.config, nil }) }

func seedHistory(t testing.TB, db *store.Store, groups []modelGroup, from time.Time) {
	now := time.Now()
	check(t, db.Update(func(tx *store.Tx) (err error) {
		for from.Before(now) && err == nil {
			step := when.Day
			if age := now.Sub(from); age <= when.Day {
				step = 10 * time.Minute
			} else if age <= 31*when.Day {
				step = time.Hour
			}
			until := slices.MinFunc([]time.Time{from.Add(step).Truncate(step), now}, time.Time.Compare)
			from, err = until, stats.Record(tx, from, until, usageAt(groups, until), nil, time.UTC)
		}
		return err
	}))
}

// importRuns gives the ledger, for each day and group, runs on its own nodes and on some lenders'.
func (s *site) importRuns(groups []modelGroup, days int) {
	var runs []api.Run
	for day := 1; day <= days; day++ {
		start := time.Now().AddDate(0, 0, -day)
		usage := usageAt(groups, start)
		for i, g := range groups {
			for step := range min(len(groups), 7) {
				owner, u := groups[(i+step+min(step, 1)*7*day)%len(groups)], usage[g.name]
				cores := (u.Borrowed*usage[owner.name].Lent + 2499) / 2500
				if step == 0 {
					cores = u.OwnUse
				}
				if cores > 0 {
					runs = append(runs, api.Run{
						Job:  pool.GlobalJobID{Schedd: "ap1", Cluster: uint32(len(runs) + 1), Queued: uint32(start.Unix())},
						User: fmt.Sprint("user", (i*7+step)%900), Group: g.name, Tier: "short", Node: owner.node(day % owner.nodes), Owner: owner.name,
						Submit: start.Add(-time.Duration(1+u.Waiting/20) * time.Minute), Start: start, End: start.Add(23 * time.Hour),
						Size: pool.Resources{CPUs: cores, MemoryMB: 2000}, Outcome: "completed", Source: "epoch",
					})
				}
			}
		}
	}
	ask(s, api.ImportRuns, api.Import{Runs: runs})
}

func (s *site) await(what string, condition func() bool) {
	s.t.Helper()
	check(s.t, lab.Wait(s.t.Context(), what, func() error {
		if !condition() {
			return errors.New("not yet")
		}
		return nil
	}))
}

func (s *site) token(name string, role api.Role, group string) string {
	s.t.Helper()
	return ask(s, api.CreateToken, api.TokenRequest{Name: name, Role: role, Group: group}).Secret
}
