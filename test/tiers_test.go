package test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

// tiersAwait waits until a query's rows, each joined by spaces, are the wanted ones.
func (s site) tiersAwait(query func() ([][]string, error), want ...string) {
	s.t.Helper()
	s.await(fmt.Sprintf("%q", want), func() error {
		rows, err := query()
		var got []string
		for _, row := range rows {
			got = append(got, strings.Join(row, " "))
		}
		if err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("got %q", got)
		}
		return err
	})
}

// The scenario is that of the Magi cluster's documentation: two nodes, of which only A takes jobs with no
// limit, and six whole-node jobs. Here a job ends when the test says, in the order of the published times.
func TestTiersMagi(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{Spec: lab.Spec{Nodes: nodesNamed(2, "a", "b")}, Site: `
[site]
minimum_share = 50
[groups.magi]
members = ["alice", "bob"]
nodes = ["a", "b"]
guarantee = ["a"]`})
	ctx := t.Context()
	submit := func(user, tier string) {
		s.submit(user, "GsTier = "+tier+"\nrequest_cpus = 2\narguments = 3600\nqueue")
	}
	running := func(want ...string) {
		t.Helper()
		s.tiersAwait(func() ([][]string, error) {
			return s.Jobs(ctx, "JobStatus == 2 && time() > JobCurrentStartDate + 1", "ClusterId", "splitSlotName(RemoteHost)[1]")
		}, want...)
	}
	end := func(node string) {
		s.await("the job on "+node, func() error { return s.Host(node).Signal("sleep", syscall.SIGTERM) })
	}

	submit("alice", "long")
	running("1 a")
	submit("alice", "long")
	submit("bob", "short")
	running("1 a", "3 b")
	submit("bob", "short")
	submit("bob", "short")
	submit("alice", "veryshort")
	// In the scenario five minutes pass here.
	s.tiersAwait(func() ([][]string, error) { return s.Slots(ctx, "DynamicSlot", "GsNoReuse") }, "short,long", "short,long")

	end("a")
	running("3 b", "6 a")
	end("b")
	running("4 b", "6 a")
	end("a")
	running("4 b", "5 a")
	end("b")
	running("5 a")
	end("a")
	running("2 a")
}

func TestTiersExtend(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{Spec: lab.Spec{Nodes: nodesNamed(2, "bes1")}, Site: `
[groups.bes]
nodes = ["bes1"]
guarantee = 0
ratio = 100
[groups.juno]
members = ["bob"]`})
	ctx := t.Context()
	s.submit("bob", "GsWalltime = 20\narguments = 3600\nqueue 2")
	s.await("the controller to see the job", func() error {
		_, err := s.Groupshare(ctx, "extend", "1.0", "--to", "1h", "--why", "writing its output")
		return err
	})
	if _, err := s.As(ctx, "bob", "groupshare", "extend", "1.1", "--by", "1h", "--why", "mine too"); err == nil {
		t.Error("a user stretched a limit")
	}

	// The extension survives the controller.
	s.KillController()
	check(t, s.StartController(ctx))
	s.tiersAwait(func() ([][]string, error) {
		return s.Jobs(ctx, "time() > JobCurrentStartDate + 23", "ProcId", "JobStatus", "HoldReasonSubCode")
	}, "0 2 undefined", "1 5 4753")

	extended := ask(s, api.ExtendJob, api.Extend{Job: "1.0", BySeconds: 3600, Why: "still writing"})
	if extended.LimitSeconds != 7200 || time.Until(extended.EndsBy) < time.Hour {
		t.Errorf("got %+v", extended)
	}
	s.await("q to show the new limit", func() error { return differs(7200, toolkitLogin(s, "bob", "bob").jobs("1.0")[0].LimitSeconds) })
	s.await("the owner's promise to follow", func() error {
		if got := ask(s, api.ListNodes, api.NodeQuery{}).Nodes[0].GuestsGoneBy; !got.Equal(extended.EndsBy) {
			return fmt.Errorf("guests end by %v, not %v", got, extended.EndsBy)
		}
		return nil
	})

	var audited []string
	for line := range strings.Lines(s.admin("audit", "--format", "csv")) {
		if _, detail, found := strings.Cut(line, " of bob"); found {
			audited = append(audited, strings.TrimSpace(detail))
		}
	}
	slices.Sort(audited)
	want := []string{`from 1h to 2h, as a guest of bes",still writing`, `from 20s to 1h, as a guest of bes",writing its output`}
	if diff := cmp.Diff(want, audited); diff != "" {
		t.Error(diff)
	}
}

