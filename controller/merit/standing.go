package merit

import (
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/internal/format/when"
)

// rememberedHalfLives is the age past which a loan, by then under a thousandth of itself, is ignored.
const rememberedHalfLives = 10

// Loans visits the core-seconds that groups lent and borrowed on each day from a time on, with the jobs that still run.
// A day is given by its start. The order is not set, and a group's day may come in several parts.
type Loans func(from, until time.Time, visit func(day time.Time, group string, lent, borrowed int64)) error

// Standing is how the groups stand at one time.
type Standing struct {
	// Awards is in the order in which they were given to Measure.
	Awards []Progress
	Groups map[string]GroupStanding
	// Weights is what Plan takes: nil while fair borrowing is off.
	Weights map[string]float64
}

// GroupStanding is one group's merit, and the weight that follows from it.
type GroupStanding struct {
	Merit
	Weight
	// SharePercent is its part of the borrowed cores if every group wanted more.
	SharePercent float64
}

// Measure works out the use of some awards, and every group's weight. It is told how many cores each owns.
func Measure(config *conf.Config, owned map[string]int, awards []Award, loans Loans, now time.Time) (*Standing, error) {
	return MeasureScored(config, owned, awards, loans, nil, now)
}

// MeasureScored is Measure with the loans also weighted by their nodes' scores. If the site wants it, lending earns
// by those. Awards are in core-years, so plain loans use them up.
func MeasureScored(config *conf.Config, owned map[string]int, awards []Award, loans, scored Loans, now time.Time) (*Standing, error) {
	from := now.Add(-rememberedHalfLives * config.Borrowing.HalfLife.Duration)
	for _, a := range awards {
		from = when.Earlier(from, a.From)
	}
	days, err := daysOf(loans, from, now, config.Location())
	if err != nil {
		return nil, err
	}
	s := &Standing{Awards: make([]Progress, len(awards)), Groups: map[string]GroupStanding{}}
	awardCores := map[string]float64{}
	for i, a := range awards {
		s.Awards[i] = a.Progress(days[a.Group], now)
		awardCores[a.Group] += s.Awards[i].Cores(now)
	}
	if scored != nil && config.Borrowing.ByScore() {
		if days, err = daysOf(scored, from, now, config.Location()); err != nil {
			return nil, err
		}
	}
	merits := map[string]Merit{}
	for group := range config.Groups {
		m := Merit{AwardCores: awardCores[group], OwnedCores: owned[group]}
		for _, day := range days[group] {
			m.NetLentHours += fade(config.Borrowing, day.Lent-day.Borrowed, now.Sub(day.End)+day.End.Sub(day.Start)/2)
		}
		merits[group] = m
	}
	weights, totals, sum := weigh(config.Borrowing, merits), map[string]float64{}, 0.0
	for _, group := range config.GroupNames() {
		if config.HasUsers(group) {
			sum += weights[group].Total
		}
	}
	for group, w := range weights {
		g := GroupStanding{Merit: merits[group], Weight: w}
		if config.HasUsers(group) {
			g.SharePercent = 100 * w.Total / sum
		}
		s.Groups[group], totals[group] = g, w.Total
	}
	if config.Borrowing.Enabled {
		s.Weights = totals
	}
	return s, nil
}

// daysOf returns each group's days in order.
func daysOf(loans Loans, from, now time.Time, zone *time.Location) (map[string][]Day, error) {
	days := map[string][]Day{}
	err := loans(when.Midnight(from, 0, zone), when.Midnight(now, 1, zone), func(start time.Time, group string, lent, borrowed int64) {
		i, found := slices.BinarySearchFunc(days[group], start, func(d Day, start time.Time) int { return d.Start.Compare(start) })
		if !found {
			days[group] = slices.Insert(days[group], i, Day{Start: start, End: when.Earlier(when.Midnight(start, 1, zone), now)})
		}
		days[group][i].Lent += float64(lent) / 3600
		days[group][i].Borrowed += float64(borrowed) / 3600
	})
	return days, err
}
