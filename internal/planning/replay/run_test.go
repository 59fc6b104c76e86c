package replay

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"groupshare/conf"
	"groupshare/internal/pool"
)

type failer interface{ Fatal(...any) }

func must[T any](value T, err error) func(failer) T {
	return func(t failer) T {
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func configOf(t failer, text string) *conf.Config {
	return must(conf.Parse("test.toml", []byte(text)))(t)
}

// jobsAt makes count like jobs. Times are in hours.
func jobsAt(submit float64, count int, group string, cores int, runTime float64) (jobs []Job) {
	for range count {
		jobs = append(jobs, Job{
			Group: group, Submit: int64(submit * 3600), RunTime: time.Duration(runTime * float64(time.Hour)), Size: pool.Resources{CPUs: cores},
		})
	}
	return jobs
}

func traceOf(batches ...[]Job) *Trace {
	trace := new(Trace)
	for _, batch := range batches {
		trace.Jobs = append(trace.Jobs, batch...)
	}
	return trace
}

const fiveEach = `
groups.bes.nodes = ["bes[1-5]"]
groups.cms.nodes = ["cms[1-5]"]
`

// Over 20 hours on 10 cores, cms submits 10 jobs of 10 hours at the start, and bes 5 of 4 hours at hour 2.
// One core-hour is 0.5%.
func TestFiguresOfEachPolicy(t *testing.T) {
	trace := traceOf(jobsAt(0, 10, "cms", 1, 10), jobsAt(2, 5, "bes", 1, 4), jobsAt(20, 1, "bes", 1, 1))
	model := must(NewModel(trace, Site{Config: configOf(t, fiveEach), CoresPerNode: 1}))(t)
	type figures struct{ Waited, Utilisation, Stranded, Denied, Killed, Lent float64 }
	for policy, want := range map[Policy]figures{
		// Five jobs of cms wait 10 hours, for 6 of which bes's cores idle.
		Private: {Waited: 50, Utilisation: 60, Stranded: 15},
		// All of bes's jobs wait 8 hours.
		Pooled: {Waited: 40, Utilisation: 60, Denied: 20, Lent: 50},
		// One job of cms waits 10 hours, 2 of them beside an idle core. Of bes's, one waits 4 hours and three wait 8.
		Static: {Waited: 38, Utilisation: 60, Stranded: 1, Denied: 14, Lent: 40},
		// Five jobs lose 2 hours each, and start again at hour 6.
		Evicting: {Waited: 30, Utilisation: 60, Killed: 5, Lent: 60},
		// As static: recall kills nothing, and by hour 10 there is room for all.
		Adaptive: {Waited: 38, Utilisation: 60, Stranded: 1, Denied: 14, Lent: 40},
	} {
		r := must(model.Run(t.Context(), Options{Policy: policy}))(t)
		got := figures{r.MeanWaitHours * 16, r.UtilisationPercent, r.StrandedPercent, r.DeniedPercent, r.KilledPercent, r.Group("bes").LentHours}
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 0.01)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", policy, diff)
		}
	}
}

// The same, with jobs that declare nothing.
func TestWhatReclaimingTrades(t *testing.T) {
	trace := traceOf(jobsAt(0, 10, "cms", 1, 10), jobsAt(2, 5, "bes", 1, 4), jobsAt(20, 1, "bes", 1, 1))
	model := must(NewModel(trace, Site{Config: configOf(t, fiveEach), CoresPerNode: 1, Tiers: None}))(t)
	results := must(model.RunAll(t.Context(), []Options{
		{Policy: Adaptive},
		{Policy: Preemptible, ReclaimAfter: Never},
		{Policy: Preemptible, ReclaimAfter: Never, PreemptibleUsers: 100},
		{Policy: Preemptible, ReclaimAfter: time.Hour, PreemptibleUsers: 100},
	}))(t)
	type figures struct{ LateJobs, LostHours, LentHours float64 }
	var got []figures
	for _, r := range results {
		got = append(got, figures{r.Group("bes").LatePercent * 6 / 100, r.KilledPercent * 2, r.Group("bes").LentHours})
	}
	// One guest loses two hours for the guarantee, and four more lose three for the lent cores. Lost work earns nothing.
	want := []figures{{4, 0, 40}, {4, 0, 40}, {4, 2, 40}, {0, 14, 50}}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 0.1)); diff != "" {
		t.Error(diff)
	}
}

