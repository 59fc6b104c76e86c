package server

import (
	"cmp"
	"context"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/store"
)

const defaultEvents, maxEvents = 100, 100_000

func (s *Server) listAudit(ctx context.Context, _ api.Caller, query api.AuditQuery) (events []api.AuditEvent, err error) {
	if query.Limit < 0 || query.Limit > maxEvents {
		return nil, api.Invalidf("the limit is %d, and must be from 1 to %d", query.Limit, maxEvents)
	}
	canonical := s.config().Canonicals()
	search, err := s.roster.Index().ParseSearch(query.Search)
	if err != nil {
		return nil, api.Invalidf("%v", err)
	}
	group, node := canonical(query.Group), hostlist.Normalize(query.Node)
	err = s.store.View(func(tx *store.Tx) error {
		return tx.Events(query.Before, func(e store.Event) bool {
			if (group == "" || canonical(e.Group) == group) && (node == "" || e.Node == node || hostlist.Short(e.Node) == node) &&
				!e.Time.Before(query.Since) && (query.Until.IsZero() || e.Time.Before(query.Until)) &&
				search.Finds(e.Node, e.Who, e.Action, e.Group, e.Detail, e.Why) {
				events = append(events, api.AuditEvent(e))
			}
			return len(events) < cmp.Or(query.Limit, defaultEvents) && ctx.Err() == nil
		})
	})
	if err != nil {
		return nil, err
	}
	return events, ctx.Err()
}
