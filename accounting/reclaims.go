package accounting

import (
	"fmt"
	"slices"
	"time"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// Lost work is not billed, so a user must not be able to claim it. HTCondor's record of a reclaim can be forged, and on
// 23 it looks like that of condor_rm. So the books note whom the directives evict, and believe only those.

// eviction is a span of Unix seconds in which a run that is stopped counts as reclaimed.
type eviction struct {
	// Start is that of the run, by its node's clock.
	Start int64 `json:"start,omitempty"`
	From  int64 `json:"from"`
	Until int64 `json:"until"`
}

func (e eviction) holds(end time.Time) bool { return end.Unix() >= e.From && end.Unix() <= e.Until }

// These cannot be collected again, so they are no tables of the ledger, and a restore carries them over.
var (
	// evictions is keyed by the job, and then the run's start.
	evictions = store.Table[eviction]("evictions")
	// absences are the spans in which leases lapsed because the server was down, and nodes evicted by themselves.
	absences = store.Table[eviction]("evictions-unattended")
)

// In seconds: how long a job may take to leave, and by how much the clocks of a node and an access point may differ.
const leavingTime, leavingSkew = 3600, 60

// evictionPrefix sorts by when the job was queued, so that the oldest notes come first.
func evictionPrefix(job pool.GlobalJobID) string { return fmt.Sprintf("%010d %s ", job.Queued, job) }

// NoteEvictions remembers the guests that a node's next directive evicts, and those that the node is about to evict
// because its lease ends. Call it before the node hears of that directive.
func (l *Ledger) NoteEvictions(tx *store.Tx, node *pool.Node, next *pool.Directive, now time.Time) error {
	lease := node.Advertised.PreemptibleUntil
	// A lease is renewed while half of it is left, and a cycle takes at most a quarter.
	lapses := lease != 0 && lease <= now.Add(l.config().Recall.Lease.Duration/4).Unix()
	if next.Evict == "" && !lapses {
		return nil
	}
	for _, run := range node.Runs {
		note := eviction{Start: run.Start.Unix()}
		switch {
		case next.Evict.Has(run.ID) && note.Start <= next.EvictStartedBy:
			note.From, note.Until = note.Start-leavingSkew, now.Unix()+leavingTime
		case lapses && run.IsPreemptible() && l.config().Canonical(run.Group) != node.Owner:
			note.From, note.Until = lease-leavingSkew, lease+leavingTime
		default:
			continue
		}
		job, _ := pool.ParseGlobalJobID(run.ID)
		if err := evictions.Put(tx, fmt.Sprint(evictionPrefix(job), note.Start), note); err != nil {
			return err
		}
	}
	return nil
}

// noteAbsence is for a server that starts, and had last seen jobs running at a time.
func (l *Ledger) noteAbsence(tx *store.Tx, seen time.Time) error {
	lease := l.config().Recall.Lease.Duration
	if lapsed := seen.Add(lease/2 - leavingSkew*time.Second); lapsed.Before(l.now()) {
		return absences.Put(tx, store.IDKey(uint64(seen.Unix())), eviction{From: lapsed.Unix(), Until: min(l.now().Unix(), seen.Add(lease).Unix()) + leavingTime})
	}
	return nil
}

// asReclaimed returns the run with that outcome if it was stopped while a note says that it had to go.
func (m *entryMaker) asReclaimed(tx *store.Tx, run *history.Run) (*history.Run, error) {
	if !slices.Contains([]history.Outcome{history.Evicted, history.Stopped, history.Removed}, run.Outcome) {
		return run, nil
	}
	noted := false
	err := evictions.Each(tx, evictionPrefix(run.Job), func(_ string, note eviction) error {
		noted = noted || note.holds(run.End) && run.Claim().Covers(history.Claim{Source: history.Snapshots, Start: note.Start, End: note.Start})
		return nil
	})
	if err == nil && run.Preemptible && run.Owner != "" && m.group(run.Owner) != m.group(run.Group) {
		err = absences.Each(tx, "", func(_ string, absence eviction) error {
			noted = noted || absence.holds(run.End)
			return nil
		})
	}
	if !noted {
		return run, err
	}
	reclaimed := *run
	reclaimed.Outcome = history.Reclaimed
	return &reclaimed, err
}

// forgetEvictions drops the notes of runs that ended before a time.
func forgetEvictions(tx *store.Tx, before time.Time) error {
	old := func(e eviction) bool { return e.Until < before.Unix() }
	if err := evictions.DeleteWhile(tx, old); err != nil {
		return err
	}
	return absences.DeleteWhile(tx, old)
}
