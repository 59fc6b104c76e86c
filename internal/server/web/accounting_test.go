package web_test

import (
	"net/http"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/pool"
)

func TestAccountingHasTheSameTotalsOnEveryTabAndCountsOneUnit(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	start := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	guest := func(job uint32, size pool.Resources, waited time.Duration) api.Run {
		return api.Run{
			Job: pool.GlobalJobID{Schedd: "ap", Cluster: job}, User: "carl", Group: "cms", Node: "bes1", Owner: "bes", Size: size,
			Submit: start.Add(-waited), Start: start, End: start.Add(2 * time.Hour), Source: "epoch",
		}
	}
	ask(s, api.ImportRuns, api.Import{Runs: []api.Run{
		guest(1, pool.Resources{CPUs: 3}, time.Hour), guest(2, pool.Resources{CPUs: 4}, time.Hour), guest(3, pool.Resources{CPUs: 1, GPUs: 1}, 5*time.Hour),
	}})
	c := s.signedIn(t, s.admin)
	for _, by := range []string{"group", "user", "tier", "node", "day"} {
		path := "accounting?from=2025-03-01&to=2025-03-01&by=" + by
		c.get(path).expect(http.StatusOK, "Used 14 h in 2 runs", "Borrowed 14 h", "Mean wait 1 h", "Hours of")
		c.get(path+"&unit=gpu").expect(http.StatusOK, "Used 2 h in 1 run", "Borrowed 2 h", "Mean wait 5 h").lacks("Utilisation")
	}
}

const pledgedSite = `
scores = [{nodes = ["bes001"], per_core = 10}]
groups.lhcb.pledges = [{from = 2025-01-01, until = 2026-01-01, hepscore = 50}]
`

// importPledged has lhcb hold 4 cores for all of March 2025 on a node with a score, and for ten hours on one with none.
func (s *site) importPledged() {
	start := time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)
	guest := func(job uint32, user, node string, hours, cpuHours int64) api.Run {
		return api.Run{
			Job: pool.GlobalJobID{Schedd: "ap", Cluster: job}, User: user, Group: "lhcb", Node: node, Size: pool.Resources{CPUs: 2},
			Start: start, End: start.Add(time.Duration(hours) * time.Hour), Source: "epoch", CPUSeconds: new(cpuHours * 3600),
		}
	}
	ask(s, api.ImportRuns, api.Import{Runs: []api.Run{
		guest(1, "busy", "bes001", 744, 1488), guest(2, "<b>idle</b>", "bes001", 744, 372), guest(3, "small", "bes002", 10, 0),
	}})
}

func TestPledgesScoresAndTheStatement(t *testing.T) {
	s := startSite(t, tinyModel(), 0, pledgedSite)
	s.importPledged()
	c, march := s.signedIn(t, s.admin), "accounting?from=2025-03-01&to=2025-03-31&unit=hepscore23"
	c.get(march).expect(http.StatusOK, "Used 29,760 h in 3 runs, at a CPU efficiency of 62%", "leave out 20 core-hours", "Mar 2025 50 – 40* 80%")
	c.get("statement?of=lhcb&month=2025-03").expect(http.StatusOK,
		"Statement of lhcb for March 2025", "Of the pledge 80%", "<b>idle</b> 1 1,488 372 25% busy 1 1,488 1,488 100%", "leave out 20.0 core-hours").lacks("small")
	c.get("statement?of=nobody").expect(http.StatusBadRequest, "no group")

	c.form(march, "do/rescore").send("from", "2025-03-01", "to", "2025-03-31", "per_core", "14,2").expect(http.StatusBadRequest, "not a number above zero")
	c.form(march, "do/rescore").send("from", "2025-03-01", "to", "2025-03-31", "per_core", "12", "why", "retired").
		expect(http.StatusOK, "Gave a score to 1 run", "Used 30,000 h").lacks("leave out")
	c.get("audit").expect(http.StatusOK, "a score of 12", "retired")
}
