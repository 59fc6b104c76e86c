package accounting

import (
	"time"

	"groupshare/accounting/ledger"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/store"
)

// MissingRun is a run that left no record and that no snapshot saw. It is not billed.
type MissingRun struct {
	// Job is the GlobalJobId.
	Job, Schedd string
	// From is when the run began, and Until when the job started again.
	From, Until time.Time
}

// MissingRuns returns, earliest first, the runs that only their jobs' next records tell of.
func (l *Ledger) MissingRuns() (missing []MissingRun, err error) {
	err = l.store.View(func(tx *store.Tx) error {
		return ledger.Read(tx, l.config().Location(), func(book *ledger.Book) error {
			for d := range book.Missing() {
				id := jobID(book, &ledger.Entry{Job: d.Job})
				missing = append(missing, MissingRun{id.String(), id.Schedd, time.Unix(d.Start, 0).UTC(), time.Unix(d.Next, 0).UTC()})
			}
			return nil
		})
	})
	return missing, err
}

// noteStarts keeps what epoch records say of their jobs' starts. Entering the runs first spares most doubts.
func (c *clerk) noteStarts(runs []*history.Run) {
	for _, run := range runs {
		if run.Source != history.Epoch {
			continue
		}
		job, start := c.job(run.Job), run.Start.Unix()
		c.book.NoteEpoch(job.Schedd, run.End.Unix())
		if run.NeverRan {
			c.book.NoteFalseStart(job, start)
		}
		if previous := run.Previous.Unix(); previous > 0 && previous < start {
			c.book.NoteDoubt(ledger.Doubt{Job: job, Start: previous, Next: start})
		}
	}
}
