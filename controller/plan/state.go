package plan

import (
	"cmp"
	"slices"

	"groupshare/internal/pool"
)

// State is what one plan hands to the next. It is stored as JSON; the zero value is a first start.
// It follows a group's renaming by itself, through the config's former names. Times are Unix seconds.
type State struct {
	// At is when the plan was made.
	At int64 `json:"at,omitempty"`
	// Nodes is sorted by name.
	Nodes []NodeState `json:"nodes,omitempty"`
	// Groups has an entry for each group and class of node that there is something to remember of.
	Groups  []GroupState   `json:"groups,omitempty"`
	Rooms   []RoomState    `json:"rooms,omitempty"`
	Stalled []StalledState `json:"stalled,omitempty"`
	// Returns holds the nodes chosen for each planned return, by ID.
	Returns map[string][]string `json:"returns,omitempty"`
}

// NodeState is what is remembered of one node.
type NodeState struct {
	Name  string `json:"name"`
	Owner string `json:"owner,omitempty"`
	// Standing is the node's role before recall and planned returns.
	Standing Role `json:"standing,omitempty"`
	// Brief says that the owner's caution keeps the node to guests of the shortest tier.
	Brief bool `json:"brief,omitempty"`
	// Held says that the node takes no guest, because its owner has work waiting or had until SpareSince.
	Held       bool  `json:"held,omitempty"`
	SpareSince int64 `json:"spare_since,omitempty"`
	// EmptySince is since when the node has run nothing while offered to the same groups.
	EmptySince int64 `json:"empty_since,omitempty"`
	// Turn is the borrower that the node is set aside for.
	Turn string `json:"turn,omitempty"`
}

// GroupState is what is remembered of one group's use of one class of node.
type GroupState struct {
	Group string `json:"group"`
	Class string `json:"class,omitempty"`
	// Demand is the cores that the group wanted of its own nodes at the last plan, and Lately their fading mean.
	Demand int     `json:"demand,omitempty"`
	Lately float64 `json:"lately,omitempty"`
	// SurplusSince is since when it has used more cores than it owns.
	SurplusSince int64 `json:"surplus_since,omitempty"`
	// Rooms is how many nodes made room for its jobs at the last plan, and RoomDebt the node-seconds
	// by which that has run ahead of its share. Both are kept with the first class.
	Rooms    int     `json:"rooms,omitempty"`
	RoomDebt float64 `json:"room_debt,omitempty"`
	// Short is how many cores the group borrowed below its fair share at the last plan,
	// and Owed the core-seconds that this has added up to.
	Short float64 `json:"short,omitempty"`
	Owed  float64 `json:"owed,omitempty"`
}

// RoomState is a node that makes room for a kind of job.
type RoomState struct {
	Node string   `json:"node"`
	Job  pool.Job `json:"job"`
	// Since is when the job that it is for began to wait.
	Since int64 `json:"since"`
	// BySize and ByTier say which jobs were passing it: narrower ones, or those of a shorter tier.
	BySize bool `json:"by_size,omitempty"`
	ByTier bool `json:"by_tier,omitempty"`
}

// StalledState is a batch of waiting jobs that is no demand until some time, or until its count changes.
type StalledState struct {
	Job   pool.Job `json:"job"`
	Count int      `json:"count"`
	Until int64    `json:"until"`
}

// recollect gives each node and estate what the last plan left for it.
func (p *Planner) recollect(state State) {
	last := state.Nodes
	var turn *group
	for i := range p.nodes {
		n := &p.nodes[i]
		if len(last) == 0 || last[0].Name != n.name {
			at, found := slices.BinarySearchFunc(last, n.name, func(s NodeState, name string) int { return cmp.Compare(s.Name, name) })
			if last = last[at:]; !found {
				continue
			}
		}
		if n.estate != nil && n.estate.group.isCalled(last[0].Owner) {
			if n.was.read(&last[0]); last[0].Turn != "" {
				if turn == nil || turn.name != last[0].Turn {
					turn = p.groupCalled(last[0].Turn)
				}
				n.was.turn = turn
			}
		}
		last = last[1:]
	}
	for _, remembered := range state.Groups {
		if g := p.groupCalled(remembered.Group); g != nil {
			if e := p.estateIn(g, remembered.Class); e != nil {
				e.was = remembered
			}
		}
	}
	p.elapsed = 0
	if state.At != 0 {
		p.elapsed = max(0, p.now-state.At)
	}
}

// past is a NodeState in the form that planning reads.
type past struct {
	spareSince, emptySince int64
	turn                   *group
	standing               standing
	held                   bool
}

func (was *past) read(s *NodeState) {
	was.held, was.spareSince, was.emptySince = s.Held, s.SpareSince, s.EmptySince
	switch s.Standing {
	case Guaranteed:
		was.standing = guaranteed
	case Kept:
		was.standing = kept
	case MinimumShare:
		was.standing = minimum
	case Lent:
		was.standing = lent
		if s.Brief {
			was.standing = brief
		}
	}
}

// remember writes what the next plan needs of the nodes and the estates.
func (p *Planner) remember(state *State) {
	state.At = p.now
	state.Nodes = resized(state.Nodes, len(p.nodes))
	for i := range p.nodes {
		n, s := &p.nodes[i], &state.Nodes[i]
		s.Name, s.Owner, s.Standing, s.Brief = n.Name, n.Owner, n.standing.role(), n.standing == brief
		s.Held, s.SpareSince, s.EmptySince, s.Turn = n.held, n.spareSince, p.emptySince(n), ""
		if n.turn != nil {
			s.Turn = n.turn.name
		}
		// A node that is lent again may yet change places with a kept one.
		if n.was.held && !n.held {
			p.reached(p.now + 1)
		}
	}
	state.Groups = state.Groups[:0]
	for _, e := range p.estates {
		if e.next != (GroupState{}) {
			e.next.Group, e.next.Class = e.group.name, p.classes[e.class]
			state.Groups = append(state.Groups, e.next)
		}
	}
}

// resized returns a slice of n elements, in s's memory if they fit. Their values are not defined.
func resized[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return make([]T, n)
}
