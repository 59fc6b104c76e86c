package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"groupshare/internal/pool"
)

// write adds the earmarks, rooms and evictions to the nodes' offers, and notes what the next plan needs.
func write(s *site, division division, q queue, h home, decisions []*Decision, l loans, marks []*mark, evictions []*eviction) Result {
	w := writer{site: s, homeless: homeless(s, q), longer: longerTiers(s)}
	state := State{At: s.now, Nodes: make([]NodeState, len(s.nodes)), Offers: s.offers(q, h.placed, l.placed), HeldBack: q.heldBack}
	final, written := slices.Clone(decisions), map[likeness]*Decision{}
	var last likeness
	var decision *Decision
	for _, g := range s.groups {
		w.high, w.low = members(q.ofGroup[g.index])
		w.othersWait = slices.ContainsFunc(q.guests, func(b *batch) bool { return b.group != g })
		for _, n := range g.nodes {
			at := &h.nodes[n.index]
			key := likeness{decisions[n.index], marks[n.index], l.rooms.on[n.index], evictions[n.index]}
			if at.placed.CPUs > 0 || key != last {
				if decision = written[key]; at.placed.CPUs > 0 {
					decision, key = w.write(n, key, at.placed), likeness{}
				} else if decision == nil {
					decision = w.write(n, key, at.placed)
					written[key] = decision
				}
			}
			final[n.index], last = decision, key
			next := &state.Nodes[n.index]
			next.Place, next.Recalled, next.SpareSince = division.places[n.index], at.recalled, at.spareSince
			next.Evicting = decision.Directive.Evict
			next.Preemptible = g.terms.Preemptible || n.was.Preemptible && (next.Evicting != "" || !n.usable())
			if m := marks[n.index]; m != nil && m.turn {
				next.Turn = m.first.group.name
			}
		}
	}
	for i := range s.nodes {
		state.Nodes[i].Name, state.Nodes[i].Owner = s.nodes[i].Name, s.nodes[i].Owner
	}
	state.Groups, state.Rooms = groupStates(s, division, q, h, l)
	for id, outlook := range division.returns {
		if state.Returns == nil {
			state.Returns = map[string][]string{}
		}
		state.Returns[id] = outlook.Nodes
	}
	result := Result{Nodes: final, Usage: tally(s, decisions, q), ClassUsage: tallyClasses(s, decisions, q), Returns: division.returns, State: state}
	if s.next != 0 {
		result.Next = time.Unix(s.next, 0).UTC()
	}
	return result
}

type writer struct {
	*site
	homeless pool.Names
	// longer lists, for each tier, those that are served after it.
	longer []pool.Names
	// high and low are the waiting members of the group at hand.
	high, low  pool.Names
	othersWait bool
}

// likeness is what the stages found for a node. All but the offer may be nil.
type likeness struct {
	offer    *Decision
	mark     *mark
	room     *room
	eviction *eviction
}

func (w *writer) write(n *node, found likeness, forOwner pool.Resources) *Decision {
	decision := new(*found.offer)
	d := &decision.Directive
	if d.LoanPeriod > 0 {
		d.Homeless = w.homeless
	}
	if w.othersWait {
		d.SparedCPUs = decision.Cores.MinimumShare
	}
	if found.room != nil {
		w.writeRoom(decision, found.room)
	}
	w.writeEarmark(decision, n, found.mark, forOwner, found.eviction)
	if n.Older {
		d.Split, d.Earmark, d.Reclaim = pool.Split{}, pool.Earmark{}, pool.Reclaim{}
	}
	return decision
}

func homeless(s *site, q queue) pool.Names {
	var groups []string
	for _, b := range q.guests {
		if b.Homebound() && !slices.Contains(groups, b.group.name) {
			groups = append(groups, b.group.name)
		}
	}
	slices.Sort(groups)
	return s.namesOf(groups)
}

func longerTiers(s *site) []pool.Names {
	longer := make([]pool.Names, len(s.config.Tiers)+1)
	for i := len(s.config.Tiers) - 2; i >= 0; i-- {
		longer[i] = pool.NamesOf(append([]string{s.config.Tiers[i+1].Name}, longer[i+1].List()...)...)
	}
	return longer
}

// members lists those of a group's waiting users whose priority is not normal.
func members(batches []*batch) (high, low pool.Names) {
	users := map[pool.Priority][]string{}
	for _, b := range batches {
		if b.priority != pool.Normal && !slices.Contains(users[b.priority], b.User) {
			users[b.priority] = append(users[b.priority], b.User)
		}
	}
	slices.Sort(users[pool.High])
	slices.Sort(users[pool.Low])
	return pool.NamesOf(users[pool.High]...), pool.NamesOf(users[pool.Low]...)
}

