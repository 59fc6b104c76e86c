package plan

import (
	"cmp"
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

// passed says which jobs get ahead of a batch: narrower ones, those of a shorter tier, or those of a higher priority.
type passed struct{ bySize, byTier, byPriority bool }

// rooms holds the rooms by the index of their node.
type rooms struct {
	on []*room
	// debt and paused are by group: see roomDebt.
	debt   []float64
	paused []bool
}

// chooseRooms gives a few of each group's nodes to the oldest of its jobs that its own other jobs keep passing.
// Recall alone would not help them.
func chooseRooms(s *site, all []parts, q queue) rooms {
	r := rooms{on: make([]*room, len(s.nodes)), debt: make([]float64, len(s.groups)), paused: make([]bool, len(s.groups))}
	for _, g := range s.groups {
		nodes := len(g.nodes)
		r.debt[g.index], r.paused[g.index] = s.roomDebt(g, nodes)
		spare, batches := max(1, nodes*s.settings.RoomShare/100), q.ofGroup[g.index]
		for _, b := range oldestFirst(batches) {
			if spare == 0 || !b.hosted {
				continue
			}
			if by := s.passedBy(b, batches, seconds(s.settings.RoomAfter)); by != (passed{}) {
				spare -= r.make(s, room{batch: b, passed: by}, spare, g.nodes, func(n *node) bool { return s.canHost(n, b) },
					func(n *node) int64 { return flags(all[n.index].minimum > 0) })
			}
		}
	}
	return r
}

func oldestFirst(batches []*batch) []*batch {
	return slices.SortedStableFunc(slices.Values(batches), func(a, b *batch) int { return a.Since.Compare(b.Since) })
}

// passedBy finds who passes b among its rivals, now or when room was last made for it. A flood has gaps,
// and the room must outlast them.
func (s *site) passedBy(b *batch, rivals []*batch, patience int64) (by passed) {
	since, starvedAfter := b.Since.Unix(), seconds(s.settings.StarvedAfter)
	if !s.snapshot.Stale {
		for _, rival := range rivals {
			by.bySize = by.bySize || narrower(rival.Size, b.Size)
			by.byTier = by.byTier || rival.tier < b.tier && (rival.group != b.group || rival.priority <= b.priority)
			by.byPriority = by.byPriority || rival.group == b.group && rival.priority < b.priority
		}
	}
	for i := range s.last.Rooms {
		if last := &s.last.Rooms[i]; b.is(&last.Job) {
			by = passed{by.bySize || last.BySize, by.byTier || last.ByTier, by.byPriority || last.ByPriority}
		}
	}
	if by.byPriority && !s.reached(since+starvedAfter) {
		return passed{} // a room would put it ahead of those of a higher priority
	}
	by.bySize = by.bySize && s.reached(since+patience)
	by.byTier = by.byTier && s.reached(since+starvedAfter)
	return by
}

// narrower reports whether a job of size a can keep one of size b waiting for ever. A little less memory cannot.
func narrower(a, b pool.Resources) bool {
	return a.CPUs < b.CPUs || a.GPUs < b.GPUs || 2*a.MemoryMB < b.MemoryMB
}

// roomCredit is by how many node-seconds a group's rooms may run ahead of its share before they pause.
const roomCredit = 3600

// roomDebt finds whether the group may begin another room. A room idles cores and holds other jobs back,
// and one node is far more than a small group's share.
func (s *site) roomDebt(g *group, nodes int) (debt float64, paused bool) {
	if len(g.classes) == 0 {
		return 0, false
	}
	was, share, elapsed := &g.classes[0].was, float64(max(1, nodes)*s.settings.RoomShare)/100, s.elapsed
	if was.Rooms > 0 {
		// If the controller was down, the rooms lapsed with their lease.
		elapsed = min(elapsed, seconds(s.settings.Lease))
	}
	debt = max(0, was.RoomDebt+(float64(was.Rooms)-share)*float64(elapsed))
	return debt, !s.reached(s.now + int64(math.Ceil((debt-roomCredit)/share)))
}

// make takes as many nodes as the batch needs, up to most, and returns their number. It keeps those that it had,
// and adds those that will fit a job soonest. In a pause, it only keeps those whose job still waits.
func (r rooms) make(s *site, want room, most int, nodes []*node, suits func(*node) bool, avoid func(*node) int64) int {
	b, paused := want.batch, r.paused[want.batch.group.index]
	taken, jobs := 0, b.Count
	eligible := func(n *node) bool { return r.on[n.index] == nil && suits(n) }
	take := func(n *node) (more bool) {
		r.on[n.index] = &room{n, b, want.passed}
		taken++
		jobs -= max(1, n.Total.Holds(b.Size))
		return taken < most && jobs > 0
	}
	for i := range s.last.Rooms {
		last := &s.last.Rooms[i]
		if !b.is(&last.Job) || paused && last.Since != b.Since.Unix() {
			continue
		}
		at, found := slices.BinarySearchFunc(s.nodes, last.Node, func(n node, name string) int { return cmp.Compare(n.Name, name) })
		if found && s.nodes[at].owner != nil && (s.nodes[at].owner.group == b.group) == b.hosted && eligible(&s.nodes[at]) && !take(&s.nodes[at]) {
			return taken
		}
	}
	if paused {
		return taken
	}
	for _, n := range ranked(nodes, eligible, func(n *node) rank {
		fits := s.freeAt(n, func(run *pool.Run) bool { return !run.Backfill }, func(freed pool.Resources) bool { return n.Free.Plus(freed).Covers(b.Size) })
		return rank{avoid(n), fits, int64(n.endless)}
	}) {
		if !take(n) {
			break
		}
	}
	return taken
}
