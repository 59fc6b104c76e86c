package pool

import (
	"cmp"
	"slices"
	"time"
)

// Bound says that some more jobs of a batch have cores on their group's nodes by a time.
type Bound struct {
	Jobs int
	By   time.Time
}

// OwnCoresBy works out when, at the latest, a group's waiting jobs have cores on its own nodes, if every running job
// takes all its time. The queue is in the order of service, and the nodes are judged by the directives that they show.
// It returns each batch's bounds, the soonest first. Jobs beyond those have none: they wait for jobs with no limit,
// for cores that stay lent, or for others of the queue.
//
// A job that comes later may go first. Grace time and the next negotiation are not counted.
func OwnCoresBy(nodes []Node, queue []Waiting, now time.Time) [][]Bound {
	bounds, left := make([][]Bound, len(queue)), make([]int, len(queue))
	var pending []int
	for i := range queue {
		left[i], pending = queue[i].Count, append(pending, i)
	}
	if len(queue) == 0 {
		return bounds
	}
	for _, o := range openings(nodes, queue[0].Group, now) {
		for _, i := range pending {
			jobs := o.node.take(&queue[i], left[i], o, now)
			if last := len(bounds[i]) - 1; jobs > 0 && last >= 0 && bounds[i][last].By.Equal(o.at) {
				bounds[i][last].Jobs += jobs
			} else if jobs > 0 {
				bounds[i] = append(bounds[i], Bound{jobs, o.at})
			}
			left[i] -= jobs
		}
		if pending = slices.DeleteFunc(pending, func(i int) bool { return left[i] <= 0 }); len(pending) == 0 {
			break
		}
	}
	return bounds
}

// ownNode is a node with what the queue has taken of it.
type ownNode struct {
	*Node
	taken Resources
}

// opening is how much of a node its owner's waiting jobs can have from some time on.
type opening struct {
	node *ownNode
	at   time.Time
	room Resources
}

func openings(nodes []Node, group string, now time.Time) (all []opening) {
	for i := range nodes {
		n, d := &nodes[i], &nodes[i].Advertised
		if n.Trouble != "" || group == "" || !d.Owns(group) {
			continue
		}
		node, free, notLent := &ownNode{Node: n}, n.Free, n.Total
		if d.Mode == Shared {
			notLent = n.Total.Part(n.Total.CPUs - cmp.Or(d.LentCPUs, n.Total.CPUs))
		}
		type end struct {
			at  time.Time
			run *Run
		}
		var ends []end
		for j := range n.Runs {
			run := &n.Runs[j]
			if run.Backfill {
				continue
			}
			if d.Owns(run.Group) {
				notLent = notLent.Minus(run.Size)
			}
			if at, bounded := d.EndOf(run, now); bounded {
				ends = append(ends, end{at, run})
			}
		}
		slices.SortStableFunc(ends, func(a, b end) int { return a.at.Compare(b.at) })
		room := func() Resources { return free.Min(notLent.Max(d.Earmark.ForOwner)) }
		all = append(all, opening{node, now, room()})
		for _, e := range ends {
			if free = free.Plus(e.run.Size); d.Owns(e.run.Group) {
				notLent = notLent.Plus(e.run.Size)
			}
			all = append(all, opening{node, e.at, room()})
		}
	}
	slices.SortStableFunc(all, func(a, b opening) int { return a.at.Compare(b.at) })
	return all
}

// EndOf is when a run must end or can be reclaimed, but not before now.
func (d *Directive) EndOf(run *Run, now time.Time) (at time.Time, bounded bool) {
	switch {
	case run.ID != "" && d.Evict.Has(run.ID):
		return now, true
	case run.Limit != 0:
		at = run.Deadline()
	case !d.Owns(run.Group) && (run.Undeclared || run.Preemptible) && d.LongestWalltime != 0:
		at = run.Start.Add(time.Duration(cmp.Or(d.LoanPeriod, d.LongestWalltime)) * time.Second)
	default:
		return at, false
	}
	if at.Before(now) {
		return now, true
	}
	return at, true
}

// take gives up to some jobs of a batch the room of an opening, and returns their number.
func (n *ownNode) take(w *Waiting, most int, o opening, now time.Time) int {
	size, d := w.Size, &n.Advertised
	if n.Static {
		size = n.Widest
	}
	room := o.room.Minus(n.taken)
	if !room.Covers(size) || !w.CanRunOn(n.Node) || d.closedTo(&w.Job, o.at) != Admitted || d.judgeRoom(&w.Job, now) != Admitted {
		return 0
	}
	jobs := min(most, room.Holds(size))
	n.taken = n.taken.Plus(size.Times(jobs))
	return jobs
}
