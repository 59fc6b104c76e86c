package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/pool"
)

var shownModes = []pool.Mode{pool.Reserved, pool.Shared, pool.Draining, pool.Out, api.Unmanaged}

func (s *Server) listNodes(ctx context.Context, _ api.Caller, query api.NodeQuery) (api.NodeList, error) {
	c, err := s.latest(ctx)
	if err != nil {
		return api.NodeList{}, err
	}
	picks, err := s.nodeFilter(c, query)
	if err != nil {
		return api.NodeList{}, err
	}
	var picked []int
	for i := range c.Snapshot.Nodes {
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
		list.Nodes[at] = c.nodeView(i)
	}
	return list, nil
}

func (s *Server) nodeFilter(c *cycle, query api.NodeQuery) (picks func(i int) bool, err error) {
	search, err := parseSearch(query.Search, c.Index)
	if err != nil {
		return nil, err
	}
	mode := pool.Mode(strings.ToLower(query.Mode))
	if mode != "" && !slices.Contains(shownModes, mode) {
		return nil, api.Invalidf("%q is no mode: choose one of %v", query.Mode, shownModes)
	}
	if query.Group != "" {
		if query.Group, err = s.group(query.Group); err != nil {
			return nil, err
		}
	}
	var names []string
	if len(query.Names) > 0 {
		if names, err = c.Index.Select(query.Names...); err != nil {
			return nil, nodeRefusal(err)
		}
	}
	return func(i int) bool {
		node, decision := &c.Snapshot.Nodes[i], &c.Result.Nodes[i]
		_, named := slices.BinarySearch(names, node.Name)
		return (named || len(query.Names) == 0) &&
			(query.Group == "" || node.Owner == query.Group) &&
			(mode == "" || mode == cmp.Or(decision.Directive.Mode, api.Unmanaged)) &&
			(query.Search == "" || search.findsNode(c.nodeView(i)))
	}, nil
}

// nodeRefusal turns a failure to resolve node names into the API's refusal.
func nodeRefusal(err error) error {
	if errors.Is(err, hostlist.ErrUnknown) {
		return api.NotFoundf("%v", err)
	}
	return api.Invalidf("%v", err)
}

func (c *cycle) nodeView(i int) api.Node {
	node, decision, change := &c.Snapshot.Nodes[i], &c.Result.Nodes[i], c.changes[i][0]
	view := api.Node{
		Name: node.Name, Owner: node.Owner, Class: node.Class,
		Mode: change.Mode, Role: change.Role, Reason: decision.Reason, Since: change.Time,
		Cores: node.Total.CPUs, MemoryMB: node.Total.MemoryMB, GPUs: node.Total.GPUs,
		Trouble: node.Trouble, Directive: decision.Directive, Follows: node.Advertised == decision.Directive,
	}
	for j := range node.Runs {
		run := &node.Runs[j]
		view.BusyCores += run.Size.CPUs
		if c.Config.Groups[run.Group] == nil {
			view.NoGroupCores += run.Size.CPUs
		}
		if c.isGuest(node, run) {
			view.GuestCores += run.Size.CPUs
			if deadline := run.Deadline(); deadline.After(view.GuestsGoneBy) {
				view.GuestsGoneBy = deadline.UTC()
			}
		}
	}
	return view
}

func (c *cycle) isGuest(node *pool.Node, run *pool.Run) bool {
	return node.Owner != "" && c.Config.Groups[run.Group] != nil && run.Group != node.Owner
}

func (s *Server) getNode(ctx context.Context, _ api.Caller, in api.NodeName) (api.NodeDetail, error) {
	c, err := s.latest(ctx)
	if err != nil {
		return api.NodeDetail{}, err
	}
	name, err := c.Index.Resolve(in.Node)
	if err != nil {
		return api.NodeDetail{}, nodeRefusal(err)
	}
	i, _ := c.find(name)
	node := &c.Snapshot.Nodes[i]
	detail := api.NodeDetail{Node: c.nodeView(i), Changes: c.changes[i], Jobs: []api.NodeJob{}}
	for _, run := range node.Runs {
		detail.Jobs = append(detail.Jobs, api.NodeJob{
			ID: run.ID, User: run.User, Group: run.Group, Tier: run.Tier, Guest: c.isGuest(node, &run), Backfill: run.Backfill,
			Resources: run.Size, Start: run.Start.UTC(), Deadline: run.Deadline().UTC(),
		})
	}
	return detail, nil
}

func (s *Server) listRuns(ctx context.Context, _ api.Caller, query api.RunQuery) ([]api.Running, error) {
	c, err := s.latest(ctx)
	if err != nil {
		return nil, err
	}
	owner, group := c.Config.Canonical(query.Owner), c.Config.Canonical(query.Group)
	var rows []api.Running
	at := map[[3]string]int{}
	for i := range c.Snapshot.Nodes {
		node := &c.Snapshot.Nodes[i]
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
				rows = append(rows, api.Running{Owner: node.Owner, Group: run.Group, User: run.User, GoneBy: run.Deadline().UTC()})
			}
			addRun(&rows[at[key]], run)
		}
	}
	slices.SortFunc(rows, func(a, b api.Running) int {
		return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Group, b.Group), cmp.Compare(a.User, b.User))
	})
	return rows, nil
}

func addRun(row *api.Running, run *pool.Run) {
	row.Jobs++
	row.Cores += run.Size.CPUs
	if deadline := run.Deadline(); !row.GoneBy.IsZero() && (deadline.IsZero() || deadline.After(row.GoneBy)) {
		row.GoneBy = deadline.UTC()
	}
}
