package replay

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

func (m *Model) describe() (lines []string) {
	for _, j := range m.jobs {
		k := m.kinds[j.kind]
		lines = append(lines, fmt.Sprintf("%s %s %d cores %v", k.Group, k.Tier, k.Size.CPUs, time.Duration(j.runTime)*time.Second))
	}
	return lines
}

func (m *Model) nodesByOwner() map[string]int {
	count := map[string]int{}
	for _, n := range m.nodes {
		count[n.Owner]++
	}
	return count
}

func TestDerivedPool(t *testing.T) {
	trace := traceOf(
		jobsAt(0, 1, "big", 20, 72), jobsAt(1, 1, "mid", 8, 80), jobsAt(2, 1, "small", 1, 3), jobsAt(100, 1, "", 1, 1),
		jobsAt(500, 1, "big", 0, 1), jobsAt(500, 1, "big", 1, 0))
	model := must(NewModel(trace, Site{Config: configOf(t, ""), CoresPerNode: 8, Groups: 3, Load: 0.5}))(t)
	want := []string{
		"big short 8 cores 72h0m0s", "big short 8 cores 72h0m0s", "big short 4 cores 72h0m0s",
		"mid long 8 cores 80h0m0s", "rest veryshort 1 cores 3h0m0s", "rest veryshort 1 cores 1h0m0s",
	}
	if diff := cmp.Diff(want, model.describe()); diff != "" {
		t.Error(diff)
	}
	// A node takes 8 x 100 x 0.5 = 400 core-hours: big has 1,440, and mid 640.
	if diff := cmp.Diff(map[string]int{"big": 4, "mid": 2, "rest": 1}, model.nodesByOwner()); diff != "" || model.LeftOut != 2 {
		t.Errorf("%d left out, want 2\n%s", model.LeftOut, diff)
	}
}

func TestRequestedTiers(t *testing.T) {
	trace := traceOf(jobsAt(0, 2, "bes", 1, 5), jobsAt(0, 1, "bes", 1, 1), jobsAt(0, 1, "cms", 1, 5))
	trace.Jobs[0].Requested, trace.Jobs[2].Requested, trace.Jobs[3].Requested = time.Hour, 99*time.Hour, time.Hour
	config := configOf(t, fiveEach+`groups.cms.limits.veryshort = "4h"`)
	model := must(NewModel(trace, Site{Config: config, CoresPerNode: 1, Tiers: Requested}))(t)
	want := []string{"bes veryshort 1 cores 3h0m0s", "bes short 1 cores 5h0m0s", "bes long 1 cores 1h0m0s", "cms veryshort 1 cores 4h0m0s"}
	if diff := cmp.Diff(want, model.describe()); diff != "" || model.Stopped != 2 {
		t.Errorf("%d stopped, want 2\n%s", model.Stopped, diff)
	}
}

func TestJobsThatDeclareNothing(t *testing.T) {
	trace := traceOf(jobsAt(0, 1, "bes", 5, 1), jobsAt(0, 1, "bes", 1, 80))
	trace.Jobs[0].Requested = time.Hour
	model := must(NewModel(trace, Site{Config: configOf(t, fiveEach), CoresPerNode: 8, JobCores: 4, Tiers: None}))(t)
	if diff := cmp.Diff([]string{"bes short 4 cores 1h0m0s", "bes short 1 cores 1h0m0s", "bes long 1 cores 80h0m0s"}, model.describe()); diff != "" {
		t.Error(diff)
	}
}

func TestNodesHaveTheSizesThatTheHistoryShows(t *testing.T) {
	var used hostUse
	for _, hours := range [][2]int64{{0, 2}, {1, 3}, {2, 4}} {
		used.add(&history.Run{Start: time.Unix(hours[0]*hour, 0), End: time.Unix(hours[1]*hour+1, 0), Size: pool.Resources{CPUs: 16}})
	}
	trace := traceOf(jobsAt(0, 1, "bes", 1, 1))
	trace.Hosts = []Host{{Name: "bes1.example.org", Cores: 128}, used.host("bes2")}
	config := configOf(t, "groups.bes.nodes = [\"bes[1-3]\"]\ngroups.cms.nodes = [\"cms1\"]")
	model := must(NewModel(trace, Site{Config: config, CoresPerNode: 8, RecordedSizes: true}))(t)
	var sizes []int
	for _, n := range model.PoolNodes() {
		sizes = append(sizes, n.Total.CPUs)
	}
	if diff := cmp.Diff([]int{128, 32, 128, 8}, sizes); diff != "" || !strings.Contains(model.Summary(), "estimated from what ran: 2") {
		t.Errorf("%s\n%s", model.Summary(), diff)
	}
}

func TestGlobsStandForTheHostsSeen(t *testing.T) {
	trace := traceOf(jobsAt(0, 1, "bes", 1, 1))
	site := Site{Config: configOf(t, `groups.bes.nodes = ["bes*", "big[1-2]"]`), CoresPerNode: 1}
	if _, err := NewModel(trace, site); err == nil || !strings.Contains(err.Error(), `"bes*" matches no host`) {
		t.Errorf("with no host seen: %v", err)
	}
	trace.Hosts = []Host{{Name: "bes1.example.org"}, {Name: "big1.example.org"}, {Name: "other"}}
	if got := must(NewModel(trace, site))(t).nodesByOwner()["bes"]; got != 3 {
		t.Errorf("bes has %d nodes, want 3", got)
	}
}

func TestGivenNodesMakeMemoryCount(t *testing.T) {
	trace := traceOf(jobsAt(0, 3, "bes", 1, 1))
	trace.Jobs[0].Size.MemoryMB, trace.Jobs[1].Size.MemoryMB, trace.Jobs[2].Size.MemoryMB = 3000, 3000, 5000
	nodes := []pool.Node{{Name: "bes1", Owner: "bes", Total: pool.Resources{CPUs: 4, MemoryMB: 4000}}}
	model := must(NewModel(trace, Site{Config: configOf(t, fiveEach), Nodes: nodes}))(t)
	if diff := cmp.Diff([]string{"0 bes1 00:00", "1 bes1 01:00"}, startsOf(t, model, Options{Policy: Adaptive})); diff != "" || model.Unfit != 1 {
		t.Errorf("%d unfit, want 1\n%s", model.Unfit, diff)
	}
}

func TestModelsPastTheLimitsAreRefused(t *testing.T) {
	for want, trace := range map[string]*Trace{
		"over 100000 nodes":     traceOf(jobsAt(0, 1, "a", 9999, 9999), jobsAt(1, 1, "a", 1, 1)),
		"the limit is 50000000": traceOf(jobsAt(0, 9, "a", maxCores, 1)),
		"none of the workload":  traceOf(jobsAt(0, 1, "a", 1, 0)),
	} {
		if _, err := NewModel(trace, Site{Config: configOf(t, ""), CoresPerNode: 1, Groups: 1, Load: 1}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
