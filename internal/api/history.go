package api

import (
	"net/http"
	"time"

	"groupshare/internal/stats"
)

// GetHistory is the route of the statistics.
var GetHistory = Declare[HistoryQuery, []stats.Point](http.MethodGet, "/history", Readers, "Cores and demand over time, for the pool or one group")

// HistoryQuery picks a series. Its steps are as fine as is kept: cycles, five minutes, hours or days.
type HistoryQuery struct {
	Group string    `json:"-" query:"group" doc:"The whole pool by default"`
	From  time.Time `json:"-" query:"from" doc:"A day before until by default"`
	Until time.Time `json:"-" query:"until" doc:"Now by default"`
}
