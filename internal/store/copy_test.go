package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"
)

// format1 writes a store as release a3bea89 did, from entries like those of dump.
func format1(t *testing.T, records map[string]string) string {
	path := filepath.Join(t.TempDir(), "store")
	db, err := bolt.Open(path, 0o600, nil)
	check(t, err)
	records["meta "+versionKey] = "1"
	check(t, db.Update(func(tx *bolt.Tx) error {
		for entry, value := range records {
			name, key, _ := strings.Cut(entry, " ")
			bucket, err := tx.CreateBucketIfNotExists([]byte(name))
			check(t, err)
			check(t, errors.Join(bucket.Put([]byte(key), []byte(value)), bucket.SetSequence(7)))
		}
		return nil
	}))
	check(t, db.Close())
	return path
}

func TestAKillCannotSpoilAMigration(t *testing.T) {
	if path := os.Getenv("STORE_TO_MIGRATE"); path != "" {
		stepsFromFormat1 = append(stepsFromFormat1, func(s *Store) error {
			check(t, s.Update(func(tx *Tx) error { return tx.Drop("terms") }))
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		})
		_, err := Open(path)
		t.Fatal(err)
	}
	path := format1(t, map[string]string{"terms bes": "10"})
	before, err := os.ReadFile(path)
	check(t, err)
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), "STORE_TO_MIGRATE="+path)
	if out, err := child.CombinedOutput(); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("%v: %s", err, out)
	}
	want := map[string]string{"terms": "7", "terms bes": "10", "ratios-of-whole-nodes": "0", "ratios-of-whole-nodes bes": "true"}
	if diff := cmp.Diff(want, dumpFile(t, path)); diff != "" {
		t.Error(diff)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the kill, or reading it, changed the old file")
	}

	link := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(path, link))
	s, err := Open(link)
	check(t, err)
	if _, err := Open(path); !errors.Is(err, ErrInUse) {
		t.Errorf("opening the migrated store a second time: %v", err)
	}
	check(t, errors.Join(s.Check(), s.Close()))
	left, _ := os.ReadDir(filepath.Dir(path))
	if diff := cmp.Diff(want, dumpFile(t, path)); diff != "" || len(left) != 1 {
		t.Errorf("%v are left: %s", left, diff)
	}
}

func TestAMigrationSealsNoDamage(t *testing.T) {
	for entry, value := range map[string]string{"terms bes": `{"ratio"; 10}`, "ledger-runs key": "a wrong checksum"} {
		name, _, _ := strings.Cut(entry, " ")
		if _, err := Open(format1(t, map[string]string{entry: value})); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", entry, err)
		}
	}
}

func TestAMigrationFindsTheFormerNames(t *testing.T) {
	records := map[string]string{"groups juno2": "{}", "groups bes": "{}"}
	for i, e := range [][3]string{
		{"group-rename", "juno2", "from juno to juno2"}, {"group-merge", "bes", "took over the history and the jobs of dyb"},
		{"group-remove", "bes", ""}, {"group-rename", "cms2", "from cms to cms2"}, {"group-remove", "cms", ""},
	} {
		records["audit "+IDKey(uint64(i+1))] = fmt.Sprintf(`{"action": %q, "group": %q, "detail": %q}`, e[0], e[1], e[2])
	}
	got := dumpFile(t, format1(t, records))
	for name, want := range map[string]string{
		"juno": `{"gone":true,"successor":"juno2"}`, "dyb": `{"gone":true,"successor":"bes","merged":true}`, "bes": "{}", "cms": `{"gone":true}`,
	} {
		if got["groups "+name] != want {
			t.Errorf("%s: got %s, want %s", name, got["groups "+name], want)
		}
	}
}

func TestCompactingGivesTheDiskBack(t *testing.T) {
	s, err := Open(varied(t))
	check(t, err)
	defer s.Close()
	want, err := dump(s)
	check(t, err)
	check(t, s.Update(func(tx *Tx) error { return Table[string]("runs").Put(tx, "all", strings.Repeat("x", 8<<20)) }))
	check(t, s.Update(func(tx *Tx) error { return tx.Drop("runs") }))
	before, after, err := s.Compact()
	check(t, err)
	file, err := os.Stat(s.Path())
	check(t, err)
	if got, _ := dump(s); !cmp.Equal(want, got) || before < 8<<20 || after > 2<<20 || file.Size() != after {
		t.Errorf("from %d to %d bytes, in a file of %d: %.500s", before, after, file.Size(), cmp.Diff(want, got))
	}
}

func TestCompactingLosesNoChange(t *testing.T) {
	s, err := Open(varied(t))
	check(t, err)
	var work sync.WaitGroup
	for range 4 {
		work.Go(func() {
			for range 25 {
				if err := errors.Join(s.Update(func(tx *Tx) error { return tx.Audit(Event{}) }), s.Check()); err != nil {
					t.Error(err)
				}
			}
		})
		work.Go(func() {
			for range 3 {
				if _, _, err := s.Compact(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	work.Wait()
	check(t, s.Close())
	if last := dumpFile(t, s.Path())[AuditTable]; last != "600" {
		t.Errorf("the last event is %s", last)
	}
}
