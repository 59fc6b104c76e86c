package sheet

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// header is a record taken as the headings.
type header struct {
	record
	separator rune
	below     []record
	position  map[string]int
	missing   []string
	fault     error
}

// maxTitleRows is how many rows may stand above the header.
const maxTitleRows = 100

// findHeader finds the first row that, with some separator, has every required heading.
func (s *Sheet) findHeader(text string) (header, error) {
	var nearest header
	for _, separator := range ",;\t|" {
		records := split(text, separator)
		for i, rec := range records[:min(len(records), maxTitleRows+1)] {
			head := s.asHeader(rec)
			head.separator, head.below = separator, records[i+1:]
			if len(head.missing) == 0 {
				return head, head.fault
			}
			if len(head.position) > len(nearest.position) {
				nearest = head
			}
		}
	}
	if len(nearest.position) == 0 {
		return nearest, fmt.Errorf("%s: no row has the headings %s", s.name, strings.Join(s.asHeader(record{}).missing, ", "))
	}
	return nearest, s.Errorf(nearest.line, "the header lacks the column %s", strings.Join(nearest.missing, " and the column "))
}

func (s *Sheet) asHeader(rec record) header {
	head := header{record: rec, position: map[string]int{}}
	type heading struct{ whole, label, unit string }
	headings := make([]heading, len(rec.cells))
	for i, cell := range rec.cells {
		label, unit := splitUnit(cell)
		headings[i] = heading{Fold(cell), Fold(label), unit}
	}
	for _, c := range s.columns {
		// A column's own name wins over an alias, and an earlier alias over a later one.
		for _, name := range append([]string{c.Name}, c.Aliases...) {
			name = Fold(name)
			named := func(h heading) bool { return h.whole == name || h.label == name }
			i := slices.IndexFunc(headings, named)
			if i < 0 {
				continue
			}
			head.position[c.Name] = i
			if slices.ContainsFunc(headings[i+1:], named) {
				head.fault = s.Errorf(rec.line, "two columns are headed %q: rename one", rec.cells[i])
			} else if !c.allows(headings[i].unit) {
				head.fault = s.Errorf(rec.line, "%s must be in %s, not %q", c.Name, c.Units[0], headings[i].unit)
			}
			break
		}
		if _, found := head.position[c.Name]; c.Required && !found {
			head.missing = append(head.missing, c.Name)
		}
	}
	return head
}

// splitUnit splits "Ask (core-years)" in two.
func splitUnit(heading string) (label, unit string) {
	if i := strings.IndexAny(heading, "(["); i > 0 {
		return heading[:i], strings.Trim(heading[i:], "()[] ")
	}
	return heading, ""
}

func (c Column) allows(unit string) bool {
	unit = Fold(unit)
	return unit == "" || len(c.Units) == 0 || slices.ContainsFunc(c.Units, func(u string) bool { return Fold(u) == unit })
}

// Fold keeps only the letters and digits of a name, in lower case, so that its spellings compare equal.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}
