package plan

import (
	"slices"

	"groupshare/internal/pool"
)

// placement is some of a batch's jobs on free cores of a node.
type placement struct {
	node  *node
	batch *batch
	jobs  int
}

// home is what the groups' own nodes can do for their waiting jobs.
type home struct {
	nodes []homeNode
	// placed holds the jobs that fit on free cores, in their group's order. left counts the others, by batch.
	placed []placement
	left   []int
	// surplusSince is by group and class.
	surplusSince []int64
}

type homeNode struct {
	// stays counts the cores that stay lent although the owner waits: the minimum share, and as many as it borrows.
	stays int
	// placed is the free resources that are for the owner's jobs, and promised all that is, also once other jobs have ended.
	placed, promised pool.Resources
	// recalled counts the cores closed to guests, filler first. They are no longer needed since spareSince, if that is set.
	recalled   int
	spareSince int64
}

// mostSplitByRecall bounds the nodes of a group that are recalled in part.
const mostSplitByRecall = 2

// recall finds a place on its group's own nodes for each waiting job, the soonest first, and closes those cores to guests.
func recall(s *site, all []parts, q queue, rooms rooms) home {
	h := home{nodes: make([]homeNode, len(s.nodes)), left: make([]int, len(q.batches)), surplusSince: make([]int64, len(s.groupClasses))}
	unplaced := make([]int, len(q.batches))
	for _, g := range s.groups {
		for i := range g.classes {
			h.surplusSince[g.classes[i].index] = h.offsetBorrowing(s, &g.classes[i], all, q)
		}
		if len(q.ofGroup[g.index]) > 0 {
			r := recaller{site: s, home: &h, parts: all, rooms: rooms, group: g, unplaced: unplaced}
			r.place(q.ofGroup[g.index])
		}
		h.hold(s, g, all)
	}
	return h
}

// offsetBorrowing keeps as many cores lent as their owner borrows, once it has long used more than it owns while others wait.
// Without it, a large borrower would be the one group that never gives way. It returns since when it has used more.
func (h *home) offsetBorrowing(s *site, c *groupClass, all []parts, q queue) (surplusSince int64) {
	for _, n := range c.nodes {
		h.nodes[n.index].stays = all[n.index].minimum
	}
	if c.own+c.borrowed <= c.healthy {
		return 0
	}
	if surplusSince = c.was.SurplusSince; surplusSince == 0 {
		surplusSince = s.now
	}
	batches := q.ofGroup[c.group.index]
	if len(batches) == 0 || !s.reached(surplusSince+seconds(s.settings.RebalanceAfter)) ||
		!slices.ContainsFunc(q.guests, func(b *batch) bool { return b.group != c.group }) {
		return surplusSince
	}
	lent, cores, borrows := 0, c.borrowed, !s.snapshot.Stale
	for _, n := range c.nodes {
		lent, cores = lent+all[n.index].lent, cores-all[n.index].minimum
	}
	// Jobs that cannot borrow keep the cores that they need.
	for _, b := range batches {
		if !b.mayBorrow {
			lent, borrows = lent-b.cores(), false
		}
	}
	cores = min(cores, lent)
	for _, n := range ranked(c.nodes, func(n *node) bool { return cores > 0 && all[n.index].lent > 0 }, func(n *node) rank {
		return rank{flags(n.Free.CPUs == 0 || !borrows, n.was.Recalled > 0), -int64(n.guests.CPUs), int64(n.endless)}
	}) {
		stay := min(all[n.index].lent, cores/n.step()*n.step())
		h.nodes[n.index].stays += stay
		cores -= stay
	}
	return surplusSince
}

// recaller places one group's waiting jobs.
type recaller struct {
	*site
	*home
	parts []parts
	rooms rooms
	group *group
	// pending holds the batches with jobs that have no place yet, and unplaced counts those by batch.
	pending  []*batch
	unplaced []int
}

func (r *recaller) place(batches []*batch) {
	for _, b := range batches {
		if r.unplaced[b.index] = b.Count; b.hosted {
			r.pending = append(r.pending, b)
		}
	}
	for _, n := range r.group.nodes {
		if room := r.rooms.on[n.index]; room != nil {
			r.close(room.node, room.node.Total.Part(room.node.Total.CPUs-r.staying(room.node, room.batch)))
		}
	}

	// First what is free now, as the negotiator would choose it.
	free := ranked(r.group.nodes, func(n *node) bool { return n.Free.CPUs > 0 && n.usable() }, func(n *node) rank {
		p := &r.parts[n.index]
		return rank{flags(p.minimum+p.lent > n.was.Recalled), int64(n.Free.CPUs)}
	})
	for _, b := range r.pending {
		for _, n := range free {
			if r.unplaced[b.index] == 0 {
				break
			}
			at := &r.home.nodes[n.index]
			if jobs := r.promise(n, b, n.Free.Minus(at.placed)); jobs > 0 {
				at.placed = at.placed.Plus(n.takes(b.Size).Times(jobs))
				r.placed = append(r.placed, placement{n, b, jobs})
				r.close(n, n.own.Plus(at.promised))
			}
		}
	}
	for _, b := range batches {
		r.left[b.index] = r.unplaced[b.index]
	}
	// Then what guests will leave, and last what the group's own jobs will.
	r.waitOn(func(n *node) bool { return n.guests.CPUs > 0 },
		func(n *node) pool.Resources { return n.Total.Minus(n.own) },
		func(n *node) rank {
			return rank{flags(r.offered(n) > n.was.Recalled), -int64(n.was.Recalled), n.guestsEnd}
		})
	r.waitOn(func(n *node) bool { return n.own.CPUs > 0 },
		func(n *node) pool.Resources { return n.Total },
		func(n *node) rank {
			return rank{flags(n.endless == n.own.CPUs, r.offered(n) > 0, n.was.Recalled == 0), int64(n.own.CPUs)}
		})
}

