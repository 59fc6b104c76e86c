package plan

import (
	"testing"

	"groupshare/internal/pool"
)

func by(user string, j pool.Job) pool.Job {
	j.User = user
	return j
}

func TestAShorterTierGoesFirst(t *testing.T) {
	for name, c := range map[string]struct{ short, long string }{
		"at home":      {"bes", "bes"},
		"among guests": {"juno", "cms"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "guarantee = 0").with("bes1")
			first, second := by("ann", job(c.short, "veryshort", 1)), by("bo", job(c.long, "short", 1))
			s.run(job("bes", "short", 4), "bes1")
			s.queue(second, 9)
			s.queue(first, 9)
			s.plan().expectAdmits(second, "n")
			s.expectAdmits(first, "y")

			// It leaves the cores that it does not need.
			s.empty("bes1")
			s.Waiting[1].Count = 1
			s.plan().expectStarts(second, "3")

			s.after(s.Config.Recall.Lease.Duration).expectStarts(second, "4")

			s.Config.HTCondor.OrderTiers = false
			s.plan().expectStarts(second, "4")
			s.expect("no reuse", func(d *Decision) any { return d.Directive.NoReuse }, "-")
		})
	}
}

func TestPriorityCountsAtHomeOnly(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes1").with("juno1")
	s.agree("bes", func(terms *Terms) { terms.Priorities = map[string]pool.Priority{"ann": pool.High, "cy": pool.Low} })
	high, normal, low := by("ann", job("bes", "short", 1)), by("bo", job("bes", "veryshort", 1)), by("cy", job("bes", "veryshort", 1))
	s.run(job("bes", "short", 4), "bes1", "juno1")
	s.queue(high, 4)
	s.queue(normal, 21)
	s.queue(low, 21)
	s.plan().expectAdmits(high, "y n")
	s.expectAdmits(normal, "n y")
	s.expectAdmits(low, "n y")
	s.expectEvicted("- -")

	s.Waiting = s.Waiting[1:]
	s.plan().expectAdmits(normal, "y y")
	s.expectAdmits(low, "n y")

	// A low job does not wait for ever.
	s.after(day).plan().expectAdmits(low, "y y")
	s.expectAdmits(normal, "n y")
}
