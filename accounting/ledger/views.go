package ledger

import (
	"bytes"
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

// post adds a run to the totals of its days, or takes it out if sign is -1. Sealed days stay as they are.
func (b *Book) post(e *Entry, sign int64) {
	for part := range e.ByNode() {
		b.postPart(part, sign)
	}
}

func (b *Book) postPart(e *Entry, sign int64) {
	for day := range b.daysOf(e.Start, e.End) {
		day.firstQueued, day.lastQueued, day.dirty = min(day.firstQueued, e.Queued), max(day.lastQueued, e.Queued), true
		if day.Sealed {
			continue
		}
		day.changed = b.now.Unix()
		for view := range viewCount {
			totalsAt(b.changes, rowKey{Row: e.row(view), date: day.Date, view: view}).add(e, view, day.Start, day.End, sign)
		}
	}
}

func totalsAt[K comparable, T any](all map[K]*T, key K) *T {
	t := all[key]
	if t == nil {
		t = new(T)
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
