package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"

	"groupshare/internal/agent"
	"groupshare/internal/api"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

// join returns the credential of a host that has joined.
func (f *fixture) join(kind, host string) string {
	f.t.Helper()
	credential := rand.Text()
	ask(f, api.JoinHost, api.Join{Kind: kind, Host: host, Credential: credential})
	return credential
}

func (f *fixture) client(url, token string) *api.Client {
	client, err := api.NewClient(api.ClientSettings{URL: url, Token: token})
	f.check(err)
	return client
}

// agentOn is the connection of an agent that has just started, and keeps its files in dir.
func agentOn(shared *api.Client, kind, host, dir string) api.Conn {
	return (&agent.Credential{Kind: kind, Host: host, File: agent.CredentialFile(dir, kind, host), Log: hclog.NewNullLogger()}).Over(shared)
}

func (f *fixture) wantStatus(what string, want int, err error) {
	f.t.Helper()
	if want == http.StatusOK && err != nil || want != http.StatusOK && (err == nil || api.StatusOf(err) != want) {
		f.t.Fatalf("%s: want status %d, got %v", what, want, err)
	}
}

func (f *fixture) directiveOf(conn api.Conn, host string) error {
	news, err := api.AwaitDirective.Call(f.t.Context(), conn, api.Poll{Host: host})
	if err == nil && news.Value.Owner != host[:3] {
		f.t.Errorf("%s got %+v", host, news.Value)
	}
	return err
}

func (f *fixture) filesOf(conn api.Conn, host string) error {
	_, err := api.AwaitFiles.Call(f.t.Context(), conn, api.Poll{Host: host})
	return err
}

// handIn delivers one run of an hour for each "schedd user".
func (f *fixture) handIn(conn api.Conn, host string, runs ...string) error {
	delivery := api.Delivery{Collector: api.Collector{Host: host, File: "/spool/epochs"}}
	for i, run := range runs {
		schedd, user, _ := strings.Cut(run, " ")
		start := time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)
		delivery.Runs = append(delivery.Runs, api.Run{
			Job: pool.GlobalJobID{Schedd: schedd, Cluster: uint32(100 + i), Queued: uint32(start.Unix())}, User: user, Group: "bes", Node: "bes1", Owner: "bes",
			Submit: start, Start: start, End: start.Add(time.Hour), Size: pool.Resources{CPUs: 1}, Outcome: "completed", Source: "epoch",
		})
	}
	_, err := api.DeliverRuns.Call(f.t.Context(), conn, delivery)
	return err
}

func (f *fixture) hostStates() (states []string) {
	for _, h := range ask(f, api.ListHosts, api.None{}) {
		if !h.Joined.IsZero() || h.Kind == api.AccessKind {
			states = append(states, h.Kind+" "+h.Host+" "+h.State)
		}
	}
	return states
}

func (f *fixture) wantSame(what string, want, got any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) warned(text string) bool {
	return slices.ContainsFunc(f.step(0).Warnings, func(w string) bool { return strings.Contains(w, text) })
}

