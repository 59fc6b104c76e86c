package server

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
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
		WarningPages: c.WarningPages, NoGroup: c.Result.Usage[pool.NoGroup],
		Backups: s.backups.current(), StoreInDoubt: c.InDoubt,
	}
	if held := s.held.Load(); held != nil {
		status.HeldConfig = &held.HeldConfig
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
			Usage: c.Result.Usage[name], Weight: c.Policy.Weights[name], Retired: group.Retired, OwnsNodes: len(group.Nodes) > 0, Stale: c.Snapshot.Stale,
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
	for _, trouble := range []pool.Trouble{pool.Gone, pool.Left, pool.Disobedient, pool.RefusesWork} {
		if names := troubled[trouble]; len(names) > 0 {
			c.warnAtf("nodes?q="+url.QueryEscape(string(trouble)), "%s: %s", abbreviate(names), trouble)
		}
	}
	if names := s.roster.unlisted(); len(names) > 0 {
		c.warnAtf(nodesPage(names), "%s: the collector has restarted and does not list it yet, so its figures are from before", abbreviate(names))
	}
	if c.Warnings = slices.Concat(c.Warnings, ofParts); c.InDoubt {
		warnOfDifferences(c)
	}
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

// nodesPage is the page that lists some nodes, or as many of them as an address can hold.
func nodesPage(names []string) string {
	return "nodes?q=" + url.QueryEscape(hostlist.Compress(names[:min(len(names), 50)]))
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
