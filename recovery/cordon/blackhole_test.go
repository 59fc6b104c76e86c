package cordon

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
)

// watch feeds a detector with one run a second, and looks after each.
type watch struct {
	BlackHoles
	settings *conf.BlackHoles
	now      time.Time
	failures map[string]int
	// found holds the number of failures after which each node was found.
	found map[string]int
}

func newWatch(t tester) *watch {
	return &watch{settings: &parseConfig(t, groupsTOML).Recovery.BlackHoles, now: noon, failures: map[string]int{}, found: map[string]int{}}
}

func (w *watch) see(run Run, length time.Duration) {
	w.now = w.now.Add(time.Second)
	run.Start, run.End = w.now.Add(-length), w.now
	w.Observe(w.settings, run, w.now)
	for _, alert := range w.Find(w.settings, idle, w.now) {
		if w.found[alert.node] == 0 {
			w.found[alert.node] = w.failures[alert.node]
		}
	}
}

func (w *watch) fail(node string, users ...string) {
	for _, user := range users {
		w.failures[node]++
		w.see(Run{Node: node, User: user, Failed: true}, 0)
	}
}

func (w *watch) succeed(nodes int, users ...string) {
	for i := range nodes {
		for _, user := range users {
			w.see(Run{Node: fmt.Sprint("good", i), User: user}, 0)
		}
	}
}

func idle(string) bool { return false }

func times(n int, step func(i int)) {
	for i := range n {
		step(i)
	}
}

func TestBlackHoles(t *testing.T) {
	for name, c := range map[string]struct {
		story func(w *watch)
		want  map[string]int
	}{
		"two users fail here and succeed elsewhere": {func(w *watch) {
			times(20, func(int) { w.fail("hole", "ann", "bob"); w.succeed(1, "ann", "bob") })
		}, map[string]int{"hole": 10}},
		"many users fail once each": {func(w *watch) {
			times(20, func(i int) { w.fail("hole", fmt.Sprint(i)); w.succeed(1, fmt.Sprint(i)) })
		}, map[string]int{"hole": 10}},
		"it takes every job, which ran well elsewhere until then": {func(w *watch) {
			w.succeed(2, "ann", "bob")
			times(20, func(int) { w.fail("hole", "ann", "bob") })
		}, map[string]int{"hole": 15}},
		"the jobs elsewhere still run": {func(w *watch) {
			w.see(Run{Node: "good", User: "ann", Running: true}, time.Hour)
			w.see(Run{Node: "good", User: "bob", Running: true}, time.Hour)
			times(20, func(int) { w.fail("hole", "ann", "bob") })
		}, map[string]int{"hole": 15}},
		"a job from before the fault ends well there": {func(w *watch) {
			times(6, func(int) {
				w.fail("hole", "ann", "bob")
				w.succeed(1, "ann", "bob")
				w.see(Run{Node: "hole", User: "ann"}, time.Hour)
			})
		}, map[string]int{"hole": 10}},
		"soon after a failure of the whole pool": {func(w *watch) {
			times(30, func(int) { w.fail("good0", "ann", "bob"); w.fail("hole", "ann", "bob"); w.fail("good1", "ann", "bob") })
			w.failures["hole"] = 0
			times(20, func(int) { w.fail("hole", "ann", "bob"); w.succeed(2, "ann", "bob") })
		}, map[string]int{"hole": 10}},
		"two at once": {func(w *watch) {
			times(20, func(int) { w.fail("hole", "ann", "bob"); w.fail("pit", "ann", "bob"); w.succeed(3, "ann", "bob") })
		}, map[string]int{"hole": 10, "pit": 10}},

		"one user's broken jobs": {func(w *watch) {
			times(100, func(int) { w.fail("node", "ann"); w.succeed(2, "ann", "bob") })
		}, nil},
		"one user's broken jobs and another's stray failure": {func(w *watch) {
			w.fail("node", "bob")
			times(100, func(int) { w.fail("node", "ann"); w.succeed(2, "ann", "bob") })
		}, nil},
		"two users whose jobs never ran well": {func(w *watch) {
			times(100, func(int) { w.fail("node", "ann", "bob"); w.succeed(2, "cat") })
		}, nil},
		"the whole pool fails after a good spell": {func(w *watch) {
			w.succeed(50, "ann", "bob")
			times(200, func(i int) { w.fail(fmt.Sprint("good", i%3), "ann", "bob") })
		}, nil},
		"the whole pool failed, and only one node has not run a job since": {func(w *watch) {
			times(100, func(i int) { w.fail(fmt.Sprint("good", i%4), "ann", "bob") })
			w.succeed(3, "ann", "bob")
		}, nil},
		"slow failures": {func(w *watch) {
			times(100, func(i int) {
				w.see(Run{Node: "node", User: []string{"ann", "bob"}[i%2], Failed: true}, time.Minute)
				w.succeed(1, "ann", "bob")
			})
		}, nil},
		"failures too far apart": {func(w *watch) {
			times(100, func(int) {
				w.fail("node", "ann", "bob")
				w.succeed(1, "ann", "bob")
				w.now = w.now.Add(10 * time.Minute)
			})
		}, nil},
		"switched off": {func(w *watch) {
			w.settings.Action = "ignore"
			times(20, func(int) { w.fail("hole", "ann", "bob"); w.succeed(1, "ann", "bob") })
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWatch(t)
			c.story(w)
			if len(c.want)+len(w.found) > 0 && !cmp.Equal(c.want, w.found) {
				t.Errorf("found after so many failures: %v, want %v", w.found, c.want)
			}
		})
	}
}

