package api

import (
	"net/http"
	"time"
)

// ExtendJob is the route that stretches a running job's limit.
var ExtendJob = Declare[Extend, Extension](http.MethodPost, "/extensions", Admins, "Give a running job a longer limit, for its present run")

// Extend asks for a longer limit. Exactly one of the two spans is set.
type Extend struct {
	Job       string `json:"job" doc:"As 12.0, or the GlobalJobId"`
	Schedd    string `json:"schedd,omitempty" doc:"Needed if several schedds run a job of that number"`
	BySeconds int64  `json:"by_seconds,omitempty" doc:"What to add to the present limit"`
	ToSeconds int64  `json:"to_seconds,omitempty" doc:"The new limit, counted from the start of the run"`
	Why       string `json:"why" doc:"For the audit log"`
}

// Extension is a running job's new limit.
type Extension struct {
	Job          string    `json:"job" doc:"The GlobalJobId"`
	Node         string    `json:"node"`
	LimitSeconds int64     `json:"limit_seconds"`
	EndsBy       time.Time `json:"ends_by"`
	Warnings     []string  `json:"warnings,omitempty" doc:"Promises that the job may now outlast"`
}
