package plan

import (
	"cmp"
	"slices"

	"groupshare/internal/pool"
)

// mark says whom a node's next free cores are for. Like nodes share one.
type mark struct {
	first *batch
	// own says that it is the owner's job, and guests that those must wait for it too.
	// turn says that the borrowers' shares chose it, and denied that its group is short of its own cores.
	own, guests, turn, denied, passes bool
	class                             int
	// hold is what the others must leave free. Zero is all.
	hold pool.Resources
	// behind follows from the rest.
	behind pool.Names
}

// earmark gives each node's next free cores to the first waiting job that could use them, wherever the negotiator
// might give them to another. Nobody knows which job will end next, so a job with no free core marks every node.
// A node for which nobody competes has no mark.
func earmark(s *site, decisions []*Decision, q queue, h home, l loans) []*mark {
	e := earmarker{site: s, decisions: decisions, queue: q, loans: l, marks: make([]*mark, len(s.nodes)), known: map[mark]*mark{}}
	if len(q.batches) == 0 {
		return e.marks
	}
	e.here = make([][]placement, len(s.nodes))
	for _, p := range slices.Concat(h.placed, l.placed) {
		e.here[p.node.index] = append(e.here[p.node.index], p)
	}
	for class := range s.classes {
		var open []*node
		for _, g := range s.groups {
			// Unless it is picky, a job suits a node as it did the one before.
			picky := slices.ContainsFunc(q.ofGroup[g.index], func(b *batch) bool { return b.Matches != nil })
			marked := map[*Decision]*mark{}
			for _, n := range g.classes[class].nodes {
				if l.rooms.on[n.index] != nil || !n.usable() {
					continue
				}
				decision, plain := decisions[n.index], !picky && e.here[n.index] == nil
				m, found := marked[decision]
				if !found || !plain {
					if m = e.forOwner(n, h.nodes[n.index].stays); plain {
						marked[decision] = m
					}
				}
				if e.marks[n.index] = m; m == nil && takesGuests(&decision.Directive) {
					open = append(open, n)
				}
			}
		}
		e.forGuests(class, open)
	}
	return e.marks
}

type earmarker struct {
	*site
	loans
	decisions []*Decision
	queue     queue
	// here holds each node's placements.
	here  [][]placement
	marks []*mark
	// known holds the completed marks. Neighbouring nodes mostly ask for the same.
	known  map[mark]*mark
	asked  mark
	answer *mark
}

// complete finds who is behind a mark's first job. It returns nil if nobody is.
func (e *earmarker) complete(m mark) *mark {
	if m == e.asked {
		return e.answer
	}
	complete, found := e.known[m]
	if !found {
		if behind := e.behind(m); behind != "" {
			complete = new(m)
			complete.behind = behind
		}
		e.known[m] = complete
	}
	e.asked, e.answer = m, complete
	return complete
}

// forOwner marks a node for the first of its owner's jobs that is placed there, or has no place.
func (e *earmarker) forOwner(n *node, stays int) *mark {
	g, placed := n.owner.group, e.here[n.index]
	batches := e.queue.ofGroup[g.index]
	if len(batches) == 0 || stays == n.Total.CPUs {
		return nil
	}
	var first *batch
	if len(placed) > 0 && placed[0].batch.group == g {
		first = placed[0].batch
	}
	for _, b := range batches {
		if first != nil && !b.before(first) {
			break
		}
		if e.left[b.index] > 0 && e.canHost(n, b) {
			first = b
			break
		}
	}
	d := &e.decisions[n.index].Directive
	if first == nil {
		return nil
	}
	m := mark{first: first, own: true, hold: e.hold(n, first, func(b *batch) bool { return b.group == g && !first.before(b) })}
	m.guests = stays == 0 && e.left[first.index] > 0 && takesGuests(d)
	if !m.guests && !slices.ContainsFunc(batches, func(b *batch) bool { return first.before(b) && e.left[b.index] > 0 }) {
		return nil
	}
	return e.complete(m)
}

