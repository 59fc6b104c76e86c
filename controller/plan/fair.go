package plan

import (
	"cmp"
	"slices"

	"groupshare/internal/pool"
)

// borrower is a group that waits for lent nodes of one class.
type borrower struct {
	*estate
	weight float64
	// batches are its waiting jobs that those nodes admit, and waiting is their cores.
	batches []*batch
	waiting int
	// tier is the shortest among them.
	tier int
	// share is its part of the cores on offer. It is hungry if it wants more than that.
	share  float64
	hungry bool
	// target is the share, corrected for what it has had too little or too much of.
	target float64
	// turns counts the cores that it has or will get, and unserved the waiting cores with no free core in sight.
	turns    float64
	unserved int
	// guests is the list for a node on which it has the turn.
	guests pool.Names
}

func (b *borrower) demand() float64 { return float64(b.borrowed + b.waiting) }

// shareFairly divides a class's lent nodes by weight while several groups wait for them.
// Each node is one borrower's turn, and refuses the others that want more than their share.
func (p *Planner) shareFairly(class int) {
	if p.policy.Weights == nil || !slices.ContainsFunc(p.guests, func(b *batch) bool { return b.group != p.guests[0].group }) {
		return
	}
	m := &p.market
	if m.gather(p, class); len(m.borrowers) < 2 || !m.setShares() {
		return
	}
	m.setTargets()
	m.giveFree()
	m.giveBusy()
	m.announce()
}

// market is the nodes of one class that take guests, and the groups that wait for them.
type market struct {
	*Planner
	// withheld are the nodes that have guests, but take no more.
	nodes, withheld []*node
	borrowers       []borrower
	// byGroup is indexed by a group's place, and is nil for one that does not wait.
	byGroup []*borrower
	// neediest is the borrowers in order of how little of their target they have.
	neediest []*borrower
	text     []byte
}

func (m *market) gather(p *Planner, class int) {
	m.Planner, m.withheld, m.borrowers = p, m.withheld[:0], m.borrowers[:0]
	m.nodes = slices.Grow(m.nodes[:0], len(p.managed))
	for _, n := range p.managed {
		switch {
		case n.estate.class != class:
		case !n.makesRoom && !n.setAside && p.guestWalltime(n) > 0:
			m.nodes = append(m.nodes, n)
		case n.guestCores > 0:
			m.withheld = append(m.withheld, n)
		}
	}
	for _, g := range p.groups {
		b := borrower{estate: &g.estates[class], weight: max(p.policy.Weights[g.name], leastWeight), tier: len(p.config.Tiers)}
		for _, batch := range g.batches {
			welcomes := func(n *node) bool { return n.estate.group != g && p.admits(n, batch) }
			if batch.mayBorrow && !batch.served && slices.ContainsFunc(m.nodes, welcomes) {
				b.batches = append(b.batches, batch)
				b.waiting, b.tier = b.waiting+batch.cores(), min(b.tier, batch.tier)
			}
		}
		if b.waiting > 0 {
			m.borrowers = append(m.borrowers, b)
		}
	}
	m.byGroup, m.neediest = resized(m.byGroup, len(p.groups)), m.neediest[:0]
	clear(m.byGroup)
	for i := range m.borrowers {
		b := &m.borrowers[i]
		m.byGroup[b.group.place], m.neediest = b, append(m.neediest, b)
	}
}

// leastWeight stands in for a missing weight, so that such a group still gets what the others leave.
const leastWeight = 1e-6

// setShares divides by weight what the borrowers have and what is free. A group that wants less than its part
// leaves the rest to the others. It reports whether any wants more.
func (m *market) setShares() (contended bool) {
	var cores, weights float64
	for _, n := range m.nodes {
		cores += float64(n.Free.CPUs)
	}
	for _, b := range m.neediest {
		cores += float64(b.borrowed)
		weights += b.weight
	}
	slices.SortStableFunc(m.neediest, func(a, b *borrower) int {
		return cmp.Compare(a.demand()/a.weight, b.demand()/b.weight)
	})
	for _, b := range m.neediest {
		b.share = min(b.demand(), cores*b.weight/max(weights, b.weight))
		b.hungry = b.share < b.demand() && b.denied == 0
		contended = contended || b.hungry
		cores -= b.share
		weights -= b.weight
	}
	return contended
}

// How a borrower is repaid for what whole nodes cannot divide, in units of the guests' mean age:
// over how long, and how much is remembered.
const (
	repaidOver = 2
	owedAtMost = 20
	// leastAge, in seconds, keeps the correction steady when the guests have only just started.
	leastAge = 3
)

// setTargets moves each share by up to a node, to repay what the borrower is owed. The pace follows the guests'
// age, so that turns change about as often as jobs end, whether that takes seconds or days.
func (m *market) setTargets() {
	var nodeCores, ages, runs, borrowed, shares float64
	for _, n := range m.nodes {
		nodeCores = max(nodeCores, float64(n.Total.CPUs))
		if n.guestCores > 0 {
			ages += float64(m.now - n.Runs[0].Start.Unix())
			runs++
		}
	}
	pace := max(leastAge, ages/max(1, runs))
	for _, b := range m.neediest {
		borrowed += float64(b.borrowed)
		shares += b.share
	}
	for _, b := range m.neediest {
		b.target = b.share
		if b.hungry {
			// Cores that idle between two jobs are owed to nobody.
			if !m.snapshot.Stale && shares > 0 {
				b.next.Short = b.share*borrowed/shares - float64(b.borrowed)
			}
			most := nodeCores * max(owedAtMost*pace, float64(seconds(m.settings.Lease)))
			b.next.Owed = clamp(b.was.Owed+b.was.Short*float64(m.elapsed), most)
			b.target = max(0, b.share+clamp(b.next.Owed/(repaidOver*pace), nodeCores))
		}
		b.unserved = b.waiting
	}
	m.reached(m.now + int64(pace))
	slices.SortStableFunc(m.neediest, func(a, b *borrower) int {
		return cmp.Compare(float64(a.borrowed+1)*b.target, float64(b.borrowed+1)*a.target)
	})
}

func clamp(x, most float64) float64 { return max(-most, min(x, most)) }
