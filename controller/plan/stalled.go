package plan

import (
	"slices"

	"groupshare/internal/pool"
)

// dropStalled leaves out the jobs that have long left a node empty that was theirs for the taking.
// Something that we cannot see holds them back, and more nodes would not help.
func (p *Planner) dropStalled(last []StalledState) {
	patience := seconds(p.settings.GiveUpAfter)
	var stalled []StalledState
	drop := func(g *group, until int64, isStalled func(*batch) bool) {
		g.batches = slices.DeleteFunc(g.batches, func(b *batch) bool {
			if !isStalled(b) || p.reached(until) {
				return false
			}
			stalled = append(stalled, StalledState{Job: b.Job, Count: b.Count, Until: until})
			return true
		})
	}
	// Lending the empty node ends the evidence, so the finding stands for a while, unless a job comes or goes.
	for _, s := range last {
		if g := p.groupCalled(s.Job.Group); g != nil {
			drop(g, s.Until, func(b *batch) bool { return b.is(&s.Job) && b.Count == s.Count })
		}
	}
	for _, n := range p.managed {
		if n.was.emptySince == 0 || len(n.Runs) > 0 || n.standing == unavailable || p.snapshot.Stale {
			continue
		}
		g := n.was.turn
		if g == nil {
			g = n.estate.group
		}
		if len(g.batches) > 0 && p.reached(n.was.emptySince+patience) {
			drop(g, p.now+patience, func(b *batch) bool { return p.wasOffered(n, b) && p.reached(b.Since.Unix()+patience) })
		}
	}
	p.result.State.Stalled = stalled
}

func (p *Planner) wasOffered(n *node, b *batch) bool {
	if b.group == n.estate.group {
		return p.canHost(n, b)
	}
	return b.CanRunOn(n.Node) && n.Advertised.Mode != "" && n.Advertised.Judge(&b.Job, p.clock) == pool.Admitted
}

// emptySince times a node that runs nothing although it is kept for one group: its owner, or the borrower
// whose turn it is. It is zero for any other node.
func (p *Planner) emptySince(n *node) int64 {
	switch {
	case len(n.Runs) > 0 || n.standing == unavailable || n.Trouble != "" || n.makesRoom || n.open() && n.turn == nil:
		return 0
	case n.was.emptySince == 0 || n.turn != n.was.turn:
		p.reached(p.now + seconds(p.settings.GiveUpAfter))
		return p.now
	}
	return n.was.emptySince
}
