package draft

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"groupshare/internal/format/hostlist"
	"groupshare/internal/htcondor"
)

// guess is an owner of a node, and what that rests on.
type guess struct{ group, why string }

// guesses holds each node's, the best first.
type guesses map[string][]guess

func (g guesses) add(node, group, why string) {
	if group != "" {
		g[node] = append(g[node], guess{group, why})
	}
}

func (g guesses) owner(node string) string {
	if len(g[node]) == 0 {
		return ""
	}
	return g[node][0].group
}

// guessOwners goes from what the pool enforces to what merely happened. It adds the groups and members that it finds.
func (s *site) guessOwners(survey Survey) guesses {
	found := guesses{}
	for _, node := range survey.Nodes {
		found.add(node.Name, groupName(node.Advertised.Owner), "groupshare gives them to this group already")
	}
	s.Attribute = s.ownerAttribute(survey.Words)
	labels := survey.Words[s.Attribute]
	for _, node := range slices.Sorted(maps.Keys(labels)) {
		if name := groupName(labels[node]); name != "" {
			s.named(name).Labels = append(s.named(name).Labels, strings.ToLower(labels[node]))
		}
	}
	s.guessByRules(found, survey, "START")
	for node, label := range labels {
		found.add(node, groupName(label), fmt.Sprintf("they have %s = %q", s.Attribute, label))
	}
	s.guessByRules(found, survey, "RANK")
	known := slices.Sorted(maps.Keys(s.groups))
	for _, node := range survey.Nodes {
		found.add(node.Name, namesake(node.Name, known), "their names begin with the group's")
	}
	s.guessByJobs(found, survey)
	if len(known) == 0 {
		for _, node := range survey.Nodes {
			found.add(node.Name, series(node.Name), "nothing but their names sets them apart")
		}
	}
	return found
}

// ownerAttribute chooses the attribute whose values most often are known groups, or else one whose name suggests it.
func (s *site) ownerAttribute(words map[string]map[string]string) (best string) {
	var most [2]int
	for _, attribute := range slices.Sorted(maps.Keys(words)) {
		if slices.Contains(notOwners, attribute) || strings.HasPrefix(attribute, "Gs") || strings.HasPrefix(attribute, "Remote") {
			continue
		}
		var score [2]int
		values := map[string]bool{}
		for _, value := range words[attribute] {
			if values[value] = true; s.groups[groupName(value)] != nil {
				score[0]++
			}
		}
		if htcondor.NamesGroups(attribute) {
			score[1] = len(words[attribute])
		} else if len(values) < 2 || 2*score[0] <= len(words[attribute]) {
			continue
		}
		if slices.Compare(score[:], most[:]) > 0 {
			best, most = attribute, score
		}
	}
	return best
}

// notOwners are HTCondor's own attributes that may look as if they named one.
var notOwners = []string{"Machine", "Name", "State", "AccountingGroup", "UidDomain", "FileSystemDomain", "AuthenticatedIdentity"}

// guessByRules gives a rule's nodes to the group that it names. Of several, it takes the one that the fewest other
// nodes name, since the others are probably let in everywhere.
func (s *site) guessByRules(found guesses, survey Survey, setting string) {
	candidates, spread := make([][]string, len(survey.Rules)), map[string]int{}
	for i, rule := range survey.Rules {
		if rule.Setting == setting {
			candidates[i] = s.favoured(rule, survey)
			for _, name := range candidates[i] {
				spread[name] += len(rule.Nodes)
			}
		}
	}
	for i, rule := range survey.Rules {
		if len(candidates[i]) == 0 {
			continue
		}
		owner := slices.MinFunc(candidates[i], func(a, b string) int { return spread[a] - spread[b] })
		if len(candidates[i]) > 1 && spread[owner] >= len(survey.Nodes) {
			owner = "" // every node lets the same groups in
		}
		for _, node := range rule.Nodes {
			found.add(node, owner, fmt.Sprintf("their %s has %s", setting, rule.Text))
		}
		if owner != "" {
			s.enrol(s.named(owner), rule)
		}
	}
}

