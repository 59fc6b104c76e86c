package conf

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"groupshare/internal/format/when"
)

// mapFile holds every table, so that a schedd never reads half of a change.
const mapFile = "groupshare.map"

// SiteFacts is what the map files need to know beside the config.
type SiteFacts struct {
	// Members lists each group's users, with those of its Unix groups.
	Members map[string][]string
	// DefaultGroups gives, for each of those users, the group of the jobs that name none. Left out, it is the first by name.
	DefaultGroups map[string]string
	// Reserves tells the groups that have a node which is, or can become, reserved for them.
	Reserves map[string]bool
	// NegotiatorGroups is GROUP_NAMES as the negotiator has it. A job's AccountingGroup
	// gains its tier only where the negotiator has a group for that.
	NegotiatorGroups []string
}

// MapFiles returns, by name, the files that an access point's agent keeps in its directory
// for the job transform of CondorConfig("access").
func (c *Config) MapFiles(facts SiteFacts) map[string]string {
	m := &mapWriter{Config: c}
	m.text.WriteString("# Written by groupshare, which overwrites any change. Each line is: table, key, value.\n")
	m.put("site", "enforce", strconv.FormatBool(c.Site.Enforce))
	m.put("site", "at_limit", c.Jobs.AtLimit)
	for _, tier := range c.Tiers {
		m.put("tier", tier.Name, tier.Name)
	}
	m.putMembers(facts)
	for _, name := range c.GroupNames() {
		m.putGroup(name, facts.Reserves[name])
	}
	tree := c.splitTree(facts.NegotiatorGroups)
	m.putAccounts(tree)
	m.putRules()
	if c.HTCondor.OrderTiers {
		m.putOrder(tree)
	}
	return map[string]string{mapFile: m.text.String()}
}

type mapWriter struct {
	*Config
	text strings.Builder
}

var keyEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (m *mapWriter) put(table, key, value string) {
	if value != "" {
		fmt.Fprintf(&m.text, "%s \"%s\" \"%s\"\n", table, keyEscaper.Replace(key), value)
	}
}

// putPattern adds a line whose key is a regular expression. The first that matches applies.
func (m *mapWriter) putPattern(table, pattern, value string) {
	fmt.Fprintf(&m.text, "%s /%s/ %s\n", table, strings.NewReplacer(`\\`, `\x5c`, `/`, `\/`).Replace(pattern), value)
}

func (m *mapWriter) putMembers(facts SiteFacts) {
	groupsOf := map[string][]string{}
	for _, name := range m.GroupNames() {
		for _, user := range facts.Members[name] {
			if !m.Groups[name].Retired && user != "" && !strings.ContainsFunc(user, unicode.IsControl) {
				groupsOf[user] = append(groupsOf[user], name)
			}
		}
	}
	for _, user := range slices.Sorted(maps.Keys(groupsOf)) {
		m.put("member", user, strings.Join(slices.Compact(groupsOf[user]), ","))
		// A name with a domain also has the groups of the name without.
		if group := facts.DefaultGroups[user]; group != groupsOf[user][0] || strings.Contains(user, "@") {
			m.put("default", user, group)
		}
	}
}

func (m *mapWriter) putGroup(name string, reserves bool) {
	group := m.Groups[name]
	for _, each := range append([]string{name}, group.FormerNames...) {
		m.put("group", each, name)
	}
	if group.Retired {
		m.put("retired", name, "true")
		return
	}
	m.put("default_tier", name, m.DefaultTier(name))
	var offers []string
	for _, tier := range m.Tiers {
		limit := m.Limit(name, tier.Name)
		m.put("limit", name+"."+tier.Name, strconv.FormatInt(int64(limit/time.Second), 10))
		switch {
		case tier.Limit.Duration == 0 && !reserves:
			m.put("closed", name+"."+tier.Name, "true")
		case limit == 0:
			offers = append(offers, tier.Name+" (no limit)")
		default:
			offers = append(offers, tier.Name+" ("+when.FormatDuration(limit)+")")
		}
	}
	m.put("tiers", name, strings.Join(offers, ", "))
}

// The values of the table "account" that are not groups.
const (
	commonAccount = "+common"
	quotaAccount  = "+quota"
)

