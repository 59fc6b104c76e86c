package recovery

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/conf"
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
	// trails holds what each user has met on each node.
	trails map[string]map[string]*trail
	// failing holds the trails that have failures, by node and user.
	failing map[string]map[string]*trail
	// suspected holds, for nodes that were cordoned without proof, when each witness's failures began.
	suspected map[string]map[string]time.Time
	pruned    time.Time
}

// trail is one user's recent runs on one node. All times are starts of runs: a job that started before a
// fault says nothing about it, however well it ends.
type trail struct {
	lastGood, lastBad time.Time
	// failures are those since the last good run, oldest first.
	failures []time.Time
	// seen is the last end of a run.
	seen time.Time
}

// Observe takes in a run, in any order. A run that has ended must be given once only.
func (h *BlackHoles) Observe(settings *conf.BlackHoles, run Run, now time.Time) {
	fast := run.End.Sub(run.Start) < settings.Fast.Duration
	if settings.Action == "ignore" || now.Sub(run.End) > settings.Window.Duration || fast && run.Running || !fast && run.Failed {
		return
	}
	t := h.trails[run.User][run.Node]
	if t == nil {
		t = &trail{}
		put(&h.trails, run.User, run.Node, t)
	}
	t.seen = latest(t.seen, run.End)
	if !run.Failed {
		t.lastGood = latest(t.lastGood, run.Start)
		t.failures = slices.DeleteFunc(t.failures, func(start time.Time) bool { return !start.After(run.Start) })
		return
	}
	t.lastBad = latest(t.lastBad, run.Start)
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
	for _, trails := range h.failing {
		if enough(settings, trails, settings.Failures) {
			for user := range trails {
				users[user] = true
			}
		}
	}
	return users
}

// Find returns an alert for each new black hole, and one that takes back each suspicion that has proved wrong.
// busy reports whether a node has jobs that run well: on mere suspicion, those are left to finish.
func (h *BlackHoles) Find(settings *conf.BlackHoles, busy func(node string) bool, now time.Time) []Alert {
	if now.Sub(h.pruned) >= settings.Window.Duration/10 {
		h.prune(now.Add(-settings.Window.Duration))
		h.pruned = now
	}
	alerts := h.acquit()
	for _, node := range slices.Sorted(maps.Keys(h.failing)) {
		witnesses, proven := h.convict(settings, node)
		if witnesses == nil {
			continue
		}
		alert := Alert{key: key{blackHole, blackHole}, node: node, check: blackHole, severity: critical, ttl: settings.Window.Duration}
		failures := 0
		for user, t := range witnesses {
			failures += len(t.failures)
			if !proven {
				put(&h.suspected, node, user, t.failures[0])
			}
		}
		if proven {
			delete(h.suspected, node)
		} else if busy(node) {
			alert.severity = "warning"
		}
		alert.message = fmt.Sprintf("%d jobs of %d users failed here in less than %s each, while their jobs ran well elsewhere",
			failures, len(witnesses), settings.Fast)
		alerts = append(alerts, alert)
		for _, t := range h.failing[node] {
			t.failures = nil
		}
		delete(h.failing, node)
	}
	return alerts
}

// convict returns, by user, the trails that show the node to be a black hole, or nil. The case is proven if the
// users' jobs have run well elsewhere since the failures began. But a black hole can take every job of a user, so
// that no such proof comes until it is closed: more failures then suffice, if the jobs ran well just before.
func (h *BlackHoles) convict(settings *conf.BlackHoles, node string) (witnesses map[string]*trail, proven bool) {
	if !enough(settings, h.failing[node], settings.Failures) {
		return nil, false
	}
	sure, likely := map[string]*trail{}, map[string]*trail{}
	for user, t := range h.failing[node] {
		if len(t.failures) == 0 {
			continue
		}
		good, bad, wasGood := h.elsewhere(user, node, t.failures[0])
		if good > 0 && good >= 3*bad {
			sure[user], likely[user] = t, t
		} else if good == 0 && bad == 0 && wasGood {
			likely[user] = t
		}
	}
	switch {
	case enough(settings, sure, settings.Failures):
		return sure, true
	case enough(settings, likely, settings.Failures*3/2):
		return likely, false
	}
	return nil, false
}

// acquit clears the suspects whose witnesses' jobs have all gone on to fail elsewhere too: they were only the first
// nodes to meet a failure of the whole pool.
func (h *BlackHoles) acquit() (alerts []Alert) {
	for _, node := range slices.Sorted(maps.Keys(h.suspected)) {
		innocent := true
		for user, since := range h.suspected[node] {
			good, bad, _ := h.elsewhere(user, node, since)
			innocent = innocent && good == 0 && bad > 0
		}
		if innocent {
			alerts = append(alerts, Alert{key: key{blackHole, blackHole}, node: node, resolved: true})
			delete(h.suspected, node)
		}
	}
	return alerts
}

// elsewhere counts the other nodes on which a user's jobs have only run well since a time, and those on which one
// has failed. Each node has one vote, so that a second black hole does not drown the rest. It also reports whether
// the user's latest run elsewhere was good.
func (h *BlackHoles) elsewhere(user, suspect string, since time.Time) (good, bad int, wasGood bool) {
	var lastGood, lastBad time.Time
	for node, t := range h.trails[user] {
		switch {
		case node == suspect:
			continue
		case !t.lastBad.Before(since):
			bad++
		case !t.lastGood.Before(since):
			good++
		}
		lastGood, lastBad = latest(lastGood, t.lastGood), latest(lastBad, t.lastBad)
	}
	return good, bad, lastGood.After(lastBad)
}

// enough reports whether the trails hold that many failures, of several users. A few must come from others than
// the user with the most, so that a stray failure does not turn one user's broken batch into a verdict.
func enough(settings *conf.BlackHoles, trails map[string]*trail, failures int) bool {
	var users, total, most int
	for _, t := range trails {
		if n := len(t.failures); n > 0 {
			users, total, most = users+1, total+n, max(most, n)
		}
	}
	return users >= settings.Users && total >= failures && total-most >= max(2, settings.Failures/4)
}

func (h *BlackHoles) prune(before time.Time) {
	drop(h.failing, func(t *trail) bool {
		t.failures = slices.DeleteFunc(t.failures, before.After)
		return len(t.failures) == 0
	})
	drop(h.trails, func(t *trail) bool { return t.seen.Before(before) })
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

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
