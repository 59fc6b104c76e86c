package api

import (
	"net/http"
	"slices"
)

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
	// Users admits those and users. The handler must show a User only what is their own.
	Users
	// Readers admits those too, and anyone if the site allows it. A handler that shows what single people
	// use must show a User only their own.
	Readers
	Monitors
	// Joiners admits the tokens that hosts share.
	Joiners
	// Nodes and AccessPoints admit those too. The handler must check that the caller speaks for the host.
	Nodes
	AccessPoints
	// Anyone needs no token: the handler checks a secret of its own, or gives nothing away.
	Anyone
)

// rules holds the roles that each rule admits, and the same in words.
var rules = map[Access]struct {
	roles []Role
	words string
}{
	Admins:   {[]Role{Admin}, "admins"},
	Owners:   {[]Role{Admin, Owner}, "the group's owners, admins"},
	SignedIn: {[]Role{Admin, Owner, Viewer}, "viewers, owners, admins"},
	Users:    {[]Role{Admin, Owner, Viewer, User}, "users, viewers, owners, admins"},
	Readers:  {[]Role{Admin, Owner, Viewer, User}, "users, viewers, owners, admins; anyone with anonymous_read"},
	Monitors: {[]Role{Admin, Monitor}, "monitors, admins"},
	Anyone:   {nil, "anyone"},

	Joiners:      {[]Role{Admin, Agent, AccessJoiner}, "tokens for joining, admins"},
	Nodes:        {[]Role{Admin, Agent, AccessJoiner, NodeAgent}, "that node, or its token until it has joined; admins"},
	AccessPoints: {[]Role{Admin, Agent, AccessJoiner, AccessAgent}, "that access point, or its token until it has joined; admins"},
}

// Admits reports whether the rule admits a role, whatever the site allows besides.
func (a Access) Admits(role Role) bool { return a == Anyone || slices.Contains(rules[a].roles, role) }

// String says in words whom the rule admits.
func (a Access) String() string { return rules[a].words }

func (a Access) admit(c Caller, anonymousRead bool) error {
	switch {
	case a.Admits(c.Role), a == Readers && anonymousRead:
		return nil
	case c.Role == User:
		return Errorf(http.StatusForbidden, "this needs a token with one of the roles %v, and %s is known only as a user", rules[a].roles, c.Name)
	case c.Role == "":
		return Errorf(http.StatusUnauthorized, "this needs a token")
	}
	return Errorf(http.StatusForbidden, "this needs one of the roles %v, and %s has the role %s", rules[a].roles, c.Name, c.Role)
}
