package when

import (
	"fmt"
	"strings"
	"time"
)

// ParseTime reads a point of time: "2027-01-05", "2027-01-05 14:00", RFC 3339, "now", "today", "tomorrow",
// "yesterday", or a span from now such as "+2h" or "-7d". A date means its start. A time with no offset
// is in zone; one that the clocks skip is refused.
func ParseTime(text string, now time.Time, zone *time.Location) (time.Time, error) {
	clean := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	if clean == "NOW" {
		return now, nil
	}
	if days, ok := map[string]int{"YESTERDAY": -1, "TODAY": 0, "TOMORROW": 1}[clean]; ok {
		return Midnight(now, days, zone), nil
	}
	if clean != "" && (clean[0] == '+' || clean[0] == '-') {
		span, err := ParseDuration(strings.ToLower(clean[1:]))
		if err != nil {
			return time.Time{}, err
		}
		if clean[0] == '-' {
			span = -span
		}
		return now.Add(span), nil
	}

	clean = strings.Replace(strings.ReplaceAll(clean, "/", "-"), " ", "T", 1)
	if date, err := time.Parse("2006-1-2", clean); err == nil {
		return StartOfDay(date.Year(), date.Month(), date.Day(), zone), nil
	}
	for _, layout := range []string{"2006-1-2T15:04", "2006-1-2T15:04:05"} {
		for _, offset := range []string{"Z07:00", " Z07:00", "Z0700", " Z0700", " UTC"} {
			if t, err := time.Parse(layout+offset, clean); err == nil {
				return t, nil
			}
		}
		if wall, err := time.Parse(layout, clean); err == nil {
			return inZone(wall, zone)
		}
	}
	return time.Time{}, fmt.Errorf(`%.40q is not a time such as "2027-01-05", "2027-01-05 14:00", "2027-01-05T14:00:00Z" or "+2h"`, text)
}

func inZone(wall time.Time, zone *time.Location) (time.Time, error) {
	t := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), zone)
	if t.Format(time.DateTime) != wall.Format(time.DateTime) {
		return time.Time{}, fmt.Errorf("%s does not occur in %s: the clocks skip it", wall.Format(time.DateTime), zone)
	}
	return t, nil
}

// StartOfDay returns the first instant of a day, also where the clocks skip midnight.
func StartOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	t := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if t.Hour() > 12 { // time.Date fell back into the day before
		_, t = t.ZoneBounds()
	}
	return t
}

// Midnight returns the start of the day that is some days after that of t.
func Midnight(t time.Time, days int, zone *time.Location) time.Time {
	year, month, day := t.In(zone).Date()
	return StartOfDay(year, month, day+days, zone)
}

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Soonest returns the earlier of two deadlines, of which zero means never.
func Soonest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Layout writes a time for a reader, to the second.
const Layout = "2006-01-02 15:04:05 MST"
