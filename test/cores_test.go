package test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

// awaitCores waits until the groups' running jobs hold exactly these cores.
func (s site) awaitCores(want map[string]int) {
	s.t.Helper()
	s.await(fmt.Sprint("the busy cores to be ", want), func() error {
		slots, err := s.Slots(s.t.Context(), `Activity == "Busy"`, `GsGroup ?: "none"`)
		got := map[string]int{}
		for _, slot := range slots {
			got[slot[0]]++
		}
		return errors.Join(err, differs(want, got))
	})
}

// awaitRefusal waits until the negotiator, from now on, has found no node for an idle job of a cluster.
func (s site) awaitRefusal(cluster string) {
	s.t.Helper()
	refused := fmt.Sprintf("JobStatus == 1 && LastRejMatchTime > %d", time.Now().Unix())
	s.await("a job of cluster "+cluster+" to be refused", func() error { return differs(true, s.countJobs(cluster, refused) > 0) })
}

func (s site) countJobs(cluster, constraint string) int {
	s.t.Helper()
	jobs, err := s.Jobs(s.t.Context(), "ClusterId == "+cluster+" && ("+constraint+")", "ProcId")
	check(s.t, err)
	return len(jobs)
}

// wasEvicted leaves out a start that the node refused.
const wasEvicted = "LastVacateTime > 0 && NumJobStarts > 0"

func (s site) removeCluster(cluster string) {
	s.t.Helper()
	_, err := s.Run(s.t.Context(), lab.Admin, "condor_rm", cluster)
	check(s.t, err)
}

func TestLendingByTheCore(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{Spec: lab.Spec{Nodes: nodesNamed(4, "juno1", "juno2", "juno3")}, Site: `
groups.juno = {members = ["jo"], nodes = ["juno[1-3]"], guarantee = 1, ratio = 34}
groups.cms = {members = ["carl"]}
`})
	forever := s.newGate()

	t.Log("a ratio of 50 lends 6 of 12 cores to a flood of guests")
	s.admin("ratio", "juno", "50")
	flood := s.submit("carl", forever.jobs(20))
	s.awaitCores(map[string]int{"cms": 6})
	s.awaitRefusal(flood)
	check(t, differs(6, s.countJobs(flood, "NumShadowStarts > 0")))
	nodes := ask(s, api.ListNodes, api.NodeQuery{}).Nodes
	split := slices.IndexFunc(nodes, func(n api.Node) bool { return n.SharedCores == 2 })
	if split < 0 {
		t.Fatalf("no node is split: %+v", nodes)
	}

	t.Log("the owner's jobs start on the reserved part of the split node, where no guest has to leave")
	own := s.submit("jo", forever.jobs(2, fmt.Sprintf("requirements = Machine == %q", nodes[split].Name)))
	s.awaitCores(map[string]int{"cms": 6, "juno": 2})
	check(t, differs(6, s.countJobs(flood, "NumShadowStarts > 0 && JobStatus == 2")))
	s.removeCluster(flood)
	s.removeCluster(own)

	t.Log("preemptible guests fill all 12 cores")
	s.admin("terms", "juno", "--preemptible", "on")
	guests := s.submit("carl", forever.jobs(12, "GsPreemptible = true"))
	s.await("the cores to be free of the first jobs", func() error { return differs(12, s.countJobs(guests, "JobStatus == 2")) })
	s.awaitCores(map[string]int{"cms": 12})

	t.Log("three jobs of the owner evict exactly three of them")
	began := time.Now()
	own = s.submit("jo", forever.jobs(3))
	s.awaitCores(map[string]int{"cms": 9, "juno": 3})
	t.Logf("they ran after %s", time.Since(began).Round(time.Second))
	s.awaitRefusal(guests)
	check(t, differs(9, s.countJobs(guests, "JobStatus == 2 && LastVacateTime =?= undefined")))
	check(t, differs(3, s.countJobs(guests, "JobStatus == 1 && NumHolds =?= undefined && "+wasEvicted)))
	s.removeCluster(own)
	s.awaitCores(map[string]int{"cms": 12})

	t.Log("with the controller down, the owner has all that it does not lend once the lease lapses")
	check(t, s.Reload(t.Context(), `recall.lease = "8s"`))
	s.await("the nodes to have the short lease", func() error {
		slots, err := s.Slots(t.Context(), "PartitionableSlot && GsPreemptibleUntil < time() + 60", "Machine")
		return errors.Join(err, differs(3, len(slots)))
	})
	s.KillController()
	own = s.submit("jo", forever.jobs(6))
	s.await("the owner's jobs to start", func() error { return differs(6, s.countJobs(own, "JobStatus == 2")) })
	check(t, differs(0, s.countJobs(guests, "NumHolds > 0")))
}

func TestGuestsWithNoLimit(t *testing.T) {
	t.Parallel()
	const loanPeriod = 8 * time.Second
	s := startSite(t, lab.SiteSpec{Spec: lab.Spec{Nodes: append(nodesNamed(2, "bes1", "bes2"), nodesNamed(1, "cms1")...)}, Site: fmt.Sprintf(`
tiers = [{name = "short", limit = %q}, {name = "long"}]
site.minimum_share = 0
recall.caution = 0
groups.bes = {members = ["ann"], nodes = ["bes[1-2]"], guarantee = 0, ratio = 50}
groups.cms = {members = ["carl"], nodes = ["cms1"], guarantee = 1}
`, loanPeriod)})
	early, forever := s.newGate(), s.newGate()

	t.Log("jobs with no group get what is lent, and no other node is lent in its place")
	s.submit("stranger", early.jobs(2))
	s.awaitCores(map[string]int{"none": 2})
	strangers := s.submit("stranger", forever.jobs(4))
	s.awaitCyclesFor(4 * time.Second)
	s.awaitRefusal(strangers)

	t.Log("their node is recalled, and its cores go to the owner")
	own := s.submit("ann", forever.jobs(4))
	s.awaitModes(map[string]string{"bes1": "reserved", "bes2": "reserved"})
	early.open()
	s.awaitCores(map[string]int{"bes": 4})
	s.removeCluster(strangers)
	s.removeCluster(own)

	t.Log("undeclared jobs outlive the longest limit, at home and as guests")
	plain := s.submit("carl", forever.jobs(3))
	s.awaitCores(map[string]int{"cms": 3})
	s.awaitCyclesFor(loanPeriod + 2*time.Second)
	check(t, differs(3, s.countJobs(plain, "JobStatus == 2 && ("+wasEvicted+") =!= true")))

	t.Log("past its loan period, a guest gives way to the owner, and then stays at home")
	own = s.submit("ann", forever.jobs(3))
	s.awaitCores(map[string]int{"bes": 3, "cms": 2})
	s.removeCluster(own)
	s.await("the cores to be lent again", func() error {
		slots, err := s.Slots(t.Context(), `PartitionableSlot && GsOwner == "bes" && GsMode == "shared" && Cpus > 0`, "Machine")
		return errors.Join(err, differs(true, len(slots) > 0))
	})
	s.awaitRefusal(plain)
	check(t, differs(1, s.countJobs(plain, "JobStatus == 1 && NumJobStarts == 1 && NumHolds =?= undefined")))
	check(t, differs(1, s.countJobs(plain, `JobStatus == 2 && MachineAttrGsOwner0 == "cms" && LastVacateTime =?= undefined`)))
}
