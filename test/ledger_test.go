package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

const ledgerGroups = `
site.minimum_share = 100
[groups.bes]
members = ["ann"]
nodes = ["bes*"]
guarantee = 0
ratio = 100
[groups.cms]
members = ["cy"]
nodes = ["cms*"]
guarantee = 0
ratio = 100
[groups.juno]
members = ["jo"]
`

type ledgerSite struct {
	site
	gate  gate
	began time.Time
	// jobs holds "schedd#cluster.proc" by the part that a job plays.
	jobs map[string]string
}

func TestLedgerMatchesTheEventLogs(t *testing.T) {
	t.Parallel()
	s := ledgerSite{began: time.Now(), jobs: map[string]string{}, site: startSite(t, lab.SiteSpec{Site: ledgerGroups, Spec: lab.Spec{
		Schedds: []string{"ap1", "ap2"},
		Nodes:   []lab.Node{{Name: "bes1", CPUs: 8, MemoryMB: 32000}, {Name: "cms1", CPUs: 2}, {Name: "cms2", CPUs: 1}, {Name: "cms3", CPUs: 8, MemoryMB: 32000, GPUs: 1}},
		Config:  map[lab.Role]string{lab.Access: "MAX_EPOCH_HISTORY_LOG = 20000\nMAX_EPOCH_HISTORY_ROTATIONS = 50" + routerConfig, lab.Execute: dedicatedConfig},
	}})}
	s.gate = s.newGate()
	s.startLongJobs()
	s.forge()
	s.interrupt()
	backup := filepath.Join(s.Work, "backup")
	s.admin("backup", backup)
	s.rotateWithAgentAndControllerKilled()

	t.Log("a startd and a schedd are killed")
	check(t, s.Host("cms2").Signal("condor_startd", syscall.SIGKILL))
	s.awaitStarts("startd", 2)
	check(t, s.Host("ap2").Signal("condor_schedd", syscall.SIGKILL))
	s.await("the schedd's jobs to reconnect", func() error {
		log, err := os.ReadFile(s.eventLog("ap2"))
		return errors.Join(err, differs(2, strings.Count(string(log), "Job reconnected")))
	})
	s.gate.open()
	entries := s.awaitBooks()
	s.checkBills(entries)
	s.checkReports(entries)

	t.Log("importing what was collected changes nothing")
	files, _ := filepath.Glob(filepath.Join(s.Dir, "*", "spool", "*history*"))
	if out := s.admin(append([]string{"import", "--format", "csv"}, files...)...); !strings.Contains(out, "\n0,0,") || strings.Contains(out, "\n0,0,0,") {
		t.Errorf("import:\n%s", out)
	}
	check(t, differs(entries, s.entries()))

	t.Log("after a restore, the agents send again what the backup lacks")
	s.StopController()
	s.admin("restore", backup)
	s.loseARun()
	check(t, s.StartController(t.Context()))
	s.run("ap1", "last", "jo", "bes1", "arguments = 1\nqueue")
	s.run("ap2", "gpu", "jo", "cms3", "arguments = 1\nrequest_gpus = 1\nrequest_cpus = 5\nqueue")
	s.awaitBooks()
	s.checkGap(s.entriesOf("unseen")[0])
	// Five CPUs are more than the four that go with a GPU.
	if e := s.entriesOf("gpu")[0]; e.GPUs != 1 || e.CPUHours != 0 || math.Round(e.GPUHours*3600) != 2*e.End.Sub(e.Start).Seconds() {
		t.Errorf("the GPU job: %+v", e)
	}
	if out := s.admin("verify"); !strings.Contains(out, "adds up") {
		t.Errorf("verify:\n%s", out)
	}
	s.runOtherKinds()
	s.restoreWithoutHistory(backup)
}

