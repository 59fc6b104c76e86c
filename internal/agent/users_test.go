package agent

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/internal/api"
)

func TestTheAgentVouchesForItsPeer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		credential, user, _ := api.SplitHostToken(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		_ = json.NewEncoder(w).Encode(api.Caller{Name: credential, User: user})
	}))
	defer server.Close()
	dir := t.TempDir()
	socket := filepath.Join(dir, UserSocket)
	// An agent that was killed leaves its socket behind.
	if err := os.WriteFile(socket, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	v := &Voucher{
		Credential: &Credential{}, Log: hclog.NewNullLogger(),
		Connect: func() (*api.Client, error) {
			return api.NewClient(api.ClientSettings{URL: server.URL, Token: "shared"})
		},
	}
	go v.Serve(t.Context(), dir)
	whoAmI := func(claimed string) (api.Caller, error) {
		return api.WhoAmI.Call(t.Context(), api.NewSocketClient(socket, claimed), api.None{})
	}
	for _, err := whoAmI(""); api.StatusOf(err) != http.StatusUnauthorized; _, err = whoAmI("") {
		time.Sleep(time.Millisecond) // it does not listen yet
	}

	v.Credential.secret.Store(new("own"))
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	for claimed, want := range map[string]string{"": me.Username, "a:b c": "a:b c"} {
		for range connectionsPerUser + 1 {
			if got, err := whoAmI(claimed); err != nil || got.Name != "own" || got.User != want {
				t.Fatalf("as %q: %+v, %v", claimed, got, err)
			}
		}
	}
	server.Close()
	if _, err := whoAmI("ann"); err == nil || !strings.Contains(err.Error(), "cannot reach the server at "+server.URL) {
		t.Errorf("with the server down: %v", err)
	}
}

func TestAnOrdinaryAccountCannotNameAnother(t *testing.T) {
	const daemon, nobodysUID = 1, 3_999_999_999
	want, err := user.LookupId("1")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := userOf(t.Context(), daemon, "ann"); got != want.Username {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := userOf(t.Context(), nobodysUID, "ann"); err == nil {
		t.Errorf("an account with no name is %q", got)
	}
}
