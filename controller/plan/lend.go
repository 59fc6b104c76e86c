package plan

import (
	"slices"

	"groupshare/internal/pool"
)

// loans is what other groups' nodes can do for the jobs that found no free core at home.
type loans struct {
	// placed holds the jobs that fit on free cores, in the order in which they go. left counts the others, by batch.
	placed []placement
	left   []int
	// gets counts, by group and class, the free cores that jobs are placed on, at home too.
	gets []int
	// borrowers is by group and class, and is nil for one that does not wait for that class.
	borrowers []*borrower
	// rooms has those at home too.
	rooms rooms
}

// borrower is a group that waits for the lent cores of one class.
type borrower struct {
	*groupClass
	// batches are its waiting jobs that those cores admit, by tier and age.
	batches []*batch
	// denied counts the cores that it is short of its own, because guests hold them.
	denied int
	// gets counts the free cores that this plan gives it.
	gets int
	share
}

// lend places the jobs that are left on free lent cores: first those of owners who are short of their own,
// then by tier, and within a tier those of the group that is furthest below its share.
func lend(s *site, decisions []*Decision, q queue, h home, atHome rooms) loans {
	l := loans{left: slices.Clone(h.left), borrowers: make([]*borrower, len(s.groupClasses)), rooms: atHome}
	l.rooms.on = slices.Clone(atHome.on)
	if slices.ContainsFunc(q.guests, func(b *batch) bool { return l.left[b.index] > 0 }) {
		l.makeRoomAbroad(s, decisions, q)
		l.place(s, decisions, q, h)
	}
	l.gets = make([]int, len(s.groupClasses))
	for _, p := range slices.Concat(h.placed, l.placed) {
		l.gets[p.batch.group.classes[p.node.owner.class].index] += p.jobs * p.batch.Size.CPUs
	}
	return l
}

// isShort reports whether the group would use no more than it owns, with the cores that it gets and one more job of a batch.
func (c *groupClass) isShort(gets int, b *batch) bool {
	return c.own+c.borrowed+gets+b.Size.CPUs <= c.healthy
}

func (l *loans) place(s *site, decisions []*Decision, q queue, h home) {
	for class := range s.classes {
		m := lending{site: s, loans: l, decisions: decisions}
		borrowers := m.gather(class, q, h)
		setShares(s, borrowers, m.open, m.free)
		m.serve(borrowers, func(b *borrower, _ *batch) bool { return b.gets < b.denied && b.passesTiers() })
		for tier := 0; tier <= len(s.config.Tiers); tier++ {
			m.serve(borrowers, func(b *borrower, first *batch) bool { return b.gets < b.denied && first.tier == tier })
			m.serve(borrowers, func(_ *borrower, first *batch) bool { return first.tier == tier })
		}
	}
}

// passesTiers reports whether a denied owner goes before shorter tiers too. It does once it has been short for a whole cycle.
func (b *borrower) passesTiers() bool { return b.was.ShortSince != 0 }

// lending hands out the free cores of one class.
type lending struct {
	*site
	*loans
	decisions []*Decision
	// open holds the nodes that take guests, and free what those with free cores hold, the fullest first.
	open []*node
	free []freeNode
	// tried counts, by batch, the free nodes that have no more room for it.
	tried map[*batch]int
}

type freeNode struct {
	*node
	use pool.Use
}

func takesGuests(d *pool.Directive) bool {
	return (d.GuestWalltime > 0 || d.PreemptibleUntil > 0) && (d.Mode == pool.Reserved || d.Mode == pool.Shared)
}

func (m *lending) gather(class int, q queue, h home) (borrowers []*borrower) {
	for _, g := range m.groups {
		for _, n := range g.classes[class].nodes {
			if m.rooms.on[n.index] == nil && n.usable() && takesGuests(&m.decisions[n.index].Directive) {
				m.open = append(m.open, n)
			}
		}
	}
	hasRoom := func(n *node) bool { return n.Free.CPUs > h.nodes[n.index].placed.CPUs }
	for _, n := range ranked(m.open, hasRoom, func(n *node) rank {
		return rank{flags(m.decisions[n.index].Directive.Mode != pool.Shared), int64(n.Free.CPUs)}
	}) {
		use := m.decisions[n.index].Directive.UseOf(n.Node, m.time)
		use.Free = use.Free.Minus(h.nodes[n.index].placed)
		m.free = append(m.free, freeNode{n, use})
	}
	m.tried = map[*batch]int{}
	for _, b := range q.guests {
		if m.left[b.index] == 0 || !slices.ContainsFunc(m.open, func(n *node) bool { return m.admits(n, &m.decisions[n.index].Directive, b) }) {
			continue
		}
		c := &b.group.classes[class]
		if m.borrowers[c.index] == nil {
			m.borrowers[c.index] = &borrower{groupClass: c}
			borrowers = append(borrowers, m.borrowers[c.index])
		}
		m.borrowers[c.index].batches = append(m.borrowers[c.index].batches, b)
		m.borrowers[c.index].waiting += m.left[b.index] * b.Size.CPUs
	}
	for _, b := range borrowers {
		short := -b.borrowed
		for _, n := range b.nodes {
			// What the site makes it lend is not owed back.
			if n.healthy {
				short += max(0, n.guests.CPUs-m.decisions[n.index].Cores.MinimumShare)
			}
		}
		if q.waiting[b.index] > 0 {
			b.denied = max(0, min(b.waiting, short))
		}
	}
	return borrowers
}

