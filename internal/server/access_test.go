package server

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"groupshare/conf"
	"groupshare/internal/api"
)

// TestEveryRouteWithEveryRole holds the routes against a table of its own, so that a wrong declaration fails too.
func TestEveryRouteWithEveryRole(t *testing.T) {
	people := newTwoOwners(t)
	for _, anonymous := range []bool{false, true} {
		f := newFixture(t, fmt.Sprintf("server.anonymous_read = %t\n%s", anonymous, people.config()))
		f.serve()
		secrets := map[string]string{"nobody": "", "owner": f.token("ann", api.Owner, "bes"), "other": f.token("carl", api.Owner, "cms")}
		for _, role := range []api.Role{api.Admin, api.Viewer, api.Monitor, api.Agent, api.AccessJoiner} {
			secrets[string(role)] = f.token(string(role), role, "")
		}
		// Every request is about the host named "own".
		for _, kind := range []string{api.NodeKind, api.AccessKind} {
			own := f.join(kind, "own")
			secrets["own "+kind], secrets["another "+kind] = api.HostToken(own, ""), api.HostToken(f.join(kind, "another"), "")
			secrets["user of the "+kind] = api.HostToken(own, "ann")
		}
		secrets["revoked host"] = api.HostToken(f.join(api.AccessKind, "revoked"), "")
		ask(f, api.RevokeHosts, api.HostOrder{Hosts: []string{"revoked"}})
		secrets["revoked"] = f.token("revoked", api.Admin, "")
		ask(f, api.RevokeToken, api.TokenName{Name: "revoked"})
		secrets["owner, of two groups"], secrets["other, of two groups"] = people.logIn(f, people.owner), people.logIn(f, people.other)

		for _, route := range f.mux.Routes() {
			admitted := admittedTo(route, anonymous)
			for who, secret := range secrets {
				status, body := f.try(route, secret)
				refused := status == http.StatusUnauthorized || status == http.StatusForbidden
				if refused == slices.Contains(admitted, strings.TrimSuffix(who, ", of two groups")) {
					t.Errorf("%s %s as %s (anonymous_read %t): %d %s", route.Method, route.Path, who, anonymous, status, body)
				}
			}
		}
	}
}

func admittedTo(route *api.Route, anonymous bool) []string {
	everyone := []string{"admin", "owner", "other", "viewer", "monitor", "agent", "nobody",
		"access", "own node", "another node", "own access", "another access", "user of the access"}
	andUsers := slices.Concat(everyone[:4], []string{"user of the access"})
	is := func(pattern string) bool {
		return regexp.MustCompile(pattern).MatchString(route.Method + " " + route.Path)
	}
	switch {
	case is(`/links/|/whoami$|/log(in|out)$|/openapi.json$`):
		return everyone
	case is(` /agent/join$`):
		return []string{"admin", "agent", "access"}
	case is(` /agent/directive$`):
		return []string{"admin", "own node"}
	case is(` /agent/`):
		return []string{"admin", "own access"}
	case is(`^GET /ledger/runs$|^GET /groups/.*/members$| /me/`):
		return andUsers
	case is(`^(POST|PUT) /hooks/`):
		return []string{"admin", "monitor"}
	case is(`^GET /(audit|agents|ledger/(collectors|statement|apel))$`):
		return everyone[:4]
	case is(`^GET /(tokens|hosts|backup|notices|ledger/verify)`):
		return everyone[:1]
	case is(`^GET `) && anonymous:
		return everyone
	case is(`^GET `):
		return andUsers
	case is(` /groups/\{group\}`):
		return everyone[:2]
	case is(` /(proposals|returns)/\{id\}`):
		// Their handlers find the group; the tests of lending try another group's owner.
		return everyone[:3]
	}
	return everyone[:1]
}

// try sends a route an empty request, with a context that has ended so that no long poll waits.
func (f *fixture) try(route *api.Route, secret string) (int, string) {
	over, cancel := context.WithCancel(f.t.Context())
	cancel()
	path := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.ReplaceAll(route.Path, "{group}", "bes"), "999")
	body := "{}"
	if route == api.DeliverRuns.Route {
		body = `{"collector": {"host": "own"}}`
	} else if route.In == api.AwaitFiles.In {
		path += "?host=own"
	}
	req := httptest.NewRequestWithContext(over, route.Method, api.Prefix+path, strings.NewReader(body))
	if secret != "" {
		req.Header.Set("Authorization", "Bearer "+secret)
	}
	answer := httptest.NewRecorder()
	f.ServeHTTP(answer, req)
	return answer.Code, answer.Body.String()[:min(200, answer.Body.Len())]
}

func TestTokensAreStoredHashed(t *testing.T) {
	f := newFixture(t, coreConfig)
	secret := f.token("ann", api.Owner, "BES")
	stored, err := os.ReadFile(f.path)
	f.check(err)
	if bytes.Contains(stored, []byte(secret)) {
		t.Error("the store holds the secret")
	}
	f.start(coreConfig, false)
	if caller, err := f.tokens.Authenticate(secret); err != nil || !caller.Owns("bes") {
		t.Errorf("after a restart: %+v, %v", caller, err)
	}
}

func TestAProvisionedTokenFollowsItsFile(t *testing.T) {
	f := newFixture(t, coreConfig)
	file := filepath.Join(t.TempDir(), "token")
	provision := func(text string) {
		f.check(os.WriteFile(file, []byte(text), 0o600))
		f.Reload(func() (*conf.Config, error) {
			return conf.Parse("test.toml", fmt.Appendf(nil, "server.tokens = [{name = 'nhc', role = 'monitor', file = %q}]\n%s", file, coreConfig))
		})
	}
	works := func(secret string) bool {
		_, err := f.tokens.Authenticate(secret)
		return err == nil
	}
	first, second := strings.Repeat("a", 24), strings.Repeat("b", 24)
	provision("\uFEFF" + first + "\r\n")
	provision("short")
	f.wantWarning(f.step(0), "has 5 characters, and needs 24")
	if !works(first) || works("short") {
		t.Error("a refused reload changed the tokens")
	}
	provision(second)
	if works(first) || !works(second) {
		t.Error("the new secret did not replace the old")
	}
}

func TestThePathOfPublicURLIsOptional(t *testing.T) {
	url := newFixture(t, "server.public_url = 'https://example.org/share/'\nserver.anonymous_read = true\n"+coreConfig).serve()
	for _, path := range []string{"/healthz", "/share/healthz", "/api/v1/status", "/share/api/v1/status"} {
		answer, err := http.Get(url + path)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(answer.Body)
		answer.Body.Close()
		if answer.StatusCode != http.StatusOK {
			t.Errorf("%s: %s %s", path, answer.Status, body)
		}
	}
}
