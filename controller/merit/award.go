package merit

import (
	"time"

	"groupshare/internal/format/when"
)

const (
	// HoursPerYear turns core-years into core-hours.
	HoursPerYear = 365 * 24
	// MaxYears is the longest period of an award.
	MaxYears = 20
	// rateWindow is the span over which the present rate of use is measured.
	rateWindow = 7 * when.Day
	// catchUp is how many times its even rate a group may claim after leaving its award unused.
	catchUp = 2
)

// Award is core-time on other groups' nodes, granted for a period. Borrowing uses it up.
type Award struct {
	Group string    `json:"group"`
	From  time.Time `json:"from"`
	// Until is the first moment that is not in the period.
	Until     time.Time `json:"until"`
	CoreYears float64   `json:"core_years"`
}

// Overlaps reports whether two awards are for one group and share some time.
func (a Award) Overlaps(b Award) bool {
	return a.Group == b.Group && a.From.Before(b.Until) && b.From.Before(a.Until)
}

// Day is what a group lent and borrowed in one day, in core-hours.
type Day struct {
	// End is the present for the day that is not over.
	Start, End     time.Time
	Lent, Borrowed float64
}

// The states of an award.
const (
	Pending = "pending"
	Active  = "active"
	UsedUp  = "used-up"
	Ended   = "ended"
)

// Progress is an award with its use so far.
type Progress struct {
	Award
	State string
	// Used is in core-years, and Rate in cores.
	Used, UsedPercent, Rate float64
	// RunsOut is zero if the award lasts to its end.
	RunsOut time.Time
}

// Progress measures the award against its group's days, which are in order.
func (a Award) Progress(days []Day, now time.Time) Progress {
	p := Progress{Award: a, State: Active}
	left, recent := a.CoreYears*HoursPerYear, 0.0
	since := now
	for _, day := range days {
		if day.Start.Before(a.From) || !day.Start.Before(a.Until) {
			continue
		}
		if left > 0 && day.Borrowed >= left {
			p.RunsOut = day.Start.Add(time.Duration(float64(day.End.Sub(day.Start)) * left / day.Borrowed)).Round(time.Second)
		}
		left -= day.Borrowed
		p.Used += day.Borrowed / HoursPerYear
		if now.Sub(day.End) < rateWindow {
			recent += day.Borrowed
			since = when.Earlier(since, day.Start)
		}
	}
	if a.CoreYears > 0 {
		p.UsedPercent = 100 * p.Used / a.CoreYears
	}
	// Days with no borrowing may be absent, but count towards the rate.
	since = when.Earlier(since, now.Add(-min(rateWindow, now.Sub(a.From))))
	if recent > 0 && now.After(since) && now.Before(a.Until) {
		p.Rate = recent / now.Sub(since).Hours()
	}
	switch {
	case now.Before(a.From):
		p.State = Pending
	case !now.Before(a.Until):
		p.State = Ended
	case left <= 0:
		p.State = UsedUp
	case left < p.Rate*a.Until.Sub(now).Hours():
		p.RunsOut = now.Add(time.Duration(left / p.Rate * float64(time.Hour))).Round(time.Second)
	}
	return p
}

// Cores returns how many cores the rest of the award pays for from now to its end. The bound on catching up
// keeps a group that has saved its award from crowding out the others in its last days.
func (p Progress) Cores(now time.Time) float64 {
	if p.State != Active {
		return 0
	}
	even := p.CoreYears * HoursPerYear / p.Until.Sub(p.From).Hours()
	return min((p.CoreYears-p.Used)*HoursPerYear/p.Until.Sub(now).Hours(), catchUp*even)
}
