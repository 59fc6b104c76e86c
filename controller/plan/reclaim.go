package plan

import (
	"cmp"
	"slices"
	"time"

	"groupshare/internal/pool"
)

// eviction is the guests that must leave one node.
type eviction struct {
	guests []*pool.Run
	// freed is what they hold, and wanted what the owner's jobs are to have of that and of what is free.
	freed, wanted pool.Resources
	// waiting is one of the batches that they leave for. It is nil if they leave for a planned return or a withdrawal.
	waiting *batch
}

// reclaim chooses the guests that must go: those on cores that their owner has taken back, and as few more as
// the jobs need that found no free core anywhere. The result is by the node's index.
func reclaim(s *site, all []parts, decisions []*Decision, q queue, h home, l loans) []*eviction {
	r := reclaimer{site: s, parts: all, home: h, loans: l, evictions: make([]*eviction, len(s.nodes)), pickiness: map[*batch]bool{}}
	for i := range s.nodes {
		if n := &s.nodes[i]; n.reclaimable > 0 && n.usable() && !n.Older {
			r.takeBack(n)
		}
	}
	// Stale data cannot show that the work still waits.
	if s.snapshot.Stale {
		return r.evictions
	}
	left := slices.Clone(l.left)
	r.gets, r.reserved = slices.Clone(l.gets), make([]int, len(s.groupClasses))
	for _, n := range s.owned {
		r.reserved[n.owner.index] += all[n.index].reserved()
	}
	for _, g := range s.groups {
		for _, b := range q.ofGroup[g.index] {
			if b.hosted && left[b.index] > 0 {
				left[b.index] -= r.makeWay(b, left[b.index], g.nodes, func(n *node) func(*pool.Run) bool { return r.forOwner(n, b) })
			}
		}
	}
	var minimum []*node
	for i := range s.nodes {
		if n := &s.nodes[i]; decisions[i].Cores.MinimumShare > 0 && n.reclaimable > 0 && n.usable() {
			minimum = append(minimum, n)
		}
	}
	for _, b := range q.guests {
		if len(minimum) > 0 && left[b.index] > 0 {
			r.makeWay(b, left[b.index], minimum, func(n *node) func(*pool.Run) bool { return r.forAnybody(n, decisions[n.index], b) })
		}
	}
	return r.evictions
}

type reclaimer struct {
	*site
	parts     []parts
	home      home
	loans     loans
	evictions []*eviction
	pickiness map[*batch]bool
	// gets counts, by group and class, the cores that this plan has found for waiting jobs, and reserved those that are not lent.
	gets, reserved []int
}

func (r *reclaimer) on(n *node) eviction {
	if e := r.evictions[n.index]; e != nil {
		return *e
	}
	return eviction{}
}

func (r *reclaimer) pastLoan(run *pool.Run, n *node) bool {
	return run.Limit == 0 && (run.Undeclared || run.Preemptible) && r.reached(r.endOf(run, n))
}

// takeBack clears the cores of a planned return that has begun, and those that are not lent once
// their owner has withdrawn them from preemptible guests.
func (r *reclaimer) takeBack(n *node) {
	p, allowed := &r.parts[n.index], n.owner.group.terms.Preemptible
	if !p.noFiller && (allowed || !n.was.Preemptible) {
		return
	}
	over := pool.Resources{CPUs: n.guests.CPUs - p.lent - p.minimum}
	if over.CPUs <= 0 {
		return
	}
	var e eviction
	for _, run := range r.victims(n, func(run *pool.Run) bool {
		return run.IsPreemptible() && (allowed || n.was.Preemptible) || p.noFiller && r.pastLoan(run, n)
	}) {
		if !e.freed.Covers(over) {
			e.guests, e.freed = append(e.guests, run), e.freed.Plus(run.Size)
		}
	}
	if len(e.guests) > 0 {
		r.evictions[n.index] = &e
	}
}

// forOwner returns which guests of a node may be evicted for one more of the owner's jobs; nil if none.
func (r *reclaimer) forOwner(n *node, b *batch) func(*pool.Run) bool {
	if room := r.loans.rooms.on[n.index]; !r.canHost(n, b) || room != nil && !room.admits(b) {
		return nil
	}
	p, at, terms := &r.parts[n.index], &r.home.nodes[n.index], &b.group.terms
	holds := n.Total.CoresFor(n.own.Plus(at.placed).Plus(r.on(n).wanted).Plus(n.takes(b.Size)))
	if holds > n.Total.CPUs-at.stays {
		return nil
	}
	c := n.owner
	// Like cores stand in for each other, so the reserved ones are taken back wherever that loses least.
	// They are also taken back where they lie, if the job can run only there or the guarantee names the node.
	inPlace := holds <= p.reserved() && (n.named || r.needsReserved(&b.Job) || b.Matches != nil && r.picky(b))
	// A group that borrows as much as it lends has no claim on its lent cores.
	short := c.isShort(r.gets[c.index], b)
	since := max(b.Since.Unix(), cmp.Or(c.was.ShortSince, r.now))
	due := terms.Preemptible && (inPlace || c.own+r.gets[c.index] < r.reserved[c.index] ||
		short && terms.ReclaimAfter != Never && r.reached(since+int64(terms.ReclaimAfter/time.Second)))
	return func(run *pool.Run) bool {
		return due && run.IsPreemptible() || (short || inPlace) && r.pastLoan(run, n)
	}
}

