package store

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// The format's number has no checksum, so that every release can read it.
const metaBucket, versionKey = "meta", "format_version"

var errEmpty = errors.New("it is empty")

// contents is a store's file, of any format, read by its pages. Each bucket can be read once.
type contents struct {
	*pages
	format int
	// headers and tallies are by the bucket's name. The tallies are sealed.
	headers, tallies map[string][]byte
}

func readContents(file *os.File) (*contents, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	} else if info.Size() == 0 {
		return nil, errEmpty
	}
	p, err := readPages(file, info.Size())
	if err != nil {
		return nil, err
	} else if p.transaction <= 1 {
		return nil, errEmpty // bbolt laid it out, and was killed before anything was stored
	}
	// The pages will be read out of order, which is slow on a spinning disk. This is only a hint.
	_ = unix.Fadvise(int(file.Fd()), 0, int64(p.count*p.pageSize), unix.FADV_WILLNEED)
	c := &contents{pages: p, headers: map[string][]byte{}, tallies: map[string][]byte{}}
	if err := p.eachBucket(collect(c.headers)); err != nil {
		return nil, err
	}
	if err := c.readFormat(); err != nil || c.format == 1 {
		return c, err
	}
	return c, p.eachRecord(c.headers[talliesBucket], collect(c.tallies))
}

func collect(all map[string][]byte) func(key, value []byte) error {
	return func(key, value []byte) error {
		all[string(key)] = value
		return nil
	}
}

func (c *contents) readFormat() (err error) {
	if c.headers[metaBucket] == nil {
		return damagedf("it has no format's number, as every groupshare store has")
	}
	meta := map[string][]byte{}
	if err := c.eachRecord(c.headers[metaBucket], collect(meta)); err != nil {
		return err
	}
	c.format, err = strconv.Atoi(string(meta[versionKey]))
	switch {
	case c.format > FormatVersion:
		return fmt.Errorf("a newer groupshare wrote it (format %d; this one reads up to %d): upgrade, or restore an older backup", c.format, FormatVersion)
	case err != nil || c.format < 1 || (c.format == 1) != (c.headers[talliesBucket] == nil):
		return damagedRecord(metaBucket, []byte(versionKey))
	}
	return nil
}

// names lists the buckets that the file has, or has a tally of.
func (c *contents) names() []string {
	all := maps.Clone(c.headers)
	maps.Copy(all, c.tallies)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), isOurs)
}

// each visits a bucket's values as the present format has them, and returns the last number that it gave out.
func (c *contents) each(name string, visit func(key, value []byte) error) (lastID uint64, err error) {
	header := c.headers[name]
	if len(header) < headerSize {
		return 0, errLostRecords(name)
	}
	if c.format == 1 {
		return u64(header[8:]), c.eachRecord(header, func(key, value []byte) error {
			if value, whole := valueFromFormat1(name, key, value); whole {
				return visit(key, value)
			}
			return damagedRecord(name, key)
		})
	}
	want, err := decodeTally(name, c.tallies[name])
	if err != nil {
		return 0, err
	}
	got, seals := tally{lastID: want.lastID}, newSealer(name)
	err = c.eachRecord(header, func(key, sealed []byte) error {
		value, err := seals.unseal(key, sealed)
		if err != nil {
			return err
		}
		got.add(sealed)
		return visit(key, value)
	})
	if err == nil && got != want {
		err = errLostRecords(name)
	}
	return want.lastID, err
}

// check reads every page and record.
func (c *contents) check() error {
	for _, name := range c.names() {
		if _, err := c.each(name, func(_, _ []byte) error { return nil }); err != nil {
			return err
		}
	}
	return c.checkFreelist()
}

// Check reads all of the store's file, as Open did, while it is in use.
func (s *Store) Check() error {
	// With no writer the header cannot change, and a reader then keeps its pages from being used again.
	writer, err := s.db.Begin(!s.db.IsReadOnly())
	if err != nil {
		return err
	}
	defer writer.Rollback() //nolint:errcheck // it is mostly closed already
	reader, err := s.db.Begin(false)
	if err != nil {
		return err
	}
	defer reader.Rollback() //nolint:errcheck // it changed nothing
	c, err := readContents(s.file)
	if err := errors.Join(err, writer.Rollback()); err != nil {
		return err
	}
	return c.check()
}
