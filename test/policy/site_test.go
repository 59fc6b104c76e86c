// Package policy proves the generated HTCondor config on real pools. No controller runs: the tests
// write the directives and the map file themselves.
package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/controller/members"
	"groupshare/internal/htcondor"
	"groupshare/internal/lab"
	"groupshare/internal/pool"
	"groupshare/toolkit/jobsite"
)

// groups is the config of most tests. dan is in no group.
const groups = `
[groups.bes]
members = ["alice", "ann", "carol"]
former_names = ["bes3"]
accounting_groups = ["group_physics.bes"]
[groups.juno]
members = ["bob", "carol"]
`

// grace is the seconds that the tests' nodes give a job to exit, and a claim to start its next job.
const grace = 4

// relay stands in for both agents. It prints what a test writes to a pipe in the agent's folder.
const relay = `#!/bin/sh
[ -p "$4/pipe" ] || mkfifo "$4/pipe"
exec cat <>"$4/pipe"
`

// site is a pool, with helpers that fail the test.
type site struct {
	*lab.Pool
	t testing.TB
	// defaults is the users' default groups, as last published.
	defaults map[string]string
}

// barePool starts a pool without our policy.
func barePool(t testing.TB, spec lab.Spec) *site {
	s := newPool(t, spec)
	must(t, s.Start(t.Context()))
	return s
}

// startSite starts a pool with our policy, made from the given config.
func startSite(t testing.TB, config string, spec lab.Spec) *site {
	s := newPool(t, spec)
	s.install(config)
	must(t, s.Start(t.Context()))
	s.publish(config)
	return s
}

func newPool(t testing.TB, spec lab.Spec) *site {
	p, err := lab.New(spec)
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.Logs(20))
		}
		must(t, p.Close())
	})
	return &site{Pool: p, t: t}
}

// in returns the site with helpers that fail a subtest.
func (s *site) in(t testing.TB) *site {
	sub := *s
	sub.t = t
	return &sub
}

// subtests runs subtests at once, since they mostly wait.
type subtests struct {
	site    *site
	running sync.WaitGroup
}

func sideBySide(s *site) *subtests { return &subtests{site: s} }

func (g *subtests) run(name string, test func(*site)) {
	g.running.Go(func() { g.site.t.(*testing.T).Run(name, func(t *testing.T) { test(g.site.in(t)) }) })
}

func (g *subtests) wait() { g.running.Wait() }

// install writes the generated config on every host.
func (s *site) install(config string) {
	s.t.Helper()
	parsed, err := conf.Parse("test.toml", []byte(config))
	must(s.t, err)
	quick := fmt.Sprintf("GROUPSHARE_GRACE = %d\nGROUPSHARE_IDLE_TIME = %[1]d", grace)
	binary := filepath.Join(s.Dir, "relay")
	must(s.t, s.WriteFile(binary, relay, 0o755))
	for _, h := range s.Hosts {
		text, err := parsed.CondorConfig(string(h.Role))
		must(s.t, err)
		must(s.t, s.MakeDir(agentDir(h)))
		must(s.t, h.Configure("90-groupshare", text))
		must(s.t, h.Configure("91-paths", "GROUPSHARE_BINARY = "+binary+"\nGROUPSHARE_AGENT_DIR = "+agentDir(h)+"\n"+quick))
	}
}

func agentDir(h *lab.Host) string { return filepath.Join(h.Dir, "agent") }

// publish does for the first schedd what the controller and its agent would. Every group but "cms" has reserved nodes.
func (s *site) publish(config string) {
	s.t.Helper()
	parsed, err := conf.Parse("test.toml", []byte(config))
	must(s.t, err)
	tools := &htcondor.Tools{Env: s.Env(lab.Admin)}
	facts := conf.SiteFacts{Members: map[string][]string{}, Reserves: map[string]bool{}}
	negotiator, err := tools.Negotiator(s.t.Context())
	must(s.t, err)
	facts.NegotiatorGroups = negotiator.Groups
	for name, group := range parsed.Groups {
		facts.Members[name], facts.Reserves[name] = group.Members, name != "cms"
	}
	s.defaults = members.Defaults(parsed, facts.Members, s.defaults)
	facts.DefaultGroups = s.defaults

	// The schedd's log says the time of each map that it loads.
	ap := s.Hosts[1]
	must(s.t, s.WriteFile(filepath.Join(agentDir(ap), jobsite.FileName), string(jobsite.New(parsed, facts, nil).Encode()), 0o644))
	stamp := time.Now().UnixMicro() % 1e9
	for name, text := range parsed.MapFiles(facts) {
		path := filepath.Join(agentDir(ap), name)
		must(s.t, s.WriteFile(path, text, 0o644))
		must(s.t, os.Chtimes(path, time.Time{}, time.Unix(stamp, 0)))
	}
	must(s.t, tools.ReloadSchedd(s.t.Context()))
	s.await("the schedd to load the map", func() error {
		log, err := os.ReadFile(filepath.Join(ap.Dir, "log", "SchedLog"))
		if err == nil && !strings.Contains(string(log), fmt.Sprintf("'Gs' ts=%d ", stamp)) {
			return errors.New("its log does not say so")
		}
		return err
	})
}

// direct gives a node a directive, and waits until all its slots show it in the collector.
func (s *site) direct(node string, d pool.Directive) {
	s.t.Helper()
	s.directAll(map[string]pool.Directive{node: d})
}

