// Package recovery takes failing nodes out of the pool and brings them back. It keeps the cordons in the store, with
// the history, downtime and notices that follow from them. The decisions are package cordon's.
package recovery

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"groupshare/conf"
	"groupshare/controller/plan"
	"groupshare/internal/api"
	"groupshare/internal/pool"
	"groupshare/internal/store"
	"groupshare/recovery/cordon"
)

var entries = store.Table[json.RawMessage]("cordons")

// Keeper is a book of cordons whose every change is stored before it is acknowledged. It is safe for concurrent use,
// but opens transactions of its own: never call it inside one.
type Keeper struct {
	db *store.Store
	// wake asks for a plan.
	wake func()

	mu     sync.Mutex
	config *conf.Config
	// nodes are those of the last snapshot.
	nodes []pool.Node
	// seen is when their jobs were last seen to run.
	seen  time.Time
	book  *cordon.Book
	holes cordon.BlackHoles
	// spoilt says that the book holds a change that was refused, and must be read again.
	spoilt bool
	pruned time.Time
}

// Open reads the cordons. wake is called, and must not block, whenever a request may have changed what a node is told.
func Open(db *store.Store, config *conf.Config, nodes []pool.Node, wake func(), now time.Time) (*Keeper, error) {
	k := &Keeper{db: db, wake: wake, config: config, nodes: nodes}
	return k, k.load(now)
}

func (k *Keeper) load(now time.Time) error {
	err := k.db.View(func(tx *store.Tx) error {
		stored, err := entries.All(tx)
		if err != nil {
			return err
		}
		book, err := cordon.Open(k.config, stored, now)
		if err == nil {
			k.book = book
			book.Settle(k.config, k.machines(), now)
		}
		return err
	})
	k.spoilt = err != nil
	return err
}

func (k *Keeper) machines() []cordon.Machine {
	machines := make([]cordon.Machine, 0, len(k.nodes))
	for i := range k.nodes {
		if n := &k.nodes[i]; n.Owner != "" {
			machines = append(machines, cordon.Machine{Name: n.Name, Group: n.Owner, Cores: n.Total.CPUs, Absent: n.Trouble == pool.Gone})
		}
	}
	return machines
}

// change runs edit on the book and stores the result, with whatever else also writes, or undoes it all.
// It reports whether anything happened to a node. The caller holds the lock.
func (k *Keeper) change(now time.Time, edit func() error, also ...func(*store.Tx) error) (happened bool, err error) {
	if k.spoilt {
		if err := k.load(now); err != nil {
			return false, err
		}
	}
	if err := edit(); err != nil {
		return false, err
	}
	changes, err := k.book.Flush()
	if err == nil && len(changes.Entries)+len(changes.Events)+len(also) > 0 {
		err = k.db.Update(func(tx *store.Tx) error {
			for _, write := range also {
				if err := write(tx); err != nil {
					return err
				}
			}
			return save(tx, changes)
		})
	}
	if err != nil {
		return false, errors.Join(err, k.load(now))
	}
	return len(changes.Events) > 0, nil
}

func save(tx *store.Tx, changes cordon.Changes) (err error) {
	// bbolt inserts sorted keys much faster.
	for _, key := range slices.Sorted(maps.Keys(changes.Entries)) {
		if data := changes.Entries[key]; data == nil {
			err = entries.Delete(tx, key)
		} else {
			err = entries.Put(tx, key, data)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(saveEvents(tx, changes.Events), saveOutages(tx, changes.Outages))
}

// Reading is the pool as a cycle sees it.
type Reading struct {
	Config *conf.Config
	Nodes  []pool.Node
	// Seen is when the nodes were read.
	Seen time.Time
	// Observe says that no node is told anything, so that there is nothing to tell people either.
	Observe bool
}

// Cycle brings the cordons up to the present, and returns what they demand and when it is next due. If the store
// fails it says so, and still returns the restrictions: deadlines hold on a full disk too.
func (k *Keeper) Cycle(r Reading, now time.Time) (map[string]plan.Restriction, time.Time, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.config, k.nodes, k.seen = r.Config, r.Nodes, r.Seen
	var due time.Time
	_, err := k.change(now, func() error {
		k.findBlackHoles(now)
		due = k.book.Settle(k.config, k.machines(), now)
		return nil
	})
	tellAt, tellErr := k.tell(r.Observe, now)
	if due.IsZero() || !tellAt.IsZero() && tellAt.Before(due) {
		due = tellAt
	}

	modes := map[cordon.Action]pool.Mode{cordon.Out: pool.Out, cordon.Drain: pool.Draining}
	restrictions := map[string]plan.Restriction{}
	for node, effect := range k.book.Effects() {
		restrictions[node] = plan.Restriction{Mode: modes[effect.Action], Barred: pool.NamesOf(effect.Barred...), FinishBy: effect.FinishBy, Why: effect.Why}
	}
	return restrictions, due, errors.Join(err, tellErr, k.prune(now))
}

// Report takes in a monitor's alerts.
func (k *Keeper) Report(alerts []cordon.Alert, by string, now time.Time) (receipt api.HookReceipt, err error) {
	err = k.request(now, func() error {
		receipt = api.HookReceipt(k.book.Report(alerts, by, now))
		return nil
	})
	return receipt, err
}

// request makes a change that someone asked for, and has it planned.
func (k *Keeper) request(now time.Time, edit func() error, also ...func(*store.Tx) error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	happened, err := k.change(now, edit, also...)
	if happened {
		k.wake()
	}
	return err
}

// Observe takes in runs that have ended, and cordons the black holes that they show.
func (k *Keeper) Observe(runs []cordon.Run, now time.Time) error {
	return k.request(now, func() error {
		for _, run := range runs {
			if n := k.node(run.Node); n != nil {
				k.holes.Observe(&k.config.Recovery.BlackHoles, run, now)
			}
		}
		k.findBlackHoles(now)
		return nil
	})
}

func (k *Keeper) findBlackHoles(now time.Time) {
	settings := &k.config.Recovery.BlackHoles
	// Real jobs run for hours, so those that still run are most of the evidence that a user's jobs are sound.
	if suspects := k.holes.Suspects(settings); len(suspects) > 0 {
		for i := range k.nodes {
			n := &k.nodes[i]
			for _, run := range n.Runs {
				if suspects[run.User] {
					k.holes.Observe(settings, cordon.Run{Node: n.Name, User: run.User, Start: run.Start, End: k.seen, Running: true}, now)
				}
			}
		}
	}
	busy := func(node string) bool {
		n := k.node(node)
		return n != nil && slices.ContainsFunc(n.Runs, func(run pool.Run) bool { return k.seen.Sub(run.Start) >= settings.Fast.Duration })
	}
	k.book.Report(k.holes.Find(settings, busy, now), store.Controller, now)
}
