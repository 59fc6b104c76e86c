package backup

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// BenchmarkUpkeep times what reads the whole store, at two sizes.
func BenchmarkUpkeep(b *testing.B) {
	const batch = 10_000
	for _, runs := range []int{300_000, 3_000_000} {
		s, err := store.Open(filepath.Join(b.TempDir(), "store"))
		must(b, err)
		for first := 0; first < runs; first += batch {
			must(b, s.Update(func(tx *store.Tx) error {
				return ledger.Update(tx, time.UTC, time.Now(), func(book *ledger.Book) error {
					for job := first; job < first+batch; job++ {
						start := int64(1767225600 + 3*job)
						book.Add(ledger.Entry{
							Job: ledger.Job{Queued: uint32(start), Cluster: uint32(job)}, Claim: history.Claim{Source: history.Epoch, Start: start, End: start + 3600},
							Submit: start, User: book.Name(fmt.Sprint("u", job%1000)),
							Part: ledger.Part{Node: book.Name(fmt.Sprint("n", job%100)), Size: pool.Resources{CPUs: 1}, Units: 1},
						})
					}
					return nil
				})
			}))
		}
		folder := Folder{Dir: b.TempDir(), Keep: 1}
		for _, c := range []struct {
			name string
			run  func() error
		}{
			{"check", s.Check},
			{"backup", func() error { return folder.Add(b.Context(), s, time.Now()) }},
			{"compact", func() error { _, _, err := s.Compact(); return err }},
		} {
			b.Run(fmt.Sprint(c.name, "-", runs), func(b *testing.B) {
				for b.Loop() {
					must(b, c.run())
				}
			})
		}
		must(b, s.Close())
	}
}
