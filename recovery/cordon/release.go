package cordon

import (
	"slices"
	"time"
)

// Release says which cordons to lift. By default those are the admins' orders that are in force, and the cordons
// whose problem is gone or no longer mentioned.
type Release struct {
	// Planned lifts maintenance that has not started, and nothing else.
	Planned bool
	// Order lifts the cordons of that one order, planned or in force, and nothing else.
	Order string
	// Force also lifts what a monitor still reports, until its next report, and the orders that would be spared.
	Force bool
	// Named says that each node was named by itself, and not by a glob or a range.
	Named   bool
	Why, By string
}

// Release lifts cordons of nodes from Select, and forgives their failures. It returns the nodes that it changed, and
// those on which it spared an order: whoever sweeps over more nodes than another admin's order holds has not meant it.
func (b *Book) Release(nodes []string, release Release, now time.Time) (changed, spared []string) {
	holds := map[string]int{}
	for _, node := range nodes {
		for _, c := range b.record(node).Cordons {
			holds[c.order()]++
		}
	}
	meant := func(c *cordon) bool {
		return release.Force || release.Named || release.Order != "" || c.automatic() || c.By == release.By || holds[c.order()] >= len(nodes)
	}
	for _, node := range nodes {
		r := b.record(node)
		for _, c := range slices.Clone(r.Cordons) {
			switch {
			case !b.concerns(release, c, now):
			case !meant(c):
				spared = append(spared, node)
			default:
				changed = append(changed, node)
				if c.State != Planned && release.Order == "" {
					r.Failures = 0
				}
				b.lift(r, c, clip(release.Why, maxMessage), release.By, now)
			}
		}
	}
	b.settle(now)
	return slices.Compact(changed), slices.Compact(spared)
}

func (b *Book) concerns(release Release, c *cordon, now time.Time) bool {
	switch {
	case release.Order != "":
		return c.order() == release.Order
	case release.Planned || c.State == Planned:
		return release.Planned && c.State == Planned
	}
	return release.Force || !c.automatic() || !c.failing() || repeats(c.Source) && b.stale(c, now)
}

// Ordered returns, sorted, the nodes that an order holds.
func (b *Book) Ordered(order string) (nodes []string) {
	for _, r := range b.sorted() {
		if r.any(func(c *cordon) bool { return c.order() == order }) {
			nodes = append(nodes, r.name)
		}
	}
	return nodes
}