// picky reports whether some node of the batch's group does not suit it.
func (r *reclaimer) picky(b *batch) bool {
	if _, known := r.pickiness[b]; !known {
		r.pickiness[b] = slices.ContainsFunc(b.group.nodes, func(n *node) bool { return n.usable() && !b.Matches[n.Name] })
	}
	return r.pickiness[b]
}

// forAnybody is forOwner for any job on the minimum share, which no guest may keep for longer than its loan period.
func (r *reclaimer) forAnybody(n *node, decision *Decision, b *batch) func(*pool.Run) bool {
	e, d := r.on(n), &decision.Directive
	if r.loans.rooms.on[n.index] != nil || e.freed.CPUs >= decision.Cores.MinimumShare || !r.admits(n, d, b) {
		return nil
	}
	// Guests beyond what is lent would have to leave too before the job could start.
	if !d.Owns(b.Group) && n.Total.CoresFor(n.guests.Minus(e.freed)) > decision.Cores.Shared() {
		return nil
	}
	return func(run *pool.Run) bool { return r.pastLoan(run, n) }
}

// way is the guests that must leave a node for one job.
type way struct {
	node   *node
	guests []*pool.Run
	loss   int64
}

// makeWay evicts for up to some jobs of a batch, each time where least work is lost, and returns for how many.
func (r *reclaimer) makeWay(b *batch, jobs int, nodes []*node, mayGo func(*node) func(*pool.Run) bool) (made int) {
	if b.Unsure {
		jobs = 1
	}
	// ways is sorted with the least loss last.
	var ways []way
	byLoss := func(a, b way) int { return cmp.Or(cmp.Compare(b.loss, a.loss), b.node.index-a.node.index) }
	for _, n := range nodes {
		if n.reclaimable > 0 && !n.Older {
			if w, found := r.wayOn(n, b, mayGo(n)); found {
				ways = append(ways, w)
			}
		}
	}
	slices.SortFunc(ways, byLoss)
	for ; made < jobs && len(ways) > 0; made++ {
		w := ways[len(ways)-1]
		ways = ways[:len(ways)-1]
		if again, found := r.wayOn(w.node, b, mayGo(w.node)); !found || again.loss > w.loss {
			made--
			continue
		}
		r.gets[b.group.classes[w.node.owner.class].index] += b.Size.CPUs
		e := r.on(w.node)
		e.guests, e.wanted, e.waiting = append(e.guests, w.guests...), e.wanted.Plus(w.node.takes(b.Size)), cmp.Or(e.waiting, b)
		for _, run := range w.guests {
			e.freed = e.freed.Plus(run.Size)
		}
		r.evictions[w.node.index] = &e
		if next, found := r.wayOn(w.node, b, mayGo(w.node)); found {
			at, _ := slices.BinarySearchFunc(ways, next, byLoss)
			ways = slices.Insert(ways, at, next)
		}
	}
	return made
}

// wayOn finds the guests of a node that lose least and leave room for one more job.
func (r *reclaimer) wayOn(n *node, b *batch, mayGo func(*pool.Run) bool) (w way, found bool) {
	if mayGo == nil {
		return way{}, false
	}
	e, size := r.on(n), n.takes(b.Size)
	room := n.Free.Minus(r.home.nodes[n.index].placed).Plus(e.freed).Minus(e.wanted)
	if room.Covers(size) {
		// Room that no eviction made is of no use to the job, or it would have been placed there.
		return way{node: n}, len(e.guests) > 0
	}
	w.node = n
	for _, run := range r.victims(n, func(run *pool.Run) bool { return !slices.Contains(e.guests, run) && mayGo(run) }) {
		if w.guests, room = append(w.guests, run), room.Plus(run.Size); room.Covers(size) {
			break
		}
	}
	if !room.Covers(size) {
		return way{}, false
	}
	// A later guest may have made an earlier one needless.
	for i, run := range slices.Backward(w.guests) {
		if room.Minus(run.Size).Covers(size) {
			w.guests, room = slices.Delete(w.guests, i, i+1), room.Minus(run.Size)
		} else {
			w.loss += r.age(run, n) * int64(run.Size.CPUs)
		}
	}
	// A wide guest may make room for several jobs.
	w.loss /= int64(max(1, min(b.Count, room.Holds(size))))
	return w, true
}

// victims returns some of a node's guests, those that would lose least first.
func (r *reclaimer) victims(n *node, mayGo func(*pool.Run) bool) (runs []*pool.Run) {
	for i := range n.Runs {
		if run := &n.Runs[i]; (run.Undeclared || run.Preemptible) && n.isGuest(run) && mayGo(run) {
			runs = append(runs, run)
		}
	}
	slices.SortStableFunc(runs, func(a, b *pool.Run) int { return cmp.Compare(r.age(a, n), r.age(b, n)) })
	return runs
}

// age is the seconds of work that a guest would lose. One that is on its way out loses no more.
func (r *reclaimer) age(run *pool.Run, n *node) int64 {
	if n.was.Evicting.Has(run.ID) {
		return 0
	}
	return 1 + r.now - max(run.Start.Unix(), run.Checkpoint.Unix())
}
