// Package allocation scales groups' asks by their review scores.
//
// The method is after Compute Canada's "2022 CPU Scaling Functions". The formulas and their default
// values are our reading of it, fitted to its published table.
package allocation

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
)

// Variant is a formula that scales an ask.
type Variant string

// The variants.
const (
	Progressive Variant = "progressive" // by score, then by brackets, as a tax
	Linear      Variant = "linear"      // by score alone
	ECDF        Variant = "ecdf"        // by the score's rank among the others
	Decay       Variant = "decay"       // by score, and less the larger the ask
	Bonus       Variant = "bonus"       // as Decay, with a bonus for small asks and low scores
)

// Knot is one entry of a list of brackets or of a table of scores.
type Knot struct{ From, Value float64 }

// Method is a variant with its settings. Amounts are in core-years.
type Method struct {
	Variant Variant
	// OutOf is the highest possible score, or zero if that is not known.
	OutOf float64
	// MinScore is the lowest score that gets anything.
	MinScore float64
	// Floor is the least award, unless the ask is smaller.
	Floor float64
	// Round is the unit to which awards are rounded; zero leaves them exact.
	Round float64

	// The share that a score earns is Base at BaseScore, and rises by Slope for each point.
	Base, BaseScore, Slope float64
	// ScoreTable, if set, replaces that line with straight pieces between its scores and shares.
	ScoreTable []Knot

	// Exempt is the first part of each ask, which Progressive does not scale by score.
	Exempt float64
	// Brackets holds the share that Progressive cuts from what lies above each amount.
	Brackets []Knot
	// A and B turn a score's rank into its share, in ECDF.
	A, B float64
	// Alpha and Beta shape the decay with size: (1 + ask/Beta)^-Alpha.
	Alpha, Beta float64
	// Lambda and BonusSize shape the bonus: exp(-Lambda * (ask/BonusSize + score - BaseScore)).
	Lambda, BonusSize float64
}

// publishedScale is the highest score of the published method.
const publishedScale = 5

// Default returns the reading that fits the published table best.
func Default() Method {
	return Method{
		Variant: Progressive, MinScore: 3, Floor: 50, Round: 1,
		Base: 0.086, BaseScore: 3, Slope: 0.53,
		Exempt: 100, Brackets: []Knot{{100, 0.24}, {1000, 0.38}},
		A: 1, Alpha: 0.5, Beta: 1000, Lambda: 0.5, BonusSize: 100,
	}
}

// DefaultOutOf returns the same reading for scores from 0 to top.
func DefaultOutOf(top float64) Method {
	m := Default()
	m.OutOf, m.MinScore, m.BaseScore = top, m.MinScore*top/publishedScale, m.BaseScore*top/publishedScale
	for _, perPoint := range []*float64{&m.Slope, &m.Lambda, &m.BonusSize} {
		*perPoint = *perPoint * publishedScale / top
	}
	return m
}

// checkScale refuses scores that are on another scale than the settings.
func (m Method) checkScale(asks []Ask) error {
	if len(asks) == 0 {
		return nil
	}
	const remedy = "give the highest possible score with --out-of"
	best := slices.MaxFunc(asks, func(a, b Ask) int { return cmp.Compare(a.Score, b.Score) })
	switch {
	case m.OutOf > 0 && best.Score > m.OutOf:
		return fmt.Errorf("%q has a score of %v, but scores are out of %v", best.Group, best.Score, m.OutOf)
	case m.OutOf > 0:
	case best.Score > publishedScale && m.Variant != ECDF && m.share(publishedScale, nil) == 1:
		return fmt.Errorf("%q has a score of %v, but the settings are for scores out of %d: %s", best.Group, best.Score, publishedScale, remedy)
	case best.Score <= 1 && best.Score < m.MinScore:
		return fmt.Errorf("no score is above 1, and it takes %v to get anything: %s", m.MinScore, remedy)
	}
	return nil
}

