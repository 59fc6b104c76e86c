package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"groupshare/internal/store"
)

// Folder is the directory of the scheduled backups. A file gets its name there only once it is verified, so the
// names alone say when the last good one was made. Other files are left alone.
type Folder struct {
	Dir string
	// Keep is the number of backups that stay.
	Keep int
}

const fileName = "groupshare-20060102T150405Z.db"

// File is the name of the backup that was made at some time.
func (f Folder) File(made time.Time) string {
	return filepath.Join(f.Dir, made.UTC().Format(fileName))
}

// Last returns when the last backup was made, or zero. One from the future, made by a wrong clock, does not count.
func (f Folder) Last(now time.Time) (time.Time, error) {
	made, _, err := f.list()
	if i := slices.IndexFunc(made, func(t time.Time) bool { return !t.After(now) }); i >= 0 {
		return made[i], err
	}
	return time.Time{}, err
}

// list returns the times of the backups, newest first, and the copies that a kill has left unfinished.
func (f Folder) list() (made []time.Time, unfinished []string, err error) {
	entries, err := os.ReadDir(f.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	for _, entry := range slices.Backward(entries) {
		if t, err := time.Parse(fileName, entry.Name()); err == nil {
			made = append(made, t)
		} else if strings.HasPrefix(entry.Name(), ".groupshare-") && strings.Contains(entry.Name(), "Z.db.") {
			unfinished = append(unfinished, filepath.Join(f.Dir, entry.Name()))
		}
	}
	return made, unfinished, err
}

// Add makes a backup and verifies it. Only then do the oldest go.
func (f Folder) Add(ctx context.Context, db *store.Store, now time.Time) error {
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return err
	}
	earlier, unfinished, err := f.list()
	if err != nil {
		return err
	}
	for _, file := range unfinished {
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	if err := f.checkRoom(db); err != nil {
		return err
	}
	copied := Stream(db)
	defer copied.Close()
	defer context.AfterFunc(ctx, func() { copied.Close() })()
	if _, err := Save(copied, f.File(now)); err != nil {
		return err
	}
	earlier = slices.DeleteFunc(earlier, now.Truncate(time.Second).Equal)
	for _, made := range earlier[min(len(earlier), f.Keep-1):] {
		if err := os.Remove(f.File(made)); err != nil {
			return err
		}
	}
	return nil
}

// checkRoom keeps a backup from filling the disk, which may be the store's own. It is there twice while it is made.
func (f Folder) checkRoom(db *store.Store) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(f.Dir, &disk); err != nil {
		return fmt.Errorf("%s: %w", f.Dir, err)
	}
	return db.View(func(tx *store.Tx) error {
		if free := int64(disk.Bavail) * disk.Bsize; free < 3*tx.Size() {
			return fmt.Errorf("%s has %d MB free, and a backup needs three times the store's %d MB so as not to fill the disk", f.Dir, free/1e6, tx.Size()/1e6)
		}
		return nil
	})
}
