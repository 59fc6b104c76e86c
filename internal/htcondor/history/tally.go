package history

import (
	"cmp"
	"fmt"
	"slices"
)

// Tally counts the records that have no price, by their fault.
type Tally []Skipped

// Skipped is the count of one fault, and the place of its first record.
type Skipped struct {
	Fault Fault
	Count int
	File  string
	Line  int
}

// Note counts a record that has a fault.
func (t *Tally) Note(file string, record *Record) {
	i := slices.IndexFunc(*t, func(s Skipped) bool { return s.Fault == record.Fault })
	if i < 0 {
		i, *t = len(*t), append(*t, Skipped{Fault: record.Fault, File: file, Line: record.Line})
	}
	(*t)[i].Count++
}

// Count returns the number of records.
func (t Tally) Count() (all int) {
	for _, s := range t {
		all += s.Count
	}
	return all
}

// Lines describes each fault, the commonest first.
func (t Tally) Lines() (lines []string) {
	commonest := func(a, b Skipped) int { return cmp.Compare(b.Count, a.Count) }
	for _, s := range slices.SortedStableFunc(slices.Values(t), commonest) {
		lines = append(lines, fmt.Sprintf("%d: %s (the first at %s:%d)", s.Count, s.Fault, s.File, s.Line))
	}
	return lines
}
