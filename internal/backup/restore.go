package backup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
	"groupshare/internal/store"
)

// Restored tells what a restore did.
type Restored struct {
	api.Verification
	// Kept is the new name of the file that was there, if any.
	Kept string
	Outcome
}

// Restore puts a backup in the place of a store that no server has open, and carries over what was decided since.
func Restore(backup, path, who string, now time.Time) (r Restored, err error) {
	// Looking at the backup first puts its own name into any complaint, and refuses one that a server is writing.
	if audit, err := VerifyFile(backup); err != nil {
		return r, err
	} else if len(audit.Faults) > 0 {
		return r, fmt.Errorf("the ledger of %s does not add up: %s", backup, audit.Faults[0])
	}
	source, err := os.Open(backup)
	if err != nil {
		return r, err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return r, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	r.Verification, err = install(source, path, func(temporary string, old *os.File) (err error) {
		event := store.Event{Time: now, Who: who, Action: "store-restore", Detail: "from " + backup}
		if r.Outcome, err = update(temporary, old, event); err != nil {
			return err
		}
		if err := atomicfile.InheritOwner(temporary, path); err != nil || old == nil {
			return err
		}
		r.Kept = path + ".before-" + now.UTC().Format("20060102T150405.000Z")
		return os.Link(path, r.Kept)
	})
	return r, err
}

// update brings the copy of a backup up to date from the old store, as far as that can be read.
func update(path string, old *os.File, restore store.Event) (o Outcome, err error) {
	s, err := store.Open(path)
	if err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	err = s.Update(func(tx *store.Tx) (err error) {
		if o, err = carryOver(tx, old); err != nil {
			return err
		}
		if o.Doubt == nil {
			restore.Detail += ", with all that was decided since"
		} else {
			restore.Detail += fmt.Sprintf("; %s, so later decisions may be lost", o.Doubt.Why)
		}
		return tx.Audit(restore)
	})
	return o, err
}
