package server

import (
	"context"

	"groupshare/internal/api"
	"groupshare/internal/store"
)

// A part is one feature's share of the server. It implements whichever of the interfaces below it needs.
// Its handlers run beside the cycle; the store's transactions are what orders them.
type part interface {
	routes(*api.Mux)
}

// A settler does a preparer's work in transactions of its own, before the preparers.
type settler interface {
	settle(c *cycle)
}

// A preparer brings its state up to c.Now and adds its values to c.Policy, before Plan.
// All preparers share one transaction, and an error of one ends the cycle: the last directives then stand.
type preparer interface {
	prepare(tx *store.Tx, c *cycle) error
}

// A recorder looks at c.Result once the directives are out, in a transaction of its own.
type recorder interface {
	record(tx *store.Tx, c *cycle) error
}

// A renamer moves what it keeps under a group's old name to the new one.
type renamer interface {
	renameGroup(tx *store.Tx, from, to string) error
}

// A worker has background work, and returns when ctx ends.
type worker interface {
	run(ctx context.Context)
}

// A statusAdder puts its figures into the groups' rows of the status.
type statusAdder interface {
	addToStatus(c *cycle, rows []api.GroupStatus)
}
