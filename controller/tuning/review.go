package tuning

import (
	"maps"
	"slices"

	"groupshare/controller"
	"groupshare/controller/plan"
)

// Change is what a review did to one group's agreement.
type Change struct {
	Group     string
	Agreement Agreement
	Outcome   Outcome
	// Proposal and the Nodes that it begins or ceases to lend are set for Proposed and Tuned.
	Proposal Proposal
	Nodes    []string
}

// Review judges the agreements that a cycle was planned by, and returns those that change, by group.
// A change that would move no node is not worth anybody's time, and is left out.
func (t *Tuner) Review(c *controller.Cycle, agreements map[string]Agreement) []Change {
	var changes []Change
	terms := maps.Clone(c.Terms)
	for _, group := range c.Config.GroupNames() {
		// Nodes that idle during a planned return were asked for, and say nothing of the ratio.
		underWay := func(r plan.Return) bool { return !r.From.After(c.Now) }
		changed := terms[group]
		if c.Config.Groups[group].Retired || slices.ContainsFunc(changed.Returns, underWay) {
			continue
		}
		agreement, outcome, proposal := t.judge(group, agreements[group], c.Now)
		if outcome == Proposed || outcome == Tuned {
			changed.Ratio = proposal.To
			terms[group] = changed
		}
		if outcome != Unchanged {
			changes = append(changes, Change{Group: group, Agreement: agreement, Outcome: outcome, Proposal: proposal})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	moved := nodesMoved(c.WithTerms(c.Terms), c.WithTerms(terms))
	for i := range changes {
		changes[i].Nodes = moved[changes[i].Group]
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Outcome != Withdrawn && len(c.Nodes) == 0 })
}

// nodesMoved returns, by group, the nodes of which the ratio reaches more cores in one of two plans.
func nodesMoved(before, after *controller.Cycle) map[string][]string {
	moved := map[string][]string{}
	for i, decision := range after.Result.Nodes {
		if n := &after.Snapshot.Nodes[i]; decision.Cores.Kept != before.Result.Nodes[i].Cores.Kept {
			moved[n.Owner] = append(moved[n.Owner], n.Name)
		}
	}
	return moved
}
