package when

import (
	"fmt"
	"strings"
	"time"
)

// MonthLayout writes a month, as ParseMonth reads it.
const MonthLayout = "2006-01"

// ParseDate reads a day such as "2027-01-05", and returns its start in UTC.
func ParseDate(text string) (time.Time, error) {
	return parseCalendar(text, "2006-1-2", "a date such as 2027-01-05")
}

// ParseMonth reads a month such as "2027-01", and returns its start in UTC.
func ParseMonth(text string) (time.Time, error) {
	return parseCalendar(text, "2006-1", "a month such as 2027-01")
}

func parseCalendar(text, layout, want string) (time.Time, error) {
	t, err := time.Parse(layout, strings.ReplaceAll(strings.TrimSpace(text), "/", "-"))
	if err != nil {
		return t, fmt.Errorf("%.40q is not %s", text, want)
	}
	return t, nil
}

// StartOfMonth returns the start of the month that is some months after that of t.
func StartOfMonth(t time.Time, months int, zone *time.Location) time.Time {
	year, month, _ := t.In(zone).Date()
	return StartOfDay(year, month+time.Month(months), 1, zone)
}
