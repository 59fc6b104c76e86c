package statement

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"groupshare/accounting"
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

// Compose writes the statement of one group for one month. It is not worth sending if the group neither ran
// nor lent nor had a node.
func Compose(books *accounting.Ledger, month api.LedgerQuery, gaps []api.Gap) (n notice.Notice, worthSending bool, err error) {
	whole, wholeErr := books.Report(month, "group")
	users, usersErr := books.Report(month, "user")
	loans, loansErr := books.Loans(month)
	if err := errors.Join(wholeErr, usersErr, loansErr); err != nil {
		return n, false, err
	}
	title := fmt.Sprintf("Statement of %s for %s", month.Group, month.From.Format("January 2006"))
	var body strings.Builder
	fmt.Fprintf(&body, "%s\n\n", title)
	summarise(&body, &whole)
	if len(loans) > 0 {
		body.WriteString("\n")
		for _, l := range loans {
			if l.Lender == month.Group {
				line(&body, "Lent to "+table.Printable(l.Borrower), l.CPUHours, l.GPUHours)
			} else {
				line(&body, "Borrowed from "+table.Printable(l.Lender), l.CPUHours, l.GPUHours)
			}
		}
	}
	if len(gaps) > 0 {
		fmt.Fprintf(&body, "\nRecords are missing for parts of the month, so some runs may be absent or estimated (gaps: %d).\n", len(gaps))
	}
	var sheet bytes.Buffer
	err = WriteReport(&sheet, table.CSV, users)
	t := &whole.Total
	return notice.Notice{
		Group: month.Group, Subject: title, Body: body.String(),
		Attachment: &notice.Attachment{Name: month.Group + month.From.Format("-2006-01") + "-users.csv", Data: sheet.Bytes()},
	}, t.OfferedCoreHours != nil || len(loans) > 0 || t.CPUHours+t.GPUHours+t.AccruingCPUHours+t.AccruingGPUHours > 0, err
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
