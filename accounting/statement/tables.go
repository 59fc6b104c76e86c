// Package statement lays the books out for people: as tables, as spreadsheets, and as the monthly mail and page.
package statement

import (
	"cmp"
	"io"
	"maps"
	"slices"

	"groupshare/internal/api"
	"groupshare/internal/format/table"
)

type row = api.ReportRow

// figure is a column of a report. A table has room only for short headings, and for one unit.
type figure struct {
	name, short string
	// value is a float64, an int64, or nil for what is not known.
	value func(row) any
}

var (
	cpuFigures = []figure{
		{"cpu_hours", "cpu_hours", func(r row) any { return r.CPUHours }},
		{"own_cpu_hours", "own", func(r row) any { return r.OwnCPUHours }},
		{"lent_cpu_hours", "lent", func(r row) any { return r.LentCPUHours }},
		{"borrowed_cpu_hours", "borrowed", func(r row) any { return r.BorrowedCPUHours }},
		{"net_cpu_hours", "net", func(r row) any { return r.NetCPUHours }},
		{"estimated_cpu_hours", "estimated", func(r row) any { return r.EstimatedCPUHours }},
		{"accruing_cpu_hours", "accruing", func(r row) any { return r.AccruingCPUHours }},
		{"offered_core_hours", "offered", func(r row) any { return Cell(r.OfferedCoreHours) }},
		{"unused_core_hours", "unused", func(r row) any { return Cell(r.UnusedCoreHours) }},
		{"utilisation_percent", "busy_%", func(r row) any { return Cell(r.UtilisationPercent) }},
		{"mean_wait_hours", "wait_h", func(r row) any { return Cell(r.MeanWaitHours) }},
		{"p95_wait_hours", "p95_wait_h", func(r row) any { return Cell(r.P95WaitHours) }},
	}
	gpuFigures = []figure{
		{"gpu_hours", "gpu_hours", func(r row) any { return r.GPUHours }},
		{"own_gpu_hours", "own", func(r row) any { return r.OwnGPUHours }},
		{"lent_gpu_hours", "lent", func(r row) any { return r.LentGPUHours }},
		{"borrowed_gpu_hours", "borrowed", func(r row) any { return r.BorrowedGPUHours }},
		{"net_gpu_hours", "net", func(r row) any { return r.NetGPUHours }},
		{"estimated_gpu_hours", "estimated", func(r row) any { return r.EstimatedGPUHours }},
		{"accruing_gpu_hours", "accruing", func(r row) any { return r.AccruingGPUHours }},
	}
	costFigures = []figure{
		{"lent_cost", "lent_cost", func(r row) any { return r.LentCost }},
		{"borrowed_cost", "borrowed_cost", func(r row) any { return r.BorrowedCost }},
		{"lent_kwh", "lent_kwh", func(r row) any { return r.LentKWh }},
		{"borrowed_kwh", "borrowed_kwh", func(r row) any { return r.BorrowedKWh }},
	}
	useFigures = []figure{
		{"core_hours", "core_hours", func(r row) any { return r.CoreHours }},
		{"cpu_time_hours", "cpu_time_h", func(r row) any { return Cell(r.CPUTimeHours) }},
		{"efficiency_percent", "efficiency_%", func(r row) any { return Cell(r.EfficiencyPercent) }},
		{"runs_without_cpu_time", "no_cpu_time", func(r row) any { return r.RunsWithoutCPUTime }},
	}
	scoreFigures = []figure{
		{"hepscore_hours", "hepscore_hours", func(r row) any { return Cell(r.HEPscoreHours) }},
		{"unscored_core_hours", "unscored_core_h", func(r row) any { return r.UnscoredCoreHours }},
	}
	scoredLoanFigures = []figure{
		{"lent_hepscore_hours", "lent", func(r row) any { return Cell(r.LentHEPscoreHours) }},
		{"borrowed_hepscore_hours", "borrowed", func(r row) any { return Cell(r.BorrowedHEPscoreHours) }},
		{"net_hepscore_hours", "net", func(r row) any { return Cell(r.NetHEPscoreHours) }},
	}
	lostFigures = []figure{
		{"lost_cpu_hours", "lost_cpu_hours", func(r row) any { return r.LostCPUHours }},
		{"reclaimed_cpu_hours", "reclaimed_cpu_hours", func(r row) any { return r.ReclaimedCPUHours }},
		{"lost_gpu_hours", "lost_gpu_hours", func(r row) any { return r.LostGPUHours }},
		{"reclaimed_gpu_hours", "reclaimed_gpu_hours", func(r row) any { return r.ReclaimedGPUHours }},
	}
)

// Cell is a figure in a table, where one that is not known is left empty.
func Cell(figure *float64) any {
	if figure == nil {
		return nil
	}
	return *figure
}

// UseColumns are the columns of what some runs held and used.
func UseColumns[T any](of func(T) api.Used) []table.Column[T] {
	return api.List(slices.Concat(useFigures, scoreFigures), func(f figure) table.Column[T] {
		return table.Col(f.name, func(t T) any { return f.value(row{Used: of(t)}) })
	})
}

func (f figure) isSet(r row) bool { return !slices.Contains([]any{nil, 0.0, int64(0)}, f.value(r)) }

// hasScores reports whether any of a row's hours have a score.
func hasScores(r *row) bool { return value(r.HEPscoreHours) > 0 || value(r.LentHEPscoreHours) > 0 }

