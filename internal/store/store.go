// Package store keeps what happened in one bbolt file. A transaction that returns nil is on disk.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"
)

// FormatVersion rises whenever an older binary would misread the store. Each rise needs a migration in Open.
const FormatVersion = 1

var (
	// ErrInUse says that another process has the store open.
	ErrInUse = errors.New("another groupshare process has it open")
	// ErrDamaged says that the file is not a whole store.
	ErrDamaged = errors.New("the file is damaged; restore it from a backup")
)

var meta = Table[int]("meta")

const (
	versionKey = "format_version"
	// Outgrowing its mapping stalls the store until every reader, such as a slow backup, is done. This costs no memory.
	addressSpace = 16 << 30
	growthStep   = 1 << 20
)

// Store is an open store.
type Store struct {
	db   *bolt.DB
	path string
}

// Open opens the store, and creates it if there is none. A store of a newer format is refused untouched.
func Open(path string) (*Store, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		// Opening for writing may already write, so the format is checked first.
		probe, err := OpenReadOnly(path)
		if err != nil {
			return nil, err
		}
		if err := probe.Close(); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, fmt.Errorf("store %s: %w", path, err)
	}
	s, err := open(path, false)
	if err != nil {
		return nil, err
	}
	if err := s.Update(func(tx *Tx) error { return meta.Put(tx, versionKey, FormatVersion) }); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenReadOnly opens a store or a backup that no server has open.
func OpenReadOnly(path string) (*Store, error) {
	s, err := open(path, true)
	if err != nil {
		return nil, err
	}
	if err := s.View(checkFormat); err != nil {
		return nil, errors.Join(fmt.Errorf("store %s: %w", path, err), s.Close())
	}
	return s, nil
}

func open(path string, readOnly bool) (_ *Store, err error) {
	s := &Store{path: path}
	defer s.catchDamage(debug.SetPanicOnFault(true), &err)
	s.db, err = bolt.Open(path, 0o600, &bolt.Options{
		Timeout: 500 * time.Millisecond, ReadOnly: readOnly, FreelistType: bolt.FreelistMapType, InitialMmapSize: addressSpace,
	})
	switch {
	case err == nil:
		s.db.AllocSize = growthStep
		return s, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		err = ErrInUse
	case !errors.As(err, new(syscall.Errno)):
		err = fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	return nil, fmt.Errorf("store %s: %w", path, err)
}

func checkFormat(tx *Tx) error {
	if info, err := os.Stat(tx.DB().Path()); err == nil && info.Size() < tx.Size() {
		return fmt.Errorf("%w (it is cut short at %d of %d bytes)", ErrDamaged, info.Size(), tx.Size())
	}
	version, found, err := meta.Get(tx, versionKey)
	if err != nil {
		return err
	}
	if first, _ := tx.Cursor().First(); !found && first != nil {
		return errors.New("this bbolt file is not a groupshare store")
	}
	if version > FormatVersion {
		return fmt.Errorf("a newer groupshare wrote it (format %d; this one reads up to %d): upgrade, or restore an older backup", version, FormatVersion)
	}
	return nil
}

// Close waits for open transactions and closes the file.
func (s *Store) Close() error { return s.db.Close() }

// Path is the store's file.
func (s *Store) Path() string { return s.path }

// Tx is a transaction. Bytes read from it are valid only until it ends.
type Tx struct{ *bolt.Tx }

// View runs read on a consistent view of the store.
func (s *Store) View(read func(*Tx) error) (err error) {
	defer s.catchDamage(debug.SetPanicOnFault(true), &err)
	return s.db.View(func(tx *bolt.Tx) error { return read(&Tx{tx}) })
}

// Update runs change and stores all that it did, or nothing if it fails. Updates run one at a time.
func (s *Store) Update(change func(*Tx) error) (err error) {
	defer s.catchDamage(debug.SetPanicOnFault(true), &err)
	var own error
	err = s.db.Update(func(tx *bolt.Tx) error {
		own = change(&Tx{tx})
		return own
	})
	if err != nil && own == nil {
		return fmt.Errorf("store %s: nothing was stored: %w", s.path, err)
	}
	return err
}

// catchDamage turns bbolt's panic on a damaged page into an error. Our own panics go on.
func (s *Store) catchDamage(panicOnFault bool, err *error) {
	debug.SetPanicOnFault(panicOnFault)
	cause := recover()
	if cause == nil {
		return
	}
	if _, fault := cause.(interface{ Addr() uintptr }); !fault && !panickedInBolt() {
		panic(cause)
	}
	*err = fmt.Errorf("store %s: %w (%v)", s.path, ErrDamaged, cause)
}

func panickedInBolt() bool {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return strings.HasPrefix(frame.Function, "go.etcd.io/bbolt")
		}
	}
}

// Shed leaves the file's pages to the kernel's cache. Otherwise each that was ever read counts as the process's memory.
func (s *Store) Shed() error {
	// The map cannot move during a transaction.
	return s.View(func(tx *Tx) error {
		if _, _, errno := unix.Syscall(unix.SYS_MADVISE, s.db.Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED); errno != 0 {
			return os.NewSyscallError("madvise", errno)
		}
		return nil
	})
}
