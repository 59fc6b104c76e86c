package cordon

import (
	"maps"
	"slices"
	"sort"
	"time"

	"groupshare/conf"
	"groupshare/internal/format/when"
)

// failuresByUser holds, by user, the starts of fast failures on one node, oldest first.
type failuresByUser map[string][]time.Time

func (t failuresByUser) total() (n int) {
	for _, failures := range t {
		n += len(failures)
	}
	return n
}

// enough reports whether there are that many failures, of several users. A few must come from others than the
// user with the most, so that a stray failure does not turn one user's broken batch into a cordon.
func (t failuresByUser) enough(settings *conf.BlackHoles, failures int) bool {
	most := 0
	for _, own := range t {
		most = max(most, len(own))
	}
	return len(t) >= settings.Users && t.total() >= failures && t.total()-most >= max(2, settings.Failures/4)
}

// comparison weighs the failures on nodes against the same users' runs elsewhere, at one moment.
type comparison struct {
	settings     *conf.BlackHoles
	byUser       map[string]map[string]*nodeRuns
	sortedByUser map[string]*sortedRuns
}

// sortedRuns holds a user's runs by node, newest first. When the whole pool fails every node is a suspect, and
// going through all of them for each would take minutes.
type sortedRuns struct{ byRun, byFailure []*nodeRuns }

func (t *nodeRuns) lastRun() time.Time { return when.Later(t.lastGood, t.lastBad) }

// blame returns the failures that show a node to be a black hole, or nil. That is proven if the users' jobs
// have run well elsewhere since those failures began. But a black hole can take every job of a user, so that no
// such proof comes until it is closed: more failures then suffice, if the jobs ran well just before.
func (t *comparison) blame(node string, all failuresByUser) (blamed failuresByUser, proven bool) {
	if !all.enough(t.settings, t.settings.Failures) {
		return nil, false
	}
	sure, likely := failuresByUser{}, failuresByUser{}
	for user, failures := range all {
		// The older failures may belong to a spell in which the user's jobs failed everywhere.
		for i, since := range failures {
			good, bad, wasGood := t.elsewhere(user, node, since)
			if good > 0 && good >= 3*bad {
				sure[user] = failures[i:]
			}
			if sure[user] != nil || good == 0 && bad == 0 && wasGood {
				likely[user] = failures[i:]
				break
			}
		}
	}
	switch {
	case sure.enough(t.settings, t.settings.Failures):
		return sure, true
	case likely.enough(t.settings, t.settings.Failures*3/2):
		return likely, false
	}
	return nil, false
}

// clears reports whether the jobs of all those users have gone on to fail elsewhere too. The node was then only the first
// to meet a failure of the whole pool.
func (t *comparison) clears(node string, blamed map[string]time.Time) bool {
	for user, since := range blamed {
		if good, bad, _ := t.elsewhere(user, node, since); good > 0 || bad == 0 {
			return false
		}
	}
	return true
}

// elsewhere counts the other nodes on which a user's jobs have only run well since a time, and those on which one
// has failed. Each node has one vote, so that a second black hole does not drown the rest. It also reports whether
// the user's latest run elsewhere was good.
func (t *comparison) elsewhere(user, suspect string, since time.Time) (good, bad int, wasGood bool) {
	c, own := t.sorted(user), t.byUser[user][suspect]
	count := func(sorted []*nodeRuns, at func(*nodeRuns) time.Time) int {
		n := sort.Search(len(sorted), func(i int) bool { return at(sorted[i]).Before(since) })
		if own != nil && !at(own).Before(since) {
			n--
		}
		return n
	}
	bad = count(c.byFailure, func(t *nodeRuns) time.Time { return t.lastBad })
	if i := slices.IndexFunc(c.byRun, func(t *nodeRuns) bool { return t != own }); i >= 0 {
		wasGood = c.byRun[i].lastGood.After(c.byRun[i].lastBad)
	}
	return count(c.byRun, (*nodeRuns).lastRun) - bad, bad, wasGood
}

func (t *comparison) sorted(user string) *sortedRuns {
	if t.sortedByUser[user] == nil {
		byFailure := slices.SortedFunc(maps.Values(t.byUser[user]), func(a, b *nodeRuns) int { return b.lastBad.Compare(a.lastBad) })
		byRun := slices.Clone(byFailure)
		slices.SortStableFunc(byRun, func(a, b *nodeRuns) int { return b.lastRun().Compare(a.lastRun()) })
		t.sortedByUser[user] = &sortedRuns{byRun, byFailure}
	}
	return t.sortedByUser[user]
}
