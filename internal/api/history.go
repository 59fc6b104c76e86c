package api

import (
	"net/http"
	"time"

	"groupshare/internal/pool"
)

// GetHistory is the route of the statistics.
var GetHistory = Declare[HistoryQuery, []Point](http.MethodGet, "/history", Readers, "Cores and demand over time, for the pool or one group")

// HistoryQuery picks a series. Its steps are as fine as is kept: cycles, five minutes, hours or days.
type HistoryQuery struct {
	Group string    `json:"-" query:"group" doc:"The whole pool by default"`
	Class string    `json:"-" query:"class" doc:"Only the group's nodes of this class, and the jobs that they could run. It is recorded in a pool of several classes."`
	From  time.Time `json:"-" query:"from" doc:"A day before until by default"`
	Until time.Time `json:"-" query:"until" doc:"Now by default"`
}

// Point is one step of a series. Where a point does not start at the end of the one before, nothing was recorded.
type Point struct {
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Seconds int64     `json:"seconds" doc:"How much of the step was recorded; the figures are means over that time"`
	pool.Means
}
