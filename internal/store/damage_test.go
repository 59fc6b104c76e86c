package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// varied returns a closed store with branch pages, small buckets within their parent, a value of several pages,
// numbers given out and free pages.
func varied(t testing.TB) string {
	s, err := Open(filepath.Join(t.TempDir(), "store"))
	check(t, err)
	for _, change := range []func(*Tx) error{
		manyEvents,
		func(tx *Tx) error { return Table[string]("big").Put(tx, "one", strings.Repeat("y", 9000)) },
		func(tx *Tx) error {
			ratios := Table[int]("terms")
			_, err := ratios.NextID(tx)
			return errors.Join(err, ratios.Put(tx, "bes", 10), ratios.Put(tx, "cms", 80), ratios.Put(tx, "juno", 90))
		},
		func(tx *Tx) (err error) {
			for id := uint64(30); id < 430 && err == nil; id++ {
				err = events.Delete(tx, IDKey(id))
			}
			return err
		},
		func(tx *Tx) error { return Table[int]("terms").Put(tx, "juno", 0) },
	} {
		check(t, s.Update(change))
	}
	var size int64
	err = s.View(func(tx *Tx) error { size = tx.Size(); return nil })
	check(t, errors.Join(err, s.Close(), os.Truncate(s.Path(), size)))
	return s.Path()
}

// dump returns all that a store holds.
func dump(s *Store) (all map[string]string, err error) {
	all = map[string]string{}
	return all, s.View(func(tx *Tx) error {
		for _, name := range tx.Buckets() {
			bucket := tx.Bucket(name)
			all[name] = fmt.Sprint(bucket.tally.lastID)
			for key, value := range bucket.From(nil) {
				all[name+" "+string(key)] = string(value)
			}
		}
		return nil
	})
}

func dumpFile(t testing.TB, path string) map[string]string {
	s, err := OpenReadOnly(path)
	check(t, err)
	defer s.Close()
	all, err := dump(s)
	check(t, err)
	return all
}

// wantWholeOrRefused opens a file, which must be refused untouched or else hold what it did, even after more changes.
func wantWholeOrRefused(t *testing.T, path string, data []byte, want map[string]string) (refused bool) {
	check(t, os.WriteFile(path, data, 0o600))
	s, err := Open(path)
	if err != nil {
		if after, _ := os.ReadFile(path); !bytes.Equal(data, after) || !errors.Is(err, ErrDamaged) && !strings.Contains(err.Error(), "a newer") {
			t.Errorf("refused with %v, or changed", err)
		}
		return true
	}
	defer s.Close()
	s.db().NoSync = true
	// This takes every free page, so that it would spoil one which is in use.
	check(t, s.Update(func(tx *Tx) (err error) {
		for i := 0; i < 40 && err == nil; i++ {
			err = Table[string]("filler").Put(tx, fmt.Sprint(i), strings.Repeat("z", 1900))
		}
		return err
	}))
	check(t, errors.Join(s.Update(func(tx *Tx) error { return tx.Drop("filler") }), s.Check()))
	got, err := dump(s)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v: %.500s", err, diff)
	}
	return false
}

func TestAFlippedBitIsHarmlessOrReported(t *testing.T) {
	path := varied(t)
	whole, err := os.ReadFile(path)
	check(t, err)
	want, random, page := dumpFile(t, path), rand.New(rand.NewPCG(1, 2)), os.Getpagesize()
	flip := func(at, bit int) (refused bool) {
		data := bytes.Clone(whole)
		data[at] ^= 1 << bit
		if refused = wantWholeOrRefused(t, path, data, want); t.Failed() {
			t.Fatalf("with bit %d of byte %d of page %d flipped", bit, at%page, at/page)
		}
		return refused
	}
	refused := 0
	for i := range 1000 {
		at := random.IntN(len(whole))
		if i%2 == 0 {
			at = at/page*page + random.IntN(96) // headers, counts and offsets are at the start of a page
		}
		if flip(at, random.IntN(8)) {
			refused++
		}
	}
	t.Logf("%d were reported, and the others harmless", refused)

	// These say where all else is, and the root holds the small buckets, so each of their bytes gets a turn.
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	check(t, os.WriteFile(path, whole, 0o600))
	p, err := readPages(file)
	check(t, err)
	for _, id := range []uint64{0, 1, p.freelist, p.root} {
		for i := range bytes.TrimRight(whole[int(id)*page:][:page], "\x00") {
			flip(int(id)*page+i, random.IntN(8))
		}
	}
}

// FuzzPages changes a store, since random bytes would never get past its header.
func FuzzPages(f *testing.F) {
	path := varied(f)
	whole, err := os.ReadFile(path)
	check(f, err)
	want := dumpFile(f, path)
	f.Add(uint32(4096+16), []byte{1})
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		data := bytes.Clone(whole)
		copy(data[int(at)%len(data):], patch)
		wantWholeOrRefused(t, filepath.Join(t.TempDir(), "store"), data, want)
	})
}

func TestDamageToAnOpenStoreIsNamed(t *testing.T) {
	for name, c := range map[string]struct{ from, to, want string }{
		"a value":        {"bes10", "bes90", `record "bes" of table "terms"`},
		"a key":          {"bes10", "bgs10", `record "bgs" of table "terms"`},
		"a key, lowered": {"bes10", "bas10", `record "bas" of table "terms"`},
		"a table's name": {"terms" + strings.Repeat("\x00", 9), "termr" + strings.Repeat("\x00", 9), `"terms"`},
		// The header of a leaf with three records, and the start of the first.
		"a table's count": {"\x02\x00\x03\x00\x00\x00\x00\x00\x00\x00\x00\x00\x30\x00\x00\x00\x03", "\x02\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00\x00\x30\x00\x00\x00\x03", `table "terms" does not have the records`},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := Open(varied(t))
			check(t, err)
			defer s.Close()
			check(t, s.Check())
			whole, err := os.ReadFile(s.Path())
			check(t, err)
			_, err = s.db().file.WriteAt(bytes.ReplaceAll(whole, []byte(c.from), []byte(c.to)), 0)
			check(t, err)
			// Even a caller that ignores the error can store nothing.
			err = s.Update(func(tx *Tx) error {
				if ratio, found, err := Table[int]("terms").Get(tx, "bes"); err == nil {
					t.Errorf("got %d, %t", ratio, found)
				}
				return tx.Audit(Event{})
			})
			if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
			if _, _, err := s.Compact(); !errors.Is(err, ErrDamaged) || !errors.Is(s.Check(), ErrDamaged) {
				t.Errorf("compacting gave %v, and checking %v", err, s.Check())
			}
		})
	}
}
