package recovery

import (
	"errors"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/store"
	"groupshare/recovery/cordon"
)

// Cordon carries out an admin's order.
func (s *Service) Cordon(order api.CordonOrder, by string, now time.Time) ([]api.NodeOutcome, error) {
	return s.order(order.Nodes, order.Seen, now, func(nodes []string) ([]string, error) {
		return nodes, s.book.Impose(nodes, cordon.Order{
			Action: cordon.Action(order.Action), Barred: order.Barred, Grace: time.Duration(order.DeadlineSeconds) * time.Second,
			From: order.From, Until: order.Until, Why: order.Why, By: by,
		}, now)
	})
}

// Release brings nodes back, as far as their monitors and the other admins' orders allow.
func (s *Service) Release(order api.ReleaseOrder, by string, now time.Time) ([]api.NodeOutcome, error) {
	if order.Order != "" {
		if order.Force || order.Planned {
			return nil, api.Invalidf("one order is lifted as it is, without force or planned")
		}
		nodes := s.ordered(order.Order)
		if len(nodes) == 0 {
			return nil, api.NotFoundf("there is no order %.20q; it may have ended or been lifted", order.Order)
		}
		if len(order.Nodes) == 0 {
			order.Nodes = nodes
		}
	}
	release := cordon.Release{
		Planned: order.Planned, Order: order.Order, Force: order.Force, Why: order.Why, By: by,
		Named: !strings.ContainsAny(strings.Join(order.Nodes, ""), "[*?"),
	}
	var spared []string
	outcomes, err := s.order(order.Nodes, order.Seen, now, func(nodes []string) (changed []string, _ error) {
		changed, spared = s.book.Release(nodes, release, now)
		return changed, nil
	})
	for i := range outcomes {
		_, outcomes[i].Spared = slices.BinarySearch(spared, outcomes[i].Node)
	}
	return outcomes, err
}

func (s *Service) ordered(order string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.book.Ordered(order)
}

// Confirm lets waiting removals go through.
func (s *Service) Confirm(order api.Confirmation, by string, now time.Time) ([]api.NodeOutcome, error) {
	if order.All == (len(order.Nodes) > 0) {
		return nil, api.Invalidf("name the nodes, or ask for all, but not both")
	}
	if order.All {
		if order.Nodes = s.Summary(now).Waiting; len(order.Nodes) == 0 {
			return nil, nil
		}
	}
	return s.order(order.Nodes, order.Seen, now, func(nodes []string) ([]string, error) { return s.book.Confirm(nodes, order.Why, by, now), nil })
}

// order runs apply on the nodes that patterns stand for. apply returns, sorted, those that it changed.
func (s *Service) order(patterns []string, seen api.Seen, now time.Time, apply func(nodes []string) ([]string, error)) (outcomes []api.NodeOutcome, err error) {
	err = s.request(now, func() error {
		nodes, err := s.book.Select(patterns)
		if errors.Is(err, hostlist.ErrUnknown) {
			return api.NotFoundf("%v", err)
		} else if err != nil {
			return api.Invalidf("%v", err)
		}
		if err := s.checkUnchanged(nodes, seen.AsOf); err != nil {
			return err
		}
		changed, err := apply(nodes)
		if err != nil {
			return api.Invalidf("%v", err)
		}
		outcomes = s.outcomes(nodes, changed)
		return nil
	})
	return outcomes, err
}

func (s *Service) outcomes(nodes, changed []string) []api.NodeOutcome {
	effects := s.book.Effects()
	outcomes := make([]api.NodeOutcome, len(nodes))
	for i, node := range nodes {
		effect := effects[node]
		_, isChanged := slices.BinarySearch(changed, node)
		outcomes[i] = api.NodeOutcome{Node: node, Changed: isChanged, Status: statusOf(effect), Why: effect.Why, Emptying: s.emptying(node, effect)}
	}
	return outcomes
}

func statusOf(effect cordon.Effect) string {
	switch {
	case effect.Action == cordon.Out:
		return "out"
	case effect.Action == cordon.Drain:
		return "draining"
	case len(effect.Barred) > 0:
		return "barred"
	case !effect.FinishBy.IsZero():
		return "planned"
	}
	return "in"
}

// Pause stops or resumes automatic removals.
func (s *Service) Pause(order api.PauseOrder, by string, now time.Time) (api.Recovery, error) {
	entry := store.Event{Time: now, Who: by, Action: "recovery-resume", Detail: "automatic removals go on", Why: order.Why}
	if order.Paused {
		entry.Action, entry.Detail = "recovery-pause", "automatic removals wait"
	}
	var changed bool
	err := s.request(now, func() error {
		changed = s.book.SetPause(order.Paused, order.Why, by, now)
		return nil
	}, func(tx *store.Tx) error {
		if !changed {
			return nil
		}
		return tx.Audit(entry)
	})
	return s.Summary(now), err
}
