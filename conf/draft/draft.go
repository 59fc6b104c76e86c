// Package draft writes a first config from what a live pool shows.
package draft

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"groupshare/internal/format/hostlist"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

// Survey is what was found in the pool.
type Survey struct {
	Nodes      []pool.Node
	Submitters []htcondor.Submitter
	// QuotaGroups is the site's own GROUP_NAMES.
	QuotaGroups []string
}

// site is the draft, before it is text.
type site struct {
	Groups []*group
	// Unowned and Ungrouped are what the admin has to place.
	Unowned   []string
	Ungrouped []string
	Classes   []class
}

type group struct {
	Name                     string
	Members, Accounts, Nodes []string
}

type class struct {
	Name                                                            string
	Nodes, MinGPUs, MinMemPerCore, MemPerCPU, MemPerGPU, CPUsPerGPU int
}

var (
	unsafeInName = regexp.MustCompile(`[^a-z0-9_-]+`)
	safeUser     = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$`)
	safeAccount  = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)
)

// groupName makes a group's name from an accounting group such as "group_BES", or returns "" if it cannot.
func groupName(account string) string {
	name := strings.TrimPrefix(strings.ToLower(account), "group_")
	name = strings.TrimLeft(unsafeInName.ReplaceAllString(name, "_"), "0123456789_-")
	if name == "veryshort" || name == "short" || name == "long" { // the default tiers
		return ""
	}
	return name[:min(len(name), 32)]
}

// series returns the letters that begin a node's name, as "bws" for "bws001.example.org".
func series(node string) string {
	name := hostlist.Short(node)
	if i := strings.IndexAny(name, "0123456789"); i >= 0 {
		name = name[:i]
	}
	return groupName(strings.TrimRight(name, "-_"))
}

func newSite(survey Survey) *site {
	s := &site{Classes: classesOf(survey.Nodes)}
	groups := map[string]*group{}
	named := func(name string) *group {
		if groups[name] == nil {
			groups[name] = &group{Name: name}
		}
		return groups[name]
	}
	// A dotted subgroup belongs to the group at the top of its tree.
	owning := func(account string) *group {
		top, _, _ := strings.Cut(account, ".")
		if groupName(top) == "" || !safeAccount.MatchString(top) {
			return nil
		}
		g := named(groupName(top))
		if !strings.EqualFold(top, g.Name) {
			g.Accounts = append(g.Accounts, strings.ToLower(top))
		}
		return g
	}
	for _, account := range survey.QuotaGroups {
		owning(account)
	}
	grouped := map[string]bool{}
	for _, submitter := range survey.Submitters {
		if g := owning(submitter.AccountingGroup); g != nil && safeUser.MatchString(submitter.User) {
			g.Members, grouped[submitter.User] = append(g.Members, submitter.User), true
		}
	}
	for _, submitter := range survey.Submitters {
		if !grouped[submitter.User] {
			s.Ungrouped = append(s.Ungrouped, submitter.User)
		}
	}

	// With no accounting groups to go by, each series of node names is taken for a group.
	known := slices.Sorted(maps.Keys(groups))
	nameable := nameableNodes(survey.Nodes)
	for _, node := range survey.Nodes {
		if owner := cmp.Or(groupName(node.Advertised.Owner), guessOwner(node.Name, known)); owner != "" && nameable[node.Name] {
			named(owner).Nodes = append(named(owner).Nodes, node.Name)
		} else {
			s.Unowned = append(s.Unowned, node.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		g := groups[name]
		g.Accounts = slices.DeleteFunc(g.Accounts, func(account string) bool { return groups[account] != nil }) // a name means its group
		g.Members, g.Accounts, g.Nodes = sortedSet(g.Members), sortedSet(g.Accounts), patterns(g.Nodes)
		s.Groups = append(s.Groups, g)
	}
	s.Ungrouped, s.Unowned = sortedSet(s.Ungrouped), patterns(s.Unowned)
	return s
}

// nameableNodes finds the nodes whose name, in a config, stands for them and no other.
func nameableNodes(nodes []pool.Node) map[string]bool {
	namesakes := map[string]int{}
	for i := range nodes {
		namesakes[hostlist.Short(nodes[i].Name)]++
	}
	nameable := map[string]bool{}
	for i := range nodes {
		name := nodes[i].Name
		names, _ := hostlist.Expand(name)
		// A name with no domain stands for that host in every domain.
		nameable[name] = slices.Equal(names, []string{name}) && !hostlist.IsGlob(name) && namesakes[name] < 2
	}
	return nameable
}

// guessOwner returns the group with the longest name that begins the node's.
func guessOwner(node string, groups []string) string {
	if len(groups) == 0 {
		return series(node)
	}
	owner := ""
	for _, name := range groups {
		if strings.HasPrefix(node, name) && len(name) > len(owner) {
			owner = name
		}
	}
	return owner
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// patterns abbreviates nodes, with one entry for each series.
func patterns(nodes []string) []string {
	bySeries := map[string][]string{}
	for _, node := range nodes {
		bySeries[series(node)] = append(bySeries[series(node)], node)
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(bySeries)) {
		list = append(list, hostlist.Compress(bySeries[name]))
	}
	return list
}

// classesOf takes a node with half as much memory again for each core as the usual one for a big-memory node.
// Each class bills by the shares of its leanest node.
func classesOf(nodes []pool.Node) []class {
	perCore := func(n *pool.Node) int { return max(1, n.Total.MemoryMB/max(1, n.Total.CPUs)) }
	var usual []int
	for i := range nodes {
		if nodes[i].Total.GPUs == 0 {
			usual = append(usual, perCore(&nodes[i]))
		}
	}
	slices.Sort(usual)
	gpu, big, cpu := class{Name: "gpu", MinGPUs: 1}, class{Name: "bigmem"}, class{Name: "cpu"}
	if len(usual) > 0 {
		big.MinMemPerCore = usual[(len(usual)-1)/2]*3/2 + 1
	}
	lower := func(share *int, to int) { *share = min(cmp.Or(*share, max(1, to)), max(1, to)) }
	for i := range nodes {
		n, c := &nodes[i], &cpu
		if n.Total.GPUs > 0 {
			c = &gpu
			lower(&c.MemPerGPU, n.Total.MemoryMB/n.Total.GPUs)
			lower(&c.CPUsPerGPU, n.Total.CPUs/n.Total.GPUs)
		} else if perCore(n) >= big.MinMemPerCore {
			c = &big
		}
		c.Nodes++
		lower(&c.MemPerCPU, perCore(n))
	}
	return slices.DeleteFunc([]class{gpu, big, cpu}, func(c class) bool { return c.Nodes == 0 && c.Name != "cpu" })
}
