package plan

import (
	"cmp"
	"slices"
	"time"

	"groupshare/internal/pool"
)

// batch is waiting jobs that some node could run.
type batch struct {
	*pool.Waiting
	group *group
	tier  int
	// mayBorrow says that the jobs may run on lent nodes, as those of the tier with no limit may not.
	mayBorrow bool
	// left is how many of the jobs recall has not yet found a place for, and unplaced how many found no free one.
	left, unplaced int
	// served says that they all fit on the group's reserved nodes as these are now.
	served bool
}

func (b *batch) cores() int { return b.Count * b.Size.CPUs }

// gatherDemand sorts the waiting jobs by group, oldest first, and leaves out those that can never run.
func (p *Planner) gatherDemand() {
	p.batches, p.borrowersWait = p.batches[:0], false
	for i := range p.snapshot.Waiting {
		w := &p.snapshot.Waiting[i]
		g := p.groupCalled(w.Group)
		possible := p.possible(w, g)
		if p.countWaiting(g, w, possible); g != nil && w.Count > 0 && possible {
			p.batches = append(p.batches, batch{Waiting: w, group: g, tier: p.tierRank(w.Tier), mayBorrow: p.mayBorrow(w)})
		}
	}
	for i := range p.batches {
		b := &p.batches[i]
		b.group.batches = append(b.group.batches, b)
		p.borrowersWait = p.borrowersWait || b.mayBorrow
	}
	for _, g := range p.groups {
		slices.SortStableFunc(g.batches, func(a, b *batch) int {
			return cmp.Or(a.Since.Compare(b.Since), a.tier-b.tier, b.Size.CPUs-a.Size.CPUs, cmp.Compare(a.Limit, b.Limit))
		})
	}
}

func (p *Planner) mayBorrow(w *pool.Waiting) bool {
	return w.Limit > 0 && (p.unlimited == "" || w.Tier != p.unlimited)
}

func (p *Planner) possible(w *pool.Waiting, g *group) bool {
	suits := func(n *node) bool { return w.CanRunOn(n.Node) }
	switch {
	case w.Matches != nil && len(w.Matches) == 0, g == nil && p.config.Site.Enforce:
		return false
	case g == nil:
	case slices.ContainsFunc(g.nodes, suits):
		return true
	case !p.mayBorrow(w):
		return slices.ContainsFunc(p.unmanaged, suits)
	}
	for i := range p.nodes {
		if suits(&p.nodes[i]) {
			return true
		}
	}
	return false
}

// canHost reports whether a node of the batch's own group could run its jobs, if it were recalled and empty.
func (p *Planner) canHost(n *node, b *batch) bool {
	if n.standing == unavailable || n.Trouble != "" || !b.mayBorrow && n.standing == minimum || !b.CanRunOn(n.Node) {
		return false
	}
	r := n.restriction
	if r == nil {
		return true
	}
	inTime := r.FinishBy.IsZero() || b.Limit > 0 && !p.reached(r.FinishBy.Unix()-int64(b.Limit/time.Second)+1)
	return inTime && !r.Barred.Has(b.group.name)
}

// listGuests gathers the demand that may borrow.
func (p *Planner) listGuests() {
	p.guests = p.guests[:0]
	for _, g := range p.groups {
		for _, b := range g.batches {
			if b.mayBorrow {
				p.guests = append(p.guests, b)
			}
		}
	}
	slices.SortStableFunc(p.guests, func(a, b *batch) int { return a.tier - b.tier })
}
