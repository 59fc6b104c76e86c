package plan

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/internal/pool"
)

func TestDivision(t *testing.T) {
	for _, c := range []struct {
		name, guarantee string
		ratio, minimum  int
		want            string
	}{
		{"a count", "2", 100, 0, "g4 g4 l4 l4 l4"},
		{"a share rounds up to a core", `"21%"`, 100, 0, "g4 g1l3 l4 l4 l4"},
		{"named nodes", `["bes[3,5]"]`, 100, 0, "l4 l4 g4 l4 g4"},
		{"a ratio rounds down to a core", "1", 59, 0, "g4 k4 k1l3 l4 l4"},
		{"the minimum share is part of the ratio", "1", 60, 15, "g4 k4 l4 l4 l1m3"},
		{"the minimum share wins over the ratio", "1", 0, 40, "g4 k4 k4 m4 m4"},
		{"the guarantee wins over the minimum share", "4", 0, 40, "g4 g4 g4 g4 m4"},
		{"a guarantee beyond the nodes", "9", 100, 20, "g4 g4 g4 g4 g4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t, "guarantee = "+c.guarantee).with("bes[1-5]")
			s.Config.Site.MinimumShare = c.minimum
			s.Terms["bes"] = Terms{Ratio: c.ratio}
			s.plan().expectCores(c.want)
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

func TestAGroupOfOneNodeLends(t *testing.T) {
	s := newSite(t, `guarantee = "20%"`).add("bes1", cores(128), "cpu")
	s.Terms["bes"] = Terms{Ratio: 50}
	s.plan().expectCores("g26k38l64")
	s.expectStarts(job("juno", "short", 1), "64")
	s.expectStarts(job("bes", "short", 1), "128")
	s.expectStarts(job("bes", "long", 1), "64")

	// Half the memory goes with half the cores.
	hungry := job("juno", "short", 1)
	hungry.Size.MemoryMB = 16000
	s.expectStarts(hungry, "4")
}

func TestUnlikeNodesLendTheSameWhateverCameBefore(t *testing.T) {
	s := newSite(t, `guarantee = "20%"`).add("bes[1-3]", cores(64), "cpu").add("bes4", cores(256), "cpu")
	for _, before := range []int{0, 30, 100} {
		s.Terms["bes"] = Terms{Ratio: before}
		s.plan().Terms["bes"] = Terms{Ratio: 80}
		s.plan().expectCores("l64 l64 l64 g90l166")
	}
}

func TestAGuaranteeInCoresOrGPUs(t *testing.T) {
	s := newSite(t, "").add("bes[1-2]", cores(64), "cpu").add("bes3", pool.Resources{CPUs: 32, MemoryMB: 32000, GPUs: 4}, "gpu")
	s.Config.Groups["bes"].Guarantee = conf.Guarantee{Cores: 70}
	s.plan().expectCores("g64 g6l58 g32")
	s.Config.Groups["bes"].Guarantee = conf.Guarantee{GPUs: 1}
	s.plan().expectCores("l64 l64 g8l24")
	guest := job("juno", "short", 1)
	guest.Size.GPUs = 1
	s.expectStarts(guest, "0 0 3")
}

func TestAClassMayHaveARatioOfItsOwn(t *testing.T) {
	s := newSite(t, "guarantee = 0").with("bes1").add("bes2", cores(4), "big")
	s.Terms["bes"] = Terms{Ratio: 100, ClassRatios: map[string]int{"big": 25}}
	s.plan().expectCores("l4 k3l1")
}

func TestNodesThatCannotBeSplitAreLentWhole(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*pool.Node)
		want   string
	}{
		"an older agent": {func(n *pool.Node) { n.Older = true }, "g8 k8 l8"},
		"unlike slots":   {func(n *pool.Node) { n.Indivisible = true }, "g8 k8 l8"},
		"static slots":   {func(n *pool.Node) { n.Static, n.Widest = true, cores(2) }, "g6k2 k2l6 l8"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, `guarantee = "20%"`).add("bes[1-3]", cores(8), "cpu")
			for i := range s.Nodes {
				c.change(&s.Nodes[i])
			}
			s.Terms["bes"] = Terms{Ratio: 65}
			s.plan().expectCores(c.want)
		})
	}
}

func TestJobsWithNoGroupGetNoMoreThanTheRatio(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-5]")
	s.Terms["bes"] = Terms{Ratio: 20}
	stray := pool.Job{Size: cores(4)}
	s.queue(stray, 100)
	s.plan().expectStarts(stray, "0 0 0 0 1")
	s.run(stray, "bes5")
	s.plan().after(time.Hour).plan().expectStarts(stray, "0 0 0 0 0")

	s.run(job("bes", "short", 4), "bes1", "bes2", "bes3", "bes4")
	s.queue(job("bes", "short", 4), 1)
	s.plan().expectCores("g4 k4 k4 k4 r4")
}

func TestALostGuaranteedNodeIsReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		lose func(*testPool)
		want string
	}{
		"gone":            {func(s *testPool) { s.node("bes1").Trouble = pool.Gone }, "unhealthy"},
		"out":             {func(s *testPool) { s.Restrictions["bes1"] = pool.Restriction{Mode: pool.Out} }, "cordoned"},
		"draining":        {func(s *testPool) { s.Restrictions["bes1"] = pool.Restriction{Mode: pool.Draining} }, "cordoned"},
		"bars its owner":  {func(s *testPool) { s.Restrictions["bes1"] = pool.Restriction{Barred: "bes"} }, "lent"},
		"soon to be down": {func(s *testPool) { s.Restrictions["bes1"] = pool.Restriction{FinishBy: s.now.Add(time.Hour)} }, "lent"},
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

	want := &Decision{Role: Cordoned, Reason: "disk failed", Directive: pool.Directive{
		Owner: "juno", Mode: pool.Out, UnlimitedTier: "long", Extended: "stretched", Reclaim: pool.Reclaim{LongestWalltime: 3 * 86400},
	}}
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
	s.plan().expectCores("g4 k4 r2l2 l4 - l4 -")

	want := map[string]pool.Usage{
		"bes": {
			Owned: 20, Reserved: 10, Shared: 6, Unavailable: 4, Guaranteed: 4, Recalled: 2,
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

func TestNodesThatRefuseGuestsBearTheGuaranteeAndLendNothing(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-4]")
	s.Config.Site.MinimumShare = 25
	s.Terms["bes"] = Terms{Ratio: 75, Filler: true}
	s.plan().expectCores("g4 l4 l4 m4")
	s.Nodes[2].RefusesGuests, s.Nodes[3].RefusesGuests = true, true
	s.plan().expectCores("l4 m4 g4 k4")
	s.expectAdmits(job("juno", "veryshort", 1), "y y n n")
}
