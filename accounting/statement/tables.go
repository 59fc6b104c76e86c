// Package statement lays the books out for people: as tables, as spreadsheets, and as the monthly mail.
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
	value       func(row) *float64
}

var (
	cpuFigures = []figure{
		{"cpu_hours", "cpu_hours", func(r row) *float64 { return &r.CPUHours }},
		{"own_cpu_hours", "own", func(r row) *float64 { return &r.OwnCPUHours }},
		{"lent_cpu_hours", "lent", func(r row) *float64 { return &r.LentCPUHours }},
		{"borrowed_cpu_hours", "borrowed", func(r row) *float64 { return &r.BorrowedCPUHours }},
		{"net_cpu_hours", "net", func(r row) *float64 { return &r.NetCPUHours }},
		{"estimated_cpu_hours", "estimated", func(r row) *float64 { return &r.EstimatedCPUHours }},
		{"accruing_cpu_hours", "accruing", func(r row) *float64 { return &r.AccruingCPUHours }},
		{"offered_core_hours", "offered", func(r row) *float64 { return r.OfferedCoreHours }},
		{"unused_core_hours", "unused", func(r row) *float64 { return r.UnusedCoreHours }},
		{"utilisation_percent", "busy_%", func(r row) *float64 { return r.UtilisationPercent }},
		{"mean_wait_hours", "wait_h", func(r row) *float64 { return r.MeanWaitHours }},
		{"p95_wait_hours", "p95_wait_h", func(r row) *float64 { return r.P95WaitHours }},
	}
	gpuFigures = []figure{
		{"gpu_hours", "gpu_hours", func(r row) *float64 { return &r.GPUHours }},
		{"own_gpu_hours", "own", func(r row) *float64 { return &r.OwnGPUHours }},
		{"lent_gpu_hours", "lent", func(r row) *float64 { return &r.LentGPUHours }},
		{"borrowed_gpu_hours", "borrowed", func(r row) *float64 { return &r.BorrowedGPUHours }},
		{"net_gpu_hours", "net", func(r row) *float64 { return &r.NetGPUHours }},
		{"estimated_gpu_hours", "estimated", func(r row) *float64 { return &r.EstimatedGPUHours }},
		{"accruing_gpu_hours", "accruing", func(r row) *float64 { return &r.AccruingGPUHours }},
	}
	costFigures = []figure{
		{"lent_cost", "lent_cost", func(r row) *float64 { return &r.LentCost }},
		{"borrowed_cost", "borrowed_cost", func(r row) *float64 { return &r.BorrowedCost }},
		{"lent_kwh", "lent_kwh", func(r row) *float64 { return &r.LentKWh }},
		{"borrowed_kwh", "borrowed_kwh", func(r row) *float64 { return &r.BorrowedKWh }},
	}
)

func (f figure) column(name string) table.Column[row] {
	return table.Col(name, func(r row) any {
		if value := f.value(r); value != nil {
			return *value
		}
		return nil
	})
}

// WriteReport prints a report. CSV and JSON have every figure of every row. For people there is a table of
// CPU-hours with a total, and, if there is anything to put in them, one of GPU-hours and one of money and energy.
func WriteReport(w io.Writer, format table.Format, report api.Report) error {
	label := table.Col(report.By, func(r row) any { return cmp.Or(r.Name(), "(total)") })
	columns := []table.Column[row]{label, table.Col("runs", func(r row) any { return r.Runs })}
	if format != table.Text {
		for _, f := range slices.Concat(cpuFigures, gpuFigures, costFigures) {
			columns = append(columns, f.column(f.name))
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
	for _, figures := range [][]figure{gpuFigures, costFigures} {
		rows := slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
			return !slices.ContainsFunc(figures, func(f figure) bool { return *f.value(r) != 0 })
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

// usedColumns leaves out the columns that no row has, and that of estimates while there are none.
func usedColumns(figures []figure, rows []row) (columns []table.Column[row]) {
	for _, f := range figures {
		if slices.ContainsFunc(rows, func(r row) bool { return f.value(r) != nil && (*f.value(r) != 0 || f.short != "estimated") }) {
			columns = append(columns, f.column(f.short))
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
		return table.Write(w, format, loans,
			table.Col("lender", func(l loan) any { return l.Lender }),
			table.Col("borrower", func(l loan) any { return l.Borrower }),
			table.Col("runs", func(l loan) any { return l.Runs }),
			table.Col("cpu_hours", func(l loan) any { return l.CPUHours }),
			table.Col("gpu_hours", func(l loan) any { return l.GPUHours }))
	}
	err := writeGrid(w, "CPU-hours", loans, func(l loan) float64 { return l.CPUHours })
	if err != nil || !slices.ContainsFunc(loans, func(l loan) bool { return l.GPUHours != 0 }) {
		return err
	}
	if _, err := io.WriteString(w, "\n"); err != nil {
		return err
	}
	return writeGrid(w, "GPU-hours", loans, func(l loan) float64 { return l.GPUHours })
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