// loseARun needs the controller stopped, and no other job running.
func (s ledgerSite) loseARun() {
	s.t.Log("a run that no snapshot sees loses its shadow and its starter")
	gate := s.newGate()
	s.run("ap1", "unseen", "jo", "bes1", gate.jobs(1))
	s.awaitStarts("unseen", 1)
	began := time.Now()
	s.await("the run to outlast a refused start", func() error { return differs(true, time.Since(began) > 2*time.Second) })
	// A starter that lived on would keep the run in the snapshots. Stopped, it cannot end before its turn.
	node := s.Host("bes1")
	check(s.t, errors.Join(node.Signal("condor_starter", syscall.SIGSTOP),
		s.Host("ap1").Signal("condor_shadow", syscall.SIGKILL), node.Signal("condor_starter", syscall.SIGKILL)))
	s.awaitStarts("unseen", 2)
	gate.open()
	s.awaitRunning(map[string]int{})
}

func (s ledgerSite) entriesOf(part string) []api.Entry {
	return slices.DeleteFunc(s.entries(), func(e api.Entry) bool { return !strings.HasPrefix(e.Job, s.jobs[part]+"#") })
}

// checkGap expects the run before an entry to be the only gap, after all the restarts and reconnects.
func (s ledgerSite) checkGap(next api.Entry) {
	var gaps []api.Gap
	check(s.t, json.Unmarshal([]byte(s.admin("report", "gaps", "--format", "json")), &gaps))
	lost := s.logged()[s.jobs["unseen"]][0]
	// The gap ends at the job's next start, which may be one that the node refused.
	if len(gaps) != 1 || !strings.Contains(gaps[0].Reason, next.Job) || gaps[0].Until.After(next.Start) || !gaps[0].Until.After(lost.began) ||
		gaps[0].From.Before(lost.after) || gaps[0].From.After(lost.began) {
		s.t.Errorf("the log has %+v, and the gaps are %+v", *lost, gaps)
	}
	s.t.Log("\n" + s.admin("report", "gaps"))
}

func (s ledgerSite) eventLog(host string) string { return filepath.Join(s.Work, host+".log") }

// run submits jobs that run only on one node.
func (s ledgerSite) run(host, part, user, node, description string) {
	s.t.Helper()
	cluster, err := s.Host(host).Submit(s.t.Context(), user, fmt.Sprintf("log = %s\nrequirements = Machine == %q\n%s", s.eventLog(host), node, description))
	check(s.t, err)
	s.jobs[part] = host + "@lab#" + cluster + ".0"
}

// tool runs a condor_* tool on a job, as the job's owner.
func (s ledgerSite) tool(part, program string, args ...string) error {
	host, id, _ := strings.Cut(s.jobs[part], "@lab#")
	_, err := s.Host(host).Run(s.t.Context(), "jo", program, append([]string{id}, args...)...)
	return err
}

func (s ledgerSite) logged() map[string][]*loggedRun {
	runs := map[string][]*loggedRun{}
	check(s.t, errors.Join(readEventLog(s.eventLog("ap1"), "ap1@lab", runs), readEventLog(s.eventLog("ap2"), "ap2@lab", runs)))
	return runs
}

func (s ledgerSite) awaitStarts(part string, n int) {
	s.t.Helper()
	s.await(fmt.Sprintf("start %d of the %s job", n, part), func() error { return differs(n, len(s.logged()[s.jobs[part]])) })
}

func (s ledgerSite) period() api.LedgerQuery {
	return api.LedgerQuery{From: s.began.Add(-time.Hour), Until: s.began.Add(time.Hour)}
}

func (s ledgerSite) entries() []api.Entry {
	return ask(s.site, api.ListEntries, api.EntryQuery{LedgerQuery: s.period()}).Runs
}

