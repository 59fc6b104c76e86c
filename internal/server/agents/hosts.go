package agents

import (
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// host is what is stored of one agent's claim to its name.
type host struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Key is the SecretKey of its credential. It is empty for an access point of release a3bea89 that has yet to
	// join, and may go on with the nodes' token until then.
	Key     string    `json:"key,omitempty"`
	Joined  time.Time `json:"joined,omitzero"`
	Token   string    `json:"token,omitempty"`
	Address string    `json:"address,omitempty"`
	Revoked bool      `json:"revoked,omitempty"`
	// Refused is when a second claim was last reported.
	Refused     time.Time `json:"refused,omitzero"`
	RefusedFrom string    `json:"refused_from,omitempty"`
}

func (h *host) key() agentKey { return agentKey{h.Kind, h.Name} }

func (k agentKey) String() string { return k.kind + " " + k.host }

// words names the host in a sentence.
func (k agentKey) words() string {
	if k.kind == api.AccessKind {
		return "the access point " + k.host
	}
	return "the node " + k.host
}

var (
	storedHosts = store.Table[host]("hosts")
	// revokedKeys outlasts the hosts, so that a credential which has leaked never works again.
	revokedKeys = store.Table[time.Time]("revoked-credentials")
)

// Hosts knows which credential belongs to which host, and so what each agent may ask for.
type Hosts struct {
	Store  *store.Store
	Config func() *conf.Config
	Now    func() time.Time
	Log    hclog.Logger

	// writing is held from reading what a change rests on until the maps show that change.
	writing sync.Mutex
	// noticed is when the admins were last told of a second claim. It belongs to writing.
	noticed time.Time

	mu sync.Mutex
	// The records in these two are never altered.
	byName map[agentKey]*host
	byKey  map[string]*host
	// claims wait for the next transaction.
	claims  []*claim
	schedds schedds
}

// Load reads the hosts from the store. Call it first.
func (h *Hosts) Load(tx *store.Tx) error {
	h.byName, h.byKey, h.schedds.doubted = map[agentKey]*host{}, map[string]*host{}, map[string]time.Time{}
	all, err := storedHosts.Values(tx)
	if err != nil {
		return err
	}
	for i := range all {
		h.set(all[i].key(), &all[i])
	}
	h.schedds.hosts, err = scheddHosts.All(tx)
	return err
}

// set replaces a record in memory, or removes it if now is nil.
func (h *Hosts) set(key agentKey, now *host) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if old := h.byName[key]; old != nil {
		delete(h.byName, key)
		delete(h.byKey, old.Key)
	}
	if now != nil {
		if h.byName[key] = now; now.Key != "" {
			h.byKey[now.Key] = now
		}
	}
}

func (h *Hosts) named(key agentKey) *host {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byName[key]
}

func (h *Hosts) holding(secretKey string) *host {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byKey[secretKey]
}

func (h *Hosts) all() map[agentKey]*host {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.byName)
}

// Gate adds the hosts, and the users whom they vouch for, to the callers that another gate knows.
func (h *Hosts) Gate(tokens api.Gate) api.Gate { return gate{tokens, h} }

type gate struct {
	api.Gate
	hosts *Hosts
}

func (g gate) Authenticate(token string) (api.Caller, error) {
	credential, user, isHosts := api.SplitHostToken(token)
	if !isHosts {
		return g.Gate.Authenticate(token)
	}
	switch holder := g.hosts.holding(store.SecretKey(credential)); {
	case holder == nil || holder.Revoked:
		return api.Caller{}, api.Errorf(http.StatusUnauthorized, "this host has not joined, or its credential is revoked")
	case user != "" && holder.Kind != api.AccessKind:
		return api.Caller{}, api.Errorf(http.StatusForbidden, "only an access point can vouch for a user")
	case user != "":
		// No token's name has a space, so the audit log cannot mistake one for the other.
		return api.Caller{Name: user + " on " + holder.Name, Role: api.User, User: user, Host: holder.Name}, nil
	case holder.Kind == api.AccessKind:
		return api.Caller{Name: holder.key().words(), Role: api.AccessAgent, Host: holder.Name}, nil
	default:
		return api.Caller{Name: holder.key().words(), Role: api.NodeAgent, Host: holder.Name}, nil
	}
}

// mayActAs refuses a caller who is not the agent of a host. A shared token stands in for a host only until that
// host has joined, which lets a site upgrade host by host, and gives the token nothing that joining would not.
func (h *Hosts) mayActAs(caller api.Caller, kind, name string) error {
	key := agentKey{kind, strings.ToLower(name)}
	switch known := h.named(key); {
	case caller.Role == api.Admin:
		return nil
	case caller.Host != "" && caller.Host != key.host:
		return api.Errorf(http.StatusForbidden, "%s cannot speak for %.255q", caller.Name, name)
	case known != nil && known.Revoked:
		return api.Errorf(http.StatusForbidden, "an admin has revoked %s", key.words())
	case caller.Host != "":
		return nil
	case known != nil && known.Key != "":
		return api.Errorf(http.StatusForbidden, "%s has joined, so only its own credential speaks for it, and not the token %s", key.words(), caller.Name)
	case known == nil:
		return mayJoin(caller, kind)
	}
	return nil
}

func mayJoin(caller api.Caller, kind string) error {
	if kind == api.AccessKind && caller.Role == api.Agent {
		return api.Errorf(http.StatusForbidden, "the token %s is for nodes; an access point needs one from `groupshare token create NAME --role access`", caller.Name)
	}
	return nil
}
