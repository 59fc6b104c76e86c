package server

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
	"groupshare/internal/backup"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

func (f *fixture) equal(want, got any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Fatal(diff)
	}
}

// decide sends requests as an admin, each a method with a path and then a body.
func (f *fixture) decide(requests ...string) {
	f.t.Helper()
	stop := f.keepCyclingUntilStopped()
	for i := 0; i < len(requests); i += 2 {
		f.send(f.LocalToken(), requests[i], requests[i+1])
	}
	stop()
	f.step(time.Second)
}

// spoil replaces some bytes of the store's file.
func (f *fixture) spoil(from, to string) {
	f.t.Helper()
	data, err := os.ReadFile(f.path)
	f.check(err)
	file, err := os.OpenFile(f.path, os.O_WRONLY, 0)
	f.check(err)
	defer file.Close()
	_, err = file.Write(bytes.ReplaceAll(data, []byte(from), []byte(to)))
	f.check(err)
}

// afterABackup has a backup, and then the revoked token, a node out, a ratio of 0, a return, and an entry in a table
// that no code knows. The server is stopped.
func afterABackup(t *testing.T) (f *fixture, file, revoked string) {
	f, file = newFixture(t, coreConfig), filepath.Join(t.TempDir(), "backup")
	revoked = f.token("leaver", api.Admin, "")
	f.token("stayer", api.Viewer, "")
	f.step(0)
	_, err := backup.Save(backup.Stream(f.store), file)
	f.check(err)
	f.step(time.Hour)
	f.decide("DELETE /tokens/leaver", "", "PUT /groups/bes/ratio", `{"ratio": 0}`,
		"POST /cordons", `{"nodes": ["cms1"], "action": "out", "why": "fans"}`,
		"POST /groups/bes/returns", `{"from": "2027-02-01T00:00:00Z", "until": "2027-02-08T00:00:00Z", "count": 1}`)
	f.check(f.store.Update(func(tx *store.Tx) error { return store.Table[int]("scores").Put(tx, "bes", 92) }))
	f.check(f.store.Close())
	return f, file, revoked
}

func (f *fixture) restoreFrom(file string) (backup.Restored, stepped) {
	f.t.Helper()
	f.check(f.store.Close())
	restored, err := backup.Restore(file, f.path, "root", f.pool.now)
	f.check(err)
	f.start(coreConfig, false)
	return restored, f.step(time.Second)
}

func (f *fixture) modes() (modes []pool.Mode) {
	for _, node := range f.pool.nodes {
		modes = append(modes, node.Advertised.Mode)
	}
	return modes
}

var asDecided = []pool.Mode{pool.Reserved, pool.Reserved, pool.Reserved, pool.Out}

func (f *fixture) wantRefused(token string) {
	f.t.Helper()
	_, err := f.tokens.Authenticate(token)
	f.equal(http.StatusUnauthorized, api.StatusOf(err))
}

func TestARestoreCarriesOverLaterDecisions(t *testing.T) {
	f, file, revoked := afterABackup(t)
	restored, c := f.restoreFrom(file)
	f.equal([]any{(*backup.Doubt)(nil), 4, []string(nil), asDecided}, []any{restored.Doubt, len(restored.Later), c.Warnings, f.modes()})
	f.wantRefused(revoked)
	f.equal([]int{0, 1}, []int{c.Terms["bes"].Ratio, len(c.Terms["bes"].Returns)})
	f.check(f.store.View(func(tx *store.Tx) error {
		scores, err := store.Table[int]("scores").All(tx)
		f.equal(map[string]int{"bes": 92}, scores)
		return err
	}))
	// The numbers go on from the old store's, and the same backup serves again.
	f.decide("POST /groups/bes/returns", `{"from": "2027-03-01T00:00:00Z", "until": "2027-03-08T00:00:00Z", "count": 1}`)
	_, c = f.restoreFrom(file)
	f.equal(2, len(c.Terms["bes"].Returns))
}

func TestARestoreTakesWhatADamagedStoreStillShows(t *testing.T) {
	f, file, revoked := afterABackup(t)
	f.spoil(`"ratio":0`, `"ratio":8`)
	f.spoil(`"stayer"`, `"stayes"`)
	_, c := f.restoreFrom(file)
	f.wantWarning(c, `damaged in "terms, tokens"`)
	f.wantWarning(c, "bes3: now reserved, and would be shared")
	f.wantWarning(c, "revoked: stayer")
	f.wantRefused(revoked)
	f.equal(asDecided, f.modes())
	f.decide("PUT /groups/bes/ratio", `{"ratio": 0}`, "POST /store/confirm", "{}")
	f.equal([]any{[]string(nil), asDecided}, []any{f.step(0).Warnings, f.modes()})
}

