package accounting

import (
	"math"

	"groupshare/accounting/billing"
	"groupshare/accounting/ledger"
	"groupshare/internal/api"
	"groupshare/internal/pool"
)

// Billed seconds are kept apart by their unit.
const cpu, gpu = 0, 1

func unit(isGPU bool) int {
	if isGPU {
		return gpu
	}
	return cpu
}

// tally is a row in whole seconds.
type tally struct {
	used, own, lent, borrowed, estimated, accruing, lost, reclaimed [2]int64
	// jobs holds the runs, the waits, and what was held and used.
	jobs ledger.Totals
	// held is the cores that were lent, and those that were borrowed.
	held [2]ledger.Held
	// traded holds what was lent and borrowed at each price, by the price's place in its list.
	traded   [][2]int64
	capacity *pool.Totals
}

func (t *tally) row(prices []price) api.ReportRow {
	row := api.ReportRow{
		Runs:     t.jobs.Runs,
		CPUHours: hours(t.used[cpu]), OwnCPUHours: hours(t.own[cpu]), LentCPUHours: hours(t.lent[cpu]), BorrowedCPUHours: hours(t.borrowed[cpu]),
		NetCPUHours: hours(t.lent[cpu] - t.borrowed[cpu]), EstimatedCPUHours: hours(t.estimated[cpu]), AccruingCPUHours: hours(t.accruing[cpu]),
		GPUHours: hours(t.used[gpu]), OwnGPUHours: hours(t.own[gpu]), LentGPUHours: hours(t.lent[gpu]), BorrowedGPUHours: hours(t.borrowed[gpu]),
		NetGPUHours: hours(t.lent[gpu] - t.borrowed[gpu]), EstimatedGPUHours: hours(t.estimated[gpu]), AccruingGPUHours: hours(t.accruing[gpu]),
		LostCPUHours: hours(t.lost[cpu]), LostGPUHours: hours(t.lost[gpu]), ReclaimedCPUHours: hours(t.reclaimed[cpu]), ReclaimedGPUHours: hours(t.reclaimed[gpu]),
		Used: used(&t.jobs), LentHEPscoreHours: scoredHours(t.held[0]), BorrowedHEPscoreHours: scoredHours(t.held[1]),
	}
	net := t.held[0].Plus(t.held[1])
	net.Scored = t.held[0].Scored - t.held[1].Scored
	row.NetHEPscoreHours = scoredHours(net)
	if c := t.capacity; c != nil && c.Owned > 0 {
		row.OfferedCoreHours, row.UnusedCoreHours = new(hours(c.Shared)), new(hours(c.IdleShared))
		row.UtilisationPercent = new(hundredths(100 * float64(c.OwnUse+c.Lent) / float64(c.Owned)))
	}
	if jobs := t.jobs.Waits.Count(); jobs > 0 {
		row.MeanWaitHours, row.P95WaitHours = new(hours(t.jobs.Waited/jobs)), new(hours(t.jobs.Waits.Percentile(95)))
	}
	for i, traded := range t.traded {
		lent, borrowed := hours(traded[0]), hours(traded[1])
		row.LentCost += lent * prices[i].cost
		row.BorrowedCost += borrowed * prices[i].cost
		row.LentKWh += lent * prices[i].watts / 1000
		row.BorrowedKWh += borrowed * prices[i].watts / 1000
	}
	for _, amount := range []*float64{&row.LentCost, &row.BorrowedCost, &row.LentKWh, &row.BorrowedKWh} {
		*amount = hundredths(*amount)
	}
	return row
}

func used(t *ledger.Totals) api.Used {
	use := billing.Use{Cores: t.Held.Cores, MeasuredCores: t.MeasuredCores, CPUTime: t.CPUTime}
	return api.Used{
		CoreHours: hours(t.Held.Cores), CPUTimeHours: use.CPUTimeHours(), EfficiencyPercent: use.EfficiencyPercent(),
		RunsWithoutCPUTime: t.Runs - t.MeasuredRuns, HEPscoreHours: scoredHours(t.Held), UnscoredCoreHours: hours(t.Held.Cores - t.Held.ScoredCores),
	}
}

// scoredHours returns HEPscore23-hours, or nil if cores were held and none of them has a score.
func scoredHours(h ledger.Held) *float64 {
	if h.Cores > 0 && h.ScoredCores == 0 {
		return nil
	}
	return new(float64(h.Scored) / (3600 * float64(pool.ScoreUnit)))
}

func hours(seconds int64) float64 { return billing.Hours(seconds) }

func hundredths(x float64) float64 { return math.Round(100*x) / 100 }
