package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// minSecret keeps a provisioned secret too long to guess, which is why a quick hash is enough.
const minSecret = 24

var (
	// storedTokens is keyed by the hash of the secret.
	storedTokens = store.Table[api.Token]("tokens")
	tokenName    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.@+-]{0,63}$`)
)

// tokens knows the holders of secrets, by the secrets' hashes.
type tokens struct {
	provisioned atomic.Pointer[map[string]api.Token]
	// local is the secret of this run for admins on the server's own machine.
	local, localHash string
}

func newTokens() *tokens {
	secret := newSecret()
	return &tokens{local: secret, localHash: store.SecretKey(secret)}
}

func newSecret() string { return "gs_" + strings.ToLower(rand.Text()) }

// LocalToken is an admin's token that lasts as long as this process.
func (s *Server) LocalToken() string { return s.tokens.local }

func readProvisioned(listed []conf.Token) (map[string]api.Token, error) {
	byHash := map[string]api.Token{}
	for _, t := range listed {
		secret, err := api.ReadTokenFile(t.File)
		if err != nil {
			return nil, fmt.Errorf("token %s: %w", t.Name, err)
		}
		if len(secret) < minSecret {
			return nil, fmt.Errorf("token %s: the secret in %s has %d characters, and needs %d", t.Name, t.File, len(secret), minSecret)
		}
		if other, taken := byHash[store.SecretKey(secret)]; taken {
			return nil, fmt.Errorf("tokens %s and %s have the same secret", other.Name, t.Name)
		}
		byHash[store.SecretKey(secret)] = api.Token{TokenRequest: api.TokenRequest{Name: t.Name, Role: api.Role(t.Role), Group: t.Group}, File: t.File}
	}
	return byHash, nil
}

// callerByHash returns the holder of the secret with that hashSecret, unless it has been revoked.
func (s *Server) callerByHash(hash string) (api.Caller, error) {
	if hash == s.tokens.localHash {
		return api.Caller{Name: localAdmin, Role: api.Admin}, nil
	}
	token, found := (*s.tokens.provisioned.Load())[hash]
	if !found {
		err := s.store.View(func(tx *store.Tx) (err error) {
			token, found, err = storedTokens.Get(tx, hash)
			return err
		})
		if err != nil {
			return api.Caller{}, err
		}
	}
	if !found {
		return api.Caller{}, api.Errorf(http.StatusUnauthorized, "the token is unknown or revoked")
	}
	caller := api.Caller{Name: token.Name, Role: token.Role}
	if token.Role == api.Owner {
		caller.Groups = []string{s.config().Canonical(token.Group)}
	}
	return caller, nil
}

// localAdmin is the Who of a caller who can read the store's directory. No token can have this name.
const localAdmin = "local admin"

// gate tells the API's mux of the site.
type gate struct{ *Server }

func (g gate) Authenticate(secret string) (api.Caller, error) {
	return g.callerByHash(store.SecretKey(secret))
}
func (g gate) AnonymousRead() bool           { return g.config().Server.AnonymousRead }
func (g gate) Canonical(group string) string { return g.config().Canonical(group) }

// CreateToken makes a token directly in a store, for when no server runs.
func CreateToken(db *store.Store, config *conf.Config, now time.Time, in api.TokenRequest) (api.NewToken, error) {
	return createToken(db, config, now, localAdmin, in)
}

func (s *Server) createToken(_ context.Context, caller api.Caller, in api.TokenRequest) (api.NewToken, error) {
	return createToken(s.store, s.config(), s.now(), caller.Name, in)
}

func createToken(db *store.Store, config *conf.Config, now time.Time, who string, in api.TokenRequest) (api.NewToken, error) {
	in.Group = config.Canonical(in.Group)
	if err := checkTokenRequest(config, in); err != nil {
		return api.NewToken{}, err
	}
	made := api.NewToken{Token: api.Token{TokenRequest: in, Created: now.UTC()}, Secret: newSecret()}
	return made, db.Update(func(tx *store.Tx) error {
		hash, _, err := findToken(tx, in.Name)
		if err != nil {
			return err
		}
		if hash != "" || slices.ContainsFunc(config.Server.Tokens, func(t conf.Token) bool { return t.Name == in.Name }) {
			return api.Conflictf("there is a token named %s already: revoke it, or choose another name", in.Name)
		}
		return errors.Join(storedTokens.Put(tx, store.SecretKey(made.Secret), made.Token), tx.Audit(store.Event{
			Time: now, Who: who, Action: "token-create", Group: in.Group, Detail: fmt.Sprintf("%s, role %s", in.Name, in.Role),
		}))
	})
}

func checkTokenRequest(config *conf.Config, in api.TokenRequest) error {
	switch {
	case !tokenName.MatchString(in.Name) || in.Name == store.Controller:
		return api.Invalidf("%q cannot name a token: use up to 64 letters, digits and _.@+- (and not %q)", in.Name, store.Controller)
	case !in.Role.Valid():
		return api.Invalidf("%q is no role: choose one of %v", in.Role, api.Anyone.Roles())
	case in.Role != api.Owner && in.Group != "":
		return api.Invalidf("only an owner's token has a group")
	case in.Role == api.Owner && config.Groups[in.Group] == nil:
		return api.Invalidf("an owner's token needs a group, and %q is not one of %v", in.Group, config.GroupNames())
	}
	return nil
}

// findToken returns an empty hash if no stored token has the name.
func findToken(tx *store.Tx, name string) (hash string, token api.Token, err error) {
	err = storedTokens.Each(tx, "", func(key string, t api.Token) error {
		if t.Name == name {
			hash, token = key, t
		}
		return nil
	})
	return hash, token, err
}

func (s *Server) listTokens(context.Context, api.Caller, api.None) (list []api.Token, err error) {
	for _, t := range *s.tokens.provisioned.Load() {
		list = append(list, t)
	}
	err = s.store.View(func(tx *store.Tx) error {
		return storedTokens.Each(tx, "", func(_ string, t api.Token) error {
			t.Group = s.config().Canonical(t.Group)
			list = append(list, t)
			return nil
		})
	})
	slices.SortFunc(list, func(a, b api.Token) int { return cmp.Compare(a.Name, b.Name) })
	return list, err
}

func (s *Server) revokeToken(_ context.Context, caller api.Caller, in api.TokenName) (api.None, error) {
	return api.None{}, s.store.Update(func(tx *store.Tx) error {
		hash, token, err := findToken(tx, in.Name)
		switch {
		case err != nil:
			return err
		case hash != "":
			return errors.Join(storedTokens.Delete(tx, hash), tx.Audit(store.Event{
				Time: s.now(), Who: caller.Name, Action: "token-revoke", Group: token.Group, Detail: in.Name,
			}))
		case slices.ContainsFunc(s.config().Server.Tokens, func(t conf.Token) bool { return t.Name == in.Name }):
			return api.Conflictf("the token %s comes from a file: take it out of server.tokens in the config, and reload", in.Name)
		}
		return api.NotFoundf("there is no token named %q", in.Name)
	})
}
