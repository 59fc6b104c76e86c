package api

import (
	"context"
	"net/http"
	"time"

	"groupshare/accounting"
	"groupshare/accounting/ledger"
	"groupshare/internal/htcondor/history"
)

const maxRunsBody = 32 << 20

// The routes of the ledger.
var (
	GetReport      = Declare[ReportQuery, accounting.Report](http.MethodGet, "/ledger/report", Readers, "Own use, lending, borrowing and waiting in a period")
	ListLoans      = Declare[accounting.Query, []accounting.Loan](http.MethodGet, "/ledger/loans", Readers, "The lender-by-borrower matrix of a period")
	ListEntries    = Declare[EntryQuery, EntryPage](http.MethodGet, "/ledger/runs", SignedIn, "The single runs of a period, a page at a time")
	ListGaps       = Declare[GapQuery, []Gap](http.MethodGet, "/ledger/gaps", Readers, "The spans in which an access point's records were lost or bad")
	ListCollectors = Declare[None, []Collector](http.MethodGet, "/ledger/collectors", SignedIn, "How the collection of runs stands on each access point")
	ImportRuns     = Declare[Import, accounting.Receipt](http.MethodPost, "/ledger/import", Admins, "Enter runs from older history").WithMaxBody(maxRunsBody)
	DeliverRuns    = Declare[Delivery, DeliveryAck](http.MethodPost, "/agent/runs", Agents, "Hand in an access point's runs").WithMaxBody(maxRunsBody)
	PruneLedger    = Declare[None, accounting.Pruned](http.MethodPost, "/ledger/prune", Admins, "Seal the days that are past keep_runs, and delete their runs")
	VerifyLedger   = Declare[None, ledger.Audit](http.MethodGet, "/ledger/verify", Admins, "Read the whole store, and recompute the ledger's totals from its runs")
	GetBackup      = Declare[None, Stream](http.MethodGet, "/backup", Admins, "A consistent copy of the whole store")
)

// ReportQuery picks a report.
type ReportQuery struct {
	accounting.Query
	By   string `json:"-" query:"by" doc:"group (the default), user, tier, node or day"`
	Unit string `json:"-" query:"unit" doc:"cpu or gpu, for only the runs that are billed in it"`
}

// RunsPerPage is how many runs fill a page. The nodes of a parallel job stay on one page.
const RunsPerPage = 10_000

// EntryQuery picks a page of runs.
type EntryQuery struct {
	accounting.Query
	After string `json:"-" query:"after" doc:"The next of the page before"`
}

// EntryPage is some of a period's runs.
type EntryPage struct {
	Runs []accounting.Entry `json:"runs"`
	Next string             `json:"next" doc:"Empty on the last page"`
}

// EachEntry visits the runs of a period, page after page.
func EachEntry(ctx context.Context, conn Conn, q accounting.Query, visit func(accounting.Entry) error) error {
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
	Runs []history.Run `json:"runs"`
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
	Collector Collector     `json:"collector"`
	After     time.Time     `json:"after,omitzero" doc:"How far the deliveries reach that the server has acknowledged"`
	Runs      []history.Run `json:"runs"`
	Gaps      []Gap         `json:"gaps" doc:"One with no from begins where the host's earlier deliveries end"`
}

// DeliveryAck says that a delivery is on disk.
type DeliveryAck struct {
	Had time.Time `json:"had" doc:"The host's through before this delivery. If it is less than after, the store was restored"`
}
