package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/pool"
)

// never stands for the end of a job with no limit.
const never = math.MaxInt64

// site is the arguments of Plan, joined and counted. No stage alters it, but for the clock's note of the next time.
type site struct {
	*clock
	snapshot *pool.Snapshot
	policy   *Policy
	config   *conf.Config
	settings *conf.Recall
	last     State

	// nodes is in the snapshot's order, and groups is sorted by name.
	nodes   []node
	owned   []*node
	groups  []*group
	byName  map[string]*group
	classes []string
	// groupClasses has one entry for each group and class, by group and then by class.
	groupClasses []groupClass
	// longest and shortest are the limits, in seconds, of the longest guest and of the shortest tier.
	longest, shortest int64
	// runsBrief says that some running job is short enough to be filler. At a site where nobody declares a time, none is.
	runsBrief bool
	// unlimited is the tier with no limit, if there is one.
	unlimited string
	// noGroup counts the jobs that belong to none.
	noGroup pool.Usage
}

// group is one group of the config.
type group struct {
	name     string
	index    int
	config   *conf.Group
	terms    Terms
	formerly pool.Names
	// nodes lists its nodes class by class.
	nodes []*node
	// classes is indexed like the site's.
	classes []groupClass
	// use has the figures that follow from the running jobs alone.
	use pool.Usage
}

// groupClass is a group's nodes of one class, which may be none. Guarantee and ratio hold within it.
type groupClass struct {
	group        *group
	index, class int
	nodes        []*node
	was          GroupState
	// healthy counts the cores of its healthy nodes, and own those that the group uses there.
	// borrowed counts what it uses of other groups' nodes of the class.
	healthy, own, borrowed int
}

// node is a node of the snapshot.
type node struct {
	*pool.Node
	index int
	// owner is nil for a node that no group owns.
	owner       *groupClass
	was         *NodeState
	restriction *pool.Restriction
	// named says that the guarantee names it. A healthy node has a role in its owner's division.
	named, healthy bool
	// own is what the owner's jobs hold, and guests what all others do, also those with no group.
	own, guests pool.Resources
	// endless counts the cores of the owner's jobs with no limit; backfill those that are in use but count as free.
	endless, backfill int
	// reclaimable counts the cores of the guests that are preemptible or undeclared.
	reclaimable int
	// guestsEnd is when the last guest must end, or can be reclaimed. It is zero if there is none.
	guestsEnd int64
}

func survey(snapshot *pool.Snapshot, policy *Policy, last State, now time.Time) *site {
	s := &site{
		clock: &clock{time: now, now: now.Unix()}, snapshot: snapshot, policy: policy,
		config: policy.Config, settings: &policy.Config.Recall, last: last,
	}
	if last.At != 0 {
		s.elapsed = max(0, s.now-last.At)
	}
	s.addTiers()
	s.addGroups()
	s.addNodes()
	for i := range s.nodes {
		s.countRuns(&s.nodes[i])
	}
	return s
}

func (s *site) addTiers() {
	for _, tier := range s.config.Tiers {
		limit := seconds(tier.Limit)
		if limit == 0 {
			s.unlimited = tier.Name
		} else if s.shortest == 0 || limit < s.shortest {
			s.shortest = limit
		}
	}
	s.longest = int64(s.config.LongestLimit() / time.Second)
}

func (s *site) addGroups() {
	for i := range s.snapshot.Nodes {
		if n := &s.snapshot.Nodes[i]; n.Owner != "" && !slices.Contains(s.classes, n.Class) {
			s.classes = append(s.classes, n.Class)
		}
	}
	slices.Sort(s.classes)
	s.byName = make(map[string]*group, len(s.config.Groups))
	s.groupClasses = make([]groupClass, len(s.config.Groups)*len(s.classes))
	for i, name := range slices.Sorted(maps.Keys(s.config.Groups)) {
		config, first := s.config.Groups[name], i*len(s.classes)
		g := &group{
			name: name, index: i, config: config, terms: s.policy.Terms[name], formerly: pool.NamesOf(config.FormerNames...),
			classes: s.groupClasses[first : first+len(s.classes)],
		}
		for class := range g.classes {
			g.classes[class] = groupClass{group: g, index: first + class, class: class}
		}
		s.groups, s.byName[name] = append(s.groups, g), g
		for _, former := range config.FormerNames {
			s.byName[former] = g
		}
	}
	for _, was := range s.last.Groups {
		if c := s.groupClass(was.Group, was.Class); c != nil {
			c.was = was
		}
	}
}

// groupClass returns nil if there is no such group, or no node of the class.
func (s *site) groupClass(name, class string) *groupClass {
	if g, i := s.byName[name], slices.Index(s.classes, class); g != nil && i >= 0 {
		return &g.classes[i]
	}
	return nil
}

func (s *site) addNodes() {
	s.nodes = make([]node, len(s.snapshot.Nodes))
	last, unknown := s.last.Nodes, &NodeState{}
	counts := make([]int, len(s.groupClasses))
	var owner *groupClass
	for i := range s.nodes {
		n := &s.nodes[i]
		n.Node, n.index, n.was = &s.snapshot.Nodes[i], i, unknown
		if i == 0 || n.Owner != s.nodes[i-1].Owner || n.Class != s.nodes[i-1].Class {
			owner = s.groupClass(n.Owner, n.Class)
		}
		for len(last) > 0 && last[0].Name != n.Name && last[0].Name < n.Name {
			last = last[1:]
		}
		if n.owner = owner; owner == nil {
			continue
		}
		if len(last) > 0 && last[0].Name == n.Name {
			if owner.group.isCalled(last[0].Owner) {
				n.was = &last[0]
			}
			last = last[1:]
		}
		if r, found := s.policy.Restrictions[n.Name]; found {
			n.restriction = new(r)
		}
		counts[owner.index]++
		if n.healthy = (n.Trouble == "" || n.Trouble == pool.Left) && !n.cordoned(); n.healthy {
			owner.healthy += n.Total.CPUs
		}
	}
	s.listNodes(counts)
}

