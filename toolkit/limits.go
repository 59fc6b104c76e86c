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
	// Default marks the tier of the group's jobs that name none.
	Default bool `json:"default"`
	// Usable is false for a tier with no limit in a group that has no node for it.
	Usable bool `json:"usable"`
}

// Groups returns the groups that the user may submit as, the default first; or with all, every group that takes jobs.
func (c *Client) Groups(all bool) ([]string, error) {
	site, err := c.requireSite()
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
	site, err := c.requireSite()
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
			limit := site.Limit(g, tier)
			limits = append(limits, Limit{
				Group: g.Name, Tier: tier, Seconds: int64(limit / time.Second), Default: tier == g.DefaultTier, Usable: tier != site.UnlimitedTier || g.Unlimited,
			})
		}
	}
	return limits, nil
}
