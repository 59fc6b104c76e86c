package api

import (
	"net/http"
	"time"
)

// The routes for what the site has delivered.
var (
	ListScores   = Declare[None, []NodeScore](http.MethodGet, "/ledger/scores", Readers, "Each node's present score")
	Rescore      = Declare[RescoreRequest, Rescored](http.MethodPost, "/ledger/scores", Admins, "Give scores to the runs of a past period")
	ListPledges  = Declare[LedgerQuery, []PledgeRow](http.MethodGet, "/ledger/pledges", Readers, "What was pledged, available and delivered, by group and month; by default in the last 12 months")
	GetStatement = Declare[StatementQuery, Statement](http.MethodGet, "/ledger/statement", SignedIn, "A group's statement for a month")
	GetAPEL      = Declare[APELQuery, APELMessage](http.MethodGet, "/ledger/apel", SignedIn, "A month's normalised summary message for APEL")
)

// Used is what some runs held and used, whatever they were billed. It includes their lost work.
type Used struct {
	CoreHours          float64  `json:"core_hours" doc:"Cores held times wall time"`
	CPUTimeHours       *float64 `json:"cpu_time_hours" doc:"User and system CPU time; null if it is known of no run"`
	EfficiencyPercent  *float64 `json:"efficiency_percent" doc:"CPU time over core-hours, of the runs whose CPU time is known"`
	RunsWithoutCPUTime int64    `json:"runs_without_cpu_time" doc:"How many of the runs are left out of those two"`
	HEPscoreHours      *float64 `json:"hepscore_hours" doc:"Core-hours times the nodes' HEPscore23 for each core; null if no run has a score"`
	UnscoredCoreHours  float64  `json:"unscored_core_hours" doc:"The part of core_hours on nodes with no score"`
}

// NodeScore is the score that a node's runs get now.
type NodeScore struct {
	Node    string   `json:"node"`
	Owner   string   `json:"owner"`
	Cores   int      `json:"cores"`
	PerCore *float64 `json:"per_core" doc:"In HEPscore23; null for a node with no score"`
}

// RescoreRequest gives scores to the runs that touch a period.
type RescoreRequest struct {
	From    time.Time `json:"from"`
	Until   time.Time `json:"until,omitzero" doc:"The end of today by default"`
	Nodes   []string  `json:"nodes,omitempty" doc:"Names, globs and ranges; all nodes by default"`
	PerCore float64   `json:"per_core,omitempty" doc:"In HEPscore23; each node's present score by default"`
	Replace bool      `json:"replace,omitempty" doc:"Also change the runs that have a score"`
	Why     string    `json:"why,omitempty"`
}

// Rescored says what that did.
type Rescored struct {
	Runs       int `json:"runs" doc:"Runs that got a new score"`
	Unscored   int `json:"unscored" doc:"Runs of the period that still have none"`
	SealedDays int `json:"sealed_days" doc:"Days of the period that stay as they are"`
}

// The units of a pledge.
const (
	InHEPscore = "hepscore23"
	InCores    = "cores"
)

// PledgeRow is the part of a pledge that lies in one month, up to the present.
type PledgeRow struct {
	Group string    `json:"group"`
	Month string    `json:"month" doc:"As in 2027-01"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	Unit  string    `json:"unit" doc:"hepscore23 or cores. The next three are means in it"`

	Pledged          float64  `json:"pledged"`
	Available        *float64 `json:"available" doc:"The group's own healthy nodes, while the server watched; null if that is not known"`
	Delivered        *float64 `json:"delivered" doc:"What the group's jobs held, on any node; null if none of it has a score"`
	DeliveredPercent *float64 `json:"delivered_percent"`

	PledgedHours      float64  `json:"pledged_hours"`
	DeliveredHours    *float64 `json:"delivered_hours" doc:"With the jobs that still run"`
	UnscoredCoreHours float64  `json:"unscored_core_hours" doc:"What a pledge in hepscore23 leaves out, since its nodes had no score"`
}

// StatementQuery picks a statement.
type StatementQuery struct {
	Group string `json:"-" query:"group"`
	Month string `json:"-" query:"month" doc:"As in 2027-01; the last whole one by default"`
}

// Statement is the books of one group for one month.
type Statement struct {
	Site    string      `json:"site"`
	Group   string      `json:"group"`
	Whole   Report      `json:"whole" doc:"The report by group"`
	Users   Report      `json:"users" doc:"The report by user"`
	Loans   []Loan      `json:"loans"`
	Pledges []PledgeRow `json:"pledges" doc:"Of this month and the 11 before it"`
	Gaps    []Gap       `json:"gaps"`
	Awards  []string    `json:"awards" doc:"A sentence for each award that has not ended"`
}

// APELQuery picks a message.
type APELQuery struct {
	Month string `json:"-" query:"month" doc:"As in 2027-01, in UTC; the last whole one by default"`
	Force bool   `json:"-" query:"force" doc:"Go on although scores or records are missing"`
}

// APELMessage is a month's message, and what it lacks.
type APELMessage struct {
	Month   string   `json:"month"`
	Records int      `json:"records"`
	Text    string   `json:"text"`
	Notes   []string `json:"notes" doc:"What is left out or incomplete"`
}
