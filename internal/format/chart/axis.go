package chart

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// Axis says how one dimension of a Plot is scaled and named.
type Axis struct {
	// Label names the axis.
	Label string
	// Unit follows each value in a tooltip, as in "cores" or "%".
	Unit string
	// Time makes the values Unix seconds, shown in this zone.
	Time *time.Location
	// Log spaces the values by their logarithm, and leaves out those that are not above zero.
	Log bool
	// Min and Max, if they differ, are the least range shown. Otherwise a linear Y axis includes zero.
	Min, Max float64
}

type tick struct {
	value float64
	label string
}

// scale maps an axis's values to the range from 0 to 1.
type scale struct {
	Axis
	low, high float64
	ticks     []tick
}

func (a Axis) shows(v float64) bool { return finite(v) && (!a.Log || v > 0) }

func (a Axis) describe(v float64) string {
	if a.Time != nil {
		return time.Unix(int64(v), 0).In(a.Time).Format("Mon 2 Jan 2006 15:04")
	}
	return withUnit(v, a.Unit)
}

// fit returns a scale that covers low to high with about the given number of ticks.
func (a Axis) fit(low, high float64, ticks int) scale {
	if a.Min != a.Max && a.shows(a.Min) {
		low, high = min(low, a.Min), max(high, a.Max)
	}
	s := scale{Axis: a, low: low, high: high}
	switch {
	case a.Time != nil:
		s.tickTimes(ticks)
	case a.Log:
		s.tickDecades(ticks)
	default:
		s.tickNumbers(ticks)
	}
	return s
}

func (s *scale) at(v float64) float64 {
	if s.Log {
		return math.Log(v/s.low) / math.Log(s.high/s.low)
	}
	return (v - s.low) / (s.high - s.low)
}

func (s *scale) tickNumbers(count int) {
	if size := max(math.Abs(s.low), math.Abs(s.high)); s.high-s.low <= max(size*1e-9, 1e-12) {
		s.high = s.low + max(size/10, 1)
	}
	rough := (s.high - s.low) / float64(count)
	decade := math.Pow(10, math.Floor(math.Log10(rough)))
	step := 10 * decade
	for _, multiple := range []float64{5, 2, 1} {
		if multiple*decade >= rough*0.8 {
			step = multiple * decade
		}
	}
	first, last := math.Floor(s.low/step+1e-9), math.Ceil(s.high/step-1e-9)
	s.low, s.high = first*step, last*step
	for i := first; i <= last; i++ {
		s.ticks = append(s.ticks, tick{i * step, s.short(i*step, max(-s.low, s.high))})
	}
}

func (s *scale) tickDecades(count int) {
	first := math.Floor(math.Log10(s.low))
	last := max(math.Ceil(math.Log10(s.high)), first+1)
	s.low, s.high = math.Pow(10, first), math.Pow(10, last)
	for power := first; power <= last; power += math.Ceil((last - first) / float64(count)) {
		v := math.Pow(10, power)
		s.ticks = append(s.ticks, tick{v, s.short(v, v)})
	}
}

// short writes a tick's value, with the suffix that suits the largest one.
func (s *scale) short(v, largest float64) string {
	suffix := ""
	if v != 0 && largest >= 1e4 {
		power := min(int(math.Log10(largest)/3), 4)
		v, suffix = v/math.Pow(1000, float64(power)), " kMGT"[power:power+1]
	}
	if s.Unit == "%" {
		suffix += "%"
	}
	return strconv.FormatFloat(v+0, 'g', 6, 64) + suffix
}

// timeStep is a distance between ticks. Exactly one field is set.
type timeStep struct{ minutes, days, months int }

func (t timeStep) seconds() float64 { return float64(t.minutes*60 + t.days*86400 + t.months*2629800) }

func (s *scale) tickTimes(count int) {
	if s.high-s.low < 60 {
		s.low, s.high = s.low-30, s.high+30
	}
	steps := []timeStep{
		{minutes: 1}, {minutes: 2}, {minutes: 5}, {minutes: 10}, {minutes: 15}, {minutes: 30},
		{minutes: 60}, {minutes: 120}, {minutes: 180}, {minutes: 360}, {minutes: 720},
		{days: 1}, {days: 2}, {days: 7}, {days: 14}, {months: 1}, {months: 2}, {months: 3}, {months: 6},
	}
	rough := (s.high - s.low) / float64(count)
	step := timeStep{months: 12 * int(math.Ceil(rough/timeStep{months: 12}.seconds()))}
	if i := slices.IndexFunc(steps, func(t timeStep) bool { return t.seconds() >= rough }); i >= 0 {
		step = steps[i]
	}
	start := time.Unix(int64(s.low), 0).In(s.Time)
	year, month, day := start.Date()
	minute := 0
	switch {
	case step.minutes > 0:
		minute = (start.Hour()*60 + start.Minute()) / step.minutes * step.minutes
	case step.days >= 7:
		day -= (int(start.Weekday()) + 6) % 7 // back to Monday
	case step.months > 0:
		month, day = time.Month(int(month-1)/step.months*step.months+1), 1
	}
	// Counting on the wall clock keeps ticks on round hours when summer time begins or ends.
	for i := range count + 3 {
		t := time.Date(year, month+time.Month(i*step.months), day+i*step.days, 0, minute+i*step.minutes, 0, 0, s.Time)
		if v := float64(t.Unix()); v >= s.low && v <= s.high {
			s.ticks = append(s.ticks, tick{v, t.Format(step.layout(t))})
		}
	}
	s.ticks = slices.Compact(s.ticks)
}

func (t timeStep) layout(at time.Time) string {
	switch {
	case t.months > 0 && at.Month() == time.January:
		return "2006"
	case t.months > 0:
		return "Jan"
	case t.days > 0 || at.Hour() == 0 && at.Minute() == 0:
		return "2 Jan"
	}
	return "15:04"
}
