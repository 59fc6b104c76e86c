package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"groupshare/internal/htcondor"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/lab"
	"groupshare/internal/pool"
)

func split(owner string, lent, total int) pool.Directive {
	d := shared(owner)
	d.LentCPUs, d.UnlimitedCPUs = lent, total-lent
	return d
}

// awaitOnly waits until so many of the jobs run, and the negotiator has since refused the others.
func (s *site) awaitOnly(jobs string, running int) {
	s.t.Helper()
	s.awaitJobs(jobs+" && JobStatus == 2", times(running, "1"), "NumShadowStarts")
	// The schedd marks only the first of like jobs.
	rejected := fmt.Sprintf("%s && JobStatus == 1 && LastRejMatchTime > %d", jobs, time.Now().Unix())
	s.await("the refusal of "+jobs, func() error {
		if len(s.jobs(rejected, "ProcId")) == 0 {
			return fmt.Errorf("they are %v", s.jobs(jobs, where))
		}
		return nil
	})
	equal(s.t, times(running, "2 1"), s.jobs(jobs+" && NumShadowStarts > 0", "JobStatus", "NumShadowStarts"))
}

// node reads a node as the controller does.
func (s *site) node(name string) pool.Node {
	s.t.Helper()
	nodes, err := (&htcondor.Tools{Env: s.Env(lab.Admin)}).Nodes(s.t.Context())
	must(s.t, err)
	return nodes[slices.IndexFunc(nodes, func(n pool.Node) bool { return n.Name == name })]
}

// awaitRuns waits until the collector shows so many runs that pick chooses on a node.
func (s *site) awaitRuns(node string, want int, pick func(pool.Run) bool) (runs []pool.Run) {
	s.t.Helper()
	s.await("the runs on "+node, func() error {
		if runs = slices.DeleteFunc(s.node(node).Runs, func(run pool.Run) bool { return !pick(run) }); len(runs) != want {
			return fmt.Errorf("they are %+v", runs)
		}
		return nil
	})
	return runs
}

func anyRun(pool.Run) bool { return true }

// undeclare makes held jobs undeclared, whatever the site's default tier is, and releases them.
func (s *site) undeclare(jobs string) {
	s.t.Helper()
	s.admin("condor_qedit", "-constraint", jobs, "GsUndeclared=true", "GsWalltime=0")
	s.admin("condor_release", "-constraint", jobs)
}

const gpuAndCPUSlots = `
SLOT_TYPE_1 = cpus=2, memory=8000, disk=1/2, GPUs=1
SLOT_TYPE_2 = cpus=1, memory=4000, disk=1/2, GPUs=0
SLOT_TYPE_2_PARTITIONABLE = true
NUM_SLOTS_TYPE_2 = 1`

// No controller runs here, so all of this also holds while it is down.
func TestANodeHoldsGuestsToTheirPart(t *testing.T) {
	t.Parallel()
	s := startSite(t, groups, lab.Spec{
		Nodes: []lab.Node{
			{Name: "part1", CPUs: 6},
			{Name: "gpu1", CPUs: 4, GPUs: 4},
			{Name: "static1", CPUs: 3, Static: true},
			{Name: "reuse1", CPUs: 3},
			{Name: "two1", CPUs: 3, GPUs: 1, Config: gpuAndCPUSlots},
			{Name: "evict1", CPUs: 4, Config: "MAXJOBRETIREMENTTIME = 3600\nWANT_HOLD = true"},
		},
	})
	side := sideBySide(s)
	defer side.wait()
	side.run("an older agent, and then cores, memory and the minimum share", func(s *site) {
		testOlderAgent(s)
		testCaps(s)
	})
	side.run("GPUs, and an earmark", testGPUsAndEarmark)
	side.run("static slots", testStaticSlots)
	side.run("reused claims", testReusedClaims)
	side.run("a GPU node's other slot, and undeclared guests", testCPUSlot)
	side.run("preemptible guests", testEvictions)
}

func testOlderAgent(s *site) {
	older, _, _ := strings.Cut(htcondor.CronLines(shared("bes")), "GsLentCpus")
	s.publishOn("part1", older+"- update:true\n")
	s.awaitSlots("part1", `GsMode =?= "shared"`)
	node := s.node("part1")
	want := shared("bes")
	want.Reclaim = pool.Reclaim{}
	equal(s.t, want, node.Advertised)
	equal(s.t, true, node.Older)
	guest, long := s.submit("bob", "GsTier = short", "request_cpus = 5", on("part1")), s.submit("alice", "GsTier = long", on("part1"))
	s.awaitPlaces(guest, "part1")
	s.awaitRejected(long)
	s.remove(guest + " || " + long)
}

