package tuning

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"groupshare/conf"
	"groupshare/internal/pool"
)

const tuningDay = 24 * time.Hour

// story follows bes, which owns 100 nodes of one core with 20 guaranteed, beside juno, which owns none.
type story struct {
	*Tuner
	start, now time.Time
	agreement  Agreement
	// events has a line for all that happened, with the hour.
	events []string
}

// load is bes's own demand and juno's, in cores, at some time since the start. Below zero, nothing is observed.
type load func(time.Duration) (own, others int)

func steady(own, others int) load { return func(time.Duration) (int, int) { return own, others } }

func newStory(t interface{ Fatal(...any) }, a Agreement) *story {
	config, err := conf.Parse("test.toml", []byte("site.minimum_share = 10"))
	if err != nil {
		t.Fatal(err)
	}
	start := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
	return &story{Tuner: NewTuner(config), start: start, now: start, agreement: a}
}

// usageAt models a pool whose jobs start and end at once.
func usageAt(ratio, own, others int) map[string]pool.Usage {
	offered := min(max(ratio, 10), 80)
	recalled := min(max(own-(100-offered), 0), offered-10)
	u := pool.Usage{Owned: 100, Guaranteed: 20, Recalled: recalled, Shared: offered - recalled, Reserved: 100 - offered + recalled}
	u.OwnUse, u.Lent = min(own, u.Reserved), min(others, u.Shared)
	u.IdleReserved, u.IdleShared, u.Waiting = u.Reserved-u.OwnUse, u.Shared-u.Lent, own-u.OwnUse
	return map[string]pool.Usage{"bes": u, "juno": {Waiting: others - u.Lent, WaitingToBorrow: others - u.Lent}}
}

func (s *story) run(d time.Duration, l load) {
	const step = 10 * time.Minute
	for end := s.now.Add(d); s.now.Before(end); {
		own, others := l(s.now.Sub(s.start))
		s.now = s.now.Add(step)
		if own >= 0 && s.Observe(s.now.Add(-step), s.now, usageAt(s.agreement.Ratio, own, others), nil) {
			s.review()
		}
	}
}

func (s *story) review() {
	note := func(format string, args ...any) {
		s.events = append(s.events, fmt.Sprintf("%.0fh ", s.now.Sub(s.start).Hours())+fmt.Sprintf(format, args...))
	}
	a, lapsed := s.agreement.Lapse(s.now)
	if lapsed {
		note("lapsed to %d", a.Ratio)
	}
	a, outcome, change := s.judge(subject{demand: groupClass{group: "bes"}}, a, s.now)
	switch s.agreement = a; outcome {
	case Proposed:
		note("proposed %d", change.To)
	case Tuned:
		note("tuned to %d", a.Ratio)
	case Withdrawn:
		note("withdrawn")
	}
}

