package plan

import (
	"testing"
	"time"

	"groupshare/internal/pool"
)

// filled has preemptible guests on all eight cores of bes, of which four are guaranteed. Each began a minute after the last.
func filled(t *testing.T, after time.Duration) *testPool {
	s := newSite(t, "guarantee = 1").with("bes[1-2]")
	s.Terms["bes"] = Terms{Ratio: 100, Preemptible: true, ReclaimAfter: after}
	for _, name := range []string{"bes2", "bes2", "bes2", "bes2", "bes1", "bes1", "bes1", "bes1"} {
		s.plan().after(time.Minute).run(preemptible(job("juno", "short", 1)), name)
	}
	s.queue(preemptible(job("juno", "short", 1)), 100)
	return s.after(time.Minute).plan()
}

func TestReservedCoresAreReclaimedAtOnceFromTheYoungest(t *testing.T) {
	s := filled(t, Never)
	s.expectEvicted("- -")
	own := job("bes", "short", 1)
	s.queue(own, 3)
	s.plan().expectEvicted("6,7,8 -")

	// The same go, however long they take, and their cores go to the owner.
	s.node("bes2").Runs[0].Checkpoint = s.now
	s.after(time.Second).plan().expectEvicted("6,7,8 -")
	s.end("bes1", func(run pool.Run) bool { return run.ID > "5" })
	s.expectStarts(preemptible(job("juno", "short", 1)), "0 0")
	s.plan().expectEvicted("- -")
	s.expectStarts(preemptible(job("juno", "short", 1)), "0 0")
	s.expectStarts(own, "3 0")
}

func TestAGuestThatHasJustCheckpointedGoesFirst(t *testing.T) {
	s := filled(t, Never)
	s.node("bes1").Runs[0].Checkpoint = s.now
	s.queue(job("bes", "short", 1), 1)
	s.plan().expectEvicted("5 -")
}

func TestLentCoresAreReclaimedAfterTheOwnerHasWaited(t *testing.T) {
	for after, want := range map[time.Duration]string{time.Hour: "- 3,4", Never: "- -"} {
		s := filled(t, after)
		s.empty("bes1")
		s.run(job("bes", "short", 4), "bes1")
		s.queue(job("bes", "short", 1), 2)
		s.plan().after(time.Hour - time.Second).plan().expectEvicted("- -")
		s.after(time.Second).plan().expectEvicted(want)
	}
}

func TestNobodyIsEvictedForAJobThatCouldNotStart(t *testing.T) {
	for name, change := range map[string]func(*testPool){
		"a safe guest is in its way": func(s *testPool) {
			s.node("bes1").Runs[0].Preemptible, s.node("bes2").Runs[0].Preemptible = false, false
		},
		"no node suits it":         func(s *testPool) { s.Waiting[1].Matches = map[string]bool{} },
		"the queue may be old":     func(s *testPool) { s.Stale = true },
		"it can borrow free cores": func(s *testPool) { s.with("cms1").Waiting = s.Waiting[1:] },
	} {
		t.Run(name, func(t *testing.T) {
			s := filled(t, 0)
			s.queue(job("bes", "short", 4), 1)
			change(s)
			for _, decision := range s.plan().result.Nodes {
				if decision.Directive.Evict != "" {
					t.Errorf("%s must go", decision.Directive.Evict)
				}
			}
		})
	}
}

func TestJobsThatMayBeHeldBackReclaimOneAtATime(t *testing.T) {
	s := filled(t, Never)
	s.queue(job("bes", "short", 1), 3)
	s.Waiting[1].Unsure = true
	s.plan().expectEvicted("8 -")
}

func TestNoJobIsEvictedForEver(t *testing.T) {
	s := filled(t, Never)
	s.node("bes1").Runs[3].Restarts = pool.PreemptibleStarts
	s.queue(job("bes", "short", 1), 1)
	s.plan().expectEvicted("7 -")
}

func TestAWithdrawalClearsTheReservedCores(t *testing.T) {
	s := filled(t, Never)
	s.Terms["bes"] = Terms{Ratio: 100}
	s.plan().expectEvicted("5,6,7,8 -")
	s.after(time.Second).plan().expectEvicted("5,6,7,8 -")
}

func TestAnUndeclaredGuestIsSafeForTheLoanPeriod(t *testing.T) {
	s := newSite(t, "guarantee = 0").with("bes1").with("juno1")
	s.run(undeclared("juno", 4), "bes1", "juno1")
	s.plan().after(9 * day).plan().expectEvicted("- -")

	// One at home is never stopped.
	s.queue(job("juno", "short", 1), 1)
	s.queue(job("cms", "short", 1), 1)
	s.plan().expectEvicted("- -")
	s.queue(job("bes", "short", 1), 1)
	s.plan().expectEvicted("1 -")

	// On the minimum share anybody's work will do.
	s.Waiting, s.Config.Site.MinimumShare = s.Waiting[1:2], 100
	s.plan().expectEvicted("1 -")
}

func TestAReclaimedUndeclaredJobStaysAtHomeIfItHasOne(t *testing.T) {
	s := newSite(t, "guarantee = 0").with("bes1").with("juno1")
	housed, homeless := undeclared("juno", 1), undeclared("cms", 1)
	housed.Restarts, homeless.Restarts = 1, 1
	s.queue(housed, 1)
	s.queue(homeless, 1)
	s.plan().expectAdmits(housed, "n y")
	s.expectAdmits(homeless, "y y")
}
