package plan

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// parts divides a healthy node's cores, before any are recalled. The first five add up to the node.
type parts struct {
	guaranteed, kept, returned, lent, minimum int
	// brief is the part of lent that the owner's caution keeps to the shortest tier,
	// and returning the part that a planned return takes at lendUntil.
	brief, returning int
	lendUntil        int64
	// noFiller says that a planned return is under way.
	noFiller bool
}

func (p *parts) reserved() int { return p.guaranteed + p.kept + p.returned }

// division is the outcome of the first stage.
type division struct {
	parts []parts
	// places and idleSince are for the next plan. The latter and lately are by group and class.
	places    []int
	idleSince []int64
	lately    []float64
	returns   map[string]Outlook
}

// divide counts each group's healthy cores of each class into guarantee, minimum share and ratio, in that order
// of precedence, and lays them on its nodes. The nodes stand in a row from the most reserved to the most lent, so
// only a node at which one part ends is split, and a small change moves few.
func divide(s *site) division {
	d := division{
		parts: make([]parts, len(s.nodes)), places: make([]int, len(s.nodes)),
		idleSince: make([]int64, len(s.groupClasses)), lately: make([]float64, len(s.groupClasses)),
	}
	for i := range s.groupClasses {
		c := &s.groupClasses[i]
		if d.lately[i] = s.lately(c); c.healthy == 0 {
			continue
		}
		healthy := func(n *node) bool { return n.healthy }
		row := ranked(c.nodes, healthy, func(n *node) rank { return rank{s.lastRank(n)} })
		s.layOut(c, row, d.lately[i], d.parts)
		// Which of some equal nodes goes first matters only if one of them must change.
		if slices.ContainsFunc(row, func(n *node) bool { return d.parts[n.index].place(n) != n.was.Place }) {
			row = ranked(row, healthy, s.rowRank)
			s.layOut(c, row, d.lately[i], d.parts)
		}
		d.idleSince[i] = s.followOwner(c, row, d.parts)
		for _, n := range row {
			d.places[n.index] = d.parts[n.index].place(n)
		}
	}
	d.returns = s.planReturns(d.parts)
	return d
}

// The places of nodes that are all of one part. A node that was not healthy joins the row between the kept and the lent.
const (
	minimumPlace    = 1000
	lentPlace       = 2000
	briefPlace      = 2250
	newPlace        = 2500
	keptPlace       = 3000
	guaranteedPlace = 4000
)

func (p *parts) place(n *node) int {
	return (p.guaranteed*guaranteedPlace + p.kept*keptPlace + p.brief*briefPlace + (p.lent-p.brief)*lentPlace + p.minimum*minimumPlace) / n.Total.CPUs
}

// rowRank puts first, among equals, the nodes that the owner would have to itself soonest.
func (s *site) rowRank(n *node) rank {
	return rank{s.lastRank(n)<<1 + flags(n.was.Recalled == 0), n.guestsEnd, -int64(n.endless + n.own.CPUs)}
}

// lastRank keeps the order of the last plan.
func (s *site) lastRank(n *node) int64 {
	place, size := n.was.Place, n.Total.CPUs
	if place == 0 {
		place = newPlace
	}
	if g := &n.owner.group.config.Guarantee; g.Count > 0 || len(g.Nodes) > 0 {
		size = 0 // any other guarantee lies on as few nodes as it fits
	}
	return flags(s.impaired(n), !n.named, !n.RefusesGuests)<<48 - int64(size)<<16 - int64(place)
}

// impaired reports whether a restriction keeps some of the owner's usual jobs off a node.
func (s *site) impaired(n *node) bool {
	r := n.restriction
	if r == nil {
		return false
	}
	return r.Barred.Has(n.owner.group.name) || !n.named && !r.FinishBy.IsZero() && s.reached(r.FinishBy.Unix()-s.longest)
}

// layOut lays the guarantee from the front of the row, and what is lent from its back.
func (s *site) layOut(c *groupClass, row []*node, lately float64, all []parts) {
	nodes, cores, gpus := c.guarantee()
	for _, n := range row {
		p := &all[n.index]
		*p = parts{}
		switch {
		case nodes > 0:
			p.guaranteed, nodes = n.Total.CPUs, nodes-1
		case cores > 0:
			p.guaranteed = n.roundUp(cores)
			cores -= p.guaranteed
		case gpus > 0 && n.Total.GPUs > 0:
			p.guaranteed = n.roundUp((gpus*n.Total.CPUs + n.Total.GPUs - 1) / n.Total.GPUs)
			gpus -= n.Total.GPUs
		}
		p.kept = n.Total.CPUs - p.guaranteed
	}
	least := s.config.Site.MinimumShare
	ratio, own := c.group.terms.ClassRatios[s.classes[c.class]]
	if !own {
		ratio = c.group.terms.Ratio
	}
	minimum, lent := c.healthy*least/100, c.healthy*max(least, ratio)/100
	for _, n := range slices.Backward(row) {
		if n.RefusesGuests {
			continue
		}
		p, step := &all[n.index], n.step()
		p.minimum = min(p.kept, minimum/step*step)
		p.lent = min(p.kept, lent/step*step) - p.minimum
		if p.lent < 0 {
			p.minimum, p.lent = p.minimum+p.lent, 0
		}
		p.kept -= p.minimum + p.lent
		minimum, lent = minimum-p.minimum, lent-p.minimum-p.lent
	}
	s.keepBrief(c, row, lately, all)
}

