package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"groupshare/internal/pool"
)

// room is a node that starts only jobs like one that others keep passing.
type room struct {
	node  *node
	batch *batch
	passed
}

// passed says which jobs get ahead of a batch: narrower ones, or those of a shorter tier.
type passed struct{ bySize, byTier bool }

// passedBy finds who passes b among its rivals, now or when room was last made for it. A flood has gaps,
// and the room must outlast them.
func (p *Planner) passedBy(b *batch, rivals []*batch, last []RoomState, patience int64) passed {
	var by passed
	if !p.snapshot.Stale {
		for _, rival := range rivals {
			by.bySize = by.bySize || narrower(rival.Size, b.Size)
			by.byTier = by.byTier || rival.tier < b.tier
		}
	}
	for i := range last {
		if b.is(&last[i].Job) {
			by.bySize, by.byTier = by.bySize || last[i].BySize, by.byTier || last[i].ByTier
		}
	}
	since := b.Since.Unix()
	by.bySize = by.bySize && p.reached(since+patience)
	by.byTier = by.byTier && p.reached(since+seconds(p.settings.StarvedAfter))
	return by
}

// narrower reports whether a job of size a can keep one of size b waiting for ever. A little less memory cannot.
func narrower(a, b pool.Resources) bool {
	return a.CPUs < b.CPUs || a.GPUs < b.GPUs || 2*a.MemoryMB < b.MemoryMB
}

func (b *batch) is(job *pool.Job) bool {
	return job.Size == b.Size && job.Limit == b.Limit && job.Tier == b.Tier && b.group.isCalled(job.Group)
}

// makeRoomAtHome gives a few of the group's nodes to the oldest of its jobs that its own other jobs keep passing.
// Recall alone would not help them.
func (p *Planner) makeRoomAtHome(g *group, all []RoomState) {
	if p.payForRoom(g); len(g.batches) == 0 {
		return
	}
	var buffer [8]RoomState
	last := buffer[:0]
	for i := range all {
		if g.isCalled(all[i].Job.Group) {
			last = append(last, all[i])
		}
	}
	spare := max(1, len(g.nodes)*p.settings.RoomShare/100)
	for _, b := range g.batches {
		if spare == 0 {
			return
		}
		if by := p.passedBy(b, g.batches, last, seconds(p.settings.RoomAfter)); by != (passed{}) {
			spare -= p.makeRoom(b, by, spare, g.nodes, last, func(n *node) bool { return p.canHost(n, b) })
		}
	}
}

// roomCredit is by how many node-seconds a group's rooms may run ahead of its share before they pause.
const roomCredit = 3600

// payForRoom finds whether the group may begin another room. A room idles cores and holds other jobs back,
// and one node is far more than a small group's share.
func (p *Planner) payForRoom(g *group) {
	if len(g.estates) == 0 {
		return
	}
	e := &g.estates[0]
	share := float64(max(1, len(g.nodes))*p.settings.RoomShare) / 100
	elapsed := p.elapsed
	if e.was.Rooms > 0 {
		// If the controller was down, the rooms lapsed with their lease.
		elapsed = min(elapsed, seconds(p.settings.Lease))
	}
	e.next.RoomDebt = max(0, e.was.RoomDebt+(float64(e.was.Rooms)-share)*float64(elapsed))
	g.roomPaused = !p.reached(p.now + int64(math.Ceil((e.next.RoomDebt-roomCredit)/share)))
}

// makeRoomAbroad gives one lent node to the oldest starved job of each group that has no node of its own for it.
func (p *Planner) makeRoomAbroad(last []RoomState) {
	starvedAfter := seconds(p.settings.StarvedAfter)
	for _, g := range p.groups {
		for _, b := range g.batches {
			if !b.mayBorrow || slices.ContainsFunc(g.nodes, func(n *node) bool { return p.canHost(n, b) }) {
				continue
			}
			if !p.reached(b.Since.Unix() + starvedAfter) {
				break
			}
			by := p.passedBy(b, p.guests, last, starvedAfter)
			welcomes := func(n *node) bool { return n.open() && p.admits(n, b) }
			if by != (passed{}) && p.makeRoom(b, by, 1, p.managed, last, welcomes) > 0 {
				break
			}
		}
	}
}

// makeRoom takes as many nodes as the batch needs, up to most, and returns their number.
// It keeps those that it had, and adds those that will fit a job soonest. In a pause, it only keeps
// those whose job still waits.
func (p *Planner) makeRoom(b *batch, by passed, most int, nodes []*node, last []RoomState, suits func(*node) bool) int {
	taken, jobs := 0, b.Count
	eligible := func(n *node) bool { return !n.makesRoom && suits(n) }
	take := func(n *node) (more bool) {
		n.makesRoom = true
		n.wanted = n.wanted || n.estate.group == b.group
		p.rooms = append(p.rooms, room{n, b, by})
		b.group.estates[0].next.Rooms++
		taken++
		jobs -= max(1, timesIn(b.Size, n.Total))
		return taken < most && jobs > 0
	}
	for i := range last {
		if !b.is(&last[i].Job) || b.group.roomPaused && last[i].Since != b.Since.Unix() {
			continue
		}
		at, found := slices.BinarySearchFunc(nodes, last[i].Node, func(n *node, name string) int { return cmp.Compare(n.Name, name) })
		if found && eligible(nodes[at]) && !take(nodes[at]) {
			return taken
		}
	}
	if b.group.roomPaused {
		return taken
	}
	for _, candidate := range p.best(nodes, eligible, func(n *node) rank {
		return rank{flags(n.standing == minimum), n.fitsAt(b.Size), int64(n.endlessCores)<<1 | flags(n.standing == guaranteed)}
	}) {
		if !take(candidate.node) {
			break
		}
	}
	return taken
}

// fitsAt is when, at the latest, a job of this size would fit if nothing else started.
func (n *node) fitsAt(size pool.Resources) int64 {
	var at int64
	for free := n.Free; !free.Covers(size) && at != never; {
		next, freed := int64(never), pool.Resources{}
		for i := range n.Runs {
			switch end := endOf(&n.Runs[i]); {
			case n.Runs[i].Backfill:
			case end > at && end < next:
				next, freed = end, n.Runs[i].Size
			case end == next:
				freed = freed.Plus(n.Runs[i].Size)
			}
		}
		at, free = next, free.Plus(freed)
	}
	return at
}

// announceRooms writes the rooms into the directives and the state.
func (p *Planner) announceRooms() {
	state := p.result.State.Rooms[:0]
	for _, r := range p.rooms {
		decision := &p.result.Nodes[r.node.index]
		d := &decision.Directive
		d.RoomUntil = p.leaseEnd()
		if r.bySize {
			d.RoomFor = r.batch.Size
		}
		if r.byTier {
			d.RoomForTier = r.batch.Tier
		}
		if r.batch.group != r.node.estate.group {
			d.Guests, d.GuestsUntil = pool.NamesOf(r.batch.group.allNames()...), d.RoomUntil
		}
		decision.Reason = fmt.Sprintf("making room for a %d-core %s job of %s that others keep passing",
			r.batch.Size.CPUs, r.batch.Tier, r.batch.group.name)
		state = append(state, RoomState{Node: r.node.Name, Job: r.batch.Job, Since: r.batch.Since.Unix(), BySize: r.bySize, ByTier: r.byTier})
	}
	p.result.State.Rooms = state
}
