package api

import (
	"net/http"
	"time"
)

// The routes for running the service.
var (
	ListAudit    = Declare[AuditQuery, []AuditEvent](http.MethodGet, "/audit", SignedIn, "The audit log, newest first")
	ConfirmStore = Declare[Reason, None](http.MethodPost, "/store/confirm", Admins, "Go on with a store that may lack decisions, since it was lost or restored")
)

// Reason is a request that holds only its reason.
type Reason struct {
	Why string `json:"why"`
}

// AuditQuery picks events.
type AuditQuery struct {
	Search string    `json:"-" query:"search" doc:"Words that must all be there, in any field"`
	Group  string    `json:"-" query:"group" doc:"Events under the group's former names count too"`
	Node   string    `json:"-" query:"node"`
	Since  time.Time `json:"-" query:"since"`
	Until  time.Time `json:"-" query:"until"`
	Before uint64    `json:"-" query:"before" doc:"Only events with a lower id: for the next page"`
	Limit  int       `json:"-" query:"limit" doc:"100 by default, 100000 at most"`
}

// AuditEvent is one entry of the audit log.
type AuditEvent struct {
	ID     uint64    `json:"id"`
	Time   time.Time `json:"time"`
	Who    string    `json:"who"`
	Action string    `json:"action"`
	Group  string    `json:"group"`
	Node   string    `json:"node"`
	Detail string    `json:"detail"`
	Why    string    `json:"why"`
}