func (s ledgerSite) startLongJobs() {
	s.run("ap1", "evicted", "jo", "bes1", s.gate.jobs(1))
	s.run("ap1", "removed", "jo", "bes1", s.gate.jobs(1))
	s.run("ap1", "held", "jo", "bes1", s.gate.jobs(1))
	s.run("ap1", "forged", "jo", "bes1", s.gate.jobs(1, "request_cpus = 2", "request_memory = 8000"))
	s.run("ap1", "startd", "jo", "cms2", s.gate.jobs(1, "job_lease_duration = 40"))
	s.run("ap2", "shadow", "jo", "bes1", s.gate.jobs(1))
	s.run("ap2", "schedd", "ann", "bes1", s.gate.jobs(1))
	s.awaitRunning(map[string]int{"juno on bes1": 5, "juno on cms2": 1, "bes on bes1": 1})
	s.awaitCyclesFor(4 * time.Second)
	s.await("the jobs to accrue", func() error {
		total := ask(s.site, api.GetReport, api.ReportQuery{LedgerQuery: s.period()}).Total
		return differs([]bool{true, false}, []bool{total.AccruingCPUHours > 0, total.CPUHours > 0})
	})
}

func (s ledgerSite) forge() {
	s.t.Log("a user tries to lower and to move a bill")
	check(s.t, s.tool("forged", "condor_qedit", "-forward",
		"CpusProvisioned=1", "MemoryProvisioned=1", "RequestCpus=1", "RequestMemory=1", "JobCurrentStartExecutingDate=undefined",
		"NumJobStarts=0", "EpochWriteDate=1", `EpochAdType="SPAWN"`, "LastJobLeaseRenewal=1", "VacateReasonCode=1008",
		"JobCurrentReconnectAttempt=1", "JobDisconnectedDate=time()", `RemoteHost="slot1@cms1"`))
	for _, edit := range []string{
		"MachineAttrCpus0=1", "MachineAttrMemory0=1", `MachineAttrGsOwner0="juno"`, `MachineAttrMachine0="cms1"`, "MachineAttrTotalMemory0=999999",
		`GsGroup="bes"`, `GlobalJobId="x#1.0#1"`, "JobCurrentStartDate=time()",
		`AllRemoteHosts="slot1@cms1"`, "JobLastStartDate=1", "LastRemoteWallClockTime=0",
	} {
		if s.tool("forged", "condor_qedit", "-forward", edit) == nil {
			s.t.Errorf("the schedd took %s", edit)
		}
	}
}

