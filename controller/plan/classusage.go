package plan

import (
	"slices"

	"groupshare/internal/pool"
)

// tallyClasses is tally for each class, so that demand can be judged class by class. It gives nil for a pool of one class.
// A job that several classes could run waits in each of them.
func tallyClasses(s *site, decisions []*Decision, q queue) pool.ClassUsage {
	if len(s.classes) < 2 {
		return nil
	}
	all := make(pool.ClassUsage, len(s.classes))
	for class, name := range s.classes {
		all[name] = map[string]pool.Usage{}
		lenders := lendersOf(s, class)
		for _, g := range s.groups {
			c := &g.classes[class]
			u := pool.Usage{Waiting: q.waiting[c.index], Borrowed: c.borrowed}
			for _, n := range c.nodes {
				addNode(&u, n, decisions[n.index].Cores)
				u.OwnUse, u.Lent = u.OwnUse+n.own.CPUs, u.Lent+n.guests.CPUs
			}
			for _, b := range q.ofGroup[g.index] {
				if b.mayBorrow && lenders.couldRun(b) {
					u.WaitingToBorrow += b.cores()
				}
			}
			if u.Running = u.OwnUse + u.Borrowed; u != (pool.Usage{}) {
				all[name][g.name] = u
			}
		}
	}
	return all
}

// lenders is the usable nodes of one class, by the widest guest that they take without a GPU and with one.
// A job that suits no size is thus judged without a look at every node.
type lenders map[[2]pool.Resources][]*node

func lendersOf(s *site, class int) lenders {
	all := lenders{}
	for _, g := range s.groups {
		for _, n := range g.classes[class].nodes {
			widest := [2]pool.Resources{n.Widest, n.Widest}
			if n.guestsNeedGPU() {
				widest[0] = n.WithoutGPU
			}
			if n.usable() && !n.RefusesGuests {
				all[widest] = append(all[widest], n)
			}
		}
	}
	return all
}

func (l lenders) couldRun(b *batch) bool {
	for widest, nodes := range l {
		if widest[min(1, b.Size.GPUs)].Covers(b.Size) && slices.ContainsFunc(nodes, func(n *node) bool { return n.owner.group != b.group && b.CanRunOn(n.Node) }) {
			return true
		}
	}
	return false
}
