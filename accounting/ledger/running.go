package ledger

import (
	"slices"

	"groupshare/internal/htcondor/history"
)

// Begin notes a run that a snapshot shows, so that it can be closed even after a crash.
func (b *Book) Begin(e *Entry) {
	b.running.Fill(0.9) // new jobs go near the end
	b.fail(b.running.Put(e.encode()))
}

// Follow takes up a run that has begun. It reports whether the run is over already: the collector lags,
// and a slot whose shadow was killed may stay claimed for the whole lease.
func (b *Book) Follow(e *Entry) (over bool) {
	others := b.around(b.runs, e)
	recorded := func(old Entry) bool { return old.Source != history.Snapshots && old.Covers(e.Claim) }
	if next(others, e) != nil || slices.ContainsFunc(others, recorded) {
		return true
	}
	if i := slices.IndexFunc(others, e.beganWith); i >= 0 {
		b.remove(&others[i]) // it was only out of sight
	}
	return false
}

func (e *Entry) beganWith(other Entry) bool { return e.Start == other.Start }

// Finish enters a run that the snapshots no longer show, as an estimate, unless its record has come.
func (b *Book) Finish(e Entry) {
	b.fail(b.running.Delete(e.Key()))
	others := b.around(b.runs, &e)
	if later := next(others, &e); later != nil {
		if slices.ContainsFunc(others, e.beganWith) {
			return
		}
		e.End = min(e.End, later.Start)
	}
	b.Add(e)
}

// next returns the first of a job's runs that began after e and is not e by another clock, or nil.
func next(runs []Entry, e *Entry) (first *Entry) {
	for i := range runs {
		if run := &runs[i]; run.Start > e.Start && !run.Covers(e.Claim) && (first == nil || run.Start < first.Start) {
			first = run
		}
	}
	return first
}

// Begun returns the runs that have begun and not finished.
func (b *Book) Begun() (runs []Entry) {
	for key, value := range b.running.From(nil) {
		var e Entry
		if b.decodeEntry(key, value, &e) {
			runs = append(runs, e)
		}
	}
	return runs
}
