// Package accounting keeps the books: who ran on whose nodes, run by run, and what each group gave and got.
package accounting

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// Ledger is the books in a store. It is safe for concurrent use.
type Ledger struct {
	store  *store.Store
	config func() *conf.Config
	now    func() time.Time

	// writing keeps the runs in memory in step with the store.
	writing sync.Mutex
	running runningJobs
	// speeds is that of each group's healthy nodes in the last snapshot.
	speeds map[string]speed
}

// Open opens the ledger of a store, and creates it if there is none. config returns the config in force.
func Open(s *store.Store, config func() *conf.Config, now func() time.Time) (*Ledger, error) {
	l := &Ledger{store: s, config: config, now: now}
	l.running.index, l.running.schedds, l.running.nodes = map[jobKey]int32{}, map[string]uint32{}, map[string]*nodeState{}
	return l, l.update(l.loadRunning)
}

func (l *Ledger) update(change func(*store.Tx, *ledger.Book) error) error {
	return l.store.Update(func(tx *store.Tx) error {
		return ledger.Update(tx, l.config().Location(), l.now(), func(book *ledger.Book) error { return change(tx, book) })
	})
}

// runsAtOnce bounds a transaction, so that an import holds up no cycle for long.
const runsAtOnce = 10_000

// Record enters collected runs, each once however often it comes, and returns those that were new along with the
// starts that never ran. After an error some may be stored: send them all again.
func (l *Ledger) Record(runs []history.Run) (receipt api.ImportReceipt, fresh []*history.Run, err error) {
	return l.record(runs, true)
}

// Import enters runs as Record does. They may be any part of a history, so what they leave out is not missing.
func (l *Ledger) Import(runs []history.Run) (api.ImportReceipt, error) {
	receipt, _, err := l.record(runs, false)
	return receipt, err
}

func (l *Ledger) record(runs []history.Run, collected bool) (receipt api.ImportReceipt, fresh []*history.Run, err error) {
	valid, now := make([]*history.Run, 0, len(runs)), l.now()
	var falseStarts []*history.Run
	for i := range runs {
		switch run := &runs[i]; {
		case run.NeverRan:
			if fresh = append(fresh, run); collected && datable(run, now) {
				falseStarts = append(falseStarts, run)
			}
		case possible(run, now):
			valid = append(valid, run)
		default:
			receipt.Invalid++
		}
	}
	for batch := range slices.Chunk(falseStarts, runsAtOnce) {
		if err := l.recordFalseStarts(batch); err != nil {
			return api.ImportReceipt{}, nil, err
		}
	}
	slices.SortFunc(valid, func(a, b *history.Run) int { return cmp.Or(inStoreOrder(a.Job, b.Job), a.Start.Compare(b.Start)) })
	counts := map[ledger.Verdict]*int{
		ledger.Added: &receipt.Added, ledger.Replaced: &receipt.Replaced, ledger.Filled: &receipt.Replaced, ledger.Repeated: &receipt.Repeated,
		ledger.Sealed: &receipt.Sealed, ledger.Trimmed: &receipt.Trimmed,
	}
	for len(valid) > 0 {
		verdicts, err := l.recordSome(valid[:min(len(valid), runsAtOnce)], collected)
		if err != nil {
			return api.ImportReceipt{}, nil, err
		}
		for i, verdict := range verdicts {
			if *counts[verdict]++; verdict != ledger.Repeated && verdict != ledger.Filled && verdict != ledger.Sealed {
				fresh = append(fresh, valid[i])
			}
		}
		if valid = valid[len(verdicts):]; len(valid) > 0 {
			l.store.GiveWay()
		}
	}
	return receipt, fresh, nil
}

// inStoreOrder makes a batch touch the fewest pages.
func inStoreOrder(a, b pool.GlobalJobID) int {
	return cmp.Or(cmp.Compare(a.Queued, b.Queued), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Proc, b.Proc))
}

// recordSome enters the first of the runs, as many as one transaction takes.
func (l *Ledger) recordSome(runs []*history.Run, collected bool) ([]ledger.Verdict, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	verdicts := make([]ledger.Verdict, 0, len(runs))
	err := l.update(func(tx *store.Tx, book *ledger.Book) error {
		entryMaker := l.newEntryMaker(book)
		for _, run := range runs {
			run, err := entryMaker.asReclaimed(tx, run)
			if err != nil {
				return err
			}
			if verdicts = append(verdicts, book.Add(entryMaker.entry(run))); book.Full() {
				break
			}
		}
		runs = runs[:len(verdicts)]
		if collected {
			entryMaker.noteStarts(runs)
		}
		return nil
	})
	if err == nil {
		l.running.stopAccruing(runs)
	}
	return verdicts, err
}

func (l *Ledger) recordFalseStarts(starts []*history.Run) error {
	return l.update(func(_ *store.Tx, book *ledger.Book) error {
		l.newEntryMaker(book).noteStarts(starts)
		return nil
	})
}

// possible keeps what no HTCondor writes out of the totals, where it would stay for ever.
func possible(run *history.Run, now time.Time) bool {
	badHost := func(host history.Host) bool { return host.Slots < 1 || host.Slots > run.Size.CPUs }
	return datable(run, now) && history.Largest().Covers(run.Size) && !slices.ContainsFunc(run.Hosts, badHost) &&
		run.Size.Covers(pool.Resources{CPUs: run.Slots()})
}

// datable reports whether a run has a job, a source and times that can be believed.
func datable(run *history.Run, now time.Time) bool {
	const clockSkew = 24 * time.Hour
	return run.Job != pool.GlobalJobID{} && len(run.Job.Schedd) <= history.MaxName && run.Source.Trust() > 0 &&
		run.Start.Unix() > 0 && run.Seconds() >= 0 && run.Seconds() <= history.LongestRun &&
		run.End.Unix() < min(now.Add(clockSkew).Unix(), math.MaxUint32)
}

// Prune seals the days that are, as of now, older than the config keeps runs for, and deletes their runs.
// It spares a day that has changed within the quiet time, so that old history can be imported in parts.
func (l *Ledger) Prune(ctx context.Context, now time.Time, quiet time.Duration) (pruned api.Pruned, err error) {
	err = l.update(func(tx *store.Tx, book *ledger.Book) error {
		oldest := now.Add(-l.config().Accounting.KeepRuns.Duration)
		pruned.Days = book.Seal(oldest.Unix(), now.Add(-quiet).Unix())
		return forgetEvictions(tx, oldest)
	})
	for next := []byte{}; next != nil && err == nil; l.store.GiveWay() {
		if err := ctx.Err(); err != nil {
			return pruned, err
		}
		err = l.update(func(_ *store.Tx, book *ledger.Book) error {
			var deleted int
			deleted, next = book.Sweep(next, runsAtOnce)
			pruned.Runs += deleted
			return nil
		})
	}
	return pruned, err
}
