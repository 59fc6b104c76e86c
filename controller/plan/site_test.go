package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/pool"
)

const day = 24 * time.Hour

var epoch = time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC)

// site is a pool that a test sets up and plans, cycle after cycle.
type site struct {
	testing.TB
	pool.Snapshot
	Policy
	now    time.Time
	result Result
}

// newSite has the groups bes, juno and cms, which own the nodes whose names begin with theirs.
// Each lends all that it can. Extra lines of config apply to bes, unless they open a table.
func newSite(t testing.TB, extra string) *site {
	s := &site{TB: t, now: epoch}
	s.configure(`
[site]
minimum_share = 0
[groups.juno]
nodes = ["juno*"]
guarantee = 0
[groups.cms]
nodes = ["cms*"]
guarantee = 0
[groups.bes]
nodes = ["bes*"]
` + extra)
	s.Terms = map[string]Terms{"bes": {Ratio: 100}, "juno": {Ratio: 100}, "cms": {Ratio: 100}}
	s.Restrictions = map[string]pool.Restriction{}
	return s
}

func (s *site) configure(text string) {
	s.Helper()
	config, err := conf.Parse("test.toml", []byte(text))
	if err != nil {
		s.Fatal(err)
	}
	config.Recall.Hold.Duration = 5 * time.Minute
	config.Recall.RebalanceAfter.Duration = 15 * time.Minute
	s.Config = config
}

func cores(n int) pool.Resources { return pool.Resources{CPUs: n, MemoryMB: 1000 * n} }

func (s *site) add(pattern string, size pool.Resources, class string) *site {
	names, err := hostlist.Expand(pattern)
	if err != nil {
		s.Fatal(err)
	}
	for _, name := range names {
		owner := strings.TrimRight(name, "0123456789")
		if s.Config.Groups[owner] == nil {
			owner = ""
		}
		s.Nodes = append(s.Nodes, pool.Node{Name: name, Owner: owner, Class: class, Total: size, Free: size, Widest: size})
	}
	slices.SortFunc(s.Nodes, func(a, b pool.Node) int { return strings.Compare(a.Name, b.Name) })
	return s
}

// with adds nodes of four cores.
func (s *site) with(pattern string) *site { return s.add(pattern, cores(4), "cpu") }

func (s *site) index(name string) int {
	return slices.IndexFunc(s.Nodes, func(n pool.Node) bool { return n.Name == name })
}

func (s *site) node(name string) *pool.Node { return &s.Nodes[s.index(name)] }

func (s *site) agree(group string, change func(*Terms)) {
	terms := s.Terms[group]
	change(&terms)
	s.Terms[group] = terms
}

func job(group, tier string, width int) pool.Job {
	limits := map[string]time.Duration{"veryshort": 3 * time.Hour, "short": 3 * day}
	return pool.Job{Group: group, Tier: tier, Limit: limits[tier], Size: cores(width)}
}

// run starts a job on each of the nodes.
func (s *site) run(j pool.Job, nodes ...string) {
	for _, name := range nodes {
		n := s.node(name)
		n.Runs, n.Free = append(n.Runs, pool.Run{Job: j, Start: s.now}), n.Free.Minus(j.Size)
	}
}

func (s *site) empty(name string) {
	n := s.node(name)
	n.Runs, n.Free = nil, n.Total
}

func (s *site) queue(j pool.Job, count int) {
	s.Waiting = append(s.Waiting, pool.Waiting{Job: j, Count: count, Since: s.now})
}

func (s *site) after(d time.Duration) *site {
	s.now = s.now.Add(d)
	return s
}

// plan runs one cycle. The state passes through JSON, as it does across a restart.
func (s *site) plan() *site {
	s.result = Plan(&s.Snapshot, &s.Policy, stored(s, s.result.State), s.now)
	for i := range s.Nodes {
		s.Nodes[i].Advertised = s.result.Nodes[i].Directive
	}
	return s
}

type failer interface{ Fatal(...any) }

func stored(t failer, state State) (restored State) {
	data, err := json.Marshal(state)
	if err == nil {
		err = json.Unmarshal(data, &restored)
	}
	if err != nil {
		t.Fatal(err)
	}
	return restored
}

// expect compares something about each node, in order of name, with the words of want.
func (s *site) expect(what string, of func(*Decision) any, want string) {
	s.Helper()
	var got []string
	for i := range s.result.Nodes {
		word := fmt.Sprint(of(&s.result.Nodes[i]))
		if word == "" {
			word = "-"
		}
		got = append(got, word)
	}
	if diff := cmp.Diff(want, strings.Join(got, " ")); diff != "" {
		s.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *site) expectRoles(want string) {
	s.Helper()
	s.expect("roles", func(d *Decision) any { return d.Role }, want)
}

// expectAdmits checks which nodes would start the job: a word of "y" or "n" for each.
func (s *site) expectAdmits(j pool.Job, want string) {
	s.Helper()
	s.expect(fmt.Sprintf("admits %+v", j), func(d *Decision) any {
		return map[bool]string{true: "y", false: "n"}[d.Directive.Judge(&j, s.now) == pool.Admitted]
	}, want)
}
