package api

import (
	"context"
	"net/http"
	"time"

	"groupshare/internal/pool"
)

const maxRunsBody = 32 << 20

// The routes of the ledger.
var (
	GetReport      = Declare[ReportQuery, Report](http.MethodGet, "/ledger/report", Readers, "Own use, lending, borrowing and waiting in a period")
	ListLoans      = Declare[LedgerQuery, []Loan](http.MethodGet, "/ledger/loans", Readers, "The lender-by-borrower matrix of a period")
	ListEntries    = Declare[EntryQuery, EntryPage](http.MethodGet, "/ledger/runs", Users, "The single runs of a period, a page at a time")
	ListGaps       = Declare[GapQuery, []Gap](http.MethodGet, "/ledger/gaps", Readers, "The spans in which an access point's records were lost or bad")
	ListCollectors = Declare[None, []Collector](http.MethodGet, "/ledger/collectors", SignedIn, "How the collection of runs stands on each access point")
	ImportRuns     = Declare[Import, ImportReceipt](http.MethodPost, "/ledger/import", Admins, "Enter runs from older history").WithMaxBody(maxRunsBody)
	DeliverRuns    = Declare[Delivery, DeliveryAck](http.MethodPost, "/agent/runs", AccessPoints, "Hand in an access point's runs").WithMaxBody(maxRunsBody)
	PruneLedger    = Declare[None, Pruned](http.MethodPost, "/ledger/prune", Admins, "Seal the days that are past keep_runs, and delete their runs")
	VerifyLedger   = Declare[None, Verification](http.MethodGet, "/ledger/verify", Admins, "Read the whole store, and recompute the ledger's totals from its runs")
	GetBackup      = Declare[None, Stream](http.MethodGet, "/backup", Admins, "A consistent copy of the whole store")
)

// ReportQuery picks a report.
type ReportQuery struct {
	LedgerQuery
	By   string `json:"-" query:"by" doc:"group (the default), user, tier, node or day"`
	Unit string `json:"-" query:"unit" doc:"cpu or gpu, for only the runs that are billed in it"`
}

// RunsPerPage is how many runs fill a page. The nodes of a parallel job stay on one page.
const RunsPerPage = 10_000

// EntryQuery picks a page of runs.
type EntryQuery struct {
	LedgerQuery
	After string `json:"-" query:"after" doc:"The next of the page before"`
}

// EntryPage is some of a period's runs.
type EntryPage struct {
	Runs []Entry `json:"runs"`
	Next string  `json:"next" doc:"Empty on the last page"`
}

// EachEntry visits the runs of a period, page after page.
func EachEntry(ctx context.Context, conn Conn, q LedgerQuery, visit func(Entry) error) error {
	for after := ""; ; {
		page, err := ListEntries.Call(ctx, conn, EntryQuery{q, after})
		for _, run := range page.Runs {
			if err := visit(run); err != nil {
				return err
			}
		}
		if after = page.Next; after == "" {
			return err
		}
	}
}

// Import is runs from history files.
type Import struct {
	Runs []Run `json:"runs"`
}

// Run is one stay of a job on a node, as HTCondor's records tell of it.
type Run struct {
	Job      pool.GlobalJobID `json:"job" doc:"The GlobalJobId"`
	User     string           `json:"user"`
	Group    string           `json:"group"`
	Tier     string           `json:"tier"`
	Node     string           `json:"node"`
	Owner    string           `json:"owner"`
	NodeSize pool.Resources   `json:"node_size,omitzero"`
	Submit   time.Time        `json:"submit"`
	Start    time.Time        `json:"start"`
	End      time.Time        `json:"end"`
	Size     pool.Resources   `json:"size"`
	Hosts    []RunHost        `json:"hosts,omitempty" doc:"Where a parallel job's slots were"`
	Limit    time.Duration    `json:"limit,omitzero" doc:"In nanoseconds"`
	Again    bool             `json:"again,omitzero"`
	Outcome  string           `json:"outcome"`
	Code     int              `json:"code,omitzero"`
	Source   string           `json:"source"`
	NeverRan bool             `json:"never_ran,omitzero"`
	Before   time.Time        `json:"before,omitzero"`
	Previous time.Time        `json:"previous,omitzero"`

	Score       float64   `json:"score,omitzero" doc:"The HEPscore23 for each core that the node advertised"`
	CPUSeconds  *int64    `json:"cpu_seconds,omitzero" doc:"The user and system CPU time of this run, if it is known"`
	Checkpoint  time.Time `json:"checkpoint,omitzero" doc:"When the job last saved its work in this run"`
	Preemptible bool      `json:"preemptible,omitzero"`
}

