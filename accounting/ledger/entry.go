package ledger

import (
	"bytes"
	"iter"
	"math"
	"slices"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

// Job is a pool.GlobalJobID.
type Job struct {
	Queued, Cluster, Proc uint32
	Schedd                Name
}

// prefix is how the keys of the job's runs begin.
func (j Job) prefix() []byte { return words(j.Queued, j.Cluster, j.Proc, uint32(j.Schedd)) }

// Entry is one run. Times are Unix seconds.
type Entry struct {
	Job
	history.Claim
	Submit                     int64
	User, Group, Tier, Outcome Name
	// Part is on the run's first node, and Others on the rest.
	Part
	Others Parts
	Limit  int64
	Code   int
	Again  bool
	// Measured says that the run's CPU time is known.
	Measured bool
	// Lost is how many of its last seconds were lost work.
	Lost int64
	// further marks one of Others, as ByNode yields it.
	further bool
}

// Key sorts the entries by when their jobs were queued. That keeps a job's runs together, and new ones near the end.
func (e *Entry) Key() []byte {
	return words(e.Queued, e.Cluster, e.Proc, uint32(e.Schedd), uint32(e.Start))
}

const entryKeyLength = 20

// sources gives each its number in the store: a new one goes last.
var sources = [...]history.Source{history.Epoch, history.JobHistory, history.Snapshots, history.Summed}

func (e *Entry) encode() (key, value []byte) {
	value = pack(int64(slices.Index(sources[:], e.Source)), e.End-e.Start, e.Before, e.Start-e.Submit,
		int64(e.User), int64(e.Group), int64(e.Tier), int64(e.Node), int64(e.Owner), int64(e.Class), int64(e.Outcome),
		int64(e.Size.CPUs), int64(e.Size.MemoryMB), int64(e.Size.GPUs), int64(e.Units), e.Limit, int64(e.Code), bit(e.Again),
		bit(e.Measured), e.CPUTime, int64(e.Score), e.Lost)
	return e.Key(), append(value, e.Others...)
}

func (b *Book) decodeEntry(key []byte, n numbers, e *Entry) bool {
	missing := n == nil
	source := n.next()
	if missing || len(key) != entryKeyLength || source < 0 || source >= int64(len(sources)) {
		b.damaged("run", key)
		return false
	}
	start := int64(word(key, 4))
	*e = Entry{
		Job:    Job{word(key, 0), word(key, 1), word(key, 2), Name(word(key, 3))},
		Claim:  history.Claim{Source: sources[source], Start: start, End: start + n.next(), Before: n.next()},
		Submit: start - n.next(),
		User:   n.name(), Group: n.name(), Tier: n.name(), Part: Part{Node: n.name(), Owner: n.name(), Class: n.name()}, Outcome: n.name(),
	}
	e.Size, e.Units = pool.Resources{CPUs: n.int(), MemoryMB: n.int(), GPUs: n.int()}, n.int()
	e.Limit, e.Code, e.Again = n.next(), n.int(), n.next() != 0
	e.Measured, e.CPUTime, e.Score, e.Lost = n.next() != 0, n.next(), pool.Score(n.next()), n.next()
	e.Others = Parts(n)
	return true
}

// Verdict is what became of an entry.
type Verdict int

// The verdicts.
const (
	Added    Verdict = iota
	Replaced         // it took the place of a poorer account of the same time
	Repeated         // the ledger knew it
	Filled           // the ledger knew it, but not its CPU time or its score
	Sealed           // all its days are sealed
	Trimmed          // it was added, but for its part on sealed days
)

// Add enters a run, unless the ledger knows it already.
func (b *Book) Add(e Entry) Verdict {
	open, sealed := b.countDays(&e)
	if open == 0 {
		return Sealed
	}
	others := b.overlapping(&e)
	for i := range others {
		if others[i].Covers(e.Claim) {
			return b.fill(others, &e)
		}
	}
	verdict := Added
	if sealed > 0 {
		verdict = Trimmed
	}
	for i := range others {
		old := &others[i]
		if old.Start != e.Start && !e.Covers(old.Claim) {
			continue
		}
		// A better record of a run is no reason to price it at today's shares.
		if old.Size == e.Size && old.Node == e.Node {
			e.Units, e.Class = old.Units, old.Class
		}
		if e.keepScoresOf(old); e.sameRun(old) {
			e.fillFrom(old)
		}
		b.remove(old)
		verdict = Replaced
	}
	b.put(&e)
	b.post(&e, 1)
	return verdict
}

// sameRun reports whether two entries of a job are records of one run, or the same sum of its runs.
func (e *Entry) sameRun(other *Entry) bool {
	return e.Claim == other.Claim || e.Start == other.Start && !e.Source.Estimated() && !other.Source.Estimated()
}

// fill completes the stored account of a run from a needless one. Its bill stays.
func (b *Book) fill(stored []Entry, e *Entry) Verdict {
	for i := range stored {
		old, filled := &stored[i], stored[i]
		if !old.sameRun(e) {
			continue
		}
		if filled.fillFrom(e); filled != *old {
			b.amend(old, &filled)
			return Filled
		}
	}
	return Repeated
}

// amend replaces an entry by another of the same key and source.
func (b *Book) amend(old, e *Entry) {
	b.post(old, -1)
	b.put(e)
	b.post(e, 1)
}

func (b *Book) remove(e *Entry) {
	b.delete(e)
	b.post(e, -1)
}

func (b *Book) countDays(e *Entry) (open, sealed int) {
	for day := range b.daysOf(e.Start, e.End) {
		if day.Sealed {
			sealed++
		} else {
			open++
		}
	}
	return open, sealed
}

// Entries yields the runs that touch a period, in the order of their keys, from the one after a key.
// Each is valid until the next.
func (b *Book) Entries(from, until int64, after []byte) iter.Seq[*Entry] {
	first, last := uint32(math.MaxUint32), uint32(0)
	for day := range b.storedDays(b.dayAt(from).Date, b.dayAt(until-1).Date) {
		first, last = min(first, day.firstQueued), max(last, day.lastQueued)
	}
	start := words(first)
	if bytes.Compare(after, start) > 0 {
		start = append(slices.Clone(after), 0)
	}
	return func(yield func(*Entry) bool) {
		var e Entry
		for key, value := range b.runs.From(start) {
			if !b.decodeEntry(key, value, &e) || e.Queued > last || e.touches(from, until) && !yield(&e) {
				return
			}
		}
	}
}

func (e *Entry) touches(from, until int64) bool {
	return e.Start < until && (e.End > from || e.Start >= from)
}
