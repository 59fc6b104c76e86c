package auth

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// Lifetime is how long a session lasts: an owner who looks once a week stays signed in for a month.
const Lifetime = 30 * 24 * time.Hour

// maxEach bounds the sessions of one token or address. Past it the oldest ends.
const maxEach = 50

// The refusals, worded for whoever tries to sign in.
var (
	ErrBadToken = errors.New("that token is unknown or revoked")
	ErrRole     = errors.New("that token is a monitor's or an agent's; the dashboard needs an admin's, an owner's or a viewer's")
	ErrBadLink  = errors.New("that link has been used or has expired; ask for another")
	ErrEnded    = errors.New("the session has ended")
)

// grant is a session or a link. It is stored under the hash of its secret.
type grant struct {
	holder
	Expires time.Time `json:"expires"`
	// Page is where a link leads.
	Page string `json:"page,omitempty"`
}

// holder has one of its fields set.
type holder struct {
	TokenHash string `json:"token_hash,omitempty"`
	Address   string `json:"address,omitempty"`
}

const (
	sessions = store.Table[grant]("sessions")
	links    = store.Table[grant]("sign_in_links")
)

// Sessions keeps the dashboard's sign-ins, and the mailed links that begin them.
//
// A session holds no rights of its own. It names a token or a mail address, whose rights are looked up
// at each request, so revoking the token or dropping the address from the config ends it.
type Sessions struct {
	Store  *store.Store
	Config func() *conf.Config
	Now    func() time.Time
	// TokenHolder returns the holder of the token whose secret has this SHA-256, in hex, or a 401 if there is none.
	TokenHolder func(hash string) (api.Caller, error)

	mu sync.Mutex
	// unknownAddresses holds when links were asked for at unknown addresses.
	unknownAddresses map[string][]time.Time
}

// BeginWithToken returns the secret of a new session.
func (s *Sessions) BeginWithToken(token string) (secret string, err error) {
	who := holder{TokenHash: store.SecretKey(strings.TrimSpace(token))}
	caller, err := s.callerOf(who, ErrBadToken)
	if err != nil {
		return "", err
	}
	if !api.Users.Admits(caller.Role) {
		return "", ErrRole
	}
	return store.Change(s.Store, func(tx *store.Tx) (string, error) { return s.begin(tx, who, caller) })
}

func (s *Sessions) begin(tx *store.Tx, who holder, caller api.Caller) (string, error) {
	now := s.Now()
	held, err := s.sweep(tx, sessions, who)
	if err != nil {
		return "", err
	}
	if len(held) >= maxEach {
		if err := sessions.Delete(tx, held[0]); err != nil {
			return "", err
		}
	}
	how := "by a mailed link"
	if who.Address == "" {
		how = "by token"
	}
	secret := rand.Text()
	if err := sessions.Put(tx, store.SecretKey(secret), grant{holder: who, Expires: now.Add(Lifetime).UTC()}); err != nil {
		return "", err
	}
	return secret, tx.Audit(store.Event{Time: now, Who: caller.Name, Action: "sign-in", Detail: how})
}

// sweep deletes a table's expired grants, and returns the keys of those that who still has, oldest first.
func (s *Sessions) sweep(tx *store.Tx, table store.Table[grant], who holder) (held []string, err error) {
	grants, err := table.All(tx)
	if err != nil {
		return nil, err
	}
	var expired []string
	for key, g := range grants {
		switch {
		case !s.Now().Before(g.Expires):
			expired = append(expired, key)
		case g.holder == who:
			held = append(held, key)
		}
	}
	slices.SortFunc(held, func(a, b string) int { return grants[a].Expires.Compare(grants[b].Expires) })
	return held, table.Delete(tx, expired...)
}

// Caller returns who holds a session, with the rights that they have now, or ErrEnded.
func (s *Sessions) Caller(secret string) (api.Caller, error) {
	return s.find(sessions, secret, ErrEnded)
}

// End signs out.
func (s *Sessions) End(secret string) error {
	return s.Store.Update(func(tx *store.Tx) error { return sessions.Delete(tx, store.SecretKey(secret)) })
}

// find returns the holder of a grant that is in force, or else the refusal.
func (s *Sessions) find(table store.Table[grant], secret string, refusal error) (api.Caller, error) {
	g, err := store.Read(s.Store, table.At(store.SecretKey(secret)).Get)
	if err != nil {
		return api.Caller{}, err
	}
	if !s.Now().Before(g.Expires) {
		return api.Caller{}, refusal
	}
	return s.callerOf(g.holder, refusal)
}

func (s *Sessions) callerOf(who holder, refusal error) (api.Caller, error) {
	if who.Address == "" {
		if caller, err := s.TokenHolder(who.TokenHash); api.StatusOf(err) != http.StatusUnauthorized {
			return caller, err
		}
	} else if caller, known := callerAt(s.Config(), who.Address); known {
		return caller, nil
	}
	return api.Caller{}, refusal
}

// callerAt gives an address the rights that the config does. The caller is named as the config spells it.
func callerAt(config *conf.Config, address string) (caller api.Caller, known bool) {
	listed := func(addresses []string) bool {
		i := slices.IndexFunc(addresses, func(a string) bool { return strings.EqualFold(a, address) })
		if i >= 0 {
			caller.Name = addresses[i]
		}
		return i >= 0
	}
	for _, name := range config.GroupNames() {
		if listed(config.Groups[name].Owners) {
			caller.Role, caller.Groups = api.Owner, append(caller.Groups, name)
		}
	}
	if listed(config.Site.Admins) {
		caller.Role = api.Admin
	}
	return caller, caller.Role != ""
}
