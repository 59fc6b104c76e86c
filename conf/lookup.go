package conf

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a node or a container may have no zone files

	"github.com/robfig/cron/v3"

	"groupshare/internal/format/hostlist"
	"groupshare/internal/pool"
)

// index holds what the look-ups derive from a config.
type index struct {
	nodes   *hostlist.Matcher
	owners  []string            // for each pattern of nodes
	labels  map[string]string   // the group of each label, in lower case
	classes []*hostlist.Matcher // nil for a class that names no nodes
	scores  []*hostlist.Matcher
	zone    *time.Location
}

// newIndex leaves out what does not compile: the checks report that.
func newIndex(c *Config) *index {
	x := &index{zone: time.Local, labels: map[string]string{}, classes: make([]*hostlist.Matcher, len(c.Classes)), scores: scoreMatchers(c.Scores)}
	var patterns []string
	for _, name := range c.GroupNames() {
		for _, pattern := range c.Groups[name].Nodes {
			patterns, x.owners = append(patterns, pattern), append(x.owners, name)
		}
		for _, label := range c.Groups[name].NodeLabels {
			x.labels[strings.ToLower(label)] = name
		}
	}
	x.nodes, _ = hostlist.Compile(patterns)
	for i, class := range c.Classes {
		if len(class.Nodes) > 0 {
			x.classes[i], _ = hostlist.Compile(class.Nodes)
		}
	}
	if zone, err := time.LoadLocation(c.Site.TimeZone); err == nil && c.Site.TimeZone != "" {
		x.zone = zone
	}
	return x
}

// OwnerOf returns the group that owns a node, by its name or else by its label, or "" if none does.
func (c *Config) OwnerOf(node string) string {
	if i, found := c.index.nodes.Find(node); found {
		return c.index.owners[i]
	}
	return c.GroupOfLabel(c.labels[strings.ToLower(node)])
}

// ClassOf returns the first class that suits a node. It is never nil: the last class suits every node.
func (c *Config) ClassOf(node string, total pool.Resources) *Class {
	for i := range len(c.Classes) - 1 {
		class := &c.Classes[i]
		if total.GPUs >= class.MinGPUs && total.MemoryMB/max(total.CPUs, 1) >= class.MinMemPerCore &&
			(len(class.Nodes) == 0 || c.index.classes[i].Match(node)) {
			return class
		}
	}
	return &c.Classes[len(c.Classes)-1]
}

// Shares returns the shares by which the class's nodes are billed.
func (c *Class) Shares() pool.Shares {
	return pool.Shares{MemPerCPU: c.MemPerCPU, MemPerGPU: c.MemPerGPU, CPUsPerGPU: c.CPUsPerGPU}
}

// Canonical returns the present name of a group, given that or a former name in any case.
// Any other name comes back unchanged.
func (c *Config) Canonical(group string) string {
	if group == "" || c.Groups[group] != nil {
		return group
	}
	lower := strings.ToLower(group)
	for name, g := range c.Groups {
		if name == lower || slices.Contains(g.FormerNames, lower) {
			return name
		}
	}
	return group
}

// FindGroup is Canonical for a name that must be a group's. The error lists the groups.
func (c *Config) FindGroup(name string) (string, error) {
	if present := c.Canonical(name); c.Groups[present] != nil {
		return present, nil
	}
	return "", fmt.Errorf("there is no group %q; the groups are %s", name, strings.Join(c.GroupNames(), ", "))
}

// FindClass returns the name of a class, given in any case. The error lists the classes.
func (c *Config) FindClass(name string) (string, error) {
	var names []string
	for i := range c.Classes {
		if names = append(names, c.Classes[i].Name); strings.EqualFold(names[i], name) {
			return names[i], nil
		}
	}
	return "", fmt.Errorf("there is no class %.60q; the classes are %s", name, strings.Join(names, ", "))
}

// Canonicals is Canonical with a memory, for the runs of a whole pool. It is not safe for concurrent use.
func (c *Config) Canonicals() func(string) string {
	known := map[string]string{}
	return func(group string) string {
		name, ok := known[group]
		if !ok {
			name = c.Canonical(group)
			known[group] = name
		}
		return name
	}
}

// Limit returns the longest that a group's jobs of a tier may run. It is zero for no limit, and for an unknown tier.
func (c *Config) Limit(group, tier string) time.Duration {
	if g := c.Groups[c.Canonical(group)]; g != nil {
		if limit, set := g.Limits[tier]; set {
			return limit.Duration
		}
	}
	for _, t := range c.Tiers {
		if t.Name == tier {
			return t.Limit.Duration
		}
	}
	return 0
}

// GroupNames returns the names of the groups, retired ones too, sorted.
func (c *Config) GroupNames() []string { return slices.Sorted(maps.Keys(c.Groups)) }

// Location returns the site's time zone.
func (c *Config) Location() *time.Location { return c.index.zone }

// HasUsers reports whether anybody could submit a job as the group.
func (c *Config) HasUsers(group string) bool {
	g := c.Groups[group]
	routed := slices.ContainsFunc(c.Jobs.Rules, func(r JobRule) bool { return r.Group == group })
	return g != nil && !g.Retired && (len(g.Members) > 0 || len(g.UnixGroups) > 0 || routed)
}

// Next returns when one of the config's schedules is next due after a time. It is zero for an empty schedule.
func (c *Config) Next(schedule string, after time.Time) time.Time {
	parsed, err := cron.ParseStandard(schedule)
	if err != nil { // the checks have refused any other fault
		return time.Time{}
	}
	return parsed.Next(after.In(c.Location()))
}

// LongestLimit is the longest limit that any group's job can have, in a tier that has one.
func (c *Config) LongestLimit() (longest time.Duration) {
	for _, tier := range c.Tiers {
		if tier.Limit.Duration == 0 {
			continue
		}
		longest = max(longest, tier.Limit.Duration)
		for _, g := range c.Groups {
			longest = max(longest, g.Limits[tier.Name].Duration)
		}
	}
	return longest
}
