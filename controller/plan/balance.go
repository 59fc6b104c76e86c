package plan

import (
	"slices"

	"groupshare/internal/pool"
)

// surplus is how many more cores the group uses, at home and abroad, than it has. It is negative while it uses fewer.
func (e *estate) surplus() int { return e.ownCores + e.borrowed - e.healthyCores }

// followOwner moves a reservation from a node that has long been empty to a lent one that the owner's jobs fill,
// while others wait. The owner keeps as many nodes, and the loan is of cores that guests can in fact use.
func (p *Planner) followOwner(e *estate) {
	g := e.group
	if e.ownCores == 0 || len(g.batches) > 0 || len(g.terms.Returns) > 0 || !p.borrowersWait || p.snapshot.Stale {
		return
	}
	full := e.nodes
	for _, n := range e.nodes {
		movable := n.standing == kept || n.standing == guaranteed && !n.named && !g.terms.Filler
		if !movable || n.was.emptySince == 0 || len(n.Runs) > 0 {
			continue
		}
		ownersAlone := func(o *node) bool { return o.standing == lent && o.ownCores == o.Total.CPUs && o.restriction == nil }
		for len(full) > 0 && !ownersAlone(full[0]) {
			full = full[1:]
		}
		at := slices.IndexFunc(full, func(o *node) bool { return ownersAlone(o) && o.Total == n.Total })
		if at >= 0 && p.reached(n.was.emptySince+seconds(p.settings.RebalanceAfter)) {
			full[at].standing, n.standing = n.standing, lent
		}
	}
}

// offsetBorrowing lends recalled nodes again while their owner has long used more cores than it owns, as far
// as it stays above that. Without it, a large borrower would be the one group that never gives way.
func (p *Planner) offsetBorrowing(e *estate) {
	surplus := e.surplus()
	if surplus <= 0 || len(e.nodes) == 0 {
		return
	}
	if e.next.SurplusSince = e.was.SurplusSince; e.next.SurplusSince == 0 {
		e.next.SurplusSince = p.now
	}
	g := e.group
	if len(g.batches) == 0 || !p.reached(e.next.SurplusSince+seconds(p.settings.RebalanceAfter)) ||
		!slices.ContainsFunc(p.guests, func(b *batch) bool { return b.group != g }) {
		return
	}
	// Jobs with no limit cannot borrow, so the nodes that they need stay recalled.
	homebound := 0
	for _, b := range g.batches {
		if !b.mayBorrow {
			homebound += b.cores()
		}
	}
	if homebound > 0 {
		surplus = min(surplus, e.recalledCores()-homebound)
	}
	offer := func(suits func(*node) bool) {
		for _, n := range e.nodes {
			atStake := n.Total.CPUs - n.guestCores
			if n.held && n.standing == lent && !n.makesRoom && atStake > 0 && atStake <= surplus && suits(n) {
				n.held, n.spareSince, n.offset = false, 0, true
				surplus -= atStake
			}
		}
	}
	if !p.snapshot.Stale && homebound == 0 {
		offer(func(n *node) bool { return n.Free.CPUs > 0 })
	}
	offer(func(n *node) bool { return !n.was.held })
	if !p.snapshot.Stale {
		offer(func(n *node) bool { return n.Free.CPUs == 0 })
	}
}

func (e *estate) recalledCores() (cores int) {
	for _, n := range e.nodes {
		if n.held && n.standing == lent {
			cores += n.Total.CPUs
		}
	}
	return cores
}

// serveDenied keeps other groups' lent nodes for the owners that wait while guests hold their own,
// up to the cores that they are short of.
func (p *Planner) serveDenied(class int) {
	var names []string
	var buffer [32]*batch
	batches, cores := buffer[:0], 0
	for _, g := range p.groups {
		e := &g.estates[class]
		if e.denied = e.deniedCores(); e.denied > 0 {
			names, cores = append(names, g.allNames()...), cores+e.denied
			for _, b := range g.batches {
				if b.mayBorrow && b.unplaced > 0 {
					batches = append(batches, b)
				}
			}
		}
	}
	rival := slices.IndexFunc(p.guests, func(b *batch) bool { return b.group.estates[class].denied == 0 })
	if cores == 0 || rival < 0 {
		return
	}
	// A shorter tier still goes first, until the owner is starved.
	batches = slices.DeleteFunc(batches, func(b *batch) bool {
		return b.tier > p.guests[rival].tier && !p.reached(b.Since.Unix()+seconds(p.settings.StarvedAfter))
	})
	guests, until := pool.NamesOf(names...), p.leaseEnd()
	for _, free := range [...]bool{true, false} {
		for _, n := range p.managed {
			if cores <= 0 {
				return
			}
			if n.estate.class != class || !n.open() || n.makesRoom || n.estate.denied > 0 || free != (n.Free.CPUs > 0) {
				continue
			}
			room := n.Total
			if free {
				room = n.Free
			}
			if slices.ContainsFunc(batches, func(b *batch) bool { return room.Covers(b.Size) && p.admits(n, b) }) {
				decision := &p.result.Nodes[n.index]
				decision.Directive.Guests, decision.Directive.GuestsUntil = guests, until
				decision.Reason = "lent first to owners who wait for guests to leave their own nodes"
				n.setAside = true
				cores -= room.CPUs
			}
		}
	}
}

// deniedCores is the waiting work that the group could borrow for, and would run at home but for guests.
func (e *estate) deniedCores() int {
	if e.waitingCores == 0 {
		return 0
	}
	waiting, lent := 0, 0
	for _, b := range e.group.batches {
		if b.mayBorrow {
			waiting += b.unplaced * b.Size.CPUs
		}
	}
	for _, n := range e.nodes {
		// What the site makes it lend is not owed back.
		if n.standing != unavailable && n.standing != minimum {
			lent += n.guestCores
		}
	}
	return max(0, min(waiting, lent-e.borrowed))
}
