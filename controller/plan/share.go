package plan

import (
	"cmp"
	"slices"
)

// share is a borrower's part of a class's lent cores.
type share struct {
	// waiting counts the cores that it waits for there.
	waiting int
	weight  float64
	// target is its part by weight, corrected for what it has had too little or too much of. It is hungry if it wants more.
	target float64
	hungry bool
	// short and owed are for the next plan: see GroupState.
	short, owed float64
}

// leastWeight stands in for a missing weight, so that such a group still gets what the others leave.
const leastWeight = 1e-6

// How a borrower is repaid for what the turns cannot divide, in units of the guests' mean age:
// over how long, and how much is remembered.
const (
	repaidOver = 2
	owedAtMost = 20
	// leastAge, in seconds, keeps the correction steady when the guests have only just started.
	leastAge = 3
)

// setShares divides by weight what the borrowers have and what is free. A group that wants less than its part
// leaves the rest to the others. With no weights, nobody is hungry, and the negotiator divides.
func setShares(s *site, borrowers []*borrower, open []*node, free []freeNode) {
	if s.policy.Weights == nil || len(borrowers) < 2 {
		return
	}
	var cores, weights, borrowed, shares float64
	for i := range free {
		cores += float64(free[i].use.Free.CPUs)
	}
	for _, b := range borrowers {
		b.weight = max(s.policy.Weights[b.group.name], leastWeight)
		borrowed, weights = borrowed+float64(b.borrowed), weights+b.weight
	}
	cores += borrowed
	demand := func(b *borrower) float64 { return float64(b.borrowed + b.waiting) }
	for _, b := range slices.SortedStableFunc(slices.Values(borrowers), func(a, b *borrower) int {
		return cmp.Compare(demand(a)/a.weight, demand(b)/b.weight)
	}) {
		b.target = min(demand(b), cores*b.weight/max(weights, b.weight))
		b.hungry = b.target < demand(b) && b.denied == 0
		cores, weights, shares = cores-b.target, weights-b.weight, shares+b.target
	}
	nodeCores, pace := guestsPace(s, open)
	for _, b := range borrowers {
		if !b.hungry {
			continue
		}
		// Cores that idle between two jobs are owed to nobody.
		if !s.snapshot.Stale && shares > 0 {
			b.short = b.target*borrowed/shares - float64(b.borrowed)
		}
		b.owed = clamp(b.was.Owed+b.was.Short*float64(s.elapsed), nodeCores*max(owedAtMost*pace, float64(seconds(s.settings.Lease))))
		b.target = max(0, b.target+clamp(b.owed/(repaidOver*pace), nodeCores))
		s.reached(s.now + int64(pace))
	}
}

// guestsPace returns the size of a turn, and the guests' mean age in seconds. Turns then change about as often
// as jobs end, whether that takes seconds or days.
func guestsPace(s *site, open []*node) (nodeCores, pace float64) {
	var ages, runs float64
	for _, n := range open {
		if nodeCores = max(nodeCores, float64(n.Total.CPUs)); n.guests.CPUs > 0 {
			ages += float64(s.now - n.Runs[0].Start.Unix())
			runs++
		}
	}
	return nodeCores, max(leastAge, ages/max(1, runs))
}

func clamp(x, most float64) float64 { return max(-most, min(x, most)) }

// compareNeed puts first the borrower that has least of its target.
func compareNeed(a, b *borrower) int {
	hasA, hasB := float64(a.borrowed+a.gets+1), float64(b.borrowed+b.gets+1)
	return cmp.Or(cmp.Compare(hasA*b.target, hasB*a.target), cmp.Compare(hasA, hasB), a.index-b.index)
}
