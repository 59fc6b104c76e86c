package auth

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/store"
)

// CodeLifetime is how long the code for `groupshare login` can be used.
const CodeLifetime = 5 * time.Minute

// LoginPage shows someone who is signed in a code, which `groupshare login` trades for a token. The code travels from
// the browser to the terminal, so nobody can get another's token just by sending them a link.
const LoginPage = "login"

// loginPrefix begins the secret of a login's token, so that one which has ended is refused with the right advice.
const loginPrefix = "gs_login_"

const codes = store.Table[grant]("login_codes")

// Routes adds the routes of logging in and out.
func (s *Sessions) Routes(mux *api.Mux) {
	api.Handle(mux, api.GetLogin, func(context.Context, api.Caller, api.None) (api.LoginPage, error) {
		return api.LoginPage{URL: PublicPage(s.Config(), LoginPage)}, nil
	})
	api.Handle(mux, api.LogIn, s.logIn)
	api.Handle(mux, api.LogOut, s.logOut)
	api.Handle(mux, api.SignOut, s.signOut)
}

// ShouldAskAgain reports whether the provider's word for a session is too old to give a login its whole lifetime.
func (s *Sessions) ShouldAskAgain(session string) (bool, error) {
	g, err := store.Read(s.Store, sessions.At(store.SecretKey(session)).Get)
	return g.Person != nil && s.Now().Sub(g.Person.Said) > CodeLifetime, err
}

// LoginCode returns a code for the person who holds a session.
func (s *Sessions) LoginCode(session string) (string, error) {
	return store.Change(s.Store, func(tx *store.Tx) (string, error) {
		g, found, err := sessions.Get(tx, store.SecretKey(session))
		if err != nil {
			return "", err
		}
		if !found || g.TokenHash != "" {
			return "", api.Conflictf("you signed in with a token, which the command line takes as it is; to log in as yourself, sign out and use another way")
		}
		return s.add(tx, codes, maxLinks, grant{holder: g.holder, Expires: s.Now().Add(CodeLifetime).UTC()})
	})
}

func (s *Sessions) logIn(_ context.Context, _ api.Caller, in api.LoginCode) (api.Login, error) {
	code := strings.ToUpper(strings.TrimSpace(in.Code))
	refusal := api.Invalidf("that code is wrong, used or over %.0f minutes old: get another", CodeLifetime.Minutes())
	caller, err := s.find(codes, code, refusal)
	if err != nil {
		return api.Login{}, err
	}
	return store.Change(s.Store, func(tx *store.Tx) (api.Login, error) {
		g, err := take(tx, codes, code, refusal)
		if err != nil {
			return api.Login{}, err
		}
		now := s.Now().UTC()
		made := token{
			Name: "login-" + strings.ToLower(rand.Text()[:10]), Role: string(caller.Role), Holder: &g.holder,
			Created: now, CreatedBy: caller.Name, Expires: s.heardAt(g.holder).Add(s.Config().SSO.Lifetime.Duration),
		}
		if err := makeRoomForLogin(tx, caller.Name, now); err != nil {
			return api.Login{}, err
		}
		login := api.Login{Secret: loginPrefix + strings.ToLower(rand.Text()), Expires: made.Expires, Caller: caller}
		if err := storedTokens.Put(tx, store.SecretKey(login.Secret), made); err != nil {
			return api.Login{}, err
		}
		return login, tx.Audit(store.Event{Time: now, Who: caller.Name, Action: "sign-in", Detail: "at the command line, with the token " + made.Name})
	})
}

// heardAt returns when the provider spoke for the holder, or the present if their rights do not rest on it.
func (s *Sessions) heardAt(who holder) time.Time {
	if who.Person != nil {
		return who.Person.Said
	}
	return s.Now().UTC()
}

// makeRoomForLogin deletes the expired tokens of all logins, and a person's oldest if they have too many.
func makeRoomForLogin(tx *store.Tx, name string, now time.Time) error {
	all, err := storedTokens.All(tx)
	if err != nil {
		return err
	}
	var gone, held []string
	for key, each := range all {
		switch {
		case each.Holder == nil:
		case each.expired(now):
			gone = append(gone, key)
		case each.Holder.isNamed(name):
			held = append(held, key)
		}
	}
	if len(held) >= maxEach {
		gone = append(gone, slices.MinFunc(held, func(a, b string) int { return all[a].Created.Compare(all[b].Created) }))
	}
	return storedTokens.Delete(tx, gone...)
}

func (s *Sessions) logOut(_ context.Context, _ api.Caller, in api.LoginSecret) (api.None, error) {
	entry := storedTokens.At(store.SecretKey(in.Secret))
	held, err := store.Read(s.Store, entry.Get)
	if err != nil || held.Holder == nil {
		return api.None{}, err
	}
	return api.None{}, s.Store.Update(func(tx *store.Tx) error {
		if err := entry.Delete(tx); err != nil {
			return err
		}
		return tx.Audit(store.Event{Time: s.Now(), Who: held.CreatedBy, Action: "token-revoke", Detail: held.Name})
	})
}

// signOut ends at once all that a person holds, for when the provider's word must not wait to run out.
func (s *Sessions) signOut(_ context.Context, caller api.Caller, in api.PersonName) (api.SignedOut, error) {
	return store.Change(s.Store, func(tx *store.Tx) (ended api.SignedOut, err error) {
		theirs := func(g grant) bool { return g.isNamed(in.Name) }
		for _, unused := range []store.Table[grant]{codes, links} {
			if _, err := deleteIf(tx, unused, theirs); err != nil {
				return ended, err
			}
		}
		if ended.Sessions, err = deleteIf(tx, sessions, theirs); err != nil {
			return ended, err
		}
		if ended.Tokens, err = deleteIf(tx, storedTokens, func(t token) bool { return t.Holder != nil && t.Holder.isNamed(in.Name) }); err != nil {
			return ended, err
		}
		if ended == (api.SignedOut{}) {
			return ended, api.NotFoundf("nobody named %q is signed in; `groupshare audit --search sign-in` shows the names", in.Name)
		}
		return ended, tx.Audit(store.Event{Time: s.Now(), Who: caller.Name, Action: "sign-out", Detail: in.Name})
	})
}

func deleteIf[V any](tx *store.Tx, table store.Table[V], doomed func(V) bool) (deleted int, err error) {
	all, err := table.All(tx)
	if err != nil {
		return 0, err
	}
	maps.DeleteFunc(all, func(_ string, value V) bool { return !doomed(value) })
	return len(all), table.Delete(tx, slices.Collect(maps.Keys(all))...)
}
