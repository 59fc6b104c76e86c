package plan

import "groupshare/internal/pool"

// limitReuse ends the claims of longer tiers on each node that a shorter job waits for. A reused claim
// would start its user's next job ahead of that one; ending it costs a negotiation, so it is done nowhere else.
func (p *Planner) limitReuse() {
	if len(p.batches) == 0 {
		return
	}
	// Most nodes are like their neighbour, and get the same answer.
	var last likeness
	var tiers pool.Names
	for _, n := range p.managed {
		if n.standing == unavailable {
			continue
		}
		d := &p.result.Nodes[n.index].Directive
		if like := likenessOf(n, d); like != last || n.restriction != nil || n.makesRoom {
			var general bool
			if tiers, general = p.tiersPassing(n, d); general && n.restriction == nil && !n.makesRoom {
				last = like
			} else {
				last = likeness{}
			}
		}
		d.NoReuse = tiers
	}
}

// likeness is all that decides which jobs a node with no restriction and no room admits.
type likeness struct {
	estate                   *estate
	turn                     *group
	widest                   pool.Resources
	guestWalltime, lendUntil int64
	needsGPU, open, setAside bool
}

func likenessOf(n *node, d *pool.Directive) likeness {
	return likeness{n.estate, n.turn, n.Widest, d.GuestWalltime, d.LendUntil, d.GuestsNeedGPU, n.open(), n.setAside}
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
			consider(b)
		}
	}
	if shortest < 0 {
		return "", true
	}
	return p.longerThan[shortest], general
}
