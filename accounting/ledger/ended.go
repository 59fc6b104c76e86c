package ledger

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"groupshare/internal/format/when"
)

// APEL wants each run whole, in the month of its end in UTC, which the daily totals cannot give. So a month is added up
// from its runs, and a run that is pruned leaves its part of that sum behind.

// Shape is what the runs of an Ended have in common.
type Shape struct {
	Group        Name
	Nodes, Cores uint32
}

// Ended is a sum over whole runs that ended in one month. Its times are seconds, and are not multiplied by the cores.
type Ended struct {
	Runs, Wall, CPUTime int64
	// ScoredWall and ScoredCPUTime are times a pool.Score. A parallel job has the mean score of its cores.
	ScoredWall, ScoredCPUTime int64
	// Unscored and Unmeasured count the runs that lack a score, and a CPU time.
	Unscored, Unmeasured int64
	// First and Last are the earliest end and the latest.
	First, Last int64
}

// Add adds another sum.
func (s *Ended) Add(o *Ended) {
	*s = Ended{
		s.Runs + o.Runs, s.Wall + o.Wall, s.CPUTime + o.CPUTime, s.ScoredWall + o.ScoredWall, s.ScoredCPUTime + o.ScoredCPUTime,
		s.Unscored + o.Unscored, s.Unmeasured + o.Unmeasured, min(cmp.Or(s.First, o.First), o.First), max(s.Last, o.Last),
	}
}

func (s *Ended) encode() []byte {
	return pack(s.Runs, s.Wall, s.CPUTime, s.ScoredWall, s.ScoredCPUTime, s.Unscored, s.Unmeasured, s.First, s.Last)
}

func decodeEnded(n numbers) *Ended {
	return &Ended{n.next(), n.next(), n.next(), n.next(), n.next(), n.next(), n.next(), n.next(), n.next()}
}

func (e *Entry) ended() (Shape, Ended) {
	shape, sum := Shape{Group: e.Group}, Ended{Runs: 1, Wall: e.End - e.Start, Unmeasured: bit(!e.Measured), First: e.End, Last: e.End}
	cores, cpuTime := e.whole()
	for part := range e.ByNode() {
		shape.Nodes++
		sum.ScoredWall += share(sum.Wall*int64(part.Score), int64(part.Size.CPUs), cores)
		sum.ScoredCPUTime += part.CPUTime * int64(part.Score)
		sum.Unscored |= bit(part.Score == 0)
	}
	shape.Cores, sum.CPUTime = uint32(cores), cpuTime
	return shape, sum
}

func monthKey(t time.Time) uint32 { return uint32(when.StartOfMonth(t, 0, time.UTC).Unix()) }

// keepEnded adds runs that are being pruned to what stays of their months.
func (b *Book) keepEnded(runs []Entry) {
	sums := map[string]*Ended{}
	for i := range runs {
		shape, sum := runs[i].ended()
		totalsAt(sums, string(words(monthKey(time.Unix(sum.Last, 0)), uint32(shape.Group), shape.Nodes, shape.Cores))).Add(&sum)
	}
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		if old := b.ended.Get([]byte(key)); old != nil {
			sums[key].Add(decodeEnded(old))
		}
		b.fail(b.ended.Put([]byte(key), sums[key].encode()))
	}
}

// EndedIn adds up the runs that ended in the month that begins at a time in UTC. unknownDays counts its days that
// were sealed by a release which kept nothing of their runs.
func (b *Book) EndedIn(month time.Time) (sums map[Shape]*Ended, unknownDays int) {
	from, until := month.Unix(), month.AddDate(0, 1, 0).Unix()
	sums, prefix := map[Shape]*Ended{}, words(monthKey(month))
	for key, value := range b.ended.From(prefix) {
		if !bytes.HasPrefix(key, prefix) || len(key) != 16 {
			break
		}
		sums[Shape{Name(word(key, 1)), word(key, 2), word(key, 3)}] = decodeEnded(value)
	}
	// A run that ends as the month begins touches only the second before it.
	for e := range b.Entries(from-1, until, nil) {
		if e.End >= from && e.End < until {
			shape, sum := e.ended()
			totalsAt(sums, shape).Add(&sum)
		}
	}
	for day := range b.storedDays(b.dayAt(from).Date, b.dayAt(until-1).Date) {
		unknownDays += int(bit(day.Sealed && !day.keptEnded))
	}
	return sums, unknownDays
}
