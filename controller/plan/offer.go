package plan

import (
	"cmp"
	"slices"
	"time"

	"groupshare/internal/pool"
)

// offer turns each node's parts, less what is recalled, into the rules for guests that hold until the next plan.
// Nodes that are alike share one decision.
func offer(s *site, all []parts, h home) []*Decision {
	decisions := make([]*Decision, len(s.nodes))
	for i := range s.nodes {
		if n := &s.nodes[i]; n.owner == nil {
			decisions[i] = &Decision{Directive: pool.Directive{Extended: s.policy.Extended[n.Name]}, Role: Unmanaged, Reason: "no group owns it"}
		}
	}
	for i := range s.groupClasses {
		var samples []*node
		for _, n := range s.groupClasses[i].nodes {
			p, at := &all[n.index], &h.nodes[n.index]
			plain := n.restriction == nil && n.Trouble == "" && s.policy.Extended[n.Name] == ""
			like := slices.IndexFunc(samples, func(other *node) bool {
				there := &h.nodes[other.index]
				return at.recalled == there.recalled && at.stays == there.stays && *p == all[other.index] && n.isLike(other) &&
					(at.recalled == 0 || at.spareSince == there.spareSince && n.guests.CPUs > 0 == (other.guests.CPUs > 0))
			})
			if plain && like >= 0 {
				decisions[n.index] = decisions[samples[like].index]
				continue
			}
			if decisions[n.index] = s.offerOn(n, p, at); plain && len(samples) < mostSamples {
				samples = append(samples, n)
			}
		}
	}
	return decisions
}

// mostSamples bounds the search for a like node, in a group whose nodes all differ.
const mostSamples = 32

func (n *node) isLike(other *node) bool {
	return n.Total == other.Total && n.Widest == other.Widest && n.WithoutGPU == other.WithoutGPU && n.Older == other.Older && n.named == other.named &&
		n.RefusesGuests == other.RefusesGuests
}

func (s *site) offerOn(n *node, p *parts, at *homeNode) *Decision {
	g := n.owner.group
	decision := &Decision{Directive: pool.Directive{
		Owner: g.name, Formerly: g.formerly, Mode: pool.Reserved, UnlimitedTier: s.unlimited, Extended: s.policy.Extended[n.Name],
		Reclaim: pool.Reclaim{LongestWalltime: s.longest},
	}}
	d, filler := &decision.Directive, 0
	if n.healthy {
		decision.Cores, filler = p.after(n, at.recalled)
		s.admitGuests(d, n, p, decision.Cores, filler, s.namesOf(g.terms.Partners))
	}
	decision.Role, decision.Reason = explain(n, p, at, decision.Cores, filler)
	if d.LendUntil != 0 {
		decision.Reason += "; guests must end by " + moment(d.LendUntil) + ", for a planned return"
	}
	if n.restriction != nil {
		s.restrict(decision, n.restriction)
	}
	return decision
}

// namesOf lists groups with their former names, which jobs queued before a renaming still carry.
func (s *site) namesOf(groups []string) pool.Names {
	var names []string
	for _, name := range groups {
		if g := s.byName[name]; g != nil {
			names = append(names, g.allNames()...)
		} else {
			names = append(names, name)
		}
	}
	return pool.NamesOf(names...)
}

// after takes the recalled cores from the filler, then from what is lent, and last from the minimum share.
func (p *parts) after(n *node, recalled int) (cores Cores, filler int) {
	filler = p.offered(n) - p.lent
	ofFiller := min(recalled, filler)
	ofLent := min(recalled-ofFiller, p.lent)
	ofMinimum := recalled - ofFiller - ofLent
	return Cores{
		Guaranteed: p.guaranteed, Kept: p.kept, Returned: p.returned,
		Recalled: ofLent + ofMinimum, Lent: p.lent - ofLent, MinimumShare: p.minimum - ofMinimum,
	}, filler - ofFiller
}

func (s *site) admitGuests(d *pool.Directive, n *node, p *parts, cores Cores, filler int, partners pool.Names) {
	terms, total, shared := &n.owner.group.terms, n.Total.CPUs, cores.Shared()
	if terms.Preemptible && !n.Older && (!p.noFiller || shared == total) {
		d.PreemptibleUntil = min(s.leaseEnd(), cmp.Or(p.lendUntil, never))
	}
	offered := shared + filler
	if offered == 0 && d.PreemptibleUntil == 0 {
		return
	}
	d.GuestsNeedGPU = n.guestsNeedGPU()
	if cores.MinimumShare == total {
		d.Mode, d.GuestWalltime, d.LoanPeriod = pool.Shared, s.longest, s.longest
		return
	}
	if d.Guests = partners; offered == 0 {
		return
	}
	if shared > 0 {
		d.Mode, d.UnlimitedCPUs = pool.Shared, total-shared
	}
	if offered < total {
		d.LentCPUs = offered
	}
	// Recall takes the brief cores first, since those are back soonest.
	long, loan := cores.MinimumShare+min(cores.Lent, p.lent-p.brief), s.loanPeriod(n.owner.group)
	if d.GuestWalltime = min(s.shortest, loan); long > 0 {
		if long < offered {
			d.BriefWalltime, d.LongCPUs = d.GuestWalltime, long
		}
		d.GuestWalltime, d.LoanPeriod = loan, loan
	}
	if late := cores.MinimumShare + min(cores.Lent, p.lent-p.returning); p.lendUntil != 0 && late < offered {
		d.LendUntil, d.LateCPUs = p.lendUntil, late
	}
	if partners != "" || loan < s.longest {
		d.OpenCPUs = cores.MinimumShare
	}
}

// restrict adds a node's cordons to its decision.
func (s *site) restrict(decision *Decision, r *pool.Restriction) {
	d := &decision.Directive
	d.Barred = s.namesOf(r.Barred.List())
	if !r.FinishBy.IsZero() {
		d.FinishBy = r.FinishBy.Unix()
	}
	switch {
	case r.Mode != "":
		d.Mode, decision.Reason = r.Mode, cmp.Or(r.Why, decision.Reason)
	case r.Why != "":
		decision.Reason += "; " + r.Why
	}
}

func moment(t int64) string { return time.Unix(t, 0).UTC().Format("2006-01-02 15:04:05 UTC") }
