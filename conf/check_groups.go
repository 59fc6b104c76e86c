package conf

import (
	"regexp"
	"strings"

	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/tomlfile"
)

const maxAccountLength = 128

var (
	// A user or Unix group is one word that no map file, ClassAd or command line reads as anything else.
	safeAccount         = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*$`)
	safeUnixGroup       = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@\\ -]*$`)
	safeAccountingGroup = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)
)

// IsAccount reports whether a name is one that a group's members may have.
func IsAccount(name string) bool {
	return len(name) <= maxAccountLength && safeAccount.MatchString(name)
}

func (c *checker) checkGroups() {
	names := c.config.GroupNames()
	// A job may name its group by any of these, so each must lead to one group only.
	taken := map[string]string{}
	for _, name := range names {
		taken[name] = "groups." + name
	}
	for _, name := range names {
		key, group := "groups."+name, c.config.Groups[name]
		c.checkName(key, name)
		for i, former := range group.FormerNames {
			c.checkName(tomlfile.Element(key+".former_names", i), former)
			c.checkOnce(taken, tomlfile.Element(key+".former_names", i), former)
		}
		c.checkGroup(key, group)
	}
	for _, name := range names {
		for i, theirs := range c.config.Groups[name].AccountingGroups {
			if c.config.Canonical(theirs) != name {
				c.checkOnce(taken, tomlfile.Element("groups."+name+".accounting_groups", i), strings.ToLower(theirs))
			}
		}
	}
	c.checkOwnership(names)
}

func (c *checker) checkGroup(key string, g *Group) {
	c.checkAddresses(key+".owners", g.Owners)
	c.checkEach(key+".members", g.Members, safeAccount, "a user's name: use letters, digits and _ . @ -, one user to each pair of quotes")
	c.checkEach(key+".unix_groups", g.UnixGroups, safeUnixGroup, "the name of a Unix group")
	c.checkEach(key+".accounting_groups", g.AccountingGroups, safeAccountingGroup, "an accounting group: use letters, digits, _ and -, with dots before subgroups")
	c.checkPercent(key+".ratio", g.Ratio)
	if g.DefaultTier != "" {
		c.checkTierName(key+".default_tier", g.DefaultTier)
	}
	for tier, limit := range g.Limits {
		c.checkTierName(key+".limits."+tier, tier)
		c.checkWholeSeconds(key+".limits."+tier, limit)
		if limit.Duration == 0 {
			c.fault(key+".limits."+tier, "must be longer than zero; for no limit, use a tier that has none")
		}
	}
	if g.Retired && len(g.Nodes) > 0 {
		c.fault(key+".nodes", "a retired group owns no nodes: give them to another group, or remove them")
	}
}

func (c *checker) checkEach(key string, values []string, safe *regexp.Regexp, what string) {
	for i, value := range values {
		if len(value) > maxAccountLength || !safe.MatchString(value) {
			c.fault(tomlfile.Element(key, i), "%.60q is not %s", value, what)
		}
	}
}

// checkOwnership finds the nodes that two groups claim, and guaranteed nodes that are not their group's.
func (c *checker) checkOwnership(groups []string) {
	var patterns, keys, owners []string
	total := 0
	for _, name := range groups {
		key, group := "groups."+name, c.config.Groups[name]
		for i, pattern := range group.Nodes {
			names, err := hostlist.Expand(pattern)
			if err != nil {
				c.fault(tomlfile.Element(key+".nodes", i), "%v", err)
				continue
			}
			if total += len(names); total > hostlist.MaxNames {
				c.fault(tomlfile.Element(key+".nodes", i), "the groups name more than %d nodes in all; use globs", hostlist.MaxNames)
				return
			}
			patterns, keys, owners = append(patterns, pattern), append(keys, tomlfile.Element(key+".nodes", i)), append(owners, name)
		}
		c.checkGuarantee(key, group)
	}
	all, err := hostlist.Compile(patterns)
	if err != nil {
		c.fault("groups", "among the groups' nodes, %v", err)
		return
	}
	reported := map[int]bool{}
	for o := range all.Overlaps(func(a, b int) bool { return owners[a] != owners[b] }) {
		rival, where := owners[o.First], c.file.Where(keys[o.First])
		switch {
		case reported[o.Second]:
		case hostlist.IsGlob(o.Name):
			c.fault(keys[o.Second], "a node could match both %q and %s's %q at %s", patterns[o.Second], rival, patterns[o.First], where)
		default:
			c.fault(keys[o.Second], "%s is also claimed by %s, in %q at %s", o.Name, rival, patterns[o.First], where)
		}
		reported[o.Second] = true
	}
}

func (c *checker) checkGuarantee(key string, g *Group) {
	named := g.Guarantee.Nodes
	if len(named) == 0 || c.checkPatterns(key+".guarantee", named) == nil {
		return
	}
	own, err := hostlist.Compile(g.Nodes)
	if err != nil || c.file.Unread(key+".nodes") || len(g.NodeLabels) > 0 {
		return
	}
	for i, pattern := range named {
		names, _ := hostlist.Expand(pattern)
		var foreign []string
		for _, name := range names {
			if !own.Meets(name) {
				foreign = append(foreign, name)
			}
		}
		if len(foreign) > 0 {
			c.fault(tomlfile.Element(key+".guarantee", i), "%.200s is not among the group's nodes", hostlist.Compress(foreign))
		}
	}
}
