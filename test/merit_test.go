package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"groupshare/controller/allocation"
	"groupshare/internal/api"
	"groupshare/internal/lab"
	"groupshare/internal/planning/purchase"
)

const meritSite = `
site.minimum_share = 0
[groups.host]
members = ["hana"]
nodes = ["host*"]
guarantee = 0
ratio = 0
[groups.heavy]
members = ["hugo"]
[groups.light]
members = ["lena", "liam", "luis"]
`

const (
	meritCores = 16
	// meritRuns is how many jobs finish in the flood: enough that the last few, which are still running, do not tip the ratio.
	meritRuns = 10 * meritCores
)

func TestBorrowingDividesByWeight(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{Site: meritSite, Spec: lab.Spec{Nodes: nodesNamed(meritCores/4, "host1", "host2", "host3", "host4")}})

	t.Log("awards of 3000 and 800, over a floor of a tenth of the larger, make weights of 3 to 1")
	asks := s.Work + "/asks.csv"
	check(t, s.WriteFile(asks, "group,score,ask\nheavy,5,3000\nlight,5,800\n", 0o644))
	s.admin("allocate", asks, "--variant", "linear", "--apply", "--from", "today", "--until", "+365d")
	weights := ask(s, api.ListWeights, api.None{})
	if ratio := weights[0].Total / weights[2].Total; math.Abs(ratio-3) > 0.01 {
		t.Fatalf("the weights are %+v", weights)
	}
	for _, args := range [][]string{{"status"}, {"weights"}, {"awards"}, {"audit"}} {
		if out := s.admin(args...); !strings.Contains(out, "heavy") || !strings.Contains(out, "300") {
			t.Errorf("%s does not show the award:\n%s", args, out)
		}
	}

	t.Log("both flood the host's nodes, the lighter with three users")
	clusters := map[string]string{}
	for user, jobs := range map[string]int{"hugo": 180, "lena": 50, "liam": 50, "luis": 50} {
		clusters[user] = s.submit(user, fmt.Sprintf("arguments = 8\nqueue %d", jobs))
	}
	// Until the controller has seen a contest, the first comer may take all. In so short a run that would outweigh the rest.
	s.await("the controller to see both floods", func() error {
		groups := ask(s, api.GetStatus, api.None{}).Groups
		return differs([]int{180, 150}, []int{groups[0].Waiting, groups[2].Waiting})
	})
	s.admin("ratio", "host", "100", "--why", "the contest begins")
	var seconds map[string]float64
	for finished := meritCores; finished <= meritRuns; finished += meritCores {
		s.await(fmt.Sprint(finished, " jobs to finish"), func() (err error) {
			seconds, err = meritBorrowed(s, finished)
			return err
		})
	}
	ratio := seconds["heavy"] / seconds["light"]
	t.Logf("borrowed core-seconds: %v, which is %.2f to 1", seconds, ratio)
	if !(math.Abs(ratio/3-1) <= 0.15) {
		t.Error("that is not within 15% of 3 to 1")
	}

	why, err := s.As(t.Context(), "luis", "groupshare", "why", clusters["luis"]+".49")
	if err != nil || !strings.Contains(why, "+ lending 0.0") {
		t.Errorf("why does not show the weight's parts: %v\n%s", err, why)
	}

	t.Log("when the heavier stops, the lighter takes all")
	_, err = s.Run(t.Context(), "hugo", "condor_rm", "hugo")
	check(t, err)
	// These outlast the rest of its flood, so that the full nodes cannot be missed.
	s.submit("lena", "priority = 1\n"+s.newGate().jobs(meritCores))
	s.awaitRunning(map[string]int{"light on host1": 4, "light on host2": 4, "light on host3": 4, "light on host4": 4})

	t.Log("the books of that run give a capacity to allocate, and a workload to buy for")
	var awards []allocation.Outcome
	check(t, json.Unmarshal([]byte(s.admin("allocate", asks, "--capacity", "pool", "--floor", "0", "--format", "json")), &awards))
	if total := awards[0].Award + awards[1].Award; total < meritCores/2 || total > meritCores {
		t.Errorf("%d cores were on offer for most of the time, and %v core-years were awarded", meritCores, total)
	}
	meritPurchase(s)
}

func meritPurchase(s site) {
	quote := s.Work + "/quote.csv"
	check(s.t, s.WriteFile(quote, "name,price,cores,memory_gb,watts\nnode,1000,64,1000,400\n", 0o644))
	var advice purchase.Advice
	s.await("the ledger to hold the flood", func() error {
		out, err := s.Groupshare(s.t.Context(), "purchase", quote, "--budget", "2000", "--metric", "workload", "--for", "heavy", "--format", "json")
		if err != nil {
			return err
		}
		check(s.t, json.Unmarshal([]byte(out), &advice))
		return differs(true, advice.Waiting.Buyer.Jobs > 2*meritCores)
	})
	if wait := advice.Waiting.Buyer; advice.Designs[0].Metric != 128 || wait.After >= wait.Before {
		s.t.Errorf("two nodes of 64 cores run %v jobs at once, and change the wait by %+v", advice.Designs[0].Metric, wait)
	}
}

// meritBorrowed returns each group's core-seconds by HTCondor's own history, once that many jobs have finished.
// A job that was killed would start again, and fails the test.
func meritBorrowed(s site, jobs int) (map[string]float64, error) {
	rows, err := s.History(s.t.Context(), "JobStatus == 4", "GsGroup", "RemoteWallClockTime", "NumJobStarts")
	if err != nil || len(rows) < jobs {
		return nil, errors.Join(err, fmt.Errorf("%d have finished", len(rows)))
	}
	seconds := map[string]float64{}
	for _, row := range rows {
		ran, err := strconv.ParseFloat(row[1], 64)
		check(s.t, err)
		if starts, _ := strconv.Atoi(row[2]); starts > 1 {
			s.t.Fatalf("a job of %s started %d times", row[0], starts)
		}
		seconds[row[0]] += ran
	}
	return seconds, nil
}
