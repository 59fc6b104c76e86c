package server

import (
	"cmp"
	"context"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/hostlist"
	"groupshare/internal/store"
)

const defaultEvents, maxEvents = 100, 100_000

func (s *Server) listAudit(ctx context.Context, _ api.Caller, query api.AuditQuery) (events []store.Event, err error) {
	if query.Limit < 0 || query.Limit > maxEvents {
		return nil, api.Invalidf("the limit is %d, and must be from 1 to %d", query.Limit, maxEvents)
	}
	canonical := canonicalNames(s.config())
	group, search, node := canonical(query.Group), strings.ToLower(query.Search), hostlist.Normalize(query.Node)
	err = s.store.View(func(tx *store.Tx) error {
		return tx.Events(query.Before, func(e store.Event) bool {
			if (group == "" || canonical(e.Group) == group) && (node == "" || e.Node == node || hostlist.Short(e.Node) == node) &&
				!e.Time.Before(query.Since) && mentions(search, e.Who, e.Action, e.Group, e.Node, e.Detail, e.Why) {
				events = append(events, e)
			}
			return len(events) < cmp.Or(query.Limit, defaultEvents) && ctx.Err() == nil
		})
	})
	return events, cmp.Or(err, ctx.Err())
}
