package htcondor

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"strconv"
	"time"

	"groupshare/internal/pool"
)

// maxRow bounds the memory that one ad can take.
const maxRow = 16 << 20

// column is an expression that a query prints for each ad.
type column struct {
	expr string
	// raw asks for the attribute's expression in place of its value.
	raw bool
}

func columns(exprs ...string) []column {
	cols := make([]column, len(exprs))
	for i, expr := range exprs {
		cols[i].expr = expr
	}
	return cols
}

// query runs condor_status or condor_q and hands each ad's columns to visit as they arrive.
//
// The tools print line breaks and tabs in users' strings as they are, so each field ends with a
// random mark that no ad can have known beforehand.
func (t *Tools) query(ctx context.Context, c call, cols []column, visit func(*row)) error {
	rows := newRowWriter("\x1f"+rand.Text()[:8], len(cols), visit)
	for _, col := range cols {
		verb := "%V"
		if col.raw {
			verb = "%r"
		}
		c.args = append(c.args, "-format", verb+string(rows.mark), col.expr)
	}
	c.stdout = rows
	err := t.run(ctx, c)
	switch {
	case rows.err != nil:
		return &Error{Tool: c.tool, Err: rows.err}
	case err == nil && len(bytes.TrimSpace(rows.pending)) > 0:
		return &Error{Tool: c.tool, Err: fmt.Errorf("the answer ends within a row: %.80q", rows.pending)}
	}
	return err
}

// rowWriter cuts a stream into rows.
type rowWriter struct {
	mark    []byte
	row     row
	visit   func(*row)
	pending []byte
	err     error
}

func newRowWriter(mark string, width int, visit func(*row)) *rowWriter {
	return &rowWriter{mark: []byte(mark), visit: visit, row: row{fields: make([][]byte, width), known: map[string]string{}}}
}

func (w *rowWriter) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	rest := w.pending
	for {
		after, whole := w.cut(rest)
		if !whole {
			break
		}
		w.row.next = 0
		w.visit(&w.row)
		rest = after
	}
	w.pending = w.pending[:copy(w.pending, rest)]
	if len(w.pending) > maxRow {
		w.err = fmt.Errorf("a row is longer than %d MB", maxRow>>20)
	}
	return len(p), w.err
}

func (w *rowWriter) cut(data []byte) (rest []byte, whole bool) {
	for i := range w.row.fields {
		if w.row.fields[i], data, whole = bytes.Cut(data, w.mark); !whole {
			return nil, false
		}
	}
	return data, true
}

// row is one ad's columns, to be read once, in order. A value of another type than the one asked for reads as zero.
type row struct {
	fields [][]byte
	next   int
	known  map[string]string
}

// bytes returns the next field as printed. It is valid until visit returns.
func (r *row) bytes() []byte {
	r.next++
	return r.fields[r.next-1]
}

func (r *row) text() string { return unquote(string(r.bytes())) }

// name is text for values that recur, which then share their memory.
func (r *row) name() string { return unquote(r.literal()) }

// literal returns the next field as printed. Equal fields share their memory.
func (r *row) literal() string {
	field := r.bytes()
	s, known := r.known[string(field)]
	if !known {
		s = string(field)
		r.known[s] = s
	}
	return s
}

func (r *row) flag() bool { return string(r.bytes()) == "true" }

// number rounds up, and keeps to a range in which no sum or duration overflows.
func (r *row) number() int64 { return r.numberUpTo(1 << 33) }

func (r *row) numberUpTo(most int64) int64 {
	field := r.bytes()
	if len(field) == 0 || !isDigit(field[0]) {
		return 0
	}
	if n, err := strconv.ParseInt(string(field), 10, 64); err == nil {
		return min(n, most)
	}
	f, _ := strconv.ParseFloat(string(field), 64)
	return int64(math.Ceil(min(f, float64(most))))
}

func (r *row) int() int { return int(r.number()) }

func (r *row) signed() int {
	n, _ := strconv.Atoi(string(r.bytes()))
	return n
}

func (r *row) score() pool.Score {
	perCore, _ := strconv.ParseFloat(string(bytes.Trim(r.bytes(), `"`)), 64) // anything else is no score
	return pool.ScoreOf(perCore)
}

func (r *row) duration() time.Duration { return time.Duration(r.number()) * time.Second }

func (r *row) time() time.Time {
	if seconds := r.number(); seconds > 0 {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Time{}
}
