package history

import (
	"cmp"
	"fmt"
	"io"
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

// Read visits the records of a file that have runs, and counts the others. If the file has records and none is a
// job's, it counts nothing and returns a NoJobsError. So it does for a fault that comes before the first job.
func (t *Tally) Read(path string, text io.Reader, visit func(*Record) error) error {
	counted, records, jobs := slices.Clone(*t), false, false
	err := Read(text, func(record *Record) error {
		records, jobs = true, jobs || !slices.Contains([]Fault{NotAJob, TooLong, CutShort}, record.Fault)
		if record.Fault == "" {
			return visit(record)
		}
		counted.note(path, record)
		return nil
	})
	if !jobs && (records || err != nil) {
		return NoJobsError{err}
	}
	*t = counted
	return err
}

func (t *Tally) note(file string, record *Record) {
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