// guarantee is what stays reserved, in one of three units. A share counts the unhealthy nodes too, so that they are replaced.
func (c *groupClass) guarantee() (nodes, cores, gpus int) {
	g, all := c.group.config.Guarantee, 0
	for _, n := range c.nodes {
		if all += n.Total.CPUs; n.named {
			nodes++
		}
	}
	return max(nodes, g.Count), max(g.Cores, (all*g.Percent+99)/100), g.GPUs
}

// followOwner lets like nodes change places, so that what is reserved lies under the owner's jobs and what is lent
// can in fact be used. A job with no limit moves a kept node at once. Any others move a guaranteed one too, once
// reserved cores have long idled while others wait. It returns since when they have.
func (s *site) followOwner(c *groupClass, row []*node, all []parts) (idleSince int64) {
	if c.own == 0 || len(c.group.terms.Returns) > 0 || s.snapshot.Stale {
		return 0
	}
	reserved := func(n *node) int { return all[n.index].reserved() }
	// pairs yields each node that the owner uses beyond its reserved cores, with a like one that could take its place.
	pairs := func(uses, spare func(*node) bool, better func(used, other *node) bool) iter.Seq2[*parts, *parts] {
		return func(yield func(*parts, *parts) bool) {
			others := slices.DeleteFunc(slices.Clone(row), func(n *node) bool { return n.named || n.restriction != nil || n.RefusesGuests || !spare(n) })
			for _, n := range slices.Backward(row) {
				if len(others) == 0 || !uses(n) || n.restriction != nil || n.RefusesGuests || n.was.Recalled > 0 {
					continue
				}
				at := slices.IndexFunc(others, func(other *node) bool {
					return n.guests.CPUs <= n.Total.CPUs-reserved(other) && other.Total == n.Total && other.step() == n.step() && better(n, other)
				})
				if at >= 0 && yield(&all[n.index], &all[others[at].index]) {
					others = slices.Delete(others, at, at+1)
				} else if at >= 0 {
					return
				}
			}
		}
	}
	tiedUp := func(n *node) bool { return n.endless > reserved(n) && (n.guests.CPUs < n.Total.CPUs) }
	if slices.ContainsFunc(row, func(n *node) bool { return all[n.index].kept > 0 || all[n.index].minimum > 0 && tiedUp(n) }) {
		for p, q := range pairs(tiedUp, func(n *node) bool { return n.endless == 0 && n.was.Recalled == 0 && all[n.index].guaranteed == 0 },
			func(n, other *node) bool {
				return reserved(other) > reserved(n) || all[other.index].minimum < all[n.index].minimum
			}) {
			*p, *q = *q, *p
		}
	}
	if !s.othersWait(c.group) {
		return 0
	}
	idle := func(n *node) bool {
		return n.guests.CPUs == 0 && 2*n.own.CPUs < reserved(n) && (all[n.index].guaranteed == 0 || !c.group.terms.Filler)
	}
	for p, q := range pairs(func(n *node) bool { return n.own.CPUs > reserved(n) }, idle,
		func(n, other *node) bool { return reserved(other) > reserved(n) && n.own.CPUs > 2*other.own.CPUs }) {
		if idleSince = cmp.Or(c.was.IdleSince, s.now); !s.reached(idleSince + seconds(s.settings.RebalanceAfter)) {
			break
		}
		*p, *q = *q, *p
	}
	return idleSince
}

// othersWait reports whether the group has nothing waiting, while another has jobs that could borrow.
func (s *site) othersWait(g *group) (wait bool) {
	for i := range s.snapshot.Waiting {
		w := &s.snapshot.Waiting[i]
		if g.isCalled(w.Group) {
			return false
		}
		wait = wait || s.mayBorrow(&w.Job)
	}
	return wait
}

// cautionSteps is how many times in a half-life the brief cores are counted anew, when nothing else changes.
const cautionSteps = 24

// lately is the fading mean of the cores that a group has wanted of its own nodes.
func (s *site) lately(c *groupClass) float64 {
	faded := math.Exp2(-float64(s.elapsed) / float64(max(1, seconds(s.settings.Memory))))
	return c.was.Lately*faded + float64(c.was.Demand)*(1-faded)
}

// keepBrief keeps the lent cores that the owner has lately needed to guests of the shortest tier.
// Demand that came once tends to come again, and these cores are then back within that tier's limit.
func (s *site) keepBrief(c *groupClass, row []*node, lately float64, all []parts) {
	terms := &c.group.terms
	if terms.Caution == 0 || s.shortest >= s.loanPeriod(c.group) {
		return
	}
	every := max(1, seconds(s.settings.Memory)/cautionSteps)
	s.reached((s.now/every + 1) * every)

	cores := int(lately * float64(terms.Caution) / 100)
	// Cores that filler may take are not the owner's at once, so they cover nothing.
	takesFiller := terms.Filler && s.runsBrief
	for _, n := range row {
		if cores -= all[n.index].kept; !takesFiller {
			cores -= all[n.index].guaranteed
		}
	}
	for _, n := range row {
		if cores <= 0 {
			return
		}
		p := &all[n.index]
		p.brief = min(p.lent, cores/n.step()*n.step())
		cores -= p.brief
	}
}
