package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/accounting/backup"
	"groupshare/internal/api"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// steeringSince is set once this store is known to be the pool's own.
var steeringSince = store.Table[time.Time]("steering")

const steeringKey = "since"

// checkLostStore holds the directives back while a new store meets nodes that already have one, or a restored
// one may lack decisions. The plan of such a store would undo what people decided.
func (s *Server) checkLostStore(tx *store.Tx, c *cycle) error {
	_, steering, err := steeringSince.Get(tx, steeringKey)
	if err != nil {
		return err
	}
	doubt, restored, err := backup.Doubts.Get(tx, backup.DoubtKey)
	if err != nil {
		return err
	}
	c.InDoubt = restored || !steering && slices.ContainsFunc(c.Snapshot.Nodes, func(n pool.Node) bool { return n.Advertised.Owner != "" })
	c.Observe, s.roster.lost = c.Observe || c.InDoubt, c.InDoubt
	switch {
	case restored:
		c.warnf("the store was restored, but %s, so what was decided after %s may be lost. Nodes keep their directives "+
			"until you have made those decisions again and run `groupshare confirm-store`", doubt.Why, doubt.Since.In(c.Config.Location()).Format(time.DateTime))
		return warnOfTokens(tx, c)
	case c.InDoubt:
		c.warnf("the store %s is new, but nodes have directives, so the old store seems lost. Nodes keep their directives "+
			"until you restore a backup or run `groupshare confirm-store`", s.store.Path())
	case !steering && !s.observe && slices.ContainsFunc(c.Snapshot.Nodes, func(n pool.Node) bool { return n.Owner != "" }):
		return steeringSince.Put(tx, steeringKey, c.Now.UTC())
	}
	return nil
}

func warnOfTokens(tx *store.Tx, c *cycle) error {
	var names []string
	err := storedTokens.Each(tx, "", func(_ string, t api.Token) error {
		names = append(names, t.Name)
		return nil
	})
	if slices.Sort(names); len(names) > 0 {
		c.warnf("these tokens work, so revoke again any that you had revoked: %s", strings.Join(names, ", "))
	}
	return err
}

// warnOfDifferences shows what confirming the store would do to the nodes.
func warnOfDifferences(c *cycle) {
	nodes := map[string][]string{}
	for i := range c.Snapshot.Nodes {
		node := &c.Snapshot.Nodes[i]
		now, then := describeDirective(c, node.Advertised), describeDirective(c, c.Result.Nodes[i].Directive)
		if now != then && node.Advertised.Owner != "" {
			change := "now " + now + ", and would be " + then
			nodes[change] = append(nodes[change], node.Name)
		}
	}
	for _, change := range slices.Sorted(maps.Keys(nodes)) {
		c.warnf("once the store is confirmed, %s: %s", abbreviate(nodes[change]), change)
	}
}

// describeDirective gives the parts that people decide.
func describeDirective(c *cycle, d pool.Directive) string {
	text := string(cmp.Or(d.Mode, api.Unmanaged))
	at := func(t int64) string { return time.Unix(t, 0).In(c.Config.Location()).Format(time.DateTime) }
	if d.Barred != "" {
		text += fmt.Sprintf(" but barred to %s", d.Barred)
	}
	if d.LendUntil != 0 {
		text += " and lent until " + at(d.LendUntil)
	}
	if d.FinishBy != 0 {
		text += " and empty by " + at(d.FinishBy)
	}
	if d.Extended != "" {
		text += " with a job's limit extended"
	}
	return text
}

func (s *Server) confirmStore(ctx context.Context, caller api.Caller, in api.Reason) (api.None, error) {
	err := s.store.Update(func(tx *store.Tx) error {
		if _, steering, err := steeringSince.Get(tx, steeringKey); err != nil {
			return err
		} else if steering {
			return api.Conflictf("the store is not in doubt: there is nothing to confirm")
		}
		event := store.Event{Time: s.now(), Who: caller.Name, Action: "store-confirm", Detail: "went on with a new store", Why: in.Why}
		_, restored, err := backup.Doubts.Get(tx, backup.DoubtKey)
		if err != nil {
			return err
		} else if restored {
			event.Detail = "went on with the restored store"
		}
		return errors.Join(backup.Doubts.Delete(tx, backup.DoubtKey), steeringSince.Put(tx, steeringKey, s.now().UTC()), tx.Audit(event))
	})
	if err == nil {
		s.replan(ctx)
	}
	return api.None{}, err
}
