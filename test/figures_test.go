package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab"
	"groupshare/internal/lab/browser"
	"groupshare/internal/pool"
)

const backfillSlot = `
SLOT_TYPE_2 = 100%
SLOT_TYPE_2_PARTITIONABLE = true
SLOT_TYPE_2_BACKFILL = true
NUM_SLOTS_TYPE_2 = 1
SLOT_TYPE_1_START = $(START) && TARGET.WantBackfill =!= true
SLOT_TYPE_2_START = TARGET.WantBackfill =?= true
`

// figures are what HTCondor and we must agree on.
type figures struct {
	// Busy is cores by node; Running and Waiting are cores by group.
	Busy, GPUs, Running, Waiting map[string]int
	IdleJobs                     int
}

func newFigures() figures {
	return figures{Busy: map[string]int{}, GPUs: map[string]int{}, Running: map[string]int{}, Waiting: map[string]int{}}
}

func add(sums map[string]int, key string, n int) {
	if n != 0 {
		sums[key] += n
	}
}

func (s site) figuresOfHTCondor() figures {
	f, group := newFigures(), fmt.Sprintf("GsGroup ?: %q", pool.NoGroup)
	sum := func(sums map[string]int) func([][]string, error) {
		return func(rows [][]string, err error) {
			check(s.t, err)
			for _, row := range rows {
				n, err := strconv.Atoi(row[1])
				check(s.t, err)
				add(sums, row[0], n)
			}
		}
	}
	sum(f.Busy)(s.Slots(s.t.Context(), `Activity == "Busy"`, "Machine", "Cpus"))
	sum(f.GPUs)(s.Slots(s.t.Context(), "SlotID == 1 && DynamicSlot =!= true", "Machine", "int(TotalGPUs ?: 0)"))
	sum(f.Running)(s.Jobs(s.t.Context(), "JobStatus == 2", group, "RequestCpus"))
	sum(f.Waiting)(s.Jobs(s.t.Context(), "JobStatus == 1 && Hopeless =!= true", group, "RequestCpus"))
	idle, err := s.Jobs(s.t.Context(), "JobStatus == 1", "ProcId")
	check(s.t, err)
	f.IdleJobs = len(idle)
	return f
}

func (s site) figuresOfOurCommands() figures {
	f := newFigures()
	var groups []api.GroupStatus
	var nodes []api.Node
	check(s.t, json.Unmarshal([]byte(s.admin("status", "--format", "json")), &groups))
	check(s.t, json.Unmarshal([]byte(s.admin("nodes", "--format", "json")), &nodes))
	for _, g := range groups {
		add(f.Running, g.Group, g.Running)
		add(f.Waiting, g.Group, g.Waiting)
		f.IdleJobs += g.WaitingJobs + g.UnrunnableJobs
	}
	for _, n := range nodes {
		add(f.Busy, n.Name, n.BusyCores)
		add(f.GPUs, n.Name, n.GPUs)
	}
	return f
}

func (s site) awaitMetrics(lines ...string) {
	s.t.Helper()
	s.await("the metrics", func() error {
		answer, err := http.Get(s.URL + "/metrics")
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		text, err := io.ReadAll(answer.Body)
		for _, line := range lines {
			if !strings.Contains(string(text), "\ngroupshare_"+line+"\n") {
				err = errors.Join(err, fmt.Errorf("they lack %s", line))
			}
		}
		return err
	})
}

func TestFiguresAgreeWithHTCondor(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{
		Spec: lab.Spec{Nodes: []lab.Node{{Name: "bes1"}, {Name: "bes2", Config: backfillSlot}, {Name: "cms1", GPUs: 2}, {Name: "cms2"}, {Name: "cms3"}}},
		Site: `
site.minimum_share = 0
groups.bes = {members = ["ann"], nodes = ["bes[1-2]"], guarantee = 0, ratio = 100}
groups.cms = {members = ["carl"], nodes = ["cms[1-3]"], guarantee = ["cms1"], ratio = 67}
`})
	ask(s, api.PlanReturn, api.ReturnRequest{Group: "cms", From: time.Now(), Until: time.Now().Add(time.Hour)})
	s.awaitModes(map[string]string{"cms2": "reserved", "cms3": "reserved"})
	gate := s.newGate()
	on := func(node string) string { return fmt.Sprintf("requirements = Machine == %q", node) }
	s.submit("stranger", gate.jobs(7, on("bes1")))
	s.submit("ann", gate.jobs(3, on("bes2"), "+WantBackfill = true"))
	s.submit("carl", gate.jobs(3, "request_gpus = 1"))
	s.submit("carl", gate.jobs(2, on("cms3")))
	s.submit("ann", gate.jobs(1, "request_cpus = 99", "+Hopeless = true"))
	agree := func(want figures) {
		t.Helper()
		s.await("HTCondor's figures", func() error { return differs(want, s.figuresOfHTCondor()) })
		s.await("our figures", func() error { return differs(want, s.figuresOfOurCommands()) })
	}
	want := figures{
		Busy: map[string]int{"bes1": 4, "bes2": 3, "cms1": 2, "cms3": 2}, GPUs: map[string]int{"cms1": 2},
		Running: map[string]int{pool.NoGroup: 4, "bes": 3, "cms": 4}, Waiting: map[string]int{pool.NoGroup: 3, "cms": 1}, IdleJobs: 5,
	}
	agree(want)

	b := browser.Start(t)
	shows := func(page, selector string, texts ...string) {
		t.Helper()
		b.Open(s.URL + page)
		for _, text := range texts {
			b.AwaitText(selector, text)
		}
	}
	shows("/", "#now", "55% 11 of 20 cores", "own use 7", "jobs with no group 4", "idle 9", "out 0", "Asked for by 4 jobs. No node could run 1 idle job")
	shows("/groups/cms", "main", "recalled 0", "returned 8", "returned 2")
	s.awaitMetrics(`group_use_cores{group="bes",use="no_group"} 4`, `group_use_cores{group="bes",use="own"} 3`,
		`group_use_cores{group="bes",use="idle"} 1`, "no_group_waiting_jobs 3", "unrunnable_jobs 1")

	t.Log("a node shuts down, long before it counts as gone")
	check(t, s.Host("cms3").Stop(t.Context()))
	s.awaitStatusSays("cms3: it has just left the collector")
	delete(want.Busy, "cms3")
	want.Running["cms"], want.IdleJobs = 2, 7
	s.await("HTCondor's figures", func() error { return differs(want.Running, s.figuresOfHTCondor().Running) })
	s.await("our figures", func() error {
		got := s.figuresOfOurCommands()
		got.Waiting = want.Waiting // jobs that only this node suits may count as waiting or as unrunnable
		return differs(want, got)
	})
	shows("/", "#now", "45% 9 of 20 cores", "idle 7", "out 4")
	b.Click(`#attention a[href*="nodes"]`)
	b.AwaitText("#list tbody", "cms3")
	shows("/nodes?q=unhealthy", "main", "1 found", "cms3")
	s.awaitMetrics(`group_use_cores{group="cms",use="out"} 4`, `unhealthy_nodes{cause="left"} 1`)
}