func testCaps(s *site) {
	d := split("bes", 3, 6)
	s.direct("part1", d)
	node := s.node("part1")
	equal(s.t, d, node.Advertised)
	equal(s.t, false, node.Older || node.Indivisible)

	flood := s.submit("bob", on("part1"), "queue 8")
	s.awaitOnly(flood, 3)
	// The owner's jobs with no limit keep to what is reserved.
	long := s.submit("alice", "GsTier = long", on("part1"), "queue 4")
	s.awaitOnly(long, 3)
	s.remove(flood)
	s.awaitSlots("part1", "PartitionableSlot =!= true || Cpus == 3")
	s.awaitOnly(long, 3)
	s.remove(long)

	// Half of the memory is 12000 MB.
	hungry := s.submit("bob", "request_memory = 5000", on("part1"), "queue 3")
	s.awaitOnly(hungry, 2)
	s.remove(hungry)

	d.Guests, d.OpenCPUs = "cms", 1
	s.direct("part1", d)
	s.awaitOnly(s.submit("bob", on("part1"), "queue 3"), 1)
}

func testGPUsAndEarmark(s *site) {
	d := split("bes", 2, 4)
	d.GuestsNeedGPU = true
	s.direct("gpu1", d)
	guests := s.submit("bob", "request_gpus = 2", on("gpu1"), "queue 2")
	s.awaitOnly(guests, 1)
	s.remove(guests)

	d = split("bes", 3, 4)
	d.Earmark = pool.Earmark{
		ForOwner: pool.Resources{CPUs: 3}, Behind: "normal:short", Hold: pool.Resources{CPUs: 4}, HighUsers: "ann", Until: time.Now().Unix() + 3600,
	}
	s.direct("gpu1", d)
	guests, normal := s.submit("bob", on("gpu1"), "queue 2"), s.submit("alice", "GsTier = short", on("gpu1"))
	s.awaitOnly(guests, 1)
	s.awaitPlaces(s.submit("ann", "GsTier = short", on("gpu1")), "gpu1")
	s.awaitRejected(normal)

	d.Earmark.Until = time.Now().Unix() + 2
	s.direct("gpu1", d)
	s.awaitPlaces(guests+" || "+normal, times(3, "gpu1")...)
}

func testStaticSlots(s *site) {
	s.direct("static1", split("bes", 2, 3))
	equal(s.t, false, s.node("static1").Indivisible)
	owners := s.submit("alice", on("static1"))
	s.awaitJobs(owners, []string{"slot1@static1"}, "RemoteHost")
	s.remove(owners)
	s.awaitOnly(s.submit("bob", on("static1"), "queue 3"), 2)
	s.awaitPlaces(s.submit("alice", "GsTier = long", on("static1")), "static1")
}

func testReusedClaims(s *site) {
	s.direct("reuse1", split("bes", 2, 3))
	stream := s.submit("bob", "arguments = 2", on("reuse1"), "queue 200")
	s.await("a claim to be reused", func() error {
		rows, err := s.Slots(s.t.Context(), `Machine == "reuse1" && Activity == "Busy" && JobStart - EnteredCurrentState > 3`, "Name")
		if err == nil && len(rows) != 2 {
			return fmt.Errorf("%d are", len(rows))
		}
		return err
	})
	// The claims would last for 20 minutes.
	s.direct("reuse1", split("bes", 1, 3))
	wide := s.submit("alice", "request_cpus = 2", on("reuse1"))
	s.awaitPlaces(wide, "reuse1")
	s.remove(stream + " || " + wide)

	// carol is in both groups. Her job as a guest must not follow her job as an owner into its slot.
	s.awaitPlaces(s.submit("bob", on("reuse1")), "reuse1")
	asOwner := s.submit("carol", "GsGroup = bes", "arguments = 4", on("reuse1"))
	asGuest := s.submit("carol", "GsGroup = juno", on("reuse1"))
	s.history(asOwner, 1)
	s.awaitRejected(asGuest)
	equal(s.t, []string{"0"}, s.jobs(asGuest, "NumJobStarts"))
}

