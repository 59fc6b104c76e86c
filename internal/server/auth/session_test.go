package auth

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

type fixture struct {
	*Sessions
	t      *testing.T
	now    time.Time
	config *conf.Config
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, now: time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC)}
	db, err := store.Open(filepath.Join(t.TempDir(), "db"))
	f.check(err)
	t.Cleanup(func() { f.check(db.Close()) })
	f.config, err = conf.Parse("site.toml", []byte(`
site.admins = ["root@example.org"]
server.public_url = "https://example.org/gs/"
notices = {smtp = "127.0.0.1:1", from = "pool@example.org"}
groups.bes.owners = ["Ann@example.org"]
groups.cms.owners = ["ann@example.org"]`))
	f.check(err)
	tokens := &Tokens{
		Store: db, Config: func() *conf.Config { return f.config }, Now: func() time.Time { return f.now },
		Local: NewSecret(), IsMember: func(user string) bool { return user == "li" },
	}
	tokens.provisioned.Store(&map[string]token{store.SecretKey("gs_viewer"): {Name: "eve", Role: "viewer"}})
	f.Sessions = &Sessions{Store: db, Config: tokens.Config, Now: tokens.Now, Tokens: tokens}
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) file() []byte {
	data, err := os.ReadFile(f.Store.Path())
	f.check(err)
	return data
}

// link asks for a link, and finds it in the outbox.
func (f *fixture) link(address string) string {
	f.check(f.MailLink(address, "nodes"))
	return string(regexp.MustCompile(`https://example.org/gs/signin/(\w+)`).FindSubmatch(f.file())[1])
}

func TestASessionHasTheRightsThatTheConfigGivesNow(t *testing.T) {
	f := newFixture(t)
	secret, _, err := f.BeginWithLink(f.link(" ANN@example.org "))
	f.check(err)
	expect := func(want api.Caller, wantErr error) {
		t.Helper()
		if got, err := f.Caller(secret); !errors.Is(err, wantErr) || !cmp.Equal(want, got) {
			t.Errorf("got %+v, %v; want %+v, %v", got, err, want, wantErr)
		}
	}
	expect(api.Caller{Name: "ann@example.org", Role: api.Owner, Groups: []string{"bes", "cms"}}, nil)
	f.config.Groups["cms"].Owners = nil
	expect(api.Caller{Name: "Ann@example.org", Role: api.Owner, Groups: []string{"bes"}}, nil)
	f.config.Groups["bes"].Owners = nil
	expect(api.Caller{}, ErrEnded)
	f.config.Site.Admins = []string{"ann@example.org"}
	expect(api.Caller{Name: "ann@example.org", Role: api.Admin}, nil)
	f.now = f.now.Add(Lifetime)
	expect(api.Caller{}, ErrEnded)
}

func TestALinkIsNoSessionAndExpires(t *testing.T) {
	f := newFixture(t)
	link := f.link("root@example.org")
	if _, err := f.Caller(link); !errors.Is(err, ErrEnded) {
		t.Errorf("as a session the link gave %v", err)
	}
	f.now = f.now.Add(LinkLifetime)
	if _, _, err := f.BeginWithLink(link); !errors.Is(err, ErrBadLink) {
		t.Errorf("the expired link gave %v", err)
	}
}

func TestALinkHasOneWinner(t *testing.T) {
	f := newFixture(t)
	link := f.link("root@example.org")
	var winners atomic.Int32
	var tries sync.WaitGroup
	for range 8 {
		tries.Go(func() {
			if _, _, err := f.BeginWithLink(link); err == nil {
				winners.Add(1)
			}
		})
	}
	if tries.Wait(); winners.Load() != 1 {
		t.Errorf("%d tries signed in", winners.Load())
	}
}

func TestStrangersCannotFloodAMailbox(t *testing.T) {
	f := newFixture(t)
	for i := range 10 {
		for _, address := range []string{"root@example.org", "mallory@example.org", ""} {
			if err := f.MailLink(address, ""); errors.Is(err, ErrEnoughLinks) != (i >= maxLinks) {
				t.Errorf("request %d for %q gave %v", i+1, address, err)
			}
		}
	}
	f.check(f.Store.View(func(tx *store.Tx) error {
		queued, err := notice.Waiting(tx)
		if len(queued) != maxLinks {
			t.Errorf("queued %+v, want %d mails", queued, maxLinks)
		}
		return err
	}))
}

func TestSessionsAreBoundedAndStoredHashed(t *testing.T) {
	f := newFixture(t)
	var secrets []string
	for range maxEach + 1 {
		secret, err := f.BeginWithToken(" gs_viewer\n")
		f.check(err)
		secrets, f.now = append(secrets, secret), f.now.Add(time.Second)
	}
	file := f.file()
	for i, secret := range secrets {
		if _, err := f.Caller(secret); errors.Is(err, ErrEnded) != (i == 0) {
			t.Errorf("session %d gave %v; only the oldest should have ended", i, err)
		}
		if bytes.Contains(file, []byte(secret)) || bytes.Contains(file, []byte("gs_viewer")) {
			t.Fatal("the store holds a secret")
		}
	}
}
