package pool

import "time"

// Job is what a directive judges a job by.
type Job struct {
	// Group and Tier are empty for a job that is not enrolled.
	Group string `json:"group"`
	Tier  string `json:"tier"`
	// Limit is the job's walltime; zero means none.
	Limit time.Duration `json:"limit"`
	// Size is what a waiting job asks for, or what a running one was given.
	Size Resources `json:"size"`
	User string    `json:"user,omitempty"`
	// Undeclared says that nobody gave it a tier or a duration. It has no limit.
	Undeclared bool `json:"undeclared,omitempty"`
	// Preemptible is the job's mark: see IsPreemptible.
	Preemptible bool `json:"preemptible,omitempty"`
	// Restarts counts the earlier starts of an undeclared or preemptible job whose last run was as a guest.
	Restarts int `json:"restarts,omitempty"`
}

// So that no job is evicted for ever, it is preemptible for its first few starts only, and an undeclared one is
// a guest for at most MostRestarts.
const (
	PreemptibleStarts = 3
	MostRestarts      = 6
)

// IsPreemptible reports whether the job still accepts eviction.
func (j *Job) IsPreemptible() bool { return j.Preemptible && j.Restarts < PreemptibleStarts }

// Homebound reports whether the job is undeclared, and has outlasted a loan.
func (j *Job) Homebound() bool {
	return j.Undeclared && j.Restarts > 0 && (!j.Preemptible || j.Restarts > PreemptibleStarts)
}

// Priority is a member's standing within a group. The lowest value goes first.
type Priority int

// The priorities.
const (
	High Priority = iota - 1
	Normal
	Low
)

func (p Priority) String() string { return [...]string{"high", "normal", "low"}[p-High] }

// Run is a job that runs now.
type Run struct {
	Job
	// ID is the job's GlobalJobId.
	ID    string    `json:"id"`
	Start time.Time `json:"start"`
	// Checkpoint is when it last saved its work; zero if it has not.
	Checkpoint time.Time `json:"checkpoint,omitzero"`
	// Backfill says that it runs in a backfill slot, on cores that stay free for other jobs.
	Backfill bool `json:"backfill,omitempty"`
	// Parallel says that it is one slot of a job that may have others.
	Parallel bool `json:"parallel,omitempty"`
}

// Deadline is when the run ends at the latest. It is zero for a run with no limit.
func (r Run) Deadline() time.Time {
	if r.Limit == 0 {
		return time.Time{}
	}
	return r.Start.Add(r.Limit)
}

// Waiting is a batch of like jobs that are idle and want a slot.
type Waiting struct {
	Job
	Count int
	// Since is when the oldest of them began to wait.
	Since time.Time
	// Matches holds the nodes whose fixed traits (system, name, site policy) suit these jobs,
	// whatever runs there now and whatever their directives say. Nil means every node.
	Matches map[string]bool
	// Unsure says that the jobs might not start on free cores: their Matches are not known yet, or they have a concurrency limit.
	Unsure bool
}

// CanRunOn reports whether the jobs could ever run on n, directives aside.
func (w *Waiting) CanRunOn(n *Node) bool {
	return n.Widest.Covers(w.Size) && (w.Matches == nil || w.Matches[n.Name])
}
