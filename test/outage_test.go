package test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

// pastTheHold is long enough for a recall to end, if anything were to end it.
const pastTheHold = 8 * time.Second

func TestControllerDown(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{Site: twoGroups, Spec: lab.Spec{Nodes: twoGroupNodes()}})
	before := s.modeHistory()
	s.KillController()

	t.Log("a node keeps its directive across a reboot")
	check(t, s.Host("bes1").Kill())
	check(t, s.Host("bes1").Start(t.Context()))
	s.awaitModes(besLends)

	t.Log("jobs are submitted and run under the same rules")
	g := s.newGate()
	if _, err := s.Submit(t.Context(), "carl", g.jobs(1, "accounting_group = bes")); err == nil || !strings.Contains(err.Error(), "The groups of carl are: cms") {
		t.Errorf("a false group: got %v", err)
	}
	guests := s.submit("carl", g.jobs(8))
	s.awaitRunning(cmsBorrows)
	s.submit("ann", g.jobs(1))
	s.awaitRunning(map[string]int{"bes on bes1": 1, "cms on cms1": 2, "cms on bes2": 2, "cms on bes3": 2})

	t.Log("after a restart no node changes mode")
	check(t, s.StartController(t.Context()))
	s.awaitCyclesFor(4 * time.Second)
	check(t, differs(before, s.modeHistory()))

	t.Log("a second server on the same store is refused")
	if _, err := s.Groupshare(t.Context(), "serve"); err == nil || !strings.Contains(err.Error(), "another groupshare process has it open") {
		t.Errorf("a second serve: got %v", err)
	}

	t.Log("a backup was made unasked, and restoring it takes back no later decision")
	backups, err := filepath.Glob(filepath.Join(filepath.Dir(s.StoreFile), "backups", "*.db"))
	check(t, errors.Join(err, differs(false, len(backups) == 0 || ask(s, api.GetStatus, api.None{}).Backups.Last.IsZero())))
	s.admin("compact")
	s.admin("ratio", "bes", "0")
	s.awaitModes(besRecalls)
	s.KillController()
	s.admin("restore", backups[0])
	check(t, s.StartController(t.Context()))
	s.awaitCyclesFor(2 * time.Second)
	s.awaitModes(besRecalls)

	t.Log("with the store lost, nodes keep their directives until the admin confirms")
	s.KillController()
	check(t, os.Remove(s.StoreFile))
	check(t, s.StartController(t.Context()))
	s.awaitStatusSays("the old store seems lost")
	s.KillController()
	s.admin("restore", backups[0])
	check(t, s.StartController(t.Context()))
	s.awaitStatusSays("bes[2-3]: now reserved, and would be shared")
	s.awaitCyclesFor(2 * time.Second)
	s.awaitModes(besRecalls)
	s.admin("confirm-store", "--why", "bes lends again")
	s.awaitModes(besLends)

	g.open()
	s.awaitFinished(guests, 8)
}

func TestSourcesDown(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{Site: twoGroups, Spec: lab.Spec{Nodes: twoGroupNodes()}})
	s.submit("ann", s.newGate().jobs(12))
	s.awaitRunning(map[string]int{"bes on bes1": 2, "bes on bes2": 2, "bes on bes3": 2})
	s.awaitModes(besRecalls)
	// Nodes hear of a plan before the API shows it.
	s.await("the API to show the recall", func() error { return differs(0, ask(s, api.GetStatus, api.None{}).Groups[0].Shared) })
	before := s.modeHistory()

	for _, source := range []struct{ host, warning string }{{"manager", "the collector is stale"}, {"ap1", "schedd ap1@lab is stale"}} {
		t.Log("with", source.host, "stopped, the plan holds and status says so")
		check(t, s.Host(source.host).Stop(t.Context()))
		s.awaitStatusSays(source.warning)
		s.awaitCyclesFor(pastTheHold)
		check(t, s.Host(source.host).Start(t.Context()))
		s.await("fresh data", func() error { return differs([]string{}, ask(s, api.GetStatus, api.None{}).Warnings) })
		check(t, differs(before, s.modeHistory()))
	}

	t.Log("a guaranteed node that loses power is replaced, and takes its place again")
	_, err := s.Run(t.Context(), "ann", "condor_rm", "ann")
	check(t, err)
	s.awaitModes(besLends)
	check(t, s.Reload(t.Context(), `server.gone_after = "5s"`))
	check(t, s.Host("bes1").Kill())
	s.awaitModes(map[string]string{"bes2": "reserved", "bes3": "shared"})
	s.awaitStatusSays("bes1: it is absent")
	// On a busy machine, the other nodes too may be silent for five seconds.
	s.await("the whole guarantee", func() error { return differs(2, ask(s, api.GetStatus, api.None{}).Groups[0].Guaranteed) })
	check(t, s.Host("bes1").Start(t.Context()))
	s.awaitModes(besLends)
}
