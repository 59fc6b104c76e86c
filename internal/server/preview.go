package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"groupshare/conf"
	"groupshare/controller/lending"
	"groupshare/controller/plan"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/store"
)

// previewConfig plans the last cycle again under another config, and keeps nothing of it.
func (s *Server) previewConfig(ctx context.Context, _ api.Caller, in api.ConfigText) ([]api.ConfigChange, error) {
	written, err := conf.Parse("the config", []byte(in.Text))
	if err != nil {
		return nil, api.Invalidf("%v", err)
	}
	if err := s.cycles.Await(ctx); err != nil {
		return nil, err
	}
	var nodes []api.ConfigChange
	changes, err := s.groups.Rehearse(ctx, written, func(tx *store.Tx, next *conf.Config) (err error) {
		last := s.cycles.Last()
		policy, lender := last.Policy, lending.Service{Config: func() *conf.Config { return next }, Now: s.now, Cycles: s.cycles}
		policy.Config = next
		if policy.Terms, _, err = lender.Terms(tx); err != nil {
			return err
		}
		nodes = nodeChanges(s.describeNodes(&last.Policy), s.describeNodes(&policy))
		return nil
	})
	return append(changes, nodes...), err
}

// describeNodes plans by a policy, and says what becomes of each node. No cycle may run meanwhile.
func (s *Server) describeNodes(policy *plan.Policy) map[string]string {
	snapshot := s.roster.Snapshot(policy.Config)
	last := s.cycles.Last().Snapshot
	for i := range snapshot.Nodes {
		if at, found := last.Find(snapshot.Nodes[i].Name); found {
			snapshot.Nodes[i].RefusesGuests = last.Nodes[at].RefusesGuests
		}
	}
	result := plan.Plan(snapshot, policy, s.state, s.now())
	described := map[string]string{}
	for i := range snapshot.Nodes {
		node, decision := &snapshot.Nodes[i], result.Nodes[i]
		if described[node.Name] = "no owner"; node.Owner != "" {
			described[node.Name] = fmt.Sprintf("%s's %s node, lending %d cores", node.Owner, node.Class, decision.Cores.Shared())
		}
	}
	return described
}

// nodeChanges has one entry for all the nodes that change alike.
func nodeChanges(before, after map[string]string) (changes []api.ConfigChange) {
	alike := map[string][]string{}
	for node, was := range before {
		if was != after[node] {
			change := fmt.Sprintf("from (%s) to (%s)", was, after[node])
			alike[change] = append(alike[change], node)
		}
	}
	for change, nodes := range alike {
		changes = append(changes, api.ConfigChange{Kind: "nodes", Name: hostlist.Compress(nodes), Change: change})
	}
	slices.SortFunc(changes, func(a, b api.ConfigChange) int { return strings.Compare(a.Name, b.Name) })
	return changes
}
