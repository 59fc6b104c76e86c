package agent

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"groupshare/internal/htcondor/history"
)

// file is one file of the history. Holding it open lets us finish it even after HTCondor has deleted it.
type file struct {
	*os.File
	info fs.FileInfo
	// offset is where the next record begins, and size was the length at the last reading.
	offset, size int64
	deleted      bool
}

const headLength = 4096

func (f *file) bookmark(offset int64) (bookmark, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, io.NewSectionReader(f, 0, min(offset, headLength)))
	return bookmark{hash.Sum(nil), offset}, err
}

func (f *file) matches(b bookmark) bool {
	own, err := f.bookmark(b.Offset)
	return err == nil && f.info.Size() >= b.Offset && bytes.Equal(own.Head, b.Head)
}

func (f *file) from(offset int64) io.Reader {
	return io.NewSectionReader(f, offset, math.MaxInt64-offset)
}

// began returns when the file's first run was written, or zero.
func (f *file) began() (written time.Time) {
	_, _ = history.Tail(f.from(0), func(record *history.Record, _ int64) error { // reading the file for its runs reports any fault
		if written = record.Written; !written.IsZero() {
			return errEnough
		}
		return nil
	})
	return written
}

// openHistory opens the live file and those rotated out of it, oldest first.
func openHistory(path string) (files []*file, err error) {
	open := func(path string) error {
		f, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) { // not written yet, or rotated just now
			return nil
		} else if err != nil {
			return err
		}
		info, err := f.Stat()
		if err != nil || slices.ContainsFunc(files, sameAs(info)) {
			return errors.Join(err, f.Close())
		}
		files = slices.Insert(files, 0, &file{File: f, info: info})
		return nil
	}
	// The live file comes first, so that a rotation between the two steps hides nothing.
	if err := open(path); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Dir(path))
	rotated := regexp.MustCompile(`^` + regexp.QuoteMeta(filepath.Base(path)) + `\.\d{8}T\d{6}$`)
	for _, entry := range slices.Backward(entries) {
		if err == nil && rotated.MatchString(entry.Name()) {
			err = open(filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
	if err != nil {
		closeAll(files)
		return nil, err
	}
	// The names are in local time, which repeats an hour each autumn.
	slices.SortStableFunc(files, func(a, b *file) int { return a.info.ModTime().Compare(b.info.ModTime()) })
	return files, nil
}

func sameAs(info fs.FileInfo) func(*file) bool {
	return func(f *file) bool { return os.SameFile(f.info, info) }
}

func closeAll(files []*file) {
	for _, f := range files {
		f.Close()
	}
}
