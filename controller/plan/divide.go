package plan

// divide splits an estate's healthy nodes, which all start as kept, into the guarantee, the minimum share
// and the ratio, in that order of precedence.
func (p *Planner) divide(e *estate) {
	if e.healthyCores == 0 {
		return
	}
	p.fill(e, quota{
		from: kept, to: guaranteed, size: e.guarantee(), inNodes: true,
		stays: func(n *node) bool {
			return (n.named || e.named == 0 && n.was.standing == guaranteed) && !p.impaired(n)
		},
		rank: p.guaranteeRank,
	})
	least := p.config.Site.MinimumShare
	taken := p.fill(e, quota{
		from: kept, to: minimum, size: e.healthyCores * least / 100,
		stays: func(n *node) bool { return n.was.standing == minimum && n.endlessCores == 0 },
		rank:  minimumRank,
	})
	p.fill(e, quota{
		from: kept, to: lent, size: e.healthyCores*max(least, e.group.terms.Ratio)/100 - taken,
		stays: func(n *node) bool { return n.was.standing.isLent() && !tiedUp(n) },
		rank:  lendingRank,
	})
}

// guarantee is how many nodes stay reserved. A share counts the unhealthy nodes too, so that they are replaced.
func (e *estate) guarantee() int {
	g := e.group.config.Guarantee
	return max(e.named, g.Count, (len(e.nodes)*g.Percent+99)/100)
}

// impaired reports whether a restriction keeps some of the owner's usual jobs off a node.
func (p *Planner) impaired(n *node) bool {
	r := n.restriction
	if r == nil {
		return false
	}
	return r.Barred.Has(n.estate.group.name) || !n.named && !r.FinishBy.IsZero() && p.reached(r.FinishBy.Unix()-p.longest)
}

// guaranteeRank prefers the nodes that the owner would have to itself soonest.
func (p *Planner) guaranteeRank(n *node) rank {
	was := n.was.standing
	return rank{
		flags(p.impaired(n), !n.named, was != guaranteed, was == minimum, was.isLent() && !n.was.held),
		n.guestsEnd(),
		-int64(n.endlessCores + n.ownCores),
	}
}

// minimumRank avoids jobs with no limit, which would keep a node from being lent in fact.
func minimumRank(n *node) rank {
	was := n.was.standing
	return rank{
		flags(n.endlessCores > 0, was != minimum, !was.isLent(), n.was.held),
		int64(n.endlessCores + n.ownCores),
		-int64(n.index),
	}
}

// tiedUp reports whether a job with no limit stayed behind on a node that is lent again.
// A kept node without one then takes its place.
func tiedUp(n *node) bool { return n.endlessCores > 0 && !n.was.held }

// lendingRank prefers the nodes that are lent already, and of those the ones that would take longest to get back.
func lendingRank(n *node) rank {
	return rank{
		flags(tiedUp(n), !n.was.standing.isLent(), n.was.held),
		-n.guestsEnd(),
		int64(n.endlessCores+n.ownCores)<<32 - int64(n.index),
	}
}

// quota asks for nodes of one standing to be given another.
type quota struct {
	from, to standing
	// size is in cores, unless inNodes is set. It is never exceeded.
	size    int
	inNodes bool
	// stays tells the nodes that met the quota last time and still suit it. They must be the first in rank.
	stays func(*node) bool
	rank  func(*node) rank
}

func (q *quota) cost(n *node) int {
	if q.inNodes {
		return 1
	}
	return n.Total.CPUs
}

// fill meets a quota with whole nodes, and returns how much of it they cover.
func (p *Planner) fill(e *estate, q quota) int {
	if q.size <= 0 {
		return 0
	}
	// Mostly the same nodes meet it again, and nothing need be sorted.
	left := q.size
	for _, n := range e.nodes {
		if n.standing == q.from && q.stays(n) {
			n.standing = q.to
			left -= q.cost(n)
		}
	}
	if left == 0 {
		return q.size
	}
	if left < 0 {
		left = q.size
		for _, n := range e.nodes {
			if n.standing == q.to {
				n.standing = q.from
			}
		}
	}
	fits := func(n *node) bool { return n.standing == q.from && q.cost(n) <= left }
	for _, candidate := range p.best(e.nodes, fits, q.rank) {
		if fits(candidate.node) {
			candidate.standing = q.to
			left -= q.cost(candidate.node)
		}
	}
	return q.size - left
}
