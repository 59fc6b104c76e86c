package api

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"groupshare/internal/pool"
)

// The routes that show the pool.
var (
	GetStatus = Declare[None, Status](http.MethodGet, "/status", Readers, "Each group's cores and demand, and the state of the sources")
	ListNodes = Declare[NodeQuery, NodeList](http.MethodGet, "/nodes", Readers, "The nodes, each with its mode and the reason for it")
	GetNode   = Declare[NodeName, NodeDetail](http.MethodGet, "/nodes/{node}", Readers, "One node, with its jobs and its last changes of mode")
	ListRuns  = Declare[RunQuery, []Running](http.MethodGet, "/running", Readers, "The jobs that run now, summed by node owner, group and user")
)

// Status is the pool after the last cycle.
type Status struct {
	Site         string    `json:"site"`
	TimeZone     string    `json:"time_zone" doc:"The site's; empty if it is the server machine's own"`
	Version      string    `json:"version"`
	Now          time.Time `json:"now" doc:"The server's clock"`
	Cycle        time.Time `json:"cycle" doc:"When the last cycle ran"`
	CycleSeconds float64   `json:"cycle_seconds" doc:"What the last reading of the pool and the last cycle took together"`
	Observe      bool      `json:"observe" doc:"The plan is shown, but no node is told"`
	Enforce      bool      `json:"enforce"`
	// MinimumShare is in percent.
	MinimumShare int               `json:"minimum_share"`
	Groups       []GroupStatus     `json:"groups"`
	Sources      []Source          `json:"sources"`
	Warnings     []string          `json:"warnings" doc:"What needs an admin's attention, stale sources included"`
	WarningPages map[string]string `json:"warning_pages" doc:"By warning, the page of the dashboard that shows more"`
	NoGroup      pool.Usage        `json:"no_group" doc:"The running and waiting jobs that belong to no group"`
	Backups      Backups           `json:"backups"`
	StoreInDoubt bool              `json:"store_in_doubt" doc:"It may lack decisions, so no node is told until an admin confirms it"`
	HeldConfig   *HeldConfig       `json:"held_config,omitempty" doc:"A config that waits for an admin's word"`
	OwnerClaims  []OwnerClaim      `json:"owner_claims,omitempty" doc:"Nodes whose new label waits for an admin's word"`
}

// Location returns the site's time zone.
func (s *Status) Location() (*time.Location, error) {
	return time.LoadLocation(cmp.Or(s.TimeZone, "Local"))
}

// Usage returns each group's usage, and that of the jobs with no group.
func (s *Status) Usage() map[string]pool.Usage {
	usage := map[string]pool.Usage{pool.NoGroup: s.NoGroup}
	for _, g := range s.Groups {
		usage[g.Group] = g.Usage
	}
	return usage
}

// Warning is what a feature adds to Status.Warnings. Page, if set, is the page of the dashboard that shows more.
type Warning struct{ Text, Page string }

// Warnf makes a warning.
func Warnf(page, format string, args ...any) Warning {
	return Warning{fmt.Sprintf(format, args...), page}
}

// GroupStatus is one group's row of the status.
type GroupStatus struct {
	Group string `json:"group"`
	Nodes int    `json:"nodes"`
	Ratio int    `json:"ratio" doc:"The percentage that the owners have approved"`
	// ClassRatios is nil unless some class has a ratio of its own.
	ClassRatios map[string]int `json:"class_ratios,omitempty" doc:"By class, the ratios that replace it"`
	// Guarantee is as the config gives it.
	Guarantee string `json:"guarantee"`
	pool.Usage
	Weight      float64 `json:"weight" doc:"The borrowing weight; 0 while fair borrowing is off"`
	WeightParts string  `json:"weight_parts" doc:"What the weight is made of, in words"`
	Retired     bool    `json:"retired"`
	OwnsNodes   bool    `json:"owns_nodes" doc:"The config gives it nodes; without any, its ratio means nothing"`
	Stale       bool    `json:"stale" doc:"Some source failed, so these figures may be old"`
}

// Source is something that the server reads.
type Source struct {
	Kind     string    `json:"kind" doc:"collector, negotiator, schedd or members"`
	Name     string    `json:"name"`
	Stale    bool      `json:"stale"`
	LastGood time.Time `json:"last_good,omitzero"`
	Error    string    `json:"error,omitempty"`
}

// NodeQuery picks nodes.
type NodeQuery struct {
	Names  []string `json:"-" query:"name" doc:"Names, globs or ranges"`
	Search string   `json:"-" query:"search" doc:"Words that must all be in the name, owner, class, state, role or reason; and names, globs or ranges, of which one must match"`
	Group  string   `json:"-" query:"group"`
	Mode   string   `json:"-" query:"mode" doc:"reserved, shared, draining, out or unmanaged"`
	Offset int      `json:"-" query:"offset"`
	Limit  int      `json:"-" query:"limit" doc:"0 means all"`
}

