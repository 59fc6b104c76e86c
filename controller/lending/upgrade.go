package lending

import (
	"fmt"
	"slices"

	"groupshare/controller"
	"groupshare/controller/plan"
	"groupshare/internal/format/prose"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// wholeNodeRatios lists the groups whose ratios were agreed when only whole nodes were lent, until their owners have
// been told what they lend now. The migration from format 1 fills it.
var wholeNodeRatios = store.Table[bool]("ratios-of-whole-nodes")

// tellOfSplitNodes tells each such group once, as soon as its nodes are in sight, if its ratio lends more cores than it did.
func (b Book) tellOfSplitNodes() error {
	var whole, split map[string]int
	for _, stored := range wholeNodeRatios.KeysAfter(b.Tx, "") {
		group := b.Config.Canonical(stored)
		usage := b.Cycle.Result.Usage[group]
		inSight := usage.Reserved+usage.Shared > 0
		if !inSight && b.active(group) && b.Config.Groups[group].OwnsNodes() {
			continue
		}
		if err := wholeNodeRatios.Delete(b.Tx, stored); err != nil {
			return err
		}
		if inSight && whole == nil {
			whole, split = lentCores(b.Cycle, true), lentCores(b.Cycle, false)
		}
		if split[group] <= whole[group] {
			continue
		}
		detail := fmt.Sprintf("with the ratio unchanged, it now lends %s in place of %d", prose.Count(split[group], "core"), whole[group])
		if err := b.audit(Change{By: itself, Group: group, Action: "split-nodes", Detail: detail, Why: "a node can now be lent in part"}); err != nil {
			return err
		}
		body := fmt.Sprintf("groupshare used to lend only whole nodes, so it rounded your guarantee up and your ratio down. It can now lend a part "+
			"of a node. Your ratio stays at %d%% and your guarantee at %v, but with the site's minimum share of %d%% they now lend %s, where "+
			"they lent %d. That holds for each node once it has been upgraded. Nothing is needed from you. To lend less:",
			b.Cycle.Terms[group].Ratio, b.Config.Groups[group].Guarantee, b.Config.Site.MinimumShare, prose.Count(split[group], "core"), whole[group])
		if err := b.tell(group, detail, prose.Wrap(body)+"\n\n    groupshare ratio "+group+" PERCENT\n"); err != nil {
			return err
		}
	}
	return nil
}

// lentCores returns, by group, what its ratio would lend of an idle pool whose nodes were all lent whole, or all by the core.
func lentCores(c *controller.Cycle, whole bool) map[string]int {
	idle := pool.Snapshot{Nodes: slices.Clone(c.Snapshot.Nodes)}
	for i := range idle.Nodes {
		n := &idle.Nodes[i]
		n.Older, n.Runs, n.Free = whole, nil, n.Total
	}
	policy := plan.Policy{Config: c.Config, Restrictions: c.Restrictions, Terms: map[string]plan.Terms{}}
	for group, t := range c.Terms {
		policy.Terms[group] = plan.Terms{Ratio: t.Ratio, ClassRatios: t.ClassRatios}
	}
	lent := map[string]int{}
	for group, usage := range plan.Plan(&idle, &policy, plan.State{}, c.Now).Usage {
		lent[group] = usage.Shared
	}
	return lent
}
