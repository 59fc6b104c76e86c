package api

import (
	"net/http"
	"slices"
)

// Role is what a caller may do. Someone with several rights has the role that may do most.
type Role string

// The roles. A caller who is not known has the empty one.
const (
	Admin  Role = "admin"
	Owner  Role = "owner"
	Viewer Role = "viewer"
	// User is someone who submits jobs and has no other right: an access point vouches for them, or they signed in.
	User    Role = "user"
	Monitor Role = "monitor"
	// Agent is the token with which nodes join, and AccessJoiner that of access points, which can join a node too.
	Agent        Role = "agent"
	AccessJoiner Role = "access"
	// NodeAgent and AccessAgent are the agents of one host each, which Caller.Host names.
	NodeAgent   Role = "node"
	AccessAgent Role = "access-point"
)

// TokenRoles lists the roles that an admin can give a token.
func TokenRoles() []Role { return []Role{Admin, Owner, Viewer, Monitor, Agent, AccessJoiner} }

// Valid reports whether a token can have the role.
func (r Role) Valid() bool { return slices.Contains(TokenRoles(), r) }

// Caller is who makes a request: a token's holder, a person or a host.
type Caller struct {
	// Name goes into the audit log.
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Groups are those that an owner decides for, by their present names.
	Groups []string `json:"groups,omitempty"`
	User   string   `json:"user,omitempty" doc:"A person's user name in the pool, if it is known"`
	Host   string   `json:"host,omitempty" doc:"An agent's own host, or the access point that vouches for a user"`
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
