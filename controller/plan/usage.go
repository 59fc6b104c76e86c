package plan

import "groupshare/internal/pool"

// countUse books a running job to its group, and to the owner of its node. Either may be nil.
func (s *site) countUse(g, owner *group, cores int) {
	if g == nil {
		s.noGroup.Running += cores
	} else {
		g.use.Running += cores
	}
	switch {
	case owner == nil:
	case g == nil:
		owner.use.NoGroupUse += cores
	case g == owner:
		owner.use.OwnUse += cores
	default:
		owner.use.Lent += cores
		g.use.Borrowed += cores
	}
}

// countWaiting books waiting jobs to their group's entry, or to the last if they have none.
func (s *site) countWaiting(usage []pool.Usage, g *group, w *pool.Waiting, possible bool) {
	u := &usage[len(usage)-1]
	if g != nil {
		u = &usage[g.index]
	}
	if !possible {
		u.UnrunnableJobs += w.Count
		return
	}
	u.Waiting += w.Count * w.Size.CPUs
	u.WaitingJobs += w.Count
	if g != nil && s.mayBorrow(&w.Job) {
		u.WaitingToBorrow += w.Count * w.Size.CPUs
	}
}

// tally counts each group's cores by mode and by use.
func tally(s *site, decisions []*Decision, q queue) map[string]pool.Usage {
	usage := make(map[string]pool.Usage, len(s.groups))
	for _, g := range s.groups {
		u := withWaiting(g.use, q.usage[g.index])
		for _, n := range g.nodes {
			addNode(&u, n, decisions[n.index].Cores)
		}
		usage[g.name] = u
	}
	if u := withWaiting(s.noGroup, q.usage[len(s.groups)]); u != (pool.Usage{}) {
		usage[pool.NoGroup] = u
	}
	return usage
}

func withWaiting(u, waiting pool.Usage) pool.Usage {
	u.Waiting, u.WaitingJobs, u.WaitingToBorrow, u.UnrunnableJobs = waiting.Waiting, waiting.WaitingJobs, waiting.WaitingToBorrow, waiting.UnrunnableJobs
	return u
}

func addNode(u *pool.Usage, n *node, cores Cores) {
	if u.Owned += n.Total.CPUs; !n.usable() {
		u.Unavailable += n.Total.CPUs
		return
	}
	shared := cores.Shared()
	u.Shared, u.Reserved = u.Shared+shared, u.Reserved+n.Total.CPUs-shared
	u.Guaranteed, u.Recalled, u.Returned = u.Guaranteed+cores.Guaranteed, u.Recalled+cores.Recalled, u.Returned+cores.Returned
	// The idle cores of a split node are shared as far as guests could still take them.
	idle := max(0, n.Free.CPUs+n.ClaimedIdle-n.backfill)
	idleShared := min(idle, max(0, shared-n.guests.CPUs))
	u.IdleShared, u.IdleReserved = u.IdleShared+idleShared, u.IdleReserved+idle-idleShared
}
