package store

import (
	"bytes"
	"fmt"
	"iter"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Bucket is a sorted set of records within one transaction. It checks all that it reads. Once it meets damage it
// reads as empty, refuses changes, and fails the transaction. Values that are JSON are easier kept in a Table.
type Bucket struct {
	sealer
	tx *Tx
	// bolt is nil until something is stored.
	bolt    *bolt.Bucket
	tally   tally
	changed bool
	fill    float64
	err     error
	// last is what the last search found, until the bucket changes. Most changes are of what was just looked for.
	last      gap
	knowsLast bool
	// finder serves the searches that end at once, which so need no new cursor.
	finder *bolt.Cursor
}

// gap lies between two neighbouring records, whose keys are nil at the bucket's ends. sealed is the value at next.
type gap struct{ before, next, sealed []byte }

// holds reports whether a search for key would end at next.
func (g *gap) holds(key []byte) bool {
	return (g.before == nil || bytes.Compare(g.before, key) < 0) && (g.next == nil || bytes.Compare(key, g.next) <= 0)
}

// A bucket of no more records than this is counted in each transaction that uses it. Only Check counts the others.
const quicklyCounted = 1000

// Bucket returns the bucket of that name, which is empty if nothing was ever put there.
func (tx *Tx) Bucket(name string) *Bucket {
	b := tx.buckets[name]
	if b == nil {
		b = &Bucket{sealer: newSealer(name), tx: tx, bolt: tx.bolt.Bucket([]byte(name)), fill: bolt.DefaultFillPercent}
		b.fail(b.loadTally())
		tx.buckets[name] = b
	}
	return b
}

func (b *Bucket) loadTally() (err error) {
	tallies := b.tx.bolt.Bucket([]byte(talliesBucket))
	if tallies == nil {
		return errLostRecords(talliesBucket)
	}
	sealed := tallies.Get([]byte(b.name))
	if b.bolt == nil && sealed == nil {
		return nil
	}
	if b.tally, err = decodeTally(b.name, sealed); err != nil {
		return err
	}
	if b.bolt == nil || b.tally.count <= quicklyCounted && b.count() != b.tally.count {
		return errLostRecords(b.name)
	}
	return nil
}

func (b *Bucket) count() (n uint64) {
	cursor := b.bolt.Cursor()
	for key, _ := cursor.First(); key != nil && n <= quicklyCounted; key, _ = cursor.Next() {
		n++
	}
	return n
}

func (tx *Tx) saveTallies() error {
	for name, b := range tx.buckets {
		if b.changed {
			b.bolt.FillPercent = b.fill
			if err := tx.bolt.Bucket([]byte(talliesBucket)).Put([]byte(name), b.tally.encode(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Bucket) fail(err error) {
	if b.err == nil {
		b.err = err
	}
	if b.tx.err == nil {
		b.tx.err = err
	}
}

// Err returns the damage that the bucket has met, if any.
func (b *Bucket) Err() error { return b.err }

// Fill says how full pages are left when they split, from the usual 0.5 up to 1 for keys that only ever rise.
func (b *Bucket) Fill(share float64) { b.fill = share }

func (b *Bucket) read(key, sealed []byte) (value []byte, whole bool) {
	if value, whole = b.unseal(key, sealed); !whole {
		b.fail(damagedRecord(b.name, key))
	}
	return value, b.err == nil
}

// Get returns the value at key, or nil.
func (b *Bucket) Get(key []byte) []byte {
	sealed := b.stored(key)
	if sealed == nil || b.err != nil {
		return nil
	}
	end := len(sealed) - checksumSize
	return sealed[:end:end]
}

// stored returns what is at key, checked but with its checksum, or nil.
func (b *Bucket) stored(key []byte) (sealed []byte) {
	if b.bolt == nil || b.err != nil {
		return nil
	}
	if !b.knowsLast || !b.last.holds(key) {
		if b.finder == nil {
			b.finder = b.bolt.Cursor()
		}
		b.search(b.finder, key)
	}
	if bytes.Equal(b.last.next, key) {
		return b.last.sealed
	}
	return nil
}

// search finds the gap that holds key, and leaves the cursor at its lower end. It checks both ends, since a damaged
// key may lead a search past a record.
func (b *Bucket) search(cursor *bolt.Cursor, key []byte) gap {
	var g gap
	if g.next, g.sealed = cursor.Seek(key); g.next != nil {
		b.read(g.next, g.sealed)
	}
	var sealed []byte
	if g.before, sealed = b.back(cursor, g.next); g.before != nil {
		b.read(g.before, sealed)
	}
	if !g.holds(key) {
		b.fail(damagedRecord(b.name, key))
	}
	b.last, b.knowsLast = g, true
	return g
}

// back moves a cursor from the key that it is at to the one before. bbolt's Prev also stops at each page that the
// transaction has emptied.
func (b *Bucket) back(cursor *bolt.Cursor, at []byte) (key, sealed []byte) {
	for {
		if key, sealed = cursor.Prev(); key != nil {
			return key, sealed
		}
		if first, _ := b.bolt.Cursor().First(); bytes.Equal(first, at) {
			return nil, nil
		}
	}
}

// From yields the records in the order of their keys, from the first that is not before start.
// The bucket must not change meanwhile.
func (b *Bucket) From(start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if b.bolt == nil || b.err != nil {
			return
		}
		cursor := b.bolt.Cursor()
		first := b.search(cursor, start)
		if first.before != nil {
			cursor.Next()
		} else {
			cursor.Seek(start)
		}
		for key, sealed := first.next, first.sealed; key != nil; key, sealed = cursor.Next() {
			if value, whole := b.read(key, sealed); !whole || !yield(key, value) {
				return
			}
		}
	}
}

// Before yields the records backwards, from the last that is before end, or from the very last if end is nil.
// The bucket must not change meanwhile.
func (b *Bucket) Before(end []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if b.bolt == nil || b.err != nil {
			return
		}
		cursor := b.bolt.Cursor()
		end := end
		if end == nil {
			end = bytes.Repeat([]byte{0xFF}, bolt.MaxKeySize+1)
		}
		key := b.search(cursor, end).before
		for sealed := b.bolt.Get(key); key != nil; key, sealed = b.back(cursor, key) {
			if value, whole := b.read(key, sealed); !whole || !yield(key, value) {
				return
			}
		}
	}
}

// prepare readies the bucket for a change.
func (b *Bucket) prepare() (err error) {
	if b.err != nil {
		return b.err
	}
	if !b.tx.bolt.Writable() {
		return fmt.Errorf("%s: %w", b.name, bolterrors.ErrTxNotWritable)
	}
	if b.bolt == nil {
		if b.bolt, err = b.tx.bolt.CreateBucket([]byte(b.name)); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	b.changed, b.knowsLast = true, false
	return nil
}

// Put stores a copy of value at key. Storing what is there already writes no page.
func (b *Bucket) Put(key, value []byte) error {
	old, sealed := b.stored(key), b.seal(key, value)
	if bytes.Equal(old, sealed) {
		return b.err
	}
	appended := b.knowsLast && b.last.next == nil
	if err := b.prepare(); err != nil {
		return err
	}
	if err := b.bolt.Put(key, sealed); err != nil {
		return fmt.Errorf("%s: %w", b.name, err)
	}
	if old != nil {
		b.tally.remove(old)
	}
	b.tally.add(sealed)
	if appended {
		b.last.before, b.knowsLast = bytes.Clone(key), true
	}
	return nil
}

// Delete removes key, if it is there.
func (b *Bucket) Delete(key []byte) error {
	old := b.stored(key)
	if old == nil {
		return b.err
	}
	if err := b.prepare(); err != nil {
		return err
	}
	b.tally.remove(old)
	return b.bolt.Delete(key)
}

// NextID returns a number that the bucket has never given out, counting from 1.
func (b *Bucket) NextID() (uint64, error) {
	if err := b.prepare(); err != nil {
		return 0, err
	}
	b.tally.lastID++
	return b.tally.lastID, nil
}

// LastID returns the last number that NextID has given out.
func (b *Bucket) LastID() uint64 { return b.tally.lastID }

// skipIDs makes NextID go on after a number that was given out elsewhere.
func (b *Bucket) skipIDs(last uint64) error {
	b.tally.lastID = max(b.tally.lastID, last)
	return b.prepare()
}

// Drop removes a bucket with its records, and forgets the numbers that it gave out.
func (tx *Tx) Drop(name string) error {
	b := tx.Bucket(name)
	if b.bolt == nil || b.err != nil {
		return b.err
	}
	if err := tx.bolt.DeleteBucket([]byte(name)); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	*b = Bucket{sealer: b.sealer, tx: tx, fill: b.fill}
	return tx.bolt.Bucket([]byte(talliesBucket)).Delete([]byte(name))
}

// Buckets lists the names of the buckets and tables.
func (tx *Tx) Buckets() (names []string) {
	cursor := tx.bolt.Cursor()
	for name, _ := cursor.First(); name != nil; name, _ = cursor.Next() {
		if !isOurs(string(name)) {
			names = append(names, string(name))
		}
	}
	return names
}

// isOurs reports whether a bucket is the store's own, and so has no tally.
func isOurs(name string) bool { return name == metaBucket || name == talliesBucket }
