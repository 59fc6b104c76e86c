package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"groupshare/conf"
	"groupshare/internal/pool"
)

var owners = []string{"bes", "cms", "juno"}

func pick[T any](r *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(r, label)
}

func anyJob(r *rapid.T) pool.Job {
	j := job(pick(r, "group", owners...), pick(r, "tier", "veryshort", "short", "long"), pick(r, "width", 1, 1, 2, 4, 9))
	switch pick(r, "kind", "declared", "declared", "declared", "undeclared", "undeclared", "hungry", "stray") {
	case "undeclared":
		j = undeclared(j.Group, j.Size.CPUs)
	case "hungry":
		j.Size.MemoryMB *= 2
	case "stray":
		return pool.Job{Size: j.Size}
	}
	j.User, j.Preemptible = pick(r, "user", "ann", "bo"), rapid.Bool().Draw(r, "preemptible")
	return j
}

func anySite(t *testing.T, r *rapid.T) *testPool {
	s := newSite(t, "")
	s.Config.Site.MinimumShare = pick(r, "minimum share", 0, 20, 50)
	for _, owner := range owners {
		s.Config.Groups[owner].Guarantee = pick(r, "guarantee",
			conf.Guarantee{}, conf.Guarantee{Count: 2}, conf.Guarantee{Percent: 20}, conf.Guarantee{Cores: 5},
			conf.Guarantee{Nodes: []string{owner + "[1-2]"}})
		for i := range rapid.IntRange(0, 6).Draw(r, "nodes") {
			s.add(fmt.Sprint(owner, i), cores(pick(r, "cores", 4, 4, 7, 16)), pick(r, "class", "cpu", "cpu", "big"))
		}
		s.Terms[owner] = anyTerms(r, s.now)
	}
	if rapid.Bool().Draw(r, "weights") {
		s.Weights = map[string]float64{"bes": 1, "cms": 2, "juno": 7}
	}
	return s.with("other1")
}

func anyTerms(r *rapid.T, now time.Time) Terms {
	terms := Terms{Ratio: rapid.IntRange(0, 100).Draw(r, "ratio"), Filler: rapid.Bool().Draw(r, "filler"), Caution: pick(r, "caution", 0, 100)}
	terms.Preemptible, terms.ReclaimAfter = rapid.Bool().Draw(r, "preemptible"), pick(r, "reclaim after", 0, time.Hour, Never)
	terms.Partners, terms.LongestGuest = pick(r, "partners", nil, nil, []string{"cms"}), pick(r, "longest guest", 0, 0, 12*time.Hour)
	terms.Priorities = map[string]pool.Priority{"ann": pick(r, "priority", pool.High, pool.Normal, pool.Low)}
	if pick(r, "return", false, false, true) {
		from := now.Add(pick(r, "from", 0, time.Hour, 4*day))
		terms.Returns = []Return{{ID: from.String() + fmt.Sprint(terms.Ratio), From: from, Until: from.Add(day), Nodes: pick(r, "returned", 0, 1)}}
		if terms.Returns[0].Nodes == 0 {
			terms.Returns[0].Cores = pick(r, "returned cores", 0, 3)
		}
	}
	return terms
}

