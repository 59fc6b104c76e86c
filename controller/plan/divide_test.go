package plan

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/pool"
)

func TestDivision(t *testing.T) {
	for _, c := range []struct {
		name, guarantee string
		ratio, minimum  int
		want            string
	}{
		{"a count", "2", 100, 0, "guaranteed guaranteed lent lent lent"},
		{"a share rounds up", `"21%"`, 100, 0, "guaranteed guaranteed lent lent lent"},
		{"named nodes", `["bes[3,5]"]`, 100, 0, "lent lent guaranteed lent guaranteed"},
		{"a ratio rounds down", "1", 59, 0, "guaranteed kept kept lent lent"},
		{"the minimum share is part of the ratio", "1", 60, 20, "guaranteed kept lent lent minimum-share"},
		{"the minimum share wins over the ratio", "1", 0, 40, "guaranteed kept kept minimum-share minimum-share"},
		{"the guarantee wins over the minimum share", "4", 0, 40, "guaranteed guaranteed guaranteed guaranteed minimum-share"},
		{"a guarantee beyond the nodes", "9", 100, 20, "guaranteed guaranteed guaranteed guaranteed guaranteed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t, "guarantee = "+c.guarantee).with("bes[1-5]")
			s.Config.Site.MinimumShare = c.minimum
			s.Terms["bes"] = Terms{Ratio: c.ratio}
			s.plan().expectRoles(c.want)
		})
	}
}

func TestEachClassIsDividedByItself(t *testing.T) {
	gpu := pool.Resources{CPUs: 4, MemoryMB: 4000, GPUs: 1}
	s := newSite(t, "guarantee = 1").with("bes[1-2]").add("bes[3-4]", gpu, "gpu").with("other1")
	s.plan().expectRoles("guaranteed lent guaranteed lent unmanaged")

	guest := job("juno", "short", 1)
	s.expectAdmits(guest, "n y n n y")
	s.Config.Groups["bes"].AnyGuestOnGPUs = true
	s.plan().expectAdmits(guest, "n y n y y")
	s.Config.Groups["bes"].AnyGuestOnGPUs = false
	guest.Size.GPUs = 1
	s.plan().expectAdmits(guest, "n y n y y")
}

func TestRatioCountsCores(t *testing.T) {
	s := newSite(t, "guarantee = 0").with("bes[1-2]").add("bes3", cores(32), "cpu")
	s.Terms["bes"] = Terms{Ratio: 75} // 30 of 40 cores
	s.plan().expectRoles("lent lent kept")
}

func TestALostGuaranteedNodeIsReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		lose func(*site)
		want string
	}{
		"gone":            {func(s *site) { s.node("bes1").Trouble = pool.Gone }, "unhealthy"},
		"out":             {func(s *site) { s.Restrictions["bes1"] = pool.Restriction{Mode: pool.Out} }, "cordoned"},
		"draining":        {func(s *site) { s.Restrictions["bes1"] = pool.Restriction{Mode: pool.Draining} }, "cordoned"},
		"bars its owner":  {func(s *site) { s.Restrictions["bes1"] = pool.Restriction{Barred: "bes"} }, "lent"},
		"soon to be down": {func(s *site) { s.Restrictions["bes1"] = pool.Restriction{FinishBy: s.now.Add(time.Hour)} }, "lent"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, `guarantee = "30%"`).with("bes[1-3]").plan()
			s.run(job("juno", "short", 4), "bes2")
			s.run(job("juno", "veryshort", 4), "bes3")
			c.lose(s)
			s.plan().expectRoles(c.want + " lent guaranteed")
		})
	}
}

func TestANamedNodeTakesItsPlaceBack(t *testing.T) {
	s := newSite(t, `guarantee = ["bes2"]`).with("bes[1-3]")
	s.node("bes2").Trouble = pool.Drained
	s.plan().expectRoles("guaranteed unhealthy lent")
	s.node("bes2").Trouble = ""
	s.plan().expectRoles("lent guaranteed lent")
}

func TestALowerRatioTakesBackWhatIsFreeSoonest(t *testing.T) {
	s := newSite(t, "guarantee = 0").with("bes[1-4]").plan()
	s.run(job("juno", "short", 4), "bes1", "bes4")
	s.run(job("juno", "veryshort", 4), "bes2")
	s.Terms["bes"] = Terms{Ratio: 50}
	s.plan().expectRoles("lent kept kept lent")
}

