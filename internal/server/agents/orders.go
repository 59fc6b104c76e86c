package agents

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/store"
)

func (h *host) show() api.Host {
	shown := api.Host{
		Host: h.Name, Kind: h.Kind, State: api.HostJoined, Joined: h.Joined, Token: h.Token, Address: h.Address, Refused: h.Refused, RefusedFrom: h.RefusedFrom,
	}
	if h.Revoked {
		shown.State = api.HostRevoked
	} else if h.Key == "" {
		shown.State = api.HostNotJoined
	}
	return shown
}

func sortHosts(list []api.Host) []api.Host {
	slices.SortFunc(list, func(a, b api.Host) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Host, b.Host)) })
	return list
}

// list adds the agents that are connected without having joined.
func (h *Hosts) list(agents []api.AgentInfo) []api.Host {
	all, heard := h.all(), map[agentKey]time.Time{}
	for _, agent := range agents {
		key := agentKey{agent.Kind, agent.Host}
		if heard[key] = agent.Heard; all[key] == nil && agent.Connected {
			all[key] = &host{Kind: agent.Kind, Name: agent.Host}
		}
	}
	list := make([]api.Host, 0, len(all))
	for key, each := range all {
		shown := each.show()
		shown.Heard = heard[key]
		list = append(list, shown)
	}
	return sortHosts(list)
}

// pick finds the records of the hosts that an order names.
func (h *Hosts) pick(patterns []string, mustExist bool) (picked []*host, err error) {
	if len(patterns) == 0 {
		return nil, api.Invalidf("name at least one host")
	}
	all := h.all()
	names := make([]string, 0, len(all))
	for key := range all {
		names = append(names, key.host)
	}
	index := hostlist.NewIndex(names)
	for _, pattern := range patterns {
		expanded, err := hostlist.Expand(pattern)
		if err != nil {
			return nil, api.Invalidf("%v", err)
		}
		for _, name := range expanded {
			found, err := index.Select(name)
			switch unknown := errors.Is(err, hostlist.ErrUnknown); {
			case unknown && mustExist:
				return nil, api.NotFoundf("no host has joined as %.80q", name)
			case err != nil && !unknown:
				return nil, api.Invalidf("%v", err)
			}
			for _, name := range found {
				for _, key := range []agentKey{{api.NodeKind, name}, {api.AccessKind, name}} {
					if all[key] != nil {
						picked = append(picked, all[key])
						delete(all, key)
					}
				}
			}
		}
	}
	return picked, nil
}

func (h *Hosts) revoke(_ context.Context, caller api.Caller, in api.HostOrder) ([]api.Host, error) {
	return h.carryOut(caller, in, "host-revoke", true, func(tx *store.Tx, revoked host) (*host, error) {
		revoked.Revoked, revoked.Refused, revoked.RefusedFrom = true, time.Time{}, ""
		if revoked.Key != "" {
			if err := revokedKeys.Put(tx, revoked.Key, h.Now().UTC()); err != nil {
				return nil, err
			}
		}
		return &revoked, storedHosts.Put(tx, revoked.key().String(), revoked)
	})
}

// forget passes over a name that has not joined, so that an installer can call it for every host.
func (h *Hosts) forget(_ context.Context, caller api.Caller, in api.HostOrder) ([]api.Host, error) {
	return h.carryOut(caller, in, "host-forget", false, func(tx *store.Tx, forgotten host) (*host, error) {
		return nil, storedHosts.Delete(tx, forgotten.key().String())
	})
}

// carryOut changes the records of an order's hosts, and returns them as they were. change returns the new record, or nil.
func (h *Hosts) carryOut(caller api.Caller, in api.HostOrder, action string, mustExist bool, change func(*store.Tx, host) (*host, error)) ([]api.Host, error) {
	h.writing.Lock()
	defer h.writing.Unlock()
	picked, err := h.pick(in.Hosts, mustExist)
	if err != nil {
		return nil, err
	}
	return sortHosts(api.List(picked, (*host).show)), h.Store.Update(func(tx *store.Tx) error {
		for _, each := range picked {
			changed, err := change(tx, *each)
			if err != nil {
				return err
			}
			tx.OnCommit(func() { h.set(each.key(), changed) })
			if err := tx.Audit(store.Event{Time: h.Now(), Who: caller.Name, Action: action, Node: each.nodeName(), Detail: each.key().words(), Why: in.Why}); err != nil {
				return err
			}
		}
		return nil
	})
}

// Warnings tells of second claims that are still made, and of access points that keep the nodes' token powerful.
func (h *Hosts) Warnings(now time.Time) (warnings []api.Warning) {
	var claimed, behind []string
	h.mu.Lock()
	for _, each := range h.byName {
		if each.Key == "" && !each.Revoked {
			behind = append(behind, each.Name)
		} else if !each.Refused.IsZero() && now.Sub(each.Refused) < reportEvery+noticeEvery {
			claimed = append(claimed, each.Name)
		}
	}
	h.mu.Unlock()
	slices.Sort(claimed)
	slices.Sort(behind)
	if len(claimed) > 0 {
		warnings = append(warnings, api.Warnf("hosts", "a second agent tried to join as %s, and was refused. %s", hostlist.Abbreviate(slices.Compact(claimed)), wayBack))
	}
	if len(behind) > 0 {
		warnings = append(warnings, api.Warnf("hosts", "these access points have not joined, so the nodes' token can still read the members and hand in runs: %s. "+
			"Upgrade each and give it a token from `groupshare token create NAME --role access`, or run `groupshare hosts forget` for one that is gone", hostlist.Abbreviate(behind)))
	}
	return warnings
}
