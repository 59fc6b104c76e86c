// Package stats keeps each group's usage over time: time-weighted, thinned with age, and by day for ever.
// Time that was not recorded is a gap, never zero.
package stats

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// level is one resolution. Every level gets every second as it is recorded, so thinning is only deleting.
type level struct {
	bucket string
	// step is the length of a row in seconds, unless the rows follow the cycles or the calendar.
	step int64
	// keep is how long a row lasts; zero is for ever.
	keep time.Duration
}

var (
	cycles  = level{bucket: "stats-cycles", keep: 2 * time.Hour}
	minutes = level{bucket: "stats-minutes", step: 300, keep: 2 * 24 * time.Hour}
	hours   = level{bucket: "stats-hours", step: 3600, keep: 35 * 24 * time.Hour}
	days    = level{bucket: "stats-days"}
	levels  = []level{cycles, minutes, hours, days}
)

var (
	// groupIDs gives the ids under which a group's totals stand: several if groups were joined by a renaming.
	groupIDs = store.Table[[]uint64]("stats-groups")
	marks    = store.Table[int64]("stats-marks")
)

const (
	poolID    = 0
	firstMark = "first"
	// inClass joins a group and a class into the name under which the totals of those nodes stand.
	inClass = "/"
)

// span returns the bounds of the row that holds the second t of a recording that ends at until.
func (l level) span(t, until int64, zone *time.Location) (start, end int64) {
	switch l {
	case cycles:
		return t, until
	case days:
		return dayAround(t, zone)
	}
	start = t - t%l.step
	return start, start + l.step
}

func dayAround(t int64, zone *time.Location) (start, end int64) {
	year, month, day := time.Unix(t, 0).In(zone).Date()
	return when.StartOfDay(year, month, day, zone).Unix(), max(when.StartOfDay(year, month, day+1, zone).Unix(), t+1)
}

// Record stores that usage held from one time until another, to the second. Days follow zone.
func Record(tx *store.Tx, from, until time.Time, usage map[string]pool.Usage, byClass pool.ClassUsage, zone *time.Location) error {
	if until.Unix() <= from.Unix() {
		return nil
	}
	figures := pool.FiguresOf(usage)
	for class, usage := range byClass {
		for group, f := range pool.FiguresOf(usage) {
			if group != pool.Whole {
				figures[group+inClass+class] = f
			}
		}
	}
	moment, err := identify(tx, figures)
	if err != nil {
		return err
	}
	if first, found, err := marks.Get(tx, firstMark); err != nil {
		return err
	} else if !found || from.Unix() < first {
		if err := marks.Put(tx, firstMark, from.Unix()); err != nil {
			return err
		}
	}
	for _, l := range levels {
		if err := l.record(tx, from.Unix(), until.Unix(), moment, zone); err != nil {
			return err
		}
	}
	return nil
}

func (l level) record(tx *store.Tx, from, until int64, moment map[uint64]*pool.Totals, zone *time.Location) error {
	bucket := tx.Bucket(l.bucket)
	bucket.Fill(1) // rows are only appended
	oldest := int64(0)
	if l.keep != 0 {
		oldest = until - int64(l.keep/time.Second) - l.step
	}
	for t := max(from, oldest); t < until; {
		start, end := l.span(t, until, zone)
		if err := addToRow(bucket, start, end, min(end, until)-t, moment); err != nil {
			return err
		}
		t = end
	}
	var expired [][]byte
	for key := range bucket.From(nil) {
		if bytes.Compare(key, rowKey(oldest)) >= 0 {
			break
		}
		expired = append(expired, key)
	}
	for _, key := range expired {
		if err := bucket.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

func addToRow(bucket *store.Bucket, start, end, seconds int64, moment map[uint64]*pool.Totals) error {
	totals := make(map[uint64]*pool.Totals, len(moment))
	for id, figures := range moment {
		totalsAt(totals, id).Add(figures, seconds)
	}
	key := rowKey(start)
	if data := bucket.Get(key); data != nil {
		old, err := decodeRow(key, data)
		if err != nil {
			return err
		}
		if err := old.addTo(func(id uint64) *pool.Totals { return totalsAt(totals, id) }); err != nil {
			return err
		}
		seconds += old.seconds
	}
	return bucket.Put(key, encodeRow(end-start, seconds, totals))
}

// identify replaces the groups' names with ids, and gives one to each new group.
func identify(tx *store.Tx, byName map[string]*pool.Totals) (map[uint64]*pool.Totals, error) {
	byID := make(map[uint64]*pool.Totals, len(byName))
	for _, group := range slices.Sorted(maps.Keys(byName)) {
		ids, err := idsOf(tx, group)
		if err != nil {
			return nil, err
		}
		if len(ids) == 0 {
			id, err := groupIDs.NextID(tx)
			if err != nil {
				return nil, err
			}
			ids = []uint64{id}
			if err := groupIDs.Put(tx, group, ids); err != nil {
				return nil, err
			}
		}
		byID[ids[0]] = byName[group]
	}
	return byID, nil
}

func idsOf(tx *store.Tx, group string) ([]uint64, error) {
	if group == pool.Whole {
		return []uint64{poolID}, nil
	}
	ids, _, err := groupIDs.Get(tx, group)
	return ids, err
}

// Rename gives a group's history to another name, adding it to any that is there. It is safe to repeat.
func Rename(tx *store.Tx, former, present string) error {
	suffixes := []string{""}
	err := groupIDs.Each(tx, former+inClass, func(name string, _ []uint64) error {
		suffixes = append(suffixes, name[len(former):])
		return nil
	})
	if err != nil {
		return err
	}
	for _, suffix := range suffixes {
		if err := move(tx, former+suffix, present+suffix); err != nil {
			return err
		}
	}
	return nil
}

func move(tx *store.Tx, former, present string) error {
	moved, found, err := groupIDs.Get(tx, former)
	if !found || former == present {
		return err
	}
	ids, err := idsOf(tx, present)
	if err != nil {
		return err
	}
	if err := groupIDs.Put(tx, present, append(ids, moved...)); err != nil {
		return err
	}
	return groupIDs.Delete(tx, former)
}
