package groups

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"groupshare/conf"
	"groupshare/controller/roster"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/store"
)

// storedLabels holds the label by which each node has its owner. A node sets its own, so only its first counts unasked.
var storedLabels = store.Table[string]("node-labels")

// askLabels returns the labels that the nodes show now, or nil if there are none or the collector does not say.
func (s *Service) askLabels(ctx context.Context, config *conf.Config) map[string]string {
	if config.Site.OwnerAttribute == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, config.Server.QueryTimeout.Duration)
	defer cancel()
	shown, err := s.Labels(ctx, config.Site.OwnerAttribute)
	if err != nil {
		s.Log.Debug("cannot read the nodes' labels; the remembered ones stand", "error", err) // the watcher tells of the collector
		return nil
	}
	maps.DeleteFunc(shown, func(node, label string) bool { return !conf.IsLabel(label) || !conf.IsLabel(node) }) // both go into a command
	return shown
}

// ReadLabels gives new nodes the owner that their label names, and notes those that claim another.
func (s *Service) ReadLabels(ctx context.Context) {
	askedBy := s.Config()
	shown := s.askLabels(ctx, askedBy)
	if shown == nil {
		return
	}
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if s.Config().Site.OwnerAttribute != askedBy.Site.OwnerAttribute {
		return
	}
	stored, err := store.Read(s.Store, storedLabels.All)
	if err == nil && !maps.Equal(stored, acceptLabels(s.Config(), stored, shown)) {
		err = s.putInForce(func(tx *store.Tx) (*conf.Config, error) { return followLabels(tx, s.Config(), shown) }, func() {})
	}
	if err != nil {
		s.Log.Error("cannot store the nodes' labels", "error", err)
	}
	s.shown.Store(&shown)
}

// acceptLabels returns the labels that count: a node's first that names a group, and a later one that names the same.
func acceptLabels(config *conf.Config, stored, shown map[string]string) map[string]string {
	labels := make(map[string]string, len(stored))
	maps.Copy(labels, stored)
	for node, label := range shown {
		was, known := stored[node]
		if claimed := config.GroupOfLabel(label); !known && claimed != "" || known && claimed == config.GroupOfLabel(was) {
			labels[node] = label
		}
	}
	maps.DeleteFunc(labels, func(node, _ string) bool { return config.Names(node) })
	return labels
}

// followLabels stores the labels that count, and returns the config with them.
func followLabels(tx *store.Tx, config *conf.Config, shown map[string]string) (*conf.Config, error) {
	stored, err := storedLabels.All(tx)
	if err != nil {
		return nil, err
	}
	labels := acceptLabels(config, stored, shown)
	for node, label := range labels {
		if label != stored[node] {
			if err := storedLabels.Put(tx, node, label); err != nil {
				return nil, err
			}
		}
		delete(stored, node)
	}
	return config.WithLabels(labels), storedLabels.Delete(tx, slices.Collect(maps.Keys(stored))...)
}

// claimants groups the nodes whose label names another owner than they have. The keys lack Nodes.
func (s *Service) claimants() map[api.OwnerClaim][]string {
	config, nodes := s.Config(), map[api.OwnerClaim][]string{}
	for node, label := range *s.shown.Load() {
		claim := api.OwnerClaim{Label: label, From: config.OwnerOf(node), To: config.GroupOfLabel(label)}
		if claim.From != claim.To && !config.Names(node) {
			nodes[claim] = append(nodes[claim], node)
		}
	}
	return nodes
}

// Claims lists the nodes that wait for an admin's word.
func (s *Service) Claims() (claims []api.OwnerClaim) {
	for claim, nodes := range s.claimants() {
		claim.Nodes = hostlist.Compress(nodes)
		claims = append(claims, claim)
	}
	slices.SortFunc(claims, func(a, b api.OwnerClaim) int { return cmp.Compare(a.Nodes, b.Nodes) })
	return claims
}

// ClaimWarnings tells of the Claims.
func (s *Service) ClaimWarnings() (warnings []api.Warning) {
	for _, c := range s.Claims() {
		nodes, _ := hostlist.Expand(c.Nodes) // a name that is no host's only loses its link
		warnings = append(warnings, api.Warnf(roster.NodesPage(nodes), "%s: the new label %s would change the owner from %s to %s. If that is right, run `groupshare confirm-owner %[2]s '%[1]s'`",
			c.Nodes, c.Label, cmp.Or(c.From, "nobody"), cmp.Or(c.To, "nobody")))
	}
	return warnings
}

func (s *Service) confirmOwner(ctx context.Context, caller api.Caller, in api.OwnerConfirmation) (api.None, error) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	var waiting []string
	for claim, nodes := range s.claimants() {
		if strings.EqualFold(claim.Label, in.Label) {
			waiting = append(waiting, nodes...)
		}
	}
	if len(waiting) == 0 {
		return api.None{}, api.Conflictf("no node waits with the label %.60q", in.Label)
	}
	nodes, err := hostlist.NewIndex(waiting).Select(in.Nodes...)
	if err != nil || len(nodes) == 0 {
		return api.None{}, api.Invalidf("choose among the nodes that wait with the label %s: %s", in.Label, hostlist.Abbreviate(waiting))
	}
	err = s.putInForce(func(tx *store.Tx) (*conf.Config, error) { return s.relabel(tx, caller, nodes, in) }, func() {})
	s.Cycles.Replan(ctx)
	return api.None{}, err
}

func (s *Service) relabel(tx *store.Tx, caller api.Caller, nodes []string, in api.OwnerConfirmation) (*conf.Config, error) {
	for _, node := range nodes {
		if err := storedLabels.Put(tx, node, in.Label); err != nil {
			return nil, err
		}
	}
	err := tx.Audit(store.Event{
		Time: s.Now(), Who: caller.Name, Action: "owner-confirm", Group: s.Config().GroupOfLabel(in.Label),
		Detail: fmt.Sprintf("the label %s of %s", in.Label, hostlist.Compress(nodes)), Why: in.Why,
	})
	if err != nil {
		return nil, err
	}
	return followLabels(tx, s.Config(), nil)
}
