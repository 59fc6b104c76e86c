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
	pruned  time.Time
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
		if enough(settings, slices.Collect(maps.Values(trails)), settings.Failures) {
			for user := range trails {
				users[user] = true
			}
		}
	}
	return users
}

// Find returns an alert for each black hole, and starts its count anew.
func (h *BlackHoles) Find(settings *conf.BlackHoles, now time.Time) []Alert {
	if now.Sub(h.pruned) >= settings.Window.Duration/10 {
		h.prune(now.Add(-settings.Window.Duration))
		h.pruned = now
	}
	var alerts []Alert
	for _, node := range slices.Sorted(maps.Keys(h.failing)) {
		witnesses := h.convict(settings, node)
		if witnesses == nil {
			continue
		}
		failures := 0
		for _, t := range witnesses {
			failures += len(t.failures)
		}
		alerts = append(alerts, Alert{
			key: key{blackHole, blackHole}, node: node, check: blackHole, ttl: settings.Window.Duration,
			message: fmt.Sprintf("%d jobs of %d users failed here in less than %s each, while their jobs run well elsewhere",
				failures, len(witnesses), settings.Fast),
		})
		for _, t := range h.failing[node] {
			t.failures = nil
		}
		delete(h.failing, node)
	}
	return alerts
}

// convict returns the trails that show the node to be a black hole, or nil.
func (h *BlackHoles) convict(settings *conf.BlackHoles, node string) []*trail {
	if !enough(settings, slices.Collect(maps.Values(h.failing[node])), settings.Failures) {
		return nil
	}
	var proven, likely []*trail
	for user, t := range h.failing[node] {
		if len(t.failures) == 0 {
			continue
		}
		good, bad, wasGood := h.elsewhere(user, node, t.failures[0])
		if good > 0 && good >= 3*bad {
			proven, likely = append(proven, t), append(likely, t)
		} else if good == 0 && bad == 0 && wasGood {
			// A black hole can take every job of a user, so that no newer evidence ever comes.
			likely = append(likely, t)
		}
	}
	switch {
	case enough(settings, proven, settings.Failures):
		return proven
	case enough(settings, likely, settings.Failures*3/2):
		return likely
	}
	return nil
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
func enough(settings *conf.BlackHoles, trails []*trail, failures int) bool {
	var users, total, most int
	for _, t := range trails {
		if n := len(t.failures); n > 0 {
			users, total, most = users+1, total+n, max(most, n)
		}
	}
	return users >= settings.Users && total >= failures && total-most >= max(2, settings.Failures/4)
}

func (h *BlackHoles) prune(before time.Time) {
	for node, trails := range h.failing {
		maps.DeleteFunc(trails, func(_ string, t *trail) bool {
			t.failures = slices.DeleteFunc(t.failures, before.After)
			return len(t.failures) == 0
		})
		if len(trails) == 0 {
			delete(h.failing, node)
		}
	}
	for user, trails := range h.trails {
		maps.DeleteFunc(trails, func(_ string, t *trail) bool { return t.seen.Before(before) })
		if len(trails) == 0 {
			delete(h.trails, user)
		}
	}
}

func put(index *map[string]map[string]*trail, outer, inner string, t *trail) {
	if *index == nil {
		*index = map[string]map[string]*trail{}
	}
	if (*index)[outer] == nil {
		(*index)[outer] = map[string]*trail{}
	}
	(*index)[outer][inner] = t
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
