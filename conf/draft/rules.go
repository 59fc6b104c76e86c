package draft

import (
	"cmp"
	"context"
	"slices"
	"time"

	"groupshare/internal/htcondor"
)

// nodePatience is how long all the nodes together may take to say where their rules stand.
const nodePatience = 20 * time.Second

// Rule is a clause of some nodes' own policy that favours some jobs: one of START that refuses a stranger, or RANK.
type Rule struct {
	Setting string
	htcondor.Clause
	Nodes []string
	// Origin is the file and line that have it on the first node, if that is known.
	Origin string
}

// ReadRules asks the pool.
func ReadRules(ctx context.Context, tools *htcondor.Tools) ([]Rule, error) {
	answer, err := tools.Admit(ctx, []htcondor.Probe{{User: "groupshare-probe"}})
	if err != nil {
		return nil, err
	}
	installations, err := tools.Installations(ctx)
	if err != nil {
		return nil, err
	}
	var rules []Rule
	add := func(setting string, clause htcondor.Clause, nodes ...string) {
		i := slices.IndexFunc(rules, func(r Rule) bool {
			return r.Setting == setting && r.Text == clause.Text && slices.Equal(r.Comparisons, clause.Comparisons)
		})
		if i >= 0 {
			rules[i].Nodes = append(rules[i].Nodes, nodes...)
		} else if slices.ContainsFunc(clause.Comparisons, func(c htcondor.Comparison) bool { return !c.Negated }) {
			rules = append(rules, Rule{Setting: setting, Clause: clause, Nodes: slices.Clone(nodes)})
		}
	}
	for _, kind := range answer.Kinds {
		for _, refusing := range kind.Refusals(0, func(int) bool { return true }) {
			add("START", kind.Start[refusing], kind.Nodes...)
		}
	}
	installed := map[string]htcondor.Installation{}
	for _, i := range installations {
		if i.Role == "execute" {
			installed[i.Host] = i
			add("RANK", htcondor.ReadClause(i.Rank), i.Host)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, nodePatience)
	defer cancel()
	for i := range rules {
		r := &rules[i]
		r.Nodes = sortedSet(r.Nodes)
		r.Origin = tools.Origin(ctx, installed[r.Nodes[0]], r.Setting, r.Text)
	}
	slices.SortFunc(rules, func(a, b Rule) int {
		return cmp.Or(cmp.Compare(b.Setting, a.Setting), cmp.Compare(a.Nodes[0], b.Nodes[0]), cmp.Compare(a.Text, b.Text))
	})
	return rules, nil
}
