package web

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"groupshare/internal/format/chart"
	"groupshare/internal/format/when"
)

// toFloat takes an integer, a float or a pointer to one. A nil pointer is NaN, which is written as a dash.
func toFloat(n any) float64 {
	value := reflect.Indirect(reflect.ValueOf(n))
	if !value.IsValid() {
		return math.NaN()
	}
	return value.Convert(reflect.TypeFor[float64]()).Float()
}

// brief writes a number in few characters, as in "12.3k".
func brief(n float64) string {
	switch {
	case n >= 999_500:
		return number(n/1e6) + "M"
	case n >= 10_000:
		return number(n/1e3) + "k"
	}
	return number(n)
}

// headline writes a number that must fit a card on a phone.
func headline(n float64) string {
	if n < 1e6 || math.IsNaN(n) {
		return number(n)
	}
	return brief(n)
}

// hours writes a span that is given in hours, or a dash for none.
func hours(h *float64) string {
	if h == nil {
		return "–"
	}
	return spanWords(time.Duration(*h * float64(time.Hour)))
}

// number writes an integer or a float for a reader.
func number(n any) string { return strings.Replace(chart.Number(toFloat(n)), "-", "−", 1) }

// count writes a number and its noun, as in "1 core" or "1,200 cores".
func count(n any, noun string) string {
	if number(n) != "1" {
		noun += "s"
	}
	return number(n) + " " + noun
}

// percent writes a share in whole percent. Only all is 100%, and only nothing is 0%.
func percent(part, whole any) string {
	share := 100 * toFloat(part) / toFloat(whole)
	switch {
	case toFloat(whole) == 0 || math.IsNaN(share):
		return "–"
	case share > 0 && share < 1:
		return "<1%"
	case share < 100:
		share = min(share, 99)
	}
	return fmt.Sprintf("%.0f%%", math.Round(share))
}

// Sentence gives a message a stop, and a capital unless it begins with a name.
func (v *visit) Sentence(text string) string {
	if text == "" {
		return ""
	}
	word, _, _ := strings.Cut(text, " ")
	word = strings.TrimRight(word, ":,")
	if plain := word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == ""; plain && v.config.Groups[word] == nil {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if !strings.ContainsAny(text[len(text)-1:], ".?!") {
		text += "."
	}
	return text
}

// Time writes a time in the site's zone, with the year only if it is not this one.
func (v *visit) Time(t time.Time) string {
	t = t.In(v.config.Location())
	if t.Year() != v.now.In(t.Location()).Year() {
		return t.Format("2 Jan 2006, 15:04")
	}
	return t.Format("2 Jan, 15:04")
}

// Date writes a day in the site's zone.
func (v *visit) Date(t time.Time) string { return t.In(v.config.Location()).Format("2 Jan 2006") }

// Clock writes a time of day in the site's zone, to the second.
func (v *visit) Clock(t time.Time) string { return t.In(v.config.Location()).Format(time.TimeOnly) }

// Zone names the site's time zone.
func (v *visit) Zone() string { return v.now.In(v.config.Location()).Format("MST") }

// Relative writes how far a time is from now, as in "in 2 h 10 min" or "3 d ago".
func (v *visit) Relative(t time.Time) string {
	if t.After(v.now) {
		return "in " + spanWords(t.Sub(v.now))
	}
	return spanWords(v.now.Sub(t)) + " ago"
}

// spanWords writes a span in at most two units, and drops the seconds of all but the shortest.
func spanWords(d time.Duration) string {
	if d >= 2*time.Minute {
		d = d.Round(time.Minute)
	}
	return strings.TrimSpace(strings.NewReplacer("d", "\u00a0d ", "h", "\u00a0h ", "m", "\u00a0min ", "s", "\u00a0s ").Replace(when.Roughly(d)))
}