// disturb changes one thing about the site.
func (s *testPool) disturb(r *rapid.T) {
	n := &s.Nodes[rapid.IntRange(0, len(s.Nodes)-1).Draw(r, "node")]
	switch pick(r, "change", "run", "run", "run", "queue", "queue", "end", "dequeue", "trouble", "cordon", "terms", "stale", "wait", "wait") {
	case "run":
		// The negotiator fills some nodes, as far as their directives let it.
		j, most := anyJob(r), pick(r, "jobs", 1, 99)
		for i := range s.result.Nodes {
			if s.Nodes[i].Name >= n.Name {
				s.run(j, slices.Repeat([]string{s.Nodes[i].Name}, min(most, s.starts(i, j)))...)
			}
		}
	case "queue":
		if j := anyJob(r); !slices.ContainsFunc(s.Waiting, func(w pool.Waiting) bool { return w.Job == j }) {
			s.queue(j, pick(r, "count", 1, 3, 500))
		}
	case "end":
		s.empty(n.Name)
	case "dequeue":
		s.Waiting = s.Waiting[min(1, len(s.Waiting)):]
	case "trouble":
		n.Trouble = pick(r, "trouble", "", pool.Gone, pool.Drained)
	case "cordon":
		s.Restrictions[n.Name] = pick(r, "cordon", pool.Restriction{}, pool.Restriction{Mode: pool.Out}, pool.Restriction{Mode: pool.Draining},
			pool.Restriction{Barred: "bes"}, pool.Restriction{FinishBy: s.now.Add(4 * day)})
	case "terms":
		s.Terms[pick(r, "owner", owners...)] = anyTerms(r, s.now)
	case "stale":
		s.Stale = !s.Stale
	case "wait":
		s.after(pick(r, "wait", time.Minute, time.Hour, 2*day, 4*day))
	}
}

// always holds check against every plan of a site that keeps changing. It is given the state from before the plan.
func always(t *testing.T, check func(r *rapid.T, s *testPool, before State)) {
	rapid.Check(t, func(r *rapid.T) {
		s := anySite(t, r)
		for range rapid.IntRange(10, 40).Draw(r, "cycles") {
			s.disturb(r)
			before := s.result.State
			s.result = Plan(&s.Snapshot, &s.Policy, before, s.now)
			check(r, s, before)
		}
	})
}

// holding is one group's nodes of one class. But for the first three, its fields count cores.
type holding struct {
	named, healthyNodes, guaranteedNodes int
	split                                int
	all, healthy                         int
	Cores
}

func (s *testPool) holdings() map[[2]string]holding {
	all := map[[2]string]holding{}
	for i, n := range s.Nodes {
		key, c := [2]string{n.Owner, n.Class}, s.result.Nodes[i].Cores
		h := all[key]
		if h.all += n.Total.CPUs; n.Name == n.Owner+"1" || n.Name == n.Owner+"2" {
			h.named++
		}
		if n.Trouble == "" && s.Restrictions[n.Name].Mode == "" {
			h.healthyNodes, h.healthy = h.healthyNodes+1, h.healthy+n.Total.CPUs
		}
		if c.Guaranteed == n.Total.CPUs {
			h.guaranteedNodes++
		}
		if c.Shared() > 0 && c.Shared() < n.Total.CPUs {
			h.split++
		}
		h.Cores = Cores{
			h.Guaranteed + c.Guaranteed, h.Kept + c.Kept, h.Returned + c.Returned,
			h.Recalled + c.Recalled, h.Lent + c.Lent, h.MinimumShare + c.MinimumShare,
		}
		if n.Owner != "" {
			all[key] = h
		}
	}
	return all
}

func TestGuaranteeRatioAndMinimumShareAlwaysHold(t *testing.T) {
	always(t, func(r *rapid.T, s *testPool, _ State) {
		for key, h := range s.holdings() {
			guarantee, least, terms := s.Config.Groups[key[0]].Guarantee, s.Config.Site.MinimumShare, s.Terms[key[0]]
			nodes, cores := guarantee.Count, guarantee.Cores+(h.all*guarantee.Percent+99)/100
			if guarantee.Nodes != nil {
				nodes = h.named
			}
			beyond := h.healthy - h.Guaranteed
			ratio, minimum := min(beyond, h.healthy*max(least, terms.Ratio)/100), min(beyond, h.healthy*least/100)
			for rule, broken := range map[string]bool{
				"has its nodes guaranteed":   cores == 0 && h.guaranteedNodes != min(nodes, h.healthyNodes),
				"has its cores guaranteed":   nodes == 0 && h.Guaranteed != min(cores, h.healthy),
				"gives each core one role":   h.Guaranteed+h.Kept+h.Returned+h.Recalled+h.Shared() != h.healthy,
				"lends at most its ratio":    h.Shared() > ratio,
				"lends its ratio":            len(terms.Returns) == 0 && h.Shared()+h.Recalled != ratio,
				"lends the minimum share":    h.MinimumShare > minimum || h.MinimumShare+h.Recalled < minimum,
				"has only a few split nodes": h.split > 5,
			} {
				if broken {
					r.Fatalf("%v breaks the rule that a group %s: %+v", key, rule, h)
				}
			}
		}
		for name, u := range s.result.Usage {
			if u.Owned != u.Reserved+u.Shared+u.Unavailable || u.Guaranteed+u.Recalled > u.Reserved {
				r.Fatalf("the cores of %s do not add up: %+v", name, u)
			}
		}
	})
}

