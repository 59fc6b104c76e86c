package plan

import "groupshare/internal/pool"

// State is what one plan hands to the next. It is stored as JSON; the zero value is a first start.
// It follows a group's renaming by itself, through the config's former names. Times are Unix seconds.
type State struct {
	// At is when the plan was made.
	At int64 `json:"at,omitempty"`
	// Nodes is sorted by name.
	Nodes []NodeState `json:"nodes,omitempty"`
	// Groups has an entry for each group and class of node that there is something to remember of.
	Groups   []GroupState    `json:"groups,omitempty"`
	Rooms    []RoomState     `json:"rooms,omitempty"`
	Offers   []OfferState    `json:"offers,omitempty"`
	HeldBack []HeldBackState `json:"held_back,omitempty"`
	// Returns holds the nodes chosen for each planned return, by ID.
	Returns map[string][]string `json:"returns,omitempty"`
}

// NodeState is what is remembered of one node.
type NodeState struct {
	Name  string `json:"name"`
	Owner string `json:"owner,omitempty"`
	// Place says how reserved the node was: see parts.place. It is zero for one that was not healthy.
	Place int `json:"place,omitempty"`
	// Recalled counts the cores closed to guests because the owner has work waiting, or had until SpareSince.
	Recalled   int   `json:"recalled,omitempty"`
	SpareSince int64 `json:"spare_since,omitempty"`
	// Turn is the borrower that the node's next free cores were for.
	Turn string `json:"turn,omitempty"`
	// Preemptible says that preemptible guests were let onto cores that are not lent, and may still be there.
	Preemptible bool `json:"preemptible,omitempty"`
	// Evicting lists the guests that were told to go.
	Evicting pool.Names `json:"evicting,omitempty"`
}

// GroupState is what is remembered of one group's use of one class of node.
type GroupState struct {
	Group string `json:"group"`
	Class string `json:"class,omitempty"`
	// Demand is the cores that the group wanted of its own nodes at the last plan, and Lately their fading mean.
	Demand int     `json:"demand,omitempty"`
	Lately float64 `json:"lately,omitempty"`
	// IdleSince is since when it has left reserved cores idle while its jobs run on lent ones.
	IdleSince int64 `json:"idle_since,omitempty"`
	// ShortSince is since when jobs have waited that would fit in what it owns and does not use.
	ShortSince int64 `json:"short_since,omitempty"`
	// SurplusSince is since when it has used more cores than it owns.
	SurplusSince int64 `json:"surplus_since,omitempty"`
	// Rooms is how many nodes made room for its jobs at the last plan, and RoomDebt the node-seconds
	// by which that has run ahead of its share. Both are kept with the first class.
	Rooms    int     `json:"rooms,omitempty"`
	RoomDebt float64 `json:"room_debt,omitempty"`
	// Short is how many cores the group borrowed below its fair share at the last plan,
	// and Owed the core-seconds that this has added up to.
	Short float64 `json:"short,omitempty"`
	Owed  float64 `json:"owed,omitempty"`
}

// RoomState is a node that makes room for a kind of job.
type RoomState struct {
	Node string   `json:"node"`
	Job  pool.Job `json:"job"`
	// Since is when the job that it is for began to wait.
	Since int64 `json:"since"`
	// BySize, ByTier and ByPriority say which jobs were passing it.
	BySize     bool `json:"by_size,omitempty"`
	ByTier     bool `json:"by_tier,omitempty"`
	ByPriority bool `json:"by_priority,omitempty"`
}

// OfferState is free cores that a kind of job has had for the taking since some time: at least Cores, all along.
type OfferState struct {
	Job   pool.Job `json:"job"`
	Node  string   `json:"node"`
	Cores int      `json:"cores"`
	Since int64    `json:"since"`
}

// HeldBackState is a kind of job that did not take what it was offered. It is no demand until some time.
type HeldBackState struct {
	Job   pool.Job `json:"job"`
	Until int64    `json:"until"`
	// Pause is how long that was, in seconds. It doubles with each offer that is not taken.
	Pause int64 `json:"pause"`
}