func TestAHostJoinsIsReinstalledAndRevoked(t *testing.T) {
	f := newFixture(t, "site.admins = ['admin@example.org']\nnotices = {smtp = '127.0.0.1:1', from = 'pool@example.org'}\n"+coreConfig)
	url, disk := f.listen(), t.TempDir()
	shared := f.client(url, f.token("nodes", api.Agent, ""))
	node := agentOn(shared, api.NodeKind, "BES1", disk)
	f.wantStatus("an agent that cannot join yet", 200, f.directiveOf(shared, "bes1"))
	f.wantStatus("the node", 200, f.directiveOf(node, "bes1"))
	f.wantStatus("another's directive", 403, f.directiveOf(node, "bes2"))
	f.wantStatus("the shared token, after joining", 403, f.directiveOf(shared, "bes1"))
	f.wantStatus("a node's root as an access point", 403, f.filesOf(agentOn(shared, api.AccessKind, "ap1", disk), "ap1"))
	f.wantStatus("its runs", 403, f.handIn(shared, "ap1", "ap1 ann"))
	if info, err := os.Stat(agent.CredentialFile(disk, api.NodeKind, "bes1")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the credential's file: %v, %v", info, err)
	}
	f.wantStatus("a restart with no shared token left", 200, f.directiveOf(agentOn(f.client(url, "gone"), api.NodeKind, "bes1", disk), "bes1"))
	f.wantStatus("a disk that takes nothing", 200, f.directiveOf(agentOn(shared, api.NodeKind, "bes2", filepath.Join(f.path, "impossible")), "bes2"))
	f.wantStatus("a cloned disk", 200, f.directiveOf(agentOn(shared, api.NodeKind, "bes3", disk), "bes3"))
	f.wantSame("hosts", []string{"node bes1 joined", "node bes3 joined"}, f.hostStates())

	newDisk := t.TempDir()
	reinstalled := agentOn(shared, api.NodeKind, "bes1", newDisk)
	for range 3 {
		f.wantStatus("a second claim", 409, f.directiveOf(reinstalled, "bes1"))
	}
	f.wantStatus("the first, after that", 200, f.directiveOf(node, "bes1"))
	f.wantWarning(f.step(0), "a second agent tried to join as bes1")
	f.wantSame("notices", 1, len(ask(f, api.ListNotices, api.None{})))
	ask(f, api.ForgetHosts, api.HostOrder{Hosts: []string{"bes[1-2]", "never"}})
	f.wantStatus("after forget", 200, f.directiveOf(reinstalled, "bes1"))
	old, err := api.ReadTokenFile(agent.CredentialFile(disk, api.NodeKind, "bes1"))
	f.check(err)
	f.wantStatus("the old credential", 401, f.directiveOf(shared.As(api.HostToken(old, "")), "bes1"))
	f.wantSame("the warning stays", false, f.warned("second agent"))

	leaked, err := api.ReadTokenFile(agent.CredentialFile(newDisk, api.NodeKind, "bes1"))
	f.check(err)
	_, err = api.RevokeHosts.Call(t.Context(), f.asAdmin(), api.HostOrder{Hosts: []string{"bes3", "never"}})
	f.wantStatus("revoking a mistyped name", 404, err)
	ask(f, api.RevokeHosts, api.HostOrder{Hosts: []string{"bes1"}, Why: "broken into"})
	f.wantStatus("the shared token for a revoked host", 403, f.directiveOf(shared, "bes1"))
	for _, status := range []int{410, 409} {
		f.wantStatus("a revoked host", status, f.directiveOf(reinstalled, "bes1"))
	}
	ask(f, api.ForgetHosts, api.HostOrder{Hosts: []string{"bes1"}})
	_, err = api.JoinHost.Call(t.Context(), shared, api.Join{Kind: api.NodeKind, Host: "bes1", Credential: leaked})
	f.wantStatus("the leaked credential", 410, err)
	f.wantStatus("back, with a new credential", 200, f.directiveOf(reinstalled, "bes1"))

	var log []string
	for _, e := range slices.Backward(ask(f, api.ListAudit, api.AuditQuery{Search: "host-"})) {
		log = append(log, e.Action+": "+e.Detail)
	}
	f.wantSame("the audit log", []string{
		"host-refused: a second claim to be the node bes1, from 127.0.0.1", "host-forget: the node bes1", "host-revoke: the node bes1", "host-forget: the node bes1",
	}, log)

	ask(f, api.ForgetHosts, api.HostOrder{Hosts: []string{"bes1"}})
	f.wantStatus("a server that has lost the host", 200, f.directiveOf(reinstalled, "bes1"))
	f.start(coreConfig, false)
	f.wantStatus("after a restart of the server", 200, f.directiveOf(reinstalled, "bes1"))
	f.wantStatus("and the shared token", 403, f.directiveOf(shared, "bes1"))
}

// listen serves whichever server the fixture has at the time, and leaves the cycles to the test.
func (f *fixture) listen() string {
	f.step(0)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f.ServeHTTP(w, r) }))
	f.t.Cleanup(web.Close)
	return web.URL
}

func TestOfClaimsAtOnceOneWinsEachName(t *testing.T) {
	f := newFixture(t, coreConfig)
	const names, rivals = 20, 5
	var claims sync.WaitGroup
	won := make(chan string, names*rivals)
	for i := range names * rivals {
		claims.Go(func() {
			in := api.Join{Kind: api.NodeKind, Host: fmt.Sprint("n", i%names), Credential: rand.Text()}
			if _, err := api.JoinHost.Call(t.Context(), f.asAdmin(), in); err == nil {
				won <- in.Credential
			}
		})
	}
	claims.Wait()
	close(won)
	f.start(coreConfig, false)
	hosts := map[string]bool{}
	for credential := range won {
		caller, err := f.hosts.Gate(f.tokens).Authenticate(api.HostToken(credential, ""))
		f.check(err)
		hosts[caller.Host] = true
		_, err = api.JoinHost.Call(t.Context(), f.asAdmin(), api.Join{Kind: api.NodeKind, Host: "another", Credential: credential})
		f.wantStatus("one credential for two hosts", 409, err)
	}
	f.wantSame("hosts", names, len(hosts))
}

