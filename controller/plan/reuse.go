package plan

import "groupshare/internal/pool"

// limitReuse ends the claims of longer tiers on each node that a shorter job waits for. A reused claim
// would start its user's next job ahead of that one; ending it costs a negotiation, so it is done nowhere else.
func (p *Planner) limitReuse() {
	if len(p.batches) == 0 {
		return
	}
	for _, e := range p.estates {
		// Most of an estate's nodes are alike, and get the same answer.
		var buffer [8]answer
		answers := buffer[:0]
		for _, n := range e.nodes {
			if n.standing != unavailable {
				answers = p.limitReuseOn(n, answers)
			}
		}
	}
}

// likeness is all that decides which jobs one of an estate's nodes admits, if it has no restriction and no room.
type likeness struct {
	guestWalltime, lendUntil int64
	widest                   pool.Resources
	needsGPU, open, setAside bool
}

type answer struct {
	likeness
	tiers pool.Names
}

func (p *Planner) limitReuseOn(n *node, answers []answer) []answer {
	d := &p.result.Nodes[n.index].Directive
	like := likeness{d.GuestWalltime, n.lendUntil, n.Widest, d.GuestsNeedGPU, n.open(), n.setAside}
	plain := n.restriction == nil && !n.makesRoom
	for i := range answers {
		if plain && answers[i].likeness == like {
			d.NoReuse = answers[i].tiers
			return answers
		}
	}
	var general bool
	if d.NoReuse, general = p.tiersPassing(n, d); general && plain && len(answers) < cap(answers) {
		answers = append(answers, answer{like, d.NoReuse})
	}
	return answers
}

// tiersPassing lists the tiers longer than the shortest that waits for the node.
// The answer is general unless it depends on which nodes a batch matches.
func (p *Planner) tiersPassing(n *node, d *pool.Directive) (tiers pool.Names, general bool) {
	shortest := len(p.longerThan) - 1
	general = true
	consider := func(b *batch) {
		if b.tier < shortest && !b.served {
			general = general && b.Matches == nil
			if p.admits(n, b) {
				shortest = b.tier
			}
		}
	}
	for _, b := range n.estate.group.batches {
		consider(b)
	}
	if d.GuestWalltime > 0 {
		for _, b := range p.guests {
			if b.tier >= shortest {
				break
			}
			if !n.setAside || b.group.estates[n.estate.class].denied > 0 {
				consider(b)
			}
		}
	}
	if shortest < 0 {
		return "", true
	}
	return p.longerThan[shortest], general
}
