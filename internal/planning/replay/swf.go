package replay

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

// The columns of the Standard Workload Format that we read, from zero.
const (
	swfNumber        = 0
	swfSubmit        = 1
	swfRunTime       = 3
	swfAllocated     = 4
	swfRequested     = 7
	swfRequestedTime = 8
	swfStatus        = 10
	swfUser          = 11
	swfGroup         = 12
	swfColumns       = 18
)

// Limits on a job, which keep sums within their integers.
const (
	maxSeconds = 10 * 365 * 24 * 3600
	maxCores   = 10_000_000
	maxTime    = 7_000_000_000
)

func isComment(line []byte) bool { return line[0] == ';' || line[0] == '#' }

// readSWF appends the jobs of a trace in the Standard Workload Format. Group number N is named gN.
func readSWF(r io.Reader, trace *Trace) error {
	reader := swfReader{trace: trace, groups: map[int64]string{}, users: map[int64]string{}, parted: map[int64]Job{}}
	err := reader.read(r)
	if err != nil && len(reader.whole)+len(reader.parted) == 0 {
		return history.NoJobsError{Cause: err}
	}
	for _, number := range reader.whole {
		delete(reader.parted, number)
	}
	for _, number := range slices.Sorted(maps.Keys(reader.parted)) {
		trace.Jobs = append(trace.Jobs, reader.parted[number])
	}
	return err
}

func (r *swfReader) read(text io.Reader) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLine)
	lines.Split(anyLines)
	number := 0
	for lines.Scan() {
		number++
		if err := r.line(bytes.TrimSpace(lines.Bytes())); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: longer than %d bytes; this is neither an SWF trace nor an HTCondor history", number+1, maxLine)
	}
	return lines.Err()
}

// anyLines is bufio.ScanLines, but also takes a lone carriage return as the end of a line.
func anyLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

type swfReader struct {
	trace *Trace
	// start is the header's UnixStartTime, from which submit times count.
	start         int64
	groups, users map[int64]string
	// A preempted job has a line for each of its parts, and in some traces one for the whole as well.
	// parted adds up the parts by the job's number, and whole lists the numbers that have the other kind of line.
	parted map[int64]Job
	whole  []int64
}

func (r *swfReader) line(line []byte) error {
	if len(line) == 0 {
		return nil
	}
	if isComment(line) {
		r.header(line[1:])
		return nil
	}
	var column [swfColumns]int64
	count := 0
	for field := range bytes.FieldsSeq(line) {
		if count < swfColumns {
			value, ok := number(field)
			if !ok {
				return fmt.Errorf("column %d is %.40q, not a number; an SWF job is %d numbers with spaces between, and a comment begins with \";\"",
					count+1, field, swfColumns)
			}
			column[count] = value
		}
		count++
	}
	if count < swfColumns {
		return fmt.Errorf("%d columns, but an SWF job has %d", count, swfColumns)
	}
	return r.job(&column)
}

func (r *swfReader) header(comment []byte) {
	key, value, _ := strings.Cut(string(comment), ":")
	switch value = strings.TrimSpace(value); strings.ToLower(strings.TrimSpace(key)) {
	case "unixstarttime":
		r.start, _ = number([]byte(value))
	case "acknowledge":
		if credit := "The workload is by courtesy of " + value + "."; !slices.Contains(r.trace.Credits, credit) {
			r.trace.Credits = append(r.trace.Credits, credit)
		}
	}
}

// number reads a number, and drops its fraction.
func number(field []byte) (int64, bool) {
	if value, err := strconv.ParseInt(string(field), 10, 48); err == nil {
		return value, true
	}
	value, err := strconv.ParseFloat(string(field), 64)
	return int64(value), err == nil && math.Abs(value) < 1<<47
}

func (r *swfReader) job(column *[swfColumns]int64) error {
	span := func(seconds int64) time.Duration {
		return time.Duration(min(max(seconds, 0), maxSeconds)) * time.Second
	}
	// Statuses 2 to 4 mark the parts. Only a job's first need have a submit time.
	number, isPart := column[swfNumber], column[swfStatus] >= 2 && column[swfStatus] <= 4
	if job, begun := r.parted[number]; begun && (isPart || column[swfSubmit] < 0) {
		job.RunTime = min(job.RunTime+span(column[swfRunTime]), span(maxSeconds))
		r.parted[number] = job
		return nil
	}
	if last := len(r.whole) - 1; isPart && last >= 0 && r.whole[last] == number {
		return nil
	}
	cores := column[swfAllocated]
	if cores < 0 {
		cores = column[swfRequested]
	}
	submit := r.start + column[swfSubmit]
	switch {
	case column[swfSubmit] < 0 || submit < 0 || submit > maxTime:
		return fmt.Errorf("the submit time (column 2) is %d, which is out of range", column[swfSubmit])
	case column[swfRunTime] > maxSeconds:
		return fmt.Errorf("the run time (column 4) is %d s, more than ten years", column[swfRunTime])
	case cores > maxCores:
		return fmt.Errorf("the job has %d processors, more than %d", cores, maxCores)
	}
	job := Job{
		Group:     numbered("g", column[swfGroup], r.groups),
		User:      numbered("u", column[swfUser], r.users),
		Submit:    submit,
		RunTime:   span(column[swfRunTime]),
		Requested: span(column[swfRequestedTime]),
		Size:      pool.Resources{CPUs: int(max(cores, 0))},
	}
	if isPart {
		r.parted[number] = job
	} else {
		r.trace.Jobs, r.whole = append(r.trace.Jobs, job), append(r.whole, number)
	}
	return nil
}

// numbered names a group or a user, and keeps one copy of each name.
func numbered(prefix string, id int64, names map[int64]string) string {
	name, known := names[id]
	if !known && id >= 0 {
		name = prefix + strconv.FormatInt(id, 10)
		names[id] = name
	}
	return name
}
