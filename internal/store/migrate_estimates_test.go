package store

import (
	"encoding/binary"
	"hash/crc32"
	"testing"
)

func TestAMigrationListsTheEstimatedRuns(t *testing.T) {
	keys, records := []string{"epoch", "history", "snapshots", "summed"}, map[string]string{}
	for source, key := range keys {
		value := binary.AppendVarint(nil, int64(source))
		sum := crc32.Checksum(append([]byte(key), value...), crc32.MakeTable(crc32.Castagnoli))
		records["ledger-runs "+key] = string(binary.BigEndian.AppendUint16(value, uint16(sum)))
	}
	got := dumpFile(t, format1(t, records))
	for source, key := range keys {
		if _, listed := got["ledger-estimates "+key]; listed != (source >= 2) {
			t.Errorf("a run from %s is listed: %v", key, listed)
		}
	}
}
