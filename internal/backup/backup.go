// Package backup keeps the store safe: it copies, checks and restores it, and notices one that may lack decisions.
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

	"groupshare/accounting/ledger"
	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
	"groupshare/internal/notice"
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
func Verify(s *store.Store) (api.Verification, error) {
	if err := s.Check(); err != nil {
		return api.Verification{}, err
	}
	return recompute(s)
}

// VerifyFile is Verify on a file that no server has open.
func VerifyFile(path string) (api.Verification, error) {
	s, err := store.OpenReadOnly(path)
	if err != nil {
		return api.Verification{}, err
	}
	defer s.Close()
	return recompute(s)
}

func recompute(s *store.Store) (audit api.Verification, err error) {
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
func Save(copied io.Reader, path string) (api.Verification, error) {
	return install(copied, path, func(temporary string, _ *os.File) error { return removeLinks(temporary) })
}

// removeLinks takes the one-time links out of a copy: those in the outbox, and those that its free pages still hold.
func removeLinks(path string) error {
	// The copy of an older server's store stays as that server can read it.
	if format, err := store.Format(path); err != nil || format < store.FormatVersion {
		return err
	}
	s, err := store.Open(path)
	if err != nil {
		return err
	}
	if err = s.Update(notice.DropPrivate); err == nil {
		_, _, err = s.Compact()
	}
	return errors.Join(err, s.Close())
}

// Pass is Save for a pipe, whose reader cannot take back what it has got.
func Pass(copied io.Reader, out io.Writer) error {
	dir, err := os.MkdirTemp("", "groupshare-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "backup")
	if _, err := Save(copied, path); err != nil {
		return err
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	// A reader that goes away ends this process, which must leave no file behind.
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	_, err = io.Copy(out, f)
	return err
}

// install lets prepare change the copy, and look at the file that it will replace. That may be nil.
func install(copied io.Reader, path string, prepare func(temporary string, old *os.File) error) (audit api.Verification, err error) {
	old, err := claim(path)
	if err != nil {
		return audit, err
	}
	defer old.Close()
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return audit, err
	}
	defer os.Remove(f.Name())
	_, err = io.Copy(f, copied)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = prepare(f.Name(), old)
	}
	if err == nil {
		audit, err = VerifyFile(f.Name())
	}
	if err == nil && len(audit.Faults) > 0 {
		err = fmt.Errorf("the copy's ledger does not add up: %s", audit.Faults[0])
	}
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	// The temporary name would tell nobody anything.
	if cause := errors.Unwrap(err); errors.Is(cause, store.ErrDamaged) {
		err = fmt.Errorf("in the copy, %w", cause)
	}
	if err != nil {
		return audit, fmt.Errorf("%s is left as it was: %w", path, err)
	}
	return audit, atomicfile.SyncDir(filepath.Dir(path))
}

// claim takes the lock that bbolt takes, on a file that may be too damaged to open as a store.
// It returns nil if there is no such file.
func claim(path string) (*os.File, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err == nil && !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a plain file", path), f.Close())
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, store.ErrInUse), f.Close())
	}
	return f, nil
}
