package stats

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// A row holds all groups' totals for one span of time, so that a cycle writes few keys. Its key is the span's
// start. Its value is varints: the span's length, the seconds recorded, and then for each group its id, the size
// of its totals and the totals, so that a reader skips the groups that it does not want.
type row struct {
	start, end, seconds int64
	entries             []byte
}

var errBadRow = fmt.Errorf("statistics: %w", store.ErrDamaged)

func rowKey(start int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(max(start, 0))) }

func encodeRow(length, seconds int64, totals map[uint64]*pool.Totals) []byte {
	data := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(length)), uint64(seconds))
	var entry []byte
	for _, id := range slices.Sorted(maps.Keys(totals)) {
		entry = entry[:0]
		for _, field := range totals[id].Fields() {
			entry = binary.AppendUvarint(entry, uint64(*field))
		}
		data = binary.AppendUvarint(binary.AppendUvarint(data, id), uint64(len(entry)))
		data = append(data, entry...)
	}
	return data
}

func decodeRow(key, data []byte) (row, error) {
	length, seconds, entries, ok := cutPair(data)
	if !ok || len(key) != 8 || int64(seconds) <= 0 {
		return row{}, errBadRow
	}
	start := int64(binary.BigEndian.Uint64(key))
	return row{start, start + int64(length), int64(seconds), entries}, nil
}

// addTo adds each group's totals to what target returns for its id, and skips those for which that is nil.
func (r row) addTo(target func(id uint64) *pool.Totals) error {
	for rest := r.entries; len(rest) > 0; {
		id, size, after, ok := cutPair(rest)
		if !ok || size > uint64(len(after)) {
			return errBadRow
		}
		if totals := target(id); totals != nil && !addEntry(totals, after[:size]) {
			return errBadRow
		}
		rest = after[size:]
	}
	return nil
}

// addEntry takes fields that an entry lacks as zero, and ignores those that a later version added.
func addEntry(totals *pool.Totals, entry []byte) bool {
	for _, field := range totals.Fields() {
		value, n := binary.Uvarint(entry)
		if n <= 0 {
			return len(entry) == 0
		}
		*field += int64(value)
		entry = entry[n:]
	}
	return true
}

func cutPair(data []byte) (first, second uint64, rest []byte, ok bool) {
	first, n := binary.Uvarint(data)
	if n <= 0 {
		return 0, 0, nil, false
	}
	second, m := binary.Uvarint(data[n:])
	if m <= 0 {
		return 0, 0, nil, false
	}
	return first, second, data[n+m:], true
}

// totalsAt returns the totals at key, which it adds if they are missing.
func totalsAt[K comparable](all map[K]*pool.Totals, key K) *pool.Totals {
	totals := all[key]
	if totals == nil {
		totals = new(pool.Totals)
		all[key] = totals
	}
	return totals
}