func TestTiersStarveNoJobForEver(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{Spec: lab.Spec{Nodes: nodesNamed(1, "bes1")}, Site: `
[recall]
starved_after = "8s"
[groups.bes]
members = ["alice", "bob"]
nodes = ["bes1"]`})
	jobs := func(constraint string, expressions ...string) func() ([][]string, error) {
		return func() ([][]string, error) { return s.Jobs(t.Context(), constraint, expressions...) }
	}
	// The flood lasts longer than any wait of this test.
	s.submit("bob", "GsTier = veryshort\narguments = 2\nmax_idle = 3\nqueue 1000")
	s.tiersAwait(jobs("JobStatus == 2", "GsTier"), "veryshort")
	s.submit("alice", "GsTier = long\narguments = 3600\nqueue")
	s.tiersAwait(jobs("JobStatus == 2", "GsTier", "JobCurrentStartDate - QDate >= 8"), "long true")
}

// BenchmarkTiersThroughput runs one queue on two like pools at once, one of them without groupshare.
// With 5 s jobs and a 20 s negotiation cycle, nearly every start reuses a claim.
func BenchmarkTiersThroughput(b *testing.B) {
	for _, tiers := range [][2]string{{"short", "short"}, {"veryshort", "short"}} {
		b.Run(tiers[0]+"+"+tiers[1], func(b *testing.B) { tiersThroughput(b, tiers) })
	}
}

// tiersThroughput gives each of two users half of the jobs, in a tier of their own.
func tiersThroughput(b *testing.B, tiers [2]string) {
	const cores, jobs = 16, 480
	spec := lab.Spec{
		Nodes:  nodesNamed(cores/2, "bes1", "bes2"),
		Config: map[lab.Role]string{lab.Manager: "NEGOTIATOR_INTERVAL = 20\nNEGOTIATOR_CYCLE_DELAY = 20"},
	}
	bare := newSite(b, lab.SiteSpec{Spec: spec})
	check(b, bare.Pool.Start(b.Context()))
	ours := startSite(b, lab.SiteSpec{Spec: spec, Site: `groups.bes = {members = ["alice", "bob"], nodes = ["bes*"]}`})

	for round := 0; b.Loop(); round++ {
		for i, user := range []string{"alice", "bob"} {
			description := fmt.Sprintf("+GsTier = %q\n+Round = %d\narguments = 5\nqueue %d", tiers[i], round, jobs/2)
			bare.submit(user, description)
			ours.submit(user, description)
		}
		without, with := bare.tiersStartsPerMinute(round, jobs, cores), ours.tiersStartsPerMinute(round, jobs, cores)
		b.ReportMetric(without, "bare-starts/min")
		b.ReportMetric(with, "starts/min")
		b.ReportMetric(100*with/without, "%-of-bare")
	}
}

// tiersStartsPerMinute waits for a round's jobs to end. It counts from the moment at which the cores were first full.
func (s site) tiersStartsPerMinute(round, jobs, cores int) float64 {
	var starts []int
	// Several waits, each well within the lab's patience.
	for left := jobs; left >= 0; left -= jobs / 4 {
		s.await("the queue to shrink", func() error {
			rows, err := s.Jobs(s.t.Context(), "true", "ProcId")
			if err == nil && len(rows) > left {
				return fmt.Errorf("it has %d jobs", len(rows))
			}
			return err
		})
	}
	s.await("the history", func() error {
		rows, err := s.History(s.t.Context(), fmt.Sprint("Round == ", round), "JobCurrentStartDate")
		starts = starts[:0]
		for _, row := range rows {
			if start, err := strconv.Atoi(row[0]); err == nil {
				starts = append(starts, start)
			}
		}
		if err == nil && len(starts) != jobs {
			return fmt.Errorf("it has %d starts", len(starts))
		}
		return err
	})
	slices.Sort(starts)
	return 60 * float64(jobs-cores) / float64(starts[jobs-1]-starts[cores-1])
}
