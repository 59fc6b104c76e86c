package plan

import (
	"slices"

	"groupshare/internal/pool"
)

func (m *market) borrowerOf(g *group) *borrower {
	if g == nil {
		return nil
	}
	return m.byGroup[g.place]
}

// fits reports whether one of the borrower's waiting jobs may start on the node, given that room.
func (m *market) fits(b *borrower, n *node, room pool.Resources) bool {
	return b.group != n.estate.group &&
		slices.ContainsFunc(b.batches, func(batch *batch) bool { return room.Covers(batch.Size) && m.admits(n, batch) })
}

// giveFree hands out the nodes on which a job can start now: to those furthest below their target,
// and to anyone who can use them rather than to no one.
func (m *market) giveFree() {
	lacks := func(b *borrower) float64 { return b.target - float64(b.borrowed+b.waiting-b.unserved) }
	give := func(n *node, b *borrower, regardless bool) bool {
		if b == nil || b.unserved <= 0 || !regardless && 2*lacks(b) <= float64(min(n.Free.CPUs, b.unserved)) || !m.fits(b, n, n.Free) {
			return false
		}
		n.turn = b.group
		b.unserved -= n.Free.CPUs
		return true
	}
	for _, n := range m.nodes {
		if n.Free.CPUs > 0 {
			give(n, m.borrowerOf(n.was.turn), false)
		}
	}
	for _, n := range m.nodes {
		if n.Free.CPUs == 0 || n.turn != nil || slices.ContainsFunc(m.neediest, func(b *borrower) bool { return give(n, b, false) }) {
			continue
		}
		var best *borrower
		for _, b := range m.neediest {
			if b.unserved > 0 && (best == nil || lacks(b) > lacks(best)) && m.fits(b, n, n.Free) {
				best = b
			}
		}
		give(n, best, true)
	}
}

// giveBusy hands out the other nodes, so that each borrower's turns add up to its target once the running
// guests have ended. A node stays with the borrower that had it, or that runs there, if it can.
func (m *market) giveBusy() {
	lendable := func(n *node) float64 { return float64(n.guestCores + n.Free.CPUs) }
	for _, n := range m.withheld {
		m.countGuests(n)
	}
	for _, n := range m.nodes {
		if n.turn != nil {
			m.borrowerOf(n.turn).turns += lendable(n)
		}
	}
	give := func(n *node, b *borrower, regardless bool) bool {
		if n.turn != nil || b == nil || !regardless && b.turns+lendable(n)/2 > b.target || !m.fits(b, n, n.Total) {
			return false
		}
		n.turn = b.group
		b.turns += lendable(n)
		return true
	}
	for _, n := range m.nodes {
		give(n, m.borrowerOf(n.was.turn), false)
	}
	for _, n := range m.nodes {
		give(n, m.borrowerOf(n.tenant), false)
	}
	open := m.neediest
	for _, n := range m.nodes {
		for len(open) > 0 && open[0].turns+1 > open[0].target {
			open = open[1:]
		}
		if n.turn == nil && !slices.ContainsFunc(open, func(b *borrower) bool { return give(n, b, false) }) &&
			!give(n, m.borrowerOf(n.was.turn), true) {
			_ = slices.ContainsFunc(m.neediest, func(b *borrower) bool { return give(n, b, true) })
		}
	}
}

// countGuests counts the guests of a node that is not on offer towards their groups' targets.
func (m *market) countGuests(n *node) {
	g := n.tenant
	for i := range n.Runs {
		run := &n.Runs[i]
		if g == nil || run.Group != g.name {
			g = m.groupCalled(run.Group)
		}
		if b := m.borrowerOf(g); b != nil && g != n.estate.group {
			b.turns += float64(run.Size.CPUs)
		}
	}
}

// guestList names every group but the hungry ones whose turn it is not, or is empty if that leaves none out.
// So a group that begins to wait, or wants little, need not wait for a turn; nor need a shorter tier.
func (m *market) guestList(turn *borrower) pool.Names {
	list, all := m.text[:0], true
	for _, g := range m.groups {
		if b := m.byGroup[g.place]; b != nil && b != turn && b.hungry && b.tier >= turn.tier {
			all = false
			continue
		}
		list = append(append(list, ','), g.name...)
		if g.formerly != "" {
			list = append(append(list, ','), g.formerly...)
		}
	}
	if m.text = list; all {
		return ""
	}
	return pool.Names(list[1:])
}

// announce writes the turns into the directives.
func (m *market) announce() {
	for _, b := range m.neediest {
		b.guests = m.guestList(b)
	}
	until := m.leaseEnd()
	for _, n := range m.nodes {
		if b := m.borrowerOf(n.turn); b != nil && b.guests != "" {
			decision := &m.result.Nodes[n.index]
			decision.Directive.Guests, decision.Directive.GuestsUntil = b.guests, until
			decision.Reason = b.group.withTurn(decision.Reason)
		}
	}
}

// withTurn adds to a node's reason that it is this group's turn there. Thousands of nodes share a few such texts.
func (g *group) withTurn(reason string) string {
	for _, known := range g.turnReasons {
		if known.before == reason {
			return known.after
		}
	}
	after := reason + "; borrowers compete, and it is " + g.name + "'s turn here"
	g.turnReasons = append(g.turnReasons, turnReason{reason, after})
	return after
}

type turnReason struct{ before, after string }
