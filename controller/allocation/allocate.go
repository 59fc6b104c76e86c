package allocation

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Ask is one group's request, in core-years, with its review score.
type Ask struct {
	Group string  `json:"group"`
	Score float64 `json:"score"`
	Ask   float64 `json:"ask"`
}

// Outcome is what an ask gets, in core-years.
type Outcome struct {
	Ask
	Award float64 `json:"award"`
	Steps []Step  `json:"steps,omitempty"`
}

// Result is a whole allocation.
type Result struct {
	Method Method
	// Capacity is infinite if none was set.
	Capacity float64
	// Outcomes is in the order of the asks.
	Outcomes []Outcome
	// Multiplier scales every formula's result so that the total fits. It is infinite if all eligible asks fit whole.
	Multiplier float64

	eligible []float64
}

// Allocate turns asks into awards whose total is at most capacity. With an infinite capacity the formula alone decides.
// The method must have passed its Check.
func Allocate(asks []Ask, m Method, capacity float64) (*Result, error) {
	if err := m.checkScale(asks); err != nil {
		return nil, err
	}
	r := &Result{Method: m, Capacity: capacity, Multiplier: 1, Outcomes: make([]Outcome, len(asks))}
	for _, a := range asks {
		if a.Score >= m.MinScore {
			r.eligible = append(r.eligible, a.Score)
		}
	}
	slices.Sort(r.eligible)
	if !math.IsInf(capacity, 1) {
		if err := r.fit(asks); err != nil {
			return nil, err
		}
	}
	for i, a := range asks {
		steps := r.explain(a)
		r.Outcomes[i] = Outcome{Ask: a, Award: last(steps), Steps: steps}
	}
	if m.Round > 0 {
		r.round()
	}
	return r, nil
}

func last(steps []Step) float64 { return steps[len(steps)-1].Amount }

// fit finds the largest multiplier whose total fits. The total never falls as the multiplier grows.
func (r *Result) fit(asks []Ask) error {
	var eligible, scaled []float64
	asked, high := 0.0, 0.0
	for _, a := range asks {
		if a.Score < r.Method.MinScore {
			continue
		}
		v := last(r.Method.scale(a.Score, a.Ask, r.eligible))
		eligible, scaled, asked = append(eligible, a.Ask), append(scaled, v), asked+a.Ask
		if v > 0 {
			high = max(high, min(a.Ask/v, 1e12))
		}
	}
	total := func(multiplier float64) (sum float64) {
		for i, ask := range eligible {
			sum += min(ask, max(r.Method.Floor, multiplier*scaled[i]))
		}
		return sum
	}
	if asked <= r.Capacity {
		r.Multiplier = math.Inf(1)
		return nil
	}
	if floors := total(0); floors > r.Capacity {
		return fmt.Errorf("nothing fits a capacity of %.6g core-years, since the floors alone take %.6g: lower --floor or raise --min-score", r.Capacity, floors)
	}
	r.Multiplier = 0
	for range 100 {
		if middle := (r.Multiplier + high) / 2; total(middle) <= r.Capacity {
			r.Multiplier = middle
		} else {
			high = middle
		}
	}
	return nil
}

// explain returns the steps from an ask to its award before rounding.
func (r *Result) explain(a Ask) []Step {
	m := r.Method
	switch {
	case a.Score < m.MinScore:
		return []Step{{fmt.Sprintf("score %v is under the minimum of %v", a.Score, m.MinScore), 0}}
	case math.IsInf(r.Multiplier, 1):
		return []Step{{"all eligible asks fit the capacity", a.Ask}}
	}
	steps := m.scale(a.Score, a.Ask, r.eligible)
	if r.Multiplier != 1 {
		steps = append(steps, Step{fmt.Sprintf("times %.4f, to fit the capacity", r.Multiplier), r.Multiplier * last(steps)})
	}
	if last(steps) < min(m.Floor, a.Ask) {
		steps = append(steps, Step{fmt.Sprintf("raised to the floor of %v", m.Floor), m.Floor})
	}
	if last(steps) > a.Ask {
		steps = append(steps, Step{"no more than the ask", a.Ask})
	}
	return steps
}

// round rounds to the nearest unit or, under a capacity, by largest remainder.
// Equal awards stay equal, and no award falls below one that was smaller and is not rounded.
func (r *Result) round() {
	unit := r.Method.Round
	// Floors and asks met in full stay as they are, whether or not they are whole units.
	kept := []float64{0, r.Method.Floor}
	for _, o := range r.Outcomes {
		if o.Award == o.Ask.Ask {
			kept = append(kept, o.Award)
		}
	}
	slices.Sort(kept)
	var open []rounding
	spare := r.Capacity
	for i := range r.Outcomes {
		o := &r.Outcomes[i]
		at, stays := slices.BinarySearch(kept, o.Award)
		if !stays {
			units := math.Floor(o.Award/unit + 1e-9)
			open = append(open, rounding{o, o.Award/unit - units, min(tidy((units+1)*unit), o.Ask.Ask)})
			o.Award = min(max(tidy(units*unit), kept[at-1]), o.Ask.Ask)
		}
		spare -= o.Award
	}
	roundUp(open, spare)
	for _, each := range open {
		if each.Award != last(each.Steps) {
			each.Steps = append(each.Steps, Step{"rounded", each.Award})
		}
	}
}

// rounding is an award that has been rounded down, and may yet go up.
type rounding struct {
	*Outcome
	remainder, up float64
}

func roundUp(open []rounding, spare float64) {
	slices.SortStableFunc(open, func(a, b rounding) int { return cmp.Compare(b.remainder, a.remainder) })
	for len(open) > 0 && open[0].remainder > 1e-9 {
		tied, cost := 0, 0.0
		for ; tied < len(open) && open[0].remainder-open[tied].remainder < 1e-9; tied++ {
			cost += open[tied].up - open[tied].Award
		}
		if cost > spare+1e-9 || math.IsInf(spare, 1) && open[0].remainder < 0.5 {
			return
		}
		for _, each := range open[:tied] {
			each.Award = each.up
		}
		open, spare = open[tied:], spare-cost
	}
}

// tidy drops the noise that multiplying by a decimal unit leaves.
func tidy(v float64) float64 { return math.Round(v*1e6) / 1e6 }

// Totals returns the sums of the asks and of the awards.
func (r *Result) Totals() (asked, awarded float64) {
	for _, o := range r.Outcomes {
		asked, awarded = asked+o.Ask.Ask, awarded+o.Award
	}
	return asked, awarded
}

// Inversions describes each pair in which one group has no lower score and no smaller ask than the other, yet gets less.
func (r *Result) Inversions() []string {
	describe := func(o Outcome) string {
		return fmt.Sprintf("%s (score %v, ask %v) gets %.6g", o.Group, o.Score, o.Ask.Ask, o.Award)
	}
	var pairs []string
	for _, a := range r.Outcomes {
		for _, b := range r.Outcomes {
			if a.Score >= b.Score && a.Ask.Ask >= b.Ask.Ask && a.Award < b.Award*(1-1e-9) {
				pairs = append(pairs, describe(a)+", but "+describe(b))
			}
		}
	}
	return pairs
}
