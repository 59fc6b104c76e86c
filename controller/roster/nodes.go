package roster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"groupshare/controller"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/pool"
)

// view is the last plan, for the routes. It is read-only.
type view struct {
	*controller.Cycle
	index *hostlist.Index
	// changes holds each node's history, in the snapshot's order.
	changes [][]modeChange
}

// Routes adds the routes that show the nodes and their jobs.
func (r *Roster) Routes(mux *api.Mux) {
	api.Handle(mux, api.ListNodes, viewing(r, (*view).listNodes))
	api.Handle(mux, api.GetNode, viewing(r, (*view).getNode))
	api.Handle(mux, api.ListRuns, viewing(r, (*view).listRuns))
}

func viewing[In, Out any](r *Roster, answer func(*view, In) (Out, error)) api.Handler[In, Out] {
	return func(ctx context.Context, _ api.Caller, in In) (out Out, err error) {
		if err := r.cycles.Await(ctx); err != nil {
			return out, err
		}
		return answer(r.shown.Load(), in)
	}
}

// Index knows the nodes of the last plan, if there was one.
func (r *Roster) Index() *hostlist.Index {
	if v := r.shown.Load(); v != nil {
		return v.index
	}
	return hostlist.NewIndex(nil)
}

var shownModes = []pool.Mode{pool.Reserved, pool.Shared, pool.Draining, pool.Out, api.Unmanaged}

func (v *view) listNodes(query api.NodeQuery) (api.NodeList, error) {
	picks, err := v.nodeFilter(query)
	if err != nil {
		return api.NodeList{}, err
	}
	var picked []int
	for i := range v.Snapshot.Nodes {
		if picks(i) {
			picked = append(picked, i)
		}
	}
	page := picked[min(max(query.Offset, 0), len(picked)):]
	if query.Limit > 0 {
		page = page[:min(query.Limit, len(page))]
	}
	list := api.NodeList{Total: len(picked), Nodes: make([]api.Node, len(page))}
	for at, i := range page {
		list.Nodes[at] = v.node(i)
	}
	return list, nil
}

func (v *view) nodeFilter(query api.NodeQuery) (picks func(i int) bool, err error) {
	search, err := v.index.ParseSearch(query.Search)
	if err != nil {
		return nil, api.Invalidf("%v", err)
	}
	mode := pool.Mode(strings.ToLower(query.Mode))
	if mode != "" && !slices.Contains(shownModes, mode) {
		return nil, api.Invalidf("%q is no mode: choose one of %v", query.Mode, shownModes)
	}
	if query.Group != "" {
		if query.Group, err = v.Config.FindGroup(query.Group); err != nil {
			return nil, api.NotFoundf("%v", err)
		}
	}
	var names []string
	if len(query.Names) > 0 {
		if names, err = v.index.Select(query.Names...); err != nil {
			return nil, nodeRefusal(err)
		}
	}
	return func(i int) bool {
		node, decision := &v.Snapshot.Nodes[i], v.Result.Nodes[i]
		_, named := slices.BinarySearch(names, node.Name)
		return (named || len(query.Names) == 0) &&
			(query.Group == "" || node.Owner == query.Group) &&
			(mode == "" || mode == cmp.Or(decision.Directive.Mode, api.Unmanaged)) &&
			(query.Search == "" || finds(search, v.node(i)))
	}, nil
}

func finds(search hostlist.Search, n api.Node) bool {
	planned := ""
	if n.Directive.FinishBy != 0 {
		planned = "planned maintenance"
	}
	return search.Finds(n.Name, n.Owner, n.Class, string(n.Mode), n.State(), n.Role, n.Reason, string(n.Trouble), planned)
}

// nodeRefusal turns a failure to resolve node names into the API's refusal.
func nodeRefusal(err error) error {
	if errors.Is(err, hostlist.ErrUnknown) {
		return api.NotFoundf("%v", err)
	}
	return api.Invalidf("%v", err)
}

