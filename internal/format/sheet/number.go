package sheet

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/currency"
	"golang.org/x/text/unicode/norm"
)

// The two ways to write a number. Groups of two digits are India's.
var (
	withPoint = regexp.MustCompile(`^[+-]?((\d+|[1-9]\d{0,2}([, ']\d{2,3})*[, ']\d{3})(\.\d*)?|\.\d+)([eE][+-]?\d+)?$`)
	withComma = regexp.MustCompile(`^[+-]?((\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?|,\d+)([eE][+-]?\d+)?$`)
)

// Number reads a cell of a numeric column. A blank cell is an error.
func (s *Sheet) Number(row Row, column string) (float64, error) {
	cell, filled := row.Cells[column]
	if !filled {
		return 0, s.Errorf(row.Line, "%s is empty", column)
	}
	c := s.columns[slices.IndexFunc(s.columns, func(c Column) bool { return c.Name == column })]
	text, unit := c.bare(cell)
	if text != "" && unit != "" && len(c.Units) > 0 {
		return 0, s.Errorf(row.Line, "%s is %q, but must be a number of %s", column, cell, c.Units[0])
	}
	point, isPoint := parse(text, '.')
	comma, isComma := parse(text, ',')
	switch {
	case unit != "" || !isPoint && !isComma:
		return 0, s.Errorf(row.Line, "%s is %q, which is not a number", column, cell)
	case isPoint && (!isComma || point == comma || s.decimal == '.'):
		return point, nil
	case !isPoint || s.decimal == ',':
		return comma, nil
	}
	return 0, s.Errorf(row.Line, "%s is %q, which may be %v or %v: write it with no thousands mark, or with a fourth decimal",
		column, cell, max(point, comma), min(point, comma))
}

// bare strips a currency or one of the column's units from a number, and returns apart any other text after it.
// The number is empty if the cell does not begin with one.
func (c Column) bare(cell string) (number, rest string) {
	text := strings.Map(func(r rune) rune {
		switch {
		case r == '−':
			return '-'
		case r == '’':
			return '\''
		case unicode.Is(unicode.Sc, r):
			return -1
		}
		return r
	}, norm.NFKC.String(cell))
	end := strings.LastIndexFunc(text, func(r rune) bool { return r >= '0' && r <= '9' }) + 1
	number, rest = text[:end], strings.TrimSpace(text[end:])
	if len(number) > 3 && isCurrency(number[:3]) {
		number = number[3:]
	}
	number = strings.TrimLeft(number, "' ")
	if strings.IndexAny(number, "+-.,0123456789") != 0 {
		return "", cell
	}
	if rest == "." || len(c.Units) == 0 && isCurrency(rest) || len(c.Units) > 0 && Fold(rest) != "" && c.allows(rest) {
		rest = ""
	}
	return number, rest
}

func isCurrency(code string) bool {
	_, err := currency.ParseISO(code)
	return err == nil
}

func parse(text string, decimal rune) (float64, bool) {
	form := withPoint
	if decimal == ',' {
		form = withComma
	}
	if !form.MatchString(text) {
		return 0, false
	}
	v, err := strconv.ParseFloat(strings.Map(func(r rune) rune {
		switch {
		case r == decimal:
			return '.'
		case strings.ContainsRune("., '", r):
			return -1
		}
		return r
	}, text), 64)
	return v, err == nil
}

// inferDecimal learns the decimal mark from the numbers that can be read one way only.
func (s *Sheet) inferDecimal(separator rune) {
	var points, commas bool
	for _, c := range s.columns {
		for _, row := range s.Rows {
			if text, _ := c.bare(row.Cells[c.Name]); c.Numeric && text != "" {
				_, isPoint := parse(text, '.')
				_, isComma := parse(text, ',')
				points, commas = points || isPoint && !isComma, commas || isComma && !isPoint
			}
		}
	}
	switch {
	case commas && !points:
		s.decimal = ','
	case !commas && (points || separator == ','):
		// Spreadsheets separate by commas only where the decimal mark is a point.
		s.decimal = '.'
	}
}
