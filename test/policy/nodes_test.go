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
	s := startSite(t, groups, lab.Spec{
		Nodes: []lab.Node{{Name: "bes1", CPUs: 1}, {Name: "bes2"}, {Name: "juno1", CPUs: 1}, {Name: "juno2", CPUs: 2}, {Name: "juno3", CPUs: 2}},
		Config: map[lab.Role]string{lab.Manager: `
# The site's own rank likes juno1 best, then juno3.
NEGOTIATOR_PRE_JOB_RANK = 1e9 * (Machine == "juno1") + 1e3 * (Machine == "juno3") - 1e5 * Cpus
# As at a real site, a schedd has time to fill a node before the next cycle.
NEGOTIATOR_CYCLE_DELAY = 10`},
	})
	filler := reserved("juno")
	filler.GuestWalltime = 3 * 3600
	s.directAll(map[string]pool.Directive{"bes1": shared("bes"), "bes2": reserved("bes"), "juno1": filler, "juno2": shared("juno"), "juno3": shared("juno")})

	s.awaitPlaces(s.submit("alice", "queue 4"), times(4, "bes2")...)
	// Like jobs stay one request to the negotiator.
	equal(t, 1, len(slices.Compact(s.jobs("true", "AutoClusterId"))))

	must(t, s.Host("manager").Configure("95-quick", "NEGOTIATOR_CYCLE_DELAY = 1"))
	must(t, s.Host("manager").Reconfig())
	s.awaitSlots("bes2", "PartitionableSlot =!= true || Cpus == 0")
	// Its own lent node comes next, then others' one after the other, and a guaranteed one last.
	for _, step := range []struct {
		node string
		free int
	}{{"bes1", 0}, {"juno3", 1}, {"juno3", 0}, {"juno2", 1}, {"juno2", 0}, {"juno1", 0}} {
		s.awaitPlaces(s.submit("alice", "GsTier = veryshort"), step.node)
		s.awaitSlots(step.node, fmt.Sprint("PartitionableSlot =!= true || Cpus == ", step.free))
	}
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
			s.remove(refused)
		})
	}
	// No change of directive has stopped a job.
	s.awaitJobs("true", times(5, "n1 1"), where, "NumShadowStarts")
}

// The lab's nodes report every few seconds, which would hide a release that tells of a directive only then.
func TestADirectiveArrivesWithHTCondorsOwnUpdateInterval(t *testing.T) {
	t.Parallel()
	s := startSite(t, groups, lab.Spec{Nodes: []lab.Node{{Name: "n1", Config: "UPDATE_INTERVAL = 300"}}})
	// The wait gives up before the five minutes are over.
	s.direct("n1", shared("bes"))
}
