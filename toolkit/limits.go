package toolkit

import (
	"time"
)

// Limit is what one tier means for one group.
type Limit struct {
	Group string `json:"group"`
	Tier  string `json:"tier"`
	// Seconds is zero for no limit.
	Seconds int64 `json:"limit_seconds"`
	// Default marks the tier of the group's jobs that name none. A group may have no such tier.
	Default bool `json:"default"`
	// RunsOn is "any" for a tier that may borrow, "own" for one that runs only on the group's
	// reserved nodes, and "none" if the group has none of those.
	RunsOn string `json:"runs_on"`
}

// Groups returns the groups that the user may submit as, the default first; or with all, every group that takes jobs.
func (c *Client) Groups(all bool) ([]string, error) {
	site, err := c.Site()
	if err != nil {
		return nil, err
	}
	if !all {
		return site.GroupsOf(c.user), nil
	}
	var names []string
	for _, g := range site.Groups {
		if !g.Retired {
			names = append(names, g.Name)
		}
	}
	return names, nil
}

// Limits returns each group's tiers, the shortest first.
func (c *Client) Limits(groups ...string) ([]Limit, error) {
	site, err := c.Site()
	if err != nil {
		return nil, err
	}
	limits := []Limit{}
	for _, name := range groups {
		g, err := site.Group(name)
		if err != nil {
			return nil, err
		}
		for _, tier := range site.Tiers {
			limit := Limit{Group: g.Name, Tier: tier, Seconds: int64(site.Limit(g, tier) / time.Second), Default: tier == g.DefaultTier && !g.Undeclared, RunsOn: "any"}
			if tier == site.UnlimitedTier && g.Unlimited {
				limit.RunsOn = "own"
			} else if tier == site.UnlimitedTier {
				limit.RunsOn = "none"
			}
			limits = append(limits, limit)
		}
	}
	return limits, nil
}
