package statement

import (
	"io"
	"slices"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/chart"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
)

// WritePledges prints the rows of pledges. People get the means, and spreadsheets the hours too.
func WritePledges(w io.Writer, format table.Format, rows []api.PledgeRow) error {
	type pledge = api.PledgeRow
	columns := []table.Column[pledge]{
		table.Col("group", func(p pledge) any { return p.Group }),
		table.Col("month", func(p pledge) any { return p.Month }),
		table.Col("unit", func(p pledge) any { return p.Unit }),
		table.Col("pledged", func(p pledge) any { return p.Pledged }),
		table.Col("available", func(p pledge) any { return Cell(p.Available) }),
		table.Col("delivered", func(p pledge) any { return Cell(p.Delivered) }),
		table.Col("delivered_percent", func(p pledge) any { return Cell(p.DeliveredPercent) }),
	}
	if format != table.Text || slices.ContainsFunc(rows, func(p pledge) bool { return p.UnscoredCoreHours > 0 }) {
		columns = append(columns, table.Col("unscored_core_hours", func(p pledge) any { return p.UnscoredCoreHours }))
	}
	if format != table.Text {
		columns = append(columns,
			table.Col("pledged_hours", func(p pledge) any { return p.PledgedHours }),
			table.Col("delivered_hours", func(p pledge) any { return Cell(p.DeliveredHours) }),
			table.Col("from", func(p pledge) any { return p.From }),
			table.Col("until", func(p pledge) any { return p.Until }))
	}
	return table.Write(w, format, rows, columns...)
}

// Series is the months of one group's pledges in one unit.
type Series struct {
	Group, Unit string
	Rows        []api.PledgeRow
}

// PledgeSeries parts rows that are sorted by group.
func PledgeSeries(rows []api.PledgeRow) (all []Series) {
	for _, p := range rows {
		if last := len(all) - 1; last < 0 || all[last].Group != p.Group || all[last].Rows[0].Unit != p.Unit {
			all = append(all, Series{Group: p.Group, Unit: UnitName(p.Unit)})
		}
		all[len(all)-1].Rows = append(all[len(all)-1].Rows, p)
	}
	return all
}

// Chart draws the months over time. What is not known leaves a gap.
func (s Series) Chart() chart.Plot {
	steps := func(name string, kind chart.Kind, colour chart.Colour, figure func(api.PledgeRow) *float64) chart.Series {
		series := chart.Series{Name: name, Kind: kind, Colour: colour}
		for i, p := range s.Rows {
			if i > 0 && p.From.After(s.Rows[i-1].Until) {
				series.Points = append(series.Points, chart.Gap(s.Rows[i-1].Until))
			}
			series.Points = append(series.Points, chart.At(p.From, value(figure(p))), chart.At(p.Until.Add(-time.Second), value(figure(p))))
		}
		return series
	}
	return chart.Plot{
		Title: s.Group + ", in " + s.Unit, X: chart.Axis{Time: s.Rows[0].From.Location()}, Y: chart.Axis{Unit: s.Unit},
		Series: []chart.Series{
			steps("Delivered", chart.Area, chart.Blue, func(p api.PledgeRow) *float64 { return p.Delivered }),
			steps("Available", chart.Line, chart.Green, func(p api.PledgeRow) *float64 { return p.Available }),
			steps("Pledged", chart.Dashed, chart.Red, func(p api.PledgeRow) *float64 { return &p.Pledged }),
		},
	}
}

// UnitName writes a pledge's unit for a reader.
func UnitName(unit string) string {
	if unit == api.InHEPscore {
		return "HEPscore23"
	}
	return unit
}

// MonthName names a row's month, and its days if it is only a part of it.
func MonthName(p api.PledgeRow) string {
	if p.From.Day() == 1 && p.Until.Format(when.MonthLayout) != p.Month {
		return p.From.Format("Jan 2006")
	}
	return p.From.Format("Jan 2006 (2–") + p.Until.Add(-time.Second).Format("2)")
}
