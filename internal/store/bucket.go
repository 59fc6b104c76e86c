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
	if b.bolt == nil || b.err != nil {
		return nil
	}
	cursor := b.bolt.Cursor()
	found, sealed := cursor.Seek(key)
	if !bytes.Equal(found, key) {
		b.checkGap(cursor, key, found, sealed)
		return nil
	}
	value, _ := b.read(key, sealed)
	return value
}

// checkGap makes sure that a search which ended at next was not led past a record by a damaged key.
// It leaves the cursor one record back, and returns that record's key, or nil if there is none.
func (b *Bucket) checkGap(cursor *bolt.Cursor, sought, next, sealed []byte) []byte {
	if next != nil {
		b.read(next, sealed)
	}
	before, sealed := b.back(cursor, next)
	if before != nil {
		b.read(before, sealed)
	}
	if next != nil && bytes.Compare(next, sought) < 0 || before != nil && bytes.Compare(before, sought) >= 0 {
		b.fail(damagedRecord(b.name, sought))
	}
	return before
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
		key, sealed := cursor.Seek(start)
		if b.checkGap(cursor, start, key, sealed) != nil {
			cursor.Next()
		} else {
			cursor.Seek(start)
		}
		for ; key != nil; key, sealed = cursor.Next() {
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
		next, sealed := cursor.Seek(end)
		key := b.checkGap(cursor, end, next, sealed)
		for sealed = b.bolt.Get(key); key != nil; key, sealed = b.back(cursor, key) {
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
	b.changed = true
	return nil
}

// stored returns what is at key with its checksum, or nil.
func (b *Bucket) stored(key []byte) (sealed []byte) {
	if b.bolt != nil {
		if sealed = b.bolt.Get(key); sealed != nil {
			b.read(key, sealed)
		}
	}
	return sealed
}

// Put stores a copy of value at key. Storing what is there already writes no page.
func (b *Bucket) Put(key, value []byte) error {
	old, sealed := b.stored(key), b.seal(key, value)
	if bytes.Equal(old, sealed) {
		return b.err
	}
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
	b.bolt, b.tally, b.changed = nil, tally{}, false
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
