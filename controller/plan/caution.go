package plan

import "math"

// cautionSteps is how many times in a half-life the brief nodes are counted anew, when nothing else changes.
const cautionSteps = 24

// heedCaution keeps the lent nodes that the owner has lately needed to guests of the shortest tier.
// Demand that came once tends to come again, and these nodes are then back within that tier's limit.
func (p *Planner) heedCaution(e *estate) {
	if len(e.nodes) == 0 {
		return
	}
	halfLife := max(1, seconds(p.settings.Memory))
	faded := math.Exp2(-float64(p.elapsed) / float64(halfLife))
	e.next.Lately = e.was.Lately*faded + float64(e.was.Demand)*(1-faded)
	e.next.Demand = min(e.healthyCores, e.ownCores+e.borrowed+e.waitingCores)
	if e.group.terms.Caution == 0 || p.shortest == p.longest {
		return
	}
	step := max(1, halfLife/cautionSteps)
	p.reached((p.now/step + 1) * step)

	cores := int(e.next.Lately * float64(e.group.terms.Caution) / 100)
	for _, n := range e.nodes {
		// A node with filler on it is not the owner's at once, so it covers nothing.
		if n.standing == kept || n.standing == guaranteed && !e.group.terms.Filler {
			cores -= n.Total.CPUs
		}
	}
	p.fill(e, quota{
		from: lent, to: brief, size: cores,
		stays: func(n *node) bool { return n.was.standing == brief },
		rank: func(n *node) rank {
			return rank{flags(n.was.standing != brief), n.guestsEnd(), -int64(n.ownCores)}
		},
	})
}
