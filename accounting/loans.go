package accounting

import (
	"cmp"
	"math"
	"slices"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// Loans returns the cells of the lender-by-borrower matrix that are not empty, by lender and then by borrower.
func (l *Ledger) Loans(q api.LedgerQuery) (loans []api.Loan, err error) {
	err = l.view(q, false, func(r *reader) error {
		loans = r.loans()
		return nil
	})
	return loans, err
}

func (r *reader) loans() []api.Loan {
	type cell struct {
		totals       ledger.Totals
		billed, lost [2]int64
	}
	keep := func(row ledger.Row) bool {
		return row.Use == ledger.Guest && (r.concerns(row.Group) || r.concerns(row.Name))
	}
	cells := map[[2]string]cell{}
	for row, totals := range r.Sum(ledger.ByBorrower, r.period, keep) {
		pair := [2]string{r.groupName(row.Group), r.groupName(row.Name)}
		c := cells[pair]
		c.totals.Add(totals)
		c.billed[unit(row.GPU)] += totals.Billed
		c.lost[unit(row.GPU)] += totals.Unbilled
		cells[pair] = c
	}
	loans := make([]api.Loan, 0, len(cells))
	for pair, c := range cells {
		loans = append(loans, api.Loan{
			Lender: pair[0], Borrower: pair[1], Runs: c.totals.Runs, CPUHours: hours(c.billed[cpu]), GPUHours: hours(c.billed[gpu]),
			LostCPUHours: hours(c.lost[cpu]), LostGPUHours: hours(c.lost[gpu]), Used: used(&c.totals), LentHEPscoreHours: scoredHours(c.totals.Kept()),
		})
	}
	slices.SortFunc(loans, func(a, b api.Loan) int {
		return cmp.Or(cmp.Compare(a.Lender, b.Lender), cmp.Compare(a.Borrower, b.Borrower))
	})
	return loans
}

// Days visits what each group lent and borrowed on each day of a period, in core-seconds, with the jobs that still
// run and without lost work. The order is not set, and a day of a group may come in several parts.
func (l *Ledger) Days(tx *store.Tx, q api.LedgerQuery, visit func(day time.Time, group string, lent, borrowed int64)) error {
	loans, err := l.dailyLoans(tx, q)
	for _, loan := range loans {
		visit(loan.day, loan.group, loan.lent.Cores, loan.borrowed.Cores)
	}
	return err
}

// DaysByScore is Days in the time of a mean core: one with the mean score of the period's loans. A core with no score
// counts as such a one.
func (l *Ledger) DaysByScore(tx *store.Tx, q api.LedgerQuery, visit func(day time.Time, group string, lent, borrowed int64)) error {
	loans, err := l.dailyLoans(tx, q)
	var all ledger.Held
	for _, loan := range loans {
		all = all.Plus(loan.lent).Plus(loan.borrowed)
	}
	inMeanCores := func(h ledger.Held) int64 {
		return h.Cores - h.ScoredCores + int64(math.Round(float64(h.Scored)*float64(all.ScoredCores)/float64(max(all.Scored, 1))))
	}
	for _, loan := range loans {
		visit(loan.day, loan.group, inMeanCores(loan.lent), inMeanCores(loan.borrowed))
	}
	return err
}

type dailyLoan struct {
	day            time.Time
	group          string
	lent, borrowed ledger.Held
}

func (l *Ledger) dailyLoans(tx *store.Tx, q api.LedgerQuery) (loans []dailyLoan, err error) {
	err = l.read(tx, q, true, func(r *reader) error {
		keep := func(row ledger.Row) bool { return row.Use == ledger.Guest && r.keep(row) }
		for _, view := range viewsBy["day"] {
			for _, sums := range []ledger.Sums{r.Sum(view, r.period, keep), r.SumOf(l.running.accruing(r.Book), view, r.period, keep)} {
				for row, totals := range sums {
					loan := dailyLoan{day: row.Date.Midnight(r.config.Location()), group: r.groupName(row.Group), lent: totals.Kept()}
					if view.OfJobs() {
						loan.lent, loan.borrowed = loan.borrowed, loan.lent
					}
					loans = append(loans, loan)
				}
			}
		}
		return nil
	})
	return loans, err
}
