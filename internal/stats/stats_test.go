package stats

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

type usage = map[string]pool.Usage

var epoch = time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)

func at(d time.Duration) time.Time { return epoch.Add(d) }

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t testing.TB) *store.Store {
	db, err := store.Open(filepath.Join(t.TempDir(), "store.db"))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

// scratch runs body in a transaction that is then rolled back.
func scratch(db *store.Store, body func(*store.Tx)) {
	_ = db.Update(func(tx *store.Tx) error {
		body(tx)
		return errors.New("roll back")
	})
}

func TestMoment(t *testing.T) {
	got := pool.FiguresOf(usage{
		"bes":  {Reserved: 10, IdleReserved: 10},
		"cms":  {Shared: 4, IdleShared: 1, Lent: 3, Waiting: 2},
		"juno": {Borrowed: 3, Running: 3, Waiting: 5},
	})
	want := map[string]*pool.Totals{
		"bes":      {Reserved: 10, IdleReserved: 10, Stranded: 7},
		"cms":      {Shared: 4, IdleShared: 1, Lent: 3, Waiting: 2, Stranded: 1, Denied: 2},
		"juno":     {Borrowed: 3, Running: 3, Waiting: 5},
		pool.Whole: {Reserved: 10, Shared: 4, IdleReserved: 10, IdleShared: 1, Lent: 3, Borrowed: 3, Running: 3, Waiting: 7, Stranded: 7, Denied: 2},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSeriesIsTimeWeightedAndKeepsGaps(t *testing.T) {
	const m = time.Minute
	scratch(openStore(t), func(tx *store.Tx) {
		must(t, Record(tx, at(0), at(1*m), usage{"bes": {Lent: 10}}, nil, time.UTC))
		must(t, Record(tx, at(1*m), at(4*m), usage{"bes": {Lent: 2}}, nil, time.UTC))
		must(t, Record(tx, at(20*m), at(21*m), usage{"bes": {Lent: 9}, "juno": {Lent: 1}}, nil, time.UTC))
		point := func(start, end, recorded time.Duration, lent float64) api.Point {
			return api.Point{Start: at(start), End: at(end), Seconds: int64(recorded.Seconds()), Means: pool.Means{Lent: lent}}
		}
		for name, test := range map[string]struct {
			group     string
			from, now time.Duration
			want      []api.Point
		}{
			"a young site's year": {"bes", -365 * when.Day, 21 * m, []api.Point{point(0, m, m, 10), point(m, 4*m, 3*m, 2), point(20*m, 21*m, m, 9)}},
			"from within a step":  {"bes", 2 * m, 21 * m, []api.Point{point(m, 4*m, 3*m, 2), point(20*m, 21*m, m, 9)}},
			"from after the last": {"bes", 22 * m, 30 * m, nil},
			"a day":               {"bes", 0, when.Day, []api.Point{point(0, 5*m, 4*m, 4), point(20*m, 25*m, m, 9)}},
			"a month":             {"bes", 0, 31 * when.Day, []api.Point{point(0, 60*m, 5*m, 5)}},
			"the pool's year":     {pool.Whole, 0, 365 * when.Day, []api.Point{point(0, when.Day, 5*m, 5.2)}},
			"a group added later": {"juno", 0, when.Day, []api.Point{point(20*m, 25*m, m, 1)}},
			"an unknown group":    {"cms", 0, when.Day, nil},
		} {
			got, err := Series(tx, test.group, at(test.from), at(test.now), at(test.now))
			must(t, err)
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("%s: %s", name, diff)
			}
		}
	})
}

func TestDaysFollowTheSitesClocks(t *testing.T) {
	// Santiago skips the midnight of 5 September 2027.
	zone, err := time.LoadLocation("America/Santiago")
	must(t, err)
	from, until := time.Date(2027, 9, 4, 18, 0, 0, 0, zone), time.Date(2027, 9, 6, 2, 0, 0, 0, zone)
	scratch(openStore(t), func(tx *store.Tx) {
		must(t, Record(tx, from, until, usage{"bes": {IdleShared: 1}}, nil, zone))
		var got []string
		must(t, Days(tx, from, until, func(day Period) error {
			got = append(got, fmt.Sprint(day.Start.In(zone).Format("Jan 2 15:04 "), day.Groups["bes"].IdleShared/3600))
			return nil
		}))
		if diff := cmp.Diff([]string{"Sep 4 00:00 6", "Sep 5 01:00 23", "Sep 6 00:00 2"}, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestRenamingKeepsHistory(t *testing.T) {
	scratch(openStore(t), func(tx *store.Tx) {
		must(t, Record(tx, at(0), at(time.Second), usage{"bes": {Lent: 1}, "bes2": {Lent: 10}}, nil, time.UTC))
		for _, former := range []string{"bes", "bes", "bes2", "never"} {
			must(t, Rename(tx, former, "bes3"))
		}
		must(t, Record(tx, at(time.Second), at(2*time.Second), usage{"bes3": {Lent: 100}, "bes": {Lent: 1000}}, nil, time.UTC))
		got, err := Sum(tx, at(0), at(when.Day))
		must(t, err)
		if diff := cmp.Diff(map[string]*pool.Totals{"bes3": {Lent: 111}, "bes": {Lent: 1000}, pool.Whole: {Lent: 1111}}, got.Groups); diff != "" {
			t.Error(diff)
		}
	})
}

func TestThinningLosesNoSecond(t *testing.T) {
	db := openStore(t)
	rapid.Check(t, func(t *rapid.T) {
		scratch(db, func(tx *store.Tx) {
			seconds := rapid.OneOf(rapid.Int64Range(0, 4000), rapid.Int64Range(0, 20*86400))
			now, recorded, lent := epoch.Unix(), int64(0), int64(0)
			for range rapid.IntRange(1, 8).Draw(t, "cycles") {
				from := now + seconds.Draw(t, "gap")
				now = from + 1 + seconds.Draw(t, "length")/20
				cores := rapid.Int64Range(0, 300_000).Draw(t, "cores")
				must(t, Record(tx, utc(from), utc(now), usage{"bes": {Lent: int(cores)}}, nil, time.FixedZone("", 19800)))
				recorded, lent = recorded+now-from, lent+cores*(now-from)
			}
			sum, err := Sum(tx, epoch, utc(now))
			if err != nil || sum.Seconds != recorded || sum.Groups["bes"].Lent != lent {
				t.Fatalf("%d s and %d core-seconds sum to %d and %+v (%v)", recorded, lent, sum.Seconds, sum.Groups["bes"], err)
			}
			for _, l := range []level{minutes, hours} {
				must(t, l.each(tx, epoch, utc(now).Add(-l.keep-2*time.Hour), func(r row) error {
					return fmt.Errorf("%s keeps a row of %v at %v", l.bucket, utc(r.start), utc(now))
				}))
			}
		})
	})
}

// usageWith sets every field that a usage has, whether or not it is recorded.
func usageWith(value func(field int) int) (u pool.Usage) {
	fields := reflect.ValueOf(&u).Elem()
	for i := range fields.NumField() {
		fields.Field(i).SetInt(int64(value(i)))
	}
	return u
}

func TestReplayGivesBackEveryField(t *testing.T) {
	u := usageWith(func(field int) int { return field + 1 })
	scratch(openStore(t), func(tx *store.Tx) {
		must(t, Record(tx, at(0), at(90*time.Minute), usage{"bes": u}, nil, time.UTC))
		var got []any
		must(t, Replay(tx, epoch, at(7*when.Day), func(from, until time.Time, u usage) { got = append(got, from, until, u) }))
		want := []any{at(0), at(time.Hour), usage{"bes": u}, at(time.Hour), at(90 * time.Minute), usage{"bes": u}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func FuzzRow(f *testing.F) {
	f.Add(encodeRow(300, 30, map[uint64]*pool.Totals{0: {Owned: 1 << 40}, 7: {Denied: 3}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		decode := func(data []byte) (map[uint64]*pool.Totals, error) {
			totals := map[uint64]*pool.Totals{}
			r, err := decodeRow(rowKey(0), data)
			return totals, errors.Join(err, r.addTo(func(id uint64) *pool.Totals { return totalsAt(totals, id) }))
		}
		first, err := decode(data)
		if err != nil {
			return
		}
		if second, err := decode(encodeRow(1, 1, first)); err != nil || !cmp.Equal(first, second) {
			t.Errorf("%v: %s", err, cmp.Diff(first, second))
		}
	})
}

// BenchmarkStats works on a year of 200 groups.
func BenchmarkStats(b *testing.B) {
	busy := usage{}
	for i := range 200 {
		busy[fmt.Sprint("group", i)] = usageWith(func(int) int { return 10 * i })
	}
	db, now, end := openStore(b), epoch, at(365*when.Day)
	record := func(step time.Duration) {
		must(b, db.Update(func(tx *store.Tx) error { return Record(tx, now, now.Add(step), busy, nil, time.UTC) }))
		now = now.Add(step)
	}
	record(end.Sub(now) - 2*time.Hour)
	for now.Before(end) {
		record(30 * time.Second)
	}
	view := func(name string, read func(*store.Tx) error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, db.View(read))
			}
		})
	}
	for _, span := range []time.Duration{1, 7, 31, 365} {
		for name, group := range map[string]string{"pool": pool.Whole, "group": "group99"} {
			view(fmt.Sprintf("%s/%dd", name, span), func(tx *store.Tx) error {
				_, err := Series(tx, group, end.Add(-span*when.Day), end, end)
				return err
			})
		}
	}
	view("sum/365d", func(tx *store.Tx) error { _, err := Sum(tx, epoch, end); return err })
	b.Run("record", func(b *testing.B) {
		for b.Loop() {
			record(30 * time.Second)
		}
		must(b, db.View(func(tx *store.Tx) error { b.ReportMetric(float64(tx.Size())/1e6, "MB-stored"); return nil }))
	})
}

func TestClassesAreKeptApartAndFollowARenaming(t *testing.T) {
	must(t, openStore(t).Update(func(tx *store.Tx) error {
		byClass := pool.ClassUsage{"gpu": {"bes": {Shared: 2}}, "cpu": {"bes": {Shared: 5}}}
		must(t, Record(tx, at(0), at(time.Minute), usage{"bes": {Shared: 7}}, byClass, time.UTC))
		must(t, Rename(tx, "bes", "bes3"))
		var got []any
		must(t, ReplayByClass(tx, at(0), at(time.Minute), func(_, _ time.Time, all map[string]pool.Usage, byClass pool.ClassUsage) {
			got = append(got, all, byClass)
		}))
		sum, err := Sum(tx, at(0), at(time.Minute))
		want := []any{map[string]pool.Usage{"bes3": {Shared: 7}}, pool.ClassUsage{"gpu": {"bes3": {Shared: 2}}, "cpu": {"bes3": {Shared: 5}}}, 2, int64(7 * 60)}
		if diff := cmp.Diff(want, append(got, len(sum.Groups), sum.Groups[pool.Whole].Shared)); diff != "" {
			t.Error(diff)
		}
		return err
	}))
}
