// Package billing adds up the bills of runs, with no store: it is `groupshare bill`.
package billing

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sort"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

// Sheet prices the runs of history files at one set of shares, with no store. A run that comes twice counts once.
type Sheet struct {
	shares  pool.Shares
	schedds numbering[string]
	payers  numbering[payer]
	items   items
	// added counts all runs, and settled the items that were left when repeats were last dropped.
	added, settled int
}

type payer struct{ user, group string }

// item is a run. It is small and holds no pointer, for files of millions.
type item struct {
	job
	cpuTime             int64
	start, end, before  uint32
	payer, units, cores uint32
	source              uint8
	gpu, measured       bool
}

type job struct{ schedd, cluster, proc, queued uint32 }

// sources are those that files have.
var sources = []history.Source{history.Summed, history.JobHistory, history.Epoch}

func (it *item) claim() history.Claim {
	return history.Claim{Source: sources[it.source], Start: int64(it.start), End: int64(it.end), Before: int64(it.before)}
}

// numbering gives each value a number, from 0.
type numbering[T comparable] struct {
	values  []T
	numbers map[T]uint32
}

func (n *numbering[T]) of(value T) uint32 {
	number, known := n.numbers[value]
	if !known {
		number = uint32(len(n.values))
		n.values, n.numbers[value] = append(n.values, value), number
	}
	return number
}

// NewSheet returns an empty sheet.
func NewSheet(shares pool.Shares) *Sheet {
	s := &Sheet{shares: shares}
	s.schedds.numbers, s.payers.numbers = map[string]uint32{}, map[payer]uint32{}
	s.schedds.of("") // so that the zero job is that of a record with no id
	return s
}

// Add prices a run.
func (s *Sheet) Add(run *history.Run) {
	if s.items.count > s.settled+s.settled/4+1000 {
		s.settle()
	}
	claim, price := run.Claim(), s.shares.Price(run.Slot()).Times(run.Slots())
	cpuTime, measured := run.CPUSeconds()
	s.added++
	s.items.add(item{
		job:   job{s.schedds.of(run.Job.Schedd), run.Job.Cluster, run.Job.Proc, run.Job.Queued},
		start: uint32(claim.Start), end: uint32(claim.End), before: uint32(claim.Before), source: uint8(slices.Index(sources, run.Source)),
		payer: s.payers.of(payer{run.User, run.Group}), units: uint32(price.Units), gpu: price.Unit == pool.GPU,
		cores: uint32(run.Size.CPUs), cpuTime: cpuTime, measured: measured,
	})
}

// settle sorts the items, and drops each that another covers.
func (s *Sheet) settle() {
	// A job's sums come last, and the best account of a start comes first. So only two items can cover one.
	order := func(it *item) (isSum, start uint32) {
		if sources[it.source] == history.Summed {
			return 1, 0
		}
		return 0, it.start
	}
	sort.Sort(sorter{&s.items, func(a, b *item) int {
		if a.schedd != b.schedd {
			return cmp.Compare(s.schedds.values[a.schedd], s.schedds.values[b.schedd])
		}
		if a.job != b.job {
			return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.proc, b.proc), cmp.Compare(a.queued, b.queued))
		}
		aSum, aStart := order(a)
		bSum, bStart := order(b)
		return cmp.Or(cmp.Compare(aSum, bSum), cmp.Compare(aStart, bStart), cmp.Compare(b.source, a.source), cmp.Compare(b.end, a.end))
	}})
	all, kept, first := &s.items, 0, 0
	for i := range all.count {
		it := all.at(i)
		if kept == 0 || all.at(first).job != it.job || it.job == (job{}) {
			first = kept
		} else if all.at(first).claim().Covers(it.claim()) || all.at(kept-1).claim().Covers(it.claim()) {
			continue
		}
		*all.at(kept) = *it
		kept++
	}
	all.count, s.settled = kept, kept
}

// Repeats counts the runs that came more than once.
func (s *Sheet) Repeats() int {
	s.settle()
	return s.added - s.items.count
}

// Line is the bill of a job, a user or a group. The fields that it is not by are empty.
type Line struct {
	Job         pool.GlobalJobID
	User, Group string
	// Unmeasured counts the runs whose CPU time is not known.
	Runs, Unmeasured int
	// CPU and GPU are billed seconds.
	CPU, GPU int64
	Use
}

// Lines adds up the bills by "job", "user" or "group", in order.
func (s *Sheet) Lines(by string) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		s.settle()
		for start, end := 0, 0; start < s.items.count; start = end {
			// Bills by job are added up a job at a time, so that they are never all in memory.
			for end < s.items.count && (by != "job" || s.items.at(end).job == s.items.at(start).job) {
				end++
			}
			for _, line := range s.sum(by, start, end) {
				if !yield(line) {
					return
				}
			}
		}
	}
}

func (s *Sheet) sum(by string, start, end int) []Line {
	lines := map[Line]Line{}
	for i := start; i < end; i++ {
		key := s.line(by, s.items.at(i))
		line := cmp.Or(lines[key], key)
		line.add(s.items.at(i))
		lines[key] = line
	}
	return slices.SortedFunc(maps.Values(lines), func(a, b Line) int { return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Group, b.Group)) })
}

func (s *Sheet) line(by string, it *item) Line {
	who := s.payers.values[it.payer]
	switch by {
	case "user":
		return Line{User: who.user}
	case "group":
		return Line{Group: who.group}
	}
	id := pool.GlobalJobID{Schedd: s.schedds.values[it.schedd], Cluster: it.cluster, Proc: it.proc, Queued: it.queued}
	return Line{Job: id, User: who.user, Group: who.group}
}

func (l *Line) add(it *item) {
	l.Runs++
	seconds := int64(it.end - it.start)
	if bill := int64(it.units) * seconds; it.gpu {
		l.GPU += bill
	} else {
		l.CPU += bill
	}
	held := int64(it.cores) * seconds
	if l.Cores += held; it.measured {
		l.MeasuredCores, l.CPUTime = l.MeasuredCores+held, l.CPUTime+it.cpuTime
	} else {
		l.Unmeasured++
	}
}

// Hours turns a bill in seconds into hours. Add first, and convert last.
func Hours(seconds int64) float64 { return float64(seconds) / 3600 }
