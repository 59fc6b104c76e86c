package notice_test

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/internal/lab/mailbox"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

// office is an outbox with a sender that the test drives step by step.
type office struct {
	*notice.Service
	t      *testing.T
	config *conf.Config
	now    time.Time
	step   func(context.Context)
}

func newOffice(t *testing.T, toml string) *office {
	t.Helper()
	config, err := conf.Parse("test.toml", []byte(toml))
	must(t, err)
	db, err := store.Open(filepath.Join(t.TempDir(), "store.db"))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	o := &office{t: t, config: config, now: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)}
	o.Service = &notice.Service{
		Store: db, Log: hclog.NewNullLogger(),
		Config: func() *conf.Config { return config }, Now: func() time.Time { return o.now },
	}
	o.step = o.Stepper()
	return o
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (o *office) queue(n notice.Notice) {
	must(o.t, o.Store.Update(func(tx *store.Tx) error { return notice.Queue(tx, o.config, o.now, n) }))
}

// after moves the clock, lets both channels have a turn, and returns what is left.
func (o *office) after(d time.Duration) []notice.Delivery {
	o.now = o.now.Add(d)
	o.step(o.t.Context())
	return o.waiting()
}

func (o *office) waiting() (all []notice.Delivery) {
	must(o.t, o.Store.View(func(tx *store.Tx) (err error) { all, err = notice.Waiting(tx); return err }))
	return all
}

func TestRecipients(t *testing.T) {
	const people = `
site.admins = ["root@example.org", "Ann@example.org"]
groups.bes.owners = ["ann@example.org", "bo@example.org"]
groups.juno = {}
`
	const mail = "notices.smtp = 'mail.invalid:25'\nnotices.from = 'pool@example.org'\n"
	const both = mail + "notices.webhook_url = 'https://chat.invalid/hook'\n"
	for name, test := range map[string]struct {
		channels string
		notice   notice.Notice
		want     string
	}{
		"owners":                       {mail, notice.Notice{Group: "bes"}, "ann@example.org bo@example.org"},
		"an owner who is an admin too": {both, notice.Notice{Group: "bes", Admins: true}, "ann@example.org bo@example.org root@example.org webhook"},
		"admins stand in for owners":   {mail, notice.Notice{Group: "juno"}, "Ann@example.org root@example.org"},
		"a secret stays private":       {both, notice.Notice{To: "bo@example.org", Group: "bes"}, "bo@example.org"},
		"mail alone":                   {both, notice.Notice{Group: "bes", MailOnly: true}, "ann@example.org bo@example.org"},
		"the webhook alone":            {both, notice.Notice{}, "webhook"},
		"no channel, no backlog":       {"", notice.Notice{Group: "bes"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, people+test.channels)
			o.queue(test.notice)
			var got []string
			for _, d := range o.waiting() {
				got = append(got, d.To)
			}
			if diff := cmp.Diff(test.want, strings.Join(got, " ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMailArrivesAsWritten(t *testing.T) {
	t.Parallel()
	server := mailbox.Start(t)
	for mode, address := range map[string]string{"starttls": server.STARTTLS, "implicit": server.ImplicitTLS} {
		o := newOffice(t, server.Config())
		o.config.Notices.TLS, o.config.Notices.SMTP = mode, address
		body := "北京 <b>=?</b>\n.\n" + strings.Repeat("long ", 300) + "line\n"
		o.queue(notice.Notice{
			To: mailbox.Address(mode), Subject: "Größe\r\nBcc: " + mailbox.Address("spy"), Body: body,
			Attachment: &notice.Attachment{"march.csv", []byte("a,b\r\n1,2\r\n")},
		})
		if left := o.after(0); len(left) != 0 {
			t.Fatalf("%s: not delivered: %+v", mode, left)
		}
		got := server.Await(mailbox.Address(mode), "")
		if received := got.Header.Get("Received"); !strings.Contains(received, "ESMTPSA") {
			t.Errorf("%s: the server saw no TLS or no password: %s", mode, received)
		}
		// Only a host whose own name has a domain may greet with that.
		if host, _ := os.Hostname(); !strings.Contains(host, ".") && !strings.HasPrefix(got.Header.Get("Received"), "from [127.0.0.1]") {
			t.Errorf("%s: the greeting was not the address: %s", mode, got.Header.Get("Received"))
		}
		got.Header = nil
		want := mailbox.Mail{
			To: mailbox.Address(mode), Subject: "[groupshare] Größe Bcc: " + mailbox.Address("spy"), Body: body,
			Attachments: map[string]string{"march.csv": "a,b\r\n1,2\r\n"},
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", mode, diff)
		}
	}
}

func TestMailOutlastsFaults(t *testing.T) {
	t.Parallel()
	server := mailbox.Start(t)
	file := func(content string) string {
		name := filepath.Join(t.TempDir(), "file")
		must(t, os.WriteFile(name, []byte(content), 0o600))
		return name
	}
	for name, test := range map[string]struct {
		spoil func(*conf.Notices)
		want  string
	}{
		"password":    {func(n *conf.Notices) { n.PasswordFile = file("wrong") }, "AUTH failed"},
		"two-lines":   {func(n *conf.Notices) { n.PasswordFile = file("user\npassword\n") }, "must hold one line"},
		"certificate": {func(n *conf.Notices) { n.CAFile = "" }, "certificate"},
		"stopped":     {func(*conf.Notices) { server.Stop() }, "connection refused"},
	} {
		o := newOffice(t, server.Config())
		good := o.config.Notices
		test.spoil(&o.config.Notices)
		o.queue(notice.Notice{To: mailbox.Address(name)})
		if left := o.after(0); len(left) != 1 || !strings.Contains(left[0].LastError, test.want) {
			t.Fatalf("%s: the outbox holds %+v, want an error with %q", name, left, test.want)
		}
		if name == "stopped" {
			server.Resume()
		}
		o.config.Notices = good
		if left := o.after(time.Hour); len(left) != 0 {
			t.Fatalf("%s: still undelivered: %+v", name, left)
		}
		server.Await(mailbox.Address(name), "")
	}
}

func TestARefusedAddressHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	server := mailbox.Start(t)
	o := newOffice(t, server.Config())
	o.queue(notice.Notice{To: "left@" + mailbox.Domain, Expires: o.now.Add(time.Hour)})
	o.queue(notice.Notice{To: mailbox.Address("ann")})
	o.after(0)
	server.Await(mailbox.Address("ann"), "")
	if left := o.after(time.Millisecond); len(left) != 1 || left[0].Attempts != 1 || !strings.Contains(left[0].LastError, "550") {
		t.Errorf("before its pause ends, the outbox holds %+v", left)
	}
	if left := o.after(time.Hour); len(left) != 0 {
		t.Errorf("after it expired, the outbox holds %+v", left)
	}
}

func TestRunIsNotHeldByAHungMailServer(t *testing.T) {
	hung, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer hung.Close()
	posted := make(chan bool, 1)
	chat := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posted <- true }))
	defer chat.Close()
	o := newOffice(t, "site.admins = ['a@example.org']\n[notices]\nfrom = 'b@example.org'\nsmtp = '"+hung.Addr().String()+"'\nwebhook_url = '"+chat.URL+"'")
	o.queue(notice.Notice{Admins: true})

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { o.Run(ctx) })
	conn, err := hung.Accept()
	must(t, err)
	defer conn.Close()
	<-posted
	stop()
	running.Wait()
	if left := o.waiting(); len(left) == 0 || left[0].To != "a@example.org" || strings.Contains(left[0].LastError, "no answer") {
		t.Errorf("want the mail kept, and Run to end without waiting for the server; the outbox holds %+v", left)
	}
}

