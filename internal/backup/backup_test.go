package backup

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/conf"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/notice"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const storedRuns = 300

// openStore returns a store with runs of 5 March 2026.
func openStore(t *testing.T) *store.Store {
	s, err := store.Open(filepath.Join(t.TempDir(), "store"))
	must(t, err)
	t.Cleanup(func() { s.Close() })
	start := time.Date(2026, 3, 5, 1, 0, 0, 0, time.UTC).Unix()
	must(t, s.Update(func(tx *store.Tx) error {
		return ledger.Update(tx, time.UTC, time.Unix(start, 0), func(book *ledger.Book) error {
			for job := range uint32(storedRuns) {
				book.Add(ledger.Entry{
					Job: ledger.Job{Queued: uint32(start), Cluster: job}, Claim: history.Claim{Source: history.Epoch, Start: start, End: start + 60},
					Submit: start, Group: book.Name("bes"), Part: ledger.Part{Owner: book.Name("cms"), Size: pool.Resources{CPUs: 1}, Units: 1},
				})
			}
			return nil
		})
	}))
	return s
}

func TestBackupAndRestore(t *testing.T) {
	s, copied := openStore(t), filepath.Join(t.TempDir(), "copy")
	if audit, err := Save(Stream(s), copied); err != nil || audit.Runs != storedRuns {
		t.Fatalf("%+v, %v", audit, err)
	}
	if _, err := Restore(copied, s.Path(), "ann", time.Now()); !errors.Is(err, store.ErrInUse) {
		t.Errorf("restoring over a store in use: %v", err)
	}
	if _, err := Save(strings.NewReader(""), s.Path()); !errors.Is(err, store.ErrInUse) {
		t.Errorf("a backup over the store itself: %v", err)
	}
	must(t, errors.Join(s.Close(), os.WriteFile(s.Path(), []byte("damaged"), 0o600)))
	restored, err := Restore(copied, s.Path(), "ann", time.Now())
	must(t, err)
	if old, _ := os.ReadFile(restored.Kept); string(old) != "damaged" {
		t.Errorf("the old store was not kept: %q", old)
	}
	if audit, err := VerifyFile(s.Path()); err != nil || audit.Runs != storedRuns {
		t.Errorf("%+v, %v", audit, err)
	}
}

func TestABadCopyReplacesNothing(t *testing.T) {
	whole, err := io.ReadAll(Stream(openStore(t)))
	must(t, err)
	zeroed := bytes.Clone(whole)
	clear(zeroed[2*os.Getpagesize():])
	dir := t.TempDir()
	path := filepath.Join(dir, "copy")
	must(t, os.WriteFile(path, []byte("yesterday's"), 0o600))
	for name, copied := range map[string]io.Reader{
		"broken off":     io.MultiReader(bytes.NewReader(whole), iotest.ErrReader(io.ErrUnexpectedEOF)),
		"cut short":      bytes.NewReader(whole[:len(whole)/2]),
		"zeroed pages":   bytes.NewReader(zeroed),
		"a changed name": bytes.NewReader(bytes.ReplaceAll(whole, []byte("bes"), []byte("bds"))),
		"empty":          strings.NewReader(""),
		"another file":   strings.NewReader(strings.Repeat("<html>", 9999)),
	} {
		_, err := Save(copied, path)
		left, _ := os.ReadDir(dir)
		if text, _ := os.ReadFile(path); err == nil || string(text) != "yesterday's" || len(left) != 1 {
			t.Errorf("%s: %v, and %d files are left", name, err, len(left))
		}
	}
}

func TestOnlyAGoodCopyGoesDownAPipe(t *testing.T) {
	whole, err := io.ReadAll(Stream(openStore(t)))
	must(t, err)
	var out bytes.Buffer
	if err := Pass(bytes.NewReader(bytes.ReplaceAll(whole, []byte("bes"), []byte("bds"))), &out); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("got %v", err)
	}
	must(t, Pass(bytes.NewReader(whole), &out))
	if audit, err := Save(&out, filepath.Join(t.TempDir(), "copy")); err != nil || audit.Runs != storedRuns {
		t.Errorf("%+v, %v", audit, err)
	}
}

func TestABackupHoldsNoOneTimeLink(t *testing.T) {
	s, path := openStore(t), filepath.Join(t.TempDir(), "copy")
	config := &conf.Config{Site: conf.Site{Admins: []string{"root@example.org"}}, Notices: conf.Notices{SMTP: "localhost:25"}}
	for _, n := range []notice.Notice{{To: "ann@example.org", Body: "SECRET sent"}, {To: "bob@example.org", Body: "SECRET waits"}, {Admins: true, Body: "news"}} {
		must(t, s.Update(func(tx *store.Tx) error { return notice.Queue(tx, config, time.Now(), n) }))
	}
	must(t, s.Update(func(tx *store.Tx) error { return store.Table[any]("outbox-contents").Delete(tx, store.IDKey(1)) }))
	_, err := Save(Stream(s), path)
	must(t, err)
	if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("SECRET")) || !bytes.Contains(data, []byte("news")) {
		t.Error("the backup has a link, or lacks the other mail")
	}
}

func TestVerifyFindsTampering(t *testing.T) {
	drop := func(b *store.Bucket, key, _ []byte) error { return b.Delete(key) }
	flip := func(b *store.Bucket, key, value []byte) error {
		value = bytes.Clone(value)
		value[1] ^= 2
		return b.Put(key, value)
	}
	for _, c := range []struct {
		bucket string
		spoil  func(b *store.Bucket, key, value []byte) error
		want   string
	}{
		{"ledger-runs", drop, "2026-03-05: the day's totals differ from its runs"},
		{"ledger-totals", drop, "2026-03: the month's totals differ"},
		{"ledger-totals", drop, "2026-03-05: what the groups used and borrowed differs"},
		{"ledger-runs", flip, "2026-03-05: the day's totals differ from its runs"},
		{"ledger-totals", flip, "2026-03-05: the day's totals differ from its runs"},
		{"ledger-names", flip, "the ledger's name"},
		{"ledger-days", drop, "the ledger's day"},
	} {
		s := openStore(t)
		must(t, s.Update(func(tx *store.Tx) error {
			bucket := tx.Bucket(c.bucket)
			for key, value := range bucket.From(nil) {
				return c.spoil(bucket, key, value)
			}
			return errors.New("nothing to spoil")
		}))
		audit, err := Verify(s)
		got := strings.Join(audit.Faults, "\n")
		if errors.Is(err, store.ErrDamaged) {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, %v; want %q", c.bucket, got, err, c.want)
		}
	}
}
