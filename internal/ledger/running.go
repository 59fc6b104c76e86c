package ledger

import "groupshare/internal/htcondor/history"

// Begin notes a run that a snapshot shows, so that it can be closed even after a crash.
// It reports whether a record has closed the run already, as when the collector lags.
func (b *Book) Begin(e *Entry) (closed bool) {
	b.fail(b.running.Put(e.encode()))
	others := b.runsOf(e)
	for i := range others {
		if old := &others[i]; old.Source != history.Snapshots {
			closed = closed || old.Covers(e.Claim)
		} else if old.Start == e.Start {
			b.remove(old) // it was only out of sight
		}
	}
	return closed
}

// Finish enters a run that the snapshots no longer show, as an estimate, unless its record has come.
func (b *Book) Finish(e *Entry) {
	b.fail(b.running.Delete(e.Key()))
	b.Add(*e)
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
