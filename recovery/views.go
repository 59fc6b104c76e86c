package recovery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/tomlfile"
	"groupshare/internal/pool"
	"groupshare/recovery/cordon"
)

// Cordons returns those that the query picks.
func (k *Keeper) Cordons(query api.CordonQuery, now time.Time) ([]api.Cordon, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	nodes, err := hostlist.Compile(query.Nodes)
	if err != nil {
		return nil, api.Invalidf("%v", err)
	}
	group, err := k.group(query.Group)
	if err != nil {
		return nil, err
	}
	state, states := cordon.State(query.State), []cordon.State{"", cordon.Planned, cordon.Waiting, cordon.Active, cordon.Recovering, cordon.Locked}
	if !slices.Contains(states, state) {
		return nil, api.Invalidf("the state %.40q is not one of %v", query.State, states[1:])
	}
	effects := k.book.Effects()
	list := []api.Cordon{}
	for _, c := range k.book.Cordons(now) {
		inState := cmp.Or(state, c.State) == c.State || state == cordon.Waiting && c.WaitsFor != ""
		if !inState || cmp.Or(group, c.Group) != c.Group || len(query.Nodes) > 0 && !nodes.Match(c.Node) {
			continue
		}
		row := api.Cordon{
			Node: c.Node, Group: c.Group, Source: c.Source, Check: c.Check, Action: api.CordonAction(c.Action), Barred: c.Barred,
			State: api.CordonState(c.State), Why: c.Why, By: c.By, Order: c.Order, WaitsFor: c.WaitsFor,
			Since: c.Since, Heard: c.Heard, Starts: c.Starts, Deadline: c.Deadline, Expires: c.Expires, Returns: c.Returns,
			Stale: c.Stale, Confirmed: c.Confirmed, Failures: c.Failures,
		}
		switch effect := effects[c.Node]; {
		case c.State == cordon.Planned && effect.Action == "" && c.Starts.Equal(effect.FinishBy),
			c.State != cordon.Planned && c.State != cordon.Waiting && c.Action == cordon.Drain && effect.Action == cordon.Drain:
			row.Emptying = k.emptying(c.Node, effect)
		}
		list = append(list, row)
	}
	return list, nil
}

// Summary returns the state of the automation.
func (k *Keeper) Summary(now time.Time) api.Recovery {
	k.mu.Lock()
	defer k.mu.Unlock()
	o := k.book.Overview(now)
	return api.Recovery{
		Pause: api.Pause(o.Pause), Pool: api.RemovalLimit(o.Pool), Waiting: o.Waiting, Locked: o.Locked, Stale: o.Stale,
		Groups:    api.List(o.Groups, func(l cordon.Limit) api.RemovalLimit { return api.RemovalLimit(l) }),
		Unknown:   api.List(o.Unknown, func(n cordon.UnknownNode) api.UnknownNode { return api.UnknownNode(n) }),
		Truncated: api.List(o.Truncated, func(t cordon.Truncation) api.Truncation { return api.Truncation(t) }),
	}
}

// Warnings words what in a summary needs an admin.
func Warnings(summary api.Recovery) (lines []string) {
	if pause := summary.Pause; pause.Paused {
		lines = append(lines, joinNonEmpty(": ", "automatic removals are paused by "+pause.By, pause.Why)+"; `groupshare node resume` ends that")
	}
	for _, line := range []struct {
		n          int
		noun, rest string
	}{
		{summary.Pool.Waiting, "node", "waiting to be removed; see `groupshare node cordons --state waiting`"},
		{summary.Locked, "cordon", "to be released by an admin; see `groupshare node cordons --state locked`"},
		{summary.Stale, "cordon", "gone stale, because the monitor is silent; see `groupshare node cordons`"},
		{len(summary.Unknown), "unknown node", "reported by monitors; see `groupshare node unknown`"},
	} {
		if line.n > 0 {
			lines = append(lines, prose.Count(line.n, line.noun)+" "+line.rest)
		}
	}
	for _, t := range summary.Truncated {
		lines = append(lines, fmt.Sprintf("%s left %s out of a message, so broken nodes may still be in; set max_alerts to 0 in its webhook", t.Source, prose.Count(t.Alerts, "alert")))
	}
	return lines
}

