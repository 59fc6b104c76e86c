// Package ledger lays the books out in the store: one entry for each run, and totals by day and by month
// that always equal the sum of the entries.
package ledger

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"groupshare/internal/store"
)

// Book is the ledger within one transaction. Its first error sticks, and fails the transaction.
type Book struct {
	runs, running, totals, ended, days, ids, texts   *store.Bucket
	estimates, priorStarts, falseStarts, firstEpochs *store.Bucket

	zone *time.Location
	now  time.Time
	err  error

	nameOf   map[string]Name
	textOf   map[Name]string
	calendar map[Date]*Day
	lastDay  *Day
	// changes holds what the transaction adds to the daily totals.
	changes map[rowKey]*Totals
	// visits counts the times that a run has touched a day.
	visits int
}

// Full says that the transaction should end, since other writers wait for it. Runs differ a thousandfold in what they cost.
func (b *Book) Full() bool { return b.visits >= 50_000 || len(b.changes) >= 15_000 }

// Read opens the book for reading. zone is the site's.
func Read(tx *store.Tx, zone *time.Location, read func(*Book) error) error {
	b := &Book{
		runs: tx.Bucket("ledger-runs"), running: tx.Bucket("ledger-running"), totals: tx.Bucket("ledger-totals"),
		days: tx.Bucket("ledger-days"), ids: tx.Bucket("ledger-ids"), texts: tx.Bucket("ledger-names"),
		estimates: tx.Bucket("ledger-estimates"), ended: tx.Bucket("ledger-ended"),
		priorStarts: tx.Bucket("ledger-doubts"), falseStarts: tx.Bucket("ledger-false-starts"), firstEpochs: tx.Bucket("ledger-first-epochs"),
		zone: zone, nameOf: map[string]Name{"": 0}, textOf: map[Name]string{0: ""}, calendar: map[Date]*Day{}, changes: map[rowKey]*Totals{},
	}
	err := read(b)
	if tx.Err() != nil { // the other errors only follow from the damage
		return tx.Err()
	}
	return errors.Join(err, b.err)
}

// Update opens the book for changing, and brings the totals up to date afterwards.
func Update(tx *store.Tx, zone *time.Location, now time.Time, change func(*Book) error) error {
	return Read(tx, zone, func(b *Book) error {
		b.now = now
		if err := change(b); err != nil {
			return err
		}
		b.saveTotals()
		b.saveDays()
		return nil
	})
}

func (b *Book) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *Book) damaged(what string, key []byte) {
	b.fail(fmt.Errorf("the ledger's %s %x: %w", what, key, store.ErrDamaged))
}

// Name stands for the name of a user, group, node or the like. Zero is the empty one.
type Name uint32

// Name returns the number of a name, and gives a new name one. It needs a book that can be changed.
func (b *Book) Name(text string) Name {
	name, known := b.nameOf[text]
	if known {
		return name
	}
	if id := b.ids.Get([]byte(text)); len(id) == 4 {
		name = Name(binary.BigEndian.Uint32(id))
	} else {
		next, err := b.texts.NextID()
		name, id = Name(next), binary.BigEndian.AppendUint32(nil, uint32(next))
		b.fail(err)
		b.fail(b.ids.Put([]byte(text), id))
		b.fail(b.texts.Put(id, []byte(text)))
	}
	b.nameOf[text] = name
	return name
}

// Text returns the name that a number stands for.
func (b *Book) Text(name Name) string {
	text, known := b.textOf[name]
	if !known {
		id := binary.BigEndian.AppendUint32(nil, uint32(name))
		if text = string(b.texts.Get(id)); text == "" || string(b.ids.Get([]byte(text))) != string(id) {
			b.damaged("name", id)
		}
		b.textOf[name] = text
	}
	return text
}

// LastName returns the highest number of a name that this view of the book has.
func (b *Book) LastName() Name { return Name(b.texts.LastID()) }

// Knows reports whether any entry has had the name.
func (b *Book) Knows(text string) bool { return b.ids.Get([]byte(text)) != nil }
