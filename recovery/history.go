package recovery

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
	"groupshare/recovery/cordon"
)

// An event's key is its number and then its node, so that a search for a node decodes nothing else.
var events = store.Table[cordon.Event]("cordon_events")

const idLength = 16

func saveEvents(tx *store.Tx, list []cordon.Event) error {
	for _, e := range list {
		id, err := events.NextID(tx)
		if err != nil {
			return err
		}
		if err := events.Put(tx, store.IDKey(id)+e.Node, e); err != nil {
			return err
		}
		if err := audit(tx, e); err != nil {
			return err
		}
	}
	return nil
}

// audit logs the events that change what a node is told, or who may change it.
func audit(tx *store.Tx, e cordon.Event) error {
	if slices.Contains([]string{"waiting", "resolved", "stale", "expired", "unknown"}, e.Kind) {
		return nil
	}
	return tx.Audit(store.Event{
		Time: e.Time, Who: cmp.Or(e.By, store.Controller), Action: "node-" + e.Kind, Group: e.Group, Node: e.Node,
		Detail: joinNonEmpty(": ", cause(e), e.Detail), Why: e.Why,
	})
}

func cause(e cordon.Event) string {
	return joinNonEmpty(" ", slices.Compact([]string{e.Source, e.Check})...)
}

func joinNonEmpty(separator string, texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
}

// History returns the events that the query picks, newest first.
func (s *Service) History(query api.NodeEventQuery) ([]api.NodeEvent, error) {
	limit := cmp.Or(query.Limit, 100)
	if limit < 0 || limit > 100_000 {
		return nil, api.Invalidf("the limit is %d, want 1 to 100000", limit)
	}
	nodes, err := hostlist.Compile(query.Nodes)
	if err != nil {
		return nil, api.Invalidf("%v", err)
	}
	list := []api.NodeEvent{}
	err = s.Store.View(func(tx *store.Tx) error {
		wanted := func(key string) bool {
			return len(query.Nodes) == 0 || len(key) >= idLength && nodes.Match(key[idLength:])
		}
		return events.EachBack(tx, wanted, func(e cordon.Event) bool {
			if e.Time.Before(query.Since) {
				return false
			}
			list = append(list, api.NodeEvent(e))
			return len(list) < limit
		})
	})
	if err == nil && len(list) == 0 && len(query.Nodes) > 0 {
		// A misspelt name must not pass for a node that never failed.
		s.mu.Lock()
		defer s.mu.Unlock()
		if _, err := s.index().Select(query.Nodes...); err != nil {
			return nil, api.NotFoundf("%v", err)
		}
	}
	return list, err
}

// checkUnchanged refuses an order for nodes, sorted, whose cordons have changed since its giver looked. Zero is no look.
func (s *Service) checkUnchanged(nodes []string, looked time.Time) error {
	if looked.IsZero() {
		return nil
	}
	var since []cordon.Event
	err := s.Store.View(func(tx *store.Tx) error {
		return events.EachBack(tx, func(string) bool { return true }, func(e cordon.Event) bool {
			if _, named := slices.BinarySearch(nodes, e.Node); named && e.Time.After(looked) {
				since = append(since, e)
			}
			return e.Time.After(looked)
		})
	})
	if err != nil || len(since) == 0 {
		return err
	}
	last := since[0]
	return api.Conflictf("nothing was done, because the cordons of %.200s have changed since you looked. The last change was to %s at %s, by %s: %s",
		hostlist.Compress(nodesOf(since)), hostlist.Short(last.Node), s.clock(last.Time), cmp.Or(last.By, store.Controller),
		joinNonEmpty("; ", slices.Compact([]string{last.Kind, last.Detail, last.Why})...))
}

// prune drops, once a day, the history that is past keeping.
func (s *Service) prune(now time.Time) error {
	if now.Sub(s.pruned) < when.Day {
		return nil
	}
	s.pruned = now
	oldest := now.Add(-s.last.Config.Recovery.KeepHistory.Duration)
	return s.Store.Update(func(tx *store.Tx) error {
		if err := events.DeleteWhile(tx, func(e cordon.Event) bool { return e.Time.Before(oldest) }); err != nil {
			return err
		}
		return outages.DeleteWhile(tx, func(o cordon.Outage) bool { return o.End.Before(oldest) })
	})
}
