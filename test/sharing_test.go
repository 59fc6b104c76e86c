package test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

// twoGroups gives bes one guaranteed node and two to lend, and cms one guaranteed node.
const twoGroups = `
site.minimum_share = 0
[groups.bes]
members = ["ann"]
nodes = ["bes[1-3]"]
guarantee = ["bes1"]
ratio = 67
[groups.cms]
members = ["carl"]
nodes = ["cms*"]
guarantee = 1
ratio = 0
`

func twoGroupNodes() []lab.Node { return nodesNamed(2, "bes1", "bes2", "bes3", "cms1") }

var (
	besLends   = map[string]string{"bes1": "reserved", "bes2": "shared", "bes3": "shared", "cms1": "reserved"}
	besRecalls = map[string]string{"bes1": "reserved", "bes2": "reserved", "bes3": "reserved", "cms1": "reserved"}
	cmsBorrows = map[string]int{"cms on cms1": 2, "cms on bes2": 2, "cms on bes3": 2}
)

func TestLendAndRecall(t *testing.T) {
	t.Parallel()
	nodes := twoGroupNodes()
	nodes[2].Static = true
	s := startSite(t, lab.SiteSpec{Site: twoGroups, Spec: lab.Spec{Nodes: nodes, Schedds: []string{"ap1", "ap2"}}})
	submitAsOwner := func(description string) {
		t.Helper()
		_, err := s.Host("ap2").Submit(t.Context(), "ann", description)
		check(t, err)
	}
	early, late, own := s.newGate(), s.newGate(), s.newGate()

	t.Log("a busy group runs on shared nodes, and never on reserved ones")
	guests := s.submit("carl", early.jobs(6))
	s.awaitRunning(cmsBorrows)
	s.submit("carl", late.jobs(8))
	s.await("status to show the loan", func() error {
		var groups []api.GroupStatus
		check(t, json.Unmarshal([]byte(s.admin("status", "--format", "json")), &groups))
		bes, cms := groups[0], groups[1]
		return differs([]int{6, 2, 4, 2, 4, 6, 8}, []int{bes.Owned, bes.Guaranteed, bes.Lent, cms.Owned, cms.Borrowed, cms.Running, cms.Waiting})
	})

	t.Log("in the flood, an owner's job starts on its guaranteed node")
	submitAsOwner(own.jobs(1))
	s.awaitRunning(map[string]int{"bes on bes1": 1, "cms on cms1": 2, "cms on bes2": 2, "cms on bes3": 2})

	t.Log("a backlog recalls nodes: guests finish, and no new one starts")
	submitAsOwner(own.jobs(7))
	s.awaitModes(besRecalls)
	// Nodes hear of a plan before the API shows it.
	s.await("nodes to give the reason", func() error { return differs(true, strings.Contains(s.admin("nodes", "BES2"), "recalled")) })
	early.open()
	s.awaitFinished(guests, 6)
	s.awaitRunning(map[string]int{"bes on bes1": 2, "bes on bes2": 2, "bes on bes3": 2, "cms on cms1": 2})

	t.Log("nodes are lent again, though jobs that can never run stay in the owner's queue")
	submitAsOwner(own.jobs(3, "request_cpus = 64"))
	submitAsOwner(own.jobs(9, `requirements = OpSys == "WINDOWS"`))
	submitAsOwner(own.jobs(9, "hold = true"))
	own.open()
	s.awaitModes(besLends)
	s.awaitRunning(cmsBorrows)
	strays, err := s.Query(t.Context(), []string{"condor_history", "-constraint", `MachineAttrGsOwner0 == "bes" && MachineAttrGsMode0 != "shared"`}, "GlobalJobId")
	check(t, errors.Join(err, differs(nil, strays)))
}

