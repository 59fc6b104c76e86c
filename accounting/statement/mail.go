package statement

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
	"groupshare/internal/notice"
)

// MonthBefore returns the last whole month before a time, in that time's zone.
func MonthBefore(t time.Time) api.LedgerQuery {
	year, month, _ := t.Date()
	return api.LedgerQuery{From: when.StartOfDay(year, month-1, 1, t.Location()), Until: when.StartOfDay(year, month, 1, t.Location())}
}

// Facts is what the statement of one group for one month is made of.
type Facts struct {
	// Whole is the report by group, and Users that by user.
	Whole, Users api.Report
	Loans        []api.Loan
	Gaps         []api.Gap
	// Awards has a sentence for each award that has not ended.
	Awards []string
}

// WorthSending is false for a group that neither ran nor lent, and has neither a node nor an award.
func (f *Facts) WorthSending() bool {
	t := &f.Whole.Total
	return t.OfferedCoreHours != nil || len(f.Loans)+len(f.Awards) > 0 || t.CPUHours+t.GPUHours+t.AccruingCPUHours+t.AccruingGPUHours > 0
}

// Compose writes the statement.
func Compose(month api.LedgerQuery, f *Facts) (notice.Notice, error) {
	title := fmt.Sprintf("Statement of %s for %s", month.Group, month.From.Format("January 2006"))
	var body strings.Builder
	fmt.Fprintf(&body, "%s\n\n", title)
	summarise(&body, &f.Whole)
	if len(f.Loans) > 0 {
		body.WriteString("\n")
		for _, l := range f.Loans {
			if l.Lender == month.Group {
				line(&body, "Lent to "+table.Printable(l.Borrower), l.CPUHours, l.GPUHours)
			} else {
				line(&body, "Borrowed from "+table.Printable(l.Lender), l.CPUHours, l.GPUHours)
			}
		}
	}
	if len(f.Gaps) > 0 {
		fmt.Fprintf(&body, "\nRecords are missing for parts of the month, so some runs may be absent or estimated (gaps: %d).\n", len(f.Gaps))
	}
	if len(f.Awards) > 0 {
		fmt.Fprintf(&body, "\nAs of today:\n%s\n", strings.Join(f.Awards, "\n"))
	}
	var sheet bytes.Buffer
	err := WriteReport(&sheet, table.CSV, f.Users)
	return notice.Notice{
		Group: month.Group, Subject: title, Body: body.String(),
		Attachment: &notice.Attachment{Name: month.Group + month.From.Format("-2006-01") + "-users.csv", Data: sheet.Bytes()},
	}, err
}

func summarise(body *strings.Builder, report *api.Report) {
	t := &report.Total
	line(body, "Used in all", t.CPUHours, t.GPUHours)
	line(body, "Own use, of your own nodes", t.OwnCPUHours, t.OwnGPUHours)
	line(body, "Lent: others' use of your nodes", t.LentCPUHours, t.LentGPUHours)
	line(body, "Borrowed: your use of others' nodes", t.BorrowedCPUHours, t.BorrowedGPUHours)
	line(body, "Net balance: lent less borrowed", t.NetCPUHours, t.NetGPUHours)
	if t.EstimatedCPUHours+t.EstimatedGPUHours > 0 {
		line(body, "Estimated, of what you used", t.EstimatedCPUHours, t.EstimatedGPUHours)
	}
	if t.AccruingCPUHours+t.AccruingGPUHours > 0 {
		line(body, "Still accruing, and not counted above", t.AccruingCPUHours, t.AccruingGPUHours)
	}
	body.WriteString("\n")
	if t.OfferedCoreHours != nil {
		fmt.Fprintf(body, "You offered %.1f core-hours, of which %.1f went unused. Your nodes were %.1f%% busy.\n",
			*t.OfferedCoreHours, *t.UnusedCoreHours, *t.UtilisationPercent)
	}
	if t.MeanWaitHours != nil {
		fmt.Fprintf(body, "Your jobs waited %.1f hours on average, and 95%% of them started within %.1f.\n", *t.MeanWaitHours, *t.P95WaitHours)
	}
	if report.Priced {
		fmt.Fprintf(body, "What you lent is worth %.2f and took %.1f kWh; what you borrowed, %.2f and %.1f kWh.\n",
			t.LentCost, t.LentKWh, t.BorrowedCost, t.BorrowedKWh)
	}
	fmt.Fprintf(body, "Your group began %s. The attachment has each user's part.\n", prose.Count(int(t.Runs), "run"))
}

func line(body *strings.Builder, label string, cpuHours, gpuHours float64) {
	fmt.Fprintf(body, "%-38s %12.1f CPU-hours", label, cpuHours)
	if gpuHours != 0 {
		fmt.Fprintf(body, ", %.1f GPU-hours", gpuHours)
	}
	body.WriteString("\n")
}
