package ledger

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/store"
)

// A job may have tens of thousands of runs, so nothing reads them all. Two records are of one run only if they start
// together. An estimate may stand for a run with another start, so the estimates' keys are listed apart.

// overlapping returns the stored runs that an entry may cover, or be covered by, or share its key with.
func (b *Book) overlapping(e *Entry) []Entry {
	switch e.Source {
	case history.Snapshots:
		return b.around(b.runs, e)
	case history.Summed:
		var overlapping []Entry
		for old := range b.ofJob(b.runs, e, b.runs.From(e.prefix())) {
			if overlapping = append(overlapping, old); old.Covers(e.Claim) || old.Start >= max(e.Before, e.Start) {
				break
			}
		}
		return b.withSum(overlapping, e)
	}
	overlapping := b.around(b.estimates, e)
	if old, found := b.stored(e.Key()); found && !old.Source.Estimated() {
		overlapping = append(overlapping, old)
	}
	return overlapping
}

// around returns, of the runs of an entry's job that a bucket lists, those that meet it and the first after those.
// Some may come with them that do neither.
func (b *Book) around(bucket *store.Bucket, e *Entry) (runs []Entry) {
	if !b.lists(bucket, e.Job) {
		return nil
	}
	for old := range b.ofJob(bucket, e, bucket.Before(e.Key())) {
		if old.End < e.Start-history.ClockSkew {
			break
		}
		runs = append(runs, old)
	}
	for old := range b.ofJob(bucket, e, bucket.From(e.Key())) {
		if runs = append(runs, old); old.Start > e.End+history.ClockSkew {
			break
		}
	}
	return b.withSum(runs, e)
}

func (b *Book) lists(bucket *store.Bucket, job Job) bool {
	for key := range bucket.From(job.prefix()) {
		return bytes.HasPrefix(key, job.prefix())
	}
	return false
}

// withSum adds the job's sum of earlier runs, which speaks for a time that it does not span. Only estimates that
// span its start can lie before it, since any other run there would have covered it.
func (b *Book) withSum(runs []Entry, e *Entry) []Entry {
	var firstEnd int64
	for old := range b.ofJob(b.estimates, e, b.estimates.From(e.prefix())) {
		if old.Source == history.Summed && !slices.Contains(runs, old) {
			return append(runs, old)
		}
		if firstEnd = cmp.Or(firstEnd, old.End); old.Start >= firstEnd {
			break
		}
	}
	return runs
}

// ofJob yields the runs at a bucket's keys for as long as they are of an entry's job.
func (b *Book) ofJob(bucket *store.Bucket, e *Entry, records iter.Seq2[[]byte, []byte]) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		job := e.prefix()
		for key, value := range records {
			if !bytes.HasPrefix(key, job) {
				return
			}
			if bucket == b.estimates {
				value = b.runs.Get(key)
			}
			var run Entry
			if !b.decodeEntry(key, value, &run) || !yield(run) {
				return
			}
		}
	}
}

func (b *Book) stored(key []byte) (run Entry, found bool) {
	value := b.runs.Get(key)
	found = value != nil && b.decodeEntry(key, value, &run)
	return run, found
}

func (b *Book) put(e *Entry) {
	b.fail(b.runs.Put(e.encode()))
	if e.Source.Estimated() {
		b.fail(b.estimates.Put(e.Key(), nil))
	}
}

func (b *Book) delete(e *Entry) {
	b.fail(b.runs.Delete(e.Key()))
	if e.Source.Estimated() {
		b.fail(b.estimates.Delete(e.Key()))
	}
}
