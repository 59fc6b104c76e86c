package roster

import (
	"fmt"
	"net/url"
	"time"

	"groupshare/controller"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/pool"
)

// Warnings tells of the sources that are stale, and of the owned nodes that are in trouble.
func (r *Roster) Warnings(c *controller.Cycle, sources []api.Source) (warnings []api.Warning) {
	for _, source := range sources {
		if source.Stale {
			warnings = append(warnings, api.Warning{Text: describeStale(source, c.Config.Location())})
		}
	}
	troubled := map[pool.Trouble][]string{}
	var unlisted []string
	for i := range c.Snapshot.Nodes {
		switch node := &c.Snapshot.Nodes[i]; {
		case node.Trouble == "" && !r.nodes[node.Name].missingSince.IsZero():
			unlisted = append(unlisted, node.Name)
		case node.Trouble != "" && node.Owner != "":
			troubled[node.Trouble] = append(troubled[node.Trouble], node.Name)
		}
	}
	for _, trouble := range []pool.Trouble{pool.Gone, pool.Left, pool.Disobedient, pool.RefusesWork} {
		if names := troubled[trouble]; len(names) > 0 {
			warnings = append(warnings, api.Warnf("nodes?q="+url.QueryEscape(string(trouble)), "%s: %s", hostlist.Abbreviate(names), trouble))
		}
	}
	if len(unlisted) > 0 {
		warnings = append(warnings, api.Warnf(NodesPage(unlisted),
			"%s: the collector has restarted and does not list it yet, so its figures are from before", hostlist.Abbreviate(unlisted)))
	}
	return warnings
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

// NodesPage is the page that lists some nodes, or as many of them as an address can hold.
func NodesPage(names []string) string {
	return "nodes?q=" + url.QueryEscape(hostlist.Compress(names[:min(len(names), 50)]))
}
