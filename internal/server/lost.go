package server

import (
	"context"
	"slices"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// steeringSince is set once this store is known to be the pool's own.
var steeringSince = store.Table[time.Time]("steering")

const steeringKey = "since"

// checkLostStore holds the directives back while a new store meets nodes that already have one.
// Such a store knows neither ratios nor cordons, so its plan would undo what people decided.
func (s *Server) checkLostStore(tx *store.Tx, c *cycle) error {
	_, steering, err := steeringSince.Get(tx, steeringKey)
	if err != nil {
		return err
	}
	s.roster.lost = !steering && slices.ContainsFunc(c.Snapshot.Nodes, func(n pool.Node) bool { return n.Advertised.Owner != "" })
	switch {
	case s.roster.lost:
		c.Observe = true
		c.warnf("the store %s is new, but nodes have directives, so the old store seems lost. Nodes keep their directives "+
			"until you restore a backup or run `groupshare confirm-store`", s.store.Path())
	case !steering && !s.observe && slices.ContainsFunc(c.Snapshot.Nodes, func(n pool.Node) bool { return n.Owner != "" }):
		return steeringSince.Put(tx, steeringKey, c.Now.UTC())
	}
	return nil
}

func (s *Server) confirmStore(ctx context.Context, caller api.Caller, in api.Reason) (api.None, error) {
	err := s.store.Update(func(tx *store.Tx) error {
		if _, steering, err := steeringSince.Get(tx, steeringKey); err != nil {
			return err
		} else if steering {
			return api.Conflictf("the store is not in doubt: there is nothing to confirm")
		}
		if err := steeringSince.Put(tx, steeringKey, s.now().UTC()); err != nil {
			return err
		}
		return tx.Audit(store.Event{Time: s.now(), Who: caller.Name, Action: "store-confirm", Detail: "went on with a new store", Why: in.Why})
	})
	if err == nil {
		s.replan(ctx)
	}
	return api.None{}, err
}
