package plan

import (
	"cmp"
	"slices"

	"groupshare/internal/pool"
)

// offerTime is how long after an offer a negotiation must begin to count as having seen it. Some releases of HTCondor
// pass a directive on only after 45 seconds.
const offerTime = 60

// kindOf is a job with its group's present name.
func (s *site) kindOf(j pool.Job) pool.Job {
	if g := s.byName[j.Group]; g != nil {
		j.Group = g.name
	}
	return j
}

// findHeldBack finds the jobs that have left cores idle which were theirs for the taking. Something that we cannot see
// holds them back, such as a ceiling, a quota or a concurrency limit, and cores kept for them would only idle.
// Each time it happens again they are left out for twice as long.
func (s *site) findHeldBack() map[pool.Job]HeldBackState {
	longest := seconds(s.settings.GiveUpAfter)
	held := map[pool.Job]HeldBackState{}
	for _, state := range s.last.HeldBack {
		if s.now < state.Until+longest {
			state.Job = s.kindOf(state.Job)
			held[state.Job] = state
		}
	}
	var untaken []OfferState
	for _, offer := range s.last.Offers {
		if !s.wasSeen(offer) {
			continue
		}
		kind := s.kindOf(offer.Job)
		if s.wasTaken(offer) {
			delete(held, kind)
		} else {
			pause := min(longest, max(2*offerTime, 2*held[kind].Pause))
			held[kind] = HeldBackState{Job: kind, Until: s.now + pause, Pause: pause}
			untaken = append(untaken, offer)
		}
	}
	s.holdBackLike(untaken, held, min(longest, 2*offerTime))
	return held
}

// holdBackLike gives the first pause to the jobs that would only leave the same cores idle in their turn. Those are
// the user's others, since a ceiling holds for them all, and the group's that could have had the cores as well.
func (s *site) holdBackLike(untaken []OfferState, held map[pool.Job]HeldBackState, pause int64) {
	for _, offer := range untaken {
		first := s.kindOf(offer.Job)
		g := s.byName[first.Group]
		at, _ := s.snapshot.Find(offer.Node)
		// A concurrency limit says nothing of the user's other jobs.
		capped := !slices.ContainsFunc(s.snapshot.Waiting, func(w pool.Waiting) bool { return w.Unsure && s.kindOf(w.Job) == first })
		for i := range s.snapshot.Waiting {
			w := &s.snapshot.Waiting[i]
			kind, n := s.kindOf(w.Job), &s.snapshot.Nodes[at]
			if g == nil || kind.Group != first.Group || held[kind].Until > s.now {
				continue
			}
			like := kind
			like.User, like.Size = first.User, first.Size
			peer := like == first && first.Size.Covers(w.Size) && w.CanRunOn(n) && w.Since.Unix() <= offer.Since &&
				g.terms.Priorities[kind.User] == g.terms.Priorities[first.User]
			if peer || capped && kind.User == first.User {
				held[kind] = HeldBackState{Job: kind, Until: s.now + pause, Pause: held[kind].Pause}
			}
		}
	}
}

// wasSeen reports whether the negotiator has had its chance to start jobs on an offer.
func (s *site) wasSeen(offer OfferState) bool {
	return !s.snapshot.Stale && (s.snapshot.Negotiated.Unix() >= offer.Since+offerTime || s.reached(offer.Since+seconds(s.settings.GiveUpAfter)))
}

func (s *site) wasTaken(offer OfferState) bool {
	at, found := slices.BinarySearchFunc(s.nodes, offer.Node, func(n node, name string) int { return cmp.Compare(n.Name, name) })
	if !found || !s.nodes[at].Free.Covers(offer.Job.Size) {
		return true
	}
	started := 0
	for _, run := range s.nodes[at].Runs {
		if run.User == offer.Job.User && run.Group == offer.Job.Group && run.Tier == offer.Job.Tier && run.Start.Unix() >= offer.Since {
			started += run.Size.CPUs
		}
	}
	return started >= offer.Cores
}

// offers keeps, for each batch that has been placed on free cores, one node by which to tell whether it takes them.
func (s *site) offers(q queue, placements ...[]placement) []OfferState {
	if s.snapshot.Stale {
		return nil
	}
	last := make(map[pool.Job]OfferState, len(s.last.Offers))
	for _, offer := range s.last.Offers {
		if !s.wasSeen(offer) {
			last[offer.Job] = offer
		}
	}
	offers := make([]OfferState, len(q.batches))
	for _, p := range slices.Concat(placements...) {
		offer, cores := &offers[p.batch.index], p.jobs*p.batch.Size.CPUs
		if before := last[p.batch.Job]; before.Node == p.node.Name && p.batch.Since.Unix() <= before.Since {
			*offer = before
			offer.Cores = min(offer.Cores, cores)
		} else if offer.Since == 0 || offer.Since == s.now && cores > offer.Cores {
			*offer = OfferState{Job: p.batch.Job, Node: p.node.Name, Cores: cores, Since: s.now}
		}
	}
	offers = slices.DeleteFunc(offers, func(offer OfferState) bool { return offer.Since == 0 })
	for _, offer := range offers {
		s.reached(offer.Since + seconds(s.settings.GiveUpAfter))
	}
	return offers
}
