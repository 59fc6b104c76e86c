// Package backup copies, checks and restores the store.
package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"groupshare/internal/atomicfile"
	"groupshare/internal/ledger"
	"groupshare/internal/store"
)

// patience is how long a reader may stall. The store cannot grow much while a copy is being read.
const patience = 30 * time.Second

// Stream returns a consistent copy of a store that is in use.
func Stream(s *store.Store) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		watchdog := time.AfterFunc(patience, func() { writer.CloseWithError(errors.New("the backup was not being read")) })
		defer watchdog.Stop()
		writer.CloseWithError(s.View(func(tx *store.Tx) error {
			_, err := tx.WriteTo(watched{writer, watchdog})
			return err
		}))
	}()
	return reader
}

type watched struct {
	io.Writer
	watchdog *time.Timer
}

func (w watched) Write(p []byte) (int, error) {
	w.watchdog.Reset(patience)
	return w.Writer.Write(p)
}

// Verify reads all of a store, which may be in use, and recomputes its ledger.
func Verify(s *store.Store) (ledger.Audit, error) {
	if err := s.Check(); err != nil {
		return ledger.Audit{}, fmt.Errorf("store %s: %w", s.Path(), err)
	}
	return recompute(s)
}

// VerifyFile is Verify on a file that no server has open.
func VerifyFile(path string) (ledger.Audit, error) {
	s, err := store.OpenReadOnly(path)
	if err != nil {
		return ledger.Audit{}, err
	}
	defer s.Close()
	return recompute(s)
}

func recompute(s *store.Store) (audit ledger.Audit, err error) {
	err = s.View(func(tx *store.Tx) error {
		// Every day that has a run has its bounds stored, so the zone plays no part.
		return ledger.Read(tx, time.UTC, func(book *ledger.Book) error {
			audit = book.Verify()
			return nil
		})
	})
	return audit, err
}

// Save writes a copy to a file. An earlier file of that name gives way only to a copy that is whole and agrees with itself.
func Save(copied io.Reader, path string) (ledger.Audit, error) {
	return install(copied, path, func(string) error { return nil })
}

// Restore puts a backup in the place of a store that no server has open. It returns the new name of the file that
// was there, if any.
func Restore(backup, path, who string, now time.Time) (audit ledger.Audit, kept string, err error) {
	// Looking at the backup first puts its own name into any complaint, and refuses one that a server is writing.
	if _, err := VerifyFile(backup); err != nil {
		return audit, "", err
	}
	source, err := os.Open(backup)
	if err != nil {
		return audit, "", err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return audit, "", err
	}
	audit, err = install(source, path, func(temporary string) error {
		if err := errors.Join(noteRestore(temporary, backup, who, now), inheritOwner(temporary, path)); err != nil {
			return err
		}
		kept = path + ".before-" + now.UTC().Format("20060102T150405.000Z")
		err := os.Link(path, kept)
		if errors.Is(err, fs.ErrNotExist) {
			kept, err = "", nil
		}
		return err
	})
	return audit, kept, err
}

func install(copied io.Reader, path string, prepare func(temporary string) error) (audit ledger.Audit, err error) {
	release, err := claim(path)
	if err != nil {
		return audit, err
	}
	defer release()
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return audit, err
	}
	defer os.Remove(f.Name())
	_, err = io.Copy(f, copied)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		audit, err = VerifyFile(f.Name())
	}
	if err == nil && len(audit.Faults) > 0 {
		err = fmt.Errorf("the copy's ledger does not add up: %s", audit.Faults[0])
	}
	if err == nil {
		err = prepare(f.Name())
	}
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return audit, fmt.Errorf("%s is left as it was: %w", path, err)
	}
	return audit, atomicfile.SyncDir(filepath.Dir(path))
}

// claim takes the lock that bbolt takes, on a file that may be too damaged to open as a store.
func claim(path string) (release func(), err error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return func() {}, nil
	} else if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err == nil && !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a plain file", path), f.Close())
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, store.ErrInUse), f.Close())
	}
	return func() { f.Close() }, nil
}

func noteRestore(path, backup, who string, now time.Time) error {
	s, err := store.Open(path)
	if err != nil {
		return err
	}
	err = s.Update(func(tx *store.Tx) error {
		return tx.Audit(store.Event{Time: now, Who: who, Action: "store-restore", Detail: "from " + backup})
	})
	return errors.Join(err, s.Close())
}

// inheritOwner lets the service's user open a store that root has restored.
func inheritOwner(path, like string) error {
	info, err := os.Stat(like)
	if err != nil {
		info, err = os.Stat(filepath.Dir(like))
	}
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return os.Chown(path, int(owner.Uid), int(owner.Gid))
}