func TestAnAccessPointHandsInItsOwnRunsOnly(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.pool.schedds = []htcondor.Schedd{{Name: "Prod@site", Machine: "AP1"}, {Name: "test@ap1", Machine: "ap2"}}
	ap := f.client(f.listen(), api.HostToken(f.join(api.AccessKind, "ap1"), ""))
	booked := func() (schedds []string) {
		for _, run := range ask(f, api.ListEntries, api.EntryQuery{}).Runs {
			schedds = append(schedds, strings.Split(run.Job, "#")[0])
		}
		return slices.Sorted(slices.Values(schedds))
	}
	f.wantStatus("as another host", 403, f.handIn(ap, "ap2", "ap2 ann"))
	f.wantStatus("a schedd that the collector shows elsewhere", 403, f.handIn(ap, "ap1", "test@ap1 ann"))
	f.wantStatus("its own", 200, f.handIn(ap, "ap1", "ap1 ann", "second@ap1 ann", "Prod@site ann"))

	f.wantStatus("a schedd that is not known yet", 403, f.handIn(ap, "ap1", "new@site ann"))
	f.wantWarning(f.step(0), `the collector does not show the schedd "new@site" on ap1`)
	f.pool.schedds = []htcondor.Schedd{{Name: "new@site", Machine: "ap1"}}
	f.step(time.Minute)
	f.start(coreConfig, false)
	f.wantStatus("once it has been", 200, f.handIn(ap, "ap1", "new@site ann"))

	mixed := func() error { return f.handIn(ap, "ap1", "ap2 ann", "third@ap1 ann") }
	f.wantStatus("with another's", 403, mixed())
	f.pool.collectorErr = os.ErrDeadlineExceeded
	f.step(time.Hour)
	f.wantStatus("while the collector is down", 403, mixed())
	f.pool.collectorErr = nil
	f.step(0)
	f.wantStatus("at last", 200, mixed())
	f.wantSame("the ledger", []string{"Prod@site", "ap1", "new@site", "second@ap1", "third@ap1"}, booked())
	if gaps := ask(f, api.ListGaps, api.GapQuery{}); len(gaps) != 1 || gaps[0].Records != 1 || !strings.Contains(gaps[0].Reason, `"ap2"`) {
		t.Errorf("gaps: %+v", gaps)
	}
}

// The agents of release a3bea89 send the shared token with each request, as the plain client does here.
func TestAnUpgradeFromTheSharedToken(t *testing.T) {
	f, _ := openKeptStore(t, "testdata", 1)
	url, disk := f.listen(), t.TempDir()
	shared := f.client(url, f.token("agents", api.Agent, ""))
	f.wantWarning(f.step(0), "have not joined, so the nodes' token can still read the members and hand in runs: ap1")
	for name, conn := range map[string]api.Conn{"the old agent": shared, "a new agent with the old token": agentOn(shared, api.AccessKind, "ap1", disk)} {
		f.wantStatus(name, 200, f.filesOf(conn, "ap1"))
		f.wantStatus(name, 200, f.handIn(conn, "ap1", "ap1 ann"))
	}
	f.wantStatus("an old node", 200, f.directiveOf(shared, "bes1"))
	f.wantStatus("an access point that the old store did not know", 403, f.filesOf(shared, "ap2"))
	f.wantSame("hosts", []string{"access ap1 not joined"}, f.hostStates())

	own := f.client(url, f.token("access-points", api.AccessJoiner, ""))
	f.wantStatus("the old agent with the new token", 200, f.handIn(own, "ap1", "ap1 ann"))
	f.wantStatus("the new agent with it", 200, f.filesOf(agentOn(own, api.AccessKind, "ap1", disk), "ap1"))
	f.wantStatus("the old token's files", 403, f.filesOf(shared, "ap1"))
	f.wantStatus("the old token's runs", 403, f.handIn(shared, "ap1", "ap1 ann"))
	f.wantSame("the warning stays", false, f.warned("have not joined"))
}

func TestARevokedHostGetsNoNewsFromAPollThatWasOpen(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.step(0)
	f.join(api.NodeKind, "new1")
	ctx, endPoll := context.WithCancel(t.Context())
	defer endPoll()
	refusal := make(chan error)
	go func() {
		_, err := api.AwaitDirective.Call(ctx, f.mux.Local(api.Caller{Role: api.NodeAgent, Host: "new1"}), api.Poll{Host: "new1"})
		refusal <- err
	}()
	for !f.agents.Connected("new1", f.now()) {
		time.Sleep(time.Millisecond)
	}
	ask(f, api.RevokeHosts, api.HostOrder{Hosts: []string{"new1"}})
	f.agents.PostDirective("new1", pool.Directive{Owner: "bes"})
	f.wantStatus("the open poll", 403, <-refusal)
}
