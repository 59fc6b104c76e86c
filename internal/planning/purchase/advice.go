package purchase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"groupshare/internal/format/chart"
)

// Advice is the answer to a Request.
type Advice struct {
	Note     string  `json:"note,omitempty"`
	Metric   Measure `json:"metric"`
	Unit     string  `json:"metric_unit"`
	Currency string  `json:"currency"`
	// Designs is best first. No two have the same processors, memory and GPUs.
	Designs []Design   `json:"designs"`
	Limits  []LimitUse `json:"limits"`
	// Waiting is set by the caller, from a replay with the best design.
	Waiting *Waiting `json:"waiting,omitempty"`

	space *space
}

// LimitUse is how the best design stands to one limit.
type LimitUse struct {
	Limit   string  `json:"limit"`
	Unit    string  `json:"unit"`
	Used    float64 `json:"used"`
	Allowed float64 `json:"allowed"`
	// Binds says that removing this limit alone gives a better design.
	Binds   bool   `json:"binds"`
	Relaxed WhatIf `json:"relaxed"`
	Removed WhatIf `json:"removed"`
}

// WhatIf is how the best design changes with one limit.
type WhatIf struct {
	// Allowed is the changed limit, or zero for none.
	Allowed float64 `json:"allowed,omitempty"`
	Nodes   int     `json:"nodes"`
	// Unbounded says that only the size of the largest design stopped the search.
	Unbounded    bool    `json:"unbounded"`
	MetricChange float64 `json:"metric_change"`
	PriceChange  float64 `json:"price_change"`
	YearlyChange float64 `json:"yearly_change"`
}

// Advise finds the best designs, and what each limit costs the buyer. The request must have passed its Check.
func Advise(ctx context.Context, c *Catalogue, r Request) (*Advice, error) {
	s, err := newSpace(c, r)
	if err != nil {
		return nil, err
	}
	a := &Advice{Note: c.Note, Metric: s.Metric, Unit: s.Metric.unit(), Currency: r.Site.Currency, space: s}
	best := s.best(r.Limits, r.Top)
	if len(best) == 0 {
		return nil, s.blame()
	}
	for i := range best {
		a.Designs = append(a.Designs, s.describe(&best[i]))
	}
	used, _ := s.usage(&best[0])
	for _, l := range s.limitsSet() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		use := LimitUse{
			Limit: l.String(), Unit: l.unit(&s.Site), Used: used[l], Allowed: r.Limits[l],
			Relaxed: a.whatIf(l, r.Limits.relaxed(l, r.RelaxPercent)), Removed: a.whatIf(l, 0),
		}
		use.Binds = use.Removed.MetricChange > 0
		a.Limits = append(a.Limits, use)
	}
	return a, nil
}

func (s *space) limitsSet() []Limit {
	var set []Limit
	for l := range limitCount {
		if s.Limits[l] > 0 {
			set = append(set, l)
		}
	}
	return set
}

func (a *Advice) whatIf(l Limit, value float64) WhatIf {
	s := a.space
	allowed := s.Limits.with(l, value)
	// A looser limit always leaves the design that was found.
	best := s.best(allowed, 1)[0]
	before, after := a.Designs[0], s.describe(&best)
	best.nodes = maxNodes
	used, _ := s.usage(&best)
	return WhatIf{
		Allowed: value, Nodes: after.Nodes, Unbounded: best.fabric.most == maxNodes && !allowed.exceeded(&used),
		MetricChange: after.Metric - before.Metric, PriceChange: cents(after.Price - before.Price), YearlyChange: cents(after.Yearly.Total - before.Yearly.Total),
	}
}

// blame names the limits that leave no design.
func (s *space) blame() error {
	name := func(l Limit) string {
		return fmt.Sprintf("--%s (%s %s)", l, chart.Number(s.Limits[l]), l.unit(&s.Site))
	}
	fits := func(allowed Limits) bool { return len(s.best(allowed, 1)) > 0 }
	var alone []string
	for _, l := range s.limitsSet() {
		if fits(s.Limits.with(l, 0)) {
			alone = append(alone, name(l))
		}
	}
	if len(alone) > 0 {
		return fmt.Errorf("no design fits; one would without %s", strings.Join(alone, ", or without "))
	}
	var kept Limits
	if !fits(kept) {
		return errors.New("no design fits, even with no limit: no set of the catalogue's parts makes a whole node on the chosen networks")
	}
	var together []string
	for _, l := range slices.Backward(s.limitsSet()) {
		if more := kept.with(l, s.Limits[l]); fits(more) {
			kept = more
		} else {
			together = append(together, name(l))
		}
	}
	return fmt.Errorf("no design fits, and no single limit is to blame; one would without %s together", strings.Join(together, " and "))
}
