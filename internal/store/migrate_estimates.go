package store

import (
	"encoding/binary"
	"slices"
)

// listEstimates lists the keys of the ledger's estimated runs in a bucket of their own.
func listEstimates(s *Store) error {
	const firstEstimated = 2 // a run's value begins with its source
	var keys [][]byte
	err := s.View(func(tx *Tx) error {
		for key, value := range tx.Bucket("ledger-runs").From(nil) {
			if source, _ := binary.Varint(value); source >= firstEstimated {
				keys = append(keys, slices.Clone(key))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(keys, 10_000) {
		err := s.Update(func(tx *Tx) error {
			for _, key := range batch {
				if err := tx.Bucket("ledger-estimates").Put(key, nil); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
