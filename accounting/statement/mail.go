package statement

import (
	"bytes"
	"fmt"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/table"
	"groupshare/internal/notice"
)

// WorthSending is false for a group that neither ran nor lent, and has no node, award or pledge.
func WorthSending(s *api.Statement) bool {
	t := &s.Whole.Total
	return t.OfferedCoreHours != nil || len(s.Loans)+len(s.Awards)+len(pledgesOfMonth(s)) > 0 || t.CoreHours+t.AccruingCPUHours+t.AccruingGPUHours > 0
}

// Compose writes a statement as a mail, with its page and a spreadsheet of its users.
func Compose(s *api.Statement) (notice.Notice, error) {
	var page, sheet bytes.Buffer
	if err := Page(s).Write(&page); err != nil {
		return notice.Notice{}, err
	}
	name := s.Group + s.Whole.From.Format("-2006-01")
	err := WriteReport(&sheet, table.CSV, s.Users)
	return notice.Notice{
		Group: s.Group, Subject: title(s), Body: body(s),
		Page: &notice.Attachment{Name: name + ".html", Data: page.Bytes()}, Attachment: &notice.Attachment{Name: name + "-users.csv", Data: sheet.Bytes()},
	}, err
}

func body(s *api.Statement) string {
	t := &s.Whole.Total
	var summary, users, awards []string
	for _, p := range pledgesOfMonth(s) {
		summary = append(summary, fmt.Sprintf("Of %s %s pledged, %s were available and %s were delivered (%s).",
			number(&p.Pledged), UnitName(p.Unit), number(p.Available), number(p.Delivered), percent(p.DeliveredPercent)))
	}
	if t.EfficiencyPercent != nil {
		summary = append(summary, fmt.Sprintf("The jobs held %.1f core-hours, at a CPU efficiency of %s.", t.CoreHours, percent(t.EfficiencyPercent)))
	}
	for _, u := range leastEfficient(&s.Users) {
		users = append(users, fmt.Sprintf("  %-20s %4s of %.1f core-hours", table.Printable(u.User), percent(u.EfficiencyPercent), u.CoreHours))
	}
	if len(users) > 0 {
		users = append([]string{"The least efficient large users:"}, users...)
	}
	if len(s.Awards) > 0 {
		awards = append([]string{"As of today:"}, s.Awards...)
	}
	closing := fmt.Sprintf("The group began %s. The attached page can be printed or handed on, and the spreadsheet has each user's part.", prose.Count(int(t.Runs), "run"))
	var paragraphs []string
	for _, lines := range [][]string{
		{title(s)}, summary, api.List(accounts(t), account.String), api.List(loans(s), account.String), remarks(&s.Whole), users, caveats(s), awards, {closing},
	} {
		if len(lines) > 0 {
			paragraphs = append(paragraphs, strings.Join(lines, "\n")+"\n")
		}
	}
	return strings.Join(paragraphs, "\n")
}

func (a account) String() string {
	line := fmt.Sprintf("%-42s %12.1f CPU-hours", table.Printable(a.label), a.cpu)
	if a.gpu != 0 {
		line += fmt.Sprintf(", %.1f GPU-hours", a.gpu)
	}
	if a.hepscore != nil && *a.hepscore != 0 {
		line += fmt.Sprintf(", %.0f HEPscore23-hours", *a.hepscore)
	}
	return line
}