func TestAnUndeclaredGuestIsReclaimedOnceAndThenRunsAtHome(t *testing.T) {
	config := configOf(t, "groups.bes = {nodes = ['bes1'], guarantee = 0, ratio = 100}\ngroups.cms = {nodes = ['cms1'], guarantee = 1}")
	model := must(NewModel(traceOf(jobsAt(0, 2, "cms", 1, 100), jobsAt(1, 1, "bes", 1, 1)), Site{Config: config, CoresPerNode: 1, Tiers: None}))(t)
	if diff := cmp.Diff([]string{"0 cms1 00:00", "1 bes1 00:00", "2 bes1 00:00", "1 cms1 04:00"}, startsOf(t, model, Options{Policy: Adaptive})); diff != "" {
		t.Error(diff)
	}
}

func TestTheDefaultPolicyFollowsTheConfig(t *testing.T) {
	config := configOf(t, fiveEach+"groups.bes.ratio = 0\nsite.minimum_share = 20")
	model := must(NewModel(traceOf(jobsAt(0, 600, "cms", 1, 10)), Site{Config: config, CoresPerNode: 1}))(t)
	if lent := must(model.Run(t.Context(), Options{Policy: Default}))(t).Group("bes").LentHours; lent != 1000 {
		t.Errorf("bes lent %v hours, want one core in six", lent)
	}
}

func startsOf(t *testing.T, model *Model, options Options) (starts []string) {
	options.Started = func(job int, node string, at time.Time) {
		starts = append(starts, fmt.Sprintf("%d %s %s", job, node, at.Format("15:04")))
	}
	must(model.Run(t.Context(), options))(t)
	return starts
}

func TestOrderOfMatching(t *testing.T) {
	config := configOf(t, "groups.bes.nodes = [\"bes1\"]\ngroups.cms.nodes = [\"cms1\"]")
	trace := traceOf(
		jobsAt(0, 1, "cms", 1, 70), jobsAt(0, 1, "bes", 1, 1),
		jobsAt(0.1, 1, "visitor", 1, 4), jobsAt(0.2, 1, "cms", 1, 4), jobsAt(0.3, 2, "bes", 1, 4), jobsAt(0.4, 1, "visitor", 1, 1))
	want := []string{
		"1 bes1 00:00", "0 cms1 00:00",
		"6 bes1 01:00",                 // the shortest tier
		"4 bes1 02:00", "5 bes1 06:00", // the group that uses least
		"3 bes1 10:00", "2 bes1 14:00", // the group that owns nothing goes last
	}
	model := must(NewModel(trace, Site{Config: config, CoresPerNode: 1}))(t)
	if diff := cmp.Diff(want, startsOf(t, model, Options{Policy: Pooled})); diff != "" {
		t.Error(diff)
	}
	if r := must(model.Run(t.Context(), Options{Policy: Private}))(t); r.NeverStarted != 2 {
		t.Errorf("%d jobs never started, want the visitor's 2", r.NeverStarted)
	}
}

func TestOwnersWhoAnswerLateOrNever(t *testing.T) {
	config := configOf(t, fiveEach+"groups.bes.ratio = 0")
	model := must(NewModel(traceOf(jobsAt(0, 400, "cms", 1, 10)), Site{Config: config, CoresPerNode: 1}))(t)
	var lent []float64
	for _, delay := range []time.Duration{0, time.Hour, 5 * 24 * time.Hour, Never} {
		lent = append(lent, must(model.Run(t.Context(), Options{Policy: Adaptive, AnswerAfter: delay}))(t).Group("bes").LentHours)
	}
	if lent[0] <= lent[1] || lent[1] <= lent[2] || lent[2] == 0 || lent[3] != 0 {
		t.Errorf("hours lent = %v; want fewer the later the owner answers, and none if never", lent)
	}
}

