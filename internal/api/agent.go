package api

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"groupshare/internal/pool"
)

// PollWait is how long the server holds an agent's request when it has no news: under the minute
// after which reverse proxies give up.
const PollWait = 50 * time.Second

// The routes of the agents, and the list of them.
var (
	AwaitDirective = Declare[Poll, News[pool.Directive]](http.MethodGet, "/agent/directive", Nodes, "Wait until a node's directive differs from the one it has")
	AwaitFiles     = Declare[Poll, News[Files]](http.MethodGet, "/agent/files", AccessPoints, "Wait until an access point's files differ from those it has")
	ListAgents     = Declare[None, []AgentInfo](http.MethodGet, "/agents", SignedIn, "The agents heard since the server started")
)

// Poll is an agent's request for news.
type Poll struct {
	Host    string    `json:"-" query:"host" doc:"The node's Machine attribute, or the access point's name"`
	Have    string    `json:"-" query:"have" doc:"The tag of what the agent has"`
	Version string    `json:"-" query:"version"`
	Problem string    `json:"-" query:"problem" doc:"Why the agent could not apply the last news in full"`
	Clock   time.Time `json:"-" query:"clock" doc:"The agent's time"`
}

// News is the answer to a poll.
type News[T any] struct {
	Tag string `json:"tag" doc:"Equal to have if there is no news"`
	// Value is nil if there is no news.
	Value *T `json:"value,omitempty"`
}

// TagOf names plain data by its content alone, so that a restart of the server changes no tag.
func TagOf(value any) string {
	data, _ := json.Marshal(value) // plain data always marshals
	return fmt.Sprintf("%.8x", sha256.Sum256(data))
}

// Files holds an access point's files, by name.
type Files map[string]string

// AgentInfo is what the server knows of an agent.
type AgentInfo struct {
	Kind        string    `json:"kind" doc:"node or access"`
	Host        string    `json:"host"`
	Version     string    `json:"version"`
	Heard       time.Time `json:"heard" doc:"When its last request began"`
	Connected   bool      `json:"connected"`
	Problem     string    `json:"problem,omitempty"`
	SkewSeconds float64   `json:"skew_seconds" doc:"How far its clock is ahead of the server's"`
}
