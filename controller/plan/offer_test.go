package plan

import (
	"testing"
	"time"
)

func TestPartnersAloneBorrowBeyondTheMinimumShare(t *testing.T) {
	s := newSite(t, "guarantee = 0").with("juno[1-2]")
	s.Terms["juno"] = Terms{Ratio: 100, Partners: []string{"cms"}, Preemptible: true}
	stranger := job("bes", "short", 1)
	s.plan().expectStarts(stranger, "0 0")
	s.expectStarts(preemptible(stranger), "0 0")
	s.expectStarts(job("cms", "short", 1), "4 4")

	s.Config.Site.MinimumShare = 25
	s.plan().expectStarts(stranger, "0 2")
	s.after(day).expectStarts(stranger, "0 2")
}

func TestTheLongestGuestShortensTheLoanPeriod(t *testing.T) {
	s := newSite(t, "guarantee = 0").with("bes1")
	s.Terms["bes"] = Terms{Ratio: 100, LongestGuest: 12 * time.Hour}
	s.plan().expectAdmits(job("juno", "short", 1), "n")
	s.expectAdmits(job("juno", "veryshort", 1), "y")
	s.expectAdmits(undeclared("juno", 1), "y")

	s.run(undeclared("juno", 4), "bes1")
	s.queue(job("bes", "short", 1), 1)
	s.plan().after(12*time.Hour - time.Second).plan().expectEvicted("-")
	s.after(time.Second).plan().expectEvicted("1")
}

func TestPreemptibleGuestsUseEveryIdleCoreForALease(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-2]")
	guest := preemptible(job("juno", "long", 1))
	s.Terms["bes"] = Terms{Ratio: 25}
	s.plan().expectStarts(guest, "0 0")
	s.Terms["bes"] = Terms{Ratio: 25, Preemptible: true}
	s.plan().expectStarts(guest, "4 4")
	s.expectStarts(job("juno", "short", 1), "0 2")
	s.after(s.Config.Recall.Lease.Duration).expectStarts(guest, "0 0")
}