// NodeList is one page of nodes.
type NodeList struct {
	Total int    `json:"total" doc:"How many nodes match, on all pages"`
	Nodes []Node `json:"nodes"`
}

// Unmanaged is shown as the mode of a node that has no owner.
const Unmanaged pool.Mode = "unmanaged"

// Node is a node and what was decided for it.
type Node struct {
	Name   string    `json:"name"`
	Owner  string    `json:"owner"`
	Class  string    `json:"class"`
	Mode   pool.Mode `json:"mode"`
	Role   string    `json:"role"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since,omitzero" doc:"When the node got this mode and role"`

	Cores        int `json:"cores"`
	MemoryMB     int `json:"memory_mb"`
	GPUs         int `json:"gpus"`
	BusyCores    int `json:"busy_cores"`
	GuestCores   int `json:"guest_cores"`
	NoGroupCores int `json:"no_group_cores" doc:"The busy cores whose jobs belong to no group"`
	// GuestsGoneBy is zero with no guest.
	GuestsGoneBy time.Time `json:"guests_gone_by,omitzero" doc:"When the limit of the last guest ends, or its loan period if it has none"`

	// These are zero on a node that is cordoned or unhealthy, or has no owner.
	SharedCores     int `json:"shared_cores" doc:"The cores on offer to guests; the mode is shared if there are any"`
	ReservedCores   int `json:"reserved_cores" doc:"The other cores"`
	GuaranteedCores int `json:"guaranteed_cores" doc:"The part of reserved_cores that meets the guarantee"`
	RecalledCores   int `json:"recalled_cores" doc:"The part that is recalled"`
	ReturnedCores   int `json:"returned_cores" doc:"The part that a planned return holds"`

	Trouble   pool.Trouble   `json:"trouble,omitempty"`
	Directive pool.Directive `json:"directive,omitzero"`
	Follows   bool           `json:"follows" doc:"The collector shows this directive"`
}

// The states that are no mode.
const (
	Recalled  = "recalled"
	Returned  = "returned"
	Unhealthy = "unhealthy"
	Split     = "split"
)

// State is the node's mode, or what says more about it: split, recalled, returned or unhealthy.
func (n *Node) State() string {
	switch {
	case n.Mode != pool.Reserved && n.Mode != pool.Shared:
		return string(n.Mode)
	case n.Trouble != "":
		return Unhealthy
	case n.SharedCores > 0 && n.ReservedCores > 0:
		return Split
	case n.Role == Recalled || n.Role == Returned:
		return n.Role
	}
	return string(n.Mode)
}

// NodeName names a node, without regard to case, port or domain.
type NodeName struct {
	Node string `json:"-" path:"node"`
}

// NodeDetail is all that is known of a node.
type NodeDetail struct {
	Node
	Jobs    []NodeJob    `json:"jobs"`
	Changes []ModeChange `json:"changes" doc:"The last changes of owner, mode or role, newest first"`
}

// NodeJob is a job on a node.
type NodeJob struct {
	ID       string `json:"id"`
	User     string `json:"user"`
	Group    string `json:"group"`
	Tier     string `json:"tier"`
	Guest    bool   `json:"guest"`
	Backfill bool   `json:"backfill" doc:"It runs in a backfill slot"`
	pool.Resources
	Start    time.Time `json:"start"`
	Deadline time.Time `json:"deadline,omitzero"`

	Preemptible bool      `json:"preemptible" doc:"It accepts eviction"`
	SafeUntil   time.Time `json:"safe_until,omitzero" doc:"The deadline or, for a guest with no limit, the end of its loan period"`
}

// ModeChange is a step in a node's history.
type ModeChange struct {
	Time   time.Time `json:"time"`
	Owner  string    `json:"owner"`
	Mode   pool.Mode `json:"mode"`
	Role   string    `json:"role"`
	Reason string    `json:"reason"`
}

// RunQuery picks running jobs.
type RunQuery struct {
	Owner string `json:"-" query:"owner" doc:"Only jobs on this group's nodes"`
	Group string `json:"-" query:"group" doc:"Only this group's jobs"`
}

// Running sums one user's jobs of one group on one owner's nodes.
type Running struct {
	Owner  string    `json:"owner"`
	Group  string    `json:"group"`
	User   string    `json:"user"`
	Jobs   int       `json:"jobs"`
	Cores  int       `json:"cores"`
	GoneBy time.Time `json:"gone_by,omitzero" doc:"When the last limit ends, or the loan period of a guest that declared none; absent if a job has neither"`

	PreemptibleCores int `json:"preemptible_cores" doc:"The part of cores whose jobs accept eviction"`
}
