package agents

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/when"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

const (
	// A refused agent keeps trying, and a whole rack may be reinstalled at once.
	reportEvery = when.Day
	noticeEvery = time.Hour

	wayBack = "If it was reinstalled, run `groupshare hosts forget` with its name. If not, somebody else holds a token for joining"
)

var hostName = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]*$`)

// claim is a request to join. Its outcome belongs to Hosts.writing.
type claim struct {
	host
	settled bool
	err     error
}

func (h *Hosts) join(ctx context.Context, caller api.Caller, in api.Join) (api.None, error) {
	c := &claim{host: host{
		Kind: in.Kind, Name: strings.ToLower(in.Host), Key: store.SecretKey(in.Credential), Joined: h.Now().UTC(), Token: caller.Name, Address: api.Address(ctx),
	}}
	switch known := h.named(c.key()); {
	case in.Kind != api.NodeKind && in.Kind != api.AccessKind:
		return api.None{}, api.Invalidf("%.40q is no kind of agent: choose node or access", in.Kind)
	case len(c.Name) > maxHostName || !hostName.MatchString(c.Name):
		return api.None{}, api.Invalidf("%.80q is not a host's name: use up to %d letters, digits and _.-", in.Host, maxHostName)
	case len(in.Credential) < api.MinCredential:
		return api.None{}, api.Invalidf("the credential has %d characters, and needs %d", len(in.Credential), api.MinCredential)
	case known != nil && known.Key == c.Key && !known.Revoked:
		return api.None{}, nil
	}
	if err := mayJoin(caller, in.Kind); err != nil {
		return api.None{}, err
	}

	// Whoever gets to write settles all the claims that wait, so a pool that joins at once takes few transactions.
	h.mu.Lock()
	h.claims = append(h.claims, c)
	h.mu.Unlock()
	h.writing.Lock()
	defer h.writing.Unlock()
	if !c.settled {
		h.settleClaims()
	}
	return api.None{}, c.err
}

// round is the claims of one transaction.
type round struct {
	*Hosts
	changed map[agentKey]*host
	keys    map[string]bool
	added   int
	// refused lists the names whose second claims are reported.
	refused []string
}

func (h *Hosts) settleClaims() {
	h.mu.Lock()
	claims := h.claims
	h.claims = nil
	h.mu.Unlock()

	r := &round{Hosts: h, changed: map[agentKey]*host{}, keys: map[string]bool{}}
	err := h.Store.View(func(tx *store.Tx) error {
		for _, c := range claims {
			c.err = r.judge(tx, c)
		}
		return nil
	})
	if err == nil && len(r.changed) > 0 {
		err = h.Store.Update(r.save)
	}
	for _, c := range claims {
		if c.settled = true; err != nil {
			c.err = err
		}
	}
}

func (r *round) judge(tx *store.Tx, c *claim) error {
	if _, revoked, err := revokedKeys.Get(tx, c.Key); err != nil {
		return err
	} else if revoked {
		return api.Errorf(http.StatusGone, "an admin has revoked this credential")
	}
	key := c.key()
	known := r.changed[key]
	if known == nil {
		known = r.named(key)
	}
	switch {
	case known != nil && known.Revoked:
		return api.Conflictf("an admin has revoked %s; `groupshare hosts forget %s` lets it join again", key.words(), c.Name)
	case known != nil && known.Key == c.Key:
		return nil
	case known != nil && known.Key != "":
		if c.Joined.Sub(known.Refused) >= reportEvery {
			noted := *known
			noted.Refused, noted.RefusedFrom = c.Joined, c.Address
			r.changed[key], r.refused = &noted, append(r.refused, c.Name)
		}
		return api.Conflictf("%s has joined with another credential; if it was reinstalled, `groupshare hosts forget %s` lets it join again", key.words(), c.Name)
	case r.keys[c.Key] || r.holding(c.Key) != nil:
		return api.Conflictf("another agent has joined with this credential, and each needs its own")
	// The map changes only under writing.
	case len(r.byName)+r.added >= maxAgents:
		return api.Conflictf("%d agents have joined, which is the limit; `groupshare hosts forget` makes room", maxAgents)
	}
	joined := c.host
	r.changed[key], r.keys[c.Key] = &joined, true
	r.added++
	return nil
}

func (r *round) save(tx *store.Tx) error {
	now := r.Now()
	for key, changed := range r.changed {
		if err := storedHosts.Put(tx, key.String(), *changed); err != nil {
			return err
		}
		if event := changed.event(now); event.Action != "" {
			if err := tx.Audit(event); err != nil {
				return err
			}
		}
	}
	tell := len(r.refused) > 0 && now.Sub(r.noticed) >= noticeEvery
	tx.OnCommit(func() {
		for key, changed := range r.changed {
			r.set(key, changed)
		}
		if len(r.refused) > 0 {
			r.Log.Warn("refused a second claim to a host's name", "hosts", hostlist.Abbreviate(r.refused))
		}
		if tell {
			r.noticed = now
		}
	})
	if !tell {
		return nil
	}
	names := hostlist.Abbreviate(r.refused)
	return notice.Queue(tx, r.Config(), now, notice.Notice{
		Admins: true, Subject: "A second claim to the name of " + names,
		Body: fmt.Sprintf("An agent tried to join as %s, which has joined already, and was refused.\n\n%s.\n\n"+
			"`groupshare hosts` lists all such claims, and where they came from.\n", names, wayBack),
	})
}

// event tells of the last change of a record. The joining of nodes would drown the audit log, and their list has it.
func (h *host) event(now time.Time) store.Event {
	event := store.Event{Time: now, Who: store.Controller, Node: h.nodeName()}
	switch {
	case !h.Refused.IsZero():
		event.Action, event.Detail = "host-refused", fmt.Sprintf("a second claim to be %s, from %s", h.key().words(), h.RefusedFrom)
	case h.Kind == api.AccessKind:
		event.Action, event.Detail = "host-join", fmt.Sprintf("%s, from %s with the token %s", h.key().words(), h.Address, h.Token)
	}
	return event
}

func (h *host) nodeName() string {
	if h.Kind == api.NodeKind {
		return h.Name
	}
	return ""
}
