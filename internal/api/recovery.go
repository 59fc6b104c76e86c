package api

import (
	"net/http"
	"time"
)

// The routes for taking nodes out and bringing them back.
var (
	ListCordons     = Declare[CordonQuery, []Cordon](http.MethodGet, "/cordons", Readers, "The cordons, by node")
	CordonNodes     = Declare[CordonOrder, []NodeOutcome](http.MethodPost, "/cordons", Admins, "Take nodes out, drain them or bar groups from them, now or later")
	ReleaseNodes    = Declare[ReleaseOrder, []NodeOutcome](http.MethodPost, "/cordons/release", Admins, "Bring nodes back")
	ConfirmRemovals = Declare[Confirmation, []NodeOutcome](http.MethodPost, "/cordons/confirm", Admins, "Let waiting removals go through")
	ListNodeEvents  = Declare[NodeEventQuery, []NodeEvent](http.MethodGet, "/cordons/history", Readers, "The history of cordons, newest first")
	GetRecovery     = Declare[None, Recovery](http.MethodGet, "/recovery", Readers, "The limits on automatic removals, what waits for an admin, and the unknown nodes")
	PauseRecovery   = Declare[PauseOrder, Recovery](http.MethodPut, "/recovery/pause", Admins, "Pause or resume automatic removals")
	GetDowntime     = Declare[DowntimeQuery, []Downtime](http.MethodGet, "/downtime", Readers, "Downtime by node, group or cause, the greatest first")
)

// CordonQuery picks cordons.
type CordonQuery struct {
	Nodes []string    `json:"-" query:"node" doc:"Names, globs and ranges"`
	Group string      `json:"-" query:"group" doc:"Only this group's nodes"`
	State CordonState `json:"-" query:"state"`
}

// CordonAction is what a cordon does to its node.
type CordonAction string

// The actions.
const (
	CordonOut   CordonAction = "out"
	CordonDrain CordonAction = "drain"
	CordonBar   CordonAction = "bar"
)

// CordonState is where a cordon stands in its life.
type CordonState string

// The states.
const (
	CordonPlanned    CordonState = "planned"
	CordonWaiting    CordonState = "waiting"
	CordonActive     CordonState = "active"
	CordonRecovering CordonState = "recovering"
	CordonLocked     CordonState = "locked"
)

// Cordon is one source's reason to keep one node out.
type Cordon struct {
	Node   string       `json:"node"`
	Group  string       `json:"group" doc:"The node's owner"`
	Source string       `json:"source" doc:"A kind of monitor, with :NAME if it gave one; black-hole; or admin"`
	Check  string       `json:"check"`
	Action CordonAction `json:"action" doc:"out, drain or bar"`
	Barred []string     `json:"barred,omitempty" doc:"The groups that bar keeps off the node"`
	State  CordonState  `json:"state" doc:"planned, waiting, active, recovering or locked"`
	Why    string       `json:"why"`
	By     string       `json:"by" doc:"The token that sent it"`
	Order  string       `json:"order,omitempty" doc:"The id of an admin's order, the same on all its nodes"`

	Since    time.Time `json:"since"`
	Heard    time.Time `json:"heard,omitzero" doc:"When the source last told of the problem"`
	Stale    bool      `json:"stale" doc:"The source has been silent for longer than it should"`
	Starts   time.Time `json:"starts,omitzero" doc:"When planned maintenance starts"`
	Deadline time.Time `json:"deadline,omitzero" doc:"When a drain turns into out"`
	Expires  time.Time `json:"expires,omitzero" doc:"When the problem counts as over if nothing more is heard"`
	Returns  time.Time `json:"returns,omitzero" doc:"When the healthy period ends"`

	WaitsFor  string `json:"waits_for,omitempty" doc:"What keeps the cordon, or a stronger action of it, from taking effect"`
	Confirmed bool   `json:"confirmed" doc:"An admin confirmed it, so it counts against no limit"`
	Failures  int    `json:"failures" doc:"How often the node has failed lately"`

	Emptying *Emptying `json:"emptying,omitempty" doc:"For a drain and for planned maintenance"`
}

// Emptying says what a node that is to become empty waits for.
type Emptying struct {
	Jobs    int       `json:"jobs" doc:"For planned maintenance, only those that may outlast its start"`
	JobIDs  []string  `json:"job_ids,omitempty" doc:"The five that may end last"`
	By      time.Time `json:"by,omitzero" doc:"When they are gone at the latest; absent if a job has no limit and nothing evicts it"`
	Summary string    `json:"summary" doc:"The same in words"`
}

// Seen ties an order to the cordons as its giver saw them.
type Seen struct {
	AsOf time.Time `json:"as_of,omitzero" doc:"Do nothing, and answer 409, if a cordon of these nodes has changed since this time"`
}

// CordonOrder is an admin's cordon.
type CordonOrder struct {
	Nodes           []string     `json:"nodes" doc:"Names, globs and ranges"`
	Action          CordonAction `json:"action" doc:"out, drain or bar"`
	Barred          []string     `json:"barred,omitempty" doc:"The groups for bar"`
	DeadlineSeconds uint32       `json:"deadline_seconds,omitempty" doc:"How long a drain may take before its jobs are evicted"`
	From            time.Time    `json:"from,omitzero" doc:"The start of planned maintenance; until then the node takes only jobs that end before it"`
	Until           time.Time    `json:"until,omitzero" doc:"When the cordon ends by itself"`
	Why             string       `json:"why"`
	Seen
}

