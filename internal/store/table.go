package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Table is a bucket, by name, of JSON values of one type.
type Table[V any] string

func (t Table[V]) in(tx *Tx) *Bucket { return tx.Bucket(string(t)) }

// Get returns the value at key, and whether there is one.
func (t Table[V]) Get(tx *Tx, key string) (value V, found bool, err error) {
	bucket := t.in(tx)
	data := bucket.Get([]byte(key))
	if data == nil {
		return value, false, bucket.Err()
	}
	value, err = t.decode([]byte(key), data)
	return value, err == nil, err
}

// Put stores value at key. Storing what is there already writes no page.
func (t Table[V]) Put(tx *Tx, key string, value V) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("%s %q: %w", t, key, err)
	}
	return t.in(tx).Put([]byte(key), data)
}

// Delete removes the keys that are there.
func (t Table[V]) Delete(tx *Tx, keys ...string) error {
	for _, key := range keys {
		if err := t.in(tx).Delete([]byte(key)); err != nil {
			return err
		}
	}
	return nil
}

// DeleteWhile removes the first entries, for as long as they are old.
func (t Table[V]) DeleteWhile(tx *Tx, old func(V) bool) error {
	var keys []string
	for key, data := range t.in(tx).From(nil) {
		value, err := t.decode(key, data)
		if err != nil {
			return err
		} else if !old(value) {
			break
		}
		keys = append(keys, string(key))
	}
	return t.Delete(tx, keys...)
}

// Each visits, in key order, the entries whose key begins with prefix. visit must not change the table.
func (t Table[V]) Each(tx *Tx, prefix string, visit func(key string, value V) error) error {
	bucket, start := t.in(tx), []byte(prefix)
	for key, data := range bucket.From(start) {
		if !bytes.HasPrefix(key, start) {
			break
		}
		value, err := t.decode(key, data)
		if err != nil {
			return err
		}
		if err := visit(string(key), value); err != nil {
			return err
		}
	}
	return bucket.Err()
}

// KeysAfter lists, in order, the keys that follow one.
func (t Table[V]) KeysAfter(tx *Tx, last string) (keys []string) {
	for key := range t.in(tx).From([]byte(last + "\x00")) {
		keys = append(keys, string(key))
	}
	return keys
}

// EachBack visits the entries from the last, until visit returns false. It decodes only those whose key is wanted.
func (t Table[V]) EachBack(tx *Tx, wanted func(key string) bool, visit func(V) bool) error {
	bucket := t.in(tx)
	for key, data := range bucket.Before(nil) {
		if !wanted(string(key)) {
			continue
		}
		if value, err := t.decode(key, data); err != nil || !visit(value) {
			return err
		}
	}
	return bucket.Err()
}

// All returns the whole table.
func (t Table[V]) All(tx *Tx) (map[string]V, error) {
	all := map[string]V{}
	return all, t.Each(tx, "", func(key string, value V) error {
		all[key] = value
		return nil
	})
}

// Values returns the table's values in key order.
func (t Table[V]) Values(tx *Tx) (values []V, err error) {
	err = t.Each(tx, "", func(_ string, value V) error {
		values = append(values, value)
		return nil
	})
	return values, err
}

// Append stores value under the IDKey of the next ID.
func (t Table[V]) Append(tx *Tx, value V) error {
	id, err := t.NextID(tx)
	if err != nil {
		return err
	}
	return t.Put(tx, IDKey(id), value)
}

// NextID returns a number that the table has never given out, counting from 1.
func (t Table[V]) NextID(tx *Tx) (uint64, error) { return t.in(tx).NextID() }

// IDKey is a key for id that sorts as the number does.
func IDKey(id uint64) string { return fmt.Sprintf("%016x", id) }

// SecretKey is the key for a token, a cookie or a mailed link, which are never stored themselves. Its form must never change.
func SecretKey(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

func (t Table[V]) decode(key, data []byte) (value V, err error) {
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%w (%w)", damagedRecord(string(t), key), err)
	}
	return value, nil
}

// Entry is the one value that a table holds at a fixed key.
type Entry[V any] struct {
	table Table[V]
	key   string
}

// At names an entry of the table.
func (t Table[V]) At(key string) Entry[V] { return Entry[V]{t, key} }

// Get returns the value, or zero if there is none.
func (e Entry[V]) Get(tx *Tx) (V, error) {
	value, _, err := e.table.Get(tx, e.key)
	return value, err
}

// Put stores the value.
func (e Entry[V]) Put(tx *Tx, value V) error { return e.table.Put(tx, e.key, value) }

// Delete removes the value, if there is one.
func (e Entry[V]) Delete(tx *Tx) error { return e.table.Delete(tx, e.key) }
