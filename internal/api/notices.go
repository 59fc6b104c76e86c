package api

import (
	"net/http"

	"groupshare/internal/notice"
)

// The routes of the outbox.
var (
	ListNotices = Declare[None, []notice.Delivery](http.MethodGet, "/notices", Admins, "The notices that are not yet delivered, oldest first")
	TestNotices = Declare[None, None](http.MethodPost, "/notices/test", Admins, "Queue a test notice for the admins and the webhook")
	DropNotice  = Declare[Numbered, None](http.MethodDelete, "/notices/{id}", Admins, "Give up delivering a notice")
)