func TestReview(t *testing.T) {
	until := func(end time.Duration, before, after load) load {
		return func(at time.Duration) (int, int) {
			if at < end {
				return before(at)
			}
			return after(at)
		}
	}
	daily := func(span time.Duration, first, rest load) load {
		return func(at time.Duration) (int, int) { return until(span, first, rest)(at % tuningDay) }
	}
	noise := rand.New(rand.NewPCG(1, 2))
	idle, busy, quiet, down := steady(0, 500), steady(300, 500), steady(0, 0), steady(-1, 0)
	for name, test := range map[string]struct {
		agreement Agreement
		days      int
		load      load
		want      []string
	}{
		"idle while others wait":        {Agreement{Ratio: 30}, 9, idle, []string{"72h proposed 80"}},
		"only what is spare":            {Agreement{Ratio: 30}, 9, steady(45, 500), []string{"72h proposed 55"}},
		"idle while nobody waits":       {Agreement{Ratio: 30}, 30, quiet, nil},
		"what is lent suffices":         {Agreement{Ratio: 30}, 30, steady(0, 30), nil},
		"the guarantee is never asked":  {Agreement{Ratio: 80}, 30, idle, nil},
		"keeps recalling":               {Agreement{Ratio: 80}, 9, steady(60, 0), []string{"168h proposed 60"}}, // half of 40 recalled
		"not below the minimum share":   {Agreement{Ratio: 10}, 30, busy, nil},
		"recalls by day only":           {Agreement{Ratio: 80}, 30, daily(10*time.Hour, busy, idle), nil},
		"a spike of idling each day":    {Agreement{Ratio: 30, Standing: &Band{0, 100}}, 30, daily(50*time.Minute, idle, steady(70, 500)), nil},
		"a spike of waiting each day":   {Agreement{Ratio: 30, Standing: &Band{0, 100}}, 30, daily(50*time.Minute, idle, quiet), nil},
		"a spike of recall each day":    {Agreement{Ratio: 80}, 30, daily(50*time.Minute, busy, idle), nil},
		"noise around idle threshold":   {Agreement{Ratio: 30, Standing: &Band{0, 100}}, 90, func(time.Duration) (int, int) { return 60 + noise.IntN(11), 500 }, nil},
		"noise around recall threshold": {Agreement{Ratio: 80}, 90, func(time.Duration) (int, int) { return 20 + noise.IntN(11), 500 }, nil},
		"downtime is no evidence":       {Agreement{Ratio: 30}, 30, daily(8*time.Hour, idle, down), nil},
		"downtime withdraws nothing":    {Agreement{Ratio: 30}, 7, until(3*tuningDay, idle, until(7*tuningDay-2*time.Hour, down, quiet)), []string{"72h proposed 80"}},
		"the queue drains":              {Agreement{Ratio: 30}, 30, until(3*tuningDay, idle, quiet), []string{"72h proposed 80", "120h withdrawn"}},
		"the campaign ends":             {Agreement{Ratio: 80}, 30, until(7*tuningDay, busy, quiet), []string{"168h proposed 45", "216h withdrawn"}},
		"a weaker cause still holds":    {Agreement{Ratio: 30}, 9, until(3*tuningDay, idle, steady(66, 500)), []string{"72h proposed 80"}},
		"expiry needs new evidence":     {Agreement{Ratio: 30}, 14, idle, []string{"72h proposed 80", "240h lapsed to 30", "312h proposed 80"}},
		"inside the band":               {Agreement{Ratio: 30, Standing: &Band{20, 90}}, 30, idle, []string{"2h tuned to 80"}},
		"to the band's edge, then asks": {Agreement{Ratio: 30, Standing: &Band{20, 60}}, 9, idle, []string{"2h tuned to 60", "74h proposed 80"}},
		"down to the edge, then asks":   {Agreement{Ratio: 80, Standing: &Band{50, 90}}, 15, busy, []string{"168h tuned to 50", "336h proposed 30"}},
		"a short lull, and no band":     {Agreement{Ratio: 80}, 9, daily(20*time.Hour, busy, idle), []string{"168h proposed 45"}},
		"a short lull, inside a band":   {Agreement{Ratio: 80, Standing: &Band{0, 100}}, 30, daily(20*time.Hour, busy, idle), nil},
		"a band beyond the need":        {Agreement{Ratio: 30, Standing: &Band{60, 90}}, 9, steady(45, 500), []string{"72h proposed 55"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, test.agreement)
			s.run(time.Duration(test.days)*tuningDay, test.load)
			if diff := cmp.Diff(test.want, s.events); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEvidence(t *testing.T) {
	s := newStory(t, Agreement{Ratio: 30})
	s.run(3*tuningDay, steady(0, 60))
	// 50 cores are spare for 72 hours; juno has 30 running and 30 waiting.
	want := &Proposal{From: 30, To: 80, Expires: s.now.Add(7 * tuningDay), Evidence: Evidence{
		From: s.start, Until: s.now, IdleCoreHours: 50 * 72, WantedCoreHours: 30 * 72, PreemptibleCoreHours: 30 * 72, Waited: []Wait{{"juno", 30 * 72}},
	}}
	if diff := cmp.Diff(want, s.agreement.Open, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestDecisions(t *testing.T) {
	for name, test := range map[string]struct {
		decide func(Agreement, time.Time) (Agreement, error)
		want   []string
	}{
		"approval": {func(a Agreement, now time.Time) (Agreement, error) { return a.Approve(80, time.Time{}, now) }, nil},
		"approval of less": {
			func(a Agreement, now time.Time) (Agreement, error) { return a.Approve(50, time.Time{}, now) },
			[]string{"144h proposed 80", "312h lapsed to 50", "384h proposed 80"},
		},
		"approval until a date": {
			func(a Agreement, now time.Time) (Agreement, error) { return a.Approve(50, now.Add(10*tuningDay), now) },
			[]string{"312h lapsed to 30", "384h proposed 80"},
		},
		"rejection": {Agreement.Reject, []string{"408h proposed 80"}}, // 72 h, and 14 days of cool-down
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, Agreement{Ratio: 30})
			s.run(3*tuningDay, steady(0, 500))
			if _, err := test.decide(s.agreement, s.agreement.Open.Expires); !errors.Is(err, errNoProposal) {
				t.Errorf("a late decision: %v", err)
			}
			decided, err := test.decide(s.agreement, s.now)
			if _, again := test.decide(decided, s.now); err != nil || !errors.Is(again, errNoProposal) {
				t.Fatalf("the decision: %v; its repetition: %v", err, again)
			}
			s.agreement, s.events = decided, nil
			s.run(15*tuningDay, steady(0, 500))
			if diff := cmp.Diff(test.want, s.events); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOnlyApprovalMovesTheRatio(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := Agreement{Ratio: rapid.IntRange(0, 100).Draw(t, "ratio")}
		if low := rapid.IntRange(-50, 100).Draw(t, "min"); low >= 0 {
			a.Standing = &Band{low, rapid.IntRange(low, 100).Draw(t, "max")}
		}
		s := newStory(t, a)
		for range 4 {
			l := steady(rapid.IntRange(-1, 150).Draw(t, "own"), rapid.IntRange(0, 150).Draw(t, "others"))
			for range rapid.IntRange(1, 100).Draw(t, "slices") {
				before := s.agreement.Ratio
				s.run(2*time.Hour, l)
				if r := s.agreement.Ratio; r != before && (a.Standing == nil || r < a.Standing.Min || r > a.Standing.Max) {
					t.Fatalf("the ratio went from %d to %d: %v", before, r, s.events)
				}
				if p := s.agreement.Open; p != nil && (p.From != s.agreement.Ratio || p.To == p.From || p.To > 80 || p.To < 10) {
					t.Fatalf("at ratio %d, the proposal is %+v", s.agreement.Ratio, p)
				}
			}
		}
	})
}

func TestADailyRhythmNeverSwingsTheRatio(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newStory(t, Agreement{Ratio: rapid.IntRange(0, 100).Draw(t, "ratio"), Standing: &Band{0, 100}})
		peak := time.Duration(rapid.IntRange(0, 144).Draw(t, "peak")) * 10 * time.Minute
		byNight := rapid.IntRange(0, 100).Draw(t, "by night")
		byDay := rapid.IntRange(byNight, 200).Draw(t, "by day")
		rhythm := func(at time.Duration) (int, int) {
			if at%tuningDay < peak {
				return byDay, 500
			}
			return byNight, 500
		}
		lowered := false
		for range 10 * slicesPerPart {
			before := s.agreement.Ratio
			s.run(2*time.Hour, rhythm)
			if lowered && s.agreement.Ratio > before {
				t.Fatal(s.events)
			}
			lowered = lowered || s.agreement.Ratio < before
		}
	})
}

// BenchmarkTuning is the tuning's part in a replay: 150 days of 60 s cycles, for eight groups.
func BenchmarkTuning(b *testing.B) {
	usage := map[string]pool.Usage{}
	for i := range 8 {
		usage[fmt.Sprint("group", i)] = usageAt(80, 20*i, 500)["bes"]
	}
	for b.Loop() {
		s := newStory(b, Agreement{Ratio: 80, Standing: &Band{0, 100}})
		for ; s.now.Sub(s.start) < 150*tuningDay; s.now = s.now.Add(time.Minute) {
			if s.Observe(s.now.Add(-time.Minute), s.now, usage, nil) {
				for group := range usage {
					s.judge(subject{demand: groupClass{group: group}}, s.agreement, s.now)
				}
			}
		}
	}
}
