package collect

import (
	"errors"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/store"
	"groupshare/internal/when"
)

// spool holds the runs that wait for the server, and the place in the history that they reach.
// Both change in one transaction, so a crash neither skips a run nor loses one.
type spool struct{ *store.Store }

// batch is what was read at one go.
type batch struct {
	Runs    []history.Run `json:"runs"`
	Gaps    []api.Gap     `json:"gaps"`
	Through time.Time     `json:"through"`
}

// batchRuns keeps a delivery, which is less than two batches, under the megabyte that reverse proxies admit.
const batchRuns = 500

// position is how far the history has been read.
type position struct {
	// Files is in the order of reading.
	Files []bookmark `json:"files"`
	// Through is when the last record was written.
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
	batches   = store.Table[batch]("batches")
	positions = store.Table[position]("position")
	times     = store.Table[time.Time]("times")
)

const (
	positionKey  = "position"
	deliveredKey = "delivered"
	// rewindKey holds how far the server's ledger reaches, if that is less than it once acknowledged.
	rewindKey = "rewind"
)

func (s spool) position() (p position, err error) {
	err = s.View(func(tx *store.Tx) error {
		p, _, err = positions.Get(tx, positionKey)
		return err
	})
	return p, err
}

// rewind forgets the position if the server has lost runs, and reports whether it did.
func (s spool) rewind() (rewound bool, err error) {
	var to time.Time
	err = s.View(func(tx *store.Tx) error {
		to, rewound, err = times.Get(tx, rewindKey)
		return err
	})
	if !rewound {
		return false, err
	}
	return true, s.Update(func(tx *store.Tx) error {
		return errors.Join(positions.Put(tx, positionKey, position{Through: to}), times.Delete(tx, rewindKey))
	})
}

func (s spool) add(b batch, p position) error {
	return s.Update(func(tx *store.Tx) error {
		if len(b.Runs)+len(b.Gaps) > 0 {
			id, err := batches.NextID(tx)
			if err = errors.Join(err, batches.Put(tx, store.IDKey(id), b)); err != nil {
				return err
			}
		}
		return positions.Put(tx, positionKey, p)
	})
}

var errEnough = errors.New("the delivery is full")

// oldest joins the first batches into a delivery.
func (s spool) oldest() (d api.Delivery, keys []string, err error) {
	err = s.View(func(tx *store.Tx) error {
		p, _, err := positions.Get(tx, positionKey)
		if err != nil {
			return err
		}
		d.Collector.KeepsSeconds = p.KeepsSeconds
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

// delivered drops batches that the server has stored, when its ledger had reached a time.
func (s spool) delivered(keys []string, through, had time.Time) error {
	var before time.Time
	err := s.View(func(tx *store.Tx) (err error) {
		before, _, err = times.Get(tx, deliveredKey)
		return err
	})
	if err != nil || len(keys) == 0 && !had.Before(before) {
		return err
	}
	return s.Update(func(tx *store.Tx) (err error) {
		if had.Before(before) {
			err = times.Put(tx, rewindKey, had)
		}
		for _, key := range keys {
			err = errors.Join(err, batches.Delete(tx, key))
		}
		return errors.Join(err, times.Put(tx, deliveredKey, when.Later(had, through)))
	})
}
