package web

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"groupshare/accounting/statement"
	"groupshare/internal/api"
	"groupshare/internal/format/chart"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
)

type accountingPage struct {
	*visit
	pager
	Report api.Report
	// Unit is one of the three below. Their hours are never added, so the page shows one.
	Unit    string
	Rows    []bookRow
	Total   bookRow
	Matrix  matrix
	Gaps    []api.Gap
	Pledges []statement.Series
	// Units are those that the period has.
	Units []string
}

const inCPUs, inGPUs, inHEPscore = "CPU", "GPU", "HEPscore23"

// bookRow is a row of a report, in one unit. What is not known is NaN.
type bookRow struct {
	*api.ReportRow
	Used, Own, Lent, Borrowed, Net, Accruing, Lost float64
}

func newBookRow(r *api.ReportRow, unit string) bookRow {
	switch unit {
	case inGPUs:
		return bookRow{r, r.GPUHours, r.OwnGPUHours, r.LentGPUHours, r.BorrowedGPUHours, r.NetGPUHours, r.AccruingGPUHours, r.LostGPUHours}
	case inHEPscore:
		return bookRow{
			ReportRow: r, Used: toFloat(r.HEPscoreHours),
			Lent: toFloat(r.LentHEPscoreHours), Borrowed: toFloat(r.BorrowedHEPscoreHours), Net: toFloat(r.NetHEPscoreHours),
		}
	}
	return bookRow{r, r.CPUHours, r.OwnCPUHours, r.LentCPUHours, r.BorrowedCPUHours, r.NetCPUHours, r.AccruingCPUHours, r.LostCPUHours}
}

// reportQuery reads the period. A date in "to" is its last day, as people mean it; a time is its end.
func (f *form) reportQuery() api.ReportQuery {
	q := api.ReportQuery{LedgerQuery: api.LedgerQuery{From: f.time("from"), Until: f.time("to"), Group: f.Param("group")}, By: f.Param("by")}
	if day, err := time.Parse(time.DateOnly, f.Param("to")); err == nil {
		q.Until = when.StartOfDay(day.Year(), day.Month(), day.Day()+1, f.config.Location())
	}
	return q
}

func showAccounting(v *visit) error {
	if err := v.open("accounting", "Accounting"); err != nil {
		return err
	}
	f := &form{visit: v}
	query, offset := f.reportQuery(), f.count("offset")
	page := &accountingPage{visit: v, Unit: cmp.Or(map[string]string{"gpu": inGPUs, "hepscore23": inHEPscore}[v.Param("unit")], inCPUs)}
	if page.Billed() {
		query.Unit = strings.ToLower(page.Unit)
	}
	page.Report = submit(f, api.GetReport, query)
	totals := page.Report
	if query.By == "node" { // nodes neither borrow nor wait
		query.By = "group"
		totals = submit(f, api.GetReport, query)
	}
	page.Matrix = newMatrix(submit(f, api.ListLoans, query.LedgerQuery), page.Unit)
	page.Pledges = statement.PledgeSeries(submit(f, api.ListPledges, api.LedgerQuery{Until: page.Report.Until, Group: query.Group}))
	page.Gaps = submit(f, api.ListGaps, api.GapQuery{From: page.Report.From, Until: page.Report.Until})
	if f.err != nil {
		return f.err
	}
	page.Total, page.Units = newBookRow(&totals.Total, page.Unit), []string{inCPUs}
	if page.Unit == inGPUs || totals.AnyGPU || page.Report.AnyGPU {
		page.Units = append(page.Units, inGPUs)
	}
	if page.Unit == inHEPscore || page.UsesScores() || toFloat(totals.Total.HEPscoreHours) > 0 {
		page.Units = append(page.Units, inHEPscore)
	}
	for i := range page.Report.Rows {
		page.Rows = append(page.Rows, newBookRow(&page.Report.Rows[i], page.Unit))
	}
	if page.Report.By != "day" {
		slices.SortStableFunc(page.Rows, func(a, b bookRow) int { return cmp.Compare(b.Used, a.Used) })
	}
	page.pager = v.pager(offset, len(page.Rows))
	page.Rows = page.Rows[min(offset, page.Last):page.Last]
	return v.render(http.StatusOK, "accounting", page)
}

func downloadAccounting(v *visit) error {
	f := &form{visit: v}
	query := f.reportQuery()
	report := submit(f, api.GetReport, query)
	name, write := "by-"+report.By, func(w io.Writer) error { return statement.WriteReport(w, table.CSV, report) }
	if v.Param("matrix") != "" {
		loans := submit(f, api.ListLoans, query.LedgerQuery)
		name, write = "matrix", func(w io.Writer) error { return statement.WriteLoans(w, table.CSV, loans) }
	}
	if f.err != nil {
		return f.err
	}
	var body bytes.Buffer
	if err := write(&body); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	v.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="groupshare-%s-%s-%s.csv"`, name, v.Day(report.From), v.LastDay(report.Until)))
	_, _ = body.WriteTo(v.w) // a client that has left cannot be told
	return nil
}

// Day writes the day of t as a date field does.
func (v *visit) Day(t time.Time) string { return t.In(v.config.Location()).Format(time.DateOnly) }

// LastDay writes the last day of a period that ends at until.
func (v *visit) LastDay(until time.Time) string { return v.Day(until.Add(-time.Second)) }

// period is a choice of days.
type period struct{ Label, From, To string }

// Periods lists the usual choices.
func (p *accountingPage) Periods() []period {
	year, month, day := p.now.In(p.config.Location()).Date()
	date := func(year int, month time.Month, day int) string {
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	today := date(year, month, day)
	return []period{
		{"7 days", date(year, month, day-6), today},
		{"This month", date(year, month, 1), today},
		{"Last month", date(year, month-1, 1), date(year, month, 0)},
		{"This year", date(year, 1, 1), today},
	}
}

// Lent returns what the chosen group lent. A report by user does not tell.
func (p *accountingPage) Lent() float64 {
	group := p.config.Canonical(p.Param("group"))
	if i := slices.IndexFunc(p.Matrix.Traders, func(t trader) bool { return t.Name == group }); i >= 0 {
		return p.Matrix.Traders[i].Lent
	}
	return 0
}

// Billed reports whether the page's unit is one of the bill's.
func (p *accountingPage) Billed() bool { return p.Unit != inHEPscore }

// UnitParam is how a query names a unit.
func (*accountingPage) UnitParam(unit string) string { return strings.ToLower(unit) }

// UsesScores reports whether the site has scores, or needs them.
func (p *accountingPage) UsesScores() bool { return p.config.UsesScores() }

// Kinds lists what a report can add up by.
func (*accountingPage) Kinds() []string { return []string{"group", "user", "tier", "node", "day"} }

// Balance sets what each group lent against what it borrowed.
func (p *accountingPage) Balance() template.HTML {
	bars := chart.Bars{Series: []chart.BarSeries{{Name: "Lent", Colour: lentColour}, {Name: "Borrowed", Colour: borrowedColour}}}
	for _, g := range p.Matrix.Traders {
		bars.Categories = append(bars.Categories, g.Name)
		bars.Series[0].Values, bars.Series[1].Values = append(bars.Series[0].Values, g.Lent), append(bars.Series[1].Values, g.Borrowed)
	}
	return bars.HTML()
}
