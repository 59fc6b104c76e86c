package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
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

// testPool is a pool that a test sets up and plans, cycle after cycle.
type testPool struct {
	testing.TB
	pool.Snapshot
	Policy
	now    time.Time
	result Result
	// started counts the runs, which are numbered from 1.
	started int
}

// newSite has the groups bes, juno and cms, which own the nodes whose names begin with theirs.
// Each lends all that it can. Extra lines of config apply to bes, unless they open a table.
func newSite(t testing.TB, extra string) *testPool {
	s := &testPool{TB: t, now: epoch}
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

func (s *testPool) configure(text string) {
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

func (s *testPool) add(pattern string, size pool.Resources, class string) *testPool {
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
func (s *testPool) with(pattern string) *testPool { return s.add(pattern, cores(4), "cpu") }

func (s *testPool) index(name string) int {
	return slices.IndexFunc(s.Nodes, func(n pool.Node) bool { return n.Name == name })
}

func (s *testPool) node(name string) *pool.Node { return &s.Nodes[s.index(name)] }

func (s *testPool) agree(group string, change func(*Terms)) {
	terms := s.Terms[group]
	change(&terms)
	s.Terms[group] = terms
}

func job(group, tier string, width int) pool.Job {
	limits := map[string]time.Duration{"veryshort": 3 * time.Hour, "short": 3 * day}
	return pool.Job{Group: group, Tier: tier, Limit: limits[tier], Size: cores(width)}
}

func undeclared(group string, width int) pool.Job {
	return pool.Job{Group: group, Tier: "short", Undeclared: true, Size: cores(width)}
}

func preemptible(j pool.Job) pool.Job {
	j.Preemptible = true
	return j
}

// end takes some runs of a node away.
func (s *testPool) end(name string, ends func(pool.Run) bool) {
	n := s.node(name)
	for _, run := range n.Runs {
		if ends(run) {
			n.Free = n.Free.Plus(run.Size)
		}
	}
	n.Runs = slices.DeleteFunc(slices.Clone(n.Runs), ends)
}

// run starts a job on each of the nodes.
func (s *testPool) run(j pool.Job, nodes ...string) {
	for _, name := range nodes {
		n := s.node(name)
		s.started++
		n.Runs, n.Free = append(n.Runs, pool.Run{Job: j, ID: strconv.Itoa(s.started), Start: s.now}), n.Free.Minus(j.Size)
	}
}

func (s *testPool) empty(name string) {
	n := s.node(name)
	n.Runs, n.Free = nil, n.Total
}

func (s *testPool) queue(j pool.Job, count int) {
	s.Waiting = append(s.Waiting, pool.Waiting{Job: j, Count: count, Since: s.now})
}

func (s *testPool) after(d time.Duration) *testPool {
	s.now = s.now.Add(d)
	return s
}

// plan runs one cycle. The state passes through JSON, as it does across a restart.
func (s *testPool) plan() *testPool {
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
func (s *testPool) expect(what string, of func(*Decision) any, want string) {
	s.Helper()
	s.expectNodes(what, func(i int) any { return of(s.result.Nodes[i]) }, want)
}

func (s *testPool) expectNodes(what string, of func(node int) any, want string) {
	s.Helper()
	var got []string
	for i := range s.result.Nodes {
		word := fmt.Sprint(of(i))
		if word == "" {
			word = "-"
		}
		got = append(got, word)
	}
	if diff := cmp.Diff(want, strings.Join(got, " ")); diff != "" {
		s.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *testPool) expectRoles(want string) {
	s.Helper()
	s.expect("roles", func(d *Decision) any { return d.Role }, want)
}

// expectCores writes each node's cores by the first letters of their roles, as in "g1l3". A returned core is "p", for planned.
func (s *testPool) expectCores(want string) {
	s.Helper()
	s.expect("cores", func(d *Decision) any {
		var word strings.Builder
		for i, count := range []int{d.Cores.Guaranteed, d.Cores.Kept, d.Cores.Returned, d.Cores.Recalled, d.Cores.Lent, d.Cores.MinimumShare} {
			if count > 0 {
				fmt.Fprintf(&word, "%c%d", "gkprlm"[i], count)
			}
		}
		return word.String()
	}, want)
}

// expectAdmits checks which nodes would start the job if they were empty: a word of "y" or "n" for each.
func (s *testPool) expectAdmits(j pool.Job, want string) {
	s.Helper()
	s.expectNodes(fmt.Sprintf("admits %+v", j), func(i int) any {
		empty := s.Nodes[i].Empty()
		return map[bool]string{true: "y", false: "n"}[s.result.Nodes[i].Directive.Judge(&j, &empty, s.now) == pool.Admitted]
	}, want)
}

// starts counts the like jobs that a node would start, beside those that it runs.
func (s *testPool) starts(node int, j pool.Job) (jobs int) {
	d := &s.result.Nodes[node].Directive
	for use := d.UseOf(&s.Nodes[node], s.now); use.Free.Covers(j.Size) && d.Judge(&j, &use, s.now) == pool.Admitted; jobs++ {
		d.Count(&use, &j, s.now)
	}
	return jobs
}

func (s *testPool) expectStarts(j pool.Job, want string) {
	s.Helper()
	s.expectNodes(fmt.Sprintf("starts of %+v", j), func(i int) any { return s.starts(i, j) }, want)
}

func (s *testPool) expectEvicted(want string) {
	s.Helper()
	s.expect("evicted", func(d *Decision) any { return d.Directive.Evict }, want)
}
