package policy

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"groupshare/internal/lab"
	"groupshare/internal/pool"
)

func TestPlacement(t *testing.T) {
	t.Parallel()
	s := startSite(t, groups, lab.Spec{Nodes: []lab.Node{{Name: "bes1"}, {Name: "bes2"}, {Name: "juno1"}, {Name: "juno2"}, {Name: "juno3"}}})
	filler := reserved("juno")
	filler.GuestWalltime = 3 * 3600
	for node, d := range map[string]pool.Directive{"bes1": shared("bes"), "bes2": reserved("bes"), "juno1": filler, "juno2": shared("juno"), "juno3": shared("juno")} {
		s.direct(node, d)
	}
	times := func(n int, node string) []string { return slices.Repeat([]string{node}, n) }

	// A group fills its reserved node, then its lent one.
	s.awaitPlaces(s.submit("alice", "GsTier = veryshort", "queue 4"), times(4, "bes2")...)
	s.awaitPlaces(s.submit("alice", "GsTier = veryshort", "queue 2"), times(2, "bes1")...)

	// Like jobs stay one request to the negotiator.
	equal(t, 1, len(slices.Compact(s.jobs("true", "AutoClusterId"))))

	// Then it borrows: one node after the other, and a guaranteed node last.
	next := s.submit("ann", "GsTier = veryshort", "queue 4")
	s.awaitJobs(next, slices.Concat(times(2, "bes1"), times(2, "lent")), fmt.Sprintf(`replace("juno[23]", %s, "lent") ?: %[1]s`, "("+where+")"))
	s.awaitJobs(s.submit("carol", "GsTier = veryshort", "queue 2"), times(2, "2"), "JobStatus")
	borrowed := s.jobs(`regexp("@juno", RemoteHost)`, where)
	equal(t, times(4, borrowed[0]), borrowed)

	s.submit("alice", "queue 5")
	s.awaitJobs("JobStatus == 1", []string{"short true"}, "GsTier", "LastRejMatchTime > 0")
	s.awaitPlaces(s.submit("alice", "GsTier = veryshort"), "juno1")
}

// Each case is a job that one rule keeps off the node, and a neighbour that the node starts.
func TestDirectivesSteerANode(t *testing.T) {
	t.Parallel()
	s := startSite(t, groups, lab.Spec{Nodes: []lab.Node{{Name: "n1", CPUs: 16, GPUs: 1}}})
	hour := time.Now().Unix() + 3600
	with := func(d pool.Directive, change func(*pool.Directive)) pool.Directive {
		change(&d)
		return d
	}
	type job []string
	for _, c := range []struct {
		name             string
		directive        pool.Directive
		refused, started job
	}{
		{"reserved", reserved("bes"), job{"bob"}, job{"alice", "GsTier = long"}},
		{"lent", shared("bes"), job{"alice", "GsTier = long"}, job{"bob"}},
		{"renamed", with(reserved("tau"), func(d *pool.Directive) { d.Formerly = "bes" }), job{"bob"}, job{"alice"}},
		{"planned return", with(shared("bes"), func(d *pool.Directive) { d.LendUntil = hour }), job{"bob"}, job{"bob", "GsWalltime = 600"}},
		{"GPUs", with(shared("bes"), func(d *pool.Directive) { d.GuestsNeedGPU = true }), job{"bob"}, job{"bob", "request_gpus = 1"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := s.in(t)
			s.direct("n1", c.directive)
			refused, started := s.submit(c.refused[0], c.refused[1:]...), s.submit(c.started[0], c.started[1:]...)
			s.awaitPlaces(started, "n1")
			s.awaitRejected(refused)
			s.admin("condor_rm", "-constraint", refused)
		})
	}
	// No change of directive has stopped a job.
	s.awaitJobs("true", slices.Repeat([]string{"n1 1"}, 5), where, "NumShadowStarts")
}
