package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// The format's number has no checksum, so that every release can read it.
const metaBucket, versionKey = "meta", "format_version"

// contents is a store's file, of any format, read by its pages. Each bucket can be read once.
type contents struct {
	*pages
	format int
	// headers and tallies are by the bucket's name. The tallies are sealed.
	headers, tallies map[string][]byte
}

func readContents(file *os.File) (*contents, error) {
	p, err := readPages(file)
	if err != nil {
		return nil, err
	}
	// The pages will be read out of order, which is slow on a spinning disk. This is only a hint.
	_ = unix.Fadvise(int(file.Fd()), 0, int64(p.count*p.pageSize), unix.FADV_WILLNEED)
	return p.contents()
}

func (p *pages) contents() (*contents, error) {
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
// A damaged record goes to spoiled, whose error ends the visit. Other damage always does.
func (c *contents) each(name string, visit func(key, value []byte) error, onDamage func(bucket string, key []byte) error) (lastID uint64, err error) {
	header := c.headers[name]
	if len(header) < headerSize {
		return 0, errLostRecords(name)
	}
	if c.format == 1 {
		return u64(header[8:]), c.eachRecord(header, func(key, value []byte) error {
			if value, whole := valueFromFormat1(name, key, value); whole {
				return visit(key, value)
			}
			return onDamage(name, key)
		})
	}
	want, tallyErr := decodeTally(name, c.tallies[name])
	got, seals, skipped := tally{lastID: want.lastID}, newSealer(name), uint64(0)
	err = c.eachRecord(header, func(key, sealed []byte) error {
		value, whole := seals.unseal(key, sealed)
		if !whole {
			skipped++
			return onDamage(name, key)
		}
		got.add(sealed)
		return visit(key, value)
	})
	switch {
	case err != nil:
	case tallyErr != nil: // the records were still worth visiting
		err = tallyErr
	case got.count+skipped != want.count || skipped == 0 && got != want:
		err = errLostRecords(name)
	}
	return want.lastID, err
}

// check reads every page and record.
func (c *contents) check() error {
	for _, name := range c.names() {
		if _, err := c.each(name, func(_, _ []byte) error { return nil }, damagedRecord); err != nil {
			return err
		}
	}
	return c.checkFreelist()
}

// withoutWriters gives use the file's contents while no transaction can change them.
func (s *Store) withoutWriters(use func(*contents) error) error {
	undo := errors.New("nothing to store")
	err := s.transact((*bolt.DB).Update, func(*bolt.Tx) error {
		c, err := readContents(s.db().file)
		if err != nil {
			return err
		}
		return cmp.Or(use(c), undo)
	})
	if errors.Is(err, undo) {
		return nil
	}
	return fmt.Errorf("store %s: %w", s.path, err)
}

// Check reads all of the file, as Open did, while the store is in use.
func (s *Store) Check() error {
	var c *contents
	var reader *bolt.Tx
	err := s.withoutWriters(func(present *contents) (err error) {
		// A reader keeps these pages from being used again.
		c = present
		reader, err = s.db().Begin(false)
		return err
	})
	if err != nil {
		return err
	}
	if err := errors.Join(c.check(), reader.Rollback()); err != nil {
		return fmt.Errorf("store %s: %w", s.path, err)
	}
	return nil
}