// WriteReport prints a report. CSV and JSON have every figure of every row. For people there is a table of
// CPU-hours with a total, and then one for each other kind of figure that the period has.
func WriteReport(w io.Writer, format table.Format, report api.Report) error {
	label := table.Col(report.By, func(r row) any { return cmp.Or(r.Name(), "(total)") })
	columns := []table.Column[row]{label, table.Col("runs", func(r row) any { return r.Runs })}
	if format != table.Text {
		for _, f := range slices.Concat(cpuFigures, gpuFigures, costFigures, useFigures, scoreFigures, scoredLoanFigures, lostFigures) {
			columns = append(columns, table.Col(f.name, f.value))
		}
		return table.Write(w, format, report.Rows, columns...)
	}
	rows := report.Rows
	if len(rows) > 1 {
		rows = append(slices.Clip(rows), report.Total)
	}
	if err := table.Write(w, format, rows, append(columns, usedColumns(cpuFigures, rows)...)...); err != nil {
		return err
	}
	kinds := [][]figure{gpuFigures, useFigures, lostFigures, costFigures}
	if hasScores(&report.Total) {
		kinds = slices.Insert(kinds, 2, slices.Concat(scoreFigures, scoredLoanFigures))
	}
	for _, figures := range kinds {
		rows := slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
			return !slices.ContainsFunc(figures, func(f figure) bool { return f.isSet(r) })
		})
		if len(rows) == 0 {
			continue
		}
		if _, err := io.WriteString(w, "\n"); err != nil {
			return err
		}
		if err := table.Write(w, format, rows, append([]table.Column[row]{label}, usedColumns(figures, rows)...)...); err != nil {
			return err
		}
	}
	return nil
}

var (
	// rareFigures have a column only while some row has any, and wantedFigures even while none is known.
	rareFigures   = []string{"estimated", "no_cpu_time", "unscored_core_h", "lost_gpu_hours", "reclaimed_gpu_hours"}
	wantedFigures = []string{"cpu_time_h", "efficiency_%"}
)

// usedColumns leaves out the columns that no row has.
func usedColumns(figures []figure, rows []row) (columns []table.Column[row]) {
	for _, f := range figures {
		shown := func(r row) bool { return f.isSet(r) || f.value(r) != nil && !slices.Contains(rareFigures, f.short) }
		if slices.Contains(wantedFigures, f.short) || slices.ContainsFunc(rows, shown) {
			columns = append(columns, table.Col(f.short, f.value))
		}
	}
	return columns
}

// widestMatrix is the most borrowers that fit side by side on a screen.
const widestMatrix = 16

// WriteLoans prints the lender-by-borrower matrix: for people as a grid for each unit, and otherwise a row for each pair.
func WriteLoans(w io.Writer, format table.Format, loans []api.Loan) error {
	type loan = api.Loan
	borrowers := map[string]bool{}
	for _, l := range loans {
		borrowers[l.Borrower] = true
	}
	if format != table.Text || len(borrowers) > widestMatrix {
		columns := []table.Column[loan]{
			table.Col("lender", func(l loan) any { return l.Lender }),
			table.Col("borrower", func(l loan) any { return l.Borrower }),
			table.Col("runs", func(l loan) any { return l.Runs }),
			table.Col("cpu_hours", func(l loan) any { return l.CPUHours }),
			table.Col("gpu_hours", func(l loan) any { return l.GPUHours }),
		}
		return table.Write(w, format, loans, append(append(columns, UseColumns(func(l loan) api.Used { return l.Used })...),
			table.Col("lent_hepscore_hours", func(l loan) any { return Cell(l.LentHEPscoreHours) }),
			table.Col("lost_cpu_hours", func(l loan) any { return l.LostCPUHours }),
			table.Col("lost_gpu_hours", func(l loan) any { return l.LostGPUHours }))...)
	}
	if err := writeGrid(w, "CPU-hours", loans, func(l loan) float64 { return l.CPUHours }); err != nil {
		return err
	}
	for _, grid := range []struct {
		unit  string
		hours func(loan) float64
	}{
		{"GPU-hours", func(l loan) float64 { return l.GPUHours }},
		{"HEPscore23-hours", func(l loan) float64 { return *cmp.Or(l.LentHEPscoreHours, new(0.0)) }},
	} {
		if !slices.ContainsFunc(loans, func(l loan) bool { return grid.hours(l) != 0 }) {
			continue
		}
		if _, err := io.WriteString(w, "\n"); err != nil {
			return err
		}
		if err := writeGrid(w, grid.unit, loans, grid.hours); err != nil {
			return err
		}
	}
	return nil
}

func writeGrid(w io.Writer, unit string, loans []api.Loan, hours func(api.Loan) float64) error {
	cells := map[[2]string]any{}
	lenders, borrowers := map[string]bool{}, map[string]bool{}
	for _, l := range loans {
		if hours(l) != 0 {
			cells[[2]string{l.Lender, l.Borrower}], lenders[l.Lender], borrowers[l.Borrower] = hours(l), true, true
		}
	}
	columns := []table.Column[string]{table.Col(unit+" lent by", func(lender string) any { return lender })}
	for _, borrower := range slices.Sorted(maps.Keys(borrowers)) {
		columns = append(columns, table.Col("to "+table.Printable(borrower), func(lender string) any { return cells[[2]string{lender, borrower}] }))
	}
	return table.Write(w, table.Text, slices.Sorted(maps.Keys(lenders)), columns...)
}
