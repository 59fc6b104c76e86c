package conf

import (
	"cmp"
	"regexp"
	"slices"

	"groupshare/internal/format/tomlfile"
)

// Jobs says how jobs get their group and limit, and what happens at the limit.
// Changes reach the access points by themselves, and apply to the jobs submitted afterwards.
type Jobs struct {
	// DefaultTier is the tier of a job that gives neither a tier nor a duration, unless its group has a default of its own.
	// With no default, such a job is never stopped on its own group's nodes, and can be reclaimed elsewhere after the loan period.
	DefaultTier string `toml:"default_tier"`
	// AtLimit is what happens to a job that reaches its limit: "hold", "remove", or "warn", which lets it run on.
	AtLimit string `toml:"at_limit"`
	// CommonAccountingGroups are accounting groups that belong to no group and are open to all.
	// A job in one of them, or in a subgroup, runs as its user's default group.
	CommonAccountingGroups []string `toml:"common_accounting_groups"`
	// PreemptibleAccountingGroups are accounting groups, with their subgroups, whose jobs are preemptible unless
	// they say otherwise. "nice-user" stands for the jobs that have nice_user = true.
	PreemptibleAccountingGroups []string `toml:"preemptible_accounting_groups"`
	// PreemptibleAttributes are attributes, such as "BackfillJob". A job in which one is true is preemptible unless it says otherwise.
	PreemptibleAttributes []string `toml:"preemptible_attributes"`
	// Rules give grid pilots and other routed jobs their group and limit. The first that suits a job applies.
	Rules []JobRule `toml:"rules"`
}

// JobRule gives the jobs that it suits a group and a limit. In its patterns, * stands for any text and ? for
// one character. In a job that it suits, BatchRuntime or MaxRuntime overrides GsTier and GsWalltime.
type JobRule struct {
	// Accounts are patterns for the account that owns the job. They are required, since any
	// user can write the other attributes into a job.
	Accounts []string `toml:"accounts"`
	// AcctGroup narrows the rule by a pattern for the job's AcctGroup.
	AcctGroup string `toml:"acct_group"`
	// VO narrows the rule by a pattern for the job's x509UserProxyVOName, which needs USE_VOMS_ATTRIBUTES on the access point.
	VO string `toml:"vo"`
	// TokenIssuer narrows the rule by a pattern for the job's AuthTokenIssuer, or the orig_AuthTokenIssuer that a CE leaves.
	TokenIssuer string `toml:"token_issuer"`
	// Group is the jobs' group, which the accounts need not be members of. Left out, it is chosen as for any job.
	Group string `toml:"group"`
	// Tier is the tier of the jobs that give neither a tier nor a duration.
	Tier string `toml:"tier"`
	// Preemptible makes the jobs preemptible, unless they say GsPreemptible = false.
	Preemptible bool `toml:"preemptible"`
}

func defaultJobs() Jobs {
	return Jobs{AtLimit: "hold", CommonAccountingGroups: []string{"nice-user"}}
}

// A rule's fields are matched as one text, joined by "|".
var safePattern = regexp.MustCompile(`^[!-{}~]+$`)

var safeAttribute = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (s *Jobs) check(c *checker) {
	if s.DefaultTier != "" {
		c.checkTierName("jobs.default_tier", s.DefaultTier)
	}
	if choices := []string{"hold", "remove", "warn"}; !slices.Contains(choices, s.AtLimit) {
		c.fault("jobs.at_limit", "%q is not allowed; %s", s.AtLimit, tomlfile.Suggest(s.AtLimit, choices))
	}
	const account = "an accounting group: use letters, digits, _ and -, with dots before subgroups"
	c.checkEach("jobs.common_accounting_groups", s.CommonAccountingGroups, safeAccountingGroup, account)
	c.checkEach("jobs.preemptible_accounting_groups", s.PreemptibleAccountingGroups, safeAccountingGroup, account)
	c.checkEach("jobs.preemptible_attributes", s.PreemptibleAttributes, safeAttribute, "the name of an attribute: use letters, digits and _, with no + or MY.")
	for i, rule := range s.Rules {
		rule.check(c, tomlfile.Element("jobs.rules", i))
	}
	for i, tier := range c.config.Tiers {
		if c.config.Groups[c.config.Canonical(tier.Name)] != nil {
			c.fault("groups."+c.config.Canonical(tier.Name), "%q is also the name of %s, and a node could not tell which is meant", tier.Name, tomlfile.Element("tiers", i))
		}
	}
}

func (r JobRule) check(c *checker, key string) {
	const want = "a pattern: use printable ASCII, with no space or |"
	if len(r.Accounts) == 0 {
		c.fault(key+".accounts", `a rule needs the accounts that it trusts, such as ["cmspilot*"]`)
	}
	c.checkEach(key+".accounts", r.Accounts, safePattern, want)
	for name, pattern := range map[string]string{"acct_group": r.AcctGroup, "vo": r.VO, "token_issuer": r.TokenIssuer} {
		if pattern != "" && !safePattern.MatchString(pattern) {
			c.fault(key+"."+name, "%.60q is not %s", pattern, want)
		}
	}
	if r.Group != "" && c.config.Groups[c.config.Canonical(r.Group)] == nil {
		c.fault(key+".group", "%q is not a group; %s", r.Group, tomlfile.Suggest(r.Group, c.config.GroupNames()))
	}
	if r.Tier != "" {
		c.checkTierName(key+".tier", r.Tier)
	}
}

// Undeclared reports whether a group's jobs that give neither a tier nor a duration have no limit.
func (c *Config) Undeclared(group string) bool {
	g := c.Groups[c.Canonical(group)]
	return c.Jobs.DefaultTier == "" && (g == nil || g.DefaultTier == "")
}

// DefaultTier returns the tier of a group's jobs that name none. Undeclared ones wait with the longest that has a limit.
func (c *Config) DefaultTier(group string) string {
	if g := c.Groups[c.Canonical(group)]; g != nil && g.DefaultTier != "" {
		return g.DefaultTier
	}
	var longest string
	for _, tier := range c.Tiers {
		if tier.Limit.Duration > 0 {
			longest = tier.Name
		}
	}
	return cmp.Or(c.Jobs.DefaultTier, longest)
}
