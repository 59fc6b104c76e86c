package ledger

import (
	"slices"

	"groupshare/internal/htcondor/history"
)

// Begin notes a run that a snapshot shows, so that it can be closed even after a crash. It reports whether the
// run is over already: the collector lags, and a slot whose shadow was killed may stay claimed for the whole lease.
func (b *Book) Begin(e *Entry) (over bool) {
	b.fail(b.running.Put(e.encode()))
	others := b.runsOf(e)
	if next(others, e) != nil {
		return true
	}
	for i := range others {
		if old := &others[i]; old.Source != history.Snapshots {
			over = over || old.Covers(e.Claim)
		} else if old.Start == e.Start {
			b.remove(old) // it was only out of sight
		}
	}
	return over
}

// Finish enters a run that the snapshots no longer show, as an estimate, unless its record has come.
func (b *Book) Finish(e Entry) {
	b.fail(b.running.Delete(e.Key()))
	others := b.runsOf(&e)
	if later := next(others, &e); later != nil {
		if slices.ContainsFunc(others, func(old Entry) bool { return old.Start == e.Start }) {
			return
		}
		e.End = min(e.End, later.Start)
	}
	b.Add(e)
}

// next returns the first of a job's runs that began after e, or nil.
func next(runs []Entry, e *Entry) *Entry {
	if i := slices.IndexFunc(runs, func(run Entry) bool { return run.Start > e.Start }); i >= 0 {
		return &runs[i]
	}
	return nil
}

// Begun returns the runs that have begun and not finished.
func (b *Book) Begun() (runs []Entry) {
	b.fail(b.running.ForEach(func(key, value []byte) error {
		var e Entry
		if b.decodeEntry(key, value, &e) {
			runs = append(runs, e)
		}
		return nil
	}))
	return runs
}
