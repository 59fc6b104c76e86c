package server

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/hostlist"
	"groupshare/internal/pool"
	"groupshare/internal/version"
)

func (s *Server) status(ctx context.Context, _ api.Caller, _ api.None) (api.Status, error) {
	c, err := s.latest(ctx)
	if err != nil {
		return api.Status{}, err
	}
	status := api.Status{
		Site: c.Config.Site.Name, TimeZone: c.Config.Site.TimeZone, Version: version.String(), Now: s.now().UTC(), Cycle: c.Now.UTC(), CycleSeconds: c.Took.Seconds(),
		Observe: c.Observe, Enforce: c.Config.Site.Enforce, MinimumShare: c.Config.Site.MinimumShare,
		Groups: groupRows(c), Sources: c.Sources, Warnings: append([]string{}, c.Warnings...),
	}
	if _, fault := s.lastCycle(); fault != nil {
		status.Warnings = append(status.Warnings, "the last cycle failed, so all this is stale: "+fault.Error())
	}
	for _, p := range s.parts {
		if p, ok := p.(statusAdder); ok {
			p.addToStatus(c, status.Groups)
		}
	}
	return status, nil
}

func groupRows(c *cycle) []api.GroupStatus {
	nodes := map[string]int{}
	for i := range c.Snapshot.Nodes {
		nodes[c.Snapshot.Nodes[i].Owner]++
	}
	rows := make([]api.GroupStatus, 0, len(c.Config.Groups))
	for _, name := range c.Config.GroupNames() {
		group := c.Config.Groups[name]
		rows = append(rows, api.GroupStatus{
			Group: name, Nodes: nodes[name], Ratio: c.Policy.Terms[name].Ratio, Guarantee: fmt.Sprint(group.Guarantee),
			Usage: c.Result.Usage[name], Weight: c.Policy.Weights[name], Retired: group.Retired, Stale: c.Snapshot.Stale,
		})
	}
	return rows
}

// addWarnings puts the core's own warnings before those of the parts.
func (s *Server) addWarnings(c *cycle) {
	ofParts := c.Warnings
	c.Warnings = nil
	if fault := s.reloadFault.Load(); fault != nil && *fault != "" {
		c.warnf("the config was not reloaded, and the one before it is in force: %s", *fault)
	}
	for _, source := range c.Sources {
		if source.Stale {
			c.warnf("%s", describeStale(source, c.Config.Location()))
		}
	}
	troubled := map[pool.Trouble][]string{}
	for i := range c.Snapshot.Nodes {
		if node := &c.Snapshot.Nodes[i]; node.Owner != "" && node.Trouble != "" {
			troubled[node.Trouble] = append(troubled[node.Trouble], node.Name)
		}
	}
	for _, trouble := range []pool.Trouble{pool.Gone, pool.Disobedient, pool.RefusesWork} {
		if names := troubled[trouble]; len(names) > 0 {
			c.warnf("%s: %s", abbreviate(names), trouble)
		}
	}
	c.Warnings = slices.Concat(c.Warnings, ofParts)
}

func describeStale(source api.Source, zone *time.Location) string {
	what, since := source.Kind+" "+source.Name, "it has never answered"
	if source.Kind == source.Name {
		what = "the " + source.Kind
	}
	if !source.LastGood.IsZero() {
		since = "its data is from " + source.LastGood.In(zone).Format(time.DateTime)
	}
	return fmt.Sprintf("%s is stale (%s): %s", what, since, source.Error)
}

// abbreviate names nodes within one line.
func abbreviate(names []string) string {
	const longest = 120
	list := hostlist.Compress(names)
	if len(list) <= longest {
		return list
	}
	return fmt.Sprintf("%d nodes (%s…)", len(names), strings.ToValidUTF8(list[:longest], ""))
}
