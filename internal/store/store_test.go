package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// written returns the file of a closed store that change has filled.
func written(t *testing.T, change func(*Tx) error) string {
	t.Helper()
	s, err := Open(filepath.Join(t.TempDir(), "new", "store"))
	check(t, err)
	check(t, errors.Join(s.Update(change), s.Close()))
	return s.Path()
}

func manyEvents(tx *Tx) error {
	for range 500 {
		if err := tx.Audit(Event{Detail: strings.Repeat("x", 100)}); err != nil {
			return err
		}
	}
	return nil
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	path := written(t, func(tx *Tx) error {
		return tx.bolt.Bucket([]byte(metaBucket)).Put([]byte(versionKey), []byte(strconv.Itoa(FormatVersion+1)))
	})
	before, err := os.ReadFile(path)
	check(t, err)
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "a newer groupshare wrote it") {
		t.Errorf("got %v", err)
	}
	after, err := os.ReadFile(path)
	check(t, err)
	if !bytes.Equal(before, after) {
		t.Error("the file changed")
	}
}

func TestASecondOpenIsRefused(t *testing.T) {
	s, err := Open(written(t, manyEvents))
	check(t, err)
	defer s.Close()
	if _, err := Open(s.Path()); !errors.Is(err, ErrInUse) {
		t.Errorf("got %v", err)
	}
}

func TestDamageIsAnError(t *testing.T) {
	metaPages := 2 * os.Getpagesize()
	for name, damage := range map[string]func([]byte) []byte{
		"another file": func([]byte) []byte { return bytes.Repeat([]byte("text "), 9000) },
		"cut short":    func(b []byte) []byte { return b[:3*metaPages] },
		"zeroed pages": func(b []byte) []byte { clear(b[metaPages:]); return b },
		"a bad value":  func(b []byte) []byte { return bytes.ReplaceAll(b, []byte(`"detail"`), []byte(`'detail'`)) },
	} {
		t.Run(name, func(t *testing.T) {
			path := written(t, manyEvents)
			whole, err := os.ReadFile(path)
			check(t, err)
			check(t, os.WriteFile(path, damage(whole), 0o600))
			s, err := Open(path)
			if err == nil {
				defer s.Close()
				err = s.View(func(tx *Tx) error { return tx.Events(0, func(Event) bool { return true }) })
			}
			if !errors.Is(err, ErrDamaged) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestOurOwnPanicIsNotTakenForDamage(t *testing.T) {
	s, err := Open(written(t, manyEvents))
	check(t, err)
	defer s.Close()
	defer func() {
		if got := recover(); got != "ours" {
			t.Errorf("recovered %v", got)
		}
	}()
	t.Error(s.Update(func(*Tx) error { panic("ours") }))
}

func TestEventsComeInPages(t *testing.T) {
	s, err := Open(written(t, manyEvents))
	check(t, err)
	defer s.Close()
	for before, want := range map[uint64][]uint64{0: {500, 499}, 999: {500, 499}, 500: {499, 498}, 2: {1}, 1: nil} {
		var got []uint64
		check(t, s.View(func(tx *Tx) error {
			return tx.Events(before, func(e Event) bool { got = append(got, e.ID); return len(got) < 2 })
		}))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("before %d: %s", before, diff)
		}
	}
}
