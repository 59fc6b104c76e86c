package api

import (
	"cmp"
	"time"

	"groupshare/internal/pool"
)

// LedgerQuery picks what to report on.
type LedgerQuery struct {
	From  time.Time `json:"-" query:"from" doc:"The start of the month of until by default"`
	Until time.Time `json:"-" query:"until" doc:"The end of today by default"`
	Group string    `json:"-" query:"group" doc:"Only this group's jobs, and the use of its nodes"`
}

// Report is the books of a period.
type Report struct {
	From  time.Time `json:"from" doc:"Moved to midnight if it fell within a sealed day, as is until"`
	Until time.Time `json:"until"`
	By    string    `json:"by"`
	// Priced says that some class of nodes has a cost or a wattage.
	Priced bool        `json:"priced"`
	AnyGPU bool        `json:"any_gpu" doc:"Some run of the period had a GPU, whichever unit was asked for"`
	Rows   []ReportRow `json:"rows"`
	Total  ReportRow   `json:"total"`
}

// ReportRow is one line of a report. Its hours are billed hours of runs that have ended, unless a field says otherwise.
type ReportRow struct {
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

	// Lost work is a reclaimed run's time since its start or its last checkpoint. It is in no bill and no loan.
	LostCPUHours      float64 `json:"lost_cpu_hours" doc:"Work that its jobs lost to reclaims; in no bill. For a node: work lost on it"`
	LostGPUHours      float64 `json:"lost_gpu_hours"`
	ReclaimedCPUHours float64 `json:"reclaimed_cpu_hours" doc:"Work that guests lost to reclaims on its nodes; not a part of lent"`
	ReclaimedGPUHours float64 `json:"reclaimed_gpu_hours"`

	Used
	// These three are null if none of their hours has a score.
	LentHEPscoreHours     *float64 `json:"lent_hepscore_hours" doc:"Core-hours lent times their scores, without lost work"`
	BorrowedHEPscoreHours *float64 `json:"borrowed_hepscore_hours"`
	NetHEPscoreHours      *float64 `json:"net_hepscore_hours"`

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
func (r *ReportRow) Name() string { return cmp.Or(r.Group, r.User, r.Tier, r.Node, r.Day) }

// Loan is what one group's jobs used of another group's nodes.
type Loan struct {
	Lender   string  `json:"lender"`
	Borrower string  `json:"borrower"`
	Runs     int64   `json:"runs"`
	CPUHours float64 `json:"cpu_hours"`
	GPUHours float64 `json:"gpu_hours"`

	LostCPUHours float64 `json:"lost_cpu_hours" doc:"Work that the borrower lost to reclaims; not a part of cpu_hours"`
	LostGPUHours float64 `json:"lost_gpu_hours"`
	Used
	LentHEPscoreHours *float64 `json:"lent_hepscore_hours" doc:"hepscore_hours without the lost work"`
}

// Entry is one run in the ledger, whole even where it reaches beyond the period asked for.
// A parallel job's run is listed once for each of its nodes.
type Entry struct {
	Job   string `json:"job" doc:"The GlobalJobId"`
	User  string `json:"user"`
	Group string `json:"group"`
	Tier  string `json:"tier"`
	Node  string `json:"node"`
	Owner string `json:"owner" doc:"The group that owned the node when the run began"`
	Class string `json:"class"`

	Submit time.Time `json:"submit"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	pool.Resources
	LimitSeconds int64 `json:"limit_seconds" doc:"Zero for no limit"`
	Again        bool  `json:"again" doc:"The job had run before, or may have"`

	Outcome   string `json:"outcome" doc:"completed, failed, evicted, reclaimed, removed, held, stopped (removed or held), lost or unknown"`
	Code      int    `json:"code" doc:"The exit code, minus the signal, or HTCondor's code for the hold or eviction"`
	Estimated bool   `json:"estimated" doc:"No record closed the run"`

	CPUHours float64 `json:"cpu_hours"`
	GPUHours float64 `json:"gpu_hours"`

	LostCPUHours float64 `json:"lost_cpu_hours" doc:"Its time since its start or last checkpoint, if it was reclaimed; not a part of cpu_hours"`
	LostGPUHours float64 `json:"lost_gpu_hours"`
	Used
}
