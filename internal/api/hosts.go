package api

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

// The routes that tie each agent to its host.
var (
	JoinHost    = Declare[Join, None](http.MethodPost, "/agent/join", Joiners, "Tie a host's name to a credential that its agent has made")
	ListHosts   = Declare[None, []Host](http.MethodGet, "/hosts", Admins, "The hosts that have joined, and those that still use a shared token")
	RevokeHosts = Declare[HostOrder, []Host](http.MethodPost, "/hosts/revoke", Admins, "End the credentials of hosts, and let nobody join under their names")
	ForgetHosts = Declare[HostOrder, []Host](http.MethodPost, "/hosts/forget", Admins, "Let hosts join anew, as after a reinstallation")
)

// The kinds of agent. One host may have both.
const (
	NodeKind   = "node"
	AccessKind = "access"
)

// MinCredential keeps a credential too long to guess.
const MinCredential = 24

// Join is an agent's first request. Sending it twice changes nothing.
type Join struct {
	Kind       string `json:"kind" doc:"node or access"`
	Host       string `json:"host"`
	Credential string `json:"credential" doc:"A secret of 24 characters or more. From now on the agent's token is gs_host::CREDENTIAL"`
}

// The states of a host.
const (
	HostJoined    = "joined"
	HostNotJoined = "not joined"
	HostRevoked   = "revoked"
)

// Host is what the server knows of the credential of one agent.
type Host struct {
	Host        string    `json:"host"`
	Kind        string    `json:"kind" doc:"node or access"`
	State       string    `json:"state" doc:"joined, revoked, or not joined if its agent uses a shared token"`
	Joined      time.Time `json:"joined,omitzero"`
	Token       string    `json:"token,omitempty" doc:"The name of the token that it joined with"`
	Address     string    `json:"address,omitempty" doc:"Where it joined from"`
	Heard       time.Time `json:"heard,omitzero" doc:"Absent if it has not been heard since the server started"`
	Refused     time.Time `json:"refused,omitzero" doc:"When a second claim to its name was last reported"`
	RefusedFrom string    `json:"refused_from,omitempty" doc:"Where that claim came from"`
}

// HostOrder names hosts.
type HostOrder struct {
	Hosts []string `json:"hosts" doc:"Names, globs or ranges"`
	Why   string   `json:"why"`
}

const hostTokenPrefix = "gs_host:"

// HostToken is what an agent that has joined sends as its token. With a user, it is how an access point vouches for
// that user: the two travel as one, so that no route can take a user's request for the access point's own.
func HostToken(credential, user string) string {
	return hostTokenPrefix + url.QueryEscape(user) + ":" + credential
}

// SplitHostToken undoes HostToken. It fails for any other token.
func SplitHostToken(token string) (credential, user string, ok bool) {
	rest, prefixed := strings.CutPrefix(token, hostTokenPrefix)
	escaped, credential, parted := strings.Cut(rest, ":")
	user, err := url.QueryUnescape(escaped)
	return credential, user, prefixed && parted && err == nil
}