// listNodes lists the nodes by group and class, given how many each has.
func (s *site) listNodes(counts []int) {
	s.owned = make([]*node, 0, len(s.nodes))
	for _, g := range s.groups {
		first := len(s.owned)
		for i := range g.classes {
			g.classes[i].nodes = s.owned[len(s.owned):]
			s.owned = s.owned[:len(s.owned)+counts[g.classes[i].index]]
		}
		g.nodes = s.owned[first:]
	}
	for i := range s.nodes {
		if n := &s.nodes[i]; n.owner != nil {
			n.owner.nodes = append(n.owner.nodes, n)
		}
	}
	for _, g := range s.groups {
		if len(g.config.Guarantee.Nodes) > 0 {
			// The config's loader has checked the patterns.
			named, _ := hostlist.Compile(g.config.Guarantee.Nodes)
			for _, n := range g.nodes {
				n.named = named.Match(n.Name)
			}
		}
	}
}

func (s *site) countRuns(n *node) {
	var g, owner *group
	if n.owner != nil {
		g, owner = n.owner.group, n.owner.group
	}
	for i := range n.Runs {
		run := &n.Runs[i]
		// Neighbouring runs are mostly of one group.
		if g == nil || run.Group != g.name {
			g = s.byName[run.Group]
		}
		s.countUse(g, owner, run.Size.CPUs)
		s.runsBrief = s.runsBrief || run.Limit != 0 && int64(run.Limit/time.Second) <= s.shortest
		switch {
		case run.Backfill:
			n.backfill += run.Size.CPUs
		case owner == nil:
		case g == owner:
			if n.own = n.own.Plus(run.Size); run.Limit == 0 {
				n.endless += run.Size.CPUs
			}
		default:
			n.guests, n.guestsEnd = n.guests.Plus(run.Size), max(n.guestsEnd, s.endOf(run, n))
			if run.Undeclared || run.Preemptible {
				n.reclaimable += run.Size.CPUs
			}
			if g != nil {
				g.classes[n.owner.class].borrowed += run.Size.CPUs
			}
		}
	}
	if n.healthy {
		n.owner.own += n.own.CPUs
	}
}

// endOf is when a run on a node must end, or, if it is a guest with no limit, can be reclaimed.
func (s *site) endOf(run *pool.Run, n *node) int64 {
	switch {
	case run.Limit != 0:
		return run.Start.Unix() + int64(run.Limit/time.Second)
	case (run.Undeclared || run.Preemptible) && n.isGuest(run):
		return run.Start.Unix() + s.loanPeriod(n.owner.group)
	}
	return never
}

// loanPeriod is the longest that a guest is safe on a group's lent cores.
func (s *site) loanPeriod(g *group) int64 {
	return min(s.longest, cmp.Or(int64(g.terms.LongestGuest/time.Second), never))
}

func (g *group) isCalled(name string) bool { return name == g.name || g.formerly.Has(name) }

// allNames is the group's name and its former ones, which jobs queued before a renaming still carry.
func (g *group) allNames() []string { return append([]string{g.name}, g.config.FormerNames...) }

func (g *group) healthy() (cores int) {
	for i := range g.classes {
		cores += g.classes[i].healthy
	}
	return cores
}

func (n *node) cordoned() bool { return n.restriction != nil && n.restriction.Mode != "" }

// usable reports whether jobs can start on the node. One that has just left is healthy for the division alone.
func (n *node) usable() bool { return n.healthy && n.Trouble == "" }

func (n *node) isGuest(run *pool.Run) bool {
	return !run.Backfill && !n.owner.group.isCalled(run.Group)
}

// step is the least number of cores by which the node can be split.
func (n *node) step() int {
	switch {
	case n.Older || n.Indivisible:
		return n.Total.CPUs
	case n.Static:
		return max(1, n.Widest.CPUs)
	case n.guestsNeedGPU() && n.WithoutGPU.CPUs == 0 && n.Total.CPUs%n.Total.GPUs == 0:
		// Cores with no GPU would be of no use to a guest.
		return n.Total.CPUs / n.Total.GPUs
	}
	return 1
}

func (n *node) roundUp(cores int) int {
	step := n.step()
	return min(n.Total.CPUs, (cores+step-1)/step*step)
}

func (n *node) guestsNeedGPU() bool { return n.Total.GPUs > 0 && !n.owner.group.config.AnyGuestOnGPUs }

// takes is what a job of some size takes of the node.
func (n *node) takes(size pool.Resources) pool.Resources {
	if n.Static {
		return n.Widest
	}
	return size
}

// freeAt is when, at the latest, the runs that count have ended so far that enough holds of what they leave.
func (s *site) freeAt(n *node, counts func(*pool.Run) bool, enough func(freed pool.Resources) bool) int64 {
	var at int64
	for freed := (pool.Resources{}); !enough(freed) && at != never; {
		next, then := int64(never), pool.Resources{}
		for i := range n.Runs {
			switch run := &n.Runs[i]; {
			case !counts(run):
			case s.endOf(run, n) == next:
				then = then.Plus(run.Size)
			case s.endOf(run, n) > at && s.endOf(run, n) < next:
				next, then = s.endOf(run, n), run.Size
			}
		}
		at, freed = next, freed.Plus(then)
	}
	return at
}