func testCPUSlot(s *site) {
	d := shared("bes")
	d.GuestsNeedGPU = true
	s.direct("two1", d)
	node := s.node("two1")
	equal(s.t, true, node.Indivisible)
	equal(s.t, pool.Resources{CPUs: 1, MemoryMB: 4000}, node.WithoutGPU)
	guests := s.submit("bob", "hold = true", on("two1"), "queue 2")
	s.undeclare(guests)
	s.awaitOnly(guests, 1)
	s.remove(guests + " && JobStatus == 1")

	run := s.awaitRuns("two1", 1, anyRun)[0]
	equal(s.t, true, run.Undeclared)
	d.Evict, d.EvictStartedBy = pool.Names(run.ID), run.Start.Unix()
	s.direct("two1", d)
	s.awaitPlaces(guests, "idle")
	// It stays at home now, unless it has none.
	s.awaitRejected(guests)
	waiting, err := (&htcondor.Tools{Env: s.Env(lab.Admin)}).Waiting(s.t.Context(), htcondor.Schedd{})
	must(s.t, err)
	equal(s.t, true, slices.ContainsFunc(waiting, func(w pool.Waiting) bool { return w.Homebound() && !w.Preemptible }))
	d.Homeless = "juno"
	s.direct("two1", d)
	s.awaitRuns("two1", 1, func(again pool.Run) bool { return again.Start.After(run.Start) })
}

func testEvictions(s *site) {
	d := split("bes", 1, 4)
	d.PreemptibleUntil = time.Now().Unix() + 3600
	s.direct("evict1", d)
	firm := s.submit("bob", on("evict1"), "queue 2")
	s.awaitOnly(firm, 1)
	const transfers = "GsPreemptible = true\nshould_transfer_files = yes"
	saves := s.submit("carol", "GsGroup = juno", "GsTier = long", on("evict1"), transfers, "when_to_transfer_output = ON_EXIT_OR_EVICT",
		s.script("saves", `[ -f state ] && exit $(cat state); trap 'echo 7 >state; exit' TERM; touch `+s.Work+`/saving; while :; do sleep 0.2; done`))
	steps := s.submit("bob", on("evict1"), transfers, "checkpoint_exit_code = 85",
		s.script("steps", `[ -f `+s.Work+`/stop ] && exit $(cat step); [ -f step ] && exec sleep 3600; sleep 2; echo 9 >step; exit 85`))
	stubborn := s.submitStubborn("stubborn", "GsPreemptible = true", on("evict1"))
	s.lastSign(stubborn)
	s.awaitFile("saving")
	s.awaitRuns("evict1", 1, func(run pool.Run) bool { return run.Preemptible && run.Checkpoint.After(run.Start) })

	// These two come back, and end at once with what they saved.
	must(s.t, s.WriteFile(s.Work+"/stop", "", 0o644))
	for _, run := range s.awaitRuns("evict1", 2, func(run pool.Run) bool { return run.User == "carol" || !run.Checkpoint.IsZero() }) {
		d.Evict, d.EvictStartedBy = pool.NamesOf(append(d.Evict.List(), run.ID)...), max(d.EvictStartedBy, run.Start.Unix())
	}
	s.direct("evict1", d)
	equal(s.t, []string{"7 2 0"}, s.history(saves, 1, "ExitCode", "NumJobStarts", "NumHolds ?: 0"))
	equal(s.t, []string{"9 2 0"}, s.history(steps, 1, "ExitCode", "NumJobStarts", "NumHolds ?: 0"))
	equal(s.t, []string{"evict1 1"}, s.jobs(stubborn.constraint, where, "NumShadowStarts"))

	d.PreemptibleUntil = time.Now().Unix() + 3
	s.direct("evict1", d)
	s.checkStopped(stubborn, func(history.Run) int64 { return d.PreemptibleUntil })
	s.awaitRejected(stubborn.constraint)
	// HTCondor 23 does not say why it evicted a job.
	equal(s.t, []string{"true 0"}, s.jobs(stubborn.constraint, "member(VacateReasonCode ?: 0, {1011, 1005, 0})", "NumHolds ?: 0"))
	equal(s.t, []string{"1"}, s.jobs(firm+" && JobStatus == 2", "NumShadowStarts"))
}

func (s *site) awaitFile(name string) {
	s.t.Helper()
	s.await(name, func() error {
		_, err := os.Stat(filepath.Join(s.Work, name))
		return err
	})
}
