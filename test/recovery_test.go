package test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab"
	"groupshare/internal/lab/mailbox"
)

// recoverySite has one guaranteed node, bes1, and two that are lent.
const recoverySite = `
[groups.bes]
members = ["ann", "bob"]
nodes = ["bes[1-3]"]
guarantee = ["bes1"]
ratio = 100
[groups.cms]
members = ["carl"]
[recovery]
healthy_for = "200ms"
max_failures = 20
`

var recoveryWell = map[string]string{"bes1": "reserved", "bes2": "shared", "bes3": "shared"}

func startRecoverySite(t testing.TB, config string, nodes []lab.Node) site {
	return startSite(t, lab.SiteSpec{Site: recoverySite + config, Spec: lab.Spec{
		Nodes: nodes, Config: map[lab.Role]string{lab.Execute: "MAXJOBRETIREMENTTIME = 86400"},
	}})
}

// awaitCordons waits until the cordons are exactly these, each as "NODE SOURCE CHECK STATE".
func (s site) awaitCordons(want ...string) (cordons []api.Cordon) {
	s.t.Helper()
	s.await(fmt.Sprint("the cordons to be ", want), func() error {
		cordons = ask(s, api.ListCordons, api.CordonQuery{})
		var got []string
		for _, c := range cordons {
			got = append(got, fmt.Sprint(c.Node, " ", c.Source, " ", c.Check, " ", c.State))
		}
		slices.Sort(got)
		return differs(want, got)
	})
	return cordons
}

func (s site) awaitRecovered() {
	s.t.Helper()
	s.awaitCordons()
	s.awaitModes(recoveryWell)
}

func TestMonitorsTakeNodesOutAndBringThemBack(t *testing.T) {
	t.Parallel()
	s := startRecoverySite(t, "", nodesNamed(2, "bes1", "bes2", "bes3"))
	for name, story := range map[string]func(monitors){
		"prometheus": recoveryByPrometheus, "nagios": recoveryByNagios, "icinga": recoveryByIcinga,
		"zabbix": recoveryByZabbix, "nhc": recoveryByNHC, "refusals": recoveryRefusals, "missed": recoveryOfMissedCalls,
	} {
		t.Run(name, func(t *testing.T) {
			m := s.in(t).newMonitors(name)
			story(m)
			m.awaitRecovered()
		})
	}
}

func recoveryByPrometheus(m monitors) {
	m.startPrometheus("bes1")
	gate := m.newGate()
	job := m.submit("ann", gate.jobs(1))
	m.awaitRunning(map[string]int{"bes on bes1": 1})

	m.fail()
	check(m.t, differs(checkOutput, m.awaitCordons("bes1 alertmanager disk active")[0].Why))
	var removed api.NodeDetail
	m.await("the removal", func() error {
		removed = ask(m.site, api.GetNode, api.NodeName{Node: "bes1"})
		return differs("out", string(removed.Mode))
	})
	m.t.Log("a lent node takes over the guarantee in the same step, and the job moves there despite a day's retirement")
	heirs := ask(m.site, api.ListNodes, api.NodeQuery{Mode: "reserved"}).Nodes
	check(m.t, differs(1, len(heirs)))
	check(m.t, differs(removed.Changes[0].Time, ask(m.site, api.GetNode, api.NodeName{Node: heirs[0].Name}).Changes[0].Time))
	m.awaitModes(map[string]string{"bes1": "out", heirs[0].Name: "reserved"})
	m.awaitRunning(map[string]int{"bes on " + heirs[0].Name: 1})
	gate.open()
	m.await("the job to finish at its second start", func() error {
		jobs, err := m.History(m.t.Context(), "ClusterId == "+job, "ExitCode", "NumJobStarts")
		return errors.Join(err, differs([][]string{{"0", "2"}}, jobs))
	})
	m.mend()
}

func recoveryByNagios(m monitors) {
	m.fail()
	m.startNagios("bes2")
	check(m.t, differs("-sdas gone (id) b", m.awaitCordons("bes2 nagios disk active")[0].Why))
	m.awaitModes(map[string]string{"bes2": "out"})
	m.mend()
}

func recoveryByIcinga(m monitors) {
	m.fail()
	m.startIcinga("bes3")
	check(m.t, differs(checkOutput, m.awaitCordons("bes3 icinga disk active", "bes3 icinga host active")[0].Why))
	m.awaitModes(map[string]string{"bes3": "out"})
	m.mend()
}

