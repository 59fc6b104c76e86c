package server

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"groupshare/conf"
	register "groupshare/controller/awards"
	"groupshare/controller/merit"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
)

// meritPart keeps the awards, and gives each group its borrowing weight.
type meritPart struct {
	*Server
	measured atomic.Pointer[merits]
	// outdated is set in each transaction that changes an award.
	outdated atomic.Bool
}

// merits is how the groups stood at one time. It is read-only.
type merits struct {
	at     time.Time
	config *conf.Config
	// awards leaves out those that had ended.
	awards []merit.Progress
	// weights is nil while fair borrowing is off.
	weights map[string]api.GroupWeight
}

const (
	// measureEvery spares the cycles a reading of months of the ledger: weights move over days.
	measureEvery = time.Minute
	// rememberedHalfLives is the age past which a loan, by then under a thousandth of itself, is ignored.
	rememberedHalfLives = 10
)

func newMeritPart(s *Server) (*meritPart, error) {
	p := &meritPart{Server: s}
	p.measured.Store(&merits{})
	return p, nil
}

func (p *meritPart) routes(mux *api.Mux) {
	api.Handle(mux, api.ListAwards, p.listAwards)
	api.Handle(mux, api.RecordAwards, p.recordAwards)
	api.Handle(mux, api.WithdrawAward, p.withdrawAward)
	api.Handle(mux, api.ListWeights, p.listWeights)
}

func (p *meritPart) prepare(tx *store.Tx, c *cycle) error {
	m := p.measured.Load()
	if p.outdated.Swap(false) || m.config != c.Config || c.Now.Sub(m.at).Abs() >= measureEvery {
		if fresh, err := p.measure(tx, c.Config, c.Now); err != nil {
			p.outdated.Store(true)
			c.warnf("the borrowing weights stay as they were: %v", err)
		} else {
			m = fresh
			p.measured.Store(m)
		}
	}
	if m.weights != nil {
		c.Policy.Weights = make(map[string]float64, len(m.weights))
		for group, w := range m.weights {
			c.Policy.Weights[group] = w.Total
		}
	}
	return nil
}

func (p *meritPart) measure(tx *store.Tx, config *conf.Config, now time.Time) (*merits, error) {
	awards, err := register.Awards(tx)
	if err != nil {
		return nil, err
	}
	awards = slices.DeleteFunc(awards, func(a merit.Award) bool { return !now.Before(a.Until) })
	days, err := p.loanDays(tx, now.Add(-rememberedHalfLives*config.Borrowing.HalfLife.Duration), awards, now)
	if err != nil {
		return nil, err
	}
	m := &merits{at: now, config: config, awards: progressOf(awards, days, now)}
	if config.Borrowing.Enabled {
		m.weigh(days)
	}
	return m, nil
}

// loanDays returns each group's days in order, from a time or from the start of the earliest award.
func (p *meritPart) loanDays(tx *store.Tx, from time.Time, awards []merit.Award, now time.Time) (map[string][]merit.Day, error) {
	for _, a := range awards {
		if a.From.Before(from) {
			from = a.From
		}
	}
	zone := p.config().Location()
	midnight := func(t time.Time, daysOn int) time.Time {
		year, month, day := t.In(zone).Date()
		return when.StartOfDay(year, month, day+daysOn, zone)
	}
	days := map[string][]merit.Day{}
	query := api.LedgerQuery{From: midnight(from, 0), Until: midnight(now, 1)}
	err := p.ledger.books.Days(tx, query, func(start time.Time, group string, lent, borrowed int64) {
		day := merit.Day{Start: start, End: midnight(start, 1), Lent: float64(lent) / 3600, Borrowed: float64(borrowed) / 3600}
		if day.End.After(now) {
			day.End = now
		}
		days[group] = append(days[group], day)
	})
	for group := range days {
		days[group] = merit.MergeDays(days[group])
	}
	return days, err
}

func progressOf(awards []merit.Award, days map[string][]merit.Day, now time.Time) []merit.Progress {
	progress := make([]merit.Progress, len(awards))
	for i, a := range awards {
		progress[i] = a.Progress(days[a.Group], now)
	}
	return progress
}

func (m *merits) weigh(days map[string][]merit.Day) {
	earned := map[string]merit.Merit{}
	for _, group := range m.config.GroupNames() {
		var own merit.Merit
		for _, day := range days[group] {
			age := m.at.Sub(day.End) + day.End.Sub(day.Start)/2
			own.NetLentHours += merit.Fade(m.config.Borrowing, day.Lent-day.Borrowed, age)
		}
		for _, a := range m.awards {
			if a.Group == group {
				own.AwardCores += a.Cores(m.at)
			}
		}
		earned[group] = own
	}
	weights, sum := merit.Weights(m.config.Borrowing, earned), 0.0
	for _, group := range m.config.GroupNames() {
		if m.config.HasUsers(group) {
			sum += weights[group].Total
		}
	}
	m.weights = map[string]api.GroupWeight{}
	for group, w := range weights {
		row := api.GroupWeight{Group: group, Total: w.Total, Floor: w.Floor, Award: w.Award, Lending: w.Lending, NetLentHours: earned[group].NetLentHours}
		if m.config.HasUsers(group) {
			row.SharePercent = 100 * w.Total / sum
		}
		m.weights[group] = row
	}
}

func (p *meritPart) listWeights(ctx context.Context, _ api.Caller, _ api.None) ([]api.GroupWeight, error) {
	if _, err := p.latest(ctx); err != nil {
		return nil, err
	}
	byGroup, weights := p.measured.Load().weights, []api.GroupWeight{}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		weights = append(weights, byGroup[group])
	}
	return weights, nil
}

func (p *meritPart) addToStatus(_ *cycle, rows []api.GroupStatus) {
	weights := p.measured.Load().weights
	for i := range rows {
		if w, found := weights[rows[i].Group]; found {
			rows[i].WeightParts = fmt.Sprintf("floor %.1f + award %.1f + lending %.1f", w.Floor, w.Award, w.Lending)
		}
	}
}

func (p *meritPart) renameGroup(tx *store.Tx, from, to string) error {
	p.outdated.Store(true)
	return register.Rename(tx, from, to)
}
