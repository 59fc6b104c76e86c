// Package plan decides what each node is told. Plan is pure: the server and the replay both call it.
package plan

import (
	"math"
	"time"

	"groupshare/conf"
	"groupshare/internal/pool"
)

// Policy is everything that people and the other parts have decided.
type Policy struct {
	// Config gives the groups, guarantees, tiers and the minimum share.
	Config *conf.Config
	// Terms holds each group's present terms, by name.
	Terms map[string]Terms
	// Weights holds each group's borrowing weight. Nil turns fair borrowing off.
	Weights map[string]float64
	// Restrictions holds the joint effect of each node's cordons, by node name.
	Restrictions map[string]pool.Restriction
	// Extended holds the limits that admins have stretched, by the name of the node on which the jobs run.
	Extended map[string]pool.Extensions
}

// Terms is what a group's owners have agreed to.
type Terms struct {
	// Ratio is the percentage of its healthy cores that the group lends.
	Ratio int
	// ClassRatios replaces Ratio for the classes that it names.
	ClassRatios map[string]int
	Filler      bool
	// Caution is the percentage of its recent demand that is kept free of guests beyond the shortest tier.
	// It trades the pool's waiting against how soon the owner has its nodes back.
	Caution int
	Returns []Return
	// Partners are the only groups that may borrow beyond the minimum share. Nil is all.
	Partners []string
	// LongestGuest bounds a guest's limit, and the loan period. Zero leaves that to the tiers.
	LongestGuest time.Duration
	// Preemptible lets preemptible guests use every idle core. On lent cores they are reclaimed
	// once the owner has waited ReclaimAfter, or Never.
	Preemptible  bool
	ReclaimAfter time.Duration
	// Priorities holds the members whose priority is not normal.
	Priorities map[string]pool.Priority
}

// Never is a wait that does not end.
const Never time.Duration = math.MaxInt64

// Return is a planned return: nodes that must be free of guests from From until Until.
type Return struct {
	ID          string
	From, Until time.Time
	// Nodes or Cores is how many beyond the guarantee; with neither it is all. What is lent
	// under the minimum share is never returned.
	Nodes, Cores int
}

// Role says why a node is in its mode.
type Role string

// The roles of a node.
const (
	Guaranteed   Role = "guaranteed"
	Kept         Role = "kept" // beyond the guarantee, but the ratio does not reach it
	Lent         Role = "lent"
	MinimumShare Role = "minimum-share"
	Recalled     Role = "recalled"
	Returned     Role = "returned" // by a planned return
	Cordoned     Role = "cordoned"
	Unhealthy    Role = "unhealthy"
	Unmanaged    Role = "unmanaged"
)

// Decision is what Plan decided for one node.
type Decision struct {
	// Directive has no mode for a node with no owner.
	Directive pool.Directive
	// Role is that of the node's shared cores if it has any, and else of its most reserved ones.
	Role  Role
	Cores Cores
	// Reason explains the decision to an admin.
	Reason string
}

// Cores counts a healthy node's cores by role.
type Cores struct{ Guaranteed, Kept, Returned, Recalled, Lent, MinimumShare int }

// Shared counts the cores that are on offer now.
func (c Cores) Shared() int { return c.Lent + c.MinimumShare }

// Result is one plan.
type Result struct {
	// Nodes has one decision for each node of the snapshot, in the same order. Like nodes share theirs, so it must not be altered.
	Nodes []*Decision
	// Usage has an entry for each group of the config, and one for pool.NoGroup while there are such jobs.
	Usage map[string]pool.Usage
	// ClassUsage is nil in a pool of one class.
	ClassUsage pool.ClassUsage
	// Returns has an entry for each planned return that is not over, by ID.
	Returns map[string]Outlook
	State   State
	// Next is the earliest time at which the same inputs could give another plan; zero if never.
	Next time.Time
}

// Outlook is how a planned return stands.
type Outlook struct {
	// Nodes are the nodes beyond the guarantee that it covers.
	Nodes []string
	// FreeAt is when the last guest now on them, or on a guaranteed node, must end. It is zero if there is none.
	FreeAt time.Time
}
