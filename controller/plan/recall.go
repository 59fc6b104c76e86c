package plan

import (
	"slices"

	"groupshare/internal/pool"
)

// recall finds a place on the group's own nodes for each of its waiting jobs, the soonest first,
// and holds the lent nodes among them.
func (p *Planner) recall(g *group) {
	if len(g.batches) > 0 {
		p.placeWaiting(g)
	}
	for _, n := range g.nodes {
		// Filler stops for any waiting work, wherever that will run.
		if n.standing == guaranteed {
			n.wanted = len(g.batches) > 0
		}
		if n.standing == lent || n.standing == guaranteed && g.terms.Filler {
			p.hold(n)
		}
	}
}

// hold keeps a node from guests while it is wanted and for a while after, so that it does not flap.
// A stale snapshot cannot show that the work is gone.
func (p *Planner) hold(n *node) {
	if n.wanted || n.was.held && p.snapshot.Stale {
		n.held = true
		return
	}
	if !n.was.held {
		return
	}
	since := n.was.spareSince
	if since == 0 || since > p.now {
		since = p.now
	}
	if !p.reached(since + seconds(p.settings.Hold)) {
		n.held, n.spareSince = true, since
	}
}

// placement is one group's waiting jobs on their way to nodes.
type placement struct {
	*Planner
	// pending holds the batches with jobs left to place, widest first.
	pending []*batch
}

func (p *Planner) placeWaiting(g *group) {
	var buffer [32]*batch
	place := placement{p, p.hostable(g, buffer[:0])}
	ours := func(n *node) bool { return n.standing != lent || n.returned || n.makesRoom }

	// First what is free now, on nodes that cost nobody anything.
	place.onFree(g.nodes, ours)
	for _, b := range g.batches {
		b.served = b.left == 0
	}
	place.onFree(g.nodes, func(n *node) bool { return !ours(n) && n.was.held })
	place.onFree(g.nodes, func(n *node) bool { return !ours(n) && !n.was.held })
	for _, b := range g.batches {
		b.unplaced = b.left
	}
	if len(place.pending) == 0 || place.onAll(g) {
		return
	}

	// Then what guests will leave.
	place.on(g.nodes, func(n *node) bool { return n.guestCores > 0 }, (*node).afterGuests,
		func(n *node) rank { return rank{flags(!ours(n) && !n.was.held), n.guestsEnd()} })
	// The rest wait for the group's own jobs to end.
	place.on(g.nodes, func(n *node) bool { return n.promised.CPUs < n.Total.CPUs }, func(n *node) pool.Resources { return n.Total },
		func(n *node) rank {
			return rank{flags(n.endlessCores > 0, !ours(n), !n.was.held), int64(n.ownCores)}
		})
}

// hostable appends the batches that one of the group's nodes could run, and counts them as its estates' demand.
func (p *Planner) hostable(g *group, batches []*batch) []*batch {
	for _, b := range g.batches {
		b.left = b.Count
		hosted := false
		for i := range g.estates {
			e := &g.estates[i]
			if slices.ContainsFunc(e.nodes, func(n *node) bool { return p.canHost(n, b) }) {
				e.waitingCores += b.cores()
				hosted = true
			}
		}
		if hosted {
			batches = append(batches, b)
		}
	}
	slices.SortStableFunc(batches, func(a, b *batch) int { return b.Size.CPUs - a.Size.CPUs })
	return batches
}

func (place *placement) onFree(nodes []*node, eligible func(*node) bool) {
	for _, n := range nodes {
		if len(place.pending) == 0 {
			return
		}
		if n.Free.CPUs > 0 && eligible(n) {
			place.onto(n, n.Free)
		}
	}
}

// onAll wants every node that a backlog larger than the whole group could use, and reports whether that
// was all of them. It spares ranking the nodes.
func (place *placement) onAll(g *group) bool {
	cores := 0
	for i := range g.estates {
		cores += g.estates[i].healthyCores
	}
	i := slices.IndexFunc(place.pending, func(b *batch) bool { return b.left*b.Size.CPUs >= cores })
	if i < 0 {
		return false
	}
	all := true
	for _, n := range g.nodes {
		if n.standing == lent {
			n.wanted = n.wanted || place.canHost(n, place.pending[i])
			all = all && n.wanted
		}
	}
	return all
}

func (place *placement) on(nodes []*node, eligible func(*node) bool, capacity func(*node) pool.Resources, rankOf func(*node) rank) {
	if len(place.pending) == 0 {
		return
	}
	for _, candidate := range place.best(nodes, eligible, rankOf) {
		if place.onto(candidate.node, capacity(candidate.node)); len(place.pending) == 0 {
			return
		}
	}
}

// onto places as many jobs as fit in what is not yet promised of a node's capacity.
func (place *placement) onto(n *node, capacity pool.Resources) {
	if n.standing == minimum {
		return
	}
	emptied := false
	for _, b := range place.pending {
		size := b.Size
		if n.Static {
			size = n.Widest
		}
		room := capacity.Minus(n.promised)
		if !room.Covers(size) || !place.canHost(n, b) {
			continue
		}
		count := min(b.left, timesIn(size, room))
		n.promised = n.promised.Plus(pool.Resources{CPUs: count * size.CPUs, MemoryMB: count * size.MemoryMB, GPUs: count * size.GPUs})
		n.wanted = true
		b.left -= count
		emptied = emptied || b.left == 0
	}
	if emptied {
		place.pending = slices.DeleteFunc(place.pending, func(b *batch) bool { return b.left == 0 })
	}
}

// timesIn is how many jobs of a size fit in room.
func timesIn(size, room pool.Resources) int {
	count := room.CPUs / max(1, size.CPUs)
	if size.MemoryMB > 0 {
		count = min(count, room.MemoryMB/size.MemoryMB)
	}
	if size.GPUs > 0 {
		count = min(count, room.GPUs/size.GPUs)
	}
	return count
}

// afterGuests is what will be free once the guests have ended.
func (n *node) afterGuests() pool.Resources {
	free := n.Free
	for i := range n.Runs {
		if run := &n.Runs[i]; n.isGuest(run) {
			free = free.Plus(run.Size)
		}
	}
	return free
}
