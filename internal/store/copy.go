package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"groupshare/internal/atomicfile"
)

// copiedAtOnce bounds the bytes of a transaction, and so the memory that a copy needs.
const copiedAtOnce = 1 << 20

// copyTo fills a new store.
func (c *contents) copyTo(s *Store) error {
	for _, name := range c.names() {
		if err := c.copyBucket(name, s, damagedRecord); err != nil {
			return err
		}
	}
	return migrate(s, c.format)
}

// copyBucket stores what it could read, even if it then returns damage.
func (c *contents) copyBucket(name string, s *Store, onDamage func(bucket string, key []byte) error) error {
	var batch [][2][]byte
	size := 0
	flush := func(lastID uint64) error {
		defer func() { batch, size = batch[:0], 0 }()
		return s.Update(func(tx *Tx) error {
			bucket := tx.Bucket(name)
			bucket.Fill(0.9)
			for _, record := range batch {
				if err := bucket.Put(record[0], record[1]); err != nil {
					return err
				}
			}
			return bucket.skipIDs(lastID)
		})
	}
	lastID, err := c.each(name, func(key, value []byte) error {
		batch, size = append(batch, [2][]byte{key, value}), size+len(key)+len(value)
		if size < copiedAtOnce {
			return nil
		}
		return flush(0)
	}, onDamage)
	if err := flush(lastID); err != nil {
		return err
	}
	return err
}

// Compact writes the store anew without its free pages, and returns the file's size before and after.
// Changes wait until it is done.
func (s *Store) Compact() (before, after int64, err error) {
	var old *opened
	err = s.withoutWriters(func(c *contents) error {
		before = s.db().size()
		compacted, err := replace(s.path, c.copyTo)
		if compacted != nil {
			old, after = s.opened.Swap(compacted.db()), compacted.db().size()
		}
		return err
	})
	if old != nil {
		err = errors.Join(err, old.Close())
	}
	return before, after, err
}

func (o *opened) size() int64 {
	info, err := o.file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// build makes a store of an empty file and fills it. What it wrote may not be on disk yet.
func build(file *os.File, fill func(*Store) error) (*Store, error) {
	s, err := create(file)
	if err != nil {
		return nil, err
	}
	s.db().NoSync = true
	if err := fill(s); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.db().NoSync = false
	return s, nil
}

// buildAside builds a store that lasts until it is closed.
func buildAside(fill func(*Store) error) (*Store, error) {
	file, err := os.CreateTemp("", "groupshare-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return build(file, fill)
}

// replace builds a new store, and then puts it in the place of the one at path, whose lock the caller holds.
// Once it is there it is returned, even with an error.
func replace(path string, fill func(*Store) error) (*Store, error) {
	path, temporary, err := clearUnfinished(path)
	if err != nil {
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
	if err := atomicfile.InheritOwner(temporary, path); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := file.Sync(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := os.Rename(temporary, path); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, atomicfile.SyncDir(filepath.Dir(path))
}

// clearUnfinished removes the copy that a kill has left beside a store whose lock the caller holds.
// It returns the store's real path, and that of the copy.
func clearUnfinished(path string) (store, unfinished string, err error) {
	if store, err = filepath.EvalSymlinks(path); err != nil {
		return "", "", err
	}
	unfinished = store + ".unfinished"
	if err := os.Remove(unfinished); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", err
	}
	return store, unfinished, nil
}