func (v *view) node(i int) api.Node {
	node, decision, change := &v.Snapshot.Nodes[i], v.Result.Nodes[i], v.changes[i][0]
	shown := api.Node{
		Name: node.Name, Owner: node.Owner, Class: node.Class,
		Mode: change.Mode, Role: change.Role, Reason: decision.Reason, Since: change.Time,
		Cores: node.Total.CPUs, MemoryMB: node.Total.MemoryMB, GPUs: node.Total.GPUs,
		Trouble: node.Trouble, Directive: decision.Directive, Follows: node.Advertised == decision.Directive,
	}
	if cores := decision.Cores; node.Trouble == "" {
		shown.SharedCores, shown.ReservedCores = cores.Shared(), cores.Guaranteed+cores.Kept+cores.Recalled+cores.Returned
		shown.GuaranteedCores, shown.RecalledCores, shown.ReturnedCores = cores.Guaranteed, cores.Recalled, cores.Returned
	}
	for j := range node.Runs {
		run := &node.Runs[j]
		shown.BusyCores += run.Size.CPUs
		if v.Config.Groups[run.Group] == nil {
			shown.NoGroupCores += run.Size.CPUs
		}
		if v.isGuest(node, run) {
			shown.GuestCores += run.Size.CPUs
			if deadline := v.SafeUntil(i, run); deadline.After(shown.GuestsGoneBy) {
				shown.GuestsGoneBy = deadline.UTC()
			}
		}
	}
	return shown
}

func (v *view) isGuest(node *pool.Node, run *pool.Run) bool {
	return node.Owner != "" && v.Config.Groups[run.Group] != nil && run.Group != node.Owner
}

func (v *view) getNode(in api.NodeName) (api.NodeDetail, error) {
	name, err := v.index.Resolve(in.Node)
	if err != nil {
		return api.NodeDetail{}, nodeRefusal(err)
	}
	i, _ := v.Snapshot.Find(name)
	node := &v.Snapshot.Nodes[i]
	detail := api.NodeDetail{Node: v.node(i), Jobs: []api.NodeJob{}}
	detail.Changes = api.List(v.changes[i], func(c modeChange) api.ModeChange { return api.ModeChange(c) })
	for _, run := range node.Runs {
		detail.Jobs = append(detail.Jobs, api.NodeJob{
			ID: run.ID, User: run.User, Group: run.Group, Tier: run.Tier, Guest: v.isGuest(node, &run), Backfill: run.Backfill,
			Resources: run.Size, Start: run.Start.UTC(), Deadline: run.Deadline().UTC(),
			Preemptible: run.IsPreemptible(), SafeUntil: v.SafeUntil(i, &run).UTC(),
		})
	}
	return detail, nil
}

func (v *view) listRuns(query api.RunQuery) ([]api.Running, error) {
	owner, group := v.Config.Canonical(query.Owner), v.Config.Canonical(query.Group)
	var rows []api.Running
	at := map[[3]string]int{}
	for i := range v.Snapshot.Nodes {
		node := &v.Snapshot.Nodes[i]
		if owner != "" && node.Owner != owner {
			continue
		}
		for j := range node.Runs {
			run := &node.Runs[j]
			if group != "" && run.Group != group {
				continue
			}
			key := [3]string{node.Owner, run.Group, run.User}
			if _, seen := at[key]; !seen {
				at[key] = len(rows)
				rows = append(rows, api.Running{Owner: node.Owner, Group: run.Group, User: run.User, GoneBy: v.SafeUntil(i, run).UTC()})
			}
			addRun(&rows[at[key]], run, v.SafeUntil(i, run))
		}
	}
	slices.SortFunc(rows, func(a, b api.Running) int {
		return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Group, b.Group), cmp.Compare(a.User, b.User))
	})
	return rows, nil
}

func addRun(row *api.Running, run *pool.Run, deadline time.Time) {
	row.Jobs++
	row.Cores += run.Size.CPUs
	if run.IsPreemptible() {
		row.PreemptibleCores += run.Size.CPUs
	}
	if !row.GoneBy.IsZero() && (deadline.IsZero() || deadline.After(row.GoneBy)) {
		row.GoneBy = deadline.UTC()
	}
}
