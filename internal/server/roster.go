package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/conf"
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
	Changes []api.ModeChange `json:"changes"`

	// These are counted anew after a restart.
	listed, missingSince, behindSince time.Time
	dirty                             bool
}

// roster remembers the nodes from cycle to cycle. Only the cycle's goroutine uses it.
type roster struct {
	nodes map[string]*knownNode
	// lost says that nodes have directives which this store did not give.
	lost bool

	// names and byName are nil when the set of nodes has changed.
	names  []string
	byName *hostlist.Index

	forgotten []string
	events    []store.Event
}

func loadRoster(tx *store.Tx) (*roster, error) {
	nodes, err := storedNodes.All(tx)
	for _, known := range nodes {
		// What ran there is not stored, so no core counts as idle until the node is seen.
		known.Node.Free = pool.Resources{}
	}
	return &roster{nodes: nodes}, err
}

func (r *roster) entry(name string) *knownNode {
	if r.nodes[name] == nil {
		r.nodes[name] = &knownNode{dirty: true}
		r.names, r.byName = nil, nil
	}
	return r.nodes[name]
}

func (r *roster) forget(name string) {
	delete(r.nodes, name)
	r.forgotten = append(r.forgotten, name)
	r.names, r.byName = nil, nil
}

func (r *roster) sortedNames() []string {
	if r.names == nil {
		r.names = slices.Sorted(maps.Keys(r.nodes))
	}
	return r.names
}

func (r *roster) index() *hostlist.Index {
	if r.byName == nil {
		r.byName = hostlist.NewIndex(r.sortedNames())
	}
	return r.byName
}

// snapshot labels the known nodes and the waiting jobs by the config.
func (r *roster) snapshot(read *reading, config *conf.Config) *pool.Snapshot {
	snapshot := &pool.Snapshot{
		Nodes: make([]pool.Node, len(r.nodes)), Waiting: slices.Clone(read.waiting),
		Stale: read.stale,
	}
	canonical := canonicalNames(config)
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

// canonicalNames is Config.Canonical with a memory, for the runs of a whole pool.
func canonicalNames(config *conf.Config) func(string) string {
	known := map[string]string{}
	return func(group string) string {
		name, ok := known[group]
		if !ok {
			name = config.Canonical(group)
			known[group] = name
		}
		return name
	}
}

// decide takes in the cycle's plan.
func (r *roster) decide(c *cycle) {
	c.changes = make([][]api.ModeChange, len(c.Snapshot.Nodes))
	for i := range c.Snapshot.Nodes {
		name, decision := c.Snapshot.Nodes[i].Name, &c.Result.Nodes[i]
		known := r.nodes[name]
		if known.Directive != decision.Directive {
			known.Directive, known.dirty = decision.Directive, true
		}
		r.noteChange(c, known, api.ModeChange{
			Time: c.Now.UTC(), Owner: decision.Directive.Owner, Mode: cmp.Or(decision.Directive.Mode, api.Unmanaged),
			Role: string(decision.Role), Reason: decision.Reason,
		})
		c.changes[i] = known.Changes
	}
}

func (r *roster) noteChange(c *cycle, known *knownNode, change api.ModeChange) {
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
	known.Changes = append([]api.ModeChange{change}, known.Changes[:min(len(known.Changes), keptChanges-1)]...)
	known.dirty = true
}

// save writes what has changed. If the transaction fails, the next one writes it again.
func (r *roster) save(tx *store.Tx) error {
	for _, name := range r.forgotten {
		if err := storedNodes.Delete(tx, name); err != nil {
			return err
		}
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
