// Package roster reads the pool and remembers its nodes: which are there, whether they obey, and what each was told.
package roster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"groupshare/conf"
	"groupshare/controller"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// keptChanges is the length of a node's history of modes.
const keptChanges = 10

var storedNodes = store.Table[*knownNode]("nodes")

// knownNode is a node as last seen, with what it was last told.
type knownNode struct {
	Node      pool.Node      `json:"node"`
	Directive pool.Directive `json:"directive"`
	GoneSince time.Time      `json:"gone_since,omitzero"`
	// Changes has the newest first. It is replaced, never altered, since cycles share it.
	Changes []modeChange `json:"changes"`

	// These are counted anew after a restart.
	listed, missingSince, behindSince time.Time
	dirty                             bool
}

type modeChange struct {
	Time   time.Time `json:"time"`
	Owner  string    `json:"owner"`
	Mode   pool.Mode `json:"mode"`
	Role   string    `json:"role"`
	Reason string    `json:"reason"`
}

// Cycles is what the roster needs of the server's cycles.
type Cycles interface {
	Await(context.Context) error
}

// Roster remembers the nodes from cycle to cycle. Only the cycle may call it, except for its routes and Index.
type Roster struct {
	agents Agents
	cycles Cycles
	shown  atomic.Pointer[view]

	reading *Reading
	nodes   map[string]*knownNode
	// names is nil when the set of nodes has changed, and index must then be made anew too.
	names []string
	index *hostlist.Index
	// forgotten and events are yet to be stored.
	forgotten []string
	events    []store.Event
}

// Open returns the nodes as the last run knew them.
func Open(db *store.Store, agents Agents, cycles Cycles) (*Roster, error) {
	nodes, err := store.Read(db, storedNodes.All)
	for _, known := range nodes {
		// What ran there is not stored, so no core counts as idle until the node is seen.
		known.Node.Free = pool.Resources{}
	}
	return &Roster{agents: agents, cycles: cycles, reading: &Reading{}, nodes: nodes}, err
}

// Directives yields what each node was last told.
func (r *Roster) Directives(yield func(node string, d pool.Directive) bool) {
	for name, known := range r.nodes {
		if !yield(name, known.Directive) {
			return
		}
	}
}

// Owned lists the stored nodes that have an owner and are not gone.
func Owned(tx *store.Tx) (names []string, err error) {
	err = storedNodes.Each(tx, "", func(name string, known *knownNode) error {
		if known.Directive.Owner != "" && known.GoneSince.IsZero() {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func (r *Roster) entry(name string) *knownNode {
	if r.nodes[name] == nil {
		r.nodes[name] = &knownNode{dirty: true}
		r.names = nil
	}
	return r.nodes[name]
}

func (r *Roster) forget(name string) {
	delete(r.nodes, name)
	r.forgotten = append(r.forgotten, name)
	r.names = nil
}

func (r *Roster) sortedNames() []string {
	if r.names == nil {
		r.names = slices.Sorted(maps.Keys(r.nodes))
		r.index = hostlist.NewIndex(r.names)
	}
	return r.names
}

// Snapshot labels the known nodes and the waiting jobs by the config.
func (r *Roster) Snapshot(config *conf.Config) *pool.Snapshot {
	snapshot := &pool.Snapshot{
		Nodes: make([]pool.Node, len(r.nodes)), Waiting: slices.Clone(r.reading.waiting), Stale: r.reading.stale, Negotiated: r.reading.negotiated,
	}
	canonical := config.Canonicals()
	for i, name := range r.sortedNames() {
		node := r.nodes[name].Node
		node.Owner, node.Class = config.OwnerOf(name), config.ClassOf(name, node.Total).Name
		if slices.ContainsFunc(node.Runs, func(run pool.Run) bool { return canonical(run.Group) != run.Group }) {
			node.Runs = slices.Clone(node.Runs)
			for j := range node.Runs {
				node.Runs[j].Group = canonical(node.Runs[j].Group)
			}
		}
		snapshot.Nodes[i] = node
	}
	for i := range snapshot.Waiting {
		snapshot.Waiting[i].Group = canonical(snapshot.Waiting[i].Group)
	}
	return snapshot
}

// Decide takes in the plan for the last Snapshot, and shows it.
func (r *Roster) Decide(c *controller.Cycle) {
	changes := make([][]modeChange, len(c.Snapshot.Nodes))
	for i := range c.Snapshot.Nodes {
		name, decision := c.Snapshot.Nodes[i].Name, c.Result.Nodes[i]
		known := r.nodes[name]
		if known.Directive != decision.Directive {
			known.Directive, known.dirty = decision.Directive, true
		}
		r.noteChange(c, known, modeChange{
			Time: c.Now.UTC(), Owner: decision.Directive.Owner, Mode: cmp.Or(decision.Directive.Mode, api.Unmanaged),
			Role: string(decision.Role), Reason: decision.Reason,
		})
		changes[i] = known.Changes
	}
	r.shown.Store(&view{c, r.index, changes})
}

func (r *Roster) noteChange(c *controller.Cycle, known *knownNode, change modeChange) {
	if len(known.Changes) > 0 {
		last := known.Changes[0]
		if last.Owner == change.Owner && last.Mode == change.Mode && last.Role == change.Role {
			return
		}
		if c.Config.Canonical(last.Owner) != change.Owner {
			r.events = append(r.events, store.Event{
				Time: c.Now, Who: store.ConfigFile, Action: "node-owner", Node: known.Node.Name, Group: cmp.Or(change.Owner, last.Owner),
				Detail: fmt.Sprintf("from %s to %s", cmp.Or(last.Owner, "no owner"), cmp.Or(change.Owner, "no owner")),
			})
		}
	}
	known.Changes = append([]modeChange{change}, known.Changes[:min(len(known.Changes), keptChanges-1)]...)
	known.dirty = true
}

// Save writes what has changed. If the transaction fails, the next one writes it again.
func (r *Roster) Save(tx *store.Tx) error {
	if err := storedFacts.Put(tx, poolFacts{r.reading.schedds, r.reading.NegotiatorGroups}); err != nil {
		return err
	}
	if err := storedNodes.Delete(tx, r.forgotten...); err != nil {
		return err
	}
	for _, name := range r.sortedNames() {
		if known := r.nodes[name]; known.dirty {
			if err := storedNodes.Put(tx, name, known); err != nil {
				return err
			}
		}
	}
	for _, event := range r.events {
		if err := tx.Audit(event); err != nil {
			return err
		}
	}
	tx.OnCommit(func() {
		r.forgotten, r.events = nil, nil
		for _, known := range r.nodes {
			known.dirty = false
		}
	})
	return nil
}
