package ledger

import (
	"bytes"
	"math/bits"
	"slices"
)

// View is one way in which the runs are added up.
type View uint8

// The views. Each row has a name, and a group: that of the jobs, or the owner of the nodes.
const (
	ByGroup       View = iota // no name, the jobs' group
	ByUser                    // the jobs' group
	ByTier                    // the jobs' group
	ByOwner                   // no name, the nodes' owner
	ByNode                    // the nodes' owner
	ByTierOnOwner             // the nodes' owner
	ByBorrower                // the jobs' group as the name, the nodes' owner
	viewCount
)

// OfJobs reports whether the view's group is that of the jobs.
func (v View) OfJobs() bool { return v < ByOwner }

// Use says whose node a job ran on.
type Use uint8

// The uses.
const (
	Own Use = iota
	Guest
	Unowned // the node had no owner, or is not known
)

// Row is what a total is a total of.
type Row struct {
	Name, Group, Class Name
	Use                Use
	GPU                bool
}

func (e *Entry) row(view View) Row {
	row := Row{Group: e.Owner, Class: e.Class, Use: Guest, GPU: e.Size.GPUs > 0}
	if view.OfJobs() {
		row.Group = e.Group
	}
	switch e.Owner {
	case 0:
		row.Use = Unowned
	case e.Group:
		row.Use = Own
	}
	switch view {
	case ByUser:
		row.Name = e.User
	case ByTier, ByTierOnOwner:
		row.Name = e.Tier
	case ByNode:
		row.Name = e.Node
	case ByBorrower:
		row.Name = e.Group
	}
	return row
}

type rowKey struct {
	Row
	date    Date
	view    View
	monthly bool
}

const rowKeyLength = 20

// encode puts a view's rows together, and within them a day's.
func (k rowKey) encode() []byte {
	return words(uint32(bit(k.monthly))<<31|uint32(k.view)<<24|uint32(k.date), uint32(k.Name), uint32(k.Group), uint32(k.Class),
		uint32(k.Use)<<1|uint32(bit(k.GPU)))
}

func decodeRowKey(key []byte) rowKey {
	head, tail := word(key, 0), word(key, 4)
	return rowKey{
		Row{Name(word(key, 1)), Name(word(key, 2)), Name(word(key, 3)), Use(tail >> 1), tail&1 != 0},
		Date(head & 0xffffff), View(head >> 24 & 0x7f), head>>31 != 0,
	}
}

// Totals is a sum over runs.
type Totals struct {
	// Runs counts those that began in the period.
	Runs int64
	// Billed is in seconds of the row's unit, and Estimated is a part of it. Cores is in core-seconds.
	Billed, Estimated, Cores int64
	// Waited is the seconds that the jobs in Waits waited for their first start. Only views OfJobs have them.
	Waited int64
	Waits  Histogram
}

// add counts the part of a run that lies in a period, or takes it out again if sign is -1.
func (t *Totals) add(e *Entry, view View, from, until, sign int64) {
	seconds := sign * (min(e.End, until) - max(e.Start, from))
	t.Billed += seconds * int64(e.Units)
	t.Cores += seconds * int64(e.Size.CPUs)
	if e.Source.Estimated() {
		t.Estimated += seconds * int64(e.Units)
	}
	if e.Start < from || e.further {
		return
	}
	t.Runs += sign
	if view.OfJobs() && !e.Again {
		t.Waited += sign * (e.Start - e.Submit)
		t.Waits.add(step(e.Start-e.Submit), sign)
	}
}

// Add adds other totals.
func (t *Totals) Add(other *Totals) {
	t.Runs += other.Runs
	t.Billed += other.Billed
	t.Estimated += other.Estimated
	t.Cores += other.Cores
	t.Waited += other.Waited
	for step, count := range slices.Backward(other.Waits) {
		t.Waits.add(step, count)
	}
}

