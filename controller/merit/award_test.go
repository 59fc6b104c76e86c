package merit

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestProgress(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2027, 1, 1+n, 0, 0, 0, 0, time.UTC) }
	borrowing := func(cores float64, from, until int) (days []Day) {
		for n := from; n < until; n++ {
			days = append(days, Day{Start: day(n), End: day(n + 1), Borrowed: cores * 24})
		}
		return days
	}
	// 100 cores for a year, or 36,500 core-days.
	award := Award{Group: "bes", From: day(0), Until: day(365), CoreYears: 100}
	for name, test := range map[string]struct {
		days  []Day
		now   int
		want  Progress
		cores float64
	}{
		"not begun": {borrowing(50, -9, -1), -1, Progress{State: Pending}, 0},
		"an even rate lasts": {
			borrowing(100, -5, 73), 73, Progress{State: Active, Used: 20, UsedPercent: 20, Rate: 100}, 100,
		},
		"a fast rate runs out early": {
			borrowing(250, 0, 73), 73, Progress{State: Active, Used: 50, UsedPercent: 50, Rate: 250, RunsOut: day(146)}, 62.5,
		},
		"quiet days lower the rate": {
			borrowing(3650, 72, 73), 73, Progress{State: Active, Used: 10, UsedPercent: 10, Rate: 3650. / 7, RunsOut: day(136)}, 112.5,
		},
		"a young award's rate counts from its start": {
			borrowing(365, 0, 2), 2, Progress{State: Active, Used: 2, UsedPercent: 2, Rate: 365, RunsOut: day(100)}, 98 * 365. / 363,
		},
		"used up": {
			borrowing(730, 0, 73), 90, Progress{State: UsedUp, Used: 146, UsedPercent: 146, RunsOut: day(50)}, 0,
		},
		"a saved award claims twice its even rate at most": {nil, 364, Progress{State: Active}, 200},
		"ended": {borrowing(365, 364, 368), 368, Progress{State: Ended, Used: 1, UsedPercent: 1}, 0},
	} {
		got := award.Progress(test.days, day(test.now))
		test.want.Award = award
		if diff := cmp.Diff([]any{test.want, test.cores}, []any{got, got.Cores(day(test.now))}, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
