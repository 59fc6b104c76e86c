// Package store keeps what happened in one bbolt file. A transaction that returns nil is on disk, and read
// nothing that was damaged.
package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
)

var (
	// ErrInUse says that another process has the store open.
	ErrInUse = errors.New("another groupshare process has it open")
	// ErrDamaged says that the file is not a whole store.
	ErrDamaged = errors.New("the file is damaged; restore it from a backup")
)

func damagedf(format string, args ...any) error {
	return fmt.Errorf(format+": %w", append(args, ErrDamaged)...)
}

// Store is an open store.
type Store struct {
	path string
	// opened changes when Compact puts a new file in the old one's place.
	opened  atomic.Pointer[opened]
	updates progress
}

type opened struct {
	*bolt.DB
	file *os.File
}

func (s *Store) db() *opened { return s.opened.Load() }

// Close waits for open transactions and closes the file.
func (s *Store) Close() error { return s.db().Close() }

// Path is the store's file.
func (s *Store) Path() string { return s.path }

// Tx is a transaction. Bytes read from it are valid only until it ends.
type Tx struct {
	bolt    *bolt.Tx
	buckets map[string]*Bucket
	err     error
}

// Err returns the first damage that the transaction met. It then fails, whatever its function returns.
func (tx *Tx) Err() error { return tx.err }

// OnCommit calls a function once the transaction is on disk.
func (tx *Tx) OnCommit(call func()) { tx.bolt.OnCommit(call) }

// Size is the number of bytes that the store takes, with the free pages among them.
func (tx *Tx) Size() int64 { return tx.bolt.Size() }

// WriteTo writes a copy of the store as the transaction sees it. It checks nothing.
func (tx *Tx) WriteTo(w io.Writer) (int64, error) { return tx.bolt.WriteTo(w) }

func run(raw *bolt.Tx, body func(*Tx) error) error {
	tx := &Tx{bolt: raw, buckets: map[string]*Bucket{}}
	err := body(tx)
	switch {
	case tx.err != nil:
		return tx.err
	case err != nil:
		return err
	}
	return tx.saveTallies()
}

// errMoved says that a transaction began on a file which Compact has replaced.
var errMoved = errors.New("the store has moved")

// transact runs body in a transaction that begin opens on the present file.
func (s *Store) transact(begin func(*bolt.DB, func(*bolt.Tx) error) error, body func(*bolt.Tx) error) (err error) {
	defer s.catchDamage(debug.SetPanicOnFault(true), &err)
	for {
		db, began := s.db(), false
		err := begin(db.DB, func(tx *bolt.Tx) error {
			if began = s.db() == db; !began {
				return errMoved
			}
			return body(tx)
		})
		if began || s.db() == db {
			return err
		}
	}
}

// View runs read on a consistent view of the store.
func (s *Store) View(read func(*Tx) error) error {
	return s.transact((*bolt.DB).View, func(tx *bolt.Tx) error { return run(tx, read) })
}

// Read is View for a function that returns a value.
func Read[T any](s *Store, read func(*Tx) (T, error)) (value T, err error) {
	err = s.View(func(tx *Tx) error {
		value, err = read(tx)
		return err
	})
	return value, err
}

// Update runs change and stores all that it did, or nothing if it fails. Updates run one at a time.
func (s *Store) Update(change func(*Tx) error) error {
	s.updates.begin()
	defer s.updates.end()
	var own error
	err := s.transact((*bolt.DB).Update, func(tx *bolt.Tx) error {
		own = run(tx, change)
		return own
	})
	if err != nil && own == nil {
		return fmt.Errorf("store %s: nothing was stored: %w", s.path, err)
	}
	return err
}

// Change is Update for a function that returns a value.
func Change[T any](s *Store, change func(*Tx) (T, error)) (value T, err error) {
	err = s.Update(func(tx *Tx) error {
		value, err = change(tx)
		return err
	})
	return value, err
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
	*err = damagedf("store %s: %v", s.path, cause)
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
