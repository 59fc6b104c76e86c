// Package table prints a command's data as an aligned table, as CSV or as JSON.
package table

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"groupshare/internal/format/when"
)

// Format is the value of a --format flag.
type Format string

// The formats.
const (
	Text Format = "table"
	CSV  Format = "csv"
	JSON Format = "json"
)

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help texts.
func (*Format) Type() string { return "table|csv|json" }

// Set parses a flag's value.
func (f *Format) Set(s string) error {
	switch v := Format(strings.ToLower(s)); v {
	case Text, CSV, JSON:
		*f = v
		return nil
	}
	return errors.New("choose table, csv or json")
}

// Column is one column of rows of type T.
type Column[T any] struct {
	// Name is in snake_case; a table shows it in capitals.
	Name string
	// Value returns a string, a number, a bool, a time or a Stringer.
	Value func(T) any
}

// Col makes a column.
func Col[T any](name string, value func(T) any) Column[T] { return Column[T]{name, value} }

// Write prints rows. JSON shows the rows whole, as an array, and ignores the columns.
func Write[T any](w io.Writer, format Format, rows []T, columns ...Column[T]) error {
	each := func(visit func(T) error) error {
		for _, row := range rows {
			if err := visit(row); err != nil {
				return err
			}
		}
		return nil
	}
	return write(w, format, len(rows), each, columns)
}

// Rows hands rows to visit, one after another, and returns the first error.
type Rows[T any] func(visit func(T) error) error

// Stream is Write for more rows than memory should hold. A table's columns may widen after every 10,000 rows.
func Stream[T any](w io.Writer, format Format, rows Rows[T], columns ...Column[T]) error {
	return write(w, format, 10_000, rows, columns)
}

// write prints nothing if rows fails before the first.
func write[T any](w io.Writer, format Format, alignedRows int, rows Rows[T], columns []Column[T]) (err error) {
	out := bufio.NewWriter(w)
	switch format {
	case JSON:
		err = writeArray(out, rows)
	case CSV:
		err = writeCSV(out, rows, columns)
	default:
		err = writeText(out, alignedRows, rows, columns)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// WriteJSON prints one value as indented JSON.
func WriteJSON(w io.Writer, v any) error { return newEncoder(w, "").Encode(v) }

func newEncoder(w io.Writer, prefix string) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetIndent(prefix, "  ")
	encoder.SetEscapeHTML(false)
	return encoder
}

func writeArray[T any](out *bufio.Writer, rows Rows[T]) error {
	var element bytes.Buffer
	encoder, before, end := newEncoder(&element, "  "), "[\n  ", "[]\n"
	err := rows(func(row T) error {
		element.Reset()
		element.WriteString(before)
		before, end = ",\n  ", "\n]\n"
		if err := encoder.Encode(&row); err != nil {
			return err
		}
		_, err := out.Write(bytes.TrimSuffix(element.Bytes(), []byte{'\n'}))
		return err
	})
	if err != nil {
		return err
	}
	_, err = out.WriteString(end)
	return err
}

func writeCSV[T any](out *bufio.Writer, rows Rows[T], columns []Column[T]) error {
	w := csv.NewWriter(out)
	if err := w.Write(cells(columns, func(c Column[T]) string { return c.Name })); err != nil {
		return err
	}
	err := rows(func(row T) error {
		return w.Write(cells(columns, func(c Column[T]) string { return csvCell(c.Value(row)) }))
	})
	if err != nil {
		return err
	}
	w.Flush()
	return w.Error()
}

// writeText keeps the cells in one buffer, each ended by a tab, which textCell never returns.
// Unlike text/tabwriter, it keeps no record for each cell of a long queue.
func writeText[T any](out *bufio.Writer, alignedRows int, rows Rows[T], columns []Column[T]) error {
	text, widths := make([]byte, 0, 8*alignedRows*len(columns)), make([]int, len(columns))
	add := func(column int, cell string) {
		text, widths[column] = append(append(text, cell...), '\t'), max(widths[column], utf8.RuneCountInString(cell))
	}
	for i, c := range columns {
		add(i, strings.ToUpper(c.Name))
	}
	count := 0
	err := rows(func(row T) error {
		for i, c := range columns {
			add(i, textCell(c.Value(row)))
		}
		if count++; count%alignedRows > 0 {
			return nil
		}
		err := writeLines(out, text, widths)
		text = text[:0]
		return err
	})
	if err != nil {
		return err
	}
	return writeLines(out, text, widths)
}

func writeLines(out *bufio.Writer, text []byte, widths []int) error {
	const gap = 2
	for len(text) > 0 {
		line := out.AvailableBuffer()
		for i, width := range widths {
			var cell []byte
			cell, text, _ = bytes.Cut(text, []byte{'\t'})
			line = append(line, cell...)
			for pad := width + gap - utf8.RuneCount(cell); pad > 0 && i < len(widths)-1; pad-- {
				line = append(line, ' ')
			}
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}

func cells[T any](columns []Column[T], cell func(Column[T]) string) []string {
	line := make([]string, len(columns))
	for i, c := range columns {
		line[i] = cell(c)
	}
	return line
}

func csvCell(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case int, int64, uint64:
		return fmt.Sprint(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		if v.IsZero() {
			return ""
		}
		return v.Format(time.RFC3339)
	}
	s := fmt.Sprint(v)
	// A spreadsheet would run text that begins like a formula.
	if trimmed := strings.TrimLeftFunc(s, unicode.IsSpace); trimmed != "" && strings.ContainsRune("=+-@", rune(trimmed[0])) {
		return "'" + s
	}
	return s
}

func textCell(v any) string {
	switch v := v.(type) {
	case nil:
		return "-"
	case string:
		return cmp.Or(Printable(v), "-")
	case int:
		return strconv.Itoa(v)
	case float64:
		return strconv.FormatFloat(v, 'f', 2, 64)
	case time.Time:
		if v.IsZero() {
			return "-"
		}
		return v.Format(when.Layout)
	}
	return textCell(fmt.Sprint(v))
}

// Printable replaces control characters with spaces, so that users' text cannot drive a terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}
