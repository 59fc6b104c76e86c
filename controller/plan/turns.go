package plan

import "slices"

// giveTurns hands out the busy nodes, each within the tier that goes first there, so that each borrower's turns add up
// to its target once the running guests have ended. A node stays with the borrower that had it, if it can.
func (e *earmarker) giveTurns(busy []*node, tiers []int, waiting []*borrower) []*batch {
	if !slices.ContainsFunc(waiting, func(b *borrower) bool { return b.hungry }) {
		return nil
	}
	lendable := func(n *node) float64 { return float64(max(1, n.guests.CPUs+n.Free.CPUs)) }
	var cores, wanted float64
	for _, n := range busy {
		cores += lendable(n)
	}
	lacks := make([]float64, len(e.groups))
	for _, b := range waiting {
		lacks[b.group.index] = b.target
		wanted += lacks[b.group.index]
	}
	for i := range lacks {
		lacks[i] *= cores / max(wanted, 1)
	}
	turns := make([]*batch, len(busy))
	give := func(i int, to *borrower, regardless bool) bool {
		n := busy[i]
		if to == nil || !regardless && lacks[to.group.index] < lendable(n)/2 {
			return false
		}
		at := slices.IndexFunc(to.batches, func(b *batch) bool {
			return b.tier == tiers[i] && e.left[b.index] > 0 && e.admits(n, &e.decisions[n.index].Directive, b)
		})
		if at >= 0 {
			turns[i] = to.batches[at]
			lacks[to.group.index] -= lendable(n)
		}
		return at >= 0
	}
	for i, n := range busy {
		if g := e.byName[n.was.Turn]; g != nil {
			give(i, e.borrowers[g.classes[n.owner.class].index], false)
		}
	}
	neediest := slices.SortedFunc(slices.Values(waiting), compareNeed)
	lacking := neediest
	for i := range busy {
		for len(lacking) > 0 && lacks[lacking[0].group.index] < 1 {
			lacking = lacking[1:]
		}
		if turns[i] == nil && !slices.ContainsFunc(lacking, func(b *borrower) bool { return give(i, b, false) }) {
			_ = slices.ContainsFunc(neediest, func(b *borrower) bool { return give(i, b, true) })
		}
	}
	return turns
}
