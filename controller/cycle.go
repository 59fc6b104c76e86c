// Package controller decides how much each group lends and borrows. This package holds what its parts share.
//
// The packages plan, tuning, merit and allocation are pure: they have no store and no clock, and the server and the
// replay call the same ones. The others are services, each with its tables, routes and messages.
package controller

import (
	"slices"
	"time"

	"groupshare/controller/plan"
	"groupshare/internal/pool"
)

// Cycle is one plan, with what it was made from. Whoever receives one must not alter it.
type Cycle struct {
	Now time.Time
	// Snapshot has owners, classes and troubles filled in, and groups by their present names.
	Snapshot *pool.Snapshot
	plan.Policy
	Result plan.Result
	// Observe says that no node is told of the plan.
	Observe bool
}

// WithTerms returns the cycle as it would go on under other terms.
func (c Cycle) WithTerms(terms map[string]plan.Terms) *Cycle {
	c.Terms = terms
	c.Result = plan.Plan(c.Snapshot, &c.Policy, c.Result.State, c.Now)
	return &c
}

// SafeUntil returns when a run on the snapshot's node of some index must end, or can be reclaimed if it is a guest with
// no limit. It is zero for never.
func (c *Cycle) SafeUntil(node int, run *pool.Run) time.Time {
	d := &c.Result.Nodes[node].Directive
	if run.Limit != 0 || !run.Undeclared && !run.Preemptible || d.LongestWalltime == 0 || d.Owns(run.Group) {
		return run.Deadline()
	}
	loan := time.Duration(d.LongestWalltime) * time.Second
	if longest := c.Terms[d.Owner].LongestGuest; longest > 0 {
		loan = min(loan, longest)
	}
	return run.Start.Add(loan)
}

// Classes returns, by group, the sorted classes in which it has nodes.
func (c *Cycle) Classes() map[string][]string {
	classes := map[string][]string{}
	for i := range c.Snapshot.Nodes {
		n := &c.Snapshot.Nodes[i]
		if at, found := slices.BinarySearch(classes[n.Owner], n.Class); !found && n.Owner != "" {
			classes[n.Owner] = slices.Insert(classes[n.Owner], at, n.Class)
		}
	}
	return classes
}

// GroupsThatReserve finds the groups with a node that is, or can become, reserved for them.
// A group whose nodes have not been seen yet has the benefit of the doubt.
func (c *Cycle) GroupsThatReserve() map[string]bool {
	reserves := map[string]bool{}
	for i := range c.Snapshot.Nodes {
		owner := c.Snapshot.Nodes[i].Owner
		reserves[owner] = reserves[owner] || c.Result.Nodes[i].Cores.MinimumShare < c.Snapshot.Nodes[i].Total.CPUs
	}
	for name, group := range c.Config.Groups {
		if _, seen := reserves[name]; !seen {
			reserves[name] = group.OwnsNodes()
		}
	}
	return reserves
}
