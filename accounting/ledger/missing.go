package ledger

import (
	"bytes"
	"iter"
	"slices"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/store"
)

// Each epoch record names the job's start before its own. If no record of that start is here, it is noted as a
// PriorStart. Those are judged only when they are read, so it does not matter what comes first, or how often.

// PriorStart is a start of a job that may be missing, and the job's next start.
type PriorStart struct {
	Job
	Start, Next int64
}

// startKey sorts by time, so that a day's keys lie together.
func startKey(job Job, start int64) []byte {
	return words(uint32(start), job.Queued, job.Cluster, job.Proc, uint32(job.Schedd))
}

// NoteFalseStart remembers a start that never ran, so that it is not taken for a missing run.
func (b *Book) NoteFalseStart(job Job, start int64) {
	if key := startKey(job, start); !b.dayAt(start).Sealed {
		b.fail(b.falseStarts.Put(key, nil))
	}
}

// NotePriorStart remembers a start that a later record names, unless its own record has come.
func (b *Book) NotePriorStart(d PriorStart) {
	if key := startKey(d.Job, d.Start); !b.dayAt(d.Start).Sealed && !b.recorded(d) {
		b.fail(b.priorStarts.Put(key, pack(d.Next-d.Start)))
	}
}

// NoteEpoch remembers the end of a schedd's earliest epoch record. No record is expected of a start before that.
func (b *Book) NoteEpoch(schedd Name, end int64) {
	if first, known := b.firstEpoch(schedd); !known || end < first {
		b.fail(b.firstEpochs.Put(words(uint32(schedd)), pack(end)))
	}
}

func (b *Book) firstEpoch(schedd Name) (end int64, known bool) {
	n := numbers(b.firstEpochs.Get(words(uint32(schedd))))
	known = n != nil
	return n.next(), known
}

// Missing yields, earliest first, the starts that neither a record nor an estimate accounts for.
func (b *Book) Missing() iter.Seq[PriorStart] {
	return func(yield func(PriorStart) bool) {
		for key, value := range b.priorStarts.From(nil) {
			n := numbers(value)
			if len(key) != entryKeyLength {
				b.damaged("start", key)
				return
			}
			start := int64(word(key, 0))
			d := PriorStart{Job{word(key, 1), word(key, 2), word(key, 3), Name(word(key, 4))}, start, start + n.next()}
			if first, known := b.firstEpoch(d.Schedd); known && start >= first && !b.recorded(d) && !b.estimated(d) && !yield(d) {
				return
			}
		}
	}
}

func (b *Book) recorded(d PriorStart) bool {
	e := Entry{Job: d.Job, Claim: history.Claim{Start: d.Start}}
	if run, found := b.stored(e.Key()); found && !run.Source.Estimated() {
		return true
	}
	return b.falseStarts.Get(startKey(d.Job, d.Start)) != nil
}

// estimated counts a run that the snapshots still show, since it will become an estimate.
func (b *Book) estimated(d PriorStart) bool {
	span := &Entry{Job: d.Job, Claim: history.Claim{Source: history.Epoch, Start: d.Start, End: d.Next}}
	estimates := slices.AppendSeq(b.around(b.estimates, span), b.ofJob(b.running, span, b.running.From(d.prefix())))
	return slices.ContainsFunc(estimates, func(run Entry) bool { return span.Covers(run.Claim) })
}

// forgetStarts drops what was noted of a day, whose runs will no longer be there to judge it by.
func (b *Book) forgetStarts(day *Day) {
	from, until := words(uint32(max(day.Start, 0))), words(uint32(day.End))
	for _, bucket := range []*store.Bucket{b.priorStarts, b.falseStarts} {
		var doomed [][]byte
		for key := range bucket.From(from) {
			if bytes.Compare(key, until) >= 0 {
				break
			}
			doomed = append(doomed, slices.Clone(key))
		}
		for _, key := range doomed {
			b.fail(bucket.Delete(key))
		}
	}
}