// However many safe guests come, they start only on what is lent or open to filler, with memory in proportion.
func TestGuestsNeverGetMoreThanIsLent(t *testing.T) {
	always(t, func(r *rapid.T, s *testPool, _ State) {
		guest := anyJob(r)
		guest.Preemptible = false
		for i, n := range s.Nodes {
			cores, terms := s.result.Nodes[i].Cores, s.Terms[n.Owner]
			if n.Owner == "" || n.Owner == guest.Group {
				continue
			}
			open := cores.Shared()
			if terms.Partners != nil && guest.Group != "cms" || terms.LongestGuest != 0 && (guest.Limit > terms.LongestGuest || guest.Group == "") {
				open = cores.MinimumShare
			} else if terms.Filler && guest.Tier == "veryshort" {
				open += cores.Guaranteed
			}
			if taken := guest.Size.Times(s.starts(i, guest)); !n.Total.Part(open).Covers(taken) {
				r.Fatalf("%+v takes %+v of %s: %+v", guest, taken, n.Name, s.result.Nodes[i])
			}
		}
	})
}

func TestAReclaimTakesOnlyWhomItMayAndNeeds(t *testing.T) {
	reclaims := 0
	always(t, func(r *rapid.T, s *testPool, before State) {
		evicted, needed := 0, 0
		for _, w := range s.Waiting {
			needed += w.Count * w.Size.MemoryMB / 1000
		}
		for i, n := range s.Nodes {
			terms := s.Terms[n.Owner]
			takenBack := len(terms.Returns) > 0 && !terms.Returns[0].From.After(s.now) || !terms.Preemptible && before.At != 0 && before.Nodes[i].Preemptible
			for _, run := range n.Runs {
				if !s.result.Nodes[i].Directive.Evict.Has(run.ID) {
					continue
				}
				loan := 3 * day
				if terms.LongestGuest != 0 {
					loan = terms.LongestGuest
				}
				pastLoan := run.Limit == 0 && (run.Undeclared || run.Preemptible) && s.now.Sub(run.Start) >= loan
				accepts := run.Preemptible && (terms.Preemptible || takenBack)
				if reclaims++; run.Group == n.Owner || !pastLoan && !accepts {
					r.Fatalf("%+v must leave %s", run, n.Name)
				}
				if !takenBack {
					evicted++
				}
			}
		}
		if evicted > needed {
			r.Fatalf("%d guests must go for %d cores' worth of waiting jobs", evicted, needed)
		}
	})
	if reclaims == 0 {
		t.Error("no plan reclaimed")
	}
}

