package plan

import (
	"testing"
	"time"

	"groupshare/internal/pool"
)

// flooded has its guaranteed node full of the owner's jobs, and the others full of guests.
// Those on bes4 end first, then bes2's, then bes3's.
func flooded(t *testing.T) *testPool {
	s := newSite(t, "guarantee = 1").with("bes[1-4]").plan()
	s.run(job("bes", "short", 4), "bes1")
	s.run(job("juno", "short", 4), "bes2")
	s.after(time.Hour).run(job("juno", "short", 4), "bes3")
	s.run(job("juno", "veryshort", 4), "bes4")
	return s.plan()
}

func TestRecallTakesWhatTheWorkNeeds(t *testing.T) {
	hungry := job("bes", "short", 1)
	hungry.Size.MemoryMB = 3000
	for _, c := range []struct {
		name  string
		job   pool.Job
		count int
		want  string
	}{
		{"one node", job("bes", "short", 1), 4, "l4 l4 r4"},
		{"one job more", job("bes", "short", 1), 5, "r1l3 l4 r4"},
		{"jobs that pack badly", job("bes", "short", 3), 2, "r3l1 l4 r4"},
		{"memory", hungry, 2, "r3l1 l4 r4"},
		{"no limit", job("bes", "long", 1), 1, "l4 l4 r1l3"},
		{"a backlog", job("bes", "short", 1), 1000, "r4 r4 r4"},
		{"too wide for any node", job("bes", "short", 5), 1000, "l4 l4 l4"},
		{"another group's work", job("cms", "short", 1), 1000, "l4 l4 l4"},
		{"work of no group", pool.Job{Size: cores(1)}, 1000, "l4 l4 l4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := flooded(t)
			s.queue(c.job, c.count)
			s.plan().expectCores("g4 " + c.want)
		})
	}
}

func TestRecallTakesOnlyNodesThatSuit(t *testing.T) {
	s := flooded(t)
	s.queue(job("bes", "short", 1), 100)
	s.Waiting[0].Matches = map[string]bool{"bes2": true, "bes3": true}
	s.Restrictions["bes2"] = pool.Restriction{Barred: "bes"}
	s.plan().expectRoles("guaranteed lent recalled lent")
}

func TestAJobTakesAWholeStaticSlot(t *testing.T) {
	s := flooded(t)
	s.node("bes4").Static, s.node("bes4").Widest = true, cores(2)
	s.queue(job("bes", "short", 1), 3)
	s.plan().expectCores("g4 r1l3 l4 r4")
}

func TestFreeReservedCoresNeedNoRecall(t *testing.T) {
	s := flooded(t)
	s.empty("bes1")
	s.queue(job("bes", "short", 1), 4)
	s.plan().expectRoles("guaranteed lent lent lent")
}

func TestANodeIsLentAgainAfterTheHold(t *testing.T) {
	s := flooded(t)
	s.queue(job("bes", "short", 4), 1)
	s.plan().expectRoles("guaranteed lent lent recalled")
	// Should another node come free sooner, the owner's job goes first there.
	s.expectAdmits(job("juno", "veryshort", 1), "n n n n")

	s.Waiting = nil
	s.after(time.Minute).plan().expectRoles("guaranteed lent lent recalled")
	if want := s.now.Add(5 * time.Minute); !s.result.Next.Equal(want) {
		t.Errorf("Next = %v, want %v", s.result.Next, want)
	}
	s.after(299 * time.Second).plan().expectRoles("guaranteed lent lent recalled")
	s.after(time.Second).plan().expectRoles("guaranteed lent lent lent")
}

func TestAStaleSnapshotLendsNothingAgain(t *testing.T) {
	s := flooded(t)
	s.queue(job("bes", "short", 4), 1)
	s.plan()
	s.Waiting, s.Stale = nil, true
	s.plan().after(day).plan().expectRoles("guaranteed lent lent recalled")

	s.Restrictions["bes1"] = pool.Restriction{Mode: pool.Out}
	s.plan().expectRoles("cordoned lent lent guaranteed")
}

func TestAWideJobEmptiesANodeThroughTheMinimumShare(t *testing.T) {
	s := newSite(t, `guarantee = "20%"`).add("bes1", cores(10), "cpu")
	s.Config.Site.MinimumShare = 20
	s.plan().run(job("juno", "short", 8), "bes1")
	s.queue(job("bes", "short", 8), 1)
	s.plan().expectCores("g2r6m2")
	s.Waiting[0].Size = cores(10)
	s.plan().expectCores("g2r8")

	s.empty("bes1")
	s.Waiting[0].Job = job("bes", "long", 10)
	s.after(time.Hour).plan().expectStarts(s.Waiting[0].Job, "1")
}

func TestAWaitingJobWithNoLimitKeepsFreedCoresFromGuests(t *testing.T) {
	s := newSite(t, "guarantee = 0").with("bes1").plan()
	guest := job("juno", "short", 1)
	s.run(guest, "bes1", "bes1")
	s.queue(guest, 100)
	s.queue(job("bes", "long", 2), 1)
	s.plan().expectStarts(guest, "0")
	s.expectStarts(job("bes", "long", 2), "1")
}

func TestFillerOnlyWhileNothingWaits(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-3]")
	filler := job("juno", "veryshort", 1)
	s.Terms["bes"] = Terms{Ratio: 34}
	s.plan().expectAdmits(filler, "n n y")
	s.Terms["bes"] = Terms{Ratio: 34, Filler: true}
	s.plan().expectAdmits(filler, "y n y")
	s.expectAdmits(job("juno", "short", 1), "n n y")
	s.expectAdmits(job("bes", "long", 1), "y y n")

	s.queue(job("bes", "short", 1), 1)
	s.plan().expectStarts(filler, "3 0 4")
	s.Waiting[0].Count = 4
	s.plan().expectAdmits(filler, "n n y")
	s.Waiting = nil
	s.plan().after(5*time.Minute).plan().expectAdmits(filler, "y n y")
}