func (s ledgerSite) interrupt() {
	s.t.Log("one job is evicted to another group's node, one removed, one held, and one loses its shadow")
	check(s.t, errors.Join(
		s.tool("evicted", "condor_qedit", `Requirements=Machine == "cms1"`), s.tool("evicted", "condor_vacate_job"),
		s.tool("removed", "condor_rm"), s.tool("held", "condor_hold")))
	_, id, _ := strings.Cut(s.jobs["shadow"], "#")
	for _, pid := range s.Host("ap2").PIDs("condor_shadow") {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(line), "\x00"+id+"\x00") {
			check(s.t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	s.awaitStarts("evicted", 2)
	s.awaitStarts("shadow", 2)
	check(s.t, s.tool("held", "condor_rm"))
	s.await("the estimate of the run that lost its shadow", func() error {
		return differs(true, len(s.entriesOf("shadow")) > 0)
	})
}

// The one free core of cms1 runs the jobs a second apart: HTCondor itself loses a file that it rotates twice in a second.
func (s ledgerSite) rotateWithAgentAndControllerKilled() {
	s.t.Log("the history rotates while the controller and the agent are killed")
	rotated := func() int {
		files, _ := filepath.Glob(filepath.Join(s.Host("ap1").Dir, "spool", "epoch_history.*"))
		return len(files)
	}
	before := rotated()
	s.KillController()
	s.run("ap1", "short", "jo", "cms1", "arguments = 1\nqueue 8")
	s.await("the third short job", func() error {
		return differs(1, len(s.logged()[strings.TrimSuffix(s.jobs["short"], "0")+"2"]))
	})
	check(s.t, s.Host("ap1").Signal("groupshare", syscall.SIGKILL))
	s.await("a rotation", func() error { return differs(true, rotated() > before) })
	check(s.t, s.StartController(s.t.Context()))
}

func (s ledgerSite) awaitBooks() (entries []api.Entry) {
	s.t.Helper()
	for _, host := range []string{"ap1", "ap2"} {
		s.await(host+"'s queue to empty", func() error {
			jobs, err := s.Host(host).Jobs(s.t.Context(), "true", "ClusterId")
			return errors.Join(err, differs(0, len(jobs)))
		})
	}
	s.await("the ledger to match the event logs", func() error {
		entries = s.entries()
		accruing := ask(s.site, api.GetReport, api.ReportQuery{LedgerQuery: s.period()}).Total.AccruingCPUHours
		estimates := slices.DeleteFunc(slices.Clone(entries), func(e api.Entry) bool { return !e.Estimated })
		logged := s.logged()
		if job, lost := s.jobs["unseen"]; lost {
			logged[job] = logged[job][1:]
		}
		return errors.Join(matchEventLogs(entries, logged), differs(0, accruing), differs(1, len(estimates)))
	})
	return entries
}

func (s ledgerSite) checkBills(entries []api.Entry) {
	if _, err := s.Run(s.t.Context(), lab.Admin, "/bin/grep", "-rqx", "--include=epoch_history*", "MemoryProvisioned = 1", s.Host("ap1").Dir); err != nil {
		s.t.Errorf("the forgery did not reach the epoch history, so it proves nothing: %v", err)
	}
	// The other releases do not say why a job was stopped.
	evicted := "stopped"
	if s.condorIsAtLeast(23, 8) && !s.condorIsAtLeast(24, 3) || s.condorIsAtLeast(25, 4) {
		evicted = "evicted"
	}
	got := map[string][]string{}
	for part, job := range s.jobs {
		for _, e := range entries {
			if seconds := e.End.Sub(e.Start).Seconds(); strings.HasPrefix(e.Job, job+"#") {
				// Before 25.4, a hold and a removal are recorded alike.
				outcome := strings.NewReplacer("removed", "stopped", "held", "stopped").Replace(e.Outcome)
				if e.Outcome == "lost" && seconds == 0 { // its node had not renewed the lease yet
					seconds, e.CPUHours = 3600, 1
				}
				got[part] = append(got[part], fmt.Sprintf("%s on %s, %s, at %v", e.Group, e.Owner, outcome, math.Round(e.CPUHours*3600/seconds)))
			}
		}
	}
	check(s.t, differs(map[string][]string{
		"evicted": {"juno on bes, " + evicted + ", at 1", "juno on cms, completed, at 1"},
		"removed": {"juno on bes, stopped, at 1"},
		"held":    {"juno on bes, stopped, at 1"},
		"forged":  {"juno on bes, completed, at 3"}, // 8000 MB is more than two shares of 3850
		"startd":  {"juno on cms, lost, at 1", "juno on cms, completed, at 1"},
		"shadow":  {"juno on bes, unknown, at 1", "juno on bes, completed, at 1"},
		"schedd":  {"bes on bes, completed, at 1"},
		"short":   {"juno on cms, completed, at 1"},
	}, got))
}

func (s ledgerSite) checkReports(entries []api.Entry) {
	want := map[string]float64{}
	for _, e := range entries {
		if e.Group != e.Owner {
			want[e.Owner] += math.Round(e.CPUHours * 3600)
			want[e.Group] -= math.Round(e.CPUHours * 3600)
		}
	}
	var rows []api.ReportRow
	check(s.t, json.Unmarshal([]byte(s.admin("report", "--from", "-2d", "--format", "json")), &rows))
	got := map[string]float64{}
	for _, row := range rows {
		got[row.Group] = math.Round(row.NetCPUHours * 3600)
	}
	check(s.t, differs(want, got))
	if rows[0].OfferedCoreHours == nil || *rows[0].UnusedCoreHours >= *rows[0].OfferedCoreHours {
		s.t.Errorf("bes offered nothing that was used: %+v", rows[0])
	}
	s.t.Log("\n" + s.admin("report", "--from", "-2d") + s.admin("report", "matrix", "--from", "-2d") + s.admin("report", "runs", "--from", "-2d"))
}