// putAccounts says whose each accounting group is. The most specific name wins.
func (m *mapWriter) putAccounts(tree quotaTree) {
	owners := map[string]string{}
	for _, name := range m.Jobs.CommonAccountingGroups {
		owners[strings.ToLower(name)] = commonAccount
	}
	for name, group := range m.Groups {
		for _, account := range slices.Concat([]string{name}, group.FormerNames, group.AccountingGroups) {
			owners[strings.ToLower(account)] = name
		}
	}
	put := func(account, owner string) {
		m.putPattern("account", `(?i)^`+m.optionalTier()+regexp.QuoteMeta(account)+`(\.|$)`, owner)
	}
	for _, account := range longestFirst(slices.Collect(maps.Keys(owners))) {
		put(account, owners[account])
	}
	for _, account := range tree.own {
		put(account, quotaAccount)
	}
}

func (m *mapWriter) putRules() {
	glob := func(pattern string) string {
		return strings.NewReplacer(`\\`, `\\`, `\*`, `[^|]*`, `\?`, `[^|]`).Replace(regexp.QuoteMeta(cmp.Or(pattern, "*")))
	}
	for i, rule := range m.Jobs.Rules {
		number := strconv.Itoa(i + 1)
		for _, account := range rule.Accounts {
			m.putPattern("rule", fmt.Sprintf(`^%s\|(?i:%s)\|(?i:%s)\|%s$`, glob(account), glob(rule.AcctGroup), glob(rule.VO), glob(rule.TokenIssuer)), number)
		}
		m.put("rule_group", number, m.Canonical(rule.Group))
		m.put("rule_tier", number, rule.Tier)
	}
}

// putOrder maps TIER:ACCOUNTINGGROUP to the job's new AccountingGroup. A job that has none asks for TIER::GROUP.USER.
func (m *mapWriter) putOrder(tree quotaTree) {
	if tree.ordered[""] {
		m.putPattern("order", `^([^:]+)::?`+m.optionalTier()+`(.+)$`, `\1.\2`)
	}
	for _, name := range tree.own {
		within := `(?i)^([^:]+):(` + regexp.QuoteMeta(name) + `)\.`
		if tree.ordered[strings.ToLower(name)] {
			m.putPattern("order", within+m.optionalTier()+`(.+)$`, `\2.\1.\3`)
		} else {
			// This keeps the line of a parent from taking the job out of its subgroup.
			m.putPattern("order", within+`(.+)$`, `\2.\3`)
		}
	}
}

// quotaTree is the negotiator's groups, told apart.
type quotaTree struct {
	// own lists the site's groups, the longest name first.
	own []string
	// ordered has, in lower case, the groups that our config gave a subgroup for each tier; "" is the top.
	ordered map[string]bool
}

// splitTree does not go by a tier's name alone, since a site may have a "cms.long" of its own.
func (c *Config) splitTree(groups []string) quotaTree {
	tree := quotaTree{ordered: map[string]bool{}}
	tree.own = slices.DeleteFunc(slices.Clone(groups), func(name string) bool { return !safeAccountingGroup.MatchString(name) })
	parents := c.HTCondor.QuotaGroups
	if len(groups) == len(c.Tiers) {
		parents = []string{""}
	}
	for _, parent := range parents {
		var ours []string
		for _, tier := range c.Tiers {
			if name := strings.TrimPrefix(parent+"."+tier.Name, "."); slices.Contains(groups, name) {
				ours = append(ours, name)
			}
		}
		if len(ours) == len(c.Tiers) {
			tree.ordered[strings.ToLower(parent)] = true
			tree.own = slices.DeleteFunc(tree.own, func(name string) bool { return slices.Contains(ours, name) })
		}
	}
	tree.own = longestFirst(tree.own)
	return tree
}

// optionalTier matches the tier that an earlier pass put into an AccountingGroup, as when a job is routed.
func (m *mapWriter) optionalTier() string {
	var names []string
	for _, tier := range m.Tiers {
		names = append(names, tier.Name)
	}
	return `(?:(?:` + strings.Join(names, "|") + `)\.)?`
}

func longestFirst(names []string) []string {
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(names)
}
