package lending

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"groupshare/controller"
	"groupshare/controller/plan"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// preview makes the change in a transaction that it then abandons, so that it refuses and plans just as the change would.
func (s *Service) preview(ctx context.Context, by api.Caller, in api.TermsChange) (preview api.Preview, err error) {
	// With no cycle, the change is still checked.
	_ = s.Cycles.Await(ctx)
	abandon := errors.New("only a preview")
	err = s.Store.Update(func(tx *store.Tx) error {
		if preview, err = s.book(tx, s.Cycles.Last()).try(by, in); err != nil {
			return err
		}
		return abandon
	})
	if errors.Is(err, abandon) {
		return preview, nil
	}
	return api.Preview{}, err
}

// try makes a change, and compares the plans before and after it.
func (b Book) try(by api.Caller, in api.TermsChange) (api.Preview, error) {
	group, err := b.Decidable(in.Group, "")
	if err != nil {
		return api.Preview{}, err
	}
	before, err := b.replan()
	if err != nil {
		return api.Preview{}, err
	}
	preview, err := b.apply(by, group, in)
	if err != nil {
		return api.Preview{}, err
	}
	after, err := b.replan()
	if err != nil {
		return api.Preview{}, err
	}
	if preview.Changes = []api.NodesChange{}; after == nil || after.Snapshot.Stale {
		preview.Warning = strings.TrimSpace(preview.Warning + " What is known of the pool is stale, so other cores may change.")
	}
	if after != nil {
		preview.SharedBefore, preview.SharedAfter = before.Result.Usage[group].Shared, after.Result.Usage[group].Shared
		preview.Changes = append(preview.Changes, compare(before, after, group)...)
	}
	return preview, nil
}

// apply returns a preview with only what the requests answer.
func (b Book) apply(by api.Caller, group string, in api.TermsChange) (preview api.Preview, err error) {
	var steps []func() (api.Terms, error)
	if in.Ratio != nil {
		steps = append(steps, func() (api.Terms, error) { r := *in.Ratio; r.Group = group; return b.SetRatio(by, r) })
	}
	if in.ResetClass != "" {
		steps = append(steps, func() (api.Terms, error) { return b.ResetRatio(by, api.ClassReset{Group: group, Class: in.ResetClass}) })
	}
	if in.Standing != nil {
		steps = append(steps, func() (api.Terms, error) { r := *in.Standing; r.Group = group; return b.SetStanding(by, r) })
	}
	if in.Filler != nil {
		steps = append(steps, func() (api.Terms, error) { r := *in.Filler; r.Group = group; return b.SetFiller(by, r) })
	}
	if in.Caution != nil {
		steps = append(steps, func() (api.Terms, error) { r := *in.Caution; r.Group = group; return b.SetCaution(by, r) })
	}
	if in.Guests != nil {
		steps = append(steps, func() (api.Terms, error) { r := *in.Guests; r.Group = group; return b.SetGuests(by, r) })
	}
	for _, step := range steps {
		terms, err := step()
		if err != nil {
			return preview, err
		}
		preview.Warning = strings.TrimSpace(preview.Warning + " " + terms.Warning)
	}
	if in.Return == nil {
		return preview, nil
	}
	request := *in.Return
	request.Group = group
	planned, err := b.PlanReturn(by, request)
	planned.ID, preview.Return = 0, &planned
	return preview, err
}

// compare lists a group's nodes that two plans offer differently.
func compare(before, after *controller.Cycle, group string) (changes []api.NodesChange) {
	for i := range after.Snapshot.Nodes {
		n := &after.Snapshot.Nodes[i]
		if n.Owner != group {
			continue
		}
		was, is := offerOf(n, before.Result.Nodes[i]), offerOf(n, after.Result.Nodes[i])
		if was == is {
			continue
		}
		at := slices.IndexFunc(changes, func(c api.NodesChange) bool { return c.Cores == n.Total.CPUs && c.Before == was && c.After == is })
		if at < 0 {
			at, changes = len(changes), append(changes, api.NodesChange{Cores: n.Total.CPUs, Before: was, After: is})
		}
		c := &changes[at]
		c.Nodes = append(c.Nodes, n.Name)
		for _, run := range inTheWay(after, i) {
			end := after.SafeUntil(i, run)
			if was.Preemptible && !is.Preemptible && run.IsPreemptible() {
				end = after.Now // the withdrawal reclaims it
			}
			c.GuestsGoneBy, c.NoEnd = when.Later(c.GuestsGoneBy, end).UTC(), c.NoEnd || end.IsZero()
		}
	}
	return changes
}

func offerOf(n *pool.Node, decision *plan.Decision) api.Offer {
	d := &decision.Directive
	if d.Mode != pool.Reserved && d.Mode != pool.Shared {
		return api.Offer{}
	}
	offer := api.Offer{SharedCores: decision.Cores.Shared(), BackWithinSeconds: d.GuestWalltime, Preemptible: d.PreemptibleUntil != 0}
	if d.GuestWalltime > 0 {
		offer.FillerCores = cmp.Or(d.LentCPUs, n.Total.CPUs) - offer.SharedCores
	}
	if d.BriefWalltime > 0 {
		offer.BriefCores = max(0, offer.SharedCores-d.LongCPUs)
	}
	// A list that lapses is a borrower's turn, and no choice of the owner's.
	if d.GuestsUntil == 0 {
		offer.Partners = string(d.Guests)
	}
	return offer
}

// inTheWay returns the running guests that a node would not admit. Those that stay longest get its room first,
// since the others' ends are what the owner waits for.
func inTheWay(c *controller.Cycle, node int) (refused []*pool.Run) {
	n, d := &c.Snapshot.Nodes[node], c.Result.Nodes[node].Directive
	var guests []*pool.Run
	for i := range n.Runs {
		if run := &n.Runs[i]; !run.Backfill && !d.Owns(run.Group) {
			guests = append(guests, run)
		}
	}
	slices.SortStableFunc(guests, func(a, b *pool.Run) int {
		never := c.Now.AddDate(1000, 0, 0)
		return cmp.Or(c.SafeUntil(node, b), never).Compare(cmp.Or(c.SafeUntil(node, a), never))
	})
	d.Earmark, d.RoomUntil, d.LendUntil, d.FinishBy = pool.Earmark{}, 0, 0, 0
	use := n.Empty()
	for _, run := range guests {
		if d.Judge(&run.Job, &use, c.Now) == pool.Admitted {
			d.Count(&use, &run.Job, c.Now)
		} else {
			refused = append(refused, run)
		}
	}
	return refused
}
