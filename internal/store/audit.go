package store

import "time"

// Event is one entry of the audit log.
type Event struct {
	// ID is given by Audit, and grows with each event.
	ID   uint64    `json:"id"`
	Time time.Time `json:"time"`
	// Who is a caller's name, or Controller.
	Who string `json:"who"`
	// Action is a short fixed word, such as "ratio" or "token-create".
	Action string `json:"action"`
	Group  string `json:"group"`
	Node   string `json:"node"`
	// Detail says what changed, as in "from 60% to 80%".
	Detail string `json:"detail"`
	// Why is the reason that was given.
	Why string `json:"why"`
}

const (
	// Controller is the Who of what groupshare does by itself.
	Controller = "groupshare"
	// ConfigFile is the Who of what an edit of the config does.
	ConfigFile = "config file"
)

// AuditTable is the name of the log's table.
const AuditTable = "audit"

var events = Table[Event](AuditTable)

// Audit adds an event to the log, in the same transaction as the change that it tells of.
func (tx *Tx) Audit(e Event) (err error) {
	if e.ID, err = events.NextID(tx); err != nil {
		return err
	}
	e.Time = e.Time.UTC()
	return events.Put(tx, IDKey(e.ID), e)
}

// Audit adds an event to the log, for a change that took transactions of its own.
func (s *Store) Audit(e Event) error {
	return s.Update(func(tx *Tx) error { return tx.Audit(e) })
}

// Event returns the event with an ID, and whether there is one.
func (tx *Tx) Event(id uint64) (Event, bool, error) { return events.Get(tx, IDKey(id)) }

// Events visits the log backwards, from the event before the given ID (or from the last, for zero),
// until visit returns false.
func (tx *Tx) Events(before uint64, visit func(Event) bool) error {
	var end []byte
	if before != 0 {
		end = []byte(IDKey(before))
	}
	bucket := events.in(tx)
	for key, data := range bucket.Before(end) {
		if event, err := events.decode(key, data); err != nil || !visit(event) {
			return err
		}
	}
	return bucket.Err()
}
