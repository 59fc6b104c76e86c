package stats

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// History answers the route of the statistics.
func History(db *store.Store, config *conf.Config, now time.Time, q api.HistoryQuery) ([]api.Point, error) {
	q.Until = cmp.Or(q.Until, now)
	q.From = cmp.Or(q.From, q.Until.Add(-when.Day))
	if !q.From.Before(q.Until) {
		return nil, api.Invalidf("from must be before until")
	}
	group := config.Canonical(q.Group)
	name := group
	if q.Class != "" {
		class, err := config.FindClass(q.Class)
		if err != nil {
			return nil, api.NotFoundf("%v", err)
		} else if group == pool.Whole {
			return nil, api.Invalidf("a class needs a group")
		}
		name += inClass + class
	}
	points, err := store.Read(db, func(tx *store.Tx) ([]api.Point, error) { return Series(tx, name, q.From, q.Until, now) })
	// A group that has left the config keeps its history.
	if err == nil && len(points) == 0 && group != pool.Whole && config.Groups[group] == nil {
		return nil, api.NotFoundf("there is no group %q", q.Group)
	}
	return points, err
}

// Series returns the points of a group, or of pool.Whole, that overlap a period. They are as fine as is kept for
// the whole of it: each cycle for two hours, five minutes for two days, hours for 35 days, and then days.
func Series(tx *store.Tx, group string, from, until, now time.Time) ([]api.Point, error) {
	ids, err := idsOf(tx, group)
	if err != nil {
		return nil, err
	}
	l, err := finest(tx, from, now)
	if err != nil {
		return nil, err
	}
	var points []api.Point
	var totals pool.Totals
	err = l.each(tx, from, until, func(r row) error {
		totals = pool.Totals{}
		existed := false
		err := r.addTo(func(id uint64) *pool.Totals {
			if !slices.Contains(ids, id) {
				return nil
			}
			existed = true
			return &totals
		})
		if existed {
			points = append(points, api.Point{Start: utc(r.start), End: utc(r.end), Seconds: r.seconds, Means: pool.MeansOf(&totals, r.seconds)})
		}
		return err
	})
	return points, err
}

// Period is what was recorded of some time.
type Period struct {
	Start, End time.Time
	// Seconds is how much of it was recorded.
	Seconds int64
	// Groups holds the core-seconds of each group, under its present name, and of pool.Whole.
	Groups map[string]*pool.Totals
	// classes holds those of each group's classes.
	classes map[string]*pool.Totals
}

// at returns where the totals of a name are added up, or nil if they are not wanted.
func (p *Period) at(name string) *pool.Totals {
	if !strings.Contains(name, inClass) {
		return totalsAt(p.Groups, name)
	} else if p.classes == nil {
		return nil
	}
	return totalsAt(p.classes, name)
}

// Days visits, in order, the recorded days that overlap a period.
func Days(tx *store.Tx, from, until time.Time, visit func(Period) error) error {
	return days.periods(tx, from, until, visit)
}

// Sum adds up the recorded days that overlap a period. It is exact if the period is made of whole days.
func Sum(tx *store.Tx, from, until time.Time) (Period, error) {
	sum := Period{Start: from, End: until, Groups: map[string]*pool.Totals{}}
	names, err := namesByID(tx)
	if err != nil {
		return sum, err
	}
	err = days.each(tx, from, until, func(r row) error {
		sum.Seconds += r.seconds
		return r.addTo(func(id uint64) *pool.Totals { return sum.at(names[id]) })
	})
	return sum, err
}

// Replay hands observe the mean usage of each step since from, as fine as it is kept.
func Replay(tx *store.Tx, from, now time.Time, observe func(from, until time.Time, usage map[string]pool.Usage)) error {
	return ReplayByClass(tx, from, now, func(from, until time.Time, usage map[string]pool.Usage, _ pool.ClassUsage) {
		observe(from, until, usage)
	})
}

// ReplayByClass is Replay with the usage of each class too.
func ReplayByClass(tx *store.Tx, from, now time.Time, observe func(from, until time.Time, usage map[string]pool.Usage, byClass pool.ClassUsage)) error {
	l, err := finest(tx, from, now)
	if err != nil {
		return err
	}
	return l.periods(tx, from, now, func(p Period) error {
		usage := make(map[string]pool.Usage, len(p.Groups))
		for group, totals := range p.Groups {
			if group != pool.Whole {
				usage[group] = pool.UsageOf(pool.MeansOf(totals, p.Seconds))
			}
		}
		byClass := pool.ClassUsage{}
		for name, totals := range p.classes {
			group, class, _ := strings.Cut(name, inClass)
			if byClass[class] == nil {
				byClass[class] = map[string]pool.Usage{}
			}
			byClass[class][group] = pool.UsageOf(pool.MeansOf(totals, p.Seconds))
		}
		observe(p.Start, utc(min(p.Start.Unix()+p.Seconds, p.End.Unix(), now.Unix())), usage, byClass)
		return nil
	})
}

func (l level) periods(tx *store.Tx, from, until time.Time, visit func(Period) error) error {
	names, err := namesByID(tx)
	if err != nil {
		return err
	}
	return l.each(tx, from, until, func(r row) error {
		p := Period{utc(r.start), utc(r.end), r.seconds, make(map[string]*pool.Totals, len(names)), map[string]*pool.Totals{}}
		if err := r.addTo(func(id uint64) *pool.Totals { return p.at(names[id]) }); err != nil {
			return err
		}
		return visit(p)
	})
}

// finest returns the first level that reaches back to from, or to the first record if that is later.
func finest(tx *store.Tx, from, now time.Time) (level, error) {
	first, _, err := marks.Get(tx, firstMark)
	age := now.Sub(utc(max(from.Unix(), first)))
	return levels[slices.IndexFunc(levels, func(l level) bool { return l.keep == 0 || age <= l.keep })], err
}

// each visits the rows that overlap a period.
func (l level) each(tx *store.Tx, from, until time.Time, visit func(row) error) error {
	bucket, start := tx.Bucket(l.bucket), []byte(nil)
	for start = range bucket.Before(rowKey(from.Unix())) {
		break
	}
	for key, data := range bucket.From(start) {
		r, err := decodeRow(key, data)
		if err != nil || r.start >= until.Unix() {
			return err
		}
		if r.end > from.Unix() {
			if err := visit(r); err != nil {
				return err
			}
		}
	}
	return bucket.Err()
}

func namesByID(tx *store.Tx) (map[uint64]string, error) {
	names := map[uint64]string{poolID: pool.Whole}
	return names, groupIDs.Each(tx, "", func(group string, ids []uint64) error {
		for _, id := range ids {
			names[id] = group
		}
		return nil
	})
}

func utc(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }
