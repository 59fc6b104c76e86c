// Package awards keeps the awards, and measures from them and from the ledger how the groups stand.
package awards

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"groupshare/conf"
	"groupshare/controller/merit"
	"groupshare/internal/api"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// measureEvery spares the cycles a reading of months of the ledger: weights move over days.
const measureEvery = time.Minute

// Ledger is what the service needs of accounting. Both methods are as merit.Loans.
type Ledger interface {
	Days(tx *store.Tx, q api.LedgerQuery, visit func(day time.Time, group string, lent, borrowed int64)) error
	DaysByScore(tx *store.Tx, q api.LedgerQuery, visit func(day time.Time, group string, lent, borrowed int64)) error
}

// Cycles is what the service needs of the server's cycles.
type Cycles interface {
	Await(context.Context) error
	Decide(context.Context, func(*store.Tx) error) error
}

// Service keeps the awards, and gives each group its borrowing weight.
type Service struct {
	Store  *store.Store
	Config func() *conf.Config
	Now    func() time.Time
	Ledger Ledger
	Cycles Cycles

	// standing leaves out the awards that had ended. It is read-only.
	standing atomic.Pointer[merit.Standing]
	// The rest is used only within the store's updates, which run one at a time. Any change clears measuredBy.
	measured   time.Time
	measuredBy *conf.Config
}

// Weights returns each group's borrowing weight for a plan. If they cannot be measured, it warns and returns the last.
func (s *Service) Weights(tx *store.Tx, config *conf.Config, snapshot *pool.Snapshot, now time.Time) (map[string]float64, []api.Warning) {
	if s.measuredBy != config || now.Sub(s.measured).Abs() >= measureEvery {
		standing, err := s.measure(tx, config, snapshot.Owned(), now, func(a merit.Award) bool { return now.Before(a.Until) })
		if err != nil {
			return s.last().Weights, []api.Warning{api.Warnf("", "the borrowing weights stay as they were: %v", err)}
		}
		s.standing.Store(standing)
		s.measured, s.measuredBy = now, config
	}
	return s.last().Weights, nil
}

func (s *Service) last() *merit.Standing { return cmp.Or(s.standing.Load(), &merit.Standing{}) }

func (s *Service) measure(tx *store.Tx, config *conf.Config, owned map[string]int, now time.Time, wanted func(merit.Award) bool) (*merit.Standing, error) {
	awards, err := list(tx, wanted)
	if err != nil {
		return nil, err
	}
	loans := func(from, until time.Time, visit func(time.Time, string, int64, int64)) error {
		return s.Ledger.Days(tx, api.LedgerQuery{From: from, Until: until}, visit)
	}
	scored := func(from, until time.Time, visit func(time.Time, string, int64, int64)) error {
		return s.Ledger.DaysByScore(tx, api.LedgerQuery{From: from, Until: until}, visit)
	}
	return merit.MeasureScored(config, owned, awards, loans, scored, now)
}

// progress measures the wanted awards afresh.
func (s *Service) progress(wanted func(merit.Award) bool) ([]api.AwardProgress, error) {
	standing, err := store.Read(s.Store, func(tx *store.Tx) (*merit.Standing, error) { return s.measure(tx, s.Config(), nil, s.Now(), wanted) })
	if err != nil {
		return nil, err
	}
	return api.List(standing.Awards, show), nil
}

func show(p merit.Progress) api.AwardProgress {
	return api.AwardProgress{Award: api.Award(p.Award), State: p.State, Used: p.Used, UsedPercent: p.UsedPercent, Rate: p.Rate, RunsOut: p.RunsOut}
}

// DescribeAwards says how a group's awards stand that have not ended.
func (s *Service) DescribeAwards(group string) ([]string, error) {
	progress, err := s.progress(func(a merit.Award) bool { return a.Group == group && s.Now().Before(a.Until) })
	return api.List(progress, func(p api.AwardProgress) string { return Describe(p, s.Config().Location()) }), err
}

// DescribeWeight says what a group's weight is made of, or nothing if it has none.
func (s *Service) DescribeWeight(group string) string {
	standing := s.last()
	if standing.Weights[group] == 0 {
		return ""
	}
	w := standing.Groups[group]
	return fmt.Sprintf("floor %.1f + award %.1f + lending %.1f", w.Floor, w.Award, w.Lending)
}
