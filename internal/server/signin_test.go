package server

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
	"groupshare/internal/lab/provider"
)

// twoOwners are people at a real provider who own two groups each: one has bes among them, and the other has not.
type twoOwners struct {
	provider     *provider.Server
	owner, other *http.Client
}

func newTwoOwners(t *testing.T) twoOwners {
	p := provider.Start(t, "http://127.0.0.1:1/callback")
	// The fixture's clock is not the provider's.
	p.SetFault(&provider.Fault{Claims: map[string]any{"exp": time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), "nbf": nil}})
	return twoOwners{
		p, p.Add(provider.Person{Name: "mei", Groups: []string{"argo", "bes"}}), p.Add(provider.Person{Name: "wu", Groups: []string{"argo", "cms"}}),
	}
}

// config is coreConfig with their provider and their claims.
func (o twoOwners) config() string {
	claims := strings.NewReplacer("[groups.bes]\n", "[groups.bes]\nsso_owners = ['groups=bes']\n", "[groups.cms]\n", "[groups.cms]\nsso_owners = ['groups=cms']\n")
	return "server.public_url = 'http://127.0.0.1:1'\n" + o.provider.Config() + claims.Replace(coreConfig) + "[groups.argo]\nsso_owners = ['groups=argo']\n"
}

// logIn returns the token that one of them gets by single sign-on.
func (o twoOwners) logIn(f *fixture, person *http.Client) string {
	attempt, link, err := f.sessions.AskProvider(f.t.Context())
	f.check(err)
	session, err := f.sessions.BeginWithProvider(f.t.Context(), attempt, o.provider.Answer(person, link))
	f.check(err)
	code, err := f.sessions.LoginCode(session)
	f.check(err)
	login := ask(f, api.LogIn, api.LoginCode{Code: code})
	if len(login.Caller.Groups) != 2 {
		f.t.Fatalf("logged in as %+v", login.Caller)
	}
	return login.Secret
}

func TestTokensExpireAndShowTheirLastUse(t *testing.T) {
	file, fromFile := filepath.Join(t.TempDir(), "token"), strings.Repeat("a", 24)
	config := fmt.Sprintf("server.tokens = [{name = 'nhc', role = 'monitor', file = %q, expires = 2027-01-05}]\n%s", file, coreConfig)
	if err := os.WriteFile(file, []byte(fromFile), 0o600); err != nil {
		t.Fatal(err)
	}
	f := newFixture(t, config)
	start := f.now()
	request := api.TokenRequest{Name: "ann", Role: api.Viewer, Expires: start}
	if _, err := api.CreateToken.Call(t.Context(), f.asAdmin(), request); api.StatusOf(err) != http.StatusBadRequest {
		t.Errorf("a token that has expired already gave %v", err)
	}
	request.Expires = start.Add(12 * time.Hour)
	made := ask(f, api.CreateToken, request).Secret
	f.token("unused", api.Viewer, "")
	session, err := f.sessions.BeginWithToken(made)
	f.check(err)

	f.step(12*time.Hour - time.Second)
	for _, secret := range []string{made, fromFile} {
		_, err := f.tokens.Authenticate(secret)
		f.check(err)
	}
	f.step(time.Second)
	for name, secret := range map[string]string{"ann": made, "nhc": fromFile} {
		if status, body := f.try(api.WhoAmI.Route, secret); status != http.StatusUnauthorized || !strings.Contains(body, name+" expired at 2027-01-05 00:00:00 UTC") {
			t.Errorf("%s: %d %s", name, status, body)
		}
	}
	if caller, err := f.sessions.Caller(session); err == nil {
		t.Errorf("the session outlives its token: %+v", caller)
	}

	stopped, stop := context.WithCancel(t.Context())
	stop()
	f.tokens.SaveUse(stopped, f.log)
	f.start(config, false)
	last := request.Expires.Add(-time.Second)
	want := []api.Token{
		{TokenRequest: request, Created: start, CreatedBy: "root", LastUsed: last},
		{TokenRequest: api.TokenRequest{Name: "nhc", Role: api.Monitor, Expires: request.Expires}, File: file, LastUsed: last},
		{TokenRequest: api.TokenRequest{Name: "unused", Role: api.Viewer}, Created: start, CreatedBy: "root"},
	}
	if diff := cmp.Diff(want, ask(f, api.ListTokens, api.None{})); diff != "" {
		t.Errorf("after a restart: %s", diff)
	}
}