func TestWholeNodeJobStartsUnderAFlood(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{
		Spec: lab.Spec{Nodes: nodesNamed(3, "bes1", "bes2")},
		Site: strings.Replace(twoGroups, "ratio = 67", "ratio = 50", 1) + "[recall]\nroom_after = \"5s\"",
	})
	// Staggered ends keep a node from ever being empty by chance.
	const flood = "seconds = 4 + $(Process) % 3 * 2\narguments = $INT(seconds)\nqueue 500"
	s.submit("carl", flood)
	s.await("guests", func() error { return differs(3, ask(s, api.GetNode, api.NodeName{Node: "bes2"}).GuestCores) })
	s.submit("ann", flood)
	s.await("the owner's own flood", func() error { return differs(3, ask(s, api.GetNode, api.NodeName{Node: "bes1"}).BusyCores) })

	wide := s.submit("ann", "arguments = 1\nrequest_cpus = 3\npriority = -10\nqueue")
	s.awaitFinished(wide, 1)
	for _, group := range ask(s, api.GetStatus, api.None{}).Groups {
		if group.WaitingJobs < 100 {
			t.Errorf("the flood of %s had ebbed to %d jobs", group.Group, group.WaitingJobs)
		}
	}
	restarted, err := s.History(t.Context(), "NumJobStarts != 1", "GlobalJobId")
	check(t, errors.Join(err, differs(nil, restarted)))
}

func TestSiteQuotasRetirementAndDrainWorkAsBefore(t *testing.T) {
	t.Parallel()
	// On partitionable slots HTCondor itself now and then overshoots a quota.
	nodes := twoGroupNodes()
	nodes[2].Static, nodes[3].Static = true, true
	s := startSite(t, lab.SiteSpec{Site: twoGroups, Spec: lab.Spec{Nodes: nodes, Config: map[lab.Role]string{
		lab.Manager: "GROUP_NAMES = bes, cms\nGROUP_QUOTA_bes = 5\nGROUP_QUOTA_cms = 2\nGROUP_ACCEPT_SURPLUS = false",
		lab.Execute: "MAXJOBRETIREMENTTIME = 3600",
	}}})
	own, guests := s.newGate(), s.newGate()
	owners := s.submit("ann", own.jobs(1, "accounting_group = bes"))
	s.awaitRunning(map[string]int{"bes on bes1": 1})

	t.Log("a drain that lets jobs start admits no guest to the reserved node, and another takes over the guarantee")
	s.await("the drain", func() error {
		addresses, err := s.Slots(t.Context(), `Machine == "bes1"`, "MyAddress")
		if err == nil {
			_, err = s.Run(t.Context(), lab.Admin, "condor_drain", "-graceful", "-start", "true", addresses[0][0])
		}
		return err
	})
	s.await("a new guaranteed node", func() error { return differs("guaranteed", ask(s, api.GetNode, api.NodeName{Node: "bes2"}).Role) })
	s.awaitModes(map[string]string{"bes1": "reserved", "bes2": "reserved", "bes3": "shared"})
	s.submit("carl", guests.jobs(1, "accounting_group = cms", `requirements = Machine == "bes1"`))
	s.awaitFinished(s.submit("carl", "accounting_group = cms\narguments = 1\nqueue"), 1)

	t.Log("the quota holds: cms gets two cores of the four open to it")
	s.submit("carl", guests.jobs(6, "accounting_group = cms"))
	quota := map[string]int{"bes on bes1": 1, "cms on cms1": 2}
	s.awaitRunning(quota)
	s.awaitFinished(s.submit("ann", "accounting_group = bes\narguments = 1\nrequirements = Machine == \"bes2\"\nqueue"), 1)
	s.awaitRunning(quota)

	t.Log("the retiring job finishes")
	own.open()
	s.awaitFinished(owners, 1)
}

// BenchmarkDirectiveLatency is the time from a change of ratio until the collector shows it.
func BenchmarkDirectiveLatency(b *testing.B) {
	s := startSite(b, lab.SiteSpec{Site: twoGroups, Spec: lab.Spec{
		Nodes: twoGroupNodes(), Config: map[lab.Role]string{lab.Execute: "UPDATE_INTERVAL = 300"}, // HTCondor's default
	}})
	ratios, modes := []string{"0", "67"}, []string{"reserved", "shared"}
	for i := 0; b.Loop(); i++ {
		s.admin("ratio", "bes", ratios[i%2])
		for shown := [][]string(nil); len(shown) < 2; {
			var err error
			shown, err = s.Slots(b.Context(), `GsOwner == "bes" && Machine != "bes1" && GsMode == "`+modes[i%2]+`"`, "Machine")
			check(b, err)
		}
	}
}
