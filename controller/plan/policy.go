// Package plan decides what each node is told. Plan is pure: the server and the replay both call it.
package plan

import (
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
	Ratio  int
	Filler bool
	// Caution is the percentage of its recent demand that is kept free of guests beyond the shortest tier.
	// It trades the pool's waiting against how soon the owner has its nodes back.
	Caution int
	Returns []Return
}

// Return is a planned return: nodes that must be free of guests from From until Until.
type Return struct {
	ID          string
	From, Until time.Time
	// Nodes is how many of the nodes beyond the guarantee; zero means all. Those lent
	// under the minimum share are never returned.
	Nodes int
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
	Role      Role
	// Reason explains the decision to an admin.
	Reason string
}

// Result is one plan.
type Result struct {
	// Nodes has one decision for each node of the snapshot, in the same order.
	Nodes []Decision
	// Usage has an entry for each group of the config, and one for pool.NoGroup while there are such jobs.
	Usage map[string]pool.Usage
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
