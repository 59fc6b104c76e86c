package plan

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"groupshare/internal/pool"
)

// contest lets juno and cms flood the nodes of bes, second by second, and returns the core-seconds of each.
// The negotiator favours cms three to one, as it would a group with three times the users,
// and the nodes follow each directive a cycle late.
func contest(s *testPool, runTime, cycle, length int) map[string]float64 {
	random := rand.New(rand.NewPCG(1, 2))
	s.queue(job("juno", "veryshort", 1), 1000)
	s.queue(job("cms", "veryshort", 1), 1000)
	used := map[string]float64{}
	var followed []*Decision
	for second := range length {
		if second%cycle == 0 {
			followed = s.result.Nodes
			s.plan()
		}
		for i := range followed {
			n := &s.Nodes[i]
			n.Runs = slices.DeleteFunc(n.Runs, func(r pool.Run) bool {
				return s.now.Sub(r.Start).Seconds() >= float64(runTime)*(0.8+random.Float64())
			})
			n.Free = n.Total.Minus(cores(len(n.Runs)))
			for tries := 0; n.Free.CPUs > 0 && second%2 == 0 && tries < 100; tries++ {
				j := job([]string{"juno", "cms", "cms", "cms"}[random.IntN(4)], "veryshort", 1)
				if use := followed[i].Directive.UseOf(n, s.now); followed[i].Directive.Judge(&j, &use, s.now) == pool.Admitted {
					s.run(j, n.Name)
				}
			}
			for _, r := range n.Runs {
				used[r.Group]++
			}
		}
		s.after(time.Second)
	}
	return used
}

func TestBorrowedTimeDividesByWeight(t *testing.T) {
	for _, c := range []struct {
		nodes, cores, runTime, cycle, length int
		weight                               float64
	}{
		{3, 2, 3, 1, 90, 3},
		{3, 4, 5, 2, 120, 3},
		{3, 4, 5, 2, 120, 1},
		{2, 4, 5, 2, 240, 3},
		{1, 8, 5, 2, 600, 3},
		{3, 4, 20, 5, 900, 0.5},
		{40, 8, 60, 10, 300, 5},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			s := newSite(t, "guarantee = 0").add(fmt.Sprintf("bes[01-%02d]", c.nodes), cores(c.cores), "cpu")
			s.Weights = map[string]float64{"bes": 1, "juno": c.weight, "cms": 1}
			used := contest(s, c.runTime, c.cycle, c.length)
			got := used["juno"] / used["cms"]
			t.Logf("%.2f to 1", got)
			if math.Abs(got/c.weight-1) > 0.15 {
				t.Errorf("borrowed %.2f to 1, want within 15%% of %v", got, c.weight)
			}
		})
	}
}

func TestTurns(t *testing.T) {
	heavy, light := job("juno", "short", 1), job("cms", "short", 1)
	contended := func(t *testing.T, heavyJobs int) *testPool {
		s := newSite(t, "guarantee = 0").with("bes[1-4]")
		s.Weights = map[string]float64{"bes": 1, "juno": 3, "cms": 1}
		s.queue(heavy, heavyJobs)
		s.queue(light, 100)
		return s.plan()
	}
	t.Run("divide the nodes, and hold still", func(t *testing.T) {
		s := contended(t, 100)
		s.run(job("juno", "short", 4), "bes1", "bes3", "bes4")
		s.run(job("cms", "short", 4), "bes2")
		for range 50 {
			s.expectAdmits(heavy, "y n y y")
			s.expectAdmits(light, "n y n n")
			s.after(time.Minute).plan()
		}
	})
	t.Run("leave to others what a group cannot use", func(t *testing.T) {
		contended(t, 4).expectAdmits(light, "y n y y")
	})
	t.Run("end with the contention", func(t *testing.T) {
		s := contended(t, 100)
		s.Waiting = s.Waiting[1:]
		s.plan().expect("behind", func(d *Decision) any { return d.Directive.Earmark.Behind }, "- - - -")
	})
	t.Run("lapse when the controller is down", func(t *testing.T) {
		s := contended(t, 100)
		s.after(s.Config.Recall.Lease.Duration).expectAdmits(light, "y y y y")
	})
	t.Run("hold back no shorter tier", func(t *testing.T) {
		s := contended(t, 100)
		s.Waiting[1].Job = job("cms", "veryshort", 1)
		s.plan().expectAdmits(s.Waiting[1].Job, "y y y y")
	})
	t.Run("pass from a group that leaves its nodes empty", func(t *testing.T) {
		s := contended(t, 100)
		s.run(job("cms", "short", 4), "bes4")
		s.after(s.Config.Recall.GiveUpAfter.Duration).plan().expectAdmits(light, "y y y y")
	})
}
