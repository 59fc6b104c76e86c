// Package admission finds the nodes whose own START keeps guests out, whatever their directive says.
package admission

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/internal/htcondor"
)

// stranger stands for the users that we cannot name.
const stranger = "groupshare-probe"

// Probes makes up a job for each user of each group, under each name that the group has as an accounting group and
// under none. The last is that of a user in no group.
func Probes(config *conf.Config, members map[string][]string) (probes []htcondor.Probe) {
	for _, name := range config.GroupNames() {
		if !config.HasUsers(name) {
			continue
		}
		users, tier := members[name], config.Tiers[0].Name
		if len(users) == 0 {
			users = []string{stranger + "-" + name}
		}
		for _, account := range append([]string{"", name}, config.Groups[name].AccountingGroups...) {
			for _, user := range users {
				login, _, _ := strings.Cut(user, "@")
				probes = append(probes, htcondor.Probe{Group: name, User: login, Account: account, Tier: tier, Limit: min(time.Hour, config.Limit(name, tier))})
			}
		}
	}
	return append(probes, htcondor.Probe{User: stranger})
}

// Verdict is what a node's own START says to ordinary jobs.
type Verdict struct {
	// Guests is the clause that refuses every guest, if one does. Otherwise Some is one that refuses those of the groups in Refused.
	Guests, Some string
	Refused      string
	// Owner is a clause that refuses all of the owner's jobs.
	Owner string
	// Unsure is a clause that cannot be judged, since it needs attributes that only the site's real jobs may have.
	Unsure string
	// Exceptions says that the clause in Guests may admit a guest that has such attributes.
	Exceptions bool
}

// Judge gives the verdict on each owned node. Of a node's kinds of slot, the most open counts.
func Judge(config *conf.Config, members map[string][]string, a *htcondor.Admission) map[string]Verdict {
	verdicts := map[string]Verdict{}
	for i := range a.Kinds {
		byOwner := map[string]Verdict{}
		for _, node := range a.Kinds[i].Nodes {
			owner := config.OwnerOf(node)
			if owner == "" {
				continue
			}
			v, judged := byOwner[owner]
			if !judged {
				v = judgeKind(config, owner, members[owner], a.Probes, &a.Kinds[i])
				byOwner[owner] = v
			}
			if other, seen := verdicts[node]; !seen || v.openness() > other.openness() {
				verdicts[node] = v
			}
		}
	}
	return verdicts
}

func (v Verdict) openness() int {
	return slices.IndexFunc([]string{v.Guests, v.Owner, v.Some, v.Unsure, "open"}, func(clause string) bool { return clause != "" })
}

func judgeKind(config *conf.Config, owner string, members []string, probes []htcondor.Probe, kind *htcondor.SlotKind) (v Verdict) {
	own, guests := sortProbes(owner, members, probes)
	holdsForSome := func(clause int, some []int) bool {
		return slices.ContainsFunc(some, func(probe int) bool { return kind.Refusals(probe, func(c int) bool { return c == clause }) == nil })
	}
	// A clause that wants an attribute which the site may add to every job counts only if it is seen to favour the owner.
	sure, counts := make([]bool, len(kind.Start)), make([]bool, len(kind.Start))
	for i, clause := range kind.Start {
		sure[i] = len(clause.Unknown) == 0
		counts[i] = sure[i] || holdsForSome(i, own) || Mentions(config, owner, members, clause)
		if !counts[i] && !holdsForSome(i, slices.Concat(slices.Collect(maps.Values(guests))...)) {
			v.Unsure = cmp.Or(v.Unsure, clause.Text)
		}
	}
	if clause := refusal(kind, own, sure); clause != nil {
		v.Owner = clause.Text
	}
	var refused []string
	var first *htcondor.Clause
	for _, group := range slices.Sorted(maps.Keys(guests)) {
		if clause := refusal(kind, guests[group], counts); clause != nil {
			refused, first = append(refused, group), cmp.Or(first, clause)
		}
	}
	switch {
	case first == nil:
	case len(refused) == len(guests):
		v.Guests, v.Exceptions = first.Text, len(first.Unknown) > 0
	default:
		v.Some, v.Refused = first.Text, strings.Join(refused, ", ")
	}
	return v
}

// sortProbes returns the owner's probes, and those of each group of guests. A user who is the owner's too proves
// nothing as a guest. The user in no group is a guest only while no other group is enrolled.
func sortProbes(owner string, members []string, probes []htcondor.Probe) (own []int, guests map[string][]int) {
	guests = map[string][]int{}
	for i, p := range probes {
		switch {
		case p.Group == owner:
			own = append(own, i)
		case !slices.Contains(members, p.User) && (p.Group != "" || len(guests) == 0):
			guests[p.Group] = append(guests[p.Group], i)
		}
	}
	return own, guests
}

// refusal returns a clause that counts and refuses one of the probes, unless some probe is admitted.
func refusal(kind *htcondor.SlotKind, probes []int, counts []bool) (clause *htcondor.Clause) {
	for _, probe := range probes {
		refusing := kind.Refusals(probe, func(c int) bool { return counts[c] })
		if len(refusing) == 0 {
			return nil
		}
		clause = cmp.Or(clause, &kind.Start[refusing[0]])
	}
	return clause
}

// Mentions reports whether a clause looks for a group, by any of its names, or for one of its members.
func Mentions(config *conf.Config, name string, members []string, clause htcondor.Clause) bool {
	group := config.Groups[name]
	names := slices.Concat([]string{name, "group_" + name}, group.FormerNames, group.AccountingGroups, group.NodeLabels)
	return slices.ContainsFunc(clause.Comparisons, func(c htcondor.Comparison) bool {
		if c.User {
			return slices.Contains(members, c.Word)
		}
		return slices.ContainsFunc(names, func(name string) bool {
			return strings.HasPrefix(strings.ToLower(c.Word)+".", strings.ToLower(name)+".")
		})
	})
}
