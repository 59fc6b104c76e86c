package auth

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// Lifetime is how long a session by a token or a mailed link lasts: an owner who looks once a week stays signed in for a month.
const Lifetime = 30 * 24 * time.Hour

// maxEach bounds the sessions of one token or person, and a person's logins. Past it the oldest ends.
const maxEach = 50

// The refusals, worded for whoever tries to sign in.
var (
	ErrBadToken = errors.New("that token is unknown or revoked, or has expired")
	ErrRole     = errors.New("that token is a monitor's or an agent's; the dashboard needs an admin's, an owner's or a viewer's")
	ErrBadLink  = errors.New("that link has been used or has expired; ask for another")
	ErrEnded    = errors.New("the session has ended")
)

// grant is a session, a link or a login's code. It is stored under the hash of its secret.
type grant struct {
	holder
	Expires time.Time `json:"expires"`
	// Page is where a link leads.
	Page string `json:"page,omitempty"`
}

const (
	sessions = store.Table[grant]("sessions")
	links    = store.Table[grant]("sign_in_links")
)

// Sessions keeps the dashboard's sign-ins, and the ways to begin them.
//
// A session holds no rights of its own. It names a holder, whose rights are looked up
// at each request, so revoking the token or dropping the address from the config ends it.
type Sessions struct {
	Store  *store.Store
	Config func() *conf.Config
	Now    func() time.Time
	Tokens *Tokens

	// provider is nil at a site with no single sign-on.
	provider atomic.Pointer[provider]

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
	how, lifetime := "by token", Lifetime
	switch {
	case who.Address != "":
		how = "by a mailed link"
	case who.User != "":
		how, lifetime = "from an access point", s.Config().SSO.Lifetime.Duration
	case who.Person != nil:
		how, lifetime = fmt.Sprintf("by single sign-on, as %s with the subject %.255q", caller.Role, who.Person.Subject), s.Config().SSO.Lifetime.Duration
	}
	secret, err := s.add(tx, sessions, maxEach, grant{holder: who, Expires: s.Now().Add(lifetime).UTC()})
	if err != nil {
		return "", err
	}
	return secret, tx.Audit(store.Event{Time: s.Now(), Who: caller.Name, Action: "sign-in", Detail: how})
}

// add stores a grant, and returns its secret. It ends the holder's oldest if they have the most already.
func (s *Sessions) add(tx *store.Tx, table store.Table[grant], most int, g grant) (secret string, err error) {
	held, err := s.sweep(tx, table, g.holder)
	if err != nil {
		return "", err
	}
	if len(held) >= most {
		if err := table.Delete(tx, held[0]); err != nil {
			return "", err
		}
	}
	secret = rand.Text()
	return secret, table.Put(tx, store.SecretKey(secret), g)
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
		case g.names()[0] == who.names()[0]:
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
	caller, err := s.Tokens.callerOf(who)
	if api.StatusOf(err) == http.StatusUnauthorized {
		return api.Caller{}, refusal
	}
	return caller, err
}

// take uses a grant up.
func take(tx *store.Tx, table store.Table[grant], secret string, refusal error) (grant, error) {
	g, unused, err := table.Get(tx, store.SecretKey(secret))
	if err != nil {
		return g, err
	}
	if !unused {
		return g, refusal
	}
	return g, table.Delete(tx, store.SecretKey(secret))
}
