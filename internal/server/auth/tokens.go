// Package auth knows who is asking: the holder of a token, or a person who has signed in.
package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
)

// minSecret keeps a provisioned secret too long to guess, which is why a quick hash is enough.
const minSecret = 24

// LocalAdmin is the name of a caller who can read the store's directory. No token can have it.
const LocalAdmin = "local admin"

// token is what is known of a token. One that the config provisions has a file, and is not stored.
type token struct {
	Name      string    `json:"name"`
	Role      string    `json:"role"`
	Group     string    `json:"group,omitempty"`
	Created   time.Time `json:"created,omitzero"`
	CreatedBy string    `json:"created_by,omitempty"`
	Expires   time.Time `json:"expires,omitzero"`
	// Holder is set for the token of a login, which has that person's present rights whatever its role was.
	Holder *holder `json:"holder,omitempty"`
	file   string
}

func (t token) expired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

var (
	// storedTokens is keyed by the SecretKey of the secret.
	storedTokens = store.Table[token]("tokens")
	tokenName    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.@+-]{0,63}$`)
)

// Tokens makes, revokes and recognises tokens.
type Tokens struct {
	Store  *store.Store
	Config func() *conf.Config
	Now    func() time.Time
	// Local is the secret of the LocalAdmin, for this run.
	Local string
	// IsMember reports whether a user of the pool is in any group.
	IsMember func(user string) bool

	provisioned atomic.Pointer[map[string]token]

	mu sync.Mutex
	// used holds when tokens were last used in this run, by their keys.
	used map[string]time.Time
}

// NewSecret returns a token's secret.
func NewSecret() string { return "gs_" + strings.ToLower(rand.Text()) }

// Routes adds the routes of tokens.
func (t *Tokens) Routes(mux *api.Mux) {
	api.Handle(mux, api.WhoAmI, func(_ context.Context, caller api.Caller, _ api.None) (api.Caller, error) { return caller, nil })
	api.Handle(mux, api.ListTokens, t.list)
	api.Handle(mux, api.CreateToken, t.Create)
	api.Handle(mux, api.RevokeToken, t.revoke)
}

// Provision reads the files of a config's tokens. They replace the last ones once use is called.
func (t *Tokens) Provision(config *conf.Config) (use func(), err error) {
	byKey := map[string]token{}
	for _, each := range config.Server.Tokens {
		secret, err := api.ReadTokenFile(each.File)
		if err != nil {
			return nil, fmt.Errorf("token %s: %w", each.Name, err)
		}
		if len(secret) < minSecret {
			return nil, fmt.Errorf("token %s: the secret in %s has %d characters, and needs %d", each.Name, each.File, len(secret), minSecret)
		}
		if other, taken := byKey[store.SecretKey(secret)]; taken {
			return nil, fmt.Errorf("tokens %s and %s have the same secret", other.Name, each.Name)
		}
		byKey[store.SecretKey(secret)] = token{Name: each.Name, Role: each.Role, Group: each.Group, Expires: each.Expiry(config.Location()), file: each.File}
	}
	return func() { t.provisioned.Store(&byKey) }, nil
}

// Holder returns the holder of the secret with a SecretKey, or a 401 if there is none.
func (t *Tokens) Holder(key string) (_ api.Caller, err error) {
	if key == store.SecretKey(t.Local) {
		return api.Caller{Name: LocalAdmin, Role: api.Admin}, nil
	}
	held, provisioned := (*t.provisioned.Load())[key]
	if !provisioned {
		if held, err = store.Read(t.Store, storedTokens.At(key).Get); err != nil {
			return api.Caller{}, err
		}
	}
	now := t.Now()
	switch {
	case held.Role == "":
		return api.Caller{}, api.Errorf(http.StatusUnauthorized, "the token is unknown or revoked")
	case held.expired(now):
		return api.Caller{}, api.Errorf(http.StatusUnauthorized, "the token %s expired at %s", held.Name, held.Expires.In(t.Config().Location()).Format(when.Layout))
	}
	t.noteUse(key, now)
	if held.Holder != nil {
		return t.callerOf(*held.Holder)
	}
	caller := api.Caller{Name: held.Name, Role: api.Role(held.Role)}
	if caller.Role == api.Owner {
		caller.Groups = []string{t.Config().Canonical(held.Group)}
	}
	return caller, nil
}

// Authenticate implements api.Gate.
func (t *Tokens) Authenticate(secret string) (api.Caller, error) {
	caller, err := t.Holder(store.SecretKey(secret))
	if api.StatusOf(err) == http.StatusUnauthorized && strings.HasPrefix(secret, loginPrefix) {
		err = api.Errorf(http.StatusUnauthorized, "%v: run `groupshare login` again, or `groupshare logout`", err)
	}
	return caller, err
}

// AnonymousRead implements api.Gate.
func (t *Tokens) AnonymousRead() bool { return t.Config().Server.AnonymousRead }

// Canonical implements api.Gate.
func (t *Tokens) Canonical(group string) string { return t.Config().Canonical(group) }

// Create makes a token. It needs no running server.
func (t *Tokens) Create(_ context.Context, caller api.Caller, in api.TokenRequest) (api.NewToken, error) {
	in.Group = t.Canonical(in.Group)
	if err := checkTokenRequest(t.Config(), in); err != nil {
		return api.NewToken{}, err
	}
	stored := token{Name: in.Name, Role: string(in.Role), Group: in.Group, Created: t.Now().UTC(), CreatedBy: caller.Name, Expires: in.Expires.UTC()}
	detail := fmt.Sprintf("%s, role %s", in.Name, in.Role)
	if expires := in.Expires.In(t.Config().Location()).Format(when.Layout); stored.expired(stored.Created) {
		return api.NewToken{}, api.Invalidf("the token would have expired already, at %s", expires)
	} else if !in.Expires.IsZero() {
		detail += ", until " + expires
	}
	made := api.NewToken{Token: t.describe(stored), Secret: NewSecret()}
	return made, t.Store.Update(func(tx *store.Tx) error {
		if key, _, err := findToken(tx, in.Name); err != nil {
			return err
		} else if key != "" || t.isProvisioned(in.Name) {
			return api.Conflictf("there is a token named %s already: revoke it, or choose another name", in.Name)
		}
		if err := storedTokens.Put(tx, store.SecretKey(made.Secret), stored); err != nil {
			return err
		}
		return tx.Audit(store.Event{Time: made.Created, Who: caller.Name, Action: "token-create", Group: in.Group, Detail: detail})
	})
}

func checkTokenRequest(config *conf.Config, in api.TokenRequest) error {
	switch {
	case !tokenName.MatchString(in.Name) || in.Name == store.Controller:
		return api.Invalidf("%q cannot name a token: use up to 64 letters, digits and _.@+- (and not %q)", in.Name, store.Controller)
	case !in.Role.Valid():
		return api.Invalidf("%q is no role: choose one of %v", in.Role, api.TokenRoles())
	case in.Role != api.Owner && in.Group != "":
		return api.Invalidf("only an owner's token has a group")
	case in.Role == api.Owner && config.Groups[in.Group] == nil:
		return api.Invalidf("an owner's token needs a group, and %q is not one of %v", in.Group, config.GroupNames())
	}
	return nil
}

func (t *Tokens) isProvisioned(name string) bool {
	return slices.ContainsFunc(t.Config().Server.Tokens, func(each conf.Token) bool { return each.Name == name })
}

// findToken returns an empty key if no stored token has the name.
func findToken(tx *store.Tx, name string) (key string, found token, err error) {
	err = storedTokens.Each(tx, "", func(at string, each token) error {
		if each.Name == name {
			key, found = at, each
		}
		return nil
	})
	return key, found, err
}

// TokenNames lists the stored tokens, sorted.
func TokenNames(tx *store.Tx) ([]string, error) {
	stored, err := storedTokens.Values(tx)
	names := api.List(stored, func(each token) string { return each.Name })
	slices.Sort(names)
	return names, err
}

func (t *Tokens) list(context.Context, api.Caller, api.None) ([]api.Token, error) {
	return store.Read(t.Store, func(tx *store.Tx) (list []api.Token, err error) {
		all, used, err := t.withUse(tx)
		for key, each := range all {
			described := t.describe(each)
			described.LastUsed = used[key]
			list = append(list, described)
		}
		slices.SortFunc(list, func(a, b api.Token) int { return cmp.Compare(a.Name, b.Name) })
		return list, err
	})
}

func (t *Tokens) describe(each token) api.Token {
	return api.Token{
		TokenRequest: api.TokenRequest{Name: each.Name, Role: api.Role(each.Role), Group: t.Canonical(each.Group), Expires: each.Expires},
		Created:      each.Created, CreatedBy: each.CreatedBy, File: each.file,
	}
}

func (t *Tokens) revoke(_ context.Context, caller api.Caller, in api.TokenName) (api.None, error) {
	return api.None{}, t.Store.Update(func(tx *store.Tx) error {
		key, revoked, err := findToken(tx, in.Name)
		switch {
		case err != nil:
			return err
		case key == "" && t.isProvisioned(in.Name):
			return api.Conflictf("the token %s comes from a file: take it out of server.tokens in the config, and reload", in.Name)
		case key == "":
			return api.NotFoundf("there is no token named %q", in.Name)
		}
		if err := storedTokens.Delete(tx, key); err != nil {
			return err
		}
		return tx.Audit(store.Event{Time: t.Now(), Who: caller.Name, Action: "token-revoke", Group: revoked.Group, Detail: in.Name})
	})
}