func (t *Totals) addStored(n numbers) {
	t.Runs += n.next()
	t.Billed += n.next()
	t.Estimated += n.next()
	t.Cores += n.next()
	t.Waited += n.next()
	for steps := n.next(); steps > 0 && len(n) > 0; steps-- {
		t.Waits.add(int(uint8(n.next())), n.next())
	}
}

// encode returns nil for totals of nothing, so that equal books are stored alike.
func (t *Totals) encode() []byte {
	const countAt = 5
	fields := append(make([]int64, 0, 64), t.Runs, t.Billed, t.Estimated, t.Cores, t.Waited, 0)
	for step, count := range slices.Backward(t.Waits) {
		if count != 0 {
			fields = append(fields, int64(step), count)
			fields[countAt]++
		}
	}
	if !slices.ContainsFunc(fields, func(n int64) bool { return n != 0 }) {
		return nil
	}
	return pack(fields...)
}

// Histogram counts waiting times, in four steps for each doubling. Unlike a maximum, it can be subtracted from.
type Histogram []int64

func step(seconds int64) int {
	if seconds < 8 {
		return int(max(seconds, 0))
	}
	shift := bits.Len64(uint64(seconds)) - 3
	return 4*shift + int(seconds>>shift)
}

func (h *Histogram) add(step int, count int64) {
	if step >= len(*h) {
		*h = append(*h, make([]int64, step+1-len(*h))...)
	}
	(*h)[step] += count
}

// Count returns the number of jobs.
func (h Histogram) Count() (n int64) {
	for _, count := range h {
		n += count
	}
	return n
}

// Percentile returns the seconds within which a percentage of the jobs started, give or take an eighth.
func (h Histogram) Percentile(percent int64) int64 {
	left := (h.Count()*percent + 99) / 100
	for step, count := range h {
		if left -= count; left <= 0 && count > 0 {
			shift := max(step/4-1, 0)
			return int64(step-4*shift)<<shift + 1<<shift/2
		}
	}
	return 0
}

// post adds a run to the totals of its days, or takes it out if sign is -1. Sealed days stay as they are.
func (b *Book) post(e *Entry, sign int64) {
	for part := range e.ByNode() {
		b.postPart(part, sign)
	}
}

func (b *Book) postPart(e *Entry, sign int64) {
	for day := range b.daysOf(e.Start, e.End) {
		if day.Sealed {
			continue
		}
		day.firstQueued, day.lastQueued = min(day.firstQueued, e.Queued), max(day.lastQueued, e.Queued)
		day.changed, day.dirty = b.now.Unix(), true
		for view := range viewCount {
			totalsAt(b.changes, rowKey{Row: e.row(view), date: day.Date, view: view}).add(e, view, day.Start, day.End, sign)
		}
	}
}

func totalsAt[K comparable](all map[K]*Totals, key K) *Totals {
	t := all[key]
	if t == nil {
		t = new(Totals)
		all[key] = t
	}
	return t
}

func (k rowKey) ofMonth() rowKey {
	k.date, _ = k.date.month()
	k.monthly = true
	return k
}

func (b *Book) saveTotals() {
	months := map[rowKey]*Totals{}
	for key, change := range b.changes {
		totalsAt(months, key.ofMonth()).Add(change)
	}
	type row struct {
		key    []byte
		change *Totals
	}
	rows := make([]row, 0, len(b.changes)+len(months))
	for _, changes := range []map[rowKey]*Totals{b.changes, months} {
		for key, change := range changes {
			rows = append(rows, row{key.encode(), change})
		}
	}
	// bbolt inserts into a page in time proportional to what follows the key.
	slices.SortFunc(rows, func(a, b row) int { return bytes.Compare(a.key, b.key) })
	for _, r := range rows {
		if old := b.totals.Get(r.key); old != nil {
			r.change.addStored(old)
		}
		if value := r.change.encode(); value != nil {
			b.fail(b.totals.Put(r.key, value))
		} else {
			b.fail(b.totals.Delete(r.key))
		}
	}
}