func TestARestoreWithoutTheOldStoreIsHeld(t *testing.T) {
	for why, lose := range map[string]func(*fixture){
		"was gone":          func(f *fixture) { f.check(os.Remove(f.path)) },
		"could not be read": func(f *fixture) { f.check(os.WriteFile(f.path, make([]byte, 1<<16), 0o600)) },
		"did not go on from this backup": func(f *fixture) {
			f.check(os.Remove(f.path))
			f.start(coreConfig, false)
			f.step(0)
		},
	} {
		t.Run(why, func(t *testing.T) {
			f, file, _ := afterABackup(t)
			lose(f)
			f.restoreFrom(file)
			// Neither a restart nor a second restore ends the doubt.
			_, c := f.restoreFrom(file)
			for _, warning := range []string{why, "after 2027-01-04 12:00:00", "cms1: now out, and would be reserved", "revoked: leaver, stayer"} {
				f.wantWarning(c, warning)
			}
			f.equal(asDecided, f.modes())
			f.decide("POST /store/confirm", "{}")
			f.equal([]pool.Mode{pool.Reserved, pool.Shared, pool.Shared, pool.Reserved}, f.modes())
		})
	}
}

func TestARestoreDoubtsAStoreWhoseLastChangeMayBeLost(t *testing.T) {
	f, file, revoked := afterABackup(t)
	old, err := os.OpenFile(f.path, os.O_WRONLY, 0)
	f.check(err)
	defer old.Close()
	_, err = old.WriteAt([]byte{0}, 16)
	f.check(err)
	_, c := f.restoreFrom(file)
	f.wantWarning(c, "last change could not be read")
	f.wantRefused(revoked)
}

// backUp runs a cycle after some time, then any backup that is due, and lists the backups.
func (f *fixture) backUp(after time.Duration) (names string) {
	f.step(after)
	f.Server.backUp(f.t.Context())
	files, _ := os.ReadDir(filepath.Join(filepath.Dir(f.path), "backups"))
	for _, file := range files {
		names += " " + strings.TrimPrefix(file.Name(), "groupshare-2027")
	}
	return strings.TrimSpace(names)
}

func TestBackupsAreMadeVerifiedAndRotated(t *testing.T) {
	const day = 24 * time.Hour
	config := "backup.keep = 2\n" + coreConfig
	f := newFixture(t, config)
	f.equal("0104T120000Z.db", f.backUp(0))
	for _, name := range []string{"mine", ".groupshare-20270104T130000Z.db.123"} {
		f.check(os.WriteFile(filepath.Join(filepath.Dir(f.path), "backups", name), nil, 0o600))
	}
	f.equal("0104T120000Z.db 0105T033000Z.db mine", f.backUp(15*time.Hour+30*time.Minute))
	f.start(config, false)
	f.equal("0104T120000Z.db 0105T033000Z.db mine", f.backUp(day-time.Second))
	good := "0105T033000Z.db 0109T033000Z.db mine"
	f.equal(good, f.backUp(3*day+time.Second))

	f.spoil("group-add", "group-adc")
	f.equal(good, f.backUp(day))
	f.wantWarning(f.step(0), `of table "audit": the file is damaged`)
	status := ask(f, api.GetStatus, api.None{})
	f.equal("The last good backup was made at 2027-01-09 03:30 UTC, and one is due at 01-10 03:30", fmt.Sprintf("%s, and one is due at %s", status.DescribeBackups(), status.Backups.Due.Format("01-02 15:04")))
	f.spoil("group-adc", "group-add")
	f.equal("0109T033000Z.db 0110T034500Z.db mine", f.backUp(backup.RetryAfter))
	f.equal([]string(nil), f.step(0).Warnings)

	// A store that stands in for a lost one must not push out the good copies.
	f.check(os.Remove(f.path))
	f.start(config, false)
	f.equal("0109T033000Z.db 0110T034500Z.db mine", f.backUp(day))
}

func TestBackupsCanBeTurnedOff(t *testing.T) {
	f := newFixture(t, "backup.schedule = ''\n"+coreConfig)
	f.equal([]any{"", api.Backups{}}, []any{f.backUp(0), f.backups.Status()})
}
