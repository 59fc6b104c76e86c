package agent

import (
	"errors"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
)

// spool holds the runs that wait for the server, and the place in the history that they reach.
// Both change in one transaction, so a crash neither skips a run nor loses one.
type spool struct{ *store.Store }

// batch is what was read at one go, as it will be sent.
type batch struct {
	Runs    []api.Run `json:"runs"`
	Gaps    []api.Gap `json:"gaps"`
	Through time.Time `json:"through"`
}

// batchRuns keeps a delivery, which is less than two batches, under the megabyte that reverse proxies admit.
const batchRuns = 500

// position is how far the history has been read.
type position struct {
	// Files is in the order of reading.
	Files []bookmark `json:"files"`
	// Since and Through are when the first and the last record were written.
	Since   time.Time `json:"since"`
	Through time.Time `json:"through"`
	// Unbroken says that the next record follows on the last. If not, the time between them is a gap.
	Unbroken     bool  `json:"unbroken"`
	KeepsSeconds int64 `json:"keeps_seconds"`
}

// bookmark knows a file by how it begins, since rotation changes its name and its inode may be used again.
type bookmark struct {
	Head   []byte `json:"head"`
	Offset int64  `json:"offset"`
}

var (
	batches      = store.Table[batch]("batches")
	lastPosition = store.Table[position]("position").At("position")
	times        = store.Table[time.Time]("times")
)

const (
	deliveredKey = "delivered"
	// rewindKey holds how far the server's ledger reaches, if that is less than it once acknowledged, and
	// lostKey how far it once did.
	rewindKey = "rewind"
	lostKey   = "lost"
)

func (s spool) position() (position, error) { return store.Read(s.Store, lastPosition.Get) }

// lost returns the span of the runs that the server has lost, if it has. from is zero if it has none left.
func (s spool) lost() (from, until time.Time, found bool, err error) {
	err = s.View(func(tx *store.Tx) error {
		if from, found, err = times.Get(tx, rewindKey); !found {
			return err
		}
		until, _, err = times.Get(tx, lostKey)
		return err
	})
	return from, when.Later(from, until), found, err
}

// rewind moves the position back, and with that forgets the loss.
func (s spool) rewind(b batch, p position) error {
	return s.Update(func(tx *store.Tx) error {
		if err := times.Delete(tx, rewindKey, lostKey); err != nil {
			return err
		}
		return put(tx, b, p)
	})
}

func (s spool) add(b batch, p position) error {
	return s.Update(func(tx *store.Tx) error { return put(tx, b, p) })
}

func put(tx *store.Tx, b batch, p position) error {
	if len(b.Runs)+len(b.Gaps) > 0 {
		if err := batches.Append(tx, b); err != nil {
			return err
		}
	}
	return lastPosition.Put(tx, p)
}

var errEnough = errors.New("the delivery is full")

// oldest joins the first batches into a delivery.
func (s spool) oldest() (d api.Delivery, keys []string, err error) {
	err = s.View(func(tx *store.Tx) error {
		p, err := lastPosition.Get(tx)
		if err != nil {
			return err
		}
		d.Collector.KeepsSeconds = p.KeepsSeconds
		if d.After, _, err = times.Get(tx, deliveredKey); err != nil {
			return err
		}
		return batches.Each(tx, "", func(key string, b batch) error {
			keys, d.Runs, d.Gaps = append(keys, key), append(d.Runs, b.Runs...), append(d.Gaps, b.Gaps...)
			d.Collector.Through = when.Later(d.Collector.Through, b.Through)
			if len(d.Runs) >= batchRuns {
				return errEnough
			}
			return nil
		})
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return d, keys, err
}

// delivered drops the batches of a delivery that the server has stored, when its ledger had reached a time.
func (s spool) delivered(keys []string, d api.Delivery, had time.Time) error {
	restored := had.Before(d.After)
	if len(keys) == 0 && !restored {
		return nil
	}
	marks := map[string]time.Time{deliveredKey: when.Later(had, d.Collector.Through)}
	if restored {
		marks = map[string]time.Time{deliveredKey: had, rewindKey: had, lostKey: d.After}
	}
	return s.Update(func(tx *store.Tx) error {
		if err := batches.Delete(tx, keys...); err != nil {
			return err
		}
		for key, mark := range marks {
			if err := times.Put(tx, key, mark); err != nil {
				return err
			}
		}
		return nil
	})
}
