package auth

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
	"groupshare/internal/store"
)

func (f *fixture) loginCode(session string) api.LoginCode {
	code, err := f.LoginCode(session)
	f.check(err)
	return api.LoginCode{Code: code}
}

func TestLoginsAreBoundedAndStoredHashed(t *testing.T) {
	f := newFixture(t)
	session, _, err := f.BeginWithLink(f.link("ann@example.org"))
	f.check(err)
	late := f.loginCode(session)
	if _, err := f.Caller(late.Code); !errors.Is(err, ErrEnded) {
		t.Errorf("as a session the code gave %v", err)
	}
	f.now = f.now.Add(CodeLifetime)
	if login, err := f.logIn(t.Context(), api.Caller{}, late); err == nil {
		t.Errorf("the expired code gave %+v", login)
	}

	logIn := func() string {
		f.now = f.now.Add(time.Second)
		login, err := f.logIn(t.Context(), api.Caller{}, f.loginCode(session))
		f.check(err)
		return login.Secret
	}
	var secrets []string
	for range maxEach + 1 {
		secrets = append(secrets, logIn())
	}
	file := f.file()
	for i, secret := range secrets {
		if _, err := f.Tokens.Authenticate(secret); (err != nil) != (i == 0) || bytes.Contains(file, []byte(secret)) {
			t.Errorf("login %d gave %v; only the oldest should have ended, and the store should hold no secret", i, err)
		}
	}
	f.now = f.now.Add(f.config.SSO.Lifetime.Duration)
	logIn()
	if names, err := store.Read(f.Store, TokenNames); len(names) != 1 {
		t.Errorf("expired logins are kept: %v, %v", names, err)
	}
}

func TestALinkForAUser(t *testing.T) {
	f := newFixture(t)
	path, err := f.LinkForUser("wu")
	f.check(err)
	session, _, err := f.BeginWithLink(strings.TrimPrefix(path, "signin/"))
	f.check(err)
	caller, err := f.Caller(session)
	f.check(err)
	if diff := cmp.Diff(api.Caller{Name: "wu", User: "wu", Role: api.User}, caller); diff != "" {
		t.Error(diff)
	}
	f.now = f.now.Add(f.config.SSO.Lifetime.Duration)
	if _, err := f.Caller(session); !errors.Is(err, ErrEnded) {
		t.Errorf("after its lifetime the session gave %v", err)
	}
}
