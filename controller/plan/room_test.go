package plan

import (
	"testing"
	"time"
)

func TestRoomForAWideJob(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-3]").plan()
	narrow, wide := job("bes", "short", 1), job("bes", "short", 4)
	s.run(narrow, "bes1", "bes1", "bes1", "bes1")
	s.run(job("bes", "long", 1), "bes2")
	s.run(job("bes", "veryshort", 3), "bes2", "bes3")
	s.run(job("juno", "veryshort", 1), "bes3")
	s.queue(wide, 1)
	s.queue(narrow, 100)
	s.plan().after(29*time.Minute).plan().expectAdmits(narrow, "y y y")
	s.after(time.Minute).plan().expectAdmits(narrow, "y y n")
	s.expectAdmits(wide, "y y y")
	s.expectAdmits(job("juno", "short", 4), "n n n")

	// The room outlasts a gap in the flood, and the moment at which the node is empty.
	s.Waiting = s.Waiting[:1]
	s.empty("bes3")
	s.after(time.Hour).plan().expectAdmits(narrow, "y y n")

	// It lapses if no plan renews it.
	s.run(narrow, "bes3")
	s.plan()
	s.after(s.Config.Recall.Lease.Duration).expectAdmits(narrow, "y y y")
	s.plan().expectAdmits(narrow, "y y n")

	s.Waiting = nil
	s.plan().expectAdmits(narrow, "y y y")
}

func TestASmallGroupPausesBetweenRooms(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes1")
	narrow := job("bes", "short", 1)
	s.run(narrow, "bes1")
	s.queue(job("bes", "short", 4), 9)
	s.queue(narrow, 100)
	s.after(time.Hour).plan()
	for range 12 {
		s.after(10*time.Minute).plan().expectAdmits(narrow, "n")
	}

	// The first wide job starts. Two hours of room, less the hour of credit, are 5% of twenty hours.
	s.Waiting[0].Since = s.Waiting[0].Since.Add(time.Second)
	s.plan().after(18*time.Hour-time.Minute).plan().expectAdmits(narrow, "y")
	s.after(2*time.Minute).plan().expectAdmits(narrow, "n")
}

func TestRoomForAStarvedTier(t *testing.T) {
	s := newSite(t, "guarantee = 2").with("bes[1-2]")
	flood, starved := job("bes", "veryshort", 4), job("bes", "long", 4)
	s.run(flood, "bes1", "bes2")
	s.queue(starved, 50)
	s.queue(flood, 100)
	s.plan().after(day-time.Second).plan().expectAdmits(flood, "y y")
	s.after(time.Second).plan().expectAdmits(flood, "n y")
	s.expectAdmits(starved, "y n")
}

func TestRoomForAStarvedGroupWithNoNodes(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-3]").plan()
	flood, starved := job("juno", "veryshort", 4), job("cms", "short", 4)
	s.run(flood, "bes2", "bes3")
	s.queue(starved, 50)
	s.queue(flood, 100)
	s.plan().after(day).plan().expectAdmits(flood, "n n y")
	s.expectAdmits(job("juno", "short", 4), "n n n")
	s.expectAdmits(starved, "n y n")
}

func TestReuseEndsOnlyWhereAShorterJobWaits(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-2]").add("bes3", cores(2), "cpu").plan()
	s.run(job("bes", "short", 2), "bes1", "bes1", "bes2", "bes2", "bes3")
	expect := func(want string) {
		t.Helper()
		s.plan().expect("no reuse", func(d *Decision) any { return d.Directive.NoReuse }, want)
	}
	expect("- - -")
	s.queue(job("bes", "long", 1), 1)
	expect("- - -")
	s.Waiting = nil
	s.queue(job("juno", "short", 3), 1)
	s.queue(job("juno", "veryshort", 3), 1)
	expect("- short,long -")
	s.queue(job("bes", "short", 1), 1)
	s.Waiting[2].Matches = map[string]bool{"bes3": true}
	s.queue(job("bes", "long", 1), 1)
	s.Waiting[3].Matches = s.Waiting[2].Matches
	expect("- short,long long")
	s.Waiting = nil
	expect("- - -")
}
