// Package pool holds the plain values that all parts of groupshare share. It imports nothing of ours.
package pool

import (
	"slices"
	"strings"
	"time"
)

// Resources is an amount of hardware.
type Resources struct {
	CPUs     int `json:"cpus"`
	MemoryMB int `json:"memory_mb"`
	GPUs     int `json:"gpus"`
}

// Covers reports whether r is at least need in every dimension.
func (r Resources) Covers(need Resources) bool {
	return r.CPUs >= need.CPUs && r.MemoryMB >= need.MemoryMB && r.GPUs >= need.GPUs
}

// Plus returns the sum of r and o.
func (r Resources) Plus(o Resources) Resources {
	return Resources{r.CPUs + o.CPUs, r.MemoryMB + o.MemoryMB, r.GPUs + o.GPUs}
}

// Times returns n of r.
func (r Resources) Times(n int) Resources { return Resources{n * r.CPUs, n * r.MemoryMB, n * r.GPUs} }

// Minus returns r less o.
func (r Resources) Minus(o Resources) Resources {
	return Resources{r.CPUs - o.CPUs, r.MemoryMB - o.MemoryMB, r.GPUs - o.GPUs}
}

// Snapshot is the pool at one moment. Whoever receives one must not alter it.
type Snapshot struct {
	// Nodes is sorted by name.
	Nodes   []Node
	Waiting []Waiting
	// Stale says that some source failed, so that its part of the snapshot is its last good answer.
	Stale bool
}

// Find returns a node's place in Nodes.
func (s *Snapshot) Find(name string) (i int, found bool) {
	return slices.BinarySearchFunc(s.Nodes, name, func(n Node, name string) int { return strings.Compare(n.Name, name) })
}

// Node is one machine, with all its slots.
type Node struct {
	// Name is the Machine attribute, in lower case.
	Name string `json:"name"`
	// Owner and Class come from the config. A node with no owner is not managed.
	Owner string `json:"owner,omitempty"`
	Class string `json:"class,omitempty"`

	// System is the operating system and its major version, as in "AlmaLinux9".
	System string `json:"system,omitempty"`

	Total Resources `json:"total"`
	Free  Resources `json:"free"`
	// ClaimedIdle counts the cores that are not free, but run nothing.
	ClaimedIdle int `json:"-"`
	// Widest is the largest job that the node could run if it were empty: less than Total
	// where it has static slots or several partitionable ones.
	Widest Resources `json:"widest"`
	// Static says that the slots are fixed, so that a job takes a whole one.
	Static bool  `json:"static,omitempty"`
	Runs   []Run `json:"-"`

	// Advertised is the directive that the node shows in the collector: zero if none.
	Advertised Directive `json:"advertised,omitzero"`
	// Trouble is empty for a healthy node.
	Trouble Trouble `json:"trouble,omitempty"`
	// Heard is when the collector last heard from the node.
	Heard time.Time `json:"heard,omitzero"`
}

// Trouble says why a node cannot count towards a guarantee, cordons aside.
type Trouble string

// The reader of the pool finds the first two troubles; the server, which remembers, finds the others.
// A node that has Left keeps its role until it is Gone, so that a restart moves no guarantee.
const (
	Drained     Trouble = "HTCondor is draining it"
	RefusesWork Trouble = "it refuses all work"
	Disobedient Trouble = "it does not follow its directive"
	Left        Trouble = "it has just left the collector"
	Gone        Trouble = "it is absent from the collector"
)

// Job is what a directive judges a job by.
type Job struct {
	// Group and Tier are empty for a job that is not enrolled.
	Group string `json:"group"`
	Tier  string `json:"tier"`
	// Limit is the job's walltime; zero means none.
	Limit time.Duration `json:"limit"`
	// Size is what a waiting job asks for, or what a running one was given.
	Size Resources `json:"size"`
}

// Run is a job that runs now.
type Run struct {
	Job
	// ID is the job's GlobalJobId.
	ID    string    `json:"id"`
	User  string    `json:"user"`
	Start time.Time `json:"start"`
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
}

// CanRunOn reports whether the jobs could ever run on n, directives aside.
func (w *Waiting) CanRunOn(n *Node) bool {
	return n.Widest.Covers(w.Size) && (w.Matches == nil || w.Matches[n.Name])
}
