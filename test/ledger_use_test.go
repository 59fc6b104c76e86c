package test

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

const scoredGroups = `
site.minimum_share = 0
accounting = {score_attribute = "HEPscore", apel_site = "LAB"}
scores = [{nodes = ["cms1"], per_core = 20}]
groups.bes = {members = ["ann"], nodes = ["bes1"], guarantee = 1}
groups.cms = {nodes = ["cms1"], guarantee = 0, ratio = 100}
groups.juno = {members = ["jo"], vo = "juno"}
`

// busyScript uses a little over 2 s of user time, however loaded the machine is, and then waits for a gate.
const busyScript = `#!/bin/bash
while read -r -a stat < /proc/$$/stat; ((stat[13] < 210)); do for ((i = 0; i < 20000; i++)); do :; done; done
exec /usr/bin/flock -s "$1" /bin/true
`

// With no cgroups, HTCondor samples a job's CPU time.
const promptUsage = "PID_SNAPSHOT_INTERVAL = 1\nSTARTER_INITIAL_UPDATE_INTERVAL = 1\nSTARTER_UPDATE_INTERVAL = 1\nSHADOW_QUEUE_UPDATE_INTERVAL = 1"

func TestLedgerKnowsCPUTimeScoresAndLostWork(t *testing.T) {
	t.Parallel()
	s := ledgerSite{began: time.Now(), jobs: map[string]string{}, site: startSite(t, lab.SiteSpec{Site: scoredGroups, Spec: lab.Spec{
		Nodes:  []lab.Node{{Name: "bes1", CPUs: 2, Config: "HEPscore = 21.0 / 2\nSTARTD_ATTRS = $(STARTD_ATTRS) HEPscore"}, {Name: "cms1", CPUs: 1}},
		Config: map[lab.Role]string{lab.Access: promptUsage, lab.Execute: promptUsage},
	}})}
	gate, script := s.newGate(), filepath.Join(s.Work, "busy")
	check(t, s.WriteFile(script, busyScript, 0o755))
	awaitUsed := func(seconds int) {
		s.await("the busy job to have used its CPU time", func() error {
			jobs, err := s.Host("ap1").Jobs(t.Context(), fmt.Sprint("CumulativeRemoteUserCpu >= ", seconds), "ClusterId")
			return errors.Join(err, differs(1, len(jobs)))
		})
	}
	s.admin("terms", "bes", "--preemptible", "on")
	s.run("ap1", "sleeping", "ann", "bes1", gate.jobs(1))
	s.run("ap1", "busy", "jo", "bes1", fmt.Sprintf("executable = %s\narguments = %s\nGsPreemptible = true\nGsTier = short\nqueue", script, gate.lock.Name()))
	awaitUsed(2)
	s.awaitRunning(map[string]int{"bes on bes1": 1, "juno on bes1": 1})
	if s.tool("busy", "condor_qedit", "-forward", "MachineAttrGsScore0=100") == nil {
		t.Error("the schedd let a user edit the score")
	}

	t.Log("the owner reclaims the busy job's core, and it runs again on the other node")
	check(t, s.tool("busy", "condor_qedit", `Requirements=Machine == "cms1"`))
	s.run("ap1", "owner", "ann", "bes1", gate.jobs(1))
	awaitUsed(4)
	gate.open()
	var busy, sleeping []api.Entry
	s.await("the records", func() error {
		busy, sleeping = s.entriesOf("busy"), s.entriesOf("sleeping")
		return differs([]string{"reclaimed", "completed", "completed"}, api.List(append(busy, sleeping...), func(e api.Entry) string { return e.Outcome }))
	})

	// HTCondor counts whole seconds. The second run would have 4 if it included the first.
	for i, want := range []struct{ least, most, score, billed float64 }{{2, 3, 10.5, 0}, {2, 3, 20, 1}, {0, 0, 10.5, 1}} {
		e := append(busy, sleeping...)[i]
		wall, used := e.End.Sub(e.Start).Seconds(), math.Round(3600**e.CPUTimeHours)
		if used < want.least || used > want.most || math.Abs(*e.EfficiencyPercent-100*used/wall) > 0.01 {
			t.Errorf("%s on %s used %v s of CPU in %v s, at %v%%", e.User, e.Node, used, wall, *e.EfficiencyPercent)
		}
		check(t, differs([]float64{want.score * wall, want.billed * wall, (1 - want.billed) * wall},
			[]float64{math.Round(36000**e.HEPscoreHours) / 10, math.Round(3600 * e.CPUHours), math.Round(3600 * e.LostCPUHours)}))
	}
	check(t, differs("node,owner,cores,per_core\nbes1,bes,2,10.5\ncms1,cms,1,20\n", s.admin("report", "scores", "--format", "csv")))
	if message := s.admin("report", "apel", "--month", busy[1].End.UTC().Format("2006-01")); !strings.Contains(message, "\nVO: juno\n") {
		t.Errorf("the message for APEL:\n%s", message)
	}
	t.Log("\n" + s.admin("report", "--from", "-2d") + s.admin("report", "runs", "--from", "-2d"))
}