// favoured lists the groups that a rule names. Users count for their group, and those who have none for one of their own.
func (s *site) favoured(rule Rule, survey Survey) (groups []string) {
	strangers := ""
	for _, c := range rule.Comparisons {
		switch top, _, _ := strings.Cut(c.Word, "."); {
		case c.Negated:
		case !c.User:
			groups = append(groups, groupName(top))
		case s.groupOf(c.Word) != "":
			groups = append(groups, s.groupOf(c.Word))
		default:
			strangers = cmp.Or(strangers, c.Word)
		}
	}
	if groups = slices.DeleteFunc(groups, func(name string) bool { return name == "" }); len(groups) == 0 && strangers != "" {
		node := rule.Nodes[0]
		name := cmp.Or(groupName(survey.Words[s.Attribute][node]), namesake(node, slices.Sorted(maps.Keys(s.groups))), ownSeries(rule, survey), groupName(strangers))
		groups = append(groups, name)
	}
	return slices.DeleteFunc(distinct(groups), func(name string) bool { return name == "" })
}

func distinct(names []string) (once []string) {
	for _, name := range names {
		if !slices.Contains(once, name) {
			once = append(once, name)
		}
	}
	return once
}

// ownSeries returns the letters that begin the names of a rule's nodes, if they begin no other's.
func ownSeries(rule Rule, survey Survey) string {
	name := series(rule.Nodes[0])
	for _, node := range survey.Nodes {
		if _, ruled := slices.BinarySearch(rule.Nodes, node.Name); ruled != (series(node.Name) == name) {
			return ""
		}
	}
	return name
}

// enrol gives a group the users and the accounting groups that its rule names.
func (s *site) enrol(g *group, rule Rule) {
	for _, c := range rule.Comparisons {
		switch top, _, _ := strings.Cut(c.Word, "."); {
		case c.Negated:
		case c.User && s.groupOf(c.Word) == "":
			s.join(g, c.Word, "the nodes' "+rule.Setting+" names them")
		case !c.User && groupName(top) == g.Name:
			s.owning(top)
		}
	}
}

const (
	// A node is a group's, and a user too, by nine in ten of at least five jobs.
	fewestJobs   = 5
	clearPercent = 90
)

// tally counts jobs by group.
type tally map[string]int

// most returns the group that clearly has most of the jobs, or "".
func (t tally) most() string {
	all := 0
	for _, jobs := range t {
		all += jobs
	}
	for name, jobs := range t {
		if all >= fewestJobs && 100*jobs >= clearPercent*all {
			return name
		}
	}
	return ""
}

func count(tallies map[string]tally, key, group string, jobs int) {
	if tallies[key] == nil {
		tallies[key] = tally{}
	}
	tallies[key][group] += jobs
}

// guessByJobs learns nothing from a group that fills the whole pool.
func (s *site) guessByJobs(found guesses, survey Survey) {
	byNode, everywhere := map[string]tally{}, tally{}
	for job, n := range survey.Jobs {
		if top, _, _ := strings.Cut(job.AccountingGroup, "."); job.Node != "" {
			group := cmp.Or(groupName(top), s.groupOf(job.User))
			count(byNode, job.Node, group, n)
			everywhere[group] += n
		}
	}
	for node, jobs := range byNode {
		if group := jobs.most(); group != everywhere.most() {
			found.add(node, group, "nearly all their recent jobs were the group's")
		}
	}
}

// guessMembers puts each user who is in no group into the one on whose nodes they run.
func (s *site) guessMembers(owners guesses, survey Survey) {
	byUser := map[string]tally{}
	for job, n := range survey.Jobs {
		if job.Node != "" {
			count(byUser, job.User, owners.owner(job.Node), n)
		}
	}
	for user, jobs := range byUser {
		if g := s.groups[jobs.most()]; g != nil && s.groupOf(user) == "" {
			s.join(g, user, "nearly all their recent jobs ran on the group's nodes")
		}
	}
}

// namesake returns the group with the longest name that begins the node's.
func namesake(node string, groups []string) (owner string) {
	for _, name := range groups {
		if strings.HasPrefix(node, name) && len(name) > len(owner) {
			owner = name
		}
	}
	return owner
}

// series returns the letters that begin a node's name, as "bws" for "bws001.example.org".
func series(node string) string {
	name := hostlist.Short(node)
	if i := strings.IndexAny(name, "0123456789"); i >= 0 {
		name = name[:i]
	}
	return groupName(strings.TrimRight(name, "-_"))
}
