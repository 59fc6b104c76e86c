package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// Outgrowing its mapping stalls the store until every reader, such as a slow backup, is done. This costs no memory.
	addressSpace = 16 << 30
	growthStep   = 1 << 20
	lockPatience = 500 * time.Millisecond
)

// Open checks all of the store and opens it. It creates one if there is none, and migrates one of an older format.
// A store that is damaged, or of a newer format, is refused untouched.
func Open(path string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, fmt.Errorf("store %s: %w", path, err)
	}
	return open(path, os.O_RDWR|os.O_CREATE)
}

// OpenReadOnly is Open for a store or a backup that must not change. An older format is migrated in a passing copy.
func OpenReadOnly(path string) (*Store, error) { return open(path, os.O_RDONLY) }

func open(path string, flag int) (*Store, error) {
	s, err := openChecked(path, flag)
	if err != nil {
		if s != nil {
			s.Close()
		}
		return nil, fmt.Errorf("store %s: %w", path, err)
	}
	s.path = path
	return s, nil
}

func openChecked(path string, flag int) (s *Store, err error) {
	readOnly := flag == os.O_RDONLY
	file, err := lock(path, flag)
	if err != nil {
		return nil, err
	}
	defer func() {
		if s == nil || s.db().file != file {
			file.Close()
		}
	}()
	c, err := readContents(file)
	switch {
	case errors.Is(err, errEmpty) && !readOnly:
		return create(file)
	case err != nil:
		return nil, err
	case c.format < FormatVersion && readOnly:
		return buildAside(c.copyTo)
	case c.format < FormatVersion:
		return replace(path, c.copyTo)
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	if !readOnly {
		_, _, _ = clearUnfinished(path) // it only wastes room, which is no reason not to start
	}
	return attach(file, readOnly)
}

// lock opens a file and takes the lock that bbolt takes, which then holds from the check onwards.
func lock(path string, flag int) (*os.File, error) {
	how := syscall.LOCK_EX
	if flag == os.O_RDONLY {
		how = syscall.LOCK_SH
	}
	for began := time.Now(); time.Since(began) < lockPatience; time.Sleep(lockPatience / 10) {
		file, err := os.OpenFile(path, flag, 0o600)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
		if err == nil && stillAt(path, file) {
			return file, nil
		}
		file.Close()
		if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, err
		}
	}
	return nil, ErrInUse
}

// stillAt is false if whoever had the lock has put another file in this one's place.
func stillAt(path string, file *os.File) bool {
	locked, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(locked, named)
}

// attach hands bbolt a file that is checked or new.
func attach(file *os.File, readOnly bool) (*Store, error) {
	db, err := bolt.Open(file.Name(), 0o600, &bolt.Options{
		Timeout: lockPatience, ReadOnly: readOnly, FreelistType: bolt.FreelistMapType, InitialMmapSize: addressSpace,
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil },
	})
	if err != nil {
		return nil, err
	}
	db.AllocSize = growthStep
	s := &Store{path: file.Name()}
	s.opened.Store(&opened{db, file})
	return s, nil
}

// create makes a store of an empty file.
func create(file *os.File) (*Store, error) {
	s, err := attach(file, false)
	if err != nil {
		return nil, err
	}
	err = s.db().Update(func(tx *bolt.Tx) error {
		if _, err := tx.CreateBucket([]byte(talliesBucket)); err != nil {
			return err
		}
		meta, err := tx.CreateBucket([]byte(metaBucket))
		if err != nil {
			return err
		}
		return meta.Put([]byte(versionKey), []byte(strconv.Itoa(FormatVersion)))
	})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Format returns the format of a store that no server has open.
func Format(path string) (int, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	c, err := readContents(file)
	if err != nil {
		return 0, fmt.Errorf("store %s: %w", path, err)
	}
	return c.format, nil
}
