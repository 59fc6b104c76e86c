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
	canonical := canonicalNames(s.config())
	search, err := parseSearch(query.Search, s.nodeIndex())
	if err != nil {
		return nil, err
	}
	group, node := canonical(query.Group), hostlist.Normalize(query.Node)
	err = s.store.View(func(tx *store.Tx) error {
		return tx.Events(query.Before, func(e store.Event) bool {
			if (group == "" || canonical(e.Group) == group) && (node == "" || e.Node == node || hostlist.Short(e.Node) == node) &&
				!e.Time.Before(query.Since) && (query.Until.IsZero() || e.Time.Before(query.Until)) &&
				search.finds(e.Node, e.Who, e.Action, e.Group, e.Detail, e.Why) {
				events = append(events, api.AuditEvent(e))
			}
			return len(events) < cmp.Or(query.Limit, defaultEvents) && ctx.Err() == nil
		})
	})
	return events, cmp.Or(err, ctx.Err())
}
