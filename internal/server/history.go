package server

import (
	"context"
	"slices"
	"time"

	"github.com/robfig/cron/v3"

	"groupshare/controller/tuning"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/internal/stats"
	"groupshare/internal/store"
)

// recordUsage books the previous cycle's usage as having held until this one, and shows it to the tuner.
func (p *lendingPart) recordUsage(tx *store.Tx, c *cycle) error {
	previous := p.previous
	p.previous = c
	if previous == nil || previous.Config != c.Config {
		p.tuner = nil
	}
	if previous != nil && heldUntil(previous, c.Now) {
		usage := underPresentNames(previous, c)
		if err := stats.Record(tx, previous.Now, c.Now, usage, c.Config.Location()); err != nil {
			return err
		}
		if p.tuner != nil && p.tuner.Observe(previous.Now, c.Now, usage) {
			p.unreviewed = true
		}
	}
	if p.tuner != nil {
		return nil
	}
	// After a start or a reload, the window is filled from the statistics.
	tuner := tuning.NewTuner(c.Config)
	err := stats.Replay(tx, c.Now.Add(-c.Config.Tuning.Window.Duration), c.Now, func(from, until time.Time, usage map[string]pool.Usage) {
		tuner.Observe(from, until, usage)
	})
	if err == nil {
		tuner.Observe(c.Now, c.Now, c.Result.Usage)
		p.tuner, p.unreviewed = tuner, true
	}
	return err
}

// heldUntil reports whether a cycle's figures can stand for the time until the next. They cannot if the collector
// was silent, or if the next is so late that the machine slept or its clock jumped.
func heldUntil(c *cycle, next time.Time) bool {
	if slices.ContainsFunc(c.Sources, func(s api.Source) bool { return s.Kind == "collector" && s.Stale }) {
		return false
	}
	// The config's check has parsed it before.
	schedule, _ := cron.ParseStandard(c.Config.Server.Schedule)
	due := schedule.Next(schedule.Next(c.Now.In(c.Config.Location())))
	return next.Unix() <= due.Add(2*c.Config.Server.QueryTimeout.Duration).Unix()
}

// underPresentNames returns the usage of the previous cycle, whose groups a reload may since have renamed.
func underPresentNames(previous, present *cycle) map[string]pool.Usage {
	if previous.Config == present.Config {
		return previous.Result.Usage
	}
	for group := range previous.Result.Usage {
		if present.Config.Canonical(group) != group {
			return present.Result.Usage
		}
	}
	return previous.Result.Usage
}

func (p *lendingPart) history(_ context.Context, _ api.Caller, q api.HistoryQuery) (points []api.Point, err error) {
	config, now := p.config(), p.now()
	if q.Until.IsZero() {
		q.Until = now
	}
	if q.From.IsZero() {
		q.From = q.Until.Add(-when.Day)
	}
	if !q.From.Before(q.Until) {
		return nil, api.Invalidf("from must be before until")
	}
	group := config.Canonical(q.Group)
	err = p.store.View(func(tx *store.Tx) error {
		points, err = stats.Series(tx, group, q.From, q.Until, now)
		return err
	})
	// A group that has left the config keeps its history.
	if err == nil && len(points) == 0 && group != pool.Whole && config.Groups[group] == nil {
		return nil, api.NotFoundf("there is no group %q", q.Group)
	}
	return points, err
}
