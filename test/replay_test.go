package test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"groupshare/conf"
	"groupshare/internal/lab"
	"groupshare/internal/planning/replay"
	"groupshare/internal/pool"
)

// The one node of bes is split: a core is guaranteed, and a core is lent.
const replaySite = `
site.minimum_share = 0
[groups.bes]
members = ["bes"]
nodes = ["bes1"]
ratio = 50
[groups.cms]
members = ["cms"]
nodes = ["cms1"]
`

// replayJob is a job of the scenario, with its times in hours.
type replayJob struct {
	group, tier     string
	submit, runTime int
}

var replayJobs = []replayJob{
	{"bes", "long", 0, 100},
	{"cms", "short", 1, 60},
	{"cms", "short", 2, 10}, // borrows
	{"cms", "short", 3, 5},
	{"cms", "veryshort", 4, 2}, // passes job 3
	{"cms", "short", 5, 6},
	{"bes", "short", 15, 4}, // recalls, and so passes job 5
	{"cms", "long", 20, 80}, // cannot borrow
}

// replayEvent is a job's submission or its end.
type replayEvent struct {
	at  time.Time
	job int
	end bool
}

// replayScenario returns the starts that the replay makes, their times, and the events that bring them about.
func replayScenario(t *testing.T) (starts []string, times []time.Time, events []replayEvent) {
	config, err := conf.Parse("site", []byte(replaySite))
	check(t, err)
	var trace replay.Trace
	for i, j := range replayJobs {
		submit := time.Unix(int64(j.submit)*3600, 0)
		events = append(events, replayEvent{at: submit, job: i})
		trace.Jobs = append(trace.Jobs, replay.Job{
			Group: j.group, Submit: submit.Unix(), RunTime: time.Duration(j.runTime) * time.Hour, Size: pool.Resources{CPUs: 1},
		})
	}
	model, err := replay.NewModel(&trace, replay.Site{Config: config, Nodes: []pool.Node{
		{Name: "bes1", Owner: "bes", Total: pool.Resources{CPUs: 2}}, {Name: "cms1", Owner: "cms", Total: pool.Resources{CPUs: 1}},
	}})
	check(t, err)
	_, err = model.Run(t.Context(), replay.Options{Policy: replay.Adaptive, Started: func(job int, node string, at time.Time) {
		starts, times = append(starts, fmt.Sprint(job, " on ", node)), append(times, at)
		events = append(events, replayEvent{at.Add(trace.Jobs[job].RunTime), job, true})
	}})
	check(t, err)
	slices.SortFunc(events, func(a, b replayEvent) int { return cmp.Compare(a.at.Unix(), b.at.Unix()) })
	return starts, times, events
}

// The real jobs are submitted, and made to end, in the replay's order. Which starts where is left to HTCondor.
func TestReplayAgreesWithARealPool(t *testing.T) {
	t.Parallel()
	modelled, times, events := replayScenario(t)
	check(t, differs([]string{"0 on bes1", "1 on cms1", "2 on bes1", "4 on bes1", "3 on bes1", "6 on bes1", "5 on bes1", "7 on cms1"}, modelled))

	s := startSite(t, lab.SiteSpec{Site: replaySite, Spec: lab.Spec{Nodes: append(nodesNamed(2, "bes1"), nodesNamed(1, "cms1")...)}})
	var gates []gate
	var ids, seen []string
	for i := 0; len(seen) < len(modelled); i++ {
		if event := events[i]; event.end {
			// The replay's controller has seen the queue before a job ends.
			s.awaitCyclesFor(time.Second)
			check(t, s.AwaitDirectives(t.Context()))
			gates[event.job].open()
		} else {
			j := replayJobs[event.job]
			gates = append(gates, s.newGate())
			ids = append(ids, s.submit(j.group, gates[event.job].jobs(1, "GsTier = "+j.tier))+".0")
		}
		due, _ := slices.BinarySearchFunc(times, events[i+1].at, time.Time.Compare)
		s.await(fmt.Sprint(due, " starts"), func() error {
			busy, err := s.Slots(t.Context(), `Activity == "Busy"`, "JobId", "Machine")
			for _, slot := range busy {
				if start := fmt.Sprint(slices.Index(ids, slot[0]), " on ", slot[1]); !slices.Contains(seen, start) {
					seen = append(seen, start)
				}
			}
			if err != nil {
				return err
			}
			return differs(due, min(due, len(seen)))
		})
		check(t, differs(modelled[:due], seen))
	}
}
