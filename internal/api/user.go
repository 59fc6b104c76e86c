package api

import (
	"net/http"
	"time"

	"groupshare/internal/pool"
)

// The routes of a user's own page.
var (
	GetOwnJobs = Declare[None, OwnJobs](http.MethodGet, "/me/jobs", Users, "The caller's running and waiting jobs, and why they wait")
	MakeLink   = Declare[None, SignInLink](http.MethodPost, "/me/link", Users, "A one-time link to the dashboard, for a user whom an access point vouches for")
)

// OwnJobs is one user's jobs, as of the last cycle.
type OwnJobs struct {
	User         string       `json:"user"`
	RunningJobs  int          `json:"running_jobs"`
	RunningCores int          `json:"running_cores"`
	WaitingJobs  int          `json:"waiting_jobs"`
	Running      []OwnRun     `json:"running" doc:"The 100 that have run longest"`
	Waiting      []OwnWaiting `json:"waiting" doc:"The 10 batches of like jobs that have waited longest"`
}

// OwnRun is a running job, and where it runs.
type OwnRun struct {
	NodeJob
	Node string `json:"node"`
}

// OwnWaiting is a batch of like jobs that wait.
type OwnWaiting struct {
	Jobs         int    `json:"jobs"`
	Group        string `json:"group"`
	Tier         string `json:"tier"`
	LimitSeconds int64  `json:"limit_seconds" doc:"0 for none"`
	pool.Resources
	Since   time.Time `json:"since"`
	Reasons []string  `json:"reasons"`
}

// SignInLink signs one person in, once.
type SignInLink struct {
	URL     string    `json:"url" doc:"Relative to the dashboard's top if the site has no public_url"`
	Expires time.Time `json:"expires"`
}

// CheckIsUser refuses a caller who has no name in the pool.
func (c Caller) CheckIsUser() error {
	if c.User == "" {
		return Invalidf("%s is not known as a user of the pool: ask from an access point without a token, or sign in as yourself", c.Name)
	}
	return nil
}