// group returns the present name of a group that a query names, if it names one.
func (k *Keeper) group(name string) (string, error) {
	group := k.config.Canonical(name)
	if name != "" && k.config.Groups[group] == nil {
		return "", api.NotFoundf("%.40q is not a group; %s", name, tomlfile.Suggest(name, k.config.GroupNames()))
	}
	return group, nil
}

func (k *Keeper) node(name string) *pool.Node {
	if i, found := slices.BinarySearchFunc(k.nodes, name, func(n pool.Node, name string) int { return strings.Compare(n.Name, name) }); found {
		return &k.nodes[i]
	}
	return nil
}

func (k *Keeper) index() *hostlist.Index {
	names := make([]string, len(k.nodes))
	for i := range k.nodes {
		names[i] = k.nodes[i].Name
	}
	return hostlist.NewIndex(names)
}

// emptying says which jobs a node waits for or evicts, if it drains, awaits maintenance or is out.
func (k *Keeper) emptying(name string, effect cordon.Effect) *api.Emptying {
	n := k.node(name)
	planned := effect.Action == "" && !effect.FinishBy.IsZero()
	if n == nil || effect.Action == "" && !planned || effect.Action == cordon.Out && len(n.Runs) == 0 {
		return nil
	}
	runs := make([]*pool.Run, 0, len(n.Runs))
	for i := range n.Runs {
		if r := &n.Runs[i]; !planned || r.Limit == 0 || r.Deadline().After(effect.FinishBy) {
			runs = append(runs, r)
		}
	}
	switch {
	case len(runs) == 0 && planned:
		return &api.Emptying{Summary: "every job that runs now ends before the start"}
	case len(runs) == 0 && n.Advertised.Mode != pool.Draining:
		// Whoever reads "empty" may pull the plug.
		return &api.Emptying{Summary: "no job at the last reading, but the node has yet to confirm the drain"}
	case len(runs) == 0:
		return &api.Emptying{Summary: "empty"}
	}
	never := time.Unix(1<<40, 0)
	slices.SortFunc(runs, func(a, b *pool.Run) int {
		return cmp.Or(cmp.Or(b.Deadline(), never).Compare(cmp.Or(a.Deadline(), never)), strings.Compare(a.ID, b.ID))
	})
	e := &api.Emptying{Jobs: len(runs), By: runs[0].Deadline().UTC()}
	for _, run := range runs[:min(5, len(runs))] {
		e.JobIDs = append(e.JobIDs, run.ID)
	}

	jobs := fmt.Sprintf("%s (last: %s of %s)", prose.Count(len(runs), "job"), shortJobID(runs[0].ID), runs[0].User)
	e.Summary = "waits for " + jobs
	if planned {
		e.Summary = jobs + " may outlast the start"
	}
	switch {
	case effect.Action == cordon.Out:
		e.By, e.Summary = time.Time{}, "evicts "+jobs
	case !effect.Deadline.IsZero() && effect.Deadline.Before(cmp.Or(runs[0].Deadline(), never)):
		e.By = effect.Deadline
		e.Summary += "; what still runs at " + k.clock(e.By) + " is evicted"
	case e.By.IsZero():
		e.Summary += ", with no end in sight: that job has no limit"
	default:
		e.Summary += ", until " + k.clock(e.By) + " at most"
	}
	return e
}

// shortJobID cuts the time of submission off a GlobalJobId.
func shortJobID(id string) string {
	if strings.Count(id, "#") < 2 {
		return id
	}
	return id[:strings.LastIndex(id, "#")]
}

func (k *Keeper) clock(t time.Time) string {
	return t.In(k.config.Location()).Format("2006-01-02 15:04:05 MST")
}
