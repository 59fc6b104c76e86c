package test

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/cli/doctor"
	"groupshare/internal/lab"
)

// TestTheWayInAndOut follows docs/admin.md on a pool with a policy, jobs and authentication of its own.
func TestTheWayInAndOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, lab.SiteSpec{TLS: true, Spec: lab.Spec{
		Tokens: true, Nodes: nodesNamed(2, "bes1", "bes2", "cms1", "cms2"),
		Config: map[lab.Role]string{lab.Execute: "START = TARGET.Banned =!= true"},
	}})
	check(t, s.Pool.Start(t.Context()))
	all, on := s.newGate(), func(node string) string { return `requirements = Machine == "` + node + `"` }
	old := s.submit("ann", all.jobs(1, "accounting_group = bes", on("cms1")))
	s.submit("carl", all.jobs(1, "accounting_group = cms", "+Banned = true"))
	s.awaitRunning(map[string]int{"none on cms1": 1})

	t.Log("init drafts the config, and the controller observes")
	check(t, s.WriteConfig(s.admin("init"), []string{"site"}))
	check(t, s.WriteConfig("groups.bes = {owners = ['bes@example.org'], guarantee = 1}\ngroups.cms = {owners = ['cms@example.org'], guarantee = 1}"))
	check(t, s.StartController(t.Context(), "--observe"))
	var planned []string
	for _, node := range ask(s, api.ListNodes, api.NodeQuery{}).Nodes {
		planned = append(planned, node.Owner+" "+string(node.Mode))
	}
	slices.Sort(planned)
	check(t, differs([]string{"bes reserved", "bes shared", "cms reserved", "cms shared"}, planned))
	s.awaitDoctor("warning condor-config manager", "warning condor-config ap1", "warning condor-config bes[1-2],cms[1-2]")

	t.Log("one group: everyone else goes on as before")
	check(t, s.WriteConfig("", []string{"groups", "cms"}))
	s.StopController()
	check(t, s.StartController(t.Context()))
	check(t, s.Install(t.Context(), lab.Manager, lab.Access, lab.Execute))
	s.reconfigAll()
	s.restartSchedd()
	check(t, errors.Join(s.AwaitDirectives(t.Context()), s.AwaitAccessPoints(t.Context())))
	s.awaitDoctor("warning nodes cms[1-2]")
	enrolled := s.submit("ann", all.jobs(1))
	outsider := s.submit("carl", all.jobs(1, "accounting_group = cms", on("cms1")))
	s.awaitRunning(map[string]int{"none on cms1": 2, "bes on bes1": 1})

	t.Log("all groups, enforcing")
	check(t, s.Reload(t.Context(), `
site.enforce = true
groups.cms = {owners = ["cms@example.org"], members = ["carl"], nodes = ["cms[1-2]"], guarantee = ["cms1"], ratio = 50}`))
	s.await("doctor to find the old config", func() error {
		return differs(true, slices.Contains(s.doctor(), "fault condor-config bes[1-2],cms[1-2]"))
	})
	check(t, s.Install(t.Context(), lab.Manager, lab.Access, lab.Execute))
	s.reconfigAll()
	s.awaitDoctor()
	s.await("a stranger to be refused", func() error {
		_, err := s.Submit(t.Context(), "zed", all.jobs(1, "+Banned = true"))
		return differs(true, err != nil && strings.Contains(err.Error(), "zed is in no group"))
	})
	guest := s.submit("carl", all.jobs(1, on("bes2")))
	barred := s.submit("carl", all.jobs(1, on("bes1")))
	s.awaitRunning(map[string]int{"none on cms1": 2, "bes on bes1": 1, "cms on bes2": 1})

	t.Log("an upgrade of groupshare, and a restart of the manager's HTCondor")
	program, err := os.ReadFile(s.Program())
	check(t, errors.Join(err, s.WriteFile(s.Program(), string(program), 0o755)))
	s.StopController()
	check(t, errors.Join(s.Host("manager").Stop(t.Context()), s.Host("manager").Start(t.Context()), s.StartController(t.Context())))
	s.awaitDoctor()

	t.Log("the way out: the job that was barred starts, the site's own START still holds, and no job was stopped")
	s.StopController()
	check(t, errors.Join(s.Uninstall(lab.Execute), s.Uninstall(lab.Access), s.Uninstall(lab.Manager)))
	s.reconfigAll()
	s.restartSchedd()
	stranger := s.submit("zed", all.jobs(1, on("cms2")))
	s.await("the barred job and the stranger's to run", func() error {
		running, err := s.Jobs(t.Context(), "JobStatus == 2", "ClusterId")
		return errors.Join(err, differs(6, len(running)))
	})
	all.open()
	for _, cluster := range []string{old, enrolled, outsider, guest, barred, stranger} {
		s.awaitFinished(cluster, 1)
	}
	banned, err := s.History(t.Context(), "Banned =?= true", "ClusterId")
	check(t, errors.Join(err, differs(nil, banned)))
	s.await("the agents to end", func() error {
		return differs(0, len(s.Host("bes1").PIDs("groupshare"))+len(s.Host("ap1").PIDs("groupshare")))
	})
}

