package allocation

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"groupshare/internal/format/sheet"
)

const (
	// MaxAsks is the most rows in a sheet of asks.
	MaxAsks = 2000
	// MaxAmount bounds every score, ask and setting, so that no sum overflows.
	MaxAmount = 1e9
)

// ReadAsks reads a sheet with the columns group, score and ask. It reports every faulty row.
// The notes say what was left out.
func ReadAsks(name string, r io.Reader) (asks []Ask, notes []string, err error) {
	s, err := sheet.Read(name, r, []sheet.Column{
		{Name: "group", Aliases: []string{"group name", "experiment", "project"}, Required: true},
		{Name: "score", Aliases: []string{"review score", "science score"}, Required: true, Numeric: true},
		{
			Name: "ask", Aliases: []string{"ask core-years", "asked", "request", "requested"}, Required: true, Numeric: true,
			Units: []string{"core-years", "core-year", "CPU-years", "CY"},
		},
	})
	if err != nil {
		return nil, nil, err
	}
	if len(s.Rows) > MaxAsks {
		return nil, nil, fmt.Errorf("%s: %d rows are more than the limit of %d", name, len(s.Rows), MaxAsks)
	}
	var faults []error
	amount := func(row sheet.Row, column string) float64 {
		v, err := s.Number(row, column)
		if err == nil && (v < 0 || v > MaxAmount) {
			err = s.Errorf(row.Line, "%s is %v, but must be from 0 to a billion", column, v)
		}
		faults = append(faults, err)
		return v
	}
	lines := map[string]int{}
	for _, row := range s.Rows {
		group := row.Cells["group"]
		if group == "" {
			faults = append(faults, s.Errorf(row.Line, "group is empty"))
		} else if line, seen := lines[strings.ToLower(group)]; seen {
			faults = append(faults, s.Errorf(row.Line, "%q already asks on line %d: give each group one row", group, line))
		}
		lines[strings.ToLower(group)] = row.Line
		asks = append(asks, Ask{group, amount(row, "score"), amount(row, "ask")})
	}
	return asks, s.Notes, errors.Join(faults...)
}
