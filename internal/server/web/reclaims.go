package web

import (
	"cmp"
	"slices"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
)

// reclaims is what a group's reclaims cost its guests.
type reclaims struct {
	From time.Time
	// Losers holds the loans that lost work, the greatest loss first.
	Losers []api.Loan
	// Total sums all the group's loans.
	Total api.Loan
}

// Ran counts the CPU hours for which guests ran there, lost or not.
func (r *reclaims) Ran() float64 { return r.Total.CPUHours + r.Total.LostCPUHours }

// loadReclaims leaves Reclaims nil for a group that has cost nobody anything, and allows no preemptible guests.
func (p *groupPage) loadReclaims() error {
	// The ledger sums whole days fastest.
	from := when.Midnight(p.now.Add(-p.Span.length), 0, p.config.Location())
	loans, err := api.ListLoans.Call(p.ctx, p.conn, api.LedgerQuery{Group: p.Terms.Group, From: from})
	r := &reclaims{From: from}
	for _, l := range loans {
		if l.Lender != p.Terms.Group {
			continue
		}
		r.Total.CPUHours += l.CPUHours
		r.Total.LostCPUHours += l.LostCPUHours
		r.Total.LostGPUHours += l.LostGPUHours
		if l.LostCPUHours+l.LostGPUHours > 0 {
			r.Losers = append(r.Losers, l)
		}
	}
	slices.SortStableFunc(r.Losers, func(a, b api.Loan) int { return cmp.Compare(b.LostCPUHours, a.LostCPUHours) })
	if r.Losers != nil || p.Terms.Preemptible {
		p.Reclaims = r
	}
	return err
}