func TestDirectivesAlwaysSuitTheirRole(t *testing.T) {
	always(t, func(r *rapid.T, s *testPool, _ State) {
		lent := 0
		for i, n := range s.Nodes {
			decision := s.result.Nodes[i]
			d, role, cordon := decision.Directive, decision.Role, s.Restrictions[n.Name].Mode
			mayHaveGuests := decision.Cores.Shared() > 0 || decision.Cores.Guaranteed > 0 && s.Terms[n.Owner].Filler && d.GuestWalltime <= 3*3600
			lapses := func(until int64) bool {
				return until > s.now.Unix() && until <= s.now.Add(s.Config.Recall.Lease.Duration).Unix()
			}
			for rule, broken := range map[string]bool{
				"has a reason":                       decision.Reason == "",
				"is closed only by a cordon":         n.Owner != "" && (d.Mode == pool.Out || d.Mode == pool.Draining || cordon != "") && d.Mode != cordon,
				"is shared when lent":                (d.Mode == pool.Shared) != (role == Lent || role == MinimumShare),
				"takes guests only when it may":      d.GuestWalltime > 0 && !mayHaveGuests,
				"counts only while it is healthy":    n.Owner != "" && n.Trouble != "" && role != Unhealthy && role != Cordoned,
				"earmarks for a lease only":          d.Earmark != pool.Earmark{} && !lapses(d.Earmark.Until),
				"takes preemptible guests if it may": d.PreemptibleUntil != 0 && (!s.Terms[n.Owner].Preemptible || d.PreemptibleUntil > s.now.Add(s.Config.Recall.Lease.Duration).Unix()),
				"makes room for a lease only":        (d.RoomFor != pool.Resources{} || d.RoomForTier != "") && !lapses(d.RoomUntil),
				"reuses claims when nothing waits":   d.NoReuse != "" && len(s.Waiting) == 0,
			} {
				if broken {
					r.Fatalf("%s breaks the rule that a node %s: %+v", n.Name, rule, decision)
				}
			}
		}
		for u := range maps.Values(s.result.Usage) {
			lent += u.Lent - u.Borrowed
		}
		if lent != 0 {
			r.Fatalf("%d more cores are lent than borrowed", lent)
		}
	})
}

func TestPlanIsPure(t *testing.T) {
	always(t, func(r *rapid.T, s *testPool, before State) {
		state, nodes := stored(r, before), slices.Clone(s.Nodes)
		again := Plan(&s.Snapshot, &s.Policy, state, s.now)
		if !reflect.DeepEqual(again, s.result) {
			r.Fatalf("the stored state gave another plan:\n%s", cmp.Diff(s.result, again))
		}
		if !reflect.DeepEqual(state, stored(r, before)) || !reflect.DeepEqual(nodes, s.Nodes) {
			r.Fatal("Plan altered an argument")
		}
	})
}

func modes(result Result) (list []pool.Mode) {
	for _, d := range result.Nodes {
		list = append(list, d.Directive.Mode)
	}
	return list
}

func TestNoModeChangesWithoutCause(t *testing.T) {
	always(t, func(r *rapid.T, s *testPool, _ State) {
		later := s.now.Add(time.Second)
		if !s.result.Next.IsZero() {
			later = s.result.Next.Add(-time.Second)
		}
		if !later.After(s.now) {
			return
		}
		if diff := cmp.Diff(modes(s.result), modes(Plan(&s.Snapshot, &s.Policy, s.result.State, later))); diff != "" {
			r.Fatalf("modes changed before Next (-now +later):\n%s", diff)
		}
	})
}

func TestALostNodeMovesFewOthers(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		s := newSite(t, `guarantee = "20%"`).with("bes[01-40]")
		s.Config.Site.MinimumShare = 20
		s.Terms["bes"] = Terms{Ratio: rapid.IntRange(0, 100).Draw(r, "ratio")}
		for _, n := range s.Nodes {
			s.run(job(pick(r, "group", owners...), pick(r, "tier", "veryshort", "short"), 4), n.Name)
		}
		s.queue(job("bes", "short", 1), rapid.IntRange(0, 200).Draw(r, "waiting"))
		before := modes(s.plan().result)
		s.Nodes[rapid.IntRange(0, 39).Draw(r, "lost")].Trouble = pool.Gone
		moved := 0
		for i, mode := range modes(s.plan().result) {
			if mode != before[i] {
				moved++
			}
		}
		// The node itself, its stand-in, and one each for the ratio, the minimum share and recall.
		if moved > 5 {
			r.Fatalf("%d nodes changed mode", moved)
		}
	})
}
