package api

import (
	"net/http"
	"slices"
)

// Role is what a token may do.
type Role string

// The roles. A caller with no token has the empty one.
const (
	Admin   Role = "admin"
	Owner   Role = "owner"
	Monitor Role = "monitor"
	Agent   Role = "agent"
	Viewer  Role = "viewer"
)

// Valid reports whether a token can have the role.
func (r Role) Valid() bool { return slices.Contains(Anyone.Roles(), r) }

// Caller is who makes a request.
type Caller struct {
	// Name goes into the audit log.
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Groups are those that an owner decides for, by their present names.
	Groups []string `json:"groups,omitempty"`
}

// Owns reports whether the caller is one of the group's owners. An admin is not.
func (c Caller) Owns(group string) bool { return c.Role == Owner && slices.Contains(c.Groups, group) }

// MayDecideFor refuses everyone but the group's owners and the admins.
func (c Caller) MayDecideFor(group string) error {
	if c.Role == Admin || c.Owns(group) {
		return nil
	}
	return Errorf(http.StatusForbidden, "only an owner of %s or an admin may do this, and %s is neither", group, c.Name)
}

// Access says who may call a route.
type Access int

// The access rules. An admin passes them all.
const (
	// Admins is the zero value, so that a forgotten rule opens nothing.
	Admins Access = iota
	// Owners admits owners: of the {group} in the path, if there is one; otherwise the handler must call MayDecideFor.
	Owners
	// SignedIn admits owners and viewers.
	SignedIn
	// Readers admits those too, and callers with no token if the site allows it.
	Readers
	Monitors
	Agents
	// Anyone needs no token: the handler checks a secret of its own, or gives nothing away.
	Anyone
)

// Roles lists the roles that the rule admits.
func (a Access) Roles() []Role {
	switch a {
	case Owners:
		return []Role{Admin, Owner}
	case SignedIn, Readers:
		return []Role{Admin, Owner, Viewer}
	case Monitors:
		return []Role{Admin, Monitor}
	case Agents:
		return []Role{Admin, Agent}
	case Anyone:
		return []Role{Admin, Owner, Viewer, Monitor, Agent}
	default:
		return []Role{Admin}
	}
}

func (a Access) admit(c Caller, anonymousRead bool) error {
	switch {
	case a == Anyone, a == Readers && anonymousRead, slices.Contains(a.Roles(), c.Role):
		return nil
	case c.Role == "":
		return Errorf(http.StatusUnauthorized, "this needs a token")
	}
	return Errorf(http.StatusForbidden, "this needs a token with one of the roles %v, and %s has the role %s", a.Roles(), c.Name, c.Role)
}
