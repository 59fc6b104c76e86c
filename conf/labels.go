package conf

import (
	"regexp"
	"strings"

	"groupshare/internal/format/tomlfile"
)

var safeLabel = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// IsLabel reports whether a config can hold a value of site.owner_attribute. Any other value counts as none.
func IsLabel(value string) bool {
	return len(value) <= maxAccountLength && safeLabel.MatchString(value)
}

func (c *checker) checkLabels() {
	switch attribute := c.config.Site.OwnerAttribute; {
	case attribute == "":
	case !safeAttribute.MatchString(attribute):
		c.fault("site.owner_attribute", `%.60q is not the name of an attribute, such as "Experiment"`, attribute)
	case strings.EqualFold(attribute, "GsOwner"):
		c.fault("site.owner_attribute", "groupshare itself sets GsOwner: choose an attribute that the node's own config sets")
	}
	taken := map[string]string{}
	for _, name := range c.config.GroupNames() {
		key, group := "groups."+name+".node_labels", c.config.Groups[name]
		c.checkEach(key, group.NodeLabels, safeLabel, "a label: use letters, digits and _ . -")
		for i, label := range group.NodeLabels {
			c.checkOnce(taken, tomlfile.Element(key, i), strings.ToLower(label))
		}
		switch {
		case len(group.NodeLabels) == 0:
		case c.config.Site.OwnerAttribute == "":
			c.fault(key, "set site.owner_attribute to the attribute of a node's ad that holds its label")
		case group.Retired:
			c.fault(key, "a retired group owns no nodes: give them to another group, or remove them")
		}
	}
}

// OwnsNodes reports whether the config gives the group nodes, by name or by label.
func (g *Group) OwnsNodes() bool { return len(g.Nodes)+len(g.NodeLabels) > 0 }

// GroupOfLabel returns the group that has a label among its node_labels, or "".
func (c *Config) GroupOfLabel(label string) string { return c.index.labels[strings.ToLower(label)] }

// Names reports whether a group lists a node in its nodes. That node's label does not count.
func (c *Config) Names(node string) bool { return c.index.nodes.Match(node) }

// WithLabels returns the config for a pool whose nodes, by their names in lower case, have these labels.
// The caller must not alter them afterwards.
func (c *Config) WithLabels(labels map[string]string) *Config {
	labelled := *c
	labelled.labels = labels
	return &labelled
}