// Two groups of one size flood a third's nodes. One of them lent last week, and the other borrowed.
func TestLendingPays(t *testing.T) {
	config := configOf(t, fiveEach+`groups.juno.nodes = ["juno[01-20]"]`)
	trace := traceOf(jobsAt(0, 40, "juno", 32, 49), jobsAt(1, 108, "cms", 32, 8), jobsAt(100, 200, "cms", 32, 5), jobsAt(100, 200, "bes", 32, 5))
	model := must(NewModel(trace, Site{Config: config, CoresPerNode: 32}))(t)
	with := must(model.Run(t.Context(), Options{Policy: Adaptive}))(t).Lenders
	without := must(model.Run(t.Context(), Options{Policy: Adaptive, NoWeights: true}))(t).Lenders
	if with.Jobs != 200 || with.MeanWaitHours > 0.9*without.MeanWaitHours {
		t.Errorf("the lender's jobs: %+v with weights, %+v without", with, without)
	}
}

func TestTheControllerCannotSeeARunTime(t *testing.T) {
	startsWith := func(runTime float64) []string {
		trace := traceOf(jobsAt(0, 8, "cms", 1, 70), jobsAt(0, 1, "cms", 1, runTime), jobsAt(1, 9, "bes", 1, 2))
		return startsOf(t, must(NewModel(trace, Site{Config: configOf(t, fiveEach), CoresPerNode: 1}))(t), Options{Policy: Adaptive})
	}
	// Every job has started by hour 18, before the one whose length differs has ended.
	if diff := cmp.Diff(startsWith(20), startsWith(71)); diff != "" {
		t.Error(diff)
	}
}

func TestEveryPolicyRunsEveryJobWithinThePool(t *testing.T) {
	config := configOf(t, "")
	rapid.Check(t, func(r *rapid.T) {
		var batches [][]Job
		for range rapid.IntRange(2, 12).Draw(r, "batches") {
			batches = append(batches, jobsAt(rapid.Float64Range(0, 100).Draw(r, "submit"), rapid.IntRange(1, 6).Draw(r, "count"),
				rapid.SampledFrom([]string{"a", "b", "c"}).Draw(r, "group"), rapid.IntRange(1, 9).Draw(r, "cores"),
				rapid.SampledFrom([]float64{0.01, 2, 9, 80}).Draw(r, "run time")))
		}
		batches = append(batches, jobsAt(0, 1, "a", 1, 1), jobsAt(100, 1, "b", 1, 1))
		tiers := rapid.SampledFrom([]Tiers{Actual, None}).Draw(r, "tiers")
		model := must(NewModel(traceOf(batches...), Site{Config: config, CoresPerNode: 4, Groups: 3, Load: 1.5, Tiers: tiers}))(r)
		options := Options{Policy: rapid.SampledFrom(Policies()).Draw(r, "policy"), PreemptibleUsers: 100, ReclaimAfter: time.Hour}
		result := must(model.Run(t.Context(), options))(r)

		balance := 0.0
		for _, g := range result.Groups {
			balance += g.LentHours - g.BorrowedHours
		}
		switch {
		case result.NeverStarted > 0 || result.Jobs != model.Jobs():
			r.Fatalf("of %d jobs: %+v", model.Jobs(), result.Waits)
		case result.UtilisationPercent+result.KilledPercent+result.StrandedPercent > 100.001:
			r.Fatalf("more than all core-time is accounted for: %+v", result)
		case result.KilledPercent > 0 && options.Policy != Evicting && options.Policy != Preemptible && (tiers == Actual || !options.Policy.planned()):
			r.Fatalf("%v%% was killed", result.KilledPercent)
		case balance > 0.001 || balance < -0.001:
			r.Fatalf("%v hours more were lent than borrowed", balance)
		}
		if diff := cmp.Diff(result, must(model.Run(t.Context(), options))(r)); diff != "" {
			r.Fatalf("a second replay differs:\n%s", diff)
		}
	})
}

func TestAReplayCanBeCancelled(t *testing.T) {
	model := must(NewModel(traceOf(jobsAt(0, 99, "bes", 1, 1)), Site{Config: configOf(t, fiveEach), CoresPerNode: 1}))(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := model.RunAll(ctx, []Options{{Policy: Adaptive}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
