package lending

import (
	"groupshare/controller/plan"
	"groupshare/internal/pool"
)

// Pool is the last cycle: what Plan was given, and what it made of it. The zero value knows no nodes.
type Pool struct {
	Snapshot *pool.Snapshot
	Policy   plan.Policy
	Result   plan.Result
}

// foresee plans the last snapshot again, under the present config and the stored terms as edit alters them.
func (b Book) foresee(edit func(map[string]plan.Terms)) (Pool, error) {
	if b.Pool.Snapshot == nil {
		return Pool{}, nil
	}
	p := b.Pool
	terms, err := b.PlanTerms()
	if err != nil {
		return Pool{}, err
	}
	if edit != nil {
		edit(terms)
	}
	p.Policy.Config, p.Policy.Terms = b.Config, terms
	p.Result = plan.Plan(p.Snapshot, &p.Policy, p.Result.State, b.Now)
	return p, nil
}

// nodesMoved returns, by group, the nodes that other ratios would begin or cease to lend.
func (b Book) nodesMoved(ratios map[string]int) (map[string][]string, error) {
	before, err := b.foresee(nil)
	if err != nil {
		return nil, err
	}
	after, err := b.foresee(func(terms map[string]plan.Terms) {
		for group, ratio := range ratios {
			t := terms[group]
			t.Ratio = ratio
			terms[group] = t
		}
	})
	moved := map[string][]string{}
	for i, decision := range after.Result.Nodes {
		if n := &after.Snapshot.Nodes[i]; (decision.Role == plan.Kept) != (before.Result.Nodes[i].Role == plan.Kept) {
			moved[n.Owner] = append(moved[n.Owner], n.Name)
		}
	}
	return moved, err
}

// ceilings holds, by group, the least ratio that lends all that the guarantee leaves in every class.
type ceilings map[string]int

// of gives no limit for a group with no healthy node in sight: Plan keeps the guarantee whatever the ratio.
func (c ceilings) of(group string) int {
	if ceiling, known := c[group]; known {
		return ceiling
	}
	return 100
}

func (p Pool) ceilings() ceilings {
	type estate struct{ group, class string }
	healthy, lendable := map[estate]int{}, map[estate]int{}
	for i, decision := range p.Result.Nodes {
		n := &p.Snapshot.Nodes[i]
		switch e := (estate{n.Owner, n.Class}); decision.Role {
		case plan.Cordoned, plan.Unhealthy, plan.Unmanaged:
		case plan.Guaranteed:
			healthy[e] += n.Total.CPUs
		default:
			healthy[e] += n.Total.CPUs
			lendable[e] += n.Total.CPUs
		}
	}
	c := ceilings{}
	for e, cores := range healthy {
		if cores > 0 {
			c[e.group] = max(c[e.group], (100*lendable[e]+cores-1)/cores)
		}
	}
	return c
}
