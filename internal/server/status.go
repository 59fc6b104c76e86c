package server

import (
	"context"
	"fmt"
	"slices"

	"groupshare/controller/lending"
	"groupshare/controller/limits"
	"groupshare/internal/api"
	"groupshare/internal/backup"
	"groupshare/internal/pool"
	"groupshare/internal/version"
)

// warnings adds, to those of a cycle's own steps, what each feature has to tell the admin.
func (s *Server) warnings(c *cycle) []api.Warning {
	all := slices.Concat(s.groups.ReloadWarnings(), s.roster.Warnings(c.Cycle, c.sources), c.warnings, s.accounting.Warnings(c.Now),
		limits.Warnings(c.Cycle), lending.Warnings(c.Cycle), s.backups.Warnings(), s.groups.EditWarnings(c.Now), s.groups.ClaimWarnings(), s.admission.Warnings(c.Cycle),
		s.notices.Warnings(), s.hosts.Warnings(c.Now))
	if c.inDoubt {
		planned := func(i int) pool.Directive { return c.Result.Nodes[i].Directive }
		all = append(all, backup.Differences(c.Snapshot.Nodes, planned, c.Config.Location())...)
	}
	return all
}

func (s *Server) status(ctx context.Context, _ api.Caller, _ api.None) (api.Status, error) {
	if err := s.cycles.Await(ctx); err != nil {
		return api.Status{}, err
	}
	c, fault := s.cycles.latest()
	status := api.Status{
		Site: c.Config.Site.Name, TimeZone: c.Config.Site.TimeZone, Version: version.String(), Now: s.now().UTC(), Cycle: c.Now.UTC(), CycleSeconds: c.took.Seconds(),
		Observe: c.Observe, Enforce: c.Config.Site.Enforce, MinimumShare: c.Config.Site.MinimumShare,
		Groups: s.groupRows(c), NoGroup: c.Result.Usage[pool.NoGroup], Sources: c.sources, Warnings: []string{}, WarningPages: map[string]string{},
		Backups: s.backups.Status(), StoreInDoubt: c.inDoubt, HeldConfig: s.groups.Held(), OwnerClaims: s.groups.Claims(),
	}
	for _, w := range c.warnings {
		if status.Warnings = append(status.Warnings, w.Text); w.Page != "" {
			status.WarningPages[w.Text] = w.Page
		}
	}
	if fault != nil {
		status.Warnings = append(status.Warnings, "the last cycle failed, so all this is stale: "+fault.Error())
	}
	return status, nil
}

func (s *Server) groupRows(c *cycle) []api.GroupStatus {
	nodes := map[string]int{}
	for i := range c.Snapshot.Nodes {
		nodes[c.Snapshot.Nodes[i].Owner]++
	}
	rows := make([]api.GroupStatus, 0, len(c.Config.Groups))
	for _, name := range c.Config.GroupNames() {
		group := c.Config.Groups[name]
		rows = append(rows, api.GroupStatus{
			Group: name, Nodes: nodes[name], Ratio: c.Terms[name].Ratio, ClassRatios: c.Terms[name].ClassRatios, Guarantee: fmt.Sprint(group.Guarantee),
			Usage: c.Result.Usage[name], Weight: c.Weights[name], WeightParts: s.awards.DescribeWeight(name),
			Retired: group.Retired, OwnsNodes: group.OwnsNodes(), Stale: c.Snapshot.Stale,
		})
	}
	return rows
}