func recoveryByZabbix(m monitors) {
	event := func(value string) []string {
		return []string{
			"{HOST.HOST}", "bes2", "{TRIGGER.ID}", "13", "{EVENT.ID}", "400", "{EVENT.NAME}", "disk", "{EVENT.SOURCE}", "0", "{EVENT.VALUE}", value,
			"{EVENT.UPDATE.STATUS}", "0", "{EVENT.NSEVERITY}", "5", "{EVENT.OPDATA}", checkOutput, "{EVENT.TAGSJSON}", `[{"tag":"scope","value":"io"}]`,
		}
	}
	m.succeeds(m.zabbix()) // the Test button
	if out, err := m.zabbix(append(event("1"), "{$GROUPSHARE.TOKEN}", "revoked")...); err == nil || !strings.Contains(out, "answered 401") {
		m.t.Errorf("the script hid a refusal: %v: %s", err, out)
	}
	m.succeeds(m.zabbix(event("1")...))
	check(m.t, differs(checkOutput, m.awaitCordons("bes2 zabbix disk active")[0].Why))
	m.succeeds(m.zabbix(event("0")...))
}

func recoveryByNHC(m monitors) {
	m.await("NHC's call, which a busy machine may time out", func() error {
		_, err := m.nhc("OFFLINE_NODE", "bes3.example.org", "-"+checkOutput)
		return err
	})
	check(m.t, differs("-"+checkOutput, m.awaitCordons("bes3 nhc nhc active")[0].Why))

	m.t.Log("with the server hung, the hook gives up; what the server reads when it wakes leaves healthy nodes in")
	check(m.t, m.SignalController(syscall.SIGSTOP))
	for _, call := range []string{"OFFLINE_NODE", "ONLINE_NODE"} {
		out, err := m.nhc(call, "bes2", "for a moment")
		if !strings.Contains(out, "gave up after 3s") || (err == nil) != (call == "ONLINE_NODE") {
			m.t.Errorf("%s: %v: %s", call, err, out)
		}
	}
	check(m.t, m.SignalController(syscall.SIGCONT))
	m.await("NHC's next clean run", func() error {
		m.succeeds(m.nhc("ONLINE_NODE", "bes3", ""))
		return differs(0, len(ask(m.site, api.ListCordons, api.CordonQuery{Nodes: []string{"bes3"}})))
	})
}

func recoveryOfMissedCalls(m monitors) {
	hook := func(host, state string) (string, error) {
		out, err := m.command(m.Program(), "hook", "nagios", "--token-file", m.tokenFile, "--host", host, "--state", state, "--timeout", "200ms").CombinedOutput()
		return string(out), err
	}
	m.StopController()
	for _, call := range [][2]string{{"bes2", "DOWN"}, {"bes2", "UP"}, {"bes3", "DOWN"}} {
		if out, err := hook(call[0], call[1]); err == nil || !strings.Contains(out, "it is kept") {
			m.t.Errorf("%s with no server: %v: %s", call, err, out)
		}
	}
	check(m.t, m.StartController(m.t.Context()))
	m.awaitCordons("bes3 nagios host active")
	m.awaitModes(map[string]string{"bes3": "out"})
	_, _ = hook("bes3", "UP") // on a busy machine this one is delivered later too
}

func recoveryRefusals(m monitors) {
	alert := `{"node":"bes1","check":"disk","status":"firing"}`
	before := ask(m.site, api.ListNodeEvents, api.NodeEventQuery{})
	for _, c := range []struct {
		token, body string
		want        int
	}{
		{"", alert, http.StatusUnauthorized},
		{m.token("looker", api.Viewer, ""), alert, http.StatusForbidden},
		{m.secret, "[" + alert + `,{"node":"bes2"}]`, http.StatusBadRequest},
		{m.secret, alert[:30], http.StatusBadRequest},
	} {
		_, err := api.JSONHook.Call(m.t.Context(), m.Connect(c.token), api.HookMessage{Body: []byte(c.body)})
		check(m.t, differs(c.want, api.StatusOf(err)))
	}
	check(m.t, differs(before, ask(m.site, api.ListNodeEvents, api.NodeEventQuery{})))

	receipt, err := api.JSONHook.Call(m.t.Context(), m.Connect(m.secret), api.HookMessage{Body: []byte(strings.Replace(alert, "bes1", "printer", 1))})
	check(m.t, errors.Join(err, differs(api.HookReceipt{Unknown: 1}, receipt)))
	m.awaitStatusSays("1 unknown node")
	m.recoverySays("printer", "node", "unknown")
}

func (m monitors) succeeds(out string, err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatalf("%v: %s", err, out)
	}
}

