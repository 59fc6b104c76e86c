package api

import (
	"net/http"
	"time"

	"groupshare/recovery/cordon"
)

// The routes for taking nodes out and bringing them back.
var (
	ListCordons     = Declare[CordonQuery, []Cordon](http.MethodGet, "/cordons", Readers, "The cordons, by node")
	CordonNodes     = Declare[CordonOrder, []NodeOutcome](http.MethodPost, "/cordons", Admins, "Take nodes out, drain them or bar groups from them, now or later")
	ReleaseNodes    = Declare[ReleaseOrder, []NodeOutcome](http.MethodPost, "/cordons/release", Admins, "Bring nodes back")
	ConfirmRemovals = Declare[Confirmation, []NodeOutcome](http.MethodPost, "/cordons/confirm", Admins, "Let waiting removals go through")
	ListNodeEvents  = Declare[NodeEventQuery, []cordon.Event](http.MethodGet, "/cordons/history", Readers, "The history of cordons, newest first")
	GetRecovery     = Declare[None, Recovery](http.MethodGet, "/recovery", Readers, "The limits on automatic removals, what waits for an admin, and the unknown nodes")
	PauseRecovery   = Declare[PauseOrder, Recovery](http.MethodPut, "/recovery/pause", Admins, "Pause or resume automatic removals")
	GetDowntime     = Declare[DowntimeQuery, []Downtime](http.MethodGet, "/downtime", Readers, "Downtime by node, group or cause, the greatest first")
)

// MaxHookBody has room for an alert of 1.6 kB for each of 10,000 nodes.
const MaxHookBody = 16 << 20

// The monitors' routes.
var (
	AlertmanagerHook = declareHook("alertmanager", "Take in a webhook message of Alertmanager or Grafana")
	ZabbixHook       = declareHook("zabbix", "Take in an event from groupshare's Zabbix media type")
	JSONHook         = declareHook("json", "Take in an alert, or a list of them, with node, check, status (firing or resolved), and optionally severity, message, labels, time and ttl_seconds")
	NagiosHook       = declareHook("nagios", "Take in alerts from `groupshare hook nagios`, in the format of /hooks/json")
	IcingaHook       = declareHook("icinga", "Take in alerts from `groupshare hook icinga`, in the format of /hooks/json")
	NHCHook          = declareHook("nhc", "Take in alerts from `groupshare hook nhc`, in the format of /hooks/json")

	AlertmanagerHookByPut = Declare[HookMessage, cordon.Receipt](http.MethodPut, "/hooks/alertmanager", Monitors, "The same as POST, for a Grafana that is set to PUT").WithMaxBody(MaxHookBody)
)

// Hook is a monitor's route.
type Hook = Endpoint[HookMessage, cordon.Receipt]

func declareHook(kind, summary string) Hook {
	return Declare[HookMessage, cordon.Receipt](http.MethodPost, "/hooks/"+kind, Monitors, summary).WithMaxBody(MaxHookBody)
}

// HookMessage is what a monitor sends.
type HookMessage struct {
	Sender string `json:"-" query:"sender" doc:"Tells monitors of one kind apart, so that neither clears the other's cordons"`
	Body   []byte `json:"-" body:"raw"`
}

// CordonQuery picks cordons.
type CordonQuery struct {
	Nodes []string     `json:"-" query:"node" doc:"Names, globs and ranges"`
	Group string       `json:"-" query:"group" doc:"Only this group's nodes"`
	State cordon.State `json:"-" query:"state"`
}

// Cordon is a cordon, with what its node still runs.
type Cordon struct {
	cordon.Cordon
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
	Nodes           []string      `json:"nodes" doc:"Names, globs and ranges"`
	Action          cordon.Action `json:"action" doc:"out, drain or bar"`
	Barred          []string      `json:"barred,omitempty" doc:"The groups for bar"`
	DeadlineSeconds uint32        `json:"deadline_seconds,omitempty" doc:"How long a drain may take before its jobs are evicted"`
	From            time.Time     `json:"from,omitzero" doc:"The start of planned maintenance; until then the node takes only jobs that end before it"`
	Until           time.Time     `json:"until,omitzero" doc:"When the cordon ends by itself"`
	Why             string        `json:"why"`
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

// Recovery is the state of the automation.
type Recovery = cordon.Overview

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