// ReleaseOrder lifts the admins' cordons of nodes, and those whose problem is gone. Another admin's order stays if a
// glob or a range takes in more nodes than that order holds.
type ReleaseOrder struct {
	Nodes   []string `json:"nodes,omitempty" doc:"Names, globs and ranges; with order, all of its nodes by default"`
	Force   bool     `json:"force,omitempty" doc:"Also lift cordons whose monitor still reports the problem, and other admins' orders that would be spared"`
	Planned bool     `json:"planned,omitempty" doc:"Cancel all planned maintenance of the nodes, and nothing else"`
	Order   string   `json:"order,omitempty" doc:"Lift or cancel the order with this id, and nothing else"`
	Why     string   `json:"why"`
	Seen
}

// Confirmation names the waiting removals that are to go through.
type Confirmation struct {
	Nodes []string `json:"nodes,omitempty" doc:"Names, globs and ranges"`
	All   bool     `json:"all,omitempty" doc:"Every removal that waits, in place of nodes"`
	Why   string   `json:"why"`
	Seen
}

// NodeOutcome is where a node stands after an admin's order.
type NodeOutcome struct {
	Node    string `json:"node"`
	Changed bool   `json:"changed"`
	Status  string `json:"status" doc:"in, out, draining, barred or planned"`
	Why     string `json:"why" doc:"The strongest cordon that remains"`
	Spared  bool   `json:"spared,omitempty" doc:"Another admin's order was left in place, since it holds only some of the nodes"`
	// Emptying is set for a node that drains, awaits maintenance or evicts jobs.
	Emptying *Emptying `json:"emptying,omitempty"`
}

// NodeEventQuery picks events from the history of cordons.
type NodeEventQuery struct {
	Nodes []string  `json:"-" query:"node" doc:"Names, globs and ranges"`
	Since time.Time `json:"-" query:"since"`
	Limit int       `json:"-" query:"limit" doc:"100 by default, 100000 at most"`
}

// NodeEvent is a step in a node's history.
type NodeEvent struct {
	Time   time.Time `json:"time"`
	Node   string    `json:"node"`
	Group  string    `json:"group"`
	Kind   string    `json:"event" doc:"out, drain, bar, planned, waiting, confirmed, deadline, resolved, stale, expired, locked, lifted, in or unknown"`
	Source string    `json:"source"`
	Check  string    `json:"check"`
	Why    string    `json:"why"`
	Detail string    `json:"detail"`
	By     string    `json:"by" doc:"The token that caused it; empty if time did"`
}

// Recovery is the state of the automation.
type Recovery struct {
	Pause     Pause          `json:"pause"`
	Pool      RemovalLimit   `json:"pool"`
	Groups    []RemovalLimit `json:"groups"`
	Waiting   []string       `json:"waiting_nodes" doc:"The nodes with a removal that an admin can confirm"`
	Locked    int            `json:"locked" doc:"Cordons that only an admin can lift, because the node failed too often"`
	Stale     int            `json:"stale" doc:"Cordons whose source is silent"`
	Unknown   []UnknownNode  `json:"unknown_nodes" doc:"Names that were heard of in the last week"`
	Truncated []Truncation   `json:"truncated" doc:"Monitors that left alerts out of a message in the last day"`
}

// Pause says whether an admin has stopped automatic removals.
type Pause struct {
	Paused bool      `json:"paused"`
	By     string    `json:"by,omitempty"`
	Why    string    `json:"why,omitempty"`
	Since  time.Time `json:"since,omitzero"`
}

// RemovalLimit shows how much of a cap on automatic removals is used.
type RemovalLimit struct {
	Group   string `json:"group" doc:"Empty for the whole pool"`
	Nodes   int    `json:"nodes" doc:"Those that no admin has closed"`
	Limit   int    `json:"limit"`
	Removed int    `json:"removed" doc:"Nodes cordoned automatically"`
	Waiting int    `json:"waiting" doc:"Nodes with a removal that waits"`
}

// UnknownNode is a name that monitors report on, and that stands for no group's node.
type UnknownNode struct {
	Name    string    `json:"name"`
	Problem string    `json:"problem"`
	Source  string    `json:"source"`
	Check   string    `json:"check"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
}

// Truncation is a monitor's word that it left alerts out of a message. Their nodes are unknown to us.
type Truncation struct {
	Source string    `json:"source"`
	Alerts int       `json:"alerts" doc:"How many its last such message left out"`
	Last   time.Time `json:"last"`
}

// PauseOrder pauses or resumes automatic removals.
type PauseOrder struct {
	Paused bool   `json:"paused"`
	Why    string `json:"why"`
}

// DowntimeQuery asks for a report of downtime.
type DowntimeQuery struct {
	From  time.Time `json:"-" query:"from" doc:"30 days before until by default"`
	Until time.Time `json:"-" query:"until" doc:"Now by default"`
	By    []string  `json:"-" query:"by" doc:"Any of node, group and cause; all three by default"`
	Group string    `json:"-" query:"group" doc:"Only this group's nodes"`
}

// Downtime is a row of that report. A node is down while it is out, draining, or absent from the collector.
type Downtime struct {
	Node      string  `json:"node,omitempty"`
	Group     string  `json:"group,omitempty"`
	Cause     string  `json:"cause,omitempty"`
	Outages   int     `json:"outages"`
	NodeHours float64 `json:"node_hours"`
	CoreHours float64 `json:"core_hours"`
}
