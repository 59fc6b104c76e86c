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
	return job(pick(r, "group", owners...), pick(r, "tier", "veryshort", "short", "long"), pick(r, "width", 1, 1, 2, 4, 9))
}

func anySite(t *testing.T, r *rapid.T) *site {
	s := newSite(t, "")
	s.Config.Site.MinimumShare = pick(r, "minimum share", 0, 20, 50)
	for _, owner := range owners {
		s.Config.Groups[owner].Guarantee = pick(r, "guarantee",
			conf.Guarantee{}, conf.Guarantee{Count: 2}, conf.Guarantee{Percent: 20}, conf.Guarantee{Nodes: []string{owner + "[1-2]"}})
		for i := range rapid.IntRange(0, 8).Draw(r, "nodes") {
			s.add(fmt.Sprint(owner, i), cores(pick(r, "cores", 4, 4, 4, 8)), pick(r, "class", "cpu", "cpu", "big"))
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
	if pick(r, "return", false, false, true) {
		from := now.Add(pick(r, "from", 0, time.Hour, 4*day))
		terms.Returns = []Return{{ID: from.String() + fmt.Sprint(terms.Ratio), From: from, Until: from.Add(day), Nodes: pick(r, "returned", 0, 1)}}
	}
	return terms
}

// disturb changes one thing about the site.
func (s *site) disturb(r *rapid.T) {
	n := &s.Nodes[rapid.IntRange(0, len(s.Nodes)-1).Draw(r, "node")]
	switch pick(r, "change", "run", "run", "run", "queue", "queue", "end", "dequeue", "trouble", "cordon", "terms", "stale", "wait", "wait") {
	case "run":
		if j := anyJob(r); n.Free.Covers(j.Size) {
			s.run(j, n.Name)
		}
	case "queue":
		s.queue(anyJob(r), pick(r, "count", 1, 3, 500))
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
		s.after(pick(r, "wait", time.Minute, time.Hour, 2*day))
	}
}

// always holds check against every plan of a site that keeps changing. It is given the state from before the plan.
func always(t *testing.T, check func(r *rapid.T, s *site, before State)) {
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

// holding is one group's nodes of one class.
type holding struct {
	nodes, named, healthy, guaranteed int
	healthyCores, sharedCores         int
	// minimumCores are lent under the minimum share; leastOther is the smallest node that could have been too.
	minimumCores, leastOther int
}

func (s *site) holdings() map[[2]string]holding {
	all := map[[2]string]holding{}
	for i, n := range s.Nodes {
		key, d := [2]string{n.Owner, n.Class}, s.result.Nodes[i]
		h := all[key]
		h.nodes++
		if n.Name == n.Owner+"1" || n.Name == n.Owner+"2" {
			h.named++
		}
		if n.Trouble == "" && s.Restrictions[n.Name].Mode == "" {
			h.healthy++
			h.healthyCores += n.Total.CPUs
		}
		if d.Directive.Mode == pool.Shared {
			h.sharedCores += n.Total.CPUs
		}
		switch d.Role {
		case Guaranteed:
			h.guaranteed++
		case MinimumShare:
			h.minimumCores += n.Total.CPUs
		case Kept, Lent, Recalled, Returned:
			if h.leastOther == 0 || n.Total.CPUs < h.leastOther {
				h.leastOther = n.Total.CPUs
			}
		}
		if n.Owner != "" {
			all[key] = h
		}
	}
	return all
}

func TestGuaranteeRatioAndMinimumShareAlwaysHold(t *testing.T) {
	always(t, func(r *rapid.T, s *site, _ State) {
		for key, h := range s.holdings() {
			guarantee, least := s.Config.Groups[key[0]].Guarantee, s.Config.Site.MinimumShare
			want := guarantee.Count + (h.nodes*guarantee.Percent+99)/100
			if guarantee.Nodes != nil {
				want = h.named
			}
			if h.guaranteed != min(want, h.healthy) {
				r.Fatalf("%v: want %d nodes guaranteed of %+v", key, want, h)
			}
			if ratio := max(least, s.Terms[key[0]].Ratio); h.sharedCores*100 > h.healthyCores*ratio {
				r.Fatalf("%v lends more than %d%%: %+v", key, ratio, h)
			}
			if h.minimumCores*100 > h.healthyCores*least || h.leastOther > 0 && (h.minimumCores+h.leastOther)*100 <= h.healthyCores*least {
				r.Fatalf("%v does not lend a minimum share of %d%%: %+v", key, least, h)
			}
		}
		for name, u := range s.result.Usage {
			if u.Owned != u.Reserved+u.Shared+u.Unavailable || u.Guaranteed+u.Recalled > u.Reserved {
				r.Fatalf("the cores of %s do not add up: %+v", name, u)
			}
		}
	})
}

func TestDirectivesAlwaysSuitTheirRole(t *testing.T) {
	always(t, func(r *rapid.T, s *site, _ State) {
		lent := 0
		for i, n := range s.Nodes {
			decision := s.result.Nodes[i]
			d, role, cordon := decision.Directive, decision.Role, s.Restrictions[n.Name].Mode
			mayHaveGuests := role == Lent || role == MinimumShare || role == Guaranteed && s.Terms[n.Owner].Filler && d.GuestWalltime <= 3*3600
			lapses := func(until int64) bool {
				return until > s.now.Unix() && until <= s.now.Add(s.Config.Recall.Lease.Duration).Unix()
			}
			for rule, broken := range map[string]bool{
				"has a reason":                     decision.Reason == "",
				"is closed only by a cordon":       n.Owner != "" && (d.Mode == pool.Out || d.Mode == pool.Draining || cordon != "") && d.Mode != cordon,
				"is shared when lent":              (d.Mode == pool.Shared) != (role == Lent || role == MinimumShare),
				"takes guests only when it may":    d.GuestWalltime > 0 && !mayHaveGuests,
				"counts only while it is healthy":  n.Owner != "" && n.Trouble != "" && role != Unhealthy && role != Cordoned,
				"bars borrowers for a lease only":  d.Guests != "" && !lapses(d.GuestsUntil),
				"makes room for a lease only":      (d.RoomFor != pool.Resources{} || d.RoomForTier != "") && !lapses(d.RoomUntil),
				"reuses claims when nothing waits": d.NoReuse != "" && len(s.Waiting) == 0,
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
	always(t, func(r *rapid.T, s *site, before State) {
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

func TestAKeptPlannerPlansTheSame(t *testing.T) {
	var planner Planner
	var state State
	always(t, func(r *rapid.T, s *site, before State) {
		if before.At == 0 {
			state = State{}
		}
		got := planner.Plan(&s.Snapshot, &s.Policy, state, s.now)
		state = got.State
		want := s.result
		got.State, want.State = stored(r, got.State), stored(r, want.State)
		if !reflect.DeepEqual(want, got) {
			r.Fatal(cmp.Diff(want, got))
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
	always(t, func(r *rapid.T, s *site, _ State) {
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
