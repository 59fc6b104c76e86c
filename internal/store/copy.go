package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"groupshare/internal/atomicfile"
)

// copiedAtOnce bounds the bytes of a transaction, and so the memory that a copy needs.
const copiedAtOnce = 1 << 20

// copyTo fills a new store, and migrates it.
func (c *contents) copyTo(s *Store) error {
	for _, name := range c.names() {
		if err := c.copyBucket(name, s); err != nil {
			return err
		}
	}
	if c.format == 1 {
		for _, step := range stepsFromFormat1 {
			if err := step(s); err != nil {
				return fmt.Errorf("migrating it from format 1: %w", err)
			}
		}
	}
	return nil
}

func (c *contents) copyBucket(name string, s *Store) error {
	var batch [][2][]byte
	size := 0
	flush := func(lastID uint64) error {
		defer func() { batch, size = batch[:0], 0 }()
		return s.Update(func(tx *Tx) error {
			bucket := tx.Bucket(name)
			bucket.Fill(0.9)
			bucket.tally.lastID = lastID
			for _, record := range batch {
				if err := bucket.Put(record[0], record[1]); err != nil {
					return err
				}
			}
			return bucket.prepare()
		})
	}
	lastID, err := c.each(name, func(key, value []byte) error {
		batch, size = append(batch, [2][]byte{key, value}), size+len(key)+len(value)
		if size < copiedAtOnce {
			return nil
		}
		return flush(0)
	})
	if err != nil {
		return err
	}
	return flush(lastID)
}

// build makes a store of an empty file and fills it. What it wrote may not be on disk yet.
func build(file *os.File, fill func(*Store) error) (*Store, error) {
	s, err := create(file)
	if err != nil {
		return nil, err
	}
	s.db.NoSync = true
	if err := fill(s); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.db.NoSync = false
	return s, s.Shed()
}

// copyAside returns a copy that lasts until it is closed.
func copyAside(c *contents) (*Store, error) {
	file, err := os.CreateTemp("", "groupshare-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return build(file, c.copyTo)
}

// replace builds a new store, and then puts it in the place of old, whose lock the caller holds.
func replace(path string, old *os.File, fill func(*Store) error) (*Store, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	temporary := path + ".new"
	if err := os.Remove(temporary); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	file, err := os.OpenFile(temporary, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	defer os.Remove(temporary)
	s, err := build(file, fill)
	if err != nil {
		return nil, err
	}
	if err = errors.Join(inheritOwner(file, old), file.Sync()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err == nil {
		err = atomicfile.SyncDir(filepath.Dir(path))
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// inheritOwner lets the service's user open a store that root has written.
func inheritOwner(file, like *os.File) error {
	info, err := like.Stat()
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return file.Chown(int(owner.Uid), int(owner.Gid))
}
