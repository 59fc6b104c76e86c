package store

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestABucketIsASortedMap(t *testing.T) {
	s, err := Open(filepath.Join(t.TempDir(), "store"))
	check(t, err)
	defer s.Close()
	s.db().NoSync = true
	rapid.Check(t, func(r *rapid.T) {
		check(t, s.Update(func(tx *Tx) error { return tx.Drop("b") }))
		model := map[string]string{}
		number, key := rapid.IntRange(0, 300), func(n int) string { return fmt.Sprintf("%03d", n) }
		// Long stretches are put and deleted, so that whole pages empty within a transaction.
		change := func(b *Bucket) {
			from, count, size := number.Draw(r, "from"), number.Draw(r, "count"), rapid.SampledFrom([]int{-1, -1, 0, 200, 900}).Draw(r, "size")
			for n := from; n < from+count; n++ {
				if near := key(n + n%3 - 1); string(b.Get([]byte(near))) != model[near] {
					r.Fatalf("%s is wrong", near)
				}
				if size < 0 {
					delete(model, key(n))
					check(t, b.Delete([]byte(key(n))))
				} else {
					model[key(n)] = strings.Repeat("v", size)
					check(t, b.Put([]byte(key(n)), []byte(model[key(n)])))
				}
			}
		}
		compare := func(b *Bucket) {
			at := key(number.Draw(r, "at"))
			value, found := model[at]
			if got := b.Get([]byte(at)); string(got) != value || (got != nil) != found {
				r.Fatalf("%s is %q", at, got)
			}
			var got []string
			for key := range b.Before([]byte(at)) {
				got = append(got, string(key))
			}
			slices.Reverse(got)
			for key := range b.From([]byte(at)) {
				got = append(got, string(key))
			}
			if diff := cmp.Diff(slices.Sorted(maps.Keys(model)), got); diff != "" {
				r.Fatalf("around %s: %s (%v)", at, diff, b.Err())
			}
		}
		for range 4 {
			check(t, s.Update(func(tx *Tx) error {
				for range 3 {
					change(tx.Bucket("b"))
					compare(tx.Bucket("b"))
				}
				return nil
			}))
			check(t, s.View(func(tx *Tx) error { compare(tx.Bucket("b")); return nil }))
			check(t, s.Check())
		}
	})
}
