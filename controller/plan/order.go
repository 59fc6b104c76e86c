package plan

import (
	"cmp"
	"slices"
	"time"

	"groupshare/internal/pool"
)

// batch is like waiting jobs that some node could run.
type batch struct {
	*pool.Waiting
	index    int
	group    *group
	tier     int
	priority pool.Priority
	// mayBorrow says that the jobs may run on some other group's node, and hosted that one of their own group's could run them.
	mayBorrow, hosted bool
}

func (b *batch) cores() int { return b.Count * b.Size.CPUs }

func (b *batch) is(job *pool.Job) bool {
	same := *job
	same.Group = b.Group
	return same == b.Job && b.group.isCalled(job.Group)
}

// before orders two of a group's batches on its own cores.
func (b *batch) before(other *batch) bool {
	return b.priority < other.priority || b.priority == other.priority && b.tier < other.tier
}

// queue is the waiting work that counts as demand.
type queue struct {
	batches []batch
	// ofGroup holds each group's batches, by priority, tier and age. guests holds those that may borrow, by tier and age.
	ofGroup [][]*batch
	guests  []*batch
	// waiting counts, by group and class, the waiting cores that those nodes could run.
	waiting []int
	// usage has the figures of the waiting jobs by group, and last of those with no group.
	usage    []pool.Usage
	heldBack []HeldBackState
}

// order finds the waiting work that could start, and sorts it.
func order(s *site) queue {
	q := queue{
		batches: make([]batch, 0, len(s.snapshot.Waiting)), ofGroup: make([][]*batch, len(s.groups)),
		waiting: make([]int, len(s.groupClasses)), usage: make([]pool.Usage, len(s.groups)+1),
	}
	held := s.findHeldBack()
	for i := range s.snapshot.Waiting {
		w := &s.snapshot.Waiting[i]
		g := s.byName[w.Group]
		possible := s.possible(w, g)
		if s.countWaiting(q.usage, g, w, possible); g == nil || w.Count <= 0 || !possible {
			continue
		}
		if state, found := held[s.kindOf(w.Job)]; found {
			if q.heldBack = append(q.heldBack, state); !s.reached(state.Until) {
				continue
			}
		}
		q.batches = append(q.batches, batch{Waiting: w, index: len(q.batches), group: g, tier: s.tierRank(w.Tier), priority: g.terms.Priorities[w.User]})
		b := &q.batches[len(q.batches)-1]
		for class := range g.classes {
			if c := &g.classes[class]; slices.ContainsFunc(c.nodes, func(n *node) bool { return s.canHost(n, b) }) {
				q.waiting[c.index] += b.cores()
				b.hosted = true
			}
		}
		b.mayBorrow = s.mayBorrow(&w.Job) && (!w.Homebound() || !b.hosted)
		if q.ofGroup[g.index] = append(q.ofGroup[g.index], b); b.mayBorrow {
			q.guests = append(q.guests, b)
		}
	}
	byTierAndAge := func(a, b *batch) int {
		return cmp.Or(a.tier-b.tier, a.Since.Compare(b.Since), b.Size.CPUs-a.Size.CPUs, cmp.Compare(a.Limit, b.Limit), a.index-b.index)
	}
	slices.SortFunc(q.guests, byTierAndAge)
	for _, batches := range q.ofGroup {
		slices.SortFunc(batches, func(a, b *batch) int { return cmp.Or(cmp.Compare(a.priority, b.priority), byTierAndAge(a, b)) })
	}
	return q
}

// tierRank is a tier's place in the order of service. An unknown tier goes last, as all do if the site does not order them.
func (s *site) tierRank(name string) int {
	for i := range s.config.Tiers {
		if s.config.Tiers[i].Name == name && s.config.HTCondor.OrderTiers {
			return i
		}
	}
	return len(s.config.Tiers)
}

// needsReserved reports whether a job was declared to have no limit, and so runs on no lent core unless it is preemptible.
func (s *site) needsReserved(j *pool.Job) bool {
	return !j.Undeclared && (j.Limit == 0 || s.unlimited != "" && j.Tier == s.unlimited)
}

func (s *site) mayBorrow(j *pool.Job) bool {
	if j.IsPreemptible() && slices.ContainsFunc(s.groups, func(g *group) bool { return g.terms.Preemptible }) {
		return true
	}
	return !s.needsReserved(j) && (!j.Undeclared || j.Restarts < pool.MostRestarts)
}

// possible reports whether any node could ever run the jobs.
func (s *site) possible(w *pool.Waiting, g *group) bool {
	if w.Matches != nil && len(w.Matches) == 0 || g == nil && s.config.Site.Enforce {
		return false
	}
	if g != nil {
		for _, n := range g.nodes {
			if w.CanRunOn(n.Node) {
				return true
			}
		}
	}
	anywhere := g == nil || s.mayBorrow(&w.Job)
	for i := range s.nodes {
		if n := &s.nodes[i]; (anywhere || n.owner == nil) && w.CanRunOn(n.Node) {
			return true
		}
	}
	return false
}

// canHost reports whether a node of the batch's own group could run its jobs, if it were recalled and empty.
func (s *site) canHost(n *node, b *batch) bool {
	if !n.usable() || !b.CanRunOn(n.Node) {
		return false
	}
	r := n.restriction
	if r == nil {
		return true
	}
	limit := int64(b.Limit / time.Second)
	if b.Undeclared {
		limit = s.longest
	}
	inTime := r.FinishBy.IsZero() || limit > 0 && !s.reached(r.FinishBy.Unix()-limit+1)
	return inTime && !r.Barred.Has(b.group.name)
}
