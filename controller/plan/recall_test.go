package plan

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/pool"
)

// flooded has its guaranteed node full of the owner's jobs, and the others full of guests.
// Those on bes4 end first, then bes2's, then bes3's.
func flooded(t *testing.T) *site {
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
		{"one node", job("bes", "short", 1), 4, "lent lent recalled"},
		{"one job more", job("bes", "short", 1), 5, "recalled lent recalled"},
		{"jobs that pack badly", job("bes", "short", 3), 2, "recalled lent recalled"},
		{"memory", hungry, 2, "recalled lent recalled"},
		{"no limit", job("bes", "long", 1), 1, "lent lent recalled"},
		{"a backlog", job("bes", "short", 1), 1000, "recalled recalled recalled"},
		{"too wide for any node", job("bes", "short", 5), 1000, "lent lent lent"},
		{"another group's work", job("cms", "short", 1), 1000, "lent lent lent"},
		{"work of no group", pool.Job{Size: cores(1)}, 1000, "lent lent lent"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := flooded(t)
			s.queue(c.job, c.count)
			s.plan().expectRoles("guaranteed " + c.want)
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
	s.plan().expectRoles("guaranteed recalled lent recalled")
}

func TestFreeReservedCoresNeedNoRecall(t *testing.T) {
	s := flooded(t)
	s.empty("bes1")
	s.queue(job("bes", "short", 1), 4)
	s.plan().expectRoles("guaranteed lent lent lent")
}

func TestANodeIsLentAgainAfterTheHold(t *testing.T) {
	s := flooded(t)
	s.queue(job("bes", "short", 1), 1)
	s.plan().expectAdmits(job("juno", "veryshort", 1), "n y y n")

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
	s.queue(job("bes", "short", 1), 1)
	s.plan()
	s.Waiting, s.Stale = nil, true
	s.plan().after(day).plan().expectRoles("guaranteed lent lent recalled")

	s.Restrictions["bes1"] = pool.Restriction{Mode: pool.Out}
	s.plan().expectRoles("cordoned lent lent guaranteed")
}

func TestJobsThatLeaveANodeEmptyAreNoDemand(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-3]")
	s.queue(job("bes", "short", 1), 100)
	s.plan().after(19 * time.Minute).plan().expectRoles("guaranteed recalled recalled")
	s.after(time.Minute).plan().after(5 * time.Minute).plan().expectRoles("guaranteed lent lent")

	// Once one of them starts, the others count again.
	s.run(job("bes", "short", 1), "bes1")
	s.plan().expectRoles("guaranteed lent lent")
	s.Waiting[0].Count--
	s.plan().expectRoles("guaranteed recalled recalled")
}

func TestFillerOnlyWhileNothingWaits(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-3]")
	filler := job("juno", "veryshort", 1)
	s.Terms["bes"] = Terms{Ratio: 40}
	s.plan().expectAdmits(filler, "n n y")
	s.Terms["bes"] = Terms{Ratio: 40, Filler: true}
	s.plan().expectAdmits(filler, "y n y")
	s.expectAdmits(job("juno", "short", 1), "n n y")
	s.expectAdmits(job("bes", "long", 1), "y y n")

	s.queue(job("bes", "short", 1), 1)
	s.plan().expectAdmits(filler, "n n y")
	s.Waiting = nil
	s.plan().after(5*time.Minute).plan().expectAdmits(filler, "y n y")
}

func TestPlannedReturn(t *testing.T) {
	s := flooded(t)
	from := s.now.Add(day)
	s.agree("bes", func(terms *Terms) {
		terms.Filler, terms.Returns = true, []Return{{ID: "r", From: from, Until: from.Add(day), Nodes: 2}}
	})
	s.plan().expectAdmits(job("juno", "short", 1), "n n y n")
	s.expectAdmits(job("juno", "veryshort", 1), "y y y y")
	want := map[string]Outlook{"r": {Nodes: []string{"bes2", "bes4"}, FreeAt: epoch.Add(3 * day)}}
	if diff := cmp.Diff(want, s.result.Returns); diff != "" {
		t.Error(diff)
	}

	s.empty("bes3")
	s.after(22*time.Hour).plan().expectAdmits(job("juno", "veryshort", 1), "n n y n")
	s.after(2 * time.Hour).plan().expectRoles("guaranteed returned lent returned")
	s.expectAdmits(job("bes", "long", 1), "y y n y")
	s.after(day).plan().expectAdmits(job("juno", "short", 1), "n y y y")
}

func TestOverlappingReturnsAddUpAndSpareTheMinimumShare(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-5]")
	s.Config.Site.MinimumShare = 20
	returns := []Return{{ID: "a", From: s.now, Until: s.now.Add(day), Nodes: 1}, {ID: "b", From: s.now, Until: s.now.Add(day), Nodes: 1}}
	s.Terms["bes"] = Terms{Ratio: 100, Returns: returns}
	s.plan().expectRoles("guaranteed returned returned lent minimum-share")
	returns[1].Nodes = 0
	s.plan().expectRoles("guaranteed returned returned returned minimum-share")
}
