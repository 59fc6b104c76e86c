package backup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// Doubt says that a restored store may lack decisions. The server tells the nodes nothing until an admin confirms it.
type Doubt struct {
	// Since is the time of the backup's last event.
	Since time.Time `json:"since"`
	// Why completes "later decisions may be lost, because".
	Why string `json:"why"`
}

var (
	restoreDoubt = store.Table[*Doubt]("restore").At("doubt")
	// steeringSince is set once this store is known to be the pool's own.
	steeringSince = store.Table[time.Time]("steering").At("since")
)

// Steers reports whether the store is known to be the pool's own.
func Steers(tx *store.Tx) (bool, error) {
	since, err := steeringSince.Get(tx)
	return !since.IsZero(), err
}

// Doubts warns of a new store that meets nodes which already have a directive, and of a restored one that may lack
// decisions. The plan of such a store would undo what people decided, so the caller must tell the nodes nothing.
// If there is no doubt, and the server is not only observing, the store becomes the pool's own.
func (s *Service) Doubts(tx *store.Tx, nodes []pool.Node, observe bool) ([]api.Warning, error) {
	steers, err := Steers(tx)
	if err != nil {
		return nil, err
	}
	switch doubt, err := restoreDoubt.Get(tx); {
	case err != nil:
		return nil, err
	case doubt != nil:
		return s.warnOfRestore(tx, doubt)
	case steers:
	case slices.ContainsFunc(nodes, func(n pool.Node) bool { return n.Advertised.Owner != "" }):
		return []api.Warning{api.Warnf("", "the store %s is new, but nodes have directives, so the old store seems lost. Nodes keep their directives "+
			"until you restore a backup or run `groupshare confirm-store`", s.Store.Path())}, nil
	case !observe && slices.ContainsFunc(nodes, func(n pool.Node) bool { return n.Owner != "" }):
		return nil, steeringSince.Put(tx, s.Now().UTC())
	}
	return nil, nil
}

func (s *Service) warnOfRestore(tx *store.Tx, doubt *Doubt) ([]api.Warning, error) {
	warnings := []api.Warning{api.Warnf("", "the store was restored, but %s, so what was decided after %s may be lost. Nodes keep their directives "+
		"until you have made those decisions again and run `groupshare confirm-store`", doubt.Why, doubt.Since.In(s.Config().Location()).Format(time.DateTime))}
	names, err := s.TokenNames(tx)
	if len(names) > 0 {
		warnings = append(warnings, api.Warnf("", "these tokens work, so revoke again any that you had revoked: %s", strings.Join(names, ", ")))
	}
	return warnings, err
}

// Differences shows what confirming the store would do to the nodes, given the directive that is planned for each.
func Differences(nodes []pool.Node, planned func(i int) pool.Directive, zone *time.Location) (warnings []api.Warning) {
	changed := map[string][]string{}
	for i := range nodes {
		now, then := describeDirective(nodes[i].Advertised, zone), describeDirective(planned(i), zone)
		if now != then && nodes[i].Advertised.Owner != "" {
			change := "now " + now + ", and would be " + then
			changed[change] = append(changed[change], nodes[i].Name)
		}
	}
	for _, change := range slices.Sorted(maps.Keys(changed)) {
		warnings = append(warnings, api.Warnf("", "once the store is confirmed, %s: %s", hostlist.Abbreviate(changed[change]), change))
	}
	return warnings
}

// describeDirective gives the parts that people decide.
func describeDirective(d pool.Directive, zone *time.Location) string {
	text := string(cmp.Or(d.Mode, api.Unmanaged))
	at := func(t int64) string { return time.Unix(t, 0).In(zone).Format(time.DateTime) }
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

func (s *Service) confirm(ctx context.Context, caller api.Caller, in api.Reason) (api.None, error) {
	return api.None{}, s.Cycles.Decide(ctx, func(tx *store.Tx) error {
		if steers, err := Steers(tx); err != nil {
			return err
		} else if steers {
			return api.Conflictf("the store is not in doubt: there is nothing to confirm")
		}
		event := store.Event{Time: s.Now(), Who: caller.Name, Action: "store-confirm", Detail: "went on with a new store", Why: in.Why}
		if doubt, err := restoreDoubt.Get(tx); err != nil {
			return err
		} else if doubt != nil {
			event.Detail = "went on with the restored store"
		}
		if err := restoreDoubt.Delete(tx); err != nil {
			return err
		}
		if err := steeringSince.Put(tx, s.Now().UTC()); err != nil {
			return err
		}
		return tx.Audit(event)
	})
}
