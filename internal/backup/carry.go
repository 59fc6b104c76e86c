package backup

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"groupshare/internal/store"
)

// A restore takes the ledger from the backup, since the agents can send the rest again. Every other table comes
// from the old store, so a feature need do nothing to have its decisions carried over.
func isCarried(table string) bool {
	// Which statements were sent is no part of the books: they must not go out twice.
	return !strings.HasPrefix(table, "ledger-") || table == "ledger-statements"
}

// holdsDecisions is false for the tables that only say what the pool did, or when tokens were used.
func holdsDecisions(table string) bool {
	return !strings.HasPrefix(table, "stats-") && table != "token-use" && !strings.HasPrefix(table, "evictions")
}

// droppedInDoubt are the mark that lets the server steer, and the sign-ins: one that had ended must not come back.
var droppedInDoubt = []string{"steering", "sessions", "sign_in_links", "login_codes"}

// Outcome is what became of the decisions that are later than the backup.
type Outcome struct {
	// Later holds what people did since the backup, oldest first, as far as the old store's audit log tells.
	Later []store.Event
	// Undone holds what they did to the ledger, such as imports.
	Undone []store.Event
	// Doubt is nil if all was carried over.
	Doubt *Doubt
}

// carryOver changes the copy of a backup. file is the old store, or nil.
func carryOver(tx *store.Tx, file *os.File) (Outcome, error) {
	var last store.Event
	if err := tx.Events(0, func(e store.Event) bool { last = e; return false }); err != nil {
		return Outcome{}, err
	}
	later, lacks, err := takeFrom(file, tx, last)
	var o Outcome
	for _, e := range later {
		if strings.HasPrefix(e.Action, "ledger-") {
			o.Undone = append(o.Undone, e)
		} else {
			o.Later = append(o.Later, e)
		}
	}
	if err != nil || lacks == "" {
		return o, err
	}
	for _, table := range droppedInDoubt {
		if err := tx.Drop(table); err != nil {
			return Outcome{}, err
		}
	}
	o.Doubt = &Doubt{Since: last.Time, Why: lacks}
	return o, restoreDoubt.Put(tx, o.Doubt)
}

// takeFrom returns why something may be lacking, or "" if nothing is. last is the backup's last event.
func takeFrom(file *os.File, tx *store.Tx, last store.Event) (later []store.Event, lacks string, err error) {
	if file == nil {
		return nil, "the old store was gone", nil
	}
	old, err := store.ReadSalvage(file, isCarried)
	if errors.Is(err, store.ErrUnreadable) {
		return nil, "the old store could not be read", nil
	} else if err != nil {
		return nil, "", err
	}
	defer old.Close()
	var tables []string
	var continues bool
	err = old.View(func(was *store.Tx) (err error) {
		tables = slices.Concat(was.Buckets(), tx.Buckets())
		if continues, err = goesOnFrom(was, tx, slices.Contains(old.Damaged(), store.AuditTable)); err != nil {
			return err
		}
		later, err = doneByPeople(was, func(e store.Event) bool { return continues && e.ID > last.ID || !continues && e.Time.After(last.Time) })
		return err
	})
	if err != nil || !continues {
		return later, "the old store did not go on from this backup", err
	}
	slices.Sort(tables)
	for _, table := range slices.Compact(tables) {
		if isCarried(table) {
			if err := old.Restate(tx, table); err != nil {
				return nil, "", err
			}
		}
	}
	switch damaged := slices.DeleteFunc(old.Damaged(), func(table string) bool { return !holdsDecisions(table) }); {
	case len(damaged) > 0:
		lacks = fmt.Sprintf("the old store was damaged in %q", strings.Join(damaged, ", "))
	case old.Behind:
		lacks = "the old store's last change could not be read"
	}
	return later, lacks, nil
}

// goesOnFrom reports whether the old store's audit log has the backup's last event. One that was made new after a
// loss has not, nor has one that is older than the backup. A log with holes is judged by the last event that both have.
func goesOnFrom(old, backup *store.Tx, holes bool) (goesOn bool, err error) {
	readErr := backup.Events(0, func(e store.Event) bool {
		var same store.Event
		var found bool
		same, found, err = old.Event(e.ID)
		goesOn = found && same == e
		return holes && !found && err == nil
	})
	return goesOn, errors.Join(readErr, err)
}

// doneByPeople returns the end of the audit log, oldest first.
func doneByPeople(tx *store.Tx, isLater func(store.Event) bool) (events []store.Event, err error) {
	err = tx.Events(0, func(e store.Event) bool {
		if isLater(e) && e.Who != store.Controller && e.Who != store.ConfigFile && e.Action != "sign-in" {
			events = append(events, e)
		}
		return isLater(e)
	})
	slices.Reverse(events)
	return events, err
}
