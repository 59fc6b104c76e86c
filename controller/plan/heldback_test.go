package plan

import (
	"testing"
	"time"

	"groupshare/internal/pool"
)

// negotiated lets time pass until a negotiation has had its chance, and plans.
func (s *testPool) negotiated() *testPool {
	s.after(time.Minute).Negotiated = s.now
	return s.plan()
}

func TestNoCoreIdlesForJobsThatACeilingHoldsBack(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes1")
	capped, other := job("bes", "veryshort", 1), job("bes", "short", 1)
	capped.User, other.User = "ann", "bo"
	s.run(capped, "bes1")
	s.after(time.Hour).queue(capped, 100)
	s.queue(other, 100)
	s.plan().expectStarts(other, "0")
	s.after(59 * time.Second).Negotiated = s.now
	s.plan().expectStarts(other, "0")
	s.negotiated().expectStarts(other, "3")

	// They get another chance, and then wait twice as long for the next.
	s.after(2*time.Minute).plan().expectStarts(other, "0")
	s.negotiated().expectStarts(other, "3")
	s.after(3*time.Minute).plan().expectAdmits(capped, "y")
	s.expectStarts(capped, "3")
}

func TestCoresIdleOnlyOnceForAllThatACeilingOrAQuotaHoldsBack(t *testing.T) {
	of := func(user, tier string) pool.Job {
		j := job("bes", tier, 1)
		j.User = user
		return j
	}
	for name, c := range map[string]struct {
		second pool.Job
		unsure bool
		starts string
	}{
		"the user's other tier":     {of("ann", "short"), false, "4"},
		"a peer under one quota":    {of("cy", "veryshort"), false, "4"},
		"a user who had no chance":  {of("cy", "short"), false, "0"},
		"after a concurrency limit": {of("ann", "short"), true, "0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "guarantee = 1").with("bes1")
			s.queue(of("ann", "veryshort"), 100)
			s.queue(c.second, 100)
			s.queue(of("bo", "long"), 100)
			s.Waiting[0].Unsure = c.unsure
			s.plan().expectStarts(of("bo", "long"), "0")
			s.negotiated().expectStarts(of("bo", "long"), c.starts)
		})
	}
}

func TestJobsThatLeaveANodeEmptyAreNoDemand(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-3]")
	s.Config.Recall.Hold.Duration = 0
	s.queue(job("bes", "short", 1), 100)
	// With no word of the negotiator, they have until give_up_after.
	s.plan().after(19 * time.Minute).plan().expectRoles("guaranteed recalled recalled")
	s.after(time.Minute).plan().expectRoles("guaranteed lent lent")
}

func TestJobsThatTakeTheirCoresStayDemand(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-2]")
	s.Config.Recall.Hold.Duration = 0
	s.queue(job("bes", "short", 4), 100)
	s.plan().run(job("bes", "short", 4), "bes1", "bes2")
	s.negotiated().expectRoles("guaranteed recalled")
}
