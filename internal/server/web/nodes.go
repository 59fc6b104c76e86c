package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

const (
	// maxSteps bounds a node's history, and maxCordonRows the cordons that wait for an admin.
	maxSteps      = 50
	maxCordonRows = 20
)

type nodesPage struct {
	*visit
	pager
	api.NodeList
	Modes []pool.Mode
	// Problem says why a search found nothing.
	Problem  string
	Recovery api.Recovery
	Waiting  []api.Cordon
}

func showNodes(v *visit) error {
	if err := v.open("nodes", "Nodes"); err != nil {
		return err
	}
	page := &nodesPage{visit: v, Modes: []pool.Mode{pool.Reserved, pool.Shared, pool.Draining, pool.Out, api.Unmanaged}}
	f := &form{visit: v}
	query := api.NodeQuery{Search: v.Param("q"), Group: v.Param("group"), Mode: v.Param("mode"), Offset: f.count("offset"), Limit: pageSize}
	page.NodeList = submit(f, api.ListNodes, query)
	if status := api.StatusOf(f.err); status == http.StatusNotFound || status == http.StatusBadRequest {
		page.Problem, f.err = v.Sentence(f.err.Error()), nil
	}
	page.Recovery = submit(f, api.GetRecovery, api.None{})
	if page.Recovery.Pool.Waiting > 0 {
		waiting := submit(f, api.ListCordons, api.CordonQuery{State: api.CordonWaiting})
		page.Waiting = waiting[:min(len(waiting), maxCordonRows)]
	}
	if f.err != nil {
		return f.err
	}
	page.Recovery.Unknown = page.Recovery.Unknown[:min(len(page.Recovery.Unknown), maxCordonRows)]
	page.pager = v.pager(query.Offset, page.Total)
	return v.render(http.StatusOK, "nodes", page)
}

// CoresBar divides a node's cores by use.
func (*visit) CoresBar(n api.Node) template.HTML {
	free := segment{"idle", "idle", float64(n.Cores - n.BusyCores)}
	if s := stateOf(n); s == unhealthy || s == draining || s == out {
		free.class, free.label = "off", "out"
	}
	return bar(float64(n.Cores), segment{"own", "own use", float64(n.BusyCores - n.GuestCores - n.NoGroupCores)},
		segment{"lent", "lent", float64(n.GuestCores)}, segment{"no-group", "used by jobs with no group", float64(n.NoGroupCores)}, free)
}

type nodePage struct {
	*visit
	api.NodeDetail
	Cordons []api.Cordon
	Steps   []step
}

// step is a change of a node's mode, or of its cordons.
type step struct {
	Time      time.Time
	What, Why string
	// By is set for a cordon's step.
	By string
}

func showNode(v *visit) error {
	if err := v.open("nodes", ""); err != nil {
		return err
	}
	node, err := api.GetNode.Call(v.ctx, v.conn, api.NodeName{Node: v.r.PathValue("node")})
	if err != nil {
		return err
	}
	page, names := &nodePage{visit: v, NodeDetail: node}, []string{node.Name}
	v.Title = node.Name
	if node.Owner == "" {
		page.Steps = mergeSteps(node.Changes, nil)
		return v.render(http.StatusOK, "node", page)
	}
	if page.Cordons, err = api.ListCordons.Call(v.ctx, v.conn, api.CordonQuery{Nodes: names}); err != nil {
		return err
	}
	events, err := api.ListNodeEvents.Call(v.ctx, v.conn, api.NodeEventQuery{Nodes: names, Limit: maxSteps})
	if err != nil {
		return err
	}
	page.Steps = mergeSteps(node.Changes, events)
	return v.render(http.StatusOK, "node", page)
}

func mergeSteps(changes []api.ModeChange, events []api.NodeEvent) []step {
	var steps []step
	for _, c := range changes {
		steps = append(steps, step{Time: c.Time, What: string(c.Mode), Why: c.Reason})
	}
	for _, e := range events {
		by := cmp.Or(e.By, store.Controller)
		if e.By != "" && !slices.Contains([]string{"", "admin", e.By}, e.Source) {
			by = e.Source + " (" + e.By + ")"
		}
		why := strings.Join(slices.DeleteFunc([]string{e.Why, e.Detail}, func(s string) bool { return s == "" || s == e.Kind }), "; ")
		steps = append(steps, step{e.Time, "cordon: " + e.Kind, why, by})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return b.Time.Compare(a.Time) })
	return steps[:min(len(steps), maxSteps)]
}

// Admits says in words which guests the node's directive lets start.
func (p *nodePage) Admits() string {
	d := p.Directive
	var kinds []string
	if d.GuestWalltime > 0 {
		kinds = append(kinds, "jobs of up to "+spanWords(time.Duration(d.GuestWalltime)*time.Second))
		if d.LentCPUs > 0 {
			kinds[0] += " on " + count(d.LentCPUs, "core")
		}
		if d.BriefWalltime > 0 {
			kinds[0] += fmt.Sprintf(" (those over %s on %d)", spanWords(time.Duration(d.BriefWalltime)*time.Second), d.LongCPUs)
		}
	}
	if d.PreemptibleUntil != 0 {
		kinds = append(kinds, "preemptible jobs on any idle core")
	}
	if kinds == nil || d.Mode == pool.Out || d.Mode == pool.Draining {
		return "None"
	}
	rules := []string{strings.TrimSuffix(p.Sentence(strings.Join(kinds, " and ")), ".")}
	if d.Guests != "" {
		rules = append(rules, "only of "+strings.ReplaceAll(string(d.Guests), ",", ", "))
	}
	if d.LendUntil != 0 {
		rules = append(rules, "ending by "+p.Time(time.Unix(d.LendUntil, 0)))
	}
	if d.GuestsNeedGPU {
		rules = append(rules, "asking for a GPU")
	}
	if d.OpenCPUs > 0 {
		rules = append(rules, "but any job with a limit on the minimum share of "+count(d.OpenCPUs, "core"))
	}
	return strings.Join(rules, ", ")
}
