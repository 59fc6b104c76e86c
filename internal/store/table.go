package store

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Table is a bucket, by name, of JSON values of one type. It exists from its first Put.
type Table[V any] string

// Get returns the value at key, and whether there is one.
func (t Table[V]) Get(tx *Tx, key string) (value V, found bool, err error) {
	bucket := tx.Bucket([]byte(t))
	if bucket == nil {
		return value, false, nil
	}
	data := bucket.Get([]byte(key))
	if data == nil {
		return value, false, nil
	}
	value, err = t.decode(key, data)
	return value, err == nil, err
}

// Put stores value at key. Storing what is there already writes no page.
func (t Table[V]) Put(tx *Tx, key string, value V) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("%s %q: %w", t, key, err)
	}
	bucket, err := tx.CreateBucketIfNotExists([]byte(t))
	if err != nil {
		return fmt.Errorf("%s: %w", t, err)
	}
	if bytes.Equal(bucket.Get([]byte(key)), data) {
		return nil
	}
	return bucket.Put([]byte(key), data)
}

// Delete removes key, if it is there.
func (t Table[V]) Delete(tx *Tx, key string) error {
	if bucket := tx.Bucket([]byte(t)); bucket != nil {
		return bucket.Delete([]byte(key))
	}
	return nil
}

// Each visits, in key order, the entries whose key begins with prefix. visit must not change the table.
func (t Table[V]) Each(tx *Tx, prefix string, visit func(key string, value V) error) error {
	bucket := tx.Bucket([]byte(t))
	if bucket == nil {
		return nil
	}
	cursor, start := bucket.Cursor(), []byte(prefix)
	for key, data := cursor.Seek(start); key != nil && bytes.HasPrefix(key, start); key, data = cursor.Next() {
		value, err := t.decode(string(key), data)
		if err != nil {
			return err
		}
		if err := visit(string(key), value); err != nil {
			return err
		}
	}
	return nil
}

// KeysAfter lists, in order, the keys that follow one.
func (t Table[V]) KeysAfter(tx *Tx, last string) (keys []string) {
	if bucket := tx.Bucket([]byte(t)); bucket != nil {
		cursor := bucket.Cursor()
		for key, _ := cursor.Seek([]byte(last + "\x00")); key != nil; key, _ = cursor.Next() {
			keys = append(keys, string(key))
		}
	}
	return keys
}

// EachBack visits the entries from the last, until visit returns false. It decodes only those whose key is wanted.
func (t Table[V]) EachBack(tx *Tx, wanted func(key string) bool, visit func(V) bool) error {
	bucket := tx.Bucket([]byte(t))
	if bucket == nil {
		return nil
	}
	cursor := bucket.Cursor()
	for key, data := cursor.Last(); key != nil; key, data = cursor.Prev() {
		if !wanted(string(key)) {
			continue
		}
		if value, err := t.decode(string(key), data); err != nil || !visit(value) {
			return err
		}
	}
	return nil
}

// All returns the whole table.
func (t Table[V]) All(tx *Tx) (map[string]V, error) {
	all := map[string]V{}
	return all, t.Each(tx, "", func(key string, value V) error {
		all[key] = value
		return nil
	})
}

// NextID returns a number that the table has never given out, counting from 1.
func (t Table[V]) NextID(tx *Tx) (uint64, error) {
	bucket, err := tx.CreateBucketIfNotExists([]byte(t))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", t, err)
	}
	return bucket.NextSequence()
}

// IDKey is a key for id that sorts as the number does.
func IDKey(id uint64) string { return fmt.Sprintf("%016x", id) }

func (t Table[V]) decode(key string, data []byte) (value V, err error) {
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%s %q: %w (%w)", t, key, ErrDamaged, err)
	}
	return value, nil
}
