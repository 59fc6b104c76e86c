// Package sheet reads a table as people save it from a spreadsheet: in UTF-8 or UTF-16, with any usual
// separator and way of writing numbers, and with titles, totals and blank rows around the data.
package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// maxBytes is the size of the largest sheet.
const maxBytes = 4 << 20

// Column is a column that the caller knows. Others are ignored.
type Column struct {
	// Name and Aliases are its headings. Case, spaces and punctuation do not count.
	Name    string
	Aliases []string
	// Required columns identify the header row. A row with nothing in the first of them may be a row of units.
	Required bool
	Numeric  bool
	// Units, if set, are the only ones that the heading may name in brackets, or a number may end in.
	Units []string
}

// Sheet is the data of one file.
type Sheet struct {
	Rows []Row
	// Notes say what was left out, for the user to see.
	Notes []string

	name    string
	columns []Column
	decimal rune // zero if the sheet does not show which mark it uses
}

// Row is one row of data.
type Row struct {
	Line int
	// Cells holds the text that is not blank, by Column.Name.
	Cells map[string]string
}

type record struct {
	line  int
	cells []string
}

// Read reads a sheet. Every error and note begins with name.
func Read(name string, r io.Reader, columns []Column) (*Sheet, error) {
	s := &Sheet{name: name, columns: columns}
	text, err := decode(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	head, err := s.findHeader(text)
	if err != nil {
		return nil, err
	}
	for _, rec := range head.below {
		if err := s.addRow(head, rec); err != nil {
			return nil, err
		}
	}
	if len(s.Rows) == 0 {
		return nil, s.Errorf(head.line, "there is no row below the header")
	}
	s.inferDecimal(head.separator)
	return s, nil
}

// Errorf returns an error that names the file and the line.
func (s *Sheet) Errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.name, line, fmt.Errorf(format, args...))
}

func decode(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > maxBytes:
		return "", fmt.Errorf("the file is larger than %d MB", maxBytes>>20)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		return "", errors.New("this is a workbook: save the sheet as CSV")
	}
	if data, _, err = transform.Bytes(utf.BOMOverride(transform.Nop), data); err != nil {
		return "", err
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New(`this is not text in UTF-8: save the sheet as "CSV UTF-8"`)
	}
	// Control-Z ends files from old Windows programs.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x1a", "", "\ufeff", "", "\u200b", "").Replace(string(data))
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the file is empty")
	}
	return norm.NFC.String(text), nil
}

// split returns the records that are not blank.
func split(text string, separator rune) []record {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	var records []record
	for {
		// With lazy quotes and any number of fields, the only error is the end.
		cells, err := reader.Read()
		if err != nil {
			return records
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if line, _ := reader.FieldPos(0); firstFilled(cells) != "" {
			records = append(records, record{line, cells})
		}
	}
}

func firstFilled(cells []string) string {
	if i := slices.IndexFunc(cells, func(c string) bool { return c != "" }); i >= 0 {
		return cells[i]
	}
	return ""
}

func (s *Sheet) addRow(head header, rec record) error {
	row := Row{Line: rec.line, Cells: map[string]string{}}
	for name, i := range head.position {
		if i < len(rec.cells) && rec.cells[i] != "" {
			row.Cells[name] = rec.cells[i]
		}
	}
	first := firstFilled(rec.cells)
	switch {
	case len(row.Cells) == 0, strings.HasPrefix(first, "```"), slices.Equal(rec.cells, head.cells):
	case strings.HasPrefix(first, "#") && !s.hasNumbers(row):
	case isTotal(first):
		s.Notes = append(s.Notes, s.Errorf(rec.line, "left out the row %q", first).Error())
	case len(s.Rows) == 0 && row.Cells[s.columns[0].Name] == "" && !s.hasNumbers(row):
		return s.checkUnitsRow(row)
	case len(rec.cells) > len(head.cells) && firstFilled(rec.cells[len(head.cells):]) != "":
		return s.Errorf(rec.line, "the row has more cells than the header: put quotes around a value that holds %q", head.separator)
	case swallowsRows(rec.cells, head):
		return s.Errorf(rec.line, "a quote is opened here and not closed on this row")
	default:
		s.Rows = append(s.Rows, row)
	}
	return nil
}

// swallowsRows reports whether a cell has a whole row in it, as after a stray quote.
func swallowsRows(cells []string, head header) bool {
	return slices.ContainsFunc(cells, func(cell string) bool {
		return strings.Contains(cell, "\n") && slices.ContainsFunc(strings.Split(cell, "\n")[1:], func(line string) bool {
			return strings.Count(line, string(head.separator)) >= len(head.cells)-1 && strings.ContainsFunc(line, unicode.IsDigit)
		})
	})
}

func (s *Sheet) hasNumbers(row Row) bool {
	return slices.ContainsFunc(s.columns, func(c Column) bool {
		text, _ := c.bare(row.Cells[c.Name])
		return c.Numeric && text != ""
	})
}

func (s *Sheet) checkUnitsRow(row Row) error {
	for _, c := range s.columns {
		if unit := row.Cells[c.Name]; !c.allows(unit) {
			return s.Errorf(row.Line, "%s must be in %s, not %q", c.Name, c.Units[0], unit)
		}
	}
	return nil
}

func isTotal(cell string) bool {
	label, _ := splitUnit(cell)
	return slices.Contains([]string{"total", "totals", "subtotal", "grandtotal", "sum", "summe", "合计", "总计"}, Fold(label))
}