func TestDoctorFindsWhatInASitesPolicyStopsLending(t *testing.T) {
	t.Parallel()
	s := newSite(t, lab.SiteSpec{Site: "server.obey_within = '1d'" + twoGroups, Spec: lab.Spec{
		Nodes: []lab.Node{
			{Name: "bes1", Config: `RANK = TARGET.AcctGroup =?= "bes"`}, {Name: "cms1"},
			{Name: "bes2", Config: "SLOT_TYPE_1_START = TARGET.Wanted =?= true\nRANK = MY.Memory + TotalCpus"},
			{Name: "bes3", Config: `RANK = Scheduler =?= "DedicatedScheduler@ap1"
START = TARGET.RequestCpus >= 4 && TARGET.Banned =!= true
PREEMPT = TARGET.Owner != "ann" && time() - JobStart > 3600`},
			{Name: "wn1", Config: `Experiment = "CMS"
STARTD_ATTRS = $(STARTD_ATTRS) Experiment
START = TARGET.Owner == "carl" || TARGET.Invited =?= true`},
		},
		Config: map[lab.Role]string{lab.Manager: "GROUP_NAMES = bes\nGROUP_QUOTA_bes = 4"},
	}})
	check(t, s.WriteConfig("site.owner_attribute = 'Experiment'\ngroups.cms = {node_labels = ['cms'], guarantee = 0, ratio = 100}"))
	check(t, s.Host("cms1").Configure("95-site", "START = true\nGROUPSHARE_CLIENT_CONFIG = /nonexistent"))
	check(t, errors.Join(s.Install(t.Context(), lab.Manager, lab.Access, lab.Execute), s.Pool.Start(t.Context()), s.StartController(t.Context())))
	s.awaitDoctor("fault condor-config cms1", "fault agents cms1", "warning lending bes2", "fault lending wn1", "warning quotas",
		"fault preemption bes1", "fault preemption bes3", "warning preemption bes3", "warning groups")
	said, _ := s.Groupshare(t.Context(), "doctor") // it has faults
	for _, want := range []string{`START on cms's cpu nodes refuses guests, so they lend nothing: TARGET.Owner == "carl" ||`, "On wn1 it is in ", "wn1/config.d/10-site, line 4", "bes1/config.d/10-site, line 2"} {
		if !strings.Contains(said, want) {
			t.Errorf("doctor does not say %q:\n%s", want, said)
		}
	}

	t.Log("the cores that refuse guests are not shown as lent, until a guest comes that they admit")
	awaitShared := func(cores int) {
		s.await("cms's shared cores", func() error { return differs(cores, ask(s, api.GetStatus, api.None{}).Groups[1].Shared) })
	}
	s.awaitStatusSays("cms cannot lend wn1, whose own START refuses guests")
	awaitShared(4)
	check(t, s.AwaitAccessPoints(t.Context()))
	s.submit("ann", s.newGate().jobs(1, "GsWalltime = 600", "+Invited = true", `requirements = Machine == "wn1"`))
	s.awaitRunning(map[string]int{"bes on wn1": 1})
	s.awaitCyclesFor(3 * time.Second)
	awaitShared(8)

	t.Log("a real job shows what the nodes' ads cannot")
	for user, want := range map[string]string{"carl": "was given requirements by the access point", "zed": "zed is in no group"} {
		s.await("doctor --submit to say that "+want, func() error {
			cmd := s.UserCommand(t.Context(), user, "groupshare", "doctor", "--submit")
			cmd.Env = append(cmd.Env, "GROUPSHARE_CONFIG=/nonexistent", `_CONDOR_APPEND_REQUIREMENTS=TARGET.Experiment =?= "CMS"`)
			if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
				return errors.New(string(out))
			}
			return nil
		})
	}
	s.await("its job to be removed", func() error {
		left, err := s.Jobs(t.Context(), `Owner == "carl"`, "ClusterId")
		return errors.Join(err, differs(nil, left))
	})

	t.Log("a START that changes is noticed, and so is a label")
	check(t, s.Host("wn1").Configure("20-site", "Experiment = \"spare\""))
	check(t, s.Host("bes3").Configure("20-site", `START = TARGET.AcctGroup == "bes"`))
	s.reconfigAll()
	s.awaitStatusSays("bes cannot lend bes3")
	s.awaitStatusSays("wn1: the new label spare would change the owner from cms to nobody")
	s.admin("confirm-owner", "spare", "wn1")
	check(t, differs("", ask(s, api.GetNode, api.NodeName{Node: "wn1"}).Owner))
}

func (s site) reconfigAll() {
	s.t.Helper()
	for _, host := range s.Hosts {
		check(s.t, host.Reconfig())
	}
}

func (s site) restartSchedd() {
	s.t.Helper()
	before := s.Host("ap1").PIDs("condor_schedd")
	_, err := s.Run(s.t.Context(), lab.Admin, "condor_restart", "-fast", "-daemon", "schedd")
	check(s.t, err)
	s.awaitScheddAfter(before)
}

func (s site) awaitScheddAfter(before []int) {
	s.t.Helper()
	s.await("a new schedd", func() error {
		now := s.Host("ap1").PIDs("condor_schedd")
		_, err := s.Jobs(s.t.Context(), "false", "ProcId")
		return errors.Join(err, differs(true, len(now) == 1 && !slices.Contains(before, now[0])))
	})
}

// doctor returns the findings that are not ok, each as "LEVEL CHECK HOSTS", and checks the exit status.
func (s site) doctor() (problems []string) {
	s.t.Helper()
	out, err := s.Groupshare(s.t.Context(), "doctor", "--format", "json")
	var findings []doctor.Finding
	if json.Unmarshal([]byte(out), &findings) != nil {
		s.t.Fatal(out, err)
	}
	for _, f := range findings {
		if f.Level != doctor.OK {
			problems = append(problems, strings.TrimSpace(string(f.Level)+" "+f.Check+" "+f.Hosts))
		}
	}
	if faulty := strings.Contains(out, `"level": "fault"`); faulty != (err != nil) {
		s.t.Fatalf("doctor ended with %v for %q", err, problems)
	}
	return problems
}

func (s site) awaitDoctor(want ...string) {
	s.t.Helper()
	s.await("doctor's findings", func() error { return differs(want, s.doctor()) })
}