// admits reports whether the node would start the batch's jobs if it were empty.
func (s *site) admits(n *node, d *pool.Directive, b *batch) bool {
	empty := n.Empty()
	if !b.CanRunOn(n.Node) || s.judge(d, b, &empty) != pool.Admitted {
		return false
	}
	// The answer changes when the job could no longer end in time.
	for _, end := range [...]int64{d.FinishBy, d.LendUntil} {
		if end != 0 && b.Undeclared {
			s.reached(end - d.LoanPeriod + 1)
		} else if end != 0 {
			s.reached(end - int64(b.Limit.Seconds()) + 1)
		}
	}
	return true
}

// judge is the directive's verdict. A homebound job that may borrow will be listed as homeless.
func (s *site) judge(d *pool.Directive, b *batch, use *pool.Use) pool.Refusal {
	if b.Homebound() && b.mayBorrow {
		listing := *d
		listing.Homeless = pool.Names(b.Group)
		return listing.Judge(&b.Job, use, s.time)
	}
	return d.Judge(&b.Job, use, s.time)
}

// serve gives free cores, a node at a time, to the neediest borrower that has a job whose turn it is.
func (m *lending) serve(borrowers []*borrower, inTurn func(*borrower, *batch) bool) {
	borrowers = slices.Clone(borrowers)
	for len(m.free) > 0 && len(borrowers) > 0 {
		b := slices.MinFunc(borrowers, compareNeed)
		if !slices.ContainsFunc(b.batches, func(each *batch) bool { return inTurn(b, each) && m.place(b, each) }) {
			borrowers = slices.DeleteFunc(borrowers, func(other *borrower) bool { return other == b })
		}
	}
}

// place puts some of a batch's jobs on the next node with room for one, and reports whether there was one.
func (m *lending) place(to *borrower, b *batch) bool {
	at := m.tried[b]
	defer func() { m.tried[b] = at }()
	for ; m.left[b.index] > 0 && at < len(m.free); at++ {
		n := &m.free[at]
		if !n.use.Free.Covers(b.Size) || !b.CanRunOn(n.Node) {
			continue
		}
		d, job, jobs := &m.decisions[n.index].Directive, b.Job, 0
		job.Size = n.takes(b.Size)
		for m.left[b.index] > 0 && n.use.Free.Covers(job.Size) && m.judge(d, b, &n.use) == pool.Admitted {
			d.Count(&n.use, &job, m.time)
			m.left[b.index]--
			jobs++
			if to.gets += job.Size.CPUs; to.gets >= to.denied && to.gets-job.Size.CPUs < to.denied {
				break
			}
		}
		if jobs > 0 {
			m.placed = append(m.placed, placement{n.node, b, jobs})
			return true
		}
	}
	return false
}

// makeRoomAbroad gives one lent node to the oldest starved job of each group that has no node of its own for it.
func (l *loans) makeRoomAbroad(s *site, decisions []*Decision, q queue) {
	starvedAfter := seconds(s.settings.StarvedAfter)
	for _, batches := range q.ofGroup {
		for _, b := range oldestFirst(batches) {
			if !b.mayBorrow || b.hosted || !s.reached(b.Since.Unix()+starvedAfter) {
				continue
			}
			by := s.passedBy(b, q.guests, starvedAfter)
			by.byPriority = false
			welcomes := func(n *node) bool {
				return n.usable() && decisions[n.index].Cores.Shared() > 0 && s.admits(n, &decisions[n.index].Directive, b)
			}
			split := func(n *node) int64 { return flags(decisions[n.index].Cores.Shared() < n.Total.CPUs) }
			if by != (passed{}) && l.rooms.make(s, room{batch: b, passed: by}, 1, s.owned, welcomes, split) > 0 {
				break
			}
		}
	}
}
