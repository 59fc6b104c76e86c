// Package draft writes a first config from what a live pool shows.
package draft

import (
	"cmp"
	"fmt"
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
	Nodes []pool.Node
	Rules []Rule
	// Words holds the nodes' attributes that could name a group, by attribute and node.
	Words map[string]map[string]string
	// Jobs counts the queued and the recent ones.
	Jobs map[htcondor.Submitter]int
	// QuotaGroups is the site's own GROUP_NAMES.
	QuotaGroups []htcondor.QuotaGroup
}

// site is the draft, before it is text.
type site struct {
	Groups []*group
	// Unowned and Ungrouped are what the admin has to place.
	Unowned   []string
	Ungrouped []string
	Classes   []class
	// Attribute is that by which the nodes name their owner, if they do.
	Attribute string
	Rules     []Rule

	groups map[string]*group
	// firstGroup holds, for each user who has any, the group with the first name.
	firstGroup map[string]string
}

type group struct {
	Name                             string
	Members, Accounts, Nodes, Labels []string
	// WhyNodes and WhyMembers list them by what the guess rests on.
	WhyNodes, WhyMembers map[string][]string
	Cores                int
	Quota                string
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

func newSite(survey Survey) *site {
	s := &site{Classes: classesOf(survey.Nodes), Rules: survey.Rules, groups: map[string]*group{}, firstGroup: map[string]string{}}
	for _, quota := range survey.QuotaGroups {
		if g := s.owning(quota.Name); g != nil && !strings.Contains(quota.Name, ".") {
			g.Quota = quota.Quota
		}
	}
	for job := range survey.Jobs {
		if g := s.owning(job.AccountingGroup); g != nil {
			s.join(g, job.User, "they submit under its accounting group")
		}
	}
	owners := s.guessOwners(survey)
	s.addNodes(survey.Nodes, owners)
	s.guessMembers(owners, survey)
	for job := range survey.Jobs {
		if s.groupOf(job.User) == "" {
			s.Ungrouped = append(s.Ungrouped, job.User)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.groups)) {
		g := s.groups[name]
		g.Accounts = slices.DeleteFunc(g.Accounts, func(account string) bool { return s.groups[strings.ToLower(account)] != nil }) // a name means its group
		g.Accounts = slices.CompactFunc(slices.SortedFunc(slices.Values(g.Accounts), byLowerCase), strings.EqualFold)
		g.Members, g.Labels, g.Nodes = sortedSet(g.Members), sortedSet(g.Labels), patterns(g.Nodes)
		s.Groups = append(s.Groups, g)
	}
	s.Ungrouped, s.Unowned = sortedSet(s.Ungrouped), patterns(s.Unowned)
	return s
}

func byLowerCase(a, b string) int {
	return cmp.Or(cmp.Compare(strings.ToLower(a), strings.ToLower(b)), cmp.Compare(a, b))
}

func (s *site) named(name string) *group {
	if s.groups[name] == nil {
		s.groups[name] = &group{Name: name, WhyNodes: map[string][]string{}, WhyMembers: map[string][]string{}}
	}
	return s.groups[name]
}

// owning returns the group of an accounting group, or nil. A dotted subgroup belongs to the group at the top of its tree.
func (s *site) owning(account string) *group {
	top, _, _ := strings.Cut(account, ".")
	if groupName(top) == "" || !safeAccount.MatchString(top) {
		return nil
	}
	g := s.named(groupName(top))
	if !slices.Contains(g.Accounts, top) {
		g.Accounts = append(g.Accounts, top)
	}
	return g
}

func (s *site) join(g *group, user, why string) {
	if safeUser.MatchString(user) && !slices.Contains(g.Members, user) {
		g.Members, g.WhyMembers[why] = append(g.Members, user), append(g.WhyMembers[why], user)
		s.firstGroup[user] = min(cmp.Or(s.firstGroup[user], g.Name), g.Name)
	}
}

func (s *site) groupOf(user string) string { return s.firstGroup[user] }

func (s *site) addNodes(nodes []pool.Node, owners guesses) {
	nameable := nameableNodes(nodes)
	for _, node := range nodes {
		if owners.owner(node.Name) == "" || !nameable[node.Name] {
			s.Unowned = append(s.Unowned, node.Name)
			continue
		}
		best := owners[node.Name][0]
		g, why := s.named(best.group), best.why
		if rival := slices.IndexFunc(owners[node.Name], func(other guess) bool { return other.group != best.group }); rival >= 0 {
			why += fmt.Sprintf(". CHECK: they could be %s's, since %s", owners[node.Name][rival].group, owners[node.Name][rival].why)
		}
		g.Nodes, g.WhyNodes[why], g.Cores = append(g.Nodes, node.Name), append(g.WhyNodes[why], node.Name), g.Cores+node.Total.CPUs
	}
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
