package cordon

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/internal/format/when"
)

// Run is one run of a job, as evidence about its node.
type Run struct {
	Node, User string
	// End is the present time for a run that goes on.
	Start, End time.Time
	// Failed says that the job ended badly by itself. Runs that were evicted or removed are no evidence at all.
	Failed bool
	// Running says that the run goes on.
	Running bool
}

// BlackHoles finds nodes on which the jobs of several users fail fast while they succeed elsewhere.
// The zero value is ready. It is not safe for concurrent use.
type BlackHoles struct {
	// byUser holds what each user has met on each node.
	byUser map[string]map[string]*nodeRuns
	// failing holds those that have failures, by node and user.
	failing map[string]map[string]*nodeRuns
	// suspected holds, for nodes that were cordoned without proof, when each user's failures began.
	suspected map[string]map[string]time.Time
	pruned    time.Time
}

// nodeRuns is one user's recent runs on one node. All times are starts of runs: a job that started before a
// fault says nothing about it, however well it ends.
type nodeRuns struct {
	lastGood, lastBad time.Time
	// failures are those since the last good run, oldest first.
	failures []time.Time
	// seen is the last end of a run.
	seen time.Time
}

// Observe takes in a run, in any order. A run that has ended must be given once only.
func (h *BlackHoles) Observe(settings *conf.BlackHoles, run Run, now time.Time) {
	fast := run.End.Sub(run.Start) < settings.Fast.Duration
	if settings.Action == ignore || now.Sub(run.End) > settings.Window.Duration || fast && run.Running || !fast && run.Failed {
		return
	}
	t := h.byUser[run.User][run.Node]
	if t == nil {
		t = &nodeRuns{}
		put(&h.byUser, run.User, run.Node, t)
	}
	t.seen = when.Later(t.seen, run.End)
	if !run.Failed {
		t.lastGood = when.Later(t.lastGood, run.Start)
		t.failures = slices.DeleteFunc(t.failures, func(start time.Time) bool { return !start.After(run.Start) })
		return
	}
	t.lastBad = when.Later(t.lastBad, run.Start)
	if run.Start.After(t.lastGood) {
		at, _ := slices.BinarySearchFunc(t.failures, run.Start, time.Time.Compare)
		t.failures = slices.Insert(t.failures, at, run.Start)
		t.failures = t.failures[max(0, len(t.failures)-2*settings.Failures):]
		put(&h.failing, run.Node, run.User, t)
	}
}

// Suspects returns the users whose running jobs could now decide a case, so that only those need be observed.
func (h *BlackHoles) Suspects(settings *conf.BlackHoles) map[string]bool {
	users := map[string]bool{}
	for node := range h.failing {
		if failures := h.failuresOn(node); failures.enough(settings, settings.Failures) {
			for user := range failures {
				users[user] = true
			}
		}
	}
	for _, blamed := range h.suspected {
		for user := range blamed {
			users[user] = true
		}
	}
	return users
}

func (h *BlackHoles) failuresOn(node string) failuresByUser {
	failures := failuresByUser{}
	for user, t := range h.failing[node] {
		if len(t.failures) > 0 {
			failures[user] = t.failures
		}
	}
	return failures
}

// Find returns an alert for each new black hole, and one that takes back each suspicion that has proved wrong.
// busy reports whether a node has jobs that run well: on mere suspicion, those are left to finish.
func (h *BlackHoles) Find(settings *conf.BlackHoles, busy func(node string) bool, now time.Time) (alerts []Alert) {
	if now.Sub(h.pruned) >= settings.Window.Duration/10 {
		h.prune(now.Add(-settings.Window.Duration))
		h.pruned = now
	}
	comparison := &comparison{settings, h.byUser, map[string]*sortedRuns{}}
	for _, node := range slices.Sorted(maps.Keys(h.suspected)) {
		if comparison.clears(node, h.suspected[node]) {
			alerts = append(alerts, Alert{key: key{blackHole, blackHole}, node: node, resolved: true})
			delete(h.suspected, node)
		}
	}
	for _, node := range slices.Sorted(maps.Keys(h.failing)) {
		blamed, proven := comparison.blame(node, h.failuresOn(node))
		if blamed == nil {
			continue
		}
		alert := Alert{
			key: key{blackHole, blackHole}, node: node, check: blackHole, severity: critical, ttl: settings.Window.Duration,
			message: fmt.Sprintf("%d jobs of %d users failed here in less than %s each, while their jobs ran well elsewhere",
				blamed.total(), len(blamed), settings.Fast),
		}
		if !proven && busy(node) {
			alert.severity = "warning"
		}
		alerts = append(alerts, alert)
		h.startAnew(node, blamed, proven)
	}
	return alerts
}

// startAnew clears a node's failures, and remembers a cordon that may have to be taken back.
func (h *BlackHoles) startAnew(node string, blamed failuresByUser, proven bool) {
	for _, t := range h.failing[node] {
		t.failures = nil
	}
	delete(h.failing, node)
	delete(h.suspected, node)
	if !proven {
		for user, failures := range blamed {
			put(&h.suspected, node, user, failures[0])
		}
	}
}

func (h *BlackHoles) prune(before time.Time) {
	drop(h.failing, func(t *nodeRuns) bool {
		t.failures = slices.DeleteFunc(t.failures, before.After)
		return len(t.failures) == 0
	})
	drop(h.byUser, func(t *nodeRuns) bool { return t.seen.Before(before) })
	drop(h.suspected, before.After)
}

func drop[V any](index map[string]map[string]V, old func(V) bool) {
	maps.DeleteFunc(index, func(_ string, inner map[string]V) bool {
		maps.DeleteFunc(inner, func(_ string, value V) bool { return old(value) })
		return len(inner) == 0
	})
}

func put[V any](index *map[string]map[string]V, outer, inner string, value V) {
	if *index == nil {
		*index = map[string]map[string]V{}
	}
	if (*index)[outer] == nil {
		(*index)[outer] = map[string]V{}
	}
	(*index)[outer][inner] = value
}