// RunHost is the part of a parallel job that was on one node.
type RunHost struct {
	Node  string `json:"node"`
	Slots int    `json:"slots"`
}

// ImportReceipt says what became of some runs. Each counts in one field.
type ImportReceipt struct {
	Added    int `json:"added"`
	Replaced int `json:"replaced" doc:"Took the place of an estimate, or of a poorer record"`
	Repeated int `json:"repeated" doc:"Were in the ledger already"`
	Sealed   int `json:"sealed" doc:"Refused, since their days are pruned and sealed"`
	Trimmed  int `json:"trimmed" doc:"Added, but for their part on sealed days"`
	Invalid  int `json:"invalid" doc:"Refused for having no job id, an impossible size, or an end in the future"`
}

// Pruned says what pruning did.
type Pruned struct {
	Days int `json:"days" doc:"Days that were sealed"`
	Runs int `json:"runs" doc:"Runs that were deleted"`
}

// Verification is the result of recomputing the ledger's totals.
type Verification struct {
	Runs       int `json:"runs"`
	Days       int `json:"days"`
	SealedDays int `json:"sealed_days" doc:"Their runs are pruned, so their totals are held only against each other"`
	// Faults is empty if all agrees.
	Faults []string `json:"faults"`
}

// GapQuery picks the gaps that touch a period. By default it has no bounds.
type GapQuery struct {
	From  time.Time `json:"-" query:"from"`
	Until time.Time `json:"-" query:"until"`
}

// Gap is a span in which runs may have ended that the ledger lacks, or has only as estimates.
type Gap struct {
	Host   string    `json:"host"`
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
	Job    string    `json:"job,omitempty" doc:"The GlobalJobId, if the gap is one job's run. The host is then its schedd"`
	// Records is zero where the number is not known.
	Records int `json:"records" doc:"How many bad records were set aside"`
}

// Collector is how an access point's agent is getting on with the epoch history.
type Collector struct {
	Host    string `json:"host"`
	File    string `json:"file" doc:"The epoch history; empty if it is off"`
	Problem string `json:"problem" doc:"Why runs are not being collected; empty if they are"`
	// KeepsSeconds is how long the agent may be down without a gap.
	KeepsSeconds int64     `json:"keeps_seconds" doc:"How far back the history reached when HTCondor last deleted a part; zero if it never has"`
	Through      time.Time `json:"through,omitzero" doc:"When the last record that was delivered was written"`
	Heard        time.Time `json:"heard,omitzero" doc:"An agent reports each minute at least"`
	Clock        time.Time `json:"clock,omitzero" doc:"The agent's own time at that moment"`
}

// Delivery is what an agent hands in. Sending it twice changes nothing.
type Delivery struct {
	Collector Collector `json:"collector"`
	After     time.Time `json:"after,omitzero" doc:"How far the deliveries reach that the server has acknowledged"`
	Runs      []Run     `json:"runs"`
	Gaps      []Gap     `json:"gaps" doc:"One with no from begins where the host's earlier deliveries end"`
}

// DeliveryAck says that a delivery is on disk.
type DeliveryAck struct {
	Had time.Time `json:"had" doc:"The host's through before this delivery. If it is less than after, the store was restored"`
}
