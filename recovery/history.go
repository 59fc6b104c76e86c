package recovery

import (
	"cmp"
	"errors"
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
		if err := errors.Join(events.Put(tx, store.IDKey(id)+e.Node, e), audit(tx, e)); err != nil {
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
func (k *Keeper) History(query api.NodeEventQuery) ([]api.NodeEvent, error) {
	limit := cmp.Or(query.Limit, 100)
	if limit < 0 || limit > 100_000 {
		return nil, api.Invalidf("the limit is %d, want 1 to 100000", limit)
	}
	nodes, err := hostlist.Compile(query.Nodes)
	if err != nil {
		return nil, api.Invalidf("%v", err)
	}
	list := []api.NodeEvent{}
	err = k.db.View(func(tx *store.Tx) error {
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
		k.mu.Lock()
		defer k.mu.Unlock()
		if _, err := k.index().Select(query.Nodes...); err != nil {
			return nil, api.NotFoundf("%v", err)
		}
	}
	return list, err
}

// checkUnchanged refuses an order for nodes, sorted, whose cordons have changed since its giver looked. Zero is no look.
func (k *Keeper) checkUnchanged(nodes []string, looked time.Time) error {
	if looked.IsZero() {
		return nil
	}
	var since []cordon.Event
	err := k.db.View(func(tx *store.Tx) error {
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
		hostlist.Compress(nodesOf(since)), hostlist.Short(last.Node), k.clock(last.Time), cmp.Or(last.By, store.Controller),
		joinNonEmpty("; ", slices.Compact([]string{last.Kind, last.Detail, last.Why})...))
}

// prune drops, once a day, the history that is past keeping.
func (k *Keeper) prune(now time.Time) error {
	if now.Sub(k.pruned) < when.Day {
		return nil
	}
	k.pruned = now
	oldest := now.Add(-k.config.Recovery.KeepHistory.Duration)
	return k.db.Update(func(tx *store.Tx) error {
		return errors.Join(
			dropWhile(tx, events, func(e cordon.Event) bool { return e.Time.Before(oldest) }),
			dropWhile(tx, outages, func(o cordon.Outage) bool { return o.End.Before(oldest) }),
		)
	})
}

// dropWhile deletes a table's first entries.
func dropWhile[V any](tx *store.Tx, table store.Table[V], old func(V) bool) error {
	var keys []string
	done := errors.New("done")
	err := table.Each(tx, "", func(key string, value V) error {
		if !old(value) {
			return done
		}
		keys = append(keys, key)
		return nil
	})
	if err != nil && !errors.Is(err, done) {
		return err
	}
	for _, key := range keys {
		if err := table.Delete(tx, key); err != nil {
			return err
		}
	}
	return nil
}
