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
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/recovery/cordon"
)

// Cordons returns those that the query picks.
func (s *Service) Cordons(query api.CordonQuery, now time.Time) ([]api.Cordon, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	nodes, err := hostlist.Compile(query.Nodes)
	if err != nil {
		return nil, api.Invalidf("%v", err)
	}
	group, err := s.group(query.Group)
	if err != nil {
		return nil, err
	}
	state, states := cordon.State(query.State), []cordon.State{"", cordon.Planned, cordon.Waiting, cordon.Active, cordon.Recovering, cordon.Locked}
	if !slices.Contains(states, state) {
		return nil, api.Invalidf("the state %.40q is not one of %v", query.State, states[1:])
	}
	effects := s.book.Effects()
	list := []api.Cordon{}
	for _, c := range s.book.Cordons(now) {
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
			row.Emptying = s.emptying(c.Node, effect)
		}
		list = append(list, row)
	}
	return list, nil
}

// Summary returns the state of the automation.
func (s *Service) Summary(now time.Time) api.Recovery {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.book.Overview(now)
	return api.Recovery{
		Pause: api.Pause(o.Pause), Pool: api.RemovalLimit(o.Pool), Waiting: o.Waiting, Locked: o.Locked, Stale: o.Stale,
		Groups:    api.List(o.Groups, func(l cordon.Limit) api.RemovalLimit { return api.RemovalLimit(l) }),
		Unknown:   api.List(o.Unknown, func(n cordon.UnknownNode) api.UnknownNode { return api.UnknownNode(n) }),
		Truncated: api.List(o.Truncated, func(t cordon.Truncation) api.Truncation { return api.Truncation(t) }),
	}
}

// Warnings words what needs an admin.
func (s *Service) Warnings(now time.Time) (warnings []api.Warning) {
	warn := func(format string, args ...any) {
		warnings = append(warnings, api.Warnf("nodes?q=cordoned", format, args...))
	}
	count := func(n int, noun, rest string) {
		if n > 0 {
			warn("%s %s", prose.Count(n, noun), rest)
		}
	}
	summary := s.Summary(now)
	if pause := summary.Pause; pause.Paused {
		warn("%s; `groupshare node resume` ends that", joinNonEmpty(": ", "automatic removals are paused by "+pause.By, pause.Why))
	}
	count(summary.Pool.Waiting, "node", "waiting to be removed; see `groupshare node cordons --state waiting`")
	count(summary.Locked, "cordon", "to be released by an admin; see `groupshare node cordons --state locked`")
	count(summary.Stale, "cordon", "gone stale, because the monitor is silent; see `groupshare node cordons`")
	count(len(summary.Unknown), "unknown node", "reported by monitors; see `groupshare node unknown`")
	for _, t := range summary.Truncated {
		warn("%s left %s out of a message, so broken nodes may still be in; set max_alerts to 0 in its webhook", t.Source, prose.Count(t.Alerts, "alert"))
	}
	return warnings
}

// group returns the present name of a group that a query names, if it names one.
func (s *Service) group(name string) (string, error) {
	group := s.last.Config.Canonical(name)
	if name != "" && s.last.Config.Groups[group] == nil {
		return "", api.NotFoundf("%.40q is not a group; %s", name, tomlfile.Suggest(name, s.last.Config.GroupNames()))
	}
	return group, nil
}

func (s *Service) node(name string) *pool.Node {
	if i, found := s.last.Find(name); found {
		return &s.last.Nodes[i]
	}
	return nil
}

func (s *Service) index() *hostlist.Index {
	names := make([]string, len(s.last.Nodes))
	for i := range s.last.Nodes {
		names[i] = s.last.Nodes[i].Name
	}
	return hostlist.NewIndex(names)
}

// emptying says which jobs a node waits for or evicts, if it drains, awaits maintenance or is out.
func (s *Service) emptying(name string, effect cordon.Effect) *api.Emptying {
	n := s.node(name)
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
		e.Summary += "; what still runs at " + s.clock(e.By) + " is evicted"
	case e.By.IsZero():
		e.Summary += ", with no end in sight: that job has no limit"
	default:
		e.Summary += ", until " + s.clock(e.By) + " at most"
	}
	return e
}

// shortJobID cuts the time of submission off a GlobalJobId.
func shortJobID(text string) string {
	if id, ok := pool.ParseGlobalJobID(text); ok {
		return id.Schedd + "#" + id.Number()
	}
	return text
}

func (s *Service) clock(t time.Time) string {
	return t.In(s.last.Config.Location()).Format(when.Layout)
}
