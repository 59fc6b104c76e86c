package accounting

import (
	"cmp"
	"slices"
	"time"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

// parallelJobs gathers the slots that a snapshot shows of each parallel job. HTCondor records such a job as its first proc.
type parallelJobs map[pool.GlobalJobID][]arrival

func (g parallelJobs) add(slot arrival) {
	slot.id.Proc = 0
	g[slot.id] = append(g[slot.id], slot)
}

// join makes one run of a job's slots, which begins with the first of them.
func join(slots []arrival) arrival {
	slices.SortStableFunc(slots, func(a, b arrival) int {
		return cmp.Or(a.run.Start.Compare(b.run.Start), cmp.Compare(a.node.Name, b.node.Name))
	})
	whole, place := slots[0], map[string]int{}
	for _, slot := range slots {
		if _, known := place[slot.node.Name]; !known {
			place[slot.node.Name], whole.hosts = len(whole.hosts), append(whole.hosts, history.Host{Node: slot.node.Name})
		}
		whole.hosts[place[slot.node.Name]].Slots++
	}
	return whole
}

// findParallelAgain is findRunAgain for a parallel job, whose slots reach the collector, and leave it, one by one.
func (l *Ledger) findParallelAgain(slots []arrival, at time.Time) (_ arrival, arrives bool) {
	whole := join(slots)
	known := l.running.find(whole.id)
	// The slots of one run have all started by the time that a snapshot shows any, give or take their clocks.
	if known == nil || whole.run.Start.Unix() > known.last+history.ClockSkew {
		return whole, l.findRunAgain(whole, at)
	}
	first := *whole.run
	first.Start, whole.run = time.Unix(known.start, 0), &first
	l.findRunAgain(whole, at)
	held, e := 0, known.entry(known.last)
	for part := range e.ByNode() {
		held += part.Size.CPUs
	}
	known.displaced = held < len(slots)*first.Size.CPUs
	return whole, known.displaced
}