func TestWebhookKeepsOrderThroughAnOutage(t *testing.T) {
	var posts []map[string]string
	status := http.StatusFound
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var post map[string]string
		if err := json.NewDecoder(r.Body).Decode(&post); err != nil || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("not a JSON post: %v", err)
		}
		if status == http.StatusOK {
			posts = append(posts, post)
		}
		w.Header().Set("Location", "/login")
		w.WriteHeader(status)
	}))
	defer chat.Close()
	address := filepath.Join(t.TempDir(), "url")
	must(t, os.WriteFile(address, []byte("\ufeff"+chat.URL+"/s3cret \r\n\r\n"), 0o600))
	o := newOffice(t, "site.name = 'IHEP'\nnotices.webhook_url_file = '"+address+"'")
	o.queue(notice.Notice{Subject: "one", Body: "```<!channel>"})
	o.queue(notice.Notice{Subject: "two", Body: "text\n"})

	// The pauses are 15 s and 30 s.
	for _, step := range []struct{ seconds, attempts int }{{0, 1}, {14, 1}, {1, 2}, {29, 2}, {1, 3}} {
		if left := o.after(time.Duration(step.seconds) * time.Second); len(left) != 2 || left[0].Attempts != step.attempts {
			t.Fatalf("%+v: the outbox holds %+v", step, left)
		}
	}
	status = http.StatusOK
	o.after(time.Minute)
	want := []map[string]string{{"text": "```\n[IHEP] one\n\n'''‹!channel›\n```"}, {"text": "```\n[IHEP] two\n\ntext\n```"}}
	if diff := cmp.Diff(want, posts); diff != "" {
		t.Error(diff)
	}

	chat.Close()
	o.queue(notice.Notice{Subject: "three"})
	if left := o.after(0); len(left) != 1 || left[0].LastError == "" || strings.Contains(left[0].LastError, "s3cret") {
		t.Errorf("want an error without the URL; the outbox holds %+v", left)
	}
}

func TestAChangeThatFailsTellsNobody(t *testing.T) {
	o := newOffice(t, "notices.webhook_url = 'https://chat.invalid/hook'")
	err := o.Store.Update(func(tx *store.Tx) error {
		must(t, notice.Queue(tx, o.config, o.now, notice.Notice{Subject: "changed"}))
		return errors.New("no change after all")
	})
	if left := o.waiting(); err == nil || len(left) != 0 {
		t.Errorf("error %v; the outbox holds %+v", err, left)
	}
}
