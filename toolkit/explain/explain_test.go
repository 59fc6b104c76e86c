package explain

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
	"groupshare/toolkit/jobsite"
)

const testNow = 1_800_000_000 // 15 January, 08:00 UTC

func node(name string, cores, free int, d pool.Directive) pool.Node {
	size := pool.Resources{CPUs: cores, MemoryMB: cores * 1000}
	return pool.Node{Name: name, Total: size, Widest: size, Free: pool.Resources{CPUs: free, MemoryMB: free * 1000}, Advertised: d}
}

// waiting is a job of bes, of two cores and two days, that every node suits.
func waiting(nodes ...pool.Node) *Facts {
	all := map[string]bool{}
	for _, n := range nodes {
		all[n.Name] = true
	}
	f := &Facts{Nodes: nodes, Now: time.Unix(testNow, 0).UTC(), Analysis: htcondor.Analysis{Wanted: all, Suited: all}}
	f.WantsSlot = true
	f.Job = htcondor.Job{ID: htcondor.JobID{Cluster: 7}, Status: htcondor.Idle, Since: f.Now.Add(-time.Hour)}
	f.Job.Job = pool.Job{User: "ann", Group: "bes", Tier: "short", Limit: 48 * time.Hour, Size: pool.Resources{CPUs: 2, MemoryMB: 2000}}
	f.Site = &jobsite.Site{Tiers: []string{"veryshort", "short", "long"}, UnlimitedTier: "long", Groups: []jobsite.Group{
		{Name: "bes", Members: "ann", DefaultTier: "short", Limits: []int64{3 * 3600, 72 * 3600, 0}, Unlimited: true},
	}}
	return f
}

func lines(a Account) []string {
	var all []string
	for _, r := range a.Reasons {
		all = append(all, r.Text)
	}
	for _, advice := range a.Advice {
		all = append(all, "> "+advice)
	}
	return all
}

func TestAFullGroupAndATierTooLong(t *testing.T) {
	f := waiting(
		node("own", 96, 0, pool.Directive{Owner: "bes", Mode: pool.Reserved}),
		node("lent", 240, 240, pool.Directive{Owner: "cms", Mode: pool.Shared, GuestWalltime: 72 * 3600}))
	f.Job.Tier, f.Job.Limit = "long", 0
	want := Account{
		Summary: "Job 7.0 (group bes, tier long, no limit; 2 cores, 2000 MB) has waited 1h.",
		Reasons: []Reason{
			{Text: "your group's 96 cores are busy", Nodes: []string{"own"}},
			{Text: "240 shared cores are free but take jobs of 3 days at most", Nodes: []string{"lent"}},
		},
		Advice: []string{
			"if it needs 3 days or less, 240 free cores would take it: `groupshare edit 7.0 --tier short`",
			"wait: it gets its turn as running jobs end",
		},
	}
	if diff := cmp.Diff(want, Explain(f)); diff != "" {
		t.Error(diff)
	}
}

func TestAJobThatCameBack(t *testing.T) {
	f := waiting(node("own", 96, 0, pool.Directive{Owner: "bes", Mode: pool.Reserved}))
	const busy, wait = "your group's 96 cores are busy", "> wait: it gets its turn as running jobs end"
	f.Starts = 1
	if diff := cmp.Diff([]string{"it has been sent to a node 1 time, and is back in the queue", busy, wait}, lines(Explain(f))); diff != "" {
		t.Error(diff)
	}
	f.Starts, f.Interruption = 5, "Singularity test failed: 100% gone"
	if diff := cmp.Diff([]string{
		"it has been sent to a node 5 times, and is back in the queue; of the last run HTCondor says: Singularity test failed: 100% gone", busy,
		"> if the message is about the job, its files or its image, it will recur: remove the job, mend that and submit it again", wait,
	}, lines(Explain(f))); diff != "" {
		t.Error(diff)
	}
}

