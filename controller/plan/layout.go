package plan

import (
	"maps"
	"slices"

	"groupshare/conf"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/pool"
)

// layout is who owns what. It lasts as long as the config and the list of nodes do.
type layout struct {
	config *conf.Config
	// nodes is in the snapshot's order, and groups is sorted by name.
	nodes   []node
	groups  []*group
	byName  map[string]*group
	classes []string
	// estates has one entry for each group and class, by group and then by class.
	estates            []*estate
	managed, unmanaged []*node
	// longest and shortest are the limits, in seconds, of the longest guest and of the shortest tier.
	longest, shortest int64
	// unlimited is the tier with no limit, if there is one.
	unlimited string
	// longerThan lists, for each tier, those that are served after it.
	longerThan []pool.Names
}

// group is one group of the config.
type group struct {
	name     string
	place    int
	config   *conf.Group
	formerly pool.Names
	nodes    []*node
	// estates is indexed by class.
	estates []estate

	terms       Terms
	batches     []*batch
	usage       pool.Usage
	roomPaused  bool
	turnReasons []turnReason
}

// estate is a group's nodes of one class, which may be none. Guarantee and ratio hold within it.
type estate struct {
	group *group
	class int
	nodes []*node
	named int
	census
}

func (g *group) isCalled(name string) bool { return name == g.name || g.formerly.Has(name) }

// allNames is the group's name and its former ones, which jobs queued before a renaming still carry.
func (g *group) allNames() []string { return append([]string{g.name}, g.config.FormerNames...) }

// groupCalled finds a group by its present name or a former one. It returns nil if there is none.
func (l *layout) groupCalled(name string) *group {
	if name == "" {
		return nil
	}
	return l.byName[name]
}

// estateIn returns nil if the pool has no node of the class.
func (l *layout) estateIn(g *group, class string) *estate {
	if i := slices.Index(l.classes, class); i >= 0 {
		return &g.estates[i]
	}
	return nil
}

// tierRank is a tier's place in the order of service. An unknown tier goes last.
func (l *layout) tierRank(name string) int {
	for i := range l.config.Tiers {
		if l.config.Tiers[i].Name == name {
			return i
		}
	}
	return len(l.config.Tiers)
}

// arrange points the layout at the snapshot's nodes, building it anew unless it still fits.
func (l *layout) arrange(snapshot *pool.Snapshot, config *conf.Config) {
	if l.config == config && l.adopt(snapshot.Nodes) {
		return
	}
	*l = layout{config: config, byName: make(map[string]*group, len(config.Groups))}
	l.readTiers()
	for i := range snapshot.Nodes {
		if n := &snapshot.Nodes[i]; n.Owner != "" && !slices.Contains(l.classes, n.Class) {
			l.classes = append(l.classes, n.Class)
		}
	}
	slices.Sort(l.classes)
	for _, name := range slices.Sorted(maps.Keys(config.Groups)) {
		l.addGroup(name, config.Groups[name])
	}
	l.addNodes(snapshot.Nodes)
	for _, g := range l.groups {
		g.markNamed()
	}
}

func (l *layout) adopt(nodes []pool.Node) bool {
	if len(nodes) != len(l.nodes) {
		return false
	}
	for i := range nodes {
		n, fresh := &l.nodes[i], &nodes[i]
		if e := n.estate; n.name != fresh.Name || e == nil && fresh.Owner != "" ||
			e != nil && (e.group.name != fresh.Owner || l.classes[e.class] != fresh.Class) {
			return false
		}
		n.Node = fresh
	}
	return true
}

func (l *layout) readTiers() {
	var names []string
	for _, tier := range l.config.Tiers {
		names = append(names, tier.Name)
		limit := seconds(tier.Limit)
		l.longest = max(l.longest, limit)
		if limit == 0 {
			l.unlimited = tier.Name
		}
		if limit > 0 && (l.shortest == 0 || limit < l.shortest) {
			l.shortest = limit
		}
	}
	for i := range names {
		l.longerThan = append(l.longerThan, pool.NamesOf(names[i+1:]...))
	}
}

func (l *layout) addGroup(name string, config *conf.Group) {
	g := &group{name: name, place: len(l.groups), config: config, formerly: pool.NamesOf(config.FormerNames...)}
	g.estates = make([]estate, len(l.classes))
	for class := range g.estates {
		g.estates[class] = estate{group: g, class: class}
		l.estates = append(l.estates, &g.estates[class])
	}
	l.groups = append(l.groups, g)
	l.byName[name] = g
	for _, former := range config.FormerNames {
		l.byName[former] = g
	}
	for tier, limit := range config.Limits {
		if tier != l.unlimited {
			l.longest = max(l.longest, seconds(limit))
		}
	}
}

// addNodes gives each node to its estate. It takes each run of neighbours with one owner and class at once.
func (l *layout) addNodes(fresh []pool.Node) {
	l.nodes = make([]node, len(fresh))
	all := make([]*node, len(fresh))
	l.managed = make([]*node, 0, len(fresh))
	for start, end := 0, 0; start < len(fresh); start = end {
		owner, class := fresh[start].Owner, fresh[start].Class
		var e *estate
		if g := l.groupCalled(owner); g != nil {
			e = l.estateIn(g, class)
		}
		for ; end < len(fresh) && fresh[end].Owner == owner && fresh[end].Class == class; end++ {
			n := &l.nodes[end]
			n.Node, n.name, n.index, n.estate, all[end] = &fresh[end], fresh[end].Name, end, e, n
		}
		run := all[start:end]
		if e == nil {
			l.unmanaged = append(l.unmanaged, run...)
			continue
		}
		e.nodes, e.group.nodes, l.managed = append(e.nodes, run...), append(e.group.nodes, run...), append(l.managed, run...)
	}
}

// markNamed finds the nodes that the group's guarantee names.
func (g *group) markNamed() {
	if len(g.config.Guarantee.Nodes) == 0 {
		return
	}
	// The config's loader has checked the patterns.
	named, _ := hostlist.Compile(g.config.Guarantee.Nodes)
	for _, n := range g.nodes {
		if n.named = named.Match(n.Name); n.named {
			n.estate.named++
		}
	}
}