func TestJobsWithNoLimitDoNotEatIntoWhatIsLent(t *testing.T) {
	s := newSite(t, "guarantee = 0").with("bes[1-4]")
	s.Config.Site.MinimumShare = 25
	s.Terms["bes"] = Terms{Ratio: 50}
	long := job("bes", "long", 4)
	s.run(long, "bes4")
	s.plan().expectRoles("kept lent minimum-share kept")

	s.queue(long, 9)
	s.plan().expectRoles("kept recalled minimum-share kept")
	s.expectAdmits(long, "y y n y")

	s.Waiting = nil
	s.run(long, "bes2")
	s.plan().after(time.Hour).plan().plan().expectRoles("lent kept minimum-share kept")
}

func TestRestrictionsReachTheDirective(t *testing.T) {
	s := newSite(t, "guarantee = 0\nformer_names = [\"old\"]").with("juno[1-3]")
	s.Restrictions["juno1"] = pool.Restriction{Mode: pool.Out, Why: "disk failed"}
	s.Restrictions["juno2"] = pool.Restriction{Barred: "bes"}
	s.Restrictions["juno3"] = pool.Restriction{FinishBy: s.now.Add(day)}
	s.Extended = map[string]pool.Extensions{"juno1": "stretched"}
	s.plan().expectAdmits(job("juno", "veryshort", 1), "n y y")
	s.expectAdmits(job("juno", "short", 1), "n y n")
	s.expectAdmits(job("old", "veryshort", 1), "n n y")

	want := Decision{pool.Directive{Owner: "juno", Mode: pool.Out, UnlimitedTier: "long", Extended: "stretched"}, Cordoned, "disk failed"}
	if diff := cmp.Diff(want, s.result.Nodes[0]); diff != "" {
		t.Error(diff)
	}
}

func TestARenamedGroupKeepsItsPlan(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-3]")
	s.run(job("juno", "short", 4), "bes1", "bes2")
	s.queue(job("bes", "short", 4), 2)
	s.plan().expectRoles("recalled lent guaranteed")

	s.configure("[site]\nminimum_share = 0\n[groups.new]\nnodes = [\"bes*\"]\nguarantee = 1\nformer_names = [\"bes\"]")
	s.Terms["new"], s.Waiting = s.Terms["bes"], nil
	for i := range s.Nodes {
		s.Nodes[i].Owner = "new"
		s.empty(s.Nodes[i].Name)
	}
	s.plan().expectRoles("recalled lent guaranteed")
	s.expectAdmits(job("bes", "long", 1), "y n y")
}

func TestUsage(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-5]").with("juno1").with("other1")
	s.Terms["bes"] = Terms{Ratio: 50}
	s.node("bes5").Trouble = pool.Drained
	s.plan().expectRoles("guaranteed kept lent lent unhealthy lent unmanaged")
	s.run(job("bes", "short", 4), "bes1", "juno1", "other1")
	s.run(job("bes", "short", 3), "bes2")
	s.run(job("juno", "short", 2), "bes3")
	s.run(job("juno", "short", 3), "bes4")
	s.queue(job("bes", "long", 2), 1)
	s.queue(job("bes", "short", 1), 1)
	s.queue(job("bes", "short", 64), 1)
	s.plan().expectRoles("guaranteed kept recalled lent unhealthy lent unmanaged")

	want := map[string]pool.Usage{
		"bes": {
			Owned: 20, Reserved: 12, Shared: 4, Unavailable: 4, Guaranteed: 4, Recalled: 4,
			OwnUse: 7, Lent: 5, IdleReserved: 3, IdleShared: 1,
			Borrowed: 4, Running: 15, Waiting: 3, WaitingJobs: 2, WaitingToBorrow: 1, UnrunnableJobs: 1,
		},
		"juno": {Owned: 4, Shared: 4, Lent: 4, Borrowed: 5, Running: 5},
		"cms":  {},
	}
	if diff := cmp.Diff(want, s.result.Usage); diff != "" {
		t.Error(diff)
	}
}