func TestEachRuleOfANode(t *testing.T) {
	for _, c := range []struct {
		change         func(*pool.Directive, *Facts)
		reason, advice string
	}{
		{func(d *pool.Directive, _ *Facts) { d.Mode = pool.Out }, "8 other cores are free but are out of service", never},
		{func(d *pool.Directive, _ *Facts) { d.Barred = "bes" }, "8 shared cores are free but are closed to bes for now", never},
		{func(d *pool.Directive, _ *Facts) { d.Guests = "juno" }, "8 shared cores are free but are lent only to their owner's partners (juno)", never},
		{func(d *pool.Directive, _ *Facts) { d.GuestsNeedGPU = true }, "8 shared cores are free but take only guests that ask for a GPU", never},
		{
			func(d *pool.Directive, _ *Facts) { d.RoomFor.CPUs, d.RoomUntil = 8, testNow+60 },
			"8 shared cores are free but are kept for a job that has waited longer", waitTurn,
		},
		{func(d *pool.Directive, _ *Facts) { d.Mode, d.GuestWalltime = pool.Reserved, 0 }, "8 other cores are free but are reserved for their owners", never},
		{
			func(d *pool.Directive, _ *Facts) { d.Mode, d.GuestWalltime = pool.Reserved, 3*3600 },
			"8 other cores are free but are reserved for their owners, apart from jobs of 3 hours at most",
			"> if it needs 3 hours or less, 8 free cores would take it: `groupshare edit 7.0 --tier veryshort`",
		},
		{
			func(d *pool.Directive, _ *Facts) { d.LendUntil = testNow + 5*3600 },
			"8 shared cores are free but take only guests that end by 15 Jan 13:00 UTC",
			"> if it needs 290 minutes or less, 8 free cores would take it: `groupshare edit 7.0 --walltime 4h50m`",
		},
		{
			func(d *pool.Directive, f *Facts) { d.FinishBy, f.DAG = testNow+3600, 3 },
			"8 shared cores are free but take only jobs that end by 15 Jan 09:00 UTC, for maintenance",
			"> if it needs 50 minutes or less, 8 free cores would take it: change the DAG node's submit file to the effect of --walltime 50m",
		},
		{func(_ *pool.Directive, f *Facts) { f.Nodes[0].Trouble = pool.Drained }, "8 shared cores are free but are being drained by HTCondor", never},
		{func(_ *pool.Directive, f *Facts) { f.Analysis.Suited = nil }, "8 shared cores are free but are closed to it by the site's own policy (START)", never},
		{
			func(d *pool.Directive, f *Facts) { *d, f.Site.Enforce = pool.Directive{}, true },
			"8 other cores are free but belong to no group, and so take no job", never,
		},
	} {
		f := waiting(node("n", 8, 8, pool.Directive{Owner: "cms", Mode: pool.Shared, GuestWalltime: 72 * 3600}))
		c.change(&f.Nodes[0].Advertised, f)
		if diff := cmp.Diff([]string{"your group has no nodes of its own", c.reason, c.advice}, lines(Explain(f))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOtherAccounts(t *testing.T) {
	own := pool.Directive{Owner: "bes", Mode: pool.Reserved}
	for name, c := range map[string]struct {
		change func(*Facts)
		want   []string
	}{
		"free cores are too few on each node": {func(*Facts) {}, []string{
			"your group's 8 cores have 2 free, but no node has room for 2 cores, 2000 MB",
			"> a job of 1 core, 1000 MB would find room now", "> wait: it gets its turn as running jobs end",
		}},
		"only the negotiator is awaited": {func(f *Facts) { f.Nodes[0].Free, f.Rejection = f.Nodes[0].Total, "group quota exceeded" }, []string{
			"4 free cores would take it now, so it should start within a negotiation cycle or two; shorter tiers, and users who have had less of their share, go first",
			"the negotiator last passed it over with: group quota exceeded",
		}},
		"released while still on its node": {func(f *Facts) { f.Nodes[0].Free, f.ReleasedEarly = f.Nodes[0].Total, true }, []string{
			"4 free cores would take it, but it was released before its last run had ended; " +
				"it waits for that, and a quiet schedd may then overlook it for up to 20 minutes",
			"> once that run has ended, `condor_prio +0 7.0` makes the schedd look again",
		}},
		"a hold for memory": {func(f *Facts) {
			f.Job.Status, f.Cause, f.Job.HoldReason = htcondor.Held, htcondor.OverMemory, "too big"
		}, []string{
			"it used more than the 2000 MB of memory that it asked for", "HTCondor says: too big",
			"> ask for more, as with `groupshare edit 7.0 --memory 4000`, then `groupshare release 7.0`",
		}},
		"a hold at a duration below the tier's limit": {func(f *Facts) { f.Job.Status, f.Cause = htcondor.Held, htcondor.OverLimit }, []string{
			"it reached its limit of 2 days, and was stopped",
			"> tier short allows 3 days: `groupshare edit 7.0 --tier short`, then release it; it starts again from the beginning",
		}},
	} {
		f := waiting(node("a", 4, 1, own), node("b", 4, 1, own))
		c.change(f)
		if diff := cmp.Diff(c.want, lines(Explain(f))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
