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
		Nodes: []lab.Node{
			{Name: "bes1", CPUs: 1}, {Name: "bes2"}, {Name: "bes3", CPUs: 1}, {Name: "besgpu", CPUs: 1, GPUs: 1},
			{Name: "juno1", CPUs: 1}, {Name: "juno2", CPUs: 2}, {Name: "juno3", CPUs: 2},
		},
		Config: map[lab.Role]string{lab.Manager: `
# The site's own rank likes the worst places best, and bes3 a little better than bes2.
NEGOTIATOR_PRE_JOB_RANK = 1e12 * (Machine == "juno1") + 1e9 * (Machine == "besgpu") + 1e3 * (Machine == "juno2") - (Machine == "bes2")
NEGOTIATOR_POST_JOB_RANK = Machine == "bes2"
# As at a real site, a schedd has time to fill a node before the next cycle.
NEGOTIATOR_CYCLE_DELAY = 10`},
	})
	filler := reserved("juno")
	filler.GuestWalltime = 3 * 3600
	s.directAll(map[string]pool.Directive{
		"bes1": shared("bes"), "bes2": reserved("bes"), "bes3": reserved("bes"), "besgpu": reserved("bes"),
		"juno1": filler, "juno2": split("juno", 1, 2), "juno3": shared("juno"),
	})

	first, unmatched := s.submit("alice", "queue 5"), s.submit("alice", on("none"), "queue 3")
	s.awaitPlaces(first, append(times(4, "bes2"), "bes3")...)
	equal(t, []string{"bes3"}, s.jobs(first+" && ProcId == 0", where))
	// Like jobs stay one request to the negotiator.
	s.await("the autoclusters", func() error {
		if ids := slices.Compact(s.jobs(unmatched, "AutoClusterId")); len(ids) != 1 || ids[0] == "undefined" {
			return fmt.Errorf("they are %v", ids)
		}
		return nil
	})

	must(t, s.Host("manager").Configure("95-quick", "NEGOTIATOR_CYCLE_DELAY = 1"))
	must(t, s.Host("manager").Reconfig())
	s.awaitSlots("bes2", "PartitionableSlot =!= true || Cpus == 0")
	// Its own lent node comes next, and then its GPU node. Of others' nodes, a lent one comes first, and a guaranteed one last.
	for _, step := range []struct {
		node string
		free int
	}{{"bes1", 0}, {"besgpu", 0}, {"juno3", 1}, {"juno3", 0}, {"juno2", 1}, {"juno1", 0}} {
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