// recoverySays runs an admin's command, whose output must hold a text.
func (s site) recoverySays(text string, args ...string) {
	s.t.Helper()
	if out := s.admin(args...); !strings.Contains(out, text) {
		s.t.Errorf("groupshare %s does not say %q:\n%s", strings.Join(args, " "), text, out)
	}
}

func TestCordonsByHand(t *testing.T) {
	t.Parallel()
	mail := mailbox.Start(t)
	s := startRecoverySite(t, `notice_delay = "1s"`+"\n"+mail.Config(), nodesNamed(2, "bes1", "bes2", "bes3"))
	check(t, s.Reload(t.Context(), fmt.Sprintf("groups.bes.owners = [%q]", mailbox.Address("ann"))))
	on := func(node string) string { return fmt.Sprintf("requirements = Machine == %q", node) }

	t.Log("a drain starts no job, and lets every job finish with one start")
	first, second := s.newGate(), s.newGate()
	early := s.submit("carl", first.jobs(2, on("bes2")))
	s.awaitRunning(map[string]int{"cms on bes2": 2})
	s.await("the controller to see them", func() error { return differs(2, len(ask(s, api.GetNode, api.NodeName{Node: "bes2"}).Jobs)) })
	s.recoverySays("waits for 2 jobs", "node", "drain", "BES[2-3]", "--why", "new kernel")
	s.awaitModes(map[string]string{"bes2": "draining", "bes3": "draining"})
	s.submit("carl", second.jobs(1, on("bes2")))
	first.open()
	s.awaitFinished(early, 2)
	s.await("the node to be empty", func() error { return differs("empty", ask(s, api.ListCordons, api.CordonQuery{})[0].Emptying.Summary) })
	if told := mail.Await(mailbox.Address("ann"), "2 nodes draining"); !strings.Contains(told.Body, "new kernel") {
		t.Errorf("the owner is not told why:\n%s", told.Body)
	}

	t.Log("a deadline evicts")
	s.admin("node", "in", "bes[2-3]")
	s.awaitRunning(map[string]int{"cms on bes2": 1})
	s.admin("node", "drain", "bes2", "--deadline", "2s", "--why", "urgent")
	s.awaitModes(map[string]string{"bes2": "out"})
	s.awaitRunning(map[string]int{})

	t.Log("a node stays out across a crash of the controller and a re-install, and is not counted as lent")
	check(t, s.Host("bes2").Stop(t.Context()))
	check(t, os.RemoveAll(s.AgentDir("bes2")))
	s.admin("hosts", "forget", "bes2", "--why", "reinstalled")
	s.KillController()
	check(t, errors.Join(s.StartController(t.Context()), s.Host("bes2").Start(t.Context())))
	s.awaitModes(map[string]string{"bes2": "out"})
	s.awaitRunning(map[string]int{})
	bes := ask(s, api.GetStatus, api.None{}).Groups[0]
	check(t, differs([]int{2, 2, 2}, []int{bes.Reserved, bes.Shared, bes.Unavailable}))

	t.Log("a bar keeps one group off; before maintenance only jobs that end in time start")
	_, err := s.Run(t.Context(), "carl", "condor_hold", "carl")
	check(t, err)
	s.admin("node", "in", "bes2")
	s.admin("node", "bar", "bes2", "--group", "cms", "--why", "no /cms")
	s.admin("node", "out", "bes3", "--from", "+4h", "--why", "power work")
	check(t, s.AwaitDirectives(t.Context()))
	s.submit("carl", second.jobs(1, on("bes2")))
	s.submit("carl", second.jobs(1, on("bes3"), `+GsTier = "short"`))
	s.submit("ann", second.jobs(1, on("bes2")))
	s.submit("bob", second.jobs(1, on("bes3"), `+GsTier = "veryshort"`))
	s.awaitRunning(map[string]int{"bes on bes2": 1, "bes on bes3": 1})

	t.Log("one order is cancelled alone, and a wide release spares another admin's narrow one")
	window := ask(s, api.ListCordons, api.CordonQuery{State: api.CordonPlanned})[0].Order
	s.admin("node", "out", "bes3", "--from", "+9h", "--why", "new switch")
	s.recoverySays(window, "node", "cordons")
	s.recoverySays("new switch", "node", "in", "--order", window)
	_, err = api.CordonNodes.Call(t.Context(), s.Connect(s.token("colleague", api.Admin, "")), api.CordonOrder{Nodes: []string{"bes1"}, Action: api.CordonOut, Why: "bad memory"})
	check(t, err)
	s.await("the controller to see the job", func() error { return differs(1, len(ask(s, api.GetNode, api.NodeName{Node: "bes2"}).Jobs)) })
	s.recoverySays("evicts 1 job", "node", "out", "bes[1-2]", "--until", "+1h", "--why", "flood")
	if _, err := s.Groupshare(t.Context(), "node", "in", "bes*"); err == nil || !strings.Contains(err.Error(), "another admin's order stays on bes1") {
		t.Errorf("the wide release gave %v", err)
	}
	s.awaitCordons("bes1 admin manual active", "bes3 admin maintenance planned")

	s.recoverySays("deadline", "node", "history", "bes2")
	s.recoverySays("bes,admin: manual,", "node", "downtime", "--by", "group,cause", "--format", "csv")
	s.recoverySays("new kernel", "audit", "--node", "bes3")
}

