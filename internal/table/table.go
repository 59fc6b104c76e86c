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
	switch format {
	case JSON:
		if rows == nil {
			rows = []T{}
		}
		return WriteJSON(w, rows)
	case CSV:
		return writeCSV(w, rows, columns)
	default:
		return writeText(w, rows, columns)
	}
}

// WriteJSON prints one value as indented JSON.
func WriteJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func writeCSV[T any](w io.Writer, rows []T, columns []Column[T]) error {
	records := [][]string{cells(columns, func(c Column[T]) string { return c.Name })}
	for _, row := range rows {
		records = append(records, cells(columns, func(c Column[T]) string { return csvCell(c.Value(row)) }))
	}
	return csv.NewWriter(w).WriteAll(records)
}

// writeText keeps the cells in one buffer, each ended by a tab, which textCell never returns.
// Unlike text/tabwriter, it keeps no record for each cell of a long queue.
func writeText[T any](w io.Writer, rows []T, columns []Column[T]) error {
	const gap = 2
	text, widths := make([]byte, 0, 8*len(rows)*len(columns)), make([]int, len(columns))
	add := func(column int, cell string) {
		text, widths[column] = append(append(text, cell...), '\t'), max(widths[column], utf8.RuneCountInString(cell))
	}
	for i, c := range columns {
		add(i, strings.ToUpper(c.Name))
	}
	for _, row := range rows {
		for i, c := range columns {
			add(i, textCell(c.Value(row)))
		}
	}

	out := bufio.NewWriter(w)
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
	return out.Flush()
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
		return v.Format("2006-01-02 15:04:05 MST")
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
