package plan

import (
	"cmp"
	"slices"
	"time"

	"groupshare/internal/pool"
)

// taken is the cores of a node that the returns planned so far hold until some time.
type taken struct {
	cores int
	until time.Time
}

// planReturns chooses the cores of each planned return. It takes them out of the lent parts if it has begun,
// and else sets the time by which their guests must end.
func (s *site) planReturns(all []parts) (outlooks map[string]Outlook) {
	for _, g := range s.groups {
		if len(g.terms.Returns) == 0 {
			continue
		}
		returns := slices.SortedFunc(slices.Values(g.terms.Returns), func(a, b Return) int {
			return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.ID, b.ID))
		})
		// Returns that overlap in time add up, so each needs cores of its own.
		takenOf, begun := map[*node]taken{}, map[*node]int{}
		for _, r := range returns {
			if s.reached(r.Until.Unix()) {
				continue
			}
			chosen := s.chooseReturned(g, r, all, takenOf)
			if outlooks == nil {
				outlooks = map[string]Outlook{}
			}
			outlooks[r.ID] = s.outlook(g, chosen, all, takenOf)
			for _, n := range g.nodes {
				p, covered := &all[n.index], slices.Contains(chosen, n)
				switch {
				case !covered && p.guaranteed == 0:
				case s.reached(r.From.Unix()):
					p.noFiller, begun[n] = true, takenOf[n].cores
				default:
					p.lendUntil = cmp.Or(p.lendUntil, r.From.Unix())
					if covered {
						p.returning = max(p.returning, takenOf[n].cores)
					}
				}
			}
		}
		for _, n := range g.nodes {
			p := &all[n.index]
			ofLent := min(begun[n], p.lent)
			p.returned, p.kept, p.lent = begun[n], p.kept-(begun[n]-ofLent), p.lent-ofLent
			p.brief, p.returning = max(0, p.brief-ofLent), min(p.lent, p.returning)
		}
	}
	return outlooks
}

// chooseReturned keeps to the nodes of the last plan, since their guests were admitted with this return in mind.
func (s *site) chooseReturned(g *group, r Return, all []parts, takenOf map[*node]taken) (chosen []*node) {
	held := func(n *node) int {
		if t := takenOf[n]; t.until.After(r.From) {
			return t.cores
		}
		return 0
	}
	beyond := func(n *node) int { return all[n.index].kept + all[n.index].lent }
	candidates := ranked(g.nodes, func(n *node) bool { return beyond(n) > 0 }, func(n *node) rank {
		_, before := slices.BinarySearch(s.last.Returns[r.ID], n.Name)
		split := beyond(n) < n.Total.CPUs
		return rank{flags(s.impaired(n), held(n) == beyond(n), !before, split == (r.Cores == 0), all[n.index].lent == 0), n.guestsEnd}
	})
	left := r.Cores
	for _, n := range candidates {
		cores := beyond(n)
		if r.Cores > 0 {
			cores = min(cores, held(n)+n.roundUp(left))
			left -= cores - held(n)
		}
		until := r.Until
		if takenOf[n].until.After(until) {
			until = takenOf[n].until
		}
		takenOf[n], chosen = taken{cores, until}, append(chosen, n)
		if len(chosen) == r.Nodes || r.Cores > 0 && left <= 0 {
			break
		}
	}
	return chosen
}

// outlook finds when the guests will have left the chosen cores, and the filler the guaranteed ones.
func (s *site) outlook(g *group, chosen []*node, all []parts, takenOf map[*node]taken) (outlook Outlook) {
	var freeAt int64
	for _, n := range g.nodes {
		p := &all[n.index]
		mayStay := p.minimum + p.lent
		if slices.Contains(chosen, n) {
			outlook.Nodes = append(outlook.Nodes, n.Name)
			mayStay -= min(p.lent, takenOf[n].cores)
		} else if p.guaranteed == 0 {
			continue
		}
		stays := func(run *pool.Run) bool { return n.isGuest(run) && (!g.terms.Preemptible || !run.IsPreemptible()) }
		over := -mayStay
		for i := range n.Runs {
			if stays(&n.Runs[i]) {
				over += n.Runs[i].Size.CPUs
			}
		}
		if at := s.freeAt(n, stays, func(freed pool.Resources) bool { return freed.CPUs >= over }); at != never {
			freeAt = max(freeAt, at)
		}
	}
	slices.Sort(outlook.Nodes)
	if freeAt != 0 {
		outlook.FreeAt = time.Unix(freeAt, 0).UTC()
	}
	return outlook
}
