package api

import (
	"net/http"
	"time"
)

// The routes of the outbox.
var (
	ListNotices = Declare[None, []Notice](http.MethodGet, "/notices", Admins, "The notices that are not yet delivered, oldest first")
	TestNotices = Declare[None, None](http.MethodPost, "/notices/test", Admins, "Queue a test notice for the admins and the webhook")
	DropNotice  = Declare[Numbered, None](http.MethodDelete, "/notices/{id}", Admins, "Give up delivering a notice")
)

// Notice is one notice on its way to one recipient.
type Notice struct {
	ID        uint64    `json:"id"`
	To        string    `json:"to" doc:"A mail address, or \"webhook\""`
	Subject   string    `json:"subject"`
	Queued    time.Time `json:"queued"`
	Expires   time.Time `json:"expires,omitzero"`
	Attempts  int       `json:"attempts"`
	NextTry   time.Time `json:"next_try,omitzero"`
	LastError string    `json:"last_error,omitempty"`
}
