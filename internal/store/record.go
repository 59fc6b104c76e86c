package store

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// bbolt guards none of what it holds. So each value ends in a checksum over its bucket's name, its key and itself,
// which shows a record that has changed. And each bucket has a tally, which shows one that has gone or come back.

const checksumSize = 4

// sealer makes and checks the checksums of one bucket.
type sealer struct {
	name  string
	table *crc32.Table
	seed  uint32
}

func newSealer(name string) sealer {
	table := crc32.MakeTable(crc32.Castagnoli) // made once, at the first call
	return sealer{name, table, crc32.Checksum([]byte(name), table)}
}

func (s sealer) checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Update(s.seed+uint32(len(key)), s.table, key), s.table, value)
}

func (s sealer) seal(key, value []byte) []byte {
	sealed := append(make([]byte, 0, len(value)+checksumSize), value...)
	return binary.BigEndian.AppendUint32(sealed, s.checksum(key, value))
}

func (s sealer) unseal(key, sealed []byte) (value []byte, whole bool) {
	end := len(sealed) - checksumSize
	if end < 0 || s.checksum(key, sealed[:end]) != checksumOf(sealed) {
		return nil, false
	}
	return sealed[:end:end], true
}

func checksumOf(sealed []byte) uint32 {
	return binary.BigEndian.Uint32(sealed[len(sealed)-checksumSize:])
}

func damagedRecord(bucket string, key []byte) error {
	key = key[:min(len(key), 100)]
	name := strconv.Quote(string(key))
	for _, r := range string(key) {
		if r == utf8.RuneError || !unicode.IsPrint(r) {
			name = fmt.Sprintf("%x", key)
		}
	}
	return damagedf("record %s of table %q", name, bucket)
}

// talliesBucket holds each other bucket's tally, under that bucket's name.
const talliesBucket = "tallies"

// tally is the number of a bucket's records, the sum of their checksums, and the last number that NextID gave out.
type tally struct{ count, sum, lastID uint64 }

func (t *tally) add(sealed []byte) {
	t.count++
	t.sum += uint64(checksumOf(sealed))
}

func (t *tally) remove(sealed []byte) {
	t.count--
	t.sum -= uint64(checksumOf(sealed))
}

func (t tally) encode(bucket string) []byte {
	var value []byte
	for _, n := range [...]uint64{t.count, t.sum, t.lastID} {
		value = binary.BigEndian.AppendUint64(value, n)
	}
	return newSealer(talliesBucket).seal([]byte(bucket), value)
}

func decodeTally(bucket string, sealed []byte) (tally, error) {
	value, whole := newSealer(talliesBucket).unseal([]byte(bucket), sealed)
	if !whole || len(value) != 24 {
		return tally{}, damagedf("the tally of table %q", bucket)
	}
	return tally{binary.BigEndian.Uint64(value), binary.BigEndian.Uint64(value[8:]), binary.BigEndian.Uint64(value[16:])}, nil
}

func errLostRecords(bucket string) error {
	return damagedf("table %q does not have the records that were put there", bucket)
}
