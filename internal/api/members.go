package api

import (
	"net/http"
	"time"
)

// The routes of a group's members.
var (
	ListMembers  = Declare[TermsGroup, []Member](http.MethodGet, "/groups/{group}/members", Users, "A group's members, with where each comes from, their priority and their use; a user sees only their own groups and use")
	AddMember    = Declare[MemberRequest, Member](http.MethodPut, "/groups/{group}/members/{user}", Owners, "Let a user submit as the group")
	RemoveMember = Declare[MemberRemoval, Member](http.MethodDelete, "/groups/{group}/members/{user}", Owners, "Remove a member who was added this way")
	SetPriority  = Declare[PriorityRequest, Member](http.MethodPut, "/groups/{group}/members/{user}/priority", Owners, "Set a member's priority on the group's own cores")

	ListMemberships = Declare[None, []Member](http.MethodGet, "/me/groups", Users, "The groups that the caller may submit as")
	LeaveGroup      = Declare[TermsGroup, Member](http.MethodDelete, "/me/groups/{group}", Users, "Leave a group to which an owner added the caller")
)

// The sources of a member.
const (
	FromConfig    = "config"
	FromUnixGroup = "unix-group"
	FromRule      = "rule"
	FromOwner     = "added"
)

// Member is one user in one group.
type Member struct {
	Group    string    `json:"group"`
	User     string    `json:"user"`
	Sources  []string  `json:"sources" doc:"config, unix-group, rule (one of the site's for jobs) or added; empty for one who has just been removed"`
	AddedBy  string    `json:"added_by,omitempty"`
	Added    time.Time `json:"added,omitzero"`
	Default  bool      `json:"default" doc:"The user's jobs that name no group belong to this one"`
	Priority string    `json:"priority" doc:"high, normal or low"`

	RunningCores int     `json:"running_cores"`
	CPUHours     float64 `json:"cpu_hours" doc:"Billed to the group for the user's runs that ended in the last 30 days"`
	GPUHours     float64 `json:"gpu_hours"`
	UseHidden    bool    `json:"use_hidden,omitempty" doc:"The caller may not see those three"`

	Warning string `json:"warning,omitempty" doc:"In the answer to a change: what it did not do"`
}

// MemberRequest adds a member.
type MemberRequest struct {
	Group string `json:"-" path:"group"`
	User  string `json:"-" path:"user"`
	Why   string `json:"why,omitempty"`
}

// MemberRemoval removes a member.
type MemberRemoval struct {
	Group string `json:"-" path:"group"`
	User  string `json:"-" path:"user"`
	Why   string `json:"-" query:"why"`
}

// PriorityRequest sets a member's priority.
type PriorityRequest struct {
	Group    string `json:"-" path:"group"`
	User     string `json:"-" path:"user"`
	Priority string `json:"priority" doc:"high, normal or low"`
	Why      string `json:"why,omitempty"`
}
