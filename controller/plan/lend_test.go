package plan

import (
	"testing"
	"time"
)

func TestAnEmptyReservationFollowsItsOwner(t *testing.T) {
	for _, c := range []struct {
		name, guarantee string
		othersWait      bool
		want            string
	}{
		{"a count", "1", true, "lent guaranteed lent"},
		{"while nobody waits", "1", false, "guaranteed lent lent"},
		{"a named node", `["bes1"]`, true, "guaranteed lent lent"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t, "guarantee = "+c.guarantee).with("bes[1-3]").plan()
			s.run(job("bes", "short", 4), "bes2")
			s.run(job("juno", "short", 4), "bes3")
			if c.othersWait {
				s.queue(job("juno", "short", 4), 9)
			}
			s.plan().after(14 * time.Minute).plan().expectRoles("guaranteed lent lent")
			s.after(time.Minute).plan().expectRoles(c.want)
			s.after(time.Hour).plan().expectRoles(c.want)
		})
	}
}

func TestALastingBorrowerKeepsLending(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-3]").with("juno1").plan()
	s.run(job("bes", "short", 4), "bes1", "bes2", "bes3", "juno1")
	s.queue(job("bes", "short", 1), 100)
	s.queue(job("cms", "short", 1), 100)
	s.plan().after(14 * time.Minute).plan().expectRoles("guaranteed recalled recalled lent")
	s.after(time.Minute).plan().expectRoles("guaranteed lent recalled lent")

	// What cannot borrow keeps the nodes that it needs.
	s.queue(job("bes", "long", 4), 2)
	s.plan().expectRoles("guaranteed recalled recalled lent")
	s.Waiting[2].Count = 1
	s.plan().expectRoles("guaranteed lent recalled lent")

	s.empty("juno1")
	s.plan().expectRoles("guaranteed recalled recalled lent")
}

func TestAnOwnerWhoWaitsForGuestsBorrowsFirst(t *testing.T) {
	s := newSite(t, "guarantee = 0").with("bes1").with("cms[1-3]").plan()
	owner, other := job("bes", "short", 1), job("juno", "short", 1)
	s.run(job("juno", "short", 4), "bes1", "cms1", "cms2")
	s.queue(owner, 100)
	s.queue(other, 100)
	s.plan().expectAdmits(other, "n y y n")
	s.expectAdmits(owner, "y y y y")

	// A shorter tier goes first, until the owner has been short for a cycle.
	other = job("juno", "veryshort", 1)
	s.Waiting[1].Job = other
	s.run(job("juno", "short", 1), "cms3")
	s.plan().expectAdmits(other, "n y y y")
	s.after(time.Second).plan().expectAdmits(other, "n n n n")

	s.empty("cms3")
	s.run(job("bes", "short", 4), "cms3")
	s.plan().expectAdmits(other, "n y y y")
}

func TestCautionFollowsRecentDemand(t *testing.T) {
	for _, c := range []struct {
		name  string
		terms Terms
		runs  string
		want  string
	}{
		{"none", Terms{Ratio: 100}, "veryshort", "n y y y y"},
		// A day at 20 cores makes a mean of 10, and the guarantee covers 4.
		{"full", Terms{Ratio: 100, Caution: 100}, "veryshort", "n n y y y"},
		{"full, with filler on the guarantee", Terms{Ratio: 100, Caution: 100, Filler: true}, "veryshort", "n n n y y"},
		{"full, with filler that no job could use", Terms{Ratio: 100, Caution: 100, Filler: true}, "short", "n n y y y"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t, "guarantee = 1").with("bes[1-5]")
			s.Terms["bes"] = c.terms
			s.plan().run(job("bes", "short", 4), "bes1", "bes2", "bes3", "bes4", "bes5")
			s.plan().after(day)
			for _, n := range s.Nodes {
				s.empty(n.Name)
			}
			s.run(job("juno", c.runs, 1), "bes5")
			s.plan().expectAdmits(job("juno", "short", 1), c.want)
			s.empty("bes5")
			s.after(3*day).plan().expectAdmits(job("juno", "short", 1), "n y y y y")
		})
	}
}
