package limits

import (
	"cmp"
	"context"
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/controller"
	"groupshare/internal/api"
	"groupshare/internal/pool"
)

// handOver is how long cores may take to pass from one job to the next: the grace time, one of our
// cycles and one of the negotiator's, as they are by default.
const handOver = 2 * time.Minute

func (s *Service) starts(ctx context.Context, _ api.Caller, in api.TermsGroup) ([]api.Start, error) {
	if err := s.Cycles.Await(ctx); err != nil {
		return nil, err
	}
	c := s.Cycles.Last()
	group, err := c.Config.FindGroup(in.Group)
	if err != nil {
		return nil, api.NotFoundf("%v", err)
	}
	return startsOf(c, group), nil
}

func startsOf(c *controller.Cycle, group string) []api.Start {
	queue := queueOf(c, group)
	starts := make([]api.Start, len(queue))
	for i, bounds := range pool.OwnCoresBy(c.Snapshot.Nodes, queue, c.Now) {
		w := &queue[i]
		starts[i] = api.Start{
			User: w.User, Priority: c.Terms[group].Priorities[w.User].String(), Tier: w.Tier, LimitSeconds: int64(w.Limit / time.Second),
			Preemptible: w.Preemptible, CPUs: w.Size.CPUs, MemoryMB: w.Size.MemoryMB, GPUs: w.Size.GPUs, Jobs: w.Count, Bounds: []api.StartBound{},
		}
		for _, bound := range bounds {
			// A limit that only warns promises nothing.
			if c.Config.Jobs.AtLimit != "warn" || !bound.By.After(c.Now) {
				starts[i].Bounds = append(starts[i].Bounds, api.StartBound{Jobs: bound.Jobs, By: bound.By.Add(handOver).UTC().Truncate(time.Second)})
			}
		}
	}
	return starts
}

// queueOf returns a group's waiting jobs in the order in which they get its own cores.
func queueOf(c *controller.Cycle, group string) []pool.Waiting {
	var queue []pool.Waiting
	for _, w := range c.Snapshot.Waiting {
		if w.Group == group {
			queue = append(queue, w)
		}
	}
	priorities := c.Terms[group].Priorities
	rank := func(name string) int {
		if !c.Config.HTCondor.OrderTiers {
			return 0
		}
		return slices.IndexFunc(c.Config.Tiers, func(t conf.Tier) bool { return t.Name == name })
	}
	slices.SortStableFunc(queue, func(a, b pool.Waiting) int {
		return cmp.Or(cmp.Compare(priorities[a.User], priorities[b.User]), rank(a.Tier)-rank(b.Tier), a.Since.Compare(b.Since))
	})
	return queue
}