func (s *site) directAll(directives map[string]pool.Directive) {
	s.t.Helper()
	for node, d := range directives {
		s.publishOn(node, htcondor.CronLines(d))
	}
	for node, d := range directives {
		shown := strings.NewReplacer(" = ", " =?= ", "\n- update:true\n", "", "\n", " && ").Replace(htcondor.CronLines(d))
		s.awaitSlots(node, shown)
	}
}

// publishOn prints lines as a node's agent.
func (s *site) publishOn(node, lines string) {
	s.t.Helper()
	s.await("the relay on "+node, func() error {
		pipe, err := os.OpenFile(filepath.Join(agentDir(s.Host(node)), "pipe"), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_, err = pipe.WriteString(lines)
		return errors.Join(err, pipe.Close())
	})
}

// awaitSlots waits until a condition is true of all the node's slots.
func (s *site) awaitSlots(node, condition string) {
	s.t.Helper()
	s.await(node+" to show "+condition, func() error {
		rows, err := s.Slots(s.t.Context(), "Machine == "+htcondor.Quote(node), condition)
		if got := slices.Compact(joined(rows)); err == nil && !slices.Equal(got, []string{"true"}) {
			return fmt.Errorf("its slots say %v", got)
		}
		return err
	})
}

func reserved(owner string) pool.Directive {
	return pool.Directive{Owner: owner, Mode: pool.Reserved, UnlimitedTier: "long"}
}

func shared(owner string) pool.Directive {
	const longest = 3 * 86400
	return pool.Directive{Owner: owner, Mode: pool.Shared, UnlimitedTier: "long", GuestWalltime: longest,
		Reclaim: pool.Reclaim{LoanPeriod: longest, LongestWalltime: longest}}
}

// submit queues jobs that sleep until they are removed, unless the lines say otherwise.
// It adds "queue" if they have none, and returns a constraint for the cluster.
func (s *site) submit(user string, lines ...string) string {
	s.t.Helper()
	cluster, err := s.Submit(s.t.Context(), user, description(lines))
	must(s.t, err)
	return "ClusterId == " + cluster
}

func description(lines []string) string {
	text := "arguments = 3600\n" + strings.Join(lines, "\n")
	if !strings.Contains(text, "\nqueue") {
		text += "\nqueue"
	}
	return text
}

// refuse checks that a submission fails, with each of the words in its message.
func (s *site) refuse(user string, lines []string, words ...string) {
	s.t.Helper()
	cluster, err := s.Submit(s.t.Context(), user, description(lines))
	if err == nil {
		s.t.Fatalf("accepted: %v", s.jobs("ClusterId == "+cluster, "GsGroup", "GsTier", "GsWalltime", "AccountingGroup"))
	}
	contains(s.t, err.Error(), words...)
}

func (s *site) admin(tool string, args ...string) string {
	s.t.Helper()
	out, err := s.Run(s.t.Context(), lab.Admin, tool, args...)
	must(s.t, err)
	return out
}

// remove takes jobs out of the queue.
func (s *site) remove(constraint string) {
	s.t.Helper()
	s.admin("condor_rm", "-constraint", constraint)
}

// history waits until n jobs that meet a constraint have left the queue, and returns their lines in the order of their starts.
func (s *site) history(constraint string, n int, expressions ...string) []string {
	s.t.Helper()
	var rows [][]string
	s.await("the end of "+constraint, func() (err error) {
		rows, err = s.History(s.t.Context(), constraint, append([]string{"JobCurrentStartDate"}, expressions...)...)
		if err == nil && len(rows) != n {
			return fmt.Errorf("%d of %d have ended", len(rows), n)
		}
		return err
	})
	slices.SortStableFunc(rows, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	for i := range rows {
		rows[i] = rows[i][1:]
	}
	return joined(rows)
}

func times(n int, line string) []string { return slices.Repeat([]string{line}, n) }

// jobs returns a line for each job in the queue, with the values separated by spaces.
func (s *site) jobs(constraint string, expressions ...string) []string {
	s.t.Helper()
	rows, err := s.Jobs(s.t.Context(), constraint, expressions...)
	must(s.t, err)
	return joined(rows)
}

// where is the node on which a job runs, or its state.
const where = `JobStatus == 2 ? splitSlotName(RemoteHost)[1] : JobStatus == 1 ? "idle" : JobStatus == 5 ? "held" : "leaving"`

// awaitJobs waits until the jobs' lines are the wanted ones, in any order.
func (s *site) awaitJobs(constraint string, want []string, expressions ...string) {
	s.t.Helper()
	want = slices.Sorted(slices.Values(want))
	s.await(constraint, func() error {
		if got := slices.Sorted(slices.Values(s.jobs(constraint, expressions...))); !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

// awaitPlaces waits until the jobs are on the wanted nodes, "idle" or "held".
func (s *site) awaitPlaces(constraint string, want ...string) {
	s.t.Helper()
	s.awaitJobs(constraint, want, where)
}

// awaitRejected waits until the negotiator, from now on, has tried each job and found no node for it.
func (s *site) awaitRejected(jobs ...string) {
	s.t.Helper()
	s.awaitJobs(strings.Join(jobs, " || "), times(len(jobs), "idle true"), where, fmt.Sprintf("LastRejMatchTime >= %d", time.Now().Unix()))
}

func (s *site) await(what string, check func() error) {
	s.t.Helper()
	must(s.t, lab.Wait(s.t.Context(), what, check))
}

func joined(rows [][]string) []string {
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.Join(row, " "))
	}
	return lines
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func contains(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in: %s", word, text)
		}
	}
}