// Check reports every setting that is out of range.
func (m Method) Check() error {
	var faults []error
	within := func(name string, v, low, high float64) {
		if !(v >= low && v <= high) {
			faults = append(faults, fmt.Errorf("%s is %v, but must be from %v to %v", name, v, low, high))
		}
	}
	if !slices.Contains([]Variant{Progressive, Linear, ECDF, Decay, Bonus}, m.Variant) {
		faults = append(faults, fmt.Errorf("variant is %q: choose progressive, linear, ecdf, decay or bonus", m.Variant))
	}
	within("min-score", m.MinScore, 0, MaxAmount)
	within("floor", m.Floor, 0, MaxAmount)
	if m.Round != 0 {
		within("round", m.Round, 1e-6, MaxAmount)
	}
	within("base", m.Base, 0, 1)
	within("base-score", m.BaseScore, 0, MaxAmount)
	within("slope", m.Slope, 0, MaxAmount)
	within("exempt", m.Exempt, 0, MaxAmount)
	within("ecdf-a", m.A, 0, MaxAmount)
	within("ecdf-b", m.B, -MaxAmount, 1)
	within("alpha", m.Alpha, 0, 1)
	within("beta", m.Beta, 1e-6, MaxAmount)
	within("lambda", m.Lambda, 0, MaxAmount)
	within("bonus-size", m.BonusSize, 1e-6, MaxAmount)
	knots := func(name string, list []Knot) {
		for i, k := range list {
			within("a threshold in "+name, k.From, 0, MaxAmount)
			within("a share in "+name, k.Value, 0, 1)
			if i > 0 && k.From <= list[i-1].From {
				faults = append(faults, fmt.Errorf("%s must be in rising order", name))
			}
		}
	}
	knots("brackets", m.Brackets)
	knots("score-table", m.ScoreTable)
	return errors.Join(faults...)
}

// Step is one stage on the way from an ask to its award.
type Step struct {
	What string `json:"what"`
	// Amount is what is left after it, in core-years.
	Amount float64 `json:"amount"`
}

// share returns the part of an ask that a score earns. Eligible holds the eligible scores, sorted.
func (m Method) share(score float64, eligible []float64) float64 {
	share := m.Base + m.Slope*(score-m.BaseScore)
	switch {
	case m.Variant == ECDF:
		atMost := sort.Search(len(eligible), func(i int) bool { return eligible[i] > score })
		share = m.A*float64(atMost)/float64(max(len(eligible), 1)) + m.B
	case len(m.ScoreTable) > 0:
		share = interpolate(m.ScoreTable, score)
	}
	return min(max(share, 0), 1)
}

func interpolate(table []Knot, x float64) float64 {
	i := slices.IndexFunc(table, func(k Knot) bool { return k.From >= x })
	switch i {
	case -1:
		return table[len(table)-1].Value
	case 0:
		return table[0].Value
	}
	low, high := table[i-1], table[i]
	return low.Value + (high.Value-low.Value)*(x-low.From)/(high.From-low.From)
}

// scale applies the variant's formula. The last step has the result.
func (m Method) scale(score, ask float64, eligible []float64) []Step {
	share := m.share(score, eligible)
	if m.Variant == Progressive {
		scaled := min(ask, m.Exempt) + share*max(ask-m.Exempt, 0)
		steps := []Step{{fmt.Sprintf("score %v earns %.1f%% of what is above %v", score, 100*share, m.Exempt), scaled}}
		return append(steps, m.cut(scaled)...)
	}
	steps := []Step{{fmt.Sprintf("score %v earns %.1f%%", score, 100*share), share * ask}}
	if m.Variant == Decay || m.Variant == Bonus {
		decay := math.Pow(1+ask/m.Beta, -m.Alpha)
		share *= decay
		steps = append(steps, Step{fmt.Sprintf("its size keeps %.1f%% of that", 100*decay), share * ask})
	}
	if m.Variant == Bonus {
		bonus := min(math.Exp(-m.Lambda*(ask/m.BonusSize+score-m.BaseScore)), 1-share)
		steps = append(steps, Step{fmt.Sprintf("a bonus adds %.1f%% of the ask", 100*bonus), (share + bonus) * ask})
	}
	return steps
}

func (m Method) cut(amount float64) []Step {
	var steps []Step
	left := amount
	for i, b := range m.Brackets {
		top := amount
		if i+1 < len(m.Brackets) {
			top = min(top, m.Brackets[i+1].From)
		}
		if top > b.From {
			left -= b.Value * (top - b.From)
			steps = append(steps, Step{fmt.Sprintf("less %.3g%% of the part from %v to %.1f", 100*b.Value, b.From, top), left})
		}
	}
	return steps
}
