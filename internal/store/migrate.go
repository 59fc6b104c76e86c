package store

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
)

// FormatVersion rises with each release that an older binary would misread. An older store is migrated in a copy,
// which takes its place only when it is whole, so a kill leaves the old file as it was.
const FormatVersion = 2

// stepsFromFormat1 run in order on the copy, once it has every record of format 1. A feature that stores something
// differently adds a step here, in a file of its own. A step declares the old and the new types itself, so that it
// stays right when the feature's change. It may use as many transactions as its data needs.
var stepsFromFormat1 = []func(*Store) error{
	rememberFormerNames,
	listEstimates,
	awaitAccessPoints,
	placeNodes,
	markWholeNodeRatios,
	markNodesOlder,
}

func migrate(s *Store, from int) error {
	if from == 1 {
		for _, step := range stepsFromFormat1 {
			if err := step(s); err != nil {
				return fmt.Errorf("migrating it from format 1: %w", err)
			}
		}
	}
	return nil
}

// valueFromFormat1 checks a value as far as format 1 allows, so that no old damage gets a good checksum.
func valueFromFormat1(bucket string, key, value []byte) (_ []byte, whole bool) {
	switch bucket {
	case "ledger-runs", "ledger-running", "ledger-totals", "ledger-days", "ledger-doubts", "ledger-false-starts", "ledger-first-epochs":
		// These ended in a checksum of their own.
		end, table := len(value)-2, crc32.MakeTable(crc32.Castagnoli)
		if end < 0 {
			return nil, false
		}
		return value[:end], uint16(crc32.Update(crc32.Checksum(key, table), table, value[:end])) == binary.BigEndian.Uint16(value[end:])
	case "ledger-ids", "ledger-names":
		return value, true
	}
	return value, strings.HasPrefix(bucket, "stats-") || json.Valid(value)
}
