package plan

import (
	"cmp"
	"math"
	"slices"
	"time"

	"groupshare/internal/pool"
)

// never stands for the end of a job with no limit.
const never = math.MaxInt64

// standing is a node's place in its estate, before recall and planned returns.
type standing uint8

const (
	unavailable standing = iota // unmanaged, cordoned or unhealthy
	guaranteed
	kept
	minimum
	lent
	brief // lent, but to the shortest tier only
)

func (s standing) role() Role {
	switch s {
	case guaranteed:
		return Guaranteed
	case kept:
		return Kept
	case minimum:
		return MinimumShare
	case lent, brief:
		return Lent
	}
	return ""
}

func (s standing) isLent() bool { return s >= minimum }

// node is a node of the snapshot with all that planning works out about it.
type node struct {
	*pool.Node
	// name is what the layout was built from.
	name  string
	index int
	// estate is nil for a node that no group owns.
	estate *estate
	named  bool
	findings
}

// findings is the part of a node that each plan works out anew.
type findings struct {
	was         past
	restriction *pool.Restriction
	// ownCores are the owner's, guestCores other groups', and endlessCores those of jobs with no limit.
	ownCores, guestCores, endlessCores int
	// backfillCores are in use, but count as free.
	backfillCores int
	// tenant is the group of one of the guests.
	tenant *group

	standing standing
	// wanted says that the owner's waiting work needs the node now; held, that it does or lately did.
	wanted, held bool
	// offset says that it would be held, were its owner not borrowing; setAside, that it is kept for denied owners.
	offset, setAside    bool
	makesRoom, returned bool
	// lendUntil is when the next planned return begins.
	lendUntil, spareSince int64
	turn                  *group
	// promised is what recall has set aside here for waiting jobs.
	promised pool.Resources
}

// census is the part of an estate that each plan works out anew.
type census struct {
	was, next GroupState
	// healthyCores and ownCores count the estate's healthy nodes; borrowed, other groups' nodes of the class.
	healthyCores, ownCores, borrowed int
	// waitingCores is the group's waiting work that these nodes could run.
	waitingCores int
	// denied is the part of that which guests on its own nodes keep waiting.
	denied int
}

// survey finds which nodes are healthy, and who runs where.
func (p *Planner) survey() {
	for _, g := range p.groups {
		g.terms, g.usage, g.batches = p.policy.Terms[g.name], pool.Usage{}, g.batches[:0]
	}
	p.noGroup = pool.Usage{}
	for _, e := range p.estates {
		e.census = census{}
	}
	for i := range p.nodes {
		n := &p.nodes[i]
		n.findings = findings{}
		p.countRuns(n)
		if n.estate == nil {
			continue
		}
		if len(p.policy.Restrictions) > 0 {
			n.restriction = restrictionOf(p.policy, n.Name)
		}
		if (n.Trouble == "" || n.Trouble == pool.Left) && !n.cordoned() {
			n.standing = kept
			n.estate.healthyCores += n.Total.CPUs
			n.estate.ownCores += n.ownCores
		}
	}
}

func restrictionOf(policy *Policy, node string) *pool.Restriction {
	if r, ok := policy.Restrictions[node]; ok {
		return new(r)
	}
	return nil
}

func (p *Planner) countRuns(n *node) {
	longest := time.Duration(p.longest) * time.Second
	var owner, g *group
	if n.estate != nil {
		owner, g = n.estate.group, n.estate.group
	}
	for i := range n.Runs {
		run := &n.Runs[i]
		cores := run.Size.CPUs
		// Neighbouring runs are mostly of one group.
		if g == nil || run.Group != g.name {
			g = p.groupCalled(run.Group)
		}
		if p.countUse(g, owner, cores); run.Backfill {
			n.backfillCores += cores
			continue
		}
		if run.Limit == 0 || run.Limit > longest {
			n.endlessCores += cores
		}
		switch {
		case g == nil:
		case g == owner:
			n.ownCores += cores
		case owner != nil:
			n.guestCores += cores
			n.tenant = g
			g.estates[n.estate.class].borrowed += cores
		}
	}
}

func (n *node) cordoned() bool { return n.restriction != nil && n.restriction.Mode != "" }

// open reports whether the node is lent at this moment.
func (n *node) open() bool { return n.standing.isLent() && !n.held && !n.returned }

func (n *node) isGuest(run *pool.Run) bool {
	return run.Group != "" && !run.Backfill && !n.estate.group.isCalled(run.Group)
}

// guestsEnd is when the node's last guest must end: zero if it has none.
func (n *node) guestsEnd() int64 {
	var end int64
	if n.guestCores == 0 {
		return 0
	}
	for i := range n.Runs {
		if run := &n.Runs[i]; n.isGuest(run) {
			end = max(end, endOf(run))
		}
	}
	return end
}

func endOf(run *pool.Run) int64 {
	if run.Limit == 0 {
		return never
	}
	return run.Start.Unix() + int64(run.Limit/time.Second)
}

// rank orders nodes: the lowest goes first, and the node's name breaks a tie.
type rank [3]int64

type ranked struct {
	rank rank
	*node
}

// flags packs conditions into a number that is lower when an earlier one is false.
func flags(conditions ...bool) int64 {
	var packed int64
	for _, condition := range conditions {
		packed <<= 1
		if condition {
			packed |= 1
		}
	}
	return packed
}

// best returns the eligible nodes in order of rank. The result is valid until the next call.
func (p *Planner) best(nodes []*node, eligible func(*node) bool, rankOf func(*node) rank) []ranked {
	p.ranking = p.ranking[:0]
	for _, n := range nodes {
		if eligible(n) {
			p.ranking = append(p.ranking, ranked{rankOf(n), n})
		}
	}
	slices.SortFunc(p.ranking, func(a, b ranked) int {
		for i := range a.rank {
			if a.rank[i] != b.rank[i] {
				return cmp.Compare(a.rank[i], b.rank[i])
			}
		}
		return a.index - b.index
	})
	return p.ranking
}
