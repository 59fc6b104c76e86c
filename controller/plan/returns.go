package plan

import (
	"cmp"
	"slices"
	"time"
)

// planReturns chooses the nodes of each planned return, and sets the time by which their guests must end.
func (p *Planner) planReturns(last map[string][]string) {
	p.result.Returns, p.result.State.Returns = nil, nil
	for _, g := range p.groups {
		if len(g.terms.Returns) == 0 {
			continue
		}
		returns := slices.SortedFunc(slices.Values(g.terms.Returns), func(a, b Return) int {
			return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.ID, b.ID))
		})
		// Returns that overlap in time add up, so each needs nodes of its own.
		takenUntil := map[*node]time.Time{}
		for _, r := range returns {
			if !p.reached(r.Until.Unix()) {
				p.applyReturn(g, r, p.chooseReturned(g, r, last[r.ID], takenUntil))
			}
		}
	}
}

func (p *Planner) chooseReturned(g *group, r Return, last []string, takenUntil map[*node]time.Time) []*node {
	candidates := p.best(g.nodes,
		func(n *node) bool { return n.standing == kept || n.standing == lent },
		func(n *node) rank {
			_, chosen := slices.BinarySearch(last, n.Name)
			return rank{flags(p.impaired(n), takenUntil[n].After(r.From), !chosen, n.standing == kept), n.guestsEnd()}
		})
	if r.Nodes > 0 {
		candidates = candidates[:min(r.Nodes, len(candidates))]
	}
	nodes := make([]*node, len(candidates))
	for i, candidate := range candidates {
		nodes[i] = candidate.node
		if r.Until.After(takenUntil[candidate.node]) {
			takenUntil[candidate.node] = r.Until
		}
	}
	return nodes
}

func (p *Planner) applyReturn(g *group, r Return, nodes []*node) {
	var outlook Outlook
	for _, n := range nodes {
		outlook.Nodes = append(outlook.Nodes, n.Name)
	}
	slices.Sort(outlook.Nodes)

	// Filler must be gone from the guaranteed nodes too.
	for _, n := range g.nodes {
		if n.standing == guaranteed {
			nodes = append(nodes, n)
		}
	}
	var freeAt int64
	begun := p.reached(r.From.Unix())
	for _, n := range nodes {
		if end := n.guestsEnd(); end != never {
			freeAt = max(freeAt, end)
		}
		n.returned = n.returned || begun
		if n.lendUntil == 0 {
			n.lendUntil = r.From.Unix()
		}
	}
	if freeAt != 0 {
		outlook.FreeAt = time.Unix(freeAt, 0).UTC()
	}

	if p.result.Returns == nil {
		p.result.Returns, p.result.State.Returns = map[string]Outlook{}, map[string][]string{}
	}
	p.result.Returns[r.ID], p.result.State.Returns[r.ID] = outlook, outlook.Nodes
}
