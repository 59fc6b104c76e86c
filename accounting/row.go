package accounting

import (
	"cmp"
	"math"

	"groupshare/accounting/billing"
	"groupshare/accounting/ledger"
	"groupshare/internal/pool"
)

// Row is one line of a report. Its hours are billed hours of runs that have ended, unless a field says otherwise.
type Row struct {
	// One of these five is set, except in a total.
	Group string `json:"group,omitempty"`
	User  string `json:"user,omitempty"`
	Tier  string `json:"tier,omitempty"`
	Node  string `json:"node,omitempty"`
	Day   string `json:"day,omitempty"`

	Runs int64 `json:"runs" doc:"Runs that began in the period"`

	CPUHours          float64 `json:"cpu_hours" doc:"All use: own, borrowed, and of nodes with no owner. For a node: own and lent"`
	OwnCPUHours       float64 `json:"own_cpu_hours" doc:"Use by a group of its own nodes"`
	LentCPUHours      float64 `json:"lent_cpu_hours" doc:"Contribution: use of its nodes by others"`
	BorrowedCPUHours  float64 `json:"borrowed_cpu_hours" doc:"Occupation: its use of others' nodes"`
	NetCPUHours       float64 `json:"net_cpu_hours" doc:"Lent less borrowed"`
	EstimatedCPUHours float64 `json:"estimated_cpu_hours" doc:"The part of cpu_hours that no record closed"`
	AccruingCPUHours  float64 `json:"accruing_cpu_hours" doc:"Of jobs that still run; in none of the others"`

	GPUHours          float64 `json:"gpu_hours"`
	OwnGPUHours       float64 `json:"own_gpu_hours"`
	LentGPUHours      float64 `json:"lent_gpu_hours"`
	BorrowedGPUHours  float64 `json:"borrowed_gpu_hours"`
	NetGPUHours       float64 `json:"net_gpu_hours"`
	EstimatedGPUHours float64 `json:"estimated_gpu_hours"`
	AccruingGPUHours  float64 `json:"accruing_gpu_hours"`

	// These three are known by group and by day, for the time in which the server watched the pool.
	OfferedCoreHours   *float64 `json:"offered_core_hours" doc:"Healthy cores that were open to guests"`
	UnusedCoreHours    *float64 `json:"unused_core_hours" doc:"The part of offered_core_hours that stood idle"`
	UtilisationPercent *float64 `json:"utilisation_percent" doc:"Busy cores as a share of those owned"`

	// These two are over the jobs that first started in the period. A node has none.
	MeanWaitHours *float64 `json:"mean_wait_hours"`
	P95WaitHours  *float64 `json:"p95_wait_hours" doc:"Right to within an eighth"`

	// These four are at the classes' present cost_per_hour and watts.
	LentCost     float64 `json:"lent_cost"`
	BorrowedCost float64 `json:"borrowed_cost"`
	LentKWh      float64 `json:"lent_kwh"`
	BorrowedKWh  float64 `json:"borrowed_kwh"`
}

// Name returns what the row is of.
func (r *Row) Name() string { return cmp.Or(r.Group, r.User, r.Tier, r.Node, r.Day) }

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
	used, own, lent, borrowed, estimated, accruing [2]int64
	// jobs holds the runs and the waits.
	jobs ledger.Totals
	// traded holds what was lent and borrowed at each price, by the price's place in its list.
	traded   [][2]int64
	capacity *pool.Totals
}

func (t *tally) row(prices []price) Row {
	row := Row{
		Runs:     t.jobs.Runs,
		CPUHours: hours(t.used[cpu]), OwnCPUHours: hours(t.own[cpu]), LentCPUHours: hours(t.lent[cpu]), BorrowedCPUHours: hours(t.borrowed[cpu]),
		NetCPUHours: hours(t.lent[cpu] - t.borrowed[cpu]), EstimatedCPUHours: hours(t.estimated[cpu]), AccruingCPUHours: hours(t.accruing[cpu]),
		GPUHours: hours(t.used[gpu]), OwnGPUHours: hours(t.own[gpu]), LentGPUHours: hours(t.lent[gpu]), BorrowedGPUHours: hours(t.borrowed[gpu]),
		NetGPUHours: hours(t.lent[gpu] - t.borrowed[gpu]), EstimatedGPUHours: hours(t.estimated[gpu]), AccruingGPUHours: hours(t.accruing[gpu]),
	}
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

func hours(seconds int64) float64 { return billing.Hours(seconds) }

func hundredths(x float64) float64 { return math.Round(100*x) / 100 }