// hold is what the jobs in front take of a node's free cores. It is all of them if the first has jobs with no place,
// and nobody else is placed here.
func (e *earmarker) hold(n *node, first *batch, inFront func(*batch) bool) (hold pool.Resources) {
	shared := false
	for _, p := range e.here[n.index] {
		if inFront(p.batch) {
			hold = hold.Plus(n.takes(p.batch.Size).Times(p.jobs))
		} else {
			shared = true
		}
	}
	if !shared && e.left[first.index] > 0 {
		return pool.Resources{}
	}
	return hold
}

// forGuests marks the nodes of a class that their owners leave to guests.
func (e *earmarker) forGuests(class int, open []*node) {
	var waiting []*borrower
	var unplaced []mark
	picky := false
	for _, b := range e.queue.guests {
		to := e.borrowerOf(b, class)
		if to == nil || e.left[b.index] == 0 {
			continue
		}
		denied := to.gets < to.denied
		picky, unplaced = picky || b.Matches != nil, append(unplaced, mark{first: b, class: class, denied: denied, passes: denied && to.passesTiers()})
		if !slices.Contains(waiting, to) {
			waiting = append(waiting, to)
		}
	}
	slices.SortStableFunc(unplaced, compareMarks)
	firstOn := map[*Decision]int{}
	var busy []*node
	var tiers []int
	for _, n := range open {
		decision := e.decisions[n.index]
		at, found := firstOn[decision]
		if !found || picky {
			at = slices.IndexFunc(unplaced, func(m mark) bool { return e.admits(n, &decision.Directive, m.first) })
			firstOn[decision] = at
		}
		if at < 0 {
			continue
		}
		m := unplaced[at]
		if placed, before := e.placedBefore(n, m); before {
			m = placed
		} else if !m.denied {
			busy, tiers = append(busy, n), append(tiers, m.first.tier)
		}
		e.marks[n.index] = e.complete(m)
	}
	for i, b := range e.giveTurns(busy, tiers, waiting) {
		if b != nil {
			e.marks[busy[i].index] = e.complete(mark{first: b, turn: true, class: class})
		}
	}
}

func compareMarks(a, b mark) int {
	return cmp.Or(int(flags(b.passes)-flags(a.passes)), a.first.tier-b.first.tier, int(flags(b.denied)-flags(a.denied)))
}

// borrowerOf returns nil unless lent cores of the class admit the batch.
func (l *loans) borrowerOf(b *batch, class int) *borrower {
	if to := l.borrowers[b.group.classes[class].index]; to != nil && slices.Contains(to.batches, b) {
		return to
	}
	return nil
}

// placedBefore returns the mark for the guests that are placed on a node, if they go before those that have no place.
func (e *earmarker) placedBefore(n *node, unplaced mark) (m mark, before bool) {
	for _, p := range e.here[n.index] {
		b := p.batch
		to := e.borrowerOf(b, unplaced.class)
		if to == nil || b.group == n.owner.group && e.decisions[n.index].Directive.UnlimitedCPUs > 0 {
			continue
		}
		m = mark{first: b, class: unplaced.class, denied: to.denied > 0, passes: to.denied > 0 && to.passesTiers()}
		m.turn = !m.denied && to.target > 0
		m.hold = e.hold(n, b, func(other *batch) bool { return other.group == b.group && other.tier <= b.tier })
		return m, compareMarks(m, unplaced) <= 0
	}
	return mark{}, false
}

// behind names the waiting jobs that go after a mark's first, in the words of pool.Earmark.
func (e *earmarker) behind(m mark) pool.Names {
	var names []string
	if m.guests {
		names = append(names, pool.AllGuests)
	}
	for _, b := range e.queue.ofGroup[m.first.group.index] {
		if m.own && m.first.before(b) {
			names = append(names, b.priority.String()+":"+b.Tier)
		}
	}
	for _, b := range e.queue.guests {
		if m.own {
			break
		}
		switch to := e.borrowerOf(b, m.class); {
		case to == nil:
		case m.denied && (b.tier > m.first.tier || to.denied == 0 && (b.tier == m.first.tier || m.passes)):
			names = append(names, b.Group+"/"+b.Tier)
		case m.denied:
		case b.tier > m.first.tier:
			names = append(names, b.Tier)
		case m.turn && b.tier == m.first.tier && b.group != m.first.group && to.hungry:
			names = append(names, b.Group+"/"+b.Tier)
		}
	}
	slices.Sort(names)
	return pool.NamesOf(slices.Compact(names)...)
}
