package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

// These let the ledger's pool route jobs and run parallel ones.
const (
	routerConfig = `
DAEMON_LIST = $(DAEMON_LIST) JOB_ROUTER
JOB_ROUTER_POLLING_PERIOD = 2
JOB_ROUTER_ROUTE_NAMES = here
JOB_ROUTER_ROUTE_here @=end
  UNIVERSE vanilla
  REQUIREMENTS WantRoute =?= true
  SET Requirements Machine == "bes1"
  SET WantRoute false
@end
`
	dedicatedConfig = `
DedicatedScheduler = "DedicatedScheduler@ap1@lab"
STARTD_ATTRS = $(STARTD_ATTRS) DedicatedScheduler
`
)

// runOtherKinds needs an empty queue.
func (s ledgerSite) runOtherKinds() {
	s.t.Log("a job is routed, one is parallel, one has no group, one has common input, and one is held again and again")
	gate, ap, before := s.newGate(), s.Host("ap1"), len(s.entries())
	const otherLog = "log = other.log\n" // their events name no node
	s.run("ap1", "routed", s.daemonUser(), "nowhere", otherLog+"+WantRoute = true\narguments = 2\nqueue")
	s.run("ap1", "parallel", "cy", "", otherLog+"universe = parallel\nmachine_count = 2\nrequest_cpus = 1\nrequest_memory = 17000\narguments = 4\n"+
		"requirements = Machine == \"bes1\" || Machine == \"cms3\"\nqueue")
	s.run("ap1", "held again", "jo", "cms2", gate.jobs(1))
	s.run("ap1", "no group", "stranger", "cms1", gate.jobs(1))
	want := []string{
		" on bes1 of bes, completed",                                     // the routed job's copy
		"cms on bes1 of bes, completed", "cms on cms3 of cms, completed", // the parallel job
		"juno on cms2 of cms, stopped", "juno on cms2 of cms, stopped", "juno on cms2 of cms, completed",
		" on cms1 of cms, completed",
	}
	common := s.condorIsAtLeast(25, 14)
	if common {
		s.run("ap1", "common", "jo", "bes1", "should_transfer_files = yes\ntransfer_common_input = /etc/hostname\nrequest_disk = 10M\narguments = 1\nqueue")
		want = append(want, "juno on bes1 of bes, completed")
	}
	for n := 1; n <= 2; n++ {
		s.awaitStarts("held again", n)
		check(s.t, s.tool("held again", "condor_hold"))
		s.await("the hold's record", func() error { return differs(n, len(s.entriesOf("held again"))) })
		// The record comes before the shadow ends, and until then the schedd may overlook a release.
		s.await("the held job to leave its node", func() error {
			jobs, err := ap.Jobs(s.t.Context(), "JobStatus == 5", "CurrentHosts")
			return errors.Join(err, differs([][]string{{"0"}}, jobs))
		})
		check(s.t, s.tool("held again", "condor_release"))
	}
	s.awaitStarts("held again", 3)
	s.awaitStarts("no group", 1)
	_, id, _ := strings.Cut(s.jobs["no group"], "#")
	_, err := ap.Run(s.t.Context(), "stranger", "condor_qedit", "-forward", id, `AcctGroup="juno"`)
	check(s.t, err)
	if _, err := ap.Run(s.t.Context(), "stranger", "condor_qedit", "-forward", id, `AccountingGroup="bes.stranger"`); err == nil {
		s.t.Error("the schedd let a user edit AccountingGroup")
	}
	gate.open()

	slices.Sort(want)
	booked := func() error {
		var got []string
		for _, e := range s.entries()[before:] {
			got = append(got, fmt.Sprintf("%s on %s of %s, %s", e.Group, e.Node, e.Owner, strings.Replace(e.Outcome, "held", "stopped", 1)))
		}
		slices.Sort(got)
		return differs(want, got)
	}
	s.await("each run, once", func() error {
		jobs, err := ap.Jobs(s.t.Context(), "true", "ClusterId")
		return errors.Join(err, differs(0, len(jobs)), booked())
	})
	if common {
		// The schedd gives up a data slot only if it had no other claim on the node when the slot's last job ended.
		_, err := s.Host("bes1").Run(s.t.Context(), lab.Admin, "condor_vacate", "-fast")
		check(s.t, err)
		s.await("the record of the common input's shadow", func() error {
			_, err := ap.Run(s.t.Context(), "jo", "/bin/grep", "-rqs", "--include=epoch_history*", `^\*\*\* EPOCH .* ProcId=-1000`, ap.Dir)
			return err
		})
	}

	s.t.Log("importing the spools as they lie changes nothing")
	if out := s.admin("import", "--format", "csv", filepath.Join(ap.Dir, "spool"), filepath.Join(s.Host("ap2").Dir, "spool")); !strings.Contains(out, "\n0,0,") {
		s.t.Errorf("import:\n%s", out)
	}
	check(s.t, booked())
}

// daemonUser is the only one whose jobs a router that is not root will take.
func (s ledgerSite) daemonUser() string {
	name, err := s.Run(s.t.Context(), lab.Admin, "/usr/bin/id", "-un")
	check(s.t, err)
	return strings.TrimSpace(name)
}

// restoreWithoutHistory takes a backup that is older than ap2's first record.
func (s ledgerSite) restoreWithoutHistory(backup string) {
	s.t.Log("runs that neither the backup nor the history has are a gap")
	check(s.t, differs(1, len(ask(s.site, api.ListGaps, api.GapQuery{}))))
	lost := s.entriesOf("gpu")[0]
	s.StopController()
	files, _ := filepath.Glob(filepath.Join(s.Host("ap2").Dir, "spool", "epoch_history*"))
	for _, file := range files {
		check(s.t, os.Remove(file))
	}
	s.admin("restore", backup)
	check(s.t, s.StartController(s.t.Context()))
	shown := func(reason string) error {
		gaps := ask(s.site, api.ListGaps, api.GapQuery{})
		if slices.ContainsFunc(gaps, func(g api.Gap) bool {
			return g.Host == "ap2" && strings.Contains(g.Reason, reason) && g.From.Before(lost.End) && !g.Until.Before(lost.End)
		}) {
			return nil
		}
		return fmt.Errorf("the gaps are %+v", gaps)
	}
	check(s.t, shown("the store was restored"))
	s.await("the agent's word", func() error { return shown("no longer has") })
}
