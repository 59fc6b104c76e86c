package store

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
)

// ErrUnreadable says that nothing at all could be salvaged.
var ErrUnreadable = errors.New("the store cannot be read")

// Salvage is what could be read of a store that may be damaged, in the present format.
type Salvage struct {
	*Store
	// Behind says that the last transaction may be missing.
	Behind bool
	// onDamage holds the keys of each bucket's damaged records.
	onDamage map[string][]string
	// cut holds the buckets that lack records of which not even the keys are known.
	cut map[string]bool
}

// ReadSalvage copies the wanted buckets of a file that the caller has locked. Close the result.
func ReadSalvage(file *os.File, wanted func(bucket string) bool) (*Salvage, error) {
	p, err := readPages(file)
	if p == nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	s := &Salvage{Behind: err != nil, onDamage: map[string][]string{}, cut: map[string]bool{}}
	c, err := p.contents()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	note := func(bucket string, key []byte) error {
		s.onDamage[bucket] = append(s.onDamage[bucket], string(key))
		return nil
	}
	s.Store, err = buildAside(func(aside *Store) error {
		for _, name := range c.names() {
			if !wanted(name) {
				continue
			}
			if err := c.copyBucket(name, aside, note); errors.Is(err, ErrDamaged) {
				s.cut[name] = true
			} else if err != nil {
				return err
			}
		}
		return migrate(aside, c.format)
	})
	return s, err
}

// Damaged lists the buckets that could not be read whole.
func (s *Salvage) Damaged() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.onDamage)), maps.Keys(s.cut))
	slices.Sort(names)
	return slices.Compact(names)
}

// Restate makes a bucket of tx what it is in the salvage. Where that is not known, the records of tx stay.
func (s *Salvage) Restate(tx *Tx, name string) error {
	return s.View(func(salvaged *Tx) error {
		from, to := salvaged.Bucket(name), tx.Bucket(name)
		var gone [][]byte
		for key := range to.From(nil) {
			if !s.cut[name] && from.Get(key) == nil && !slices.Contains(s.onDamage[name], string(key)) {
				gone = append(gone, key)
			}
		}
		for _, key := range gone {
			if err := to.Delete(key); err != nil {
				return err
			}
		}
		for key, value := range from.From(nil) {
			if err := to.Put(key, value); err != nil {
				return err
			}
		}
		return to.skipIDs(from.tally.lastID)
	})
}
