package api

import (
	"net/http"
	"time"
)

// ListStarts is the route that says when a group's waiting jobs will start.
var ListStarts = Declare[TermsGroup, []Start](http.MethodGet, "/groups/{group}/starts", Readers,
	"A group's waiting jobs in the order of service, with the latest times at which they have cores on its own nodes")

// Start is a batch of like jobs of one user that wait.
type Start struct {
	User         string `json:"user"`
	Priority     string `json:"priority" doc:"The user's within the group: high, normal or low"`
	Tier         string `json:"tier"`
	LimitSeconds int64  `json:"limit_seconds" doc:"0 for none"`
	Preemptible  bool   `json:"preemptible"`
	CPUs         int    `json:"cpus"`
	MemoryMB     int    `json:"memory_mb"`
	GPUs         int    `json:"gpus"`

	Jobs   int          `json:"jobs"`
	Bounds []StartBound `json:"bounds" doc:"The soonest first. The jobs beyond these have no bound."`
}

// StartBound says that some more of a batch's jobs have cores by a time.
type StartBound struct {
	Jobs int       `json:"jobs"`
	By   time.Time `json:"by"`
}

// By returns the bound of the batch's nth job, counted from 1. It is zero if that job has none.
func (s *Start) By(n int) time.Time {
	for _, bound := range s.Bounds {
		if n -= bound.Jobs; n <= 0 {
			return bound.By
		}
	}
	return time.Time{}
}