func (w *writer) writeRoom(decision *Decision, r *room) {
	d, b := &decision.Directive, r.batch
	d.RoomUntil = w.leaseEnd()
	if r.bySize {
		d.RoomFor = b.Size
	}
	if r.byTier {
		d.RoomForTier = b.Tier
	}
	var behind []string
	for _, tier := range w.config.Tiers {
		for higher := pool.High; r.byPriority && higher < b.priority; higher++ {
			behind = append(behind, higher.String()+":"+tier.Name)
		}
	}
	for _, g := range w.groups {
		if b.group != r.node.owner.group && g != b.group && g != r.node.owner.group {
			behind = append(behind, g.allNames()...)
		}
	}
	if len(behind) > 0 {
		d.Earmark = pool.Earmark{Behind: pool.NamesOf(behind...), Hold: r.node.Total, HighUsers: w.high, LowUsers: w.low, Until: d.RoomUntil}
	}
	decision.Reason = fmt.Sprintf("making room for a %d-core %s job of %s that others keep passing", b.Size.CPUs, b.Tier, b.group.name)
}

func (w *writer) writeEarmark(decision *Decision, n *node, m *mark, forOwner pool.Resources, e *eviction) {
	d := &decision.Directive
	if m != nil {
		d.Earmark.Behind, d.Earmark.Fit, d.Earmark.Hold = m.behind, m.first.Size, m.hold
		if m.denied {
			// Narrower jobs must not take the cores one by one as they come free.
			d.Earmark.Fit = pool.Resources{}
		}
		if m.hold == (pool.Resources{}) {
			d.Earmark.Hold = n.Total
		}
		if m.first.group == n.owner.group {
			d.Earmark.HighUsers, d.Earmark.LowUsers = w.high, w.low
		}
		// A reused claim would start its user's next job without asking the negotiator.
		d.NoReuse = w.longer[m.first.tier]
		if m.denied {
			decision.Reason += "; lent first to owners who wait for guests to leave their own nodes"
		} else if m.turn {
			decision.Reason += "; borrowers compete, and it is " + m.first.group.name + "'s turn here"
		}
	}
	if e != nil && len(e.guests) > 0 {
		ids := make([]string, len(e.guests))
		for i, run := range e.guests {
			ids[i], d.EvictStartedBy = run.ID, max(d.EvictStartedBy, run.Start.Unix())
		}
		slices.Sort(ids)
		d.Evict = pool.NamesOf(ids...)
		decision.Reason += fmt.Sprintf("; reclaiming %d of its cores from guests", e.freed.CPUs)
		if e.waiting != nil && e.waiting.group == n.owner.group {
			forOwner = forOwner.Plus(e.wanted)
		}
	}
	if takesGuests(d) {
		d.Earmark.ForOwner = forOwner
	}
	if d.Earmark != (pool.Earmark{}) {
		d.Earmark.Until = w.leaseEnd()
	}
}

func groupStates(s *site, division division, q queue, h home, l loans) (groups []GroupState, rooms []RoomState) {
	roomsOf := make([]int, len(s.groups))
	for _, r := range l.rooms.on {
		if r == nil {
			continue
		}
		roomsOf[r.batch.group.index]++
		rooms = append(rooms, RoomState{r.node.Name, r.batch.Job, r.batch.Since.Unix(), r.bySize, r.byTier, r.byPriority})
	}
	for i := range s.groupClasses {
		c := &s.groupClasses[i]
		next := GroupState{
			Demand: min(c.healthy, c.own+c.borrowed+q.waiting[i]), Lately: division.lately[i],
			IdleSince: division.idleSince[i], SurplusSince: h.surplusSince[i],
		}
		fits := func(b *batch) bool { return l.left[b.index] > 0 && c.isShort(l.gets[i], b) }
		if slices.ContainsFunc(q.ofGroup[c.group.index], fits) {
			next.ShortSince = cmp.Or(c.was.ShortSince, s.now)
		}
		if c.class == 0 {
			next.Rooms, next.RoomDebt = roomsOf[c.group.index], l.rooms.debt[c.group.index]
		}
		if b := l.borrowers[i]; b != nil {
			next.Short, next.Owed = b.short, b.owed
		}
		if next != (GroupState{}) {
			next.Group, next.Class = c.group.name, s.classes[c.class]
			groups = append(groups, next)
		}
	}
	return groups, rooms
}