func (r *recaller) offered(n *node) int { return r.parts[n.index].offered(n) }

// offered counts the cores that guests may have unless they are recalled, but for the minimum share.
func (p *parts) offered(n *node) int {
	if n.owner.group.terms.Filler && !p.noFiller && !n.RefusesGuests {
		return p.lent + p.guaranteed
	}
	return p.lent
}

// waitOn places the pending jobs where they will fit once others have ended.
func (r *recaller) waitOn(eligible func(*node) bool, capacity func(*node) pool.Resources, rankOf func(*node) rank) {
	if r.pending = slices.DeleteFunc(r.pending, func(b *batch) bool { return r.unplaced[b.index] == 0 }); len(r.pending) == 0 {
		return
	}
	// A backlog that fills every node fills them in any order.
	if first := r.pending[0]; r.unplaced[first.index]*first.Size.CPUs >= r.group.healthy() {
		rankOf = func(*node) rank { return rank{} }
	}
	for _, n := range ranked(r.group.nodes, func(n *node) bool { return n.usable() && eligible(n) }, rankOf) {
		at, jobs, more := &r.home.nodes[n.index], 0, false
		for _, b := range r.pending {
			room := capacity(n).Minus(at.promised)
			if room.CPUs <= 0 || at.promised.CPUs+at.stays >= n.Total.CPUs && at.promised.CPUs > 0 {
				break
			}
			placed := r.promise(n, b, room)
			jobs += placed
			more = more || placed > 0 && r.unplaced[b.index] > 0
		}
		if more {
			r.close(n, n.Total)
		} else if jobs > 0 {
			r.close(n, n.own.Plus(at.promised))
		}
		if r.pending = slices.DeleteFunc(r.pending, func(b *batch) bool { return r.unplaced[b.index] == 0 }); len(r.pending) == 0 {
			return
		}
	}
}

// promise sets aside, within room, what as many of the batch's jobs need as the owner may have of the node.
func (r *recaller) promise(n *node, b *batch, room pool.Resources) (jobs int) {
	size, at := n.takes(b.Size), &r.home.nodes[n.index]
	if !room.Covers(size) || r.unplaced[b.index] == 0 || !r.canHost(n, b) {
		return 0
	}
	if other := r.rooms.on[n.index]; other != nil && !other.admits(b) {
		return 0
	}
	stays := r.staying(n, b)
	if stays > 0 {
		// Its own running jobs count against what it may have, unless the room is theirs.
		mayHave := n.Total.Part(n.Total.CPUs - stays)
		if room.CPUs+at.promised.CPUs+n.own.CPUs <= n.Total.CPUs {
			mayHave = mayHave.Minus(n.own)
		}
		room = room.Min(mayHave.Minus(at.promised))
	}
	if jobs = min(r.unplaced[b.index], room.Holds(size)); jobs > 0 {
		at.stays = stays
	}
	at.promised, r.unplaced[b.index] = at.promised.Plus(size.Times(jobs)), r.unplaced[b.index]-jobs
	return jobs
}

func (r *room) admits(b *batch) bool {
	return (!r.bySize || b.Size.Covers(r.batch.Size)) && (!r.byTier || b.tier == r.batch.tier) && (!r.byPriority || b.priority >= r.batch.priority)
}

// staying counts the cores of a node that a batch cannot have. The minimum share gives way to a job that is too wide
// for what it leaves of any of the group's nodes.
func (r *recaller) staying(n *node, b *batch) int {
	fits := func(n *node) bool { return n.Total.CoresFor(b.Size) <= n.Total.CPUs-r.parts[n.index].minimum }
	if fits(n) || n.step() == n.Total.CPUs {
		return r.home.nodes[n.index].stays
	}
	for _, other := range r.group.nodes {
		if fits(other) && r.canHost(other, b) {
			return r.home.nodes[n.index].stays
		}
	}
	return 0
}

// close recalls so much of a node that the owner can hold needed.
func (r *recaller) close(n *node, needed pool.Resources) {
	at, p := &r.home.nodes[n.index], &r.parts[n.index]
	open := max(0, n.Total.CPUs-n.roundUp(n.Total.CoresFor(needed)))
	if needed.Covers(n.Total) || at.stays <= open {
		open = max(open, at.stays)
	}
	at.recalled = max(at.recalled, p.minimum+p.offered(n)-open)
}

// hold keeps recalled cores from guests for a while after they are needed, so that they do not flap, and keeps
// the split nodes few. A stale snapshot cannot show that the work is gone.
func (h *home) hold(s *site, g *group, all []parts) {
	split := 0
	for _, n := range g.nodes {
		at, p := &h.nodes[n.index], &all[n.index]
		most := p.minimum + p.offered(n) - at.stays
		if was := min(n.was.Recalled, most); was > at.recalled {
			since := n.was.SpareSince
			if since == 0 || since > s.now {
				since = s.now
			}
			if s.snapshot.Stale {
				at.recalled = was
			} else if !s.reached(since + seconds(s.settings.Hold)) {
				at.recalled, at.spareSince = was, since
			}
		}
		if at.recalled > 0 && at.recalled < most {
			if split++; split > mostSplitByRecall {
				at.recalled = most
			}
		}
	}
}
