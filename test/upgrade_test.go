//go:build upgrade

package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/cli/doctor"
	"groupshare/internal/lab"
)

// upgradeConfig is a config of the last release. bes keeps bes1 and lends the rest, and cms2 will be out.
const upgradeConfig = `
site.minimum_share = 0
server.tokens = [
  {name = "admin", role = "admin", file = "HOME/admin.token"},
  {name = "agents", role = "agent", file = "HOME/agent.token"},
]
[groups.bes]
members = ["ann"]
owners = ["bes@example.org"]
nodes = ["bes[1-3]"]
guarantee = ["bes1"]
ratio = 0
[groups.cms]
members = ["carl"]
owners = ["cms@example.org"]
nodes = ["cms*"]
guarantee = 1
ratio = 0
`

// upgradeSite gives each host a program of its own, so that they can be upgraded one by one.
type upgradeSite struct {
	site
	began time.Time
	gate  gate
	// lasting are the clusters that run throughout, barred and held wait throughout, and stream keeps starting short jobs.
	lasting              []string
	barred, held, stream string
	owner                api.Conn
	decisions            map[string]any
}

// TestUpgrade follows the changelog's steps on a busy pool, from the release in $GROUPSHARE_TEST_RELEASE.
func TestUpgrade(t *testing.T) {
	release := os.Getenv("GROUPSHARE_TEST_RELEASE")
	if release == "" {
		t.Fatal("run this by `make upgrade-test`")
	}
	s := startLastRelease(t, release)
	manual := s.runManual()
	s.decide()
	s.startWork()
	s.checkStage("the last release", "")

	t.Log("steps 1 and 2: a backup, and the package on the central manager")
	backup := filepath.Join(s.Work, "before.db")
	s.admin("backup", backup)
	s.upgrade("manager")
	s.awaitNextStep("2")
	s.StopController()
	check(t, s.StartController(t.Context()))
	s.checkStage("a new controller", "3 ap1")

	t.Log("step 3: the token and the package on the access point")
	check(t, s.WriteFile(s.home("access.token"), s.admin("token", "create", "access-points", "--role", "access"), 0o600))
	s.checkStage("an old agent with the new token", "3 ap1")
	s.upgrade("ap1")
	s.checkStage("a new access point", "4 bes[1-3],cms[1-2]")

	t.Log("step 4: the package on the nodes")
	s.upgrade("bes1", "bes2", "bes3", "cms1", "cms2")
	// Puppet installs the package and the config in one run, so the old agent meets the new config for up to a minute.
	s.reinstall(lab.Execute, "bes2", "cms1")
	s.checkStage("new agents, and some nodes with the new config", "5 bes[1,3],cms2")

	t.Log("steps 5 to 7: HTCondor's config")
	s.reinstall(lab.Execute, "bes1", "bes3", "cms2")
	s.checkStage("all nodes with the new config", "6 ap1")
	s.reinstall(lab.Access, "ap1")
	s.checkStage("the access point with the new config", "7 manager")
	s.reinstall(lab.Manager, "manager")
	s.checkStage("all new", "")
	s.awaitDoctor()

	s.finishWork()
	s.admin("verify")
	s.admin("verify", backup)

	t.Log("the last release's commands still work, and print the fields that they did")
	for line, fields := range s.runManual() {
		if lost := slices.DeleteFunc(manual[line], func(field string) bool { return slices.Contains(fields, field) }); len(lost) > 0 {
			t.Errorf("%s no longer prints %q", line, lost)
		}
	}
	checkFlagsRemain(t, release)
}

func startLastRelease(t *testing.T, release string) *upgradeSite {
	s := &upgradeSite{began: time.Now(), site: newSite(t, lab.SiteSpec{Binary: release, TLS: true, Spec: lab.Spec{
		Tokens: true, Nodes: nodesNamed(3, "bes1", "bes2", "bes3", "cms1", "cms2"),
	}})}
	check(t, s.WriteConfig(strings.ReplaceAll(upgradeConfig, "HOME", s.home(""))))
	// In that release all agents share one token.
	check(t, s.WriteFile(s.home("access.token"), readFile(t, s.home("agent.token")), 0o600))
	for _, host := range s.Hosts[1:] {
		check(t, s.WriteFile(s.program(host.Name), readFile(t, release), 0o755))
		check(t, host.Configure("zz-program", "GROUPSHARE_BINARY = "+s.program(host.Name)))
	}
	check(t, s.Start(t.Context()))
	return s
}

func (s *upgradeSite) home(name string) string {
	return filepath.Join(filepath.Dir(s.ConfigFile), name)
}

func (s *upgradeSite) program(host string) string {
	if host == "manager" {
		return s.Program()
	}
	return filepath.Join(s.Host(host).Dir, "groupshare")
}

