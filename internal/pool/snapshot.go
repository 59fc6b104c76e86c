// Package pool holds the plain values that all parts of groupshare share. It imports nothing of ours.
package pool

import (
	"slices"
	"strings"
	"time"
)

// Snapshot is the pool at one moment. Whoever receives one must not alter it.
type Snapshot struct {
	// Nodes is sorted by name.
	Nodes   []Node
	Waiting []Waiting
	// Stale says that some source failed, so that its part of the snapshot is its last good answer.
	Stale bool
	// Negotiated is when the negotiator began the last cycle that it has finished; zero if that is not known.
	Negotiated time.Time
}

// Find returns a node's place in Nodes.
func (s *Snapshot) Find(name string) (i int, found bool) {
	return slices.BinarySearchFunc(s.Nodes, name, func(n Node, name string) int { return strings.Compare(n.Name, name) })
}

// Owned counts each group's cores.
func (s *Snapshot) Owned() map[string]int {
	owned := map[string]int{}
	for i := range s.Nodes {
		owned[s.Nodes[i].Owner] += s.Nodes[i].Total.CPUs
	}
	return owned
}

// Node is one machine, with all its slots.
type Node struct {
	// Name is the Machine attribute, in lower case.
	Name string `json:"name"`
	// Owner and Class come from the config. A node with no owner is not managed.
	Owner string `json:"owner,omitempty"`
	Class string `json:"class,omitempty"`

	// System is the operating system and its major version, as in "AlmaLinux9".
	System string `json:"system,omitempty"`
	// Score is the one that the node advertises, which the config may overrule.
	Score Score `json:"score,omitempty"`

	Total Resources `json:"total"`
	Free  Resources `json:"free"`
	// ClaimedIdle counts the cores that are not free, but run nothing.
	ClaimedIdle int `json:"-"`
	// Widest is the largest job that the node could run if it were empty: less than Total
	// where it has static slots or several partitionable ones.
	Widest Resources `json:"widest"`
	// WithoutGPU is the widest slot that has no GPU, on a node that has some.
	WithoutGPU Resources `json:"without_gpu,omitzero"`
	// Older says that the node's agent or HTCondor config is from a release that lent whole nodes only.
	// Indivisible says that its slots are too unlike to be split.
	Older       bool `json:"older,omitempty"`
	Indivisible bool `json:"indivisible,omitempty"`
	// Static says that the slots are fixed, so that a job takes a whole one.
	Static bool  `json:"static,omitempty"`
	Runs   []Run `json:"-"`

	// Advertised is the directive that the node shows in the collector: zero if none.
	Advertised Directive `json:"advertised,omitzero"`
	// RefusesGuests says that the site's own START keeps them out, so that the node has nothing to lend.
	RefusesGuests bool `json:"-"`
	// Trouble is empty for a healthy node.
	Trouble Trouble `json:"trouble,omitempty"`
	// Heard is when the collector last heard from the node.
	Heard time.Time `json:"heard,omitzero"`
}

// Trouble says why a node cannot count towards a guarantee, cordons aside.
type Trouble string

// The reader of the pool finds the first two troubles; the server, which remembers, finds the others.
// A node that has Left keeps its role until it is Gone, so that a restart moves no guarantee.
const (
	Drained     Trouble = "HTCondor is draining it"
	RefusesWork Trouble = "it refuses all work"
	Disobedient Trouble = "it does not follow its directive"
	Left        Trouble = "it has just left the collector"
	Gone        Trouble = "it is absent from the collector"
)
