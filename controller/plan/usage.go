package plan

import "groupshare/internal/pool"

func (p *Planner) usageOf(g *group) *pool.Usage {
	if g == nil {
		return &p.noGroup
	}
	return &g.usage
}

// countUse books a running job to its group, and to the owner of its node. Either may be nil.
func (p *Planner) countUse(g, owner *group, cores int) {
	p.usageOf(g).Running += cores
	switch {
	case owner == nil:
	case g == nil:
		owner.usage.NoGroupUse += cores
	case g == owner:
		owner.usage.OwnUse += cores
	default:
		owner.usage.Lent += cores
		g.usage.Borrowed += cores
	}
}

func (p *Planner) countWaiting(g *group, w *pool.Waiting, possible bool) {
	u := p.usageOf(g)
	if !possible {
		u.UnrunnableJobs += w.Count
		return
	}
	u.Waiting += w.Count * w.Size.CPUs
	u.WaitingJobs += w.Count
	if g != nil && p.mayBorrow(w) {
		u.WaitingToBorrow += w.Count * w.Size.CPUs
	}
}

// tally counts each group's cores by mode.
func (p *Planner) tally() {
	if p.result.Usage == nil {
		p.result.Usage = make(map[string]pool.Usage, len(p.groups))
	}
	clear(p.result.Usage)
	for _, g := range p.groups {
		for _, n := range g.nodes {
			n.addTo(&g.usage)
		}
		p.result.Usage[g.name] = g.usage
	}
	if p.noGroup != (pool.Usage{}) {
		p.result.Usage[pool.NoGroup] = p.noGroup
	}
}

func (n *node) addTo(u *pool.Usage) {
	cores, idle := n.Total.CPUs, max(0, n.Free.CPUs+n.ClaimedIdle-n.backfillCores)
	u.Owned += cores
	switch {
	case n.standing == unavailable || n.Trouble != "":
		u.Unavailable += cores
	case n.open():
		u.Shared += cores
		u.IdleShared += idle
	default:
		u.Reserved += cores
		u.IdleReserved += idle
		switch {
		case n.standing == guaranteed:
			u.Guaranteed += cores
		case n.returned:
			u.Returned += cores
		case n.held:
			u.Recalled += cores
		}
	}
}
