package lending

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/controller"
	"groupshare/controller/plan"
	"groupshare/controller/tuning"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/notice"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

const siteConfig = `
[site]
time_zone = "Asia/Shanghai"
admins = ["root@example.org"]
minimum_share = 0
[server]
public_url = "https://batch.example.org/share/"
[notices]
smtp = "mail.invalid:25"
from = "batch@example.org"
webhook_url = "https://chat.invalid/hook"
[groups.juno]
owners = ["jo@example.org"]
[groups.bes]
owners = ["ann@example.org", "bo@example.org"]
nodes = ["bes*"]
guarantee = 1
ratio = 20
`

var (
	epoch = time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)

	ann   = api.Caller{Name: "ann", Role: api.Owner, Groups: []string{"bes"}}
	jo    = api.Caller{Name: "jo", Role: api.Owner, Groups: []string{"juno"}}
	admin = api.Caller{Name: "root", Role: api.Admin}
)

// site runs cycles as the server does, on a pool where bes owns five idle nodes of four cores.
type site struct {
	*testing.T
	Book
	db       *store.Store
	snapshot pool.Snapshot
	tuner    *tuning.Tuner
}

func newSite(t *testing.T, edits ...string) *site {
	db, err := store.Open(filepath.Join(t.TempDir(), "store.db"))
	s := &site{T: t, db: db, Book: Book{Now: epoch, Cycle: &controller.Cycle{}}}
	s.must(err)
	t.Cleanup(func() { s.must(db.Close()) })
	s.configure(edits...)
	s.tuner = tuning.NewTuner(s.Config)
	size := pool.Resources{CPUs: 4, MemoryMB: 8000}
	for i := range 5 {
		s.snapshot.Nodes = append(s.snapshot.Nodes, pool.Node{Name: fmt.Sprint("bes", i+1), Owner: "bes", Class: "cpu", Total: size, Free: size, Widest: size})
	}
	s.pass(0)
	return s
}

// newAskedSite has proposal 1 open, from 20% to 80%.
func newAskedSite(t *testing.T) *site {
	s := newSite(t)
	s.queue("juno")
	s.pass(3 * when.Day)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// configure loads the config with each pair of edits applied.
func (s *site) configure(edits ...string) {
	config, err := conf.Parse("test.toml", []byte(strings.NewReplacer(edits...).Replace(siteConfig)))
	s.must(err)
	s.Config = config
}

// queue gives a group a backlog that never starts, and ends any other.
func (s *site) queue(group string) {
	job := pool.Job{Group: group, Tier: "short", Limit: 3 * when.Day, Size: pool.Resources{CPUs: 1, MemoryMB: 1000}}
	s.snapshot.Waiting = []pool.Waiting{{Job: job, Count: 100, Since: s.Now}}
	s.pass(0)
}

// start puts a job of juno's on every node that is not guaranteed.
func (s *site) start(limit time.Duration) {
	for i := range s.snapshot.Nodes {
		if n := &s.snapshot.Nodes[i]; s.Cycle.Result.Nodes[i].Role != plan.Guaranteed {
			n.Runs = append(n.Runs, pool.Run{Job: pool.Job{Group: "juno", Limit: limit, Size: pool.Resources{CPUs: 1}}, Start: s.Now})
			n.Free.CPUs--
		}
	}
	s.pass(0)
}

// pass lets time pass, and runs a cycle.
func (s *site) pass(d time.Duration) {
	s.Helper()
	s.tuner.Observe(s.Now, s.Now.Add(d), s.Cycle.Result.Usage, s.Cycle.Result.ClassUsage)
	s.Now = s.Now.Add(d)
	s.must(s.update(func(b Book) (err error) {
		if err := b.settle(); err != nil {
			return err
		}
		b.Cycle.Snapshot = &s.snapshot
		if s.Cycle, err = b.replan(); err != nil {
			return err
		}
		b.Cycle = s.Cycle
		if _, err := b.review(s.tuner); err != nil {
			return err
		}
		return b.watchReturns()
	}))
}

func (s *site) update(change func(Book) error) error {
	return s.db.Update(func(tx *store.Tx) error {
		b := s.Book
		b.Tx = tx
		return change(b)
	})
}

// try makes a request, and do one that must succeed.
func try[In, Out any](s *site, request func(Book, api.Caller, In) (Out, error), by api.Caller, in In) (out Out, err error) {
	err = s.update(func(b Book) error {
		out, err = request(b, by, in)
		return err
	})
	return out, err
}

func do[In, Out any](s *site, request func(Book, api.Caller, In) (Out, error), by api.Caller, in In) Out {
	s.Helper()
	out, err := try(s, request, by, in)
	s.must(err)
	return out
}

// refused checks that a request fails as it should, and leaves no trace.
func refused[In, Out any](s *site, request func(Book, api.Caller, In) (Out, error), by api.Caller, in In, status int, text string) {
	s.Helper()
	before := s.audit()
	if _, err := try(s, request, by, in); err == nil || api.StatusOf(err) != status || !strings.Contains(err.Error(), text) {
		s.Errorf("got %v (%d), want %d with %q", err, api.StatusOf(err), status, text)
	}
	s.equal(before, s.audit())
}

func (s *site) equal(want, got any) {
	s.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		s.Error(diff)
	}
}

func (s *site) terms() api.Terms { return do(s, Book.Terms, ann, api.TermsGroup{Group: "bes"}) }

func (s *site) open() []api.Proposal { return do(s, Book.Proposals, ann, api.ProposalQuery{}) }

// audit returns the log, newest first.
func (s *site) audit() (lines []string) {
	s.must(s.db.View(func(tx *store.Tx) error {
		return tx.Events(0, func(e store.Event) bool {
			lines = append(lines, fmt.Sprintf("%s %s %s: %s", e.Who, e.Action, e.Group, e.Detail))
			return true
		})
	}))
	return lines
}

// told returns the bodies of the queued notices with some text in their subject, by recipient.
func (s *site) told(subject string) map[string][]string {
	bodies := map[string][]string{}
	s.must(s.db.View(func(tx *store.Tx) error {
		waiting, err := notice.Waiting(tx)
		for _, d := range waiting {
			n, _, err := store.Table[notice.Notice]("outbox-contents").Get(tx, store.IDKey(d.ID))
			s.must(err)
			if strings.Contains(d.Subject, subject) {
				bodies[d.To] = append(bodies[d.To], n.Body)
			}
		}
		return err
	}))
	return bodies
}

// secret returns that of the link which an owner was mailed for proposal 1.
func (s *site) secret(owner string) string {
	_, link, _ := strings.Cut(s.told("(proposal 1)")[owner][0], "/decide/")
	return strings.Fields(link)[0]
}
