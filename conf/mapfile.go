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
	// NegotiatorGroups is GROUP_NAMES as the negotiator has it.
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
	m.putAccounts(facts.NegotiatorGroups)
	m.putRules()
	m.putPreemptible()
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

func (m *mapWriter) mark(table, key string, holds bool) {
	if holds {
		m.put(table, key, "true")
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
	m.mark("undeclared", name, m.Undeclared(name))
	m.mark("preemptible", name, group.DefaultPreemptible)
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
func (m *mapWriter) putAccounts(quotaGroups []string) {
	owners := map[string]string{}
	for _, name := range m.Jobs.CommonAccountingGroups {
		owners[strings.ToLower(name)] = commonAccount
	}
	for name, group := range m.Groups {
		for _, account := range slices.Concat([]string{name}, group.FormerNames, group.AccountingGroups) {
			owners[strings.ToLower(account)] = name
		}
	}
	for _, account := range longestFirst(slices.Collect(maps.Keys(owners))) {
		m.putPattern("account", m.within(account), owners[account])
	}
	for _, account := range longestFirst(slices.Clone(quotaGroups)) {
		if safeAccountingGroup.MatchString(account) {
			m.putPattern("account", m.within(account), quotaAccount)
		}
	}
}

func (m *mapWriter) putPreemptible() {
	for _, account := range m.Jobs.PreemptibleAccountingGroups {
		m.putPattern("preemptible_account", m.within(account), "true")
	}
	var tests []string
	for _, name := range m.Jobs.PreemptibleAttributes {
		tests = append(tests, "'"+name+"' =?= true")
	}
	m.put("site", "preemptible_if", strings.Join(tests, " || "))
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
		m.mark("rule_preemptible", number, rule.Preemptible)
	}
}

// within matches an accounting group and all below it. Jobs that a3bea89 queued, and their copies, have a tier in front.
func (m *mapWriter) within(account string) string {
	var names []string
	for _, tier := range m.Tiers {
		names = append(names, tier.Name)
	}
	return `(?i)^(?:(?:` + strings.Join(names, "|") + `)\.)?` + regexp.QuoteMeta(account) + `(\.|$)`
}

func longestFirst(names []string) []string {
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(names)
}
