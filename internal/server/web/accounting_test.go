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
