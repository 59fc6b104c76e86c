package statement

import (
	"fmt"
	"slices"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/format/prose"
)

// account is a line of a statement, in the mail and on the page. hepscore is nil where it is not known.
type account struct {
	label    string
	cpu, gpu float64
	hepscore *float64
}

func accounts(t *row) []account {
	occasional := slices.DeleteFunc([]account{
		{"Lost to reclaims, and not billed", t.LostCPUHours, t.LostGPUHours, nil},
		{"Lost by guests to the group's reclaims", t.ReclaimedCPUHours, t.ReclaimedGPUHours, nil},
		{"Estimated, of what was used", t.EstimatedCPUHours, t.EstimatedGPUHours, nil},
		{"Still accruing, and not counted above", t.AccruingCPUHours, t.AccruingGPUHours, nil},
	}, func(a account) bool { return a.cpu+a.gpu == 0 })
	return append([]account{
		{"Used in all", t.CPUHours, t.GPUHours, t.HEPscoreHours},
		{"Own use, of the group's own nodes", t.OwnCPUHours, t.OwnGPUHours, nil},
		{"Lent: others' use of its nodes", t.LentCPUHours, t.LentGPUHours, t.LentHEPscoreHours},
		{"Borrowed: its use of others' nodes", t.BorrowedCPUHours, t.BorrowedGPUHours, t.BorrowedHEPscoreHours},
		{"Net balance: lent less borrowed", t.NetCPUHours, t.NetGPUHours, t.NetHEPscoreHours},
	}, occasional...)
}

func loans(s *api.Statement) []account {
	return api.List(s.Loans, func(l api.Loan) account {
		if l.Lender == s.Group {
			return account{"Lent to " + l.Borrower, l.CPUHours, l.GPUHours, l.LentHEPscoreHours}
		}
		return account{"Borrowed from " + l.Lender, l.CPUHours, l.GPUHours, l.LentHEPscoreHours}
	})
}

func remarks(report *api.Report) (sentences []string) {
	t := &report.Total
	if t.OfferedCoreHours != nil {
		sentences = append(sentences, fmt.Sprintf("The group offered %.1f core-hours, of which %.1f went unused. Its nodes were %.1f%% busy.",
			*t.OfferedCoreHours, *t.UnusedCoreHours, *t.UtilisationPercent))
	}
	if t.MeanWaitHours != nil {
		sentences = append(sentences, fmt.Sprintf("The group's jobs waited %.1f hours on average, and 95%% of them started within %.1f.", *t.MeanWaitHours, *t.P95WaitHours))
	}
	if report.Priced {
		sentences = append(sentences, fmt.Sprintf("What it lent is worth %.2f and took %.1f kWh; what it borrowed, %.2f and %.1f kWh.",
			t.LentCost, t.LentKWh, t.BorrowedCost, t.BorrowedKWh))
	}
	return sentences
}

// caveats says what the figures leave out.
func caveats(s *api.Statement) (sentences []string) {
	t := &s.Whole.Total
	if len(s.Gaps) > 0 {
		sentences = append(sentences, fmt.Sprintf("Records are missing for parts of the month, so some runs may be absent or estimated (gaps: %d).", len(s.Gaps)))
	}
	if t.RunsWithoutCPUTime > 0 {
		sentences = append(sentences, fmt.Sprintf("The efficiency leaves out %s whose CPU time is not known.", prose.Count(int(t.RunsWithoutCPUTime), "run")))
	}
	if t.UnscoredCoreHours > 0 && (hasScores(t) || slices.ContainsFunc(s.Pledges, func(p api.PledgeRow) bool { return p.Unit == api.InHEPscore })) {
		sentences = append(sentences, fmt.Sprintf("The figures in HEPscore23 leave out %.1f core-hours on nodes with no score.", t.UnscoredCoreHours))
	}
	return sentences
}

// DescribeRescored says how many runs got a score, and what was left as it was, if anything.
func DescribeRescored(done api.Rescored) (outcome, rest string) {
	if done.Unscored > 0 {
		rest = fmt.Sprintf("There is still no score for %s of the period. ", prose.Count(done.Unscored, "run"))
	}
	if done.SealedDays > 0 {
		rest += fmt.Sprintf("The period has %s, whose totals cannot change.", prose.Count(done.SealedDays, "sealed day"))
	}
	return fmt.Sprintf("Gave a score to %s.", prose.Count(done.Runs, "run")), strings.TrimSpace(rest)
}