func TestBlackHoleIsCaught(t *testing.T) {
	t.Parallel()
	nodes := nodesNamed(2, "bes1", "bes2", "bes3")
	for i := range nodes {
		nodes[i].Static = true
	}
	s := startRecoverySite(t, "", nodes)
	// A job takes some seconds, and fails on the nodes that a pattern matches.
	job := filepath.Join(s.Work, "job.sh")
	check(t, s.WriteFile(job, "#!/bin/sh\nsleep $1\ncase $2 in $3) exit 1; esac\n", 0o755))
	jobs := func(n, seconds int, failsOn, where string) string {
		return fmt.Sprintf("executable = %s\narguments = %d $$(Machine) %s\nrequirements = %s\nqueue %d", job, seconds, failsOn, where, n)
	}
	ended := func(constraint string) int {
		rows, err := s.History(t.Context(), constraint, "ProcId")
		check(t, err)
		return len(rows)
	}
	removesNothing := func(jobs int) {
		s.await("the broken jobs", func() error { return differs(jobs, ended("ExitCode == 1")) })
		s.awaitCyclesFor(2 * time.Second)
		check(t, differs(0, len(ask(s, api.ListNodeEvents, api.NodeEventQuery{}))))
	}

	t.Log("one user's jobs that fail on one node alone remove nothing")
	s.submit("carl", jobs(21, 0, "bes2", `Machine == "bes2"`))
	s.submit("carl", jobs(2, 0, "bes2", `Machine == "bes3"`))
	removesNothing(21)
	s.awaitFinished(s.submit("carl", jobs(1, 0, "none", `Machine == "bes2"`)), 1) // which clears his failures there

	t.Log("nor does a failure of everyone's jobs everywhere")
	s.submit("ann", jobs(21, 0, "bes?", "SlotID == 1"))
	s.submit("bob", jobs(21, 0, "bes?", "SlotID == 2"))
	removesNothing(63)

	// A claim stays with its user, so each needs a slot of its own on every node.
	first := s.submit("ann", jobs(60, 2, "bes3", "SlotID == 1"))
	s.submit("bob", jobs(60, 2, "bes3", "SlotID == 2"))
	s.awaitCordons("bes3 black-hole black-hole active")
	s.awaitModes(map[string]string{"bes3": "out"})
	lost := ended("ExitCode == 1 && ClusterId >= " + first)
	if t.Logf("the black hole took %d jobs", lost); lost > 20 {
		t.Error("that is more than 20")
	}
}

// BenchmarkHookToCollector is the time from an alert's arrival until the collector shows its node as out.
func BenchmarkHookToCollector(b *testing.B) {
	s := startRecoverySite(b, "", nodesNamed(2, "bes1", "bes2", "bes3"))
	for b.Loop() {
		ask(s, api.AlertmanagerHook, api.HookMessage{Body: []byte(`{"alerts":[{"status":"firing","labels":{"severity":"critical","instance":"bes1"}}]}`)})
		for out := false; !out; {
			slots, err := s.Slots(b.Context(), `GsMode == "out"`, "Machine")
			check(b, err)
			out = len(slots) > 0
		}
		b.StopTimer()
		s.admin("node", "in", "bes1", "--force")
		s.awaitRecovered()
		b.StartTimer()
	}
}

// BenchmarkNHCWithTheServerHung is how long NHC's call after a clean run can take.
func BenchmarkNHCWithTheServerHung(b *testing.B) {
	m := startRecoverySite(b, "", nodesNamed(2, "bes1")).newMonitors("nhc")
	check(b, m.SignalController(syscall.SIGSTOP))
	for b.Loop() {
		m.succeeds(m.nhc("ONLINE_NODE", "bes1", ""))
	}
}
