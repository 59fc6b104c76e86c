package api

import (
	"net/http"
	"time"
)

// The routes of awards and borrowing weights.
var (
	ListAwards    = Declare[AwardQuery, []AwardProgress](http.MethodGet, "/awards", Readers, "The awards, each with its use and when it runs out")
	RecordAwards  = Declare[NewAwards, []AwardProgress](http.MethodPost, "/awards", Admins, "Record awards for a period, replacing those of the same groups and period")
	WithdrawAward = Declare[AwardWithdrawal, Award](http.MethodPost, "/awards/{group}/withdraw", Admins, "Withdraw a group's award")
	ListWeights   = Declare[None, []GroupWeight](http.MethodGet, "/weights", Readers, "Each group's borrowing weight and its parts; empty while fair borrowing is off")
)

// AwardQuery picks awards.
type AwardQuery struct {
	Group string `json:"-" query:"group"`
	Ended bool   `json:"-" query:"ended" doc:"Include the awards whose period is over"`
}

// Award is core-time on other groups' nodes, granted for a period.
type Award struct {
	Group     string    `json:"group"`
	From      time.Time `json:"from"`
	Until     time.Time `json:"until" doc:"The first moment that is not in the period"`
	CoreYears float64   `json:"core_years"`
}

// AwardProgress is an award with its use so far.
type AwardProgress struct {
	Award
	State       string    `json:"state" doc:"pending, active, used-up or ended"`
	Used        float64   `json:"used_core_years" doc:"What the group has borrowed in the period, which may exceed the award"`
	UsedPercent float64   `json:"used_percent"`
	Rate        float64   `json:"rate_cores" doc:"The mean cores borrowed in the last seven days of the period so far"`
	RunsOut     time.Time `json:"runs_out,omitzero" doc:"When it runs out at that rate, or ran out; absent if it lasts to its end"`
}

// NewAwards is one round of awards. Either all are recorded or none.
type NewAwards struct {
	From   string     `json:"from" doc:"The first day, as 2027-01-01, in the site's time zone"`
	Until  string     `json:"until" doc:"The first day that is not in the period"`
	Awards []NewAward `json:"awards"`
	Why    string     `json:"why,omitempty" doc:"For the audit log"`
}

// NewAward is one group's part of a round.
type NewAward struct {
	Group     string  `json:"group"`
	CoreYears float64 `json:"core_years" doc:"Zero leaves the group with no award for the period"`
}

// AwardWithdrawal names the award to withdraw.
type AwardWithdrawal struct {
	Group string `json:"-" path:"group"`
	On    string `json:"on,omitempty" doc:"Any day of the award's period; the default is today"`
	Why   string `json:"why,omitempty" doc:"For the audit log"`
}

// GroupWeight is a group's borrowing weight.
type GroupWeight struct {
	Group        string  `json:"group"`
	Total        float64 `json:"total"`
	Floor        float64 `json:"floor"`
	Award        float64 `json:"award"`
	Lending      float64 `json:"lending"`
	SharePercent float64 `json:"share_percent" doc:"Its part of the borrowed cores if every group wanted more"`
	NetLentHours float64 `json:"net_lent_hours" doc:"Core-hours lent less those borrowed, faded by age"`
}
