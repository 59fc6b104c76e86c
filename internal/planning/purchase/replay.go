package purchase

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"groupshare/internal/planning/replay"
	"groupshare/internal/pool"
)

// MixOf sums the hours of each shape of job in a trace.
func MixOf(trace *replay.Trace) Mix {
	mix := Mix{}
	for _, j := range trace.Jobs {
		if j.RunTime > 0 && j.Size.CPUs > 0 {
			mix[j.Size] += j.RunTime.Hours()
		}
	}
	return mix
}

// Replay runs a trace on a site twice, the second time with the design's nodes owned by buyer.
// Progress, if not nil, is told of each job that starts.
func Replay(ctx context.Context, trace *replay.Trace, site replay.Site, buyer string, d Design, progress func(jobs int)) (*Waiting, error) {
	present, err := replay.NewModel(trace, site)
	if err != nil {
		return nil, err
	}
	config, nodes, coresOnly := present.Config(), present.PoolNodes(), site.Nodes == nil
	group := config.Canonical(buyer)
	if config.Groups[group] == nil {
		return nil, fmt.Errorf("%q is none of the groups: %s", buyer, strings.Join(config.GroupNames(), ", "))
	}
	same := &replay.Trace{Jobs: jobsFor(nodes, trace.Jobs, coresOnly)}
	larger := slices.Clone(nodes)
	for i := range d.Nodes {
		n := pool.Node{Name: fmt.Sprintf("new-%s-%05d", group, i), Owner: group, Total: d.NodeSize}
		if coresOnly {
			n.Total = pool.Resources{CPUs: d.NodeSize.CPUs}
		}
		larger = append(larger, n)
	}
	var results [2]replay.Result
	for i, nodes := range [][]pool.Node{nodes, larger} {
		model, err := replay.NewModel(same, replay.Site{Config: config, Nodes: nodes})
		if err != nil {
			return nil, err
		}
		if results[i], err = model.Run(ctx, replay.Options{Policy: replay.Adaptive, Progress: progress}); err != nil {
			return nil, err
		}
	}
	return compare(results[0], results[1], group), nil
}

// jobsFor cuts and drops jobs to suit the present nodes, so that both replays have the same ones whatever is bought.
func jobsFor(nodes []pool.Node, recorded []replay.Job, coresOnly bool) []replay.Job {
	sizes, widest := []pool.Resources{}, 0
	for _, n := range nodes {
		if !slices.Contains(sizes, n.Total) {
			sizes, widest = append(sizes, n.Total), max(widest, n.Total.CPUs)
		}
	}
	var jobs []replay.Job
	for _, j := range recorded {
		whole := j.Size
		for left := whole.CPUs; left > 0; left -= widest {
			j.Size = pool.Resources{CPUs: min(left, widest)}
			if !coresOnly {
				j.Size.MemoryMB, j.Size.GPUs = whole.MemoryMB*j.Size.CPUs/whole.CPUs, divideUp(whole.GPUs*j.Size.CPUs, whole.CPUs)
			}
			if slices.ContainsFunc(sizes, func(size pool.Resources) bool { return size.Covers(j.Size) }) {
				jobs = append(jobs, j)
			}
		}
	}
	return jobs
}

func compare(before, after replay.Result, buyer string) *Waiting {
	w := &Waiting{}
	for _, g := range before.Groups {
		change := WaitChange{Group: g.Group, Jobs: g.Jobs, Before: g.MeanWaitHours, After: after.Group(g.Group).MeanWaitHours}
		w.Groups = append(w.Groups, change)
		if g.Group == buyer {
			w.Buyer = change
			continue
		}
		w.Others.Jobs += g.Jobs
		w.Others.Before += change.Before * float64(g.Jobs)
		w.Others.After += change.After * float64(g.Jobs)
	}
	w.Others.Before /= float64(max(w.Others.Jobs, 1))
	w.Others.After /= float64(max(w.Others.Jobs, 1))
	return w
}
