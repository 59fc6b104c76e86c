package accounting

import (
	"maps"
	"time"

	"groupshare/conf"
	"groupshare/internal/pool"
	"groupshare/internal/stats"
	"groupshare/internal/store"
)

// The statistics count each group's healthy cores. To give them in HEPscore23, the books keep their mean score by day.

// speed is some healthy core-seconds, and the same times their pool.Score.
type speed struct {
	Cores  int64 `json:"cores"`
	Scored int64 `json:"scored"`
}

func (s speed) plus(o speed, times int64) speed {
	return speed{s.Cores + o.Cores*times, s.Scored + o.Scored*times}
}

// speeds holds each group's, and is keyed by the date. Like the statistics it cannot be collected again, so its name
// makes a restore carry it over.
var speeds = store.Table[map[string]speed]("stats-speeds")

// speedsOf returns one second of each group's healthy nodes. It is nil if no node has a score.
func speedsOf(config *conf.Config, nodes []pool.Node) map[string]speed {
	all, scored := map[string]speed{}, false
	for i := range nodes {
		node := &nodes[i]
		if mode := node.Advertised.Mode; node.Owner != "" && node.Trouble == "" && mode != pool.Out && mode != pool.Draining {
			score := config.ScoreOf(node.Name, node.Score)
			all[node.Owner], scored = all[node.Owner].plus(speed{1, int64(score)}, int64(node.Total.CPUs)), scored || score > 0
		}
	}
	if !scored {
		return nil
	}
	return all
}

// recordSpeeds lets the present speeds stand for the time since the snapshot before, unless that was long ago.
func (l *Ledger) recordSpeeds(tx *store.Tx, before int64, at time.Time) error {
	if l.speeds == nil {
		return nil
	}
	const longest = 600
	date := at.In(l.config().Location()).Format(time.DateOnly)
	stored, _, err := speeds.Get(tx, date)
	if err != nil {
		return err
	}
	day := map[string]speed{}
	maps.Copy(day, stored)
	for group, s := range l.speeds {
		// Time with no score at all is unknown, and must not lower the mean of the day on which the scores come.
		if s.Scored > 0 {
			day[group] = day[group].plus(s, min(max(at.Unix()-before, 1), longest))
		}
	}
	return speeds.Put(tx, date, day)
}

// rescoreCapacity gives the present speeds to the recorded days of a period that have none, or with replace to all.
func (l *Ledger) rescoreCapacity(from, until time.Time, replace bool) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	config := l.config()
	return l.store.Update(func(tx *store.Tx) error {
		var days []stats.Period
		err := stats.Days(tx, from, until, func(day stats.Period) error { days = append(days, day); return nil })
		if err != nil {
			return err
		}
		for _, day := range days {
			date := day.Start.In(config.Location()).Format(time.DateOnly)
			known, err := speedsOn(tx, config, date)
			if err != nil {
				return err
			}
			for group, s := range l.speeds {
				if s.Scored > 0 && (replace || known[group].Scored == 0) {
					known[group] = speed{}.plus(s, day.Seconds)
				}
			}
			if err := speeds.Put(tx, date, known); err != nil {
				return err
			}
		}
		return nil
	})
}

// speedsOn returns those of a date, by the groups' present names.
func speedsOn(tx *store.Tx, config *conf.Config, date string) (map[string]speed, error) {
	stored, _, err := speeds.Get(tx, date)
	day := make(map[string]speed, len(stored))
	for group, s := range stored {
		day[config.Canonical(group)] = day[config.Canonical(group)].plus(s, 1)
	}
	return day, err
}
