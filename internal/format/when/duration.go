// Package when reads and writes spans and points of time as people type them.
package when

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Day is 24 hours, whatever the clocks do.
const Day = 24 * time.Hour

func unitOf(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return Day
	case "w", "week", "weeks":
		return 7 * Day
	}
	return 0
}

// ParseDuration reads a span such as "90s", "3h", "1.5d", "1d12h" or "2 weeks". Only "0" needs no unit.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.TrimSpace(text))
	if rest == "0" {
		return 0, nil
	}
	var total time.Duration
	for {
		var digits, name string
		digits, rest = cutWhile(rest, func(r rune) bool { return r == '.' || '0' <= r && r <= '9' })
		name, rest = cutWhile(rest, unicode.IsLetter)
		n, err := strconv.ParseFloat(digits, 64)
		if err != nil || unitOf(name) == 0 {
			return 0, fmt.Errorf(`%.40q is not a span of time such as "90s", "15m", "3h", "3d" or "1d12h"`, text)
		}
		if n*float64(unitOf(name))+float64(total) > float64(100*365*Day) {
			return 0, fmt.Errorf("%.40q is longer than 100 years", text)
		}
		whole, fraction := math.Modf(n)
		total += time.Duration(whole)*unitOf(name) + time.Duration(math.Round(fraction*float64(unitOf(name))))
		if rest == "" {
			return total.Round(time.Millisecond), nil
		}
	}
}

func cutWhile(text string, keep func(rune) bool) (head, rest string) {
	rest = strings.TrimLeftFunc(text, keep)
	return text[:len(text)-len(rest)], strings.TrimSpace(rest)
}

// FormatDuration writes d to the millisecond, as in "1d12h". ParseDuration reads it back unless d is negative.
func FormatDuration(d time.Duration) string {
	var text strings.Builder
	if d <= -time.Millisecond {
		text.WriteByte('-')
	}
	d = d.Abs()
	for _, name := range []string{"d", "h", "m", "s", "ms"} {
		if n := d / unitOf(name); n > 0 {
			text.WriteString(strconv.FormatInt(int64(n), 10) + name)
			d -= n * unitOf(name)
		}
	}
	if text.Len() == 0 {
		return "0s"
	}
	return text.String()
}

// Roughly writes d in at most its two largest units, as in "2d3h" or "45s".
func Roughly(d time.Duration) string {
	switch size := d.Abs(); {
	case size >= Day:
		return FormatDuration(d.Round(time.Hour))
	case size >= time.Hour:
		return FormatDuration(d.Round(time.Minute))
	}
	return FormatDuration(d.Round(time.Second))
}

// Duration is a span of time that serves as the value of a command's flag.
type Duration time.Duration

// Set reads the flag.
func (d *Duration) Set(text string) error {
	span, err := ParseDuration(text)
	*d = Duration(span)
	return err
}

// String is "0" for zero, which keeps an unset default out of the help text.
func (d *Duration) String() string {
	if *d == 0 {
		return "0"
	}
	return FormatDuration(time.Duration(*d))
}

// Type names the value in the help text.
func (*Duration) Type() string { return "span" }