// Five users whose jobs fail at random, from never to always, on 50 nodes.
func TestBlackHoleAmongFlakyUsers(t *testing.T) {
	w, random := newWatch(t), rand.New(rand.NewPCG(1, 2))
	rates := []float64{0, 0.01, 0.05, 0.5, 1}
	job := func(node string, hole bool) {
		user := random.IntN(len(rates))
		if hole || random.Float64() < rates[user] {
			w.fail(node, fmt.Sprint(user))
		} else {
			w.see(Run{Node: node, User: fmt.Sprint(user)}, 0)
		}
	}
	times(5000, func(int) { job(fmt.Sprint("node", random.IntN(50)), false) })
	times(100, func(int) {
		job("hole", true)
		times(5, func(int) { job(fmt.Sprint("node", random.IntN(50)), false) })
	})
	if len(w.found) != 1 || w.found["hole"] == 0 || w.found["hole"] > 20 {
		t.Errorf("found after so many failures: %v, want only the hole, within 20", w.found)
	}
	w.Find(w.settings, idle, w.now.Add(time.Hour))
	if len(w.byUser)+len(w.failing) > 0 {
		t.Errorf("%d users and %d nodes are remembered past the window", len(w.byUser), len(w.failing))
	}
}

func TestBlackHoleGoesFirstAndGetsAnotherChance(t *testing.T) {
	r := newRig(t, "[recovery]\npool_limit = {nodes = 1}")
	r.fire("b1", "b2")
	r.wait(time.Minute)
	r.Report([]Alert{{key: key{blackHole, blackHole}, node: "j1", check: blackHole, severity: critical, ttl: 30 * time.Minute}}, "groupshare", r.now)
	r.release("b1", Release{Force: true})
	r.want("j1 out")
	r.wait(30 * time.Minute)
	r.wait(10 * time.Minute)
	r.want("b2 out")
	r.equal(true, slices.Contains(r.kinds(), "expired"))
}

func TestSuspicionKillsNoJobAndIsTakenBackWhenThePoolFails(t *testing.T) {
	r, w := newRig(t, ""), newWatch(t)
	w.succeed(5, "ann", "bob")
	failOn := func(node string) {
		times(16, func(i int) {
			w.now = w.now.Add(time.Second)
			w.Observe(w.settings, Run{Node: node, User: []string{"ann", "bob"}[i%2], Start: w.now, End: w.now, Failed: true}, w.now)
		})
		r.Report(w.Find(w.settings, func(string) bool { return true }, w.now), "groupshare", r.now)
	}
	failOn("b1")
	r.want("b1 drain")
	failOn("b2")
	r.want()
	r.equal(0, r.records["b1.example.org"].Failures)
}

// BenchmarkPoolWideFailure is the worst search: five users' jobs fail on every one of 10,000 nodes.
func BenchmarkPoolWideFailure(b *testing.B) {
	w := newWatch(b)
	times(150_000, func(i int) {
		start := noon.Add(time.Duration(i) * 10 * time.Millisecond)
		w.Observe(w.settings, Run{Node: fmt.Sprint(i / 5 % 10_000), User: fmt.Sprint(i % 5), Start: start, End: start, Failed: true}, start)
	})
	for b.Loop() {
		if found := w.Find(w.settings, idle, noon.Add(25*time.Minute)); len(found) > 0 {
			b.Fatalf("%d nodes would be removed", len(found))
		}
	}
}
