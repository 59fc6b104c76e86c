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
	// Proposal, and the Nodes of which it begins or ceases to lend some Cores, are set for Proposed and Tuned.
	Proposal Proposal
	Nodes    []string
	Cores    int
}

// Review judges the agreements that a cycle was planned by, class by class, and returns those that change.
// A group has one change at most. One that would move no core is not worth anybody's time, and is left out.
func (t *Tuner) Review(c *controller.Cycle, agreements map[string]Agreement) []Change {
	t.Heed(c.Terms)
	var changes []Change
	terms, classes := maps.Clone(c.Terms), c.Classes()
	for _, group := range c.Config.GroupNames() {
		// Cores that idle during a planned return were asked for, and say nothing of the ratio.
		underWay := func(r plan.Return) bool { return !r.From.After(c.Now) }
		if c.Config.Groups[group].Retired || slices.ContainsFunc(terms[group].Returns, underWay) {
			continue
		}
		for _, s := range subjects(c, group, classes[group], agreements[group]) {
			agreement, outcome, proposal := t.judge(s, agreements[group], c.Now)
			if outcome == Proposed || outcome == Tuned {
				terms[group] = withRatio(terms[group], s.class, proposal.To)
			}
			if outcome != Unchanged {
				changes = append(changes, Change{Group: group, Agreement: agreement, Outcome: outcome, Proposal: proposal})
			}
		}
	}
	if len(changes) == 0 {
		return nil
	}
	countMoved(changes, c.WithTerms(c.Terms), c.WithTerms(terms))
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Outcome != Withdrawn && c.Cores == 0 })
	return slices.CompactFunc(changes, func(a, b Change) bool { return a.Group == b.Group })
}

// subject is one ratio that can be judged.
type subject struct {
	// demand names the window to judge it by.
	demand groupClass
	// class is empty for the group's ratio.
	class string
}

// subjects has the group's own ratio for a group of one class, or of none.
func subjects(c *controller.Cycle, group string, classes []string, a Agreement) (all []subject) {
	for _, class := range classes {
		s := subject{demand: groupClass{group: group}}
		if c.Result.ClassUsage != nil {
			s.demand.class = class
		}
		if len(classes) > 1 || a.HasOwn(class) {
			s.class = class
		}
		all = append(all, s)
	}
	if all == nil {
		return []subject{{demand: groupClass{group: group}}}
	}
	return all
}

func withRatio(terms plan.Terms, class string, ratio int) plan.Terms {
	if class == "" {
		terms.Ratio = ratio
		return terms
	}
	ratios := map[string]int{}
	maps.Copy(ratios, terms.ClassRatios)
	ratios[class], terms.ClassRatios = ratio, ratios
	return terms
}

// countMoved gives each change the cores that its ratio reaches in only one of two plans.
func countMoved(changes []Change, before, after *controller.Cycle) {
	byRatio := map[groupClass]*Change{}
	for i := range changes {
		if c := &changes[i]; c.Outcome != Withdrawn {
			byRatio[groupClass{c.Group, c.Proposal.Class}] = c
		}
	}
	net := map[*Change]int{}
	for i, decision := range after.Result.Nodes {
		n, moved := &after.Snapshot.Nodes[i], decision.Cores.Kept-before.Result.Nodes[i].Cores.Kept
		for _, class := range []string{"", n.Class} {
			if c := byRatio[groupClass{n.Owner, class}]; c != nil && moved != 0 {
				net[c] += moved
				c.Nodes, c.Cores = append(c.Nodes, n.Name), max(net[c], -net[c])
				break
			}
		}
	}
}
