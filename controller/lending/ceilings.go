package lending

import (
	"groupshare/controller"
	"groupshare/controller/plan"
)

// ceilings holds, by group and class, the cores of its healthy nodes and the guaranteed part of them.
type ceilings map[string]map[string]healthyCores

type healthyCores struct{ all, guaranteed int }

func ceilingsOf(c *controller.Cycle) ceilings {
	if c == nil {
		return nil
	}
	all := ceilings{}
	for i, decision := range c.Result.Nodes {
		n := &c.Snapshot.Nodes[i]
		if all[n.Owner] == nil {
			all[n.Owner] = map[string]healthyCores{}
		}
		sum := all[n.Owner][n.Class]
		all[n.Owner][n.Class] = healthyCores{sum.all + decision.Cores.Guaranteed + beyondGuarantee(decision.Cores), sum.guaranteed + decision.Cores.Guaranteed}
	}
	return all
}

// of returns the least ratio that lends all that the guarantee leaves in a class, or for "" in every class.
// It gives no limit with no healthy node in sight: Plan keeps the guarantee whatever the ratio.
func (c ceilings) of(group, class string) int {
	ceiling := -1
	for name, cores := range c[group] {
		if cores.all > 0 && (class == "" || class == name) {
			ceiling = max(ceiling, (100*(cores.all-cores.guaranteed)+cores.all-1)/cores.all)
		}
	}
	if ceiling < 0 {
		return 100
	}
	return ceiling
}

func beyondGuarantee(c plan.Cores) int { return c.Kept + c.Returned + c.Recalled + c.Shared() }