// upgrade replaces the program on some hosts, as a package does.
func (s *upgradeSite) upgrade(hosts ...string) {
	for _, host := range hosts {
		check(s.t, s.WriteFile(s.program(host), readFile(s.t, binary), 0o755))
	}
}

// reinstall generates a role's config again, and has some of its hosts read it.
func (s *upgradeSite) reinstall(role lab.Role, hosts ...string) {
	check(s.t, s.Install(s.t.Context(), role))
	for _, host := range hosts {
		check(s.t, s.Host(host).Reconfig())
	}
}

// user runs the access point's own groupshare.
func (s *upgradeSite) user(name string, args ...string) string {
	s.t.Helper()
	cmd := s.UserCommand(s.t.Context(), name, "groupshare", args...)
	cmd.Path = s.program("ap1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("groupshare %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// userSubmits returns the cluster.
func (s *upgradeSite) userSubmits(name string, args ...string) string {
	s.t.Helper()
	_, after, _ := strings.Cut(s.user(name, append([]string{"submit"}, args...)...), "submitted to cluster ")
	cluster, _, _ := strings.Cut(after, ".")
	return cluster
}

func (s *upgradeSite) decide() {
	s.owner = s.Connect(s.token("bes-owner", api.Owner, "bes"))
	s.script(`
groupshare ratio bes 67 --why 'we lend two nodes'
groupshare auto bes --min 67 --max 67
groupshare caution cms 30
groupshare reserve bes --from +30d --until +40d --nodes 1
groupshare node out cms2 --why 'new disks'
groupshare node bar bes2 --group cms --until +1s --why 'ends by itself'
groupshare node out bes3 --from +20d --until +21d --why 'power work'
printf 'group,score,ask\nbes,5,300\ncms,4,200\n' >asks.csv
groupshare allocate asks.csv --apply --from today --until +365d --why review`)
	s.awaitModes(map[string]string{"bes1": "reserved", "bes2": "shared", "bes3": "shared", "cms1": "reserved", "cms2": "out"})
	s.await("the bar to end", func() error { return differs(2, len(ask(s.site, api.ListCordons, api.CordonQuery{}))) })
}

func (s *upgradeSite) startWork() {
	on := func(node string) string { return fmt.Sprintf("requirements = Machine == %q", node) }
	s.gate = s.newGate()
	s.lasting = []string{
		s.submit("ann", s.gate.jobs(1, on("bes1"), "GsTier = long")),
		s.submit("carl", s.gate.jobs(1, on("bes2"))),
		s.submit("carl", s.gate.jobs(1, on("bes3"), "GsWalltime = 45")),
		s.submit("carl", s.gate.jobs(1, on("cms1"), "accounting_group = cms")),
	}
	s.barred = s.submit("carl", s.gate.jobs(1, `requirements = Machine == "bes1" || Machine == "cms2"`))
	s.held = s.submit("carl", s.gate.jobs(1, on("bes2"), "hold = true"))
	s.await("the extension", func() error {
		_, err := s.Groupshare(s.t.Context(), "extend", s.lasting[2]+".0", "--to", "2h", "--why", "writing its output")
		return err
	})
	s.stream = s.submit("carl", on("bes3")+"\narguments = 5\nmax_materialize = 1\nqueue 10000")
	s.decisions = s.readDecisions()
}

// readDecisions returns what people have decided, as far as the last release's API shows it.
func (s *upgradeSite) readDecisions() map[string]any {
	d := map[string]any{}
	for _, group := range []string{"bes", "cms"} {
		terms := ask(s.site, api.GetTerms, api.TermsGroup{Group: group})
		d["terms of "+group] = fmt.Sprintf("%v %v %v %+v", terms.Ratio, terms.Filler, terms.Caution, terms.Standing)
	}
	for _, c := range ask(s.site, api.ListCordons, api.CordonQuery{}) {
		d["cordon of "+c.Node] = fmt.Sprint(c.State, c.Why)
	}
	for _, r := range ask(s.site, api.ListReturns, api.ReturnQuery{}) {
		d[fmt.Sprint("return ", r.ID)] = fmt.Sprint(r.Group, r.From.Unix(), r.Until.Unix())
	}
	for _, a := range ask(s.site, api.ListAwards, api.AwardQuery{}) {
		d["award of "+a.Group] = a.CoreYears
	}
	for _, e := range ask(s.site, api.ListAudit, api.AuditQuery{}) {
		d[fmt.Sprint("audit entry ", e.Time.Unix(), e.Action, e.Group, e.Detail)] = e.Why
	}
	caller, err := api.WhoAmI.Call(s.t.Context(), s.owner, api.None{})
	check(s.t, err)
	d["the owner's token"] = caller.Groups
	return d
}

// checkStage expects doctor to name the next step, as "STEP HOSTS", and the pool to work as before.
func (s *upgradeSite) checkStage(name, next string) {
	s.t.Log("checking the stage with", name)
	s.awaitNextStep(next)
	check(s.t, s.AwaitDirectives(s.t.Context()))

	// New jobs start: an owner's on its reserved node, and guests with and without a declared limit on a lent one.
	jobs := []string{
		s.userSubmits("ann", "--tier", "long", "--node", "bes1", "true"),
		s.userSubmits("carl", "--walltime", "10m", "--node", "bes2", "true"),
		s.submit("carl", "arguments = 0\nrequirements = Machine == \"bes2\"\nqueue"),
	}
	for _, cluster := range jobs {
		s.awaitFinished(cluster, 1)
	}
	if why := s.user("carl", "why", s.barred+".0"); !strings.Contains(why, "bes1") {
		s.t.Errorf("why says:\n%s", why)
	}
	if queue := s.user("carl", "q"); !strings.Contains(queue, s.lasting[1]+".0") {
		s.t.Errorf("q says:\n%s", queue)
	}

	s.checkNothingWasStopped()
	now := s.readDecisions()
	for what, before := range s.decisions {
		if err := differs(before, now[what]); err != nil {
			s.t.Errorf("%s: %v", what, err)
		}
	}
	s.awaitBooked()
}

func (s *upgradeSite) awaitNextStep(want string) {
	s.t.Helper()
	s.await("doctor to name the step "+want, func() error {
		out, err := s.Groupshare(s.t.Context(), "doctor", "--format", "json")
		var findings []doctor.Finding
		if json.Unmarshal([]byte(out), &findings) != nil {
			return fmt.Errorf("doctor: %w", err)
		}
		got := ""
		for _, f := range findings {
			if _, step, found := strings.Cut(f.Problem, "step "); found && f.Check == "upgrade" {
				got = strings.TrimSpace(step[:1] + " " + f.Hosts)
			}
		}
		if got != want {
			return fmt.Errorf("it says %s", out)
		}
		return nil
	})
}

func (s *upgradeSite) checkNothingWasStopped() {
	s.t.Helper()
	queue, err := s.Jobs(s.t.Context(), "ClusterId != "+s.stream+" && JobStatus != 4", "ClusterId", "JobStatus", "NumShadowStarts ?: 0")
	var want [][]string
	for _, cluster := range s.lasting {
		want = append(want, []string{cluster, "2", "1"})
	}
	want = append(want, []string{s.barred, "1", "0"}, []string{s.held, "5", "0"})
	check(s.t, errors.Join(err, differs(want, queue)))
	stopped, err := s.History(s.t.Context(), "ClusterId >= "+s.lasting[0]+" && (JobStatus != 4 || NumJobStarts > 1 || NumHolds > 0)", "GlobalJobId")
	check(s.t, errors.Join(err, differs(nil, stopped)))
}

// awaitBooked waits until the stream has finished another job, and the ledger has each finished job once.
func (s *upgradeSite) awaitBooked() {
	s.t.Helper()
	var finished [][]string
	since := time.Now().Unix()
	s.await("the stream to go on", func() error {
		jobs, err := s.History(s.t.Context(), fmt.Sprintf("ClusterId == %s && CompletionDate > %d", s.stream, since), "ProcId")
		return errors.Join(err, differs(true, len(jobs) > 0))
	})
	finished, err := s.History(s.t.Context(), "JobStatus == 4", "GlobalJobId", "GsGroup", "MachineAttrGsOwner0")
	check(s.t, err)
	s.await("the ledger to have every run", func() error {
		period := api.LedgerQuery{From: s.began.Add(-time.Hour), Until: s.began.Add(2 * time.Hour)}
		booked := map[string][]string{}
		for _, e := range ask(s.site, api.ListEntries, api.EntryQuery{LedgerQuery: period}).Runs {
			booked[e.Job] = append(booked[e.Job], e.Group, e.Owner, e.Outcome)
		}
		for _, job := range finished {
			if err := differs([]string{job[1], job[2], "completed"}, booked[job[0]]); err != nil {
				return fmt.Errorf("%s: %w", job[0], err)
			}
		}
		return nil
	})
	check(s.t, differs([]api.Gap{}, ask(s.site, api.ListGaps, api.GapQuery{})))
}

// finishWork lets the jobs of the last release end, and those that waited start.
func (s *upgradeSite) finishWork() {
	s.gate.open()
	s.user("carl", "release", s.held)
	s.admin("node", "in", "cms2")
	for _, cluster := range append(s.lasting, s.held, s.barred) {
		s.awaitFinished(cluster, 1)
	}
	s.awaitBooked()
	s.user("carl", "rm", s.stream)
}
