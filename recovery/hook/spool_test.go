package hook

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
)

// hookServer answers each call with the next of its errors, and then with success.
type hookServer struct {
	errors []error
	taken  []string
}

func (h *hookServer) Do(_ context.Context, _ *api.Route, in, _ any) (err error) {
	if len(h.errors) > 0 {
		err, h.errors = h.errors[0], h.errors[1:]
		return err
	}
	var f Finding
	err = json.Unmarshal(in.(api.HookMessage).Body, &f)
	h.taken = append(h.taken, f.Node)
	return err
}

func TestSpoolKeepsWhatMayYetBeTaken(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	equal := func(want, got any) {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	spool, err := OpenSpool(api.ClientSettings{URL: "http://one"})
	must(err)
	for i, node := range []string{"refused", "b1", "b2"} {
		_, err := spool.Keep(Message{Kind: "nagios", Finding: Finding{Node: node, Time: noon.Add(time.Duration(i))}})
		must(err)
	}
	must(os.WriteFile(filepath.Join(spool.dir, "0.json"), []byte("{"), 0o600))

	server := &hookServer{errors: []error{errors.New("connection refused"), api.Invalidf("bad"), api.Errorf(http.StatusUnauthorized, "revoked")}}
	equal(http.StatusUnauthorized, api.StatusOf(spool.Deliver(t.Context(), server)))
	must(spool.Deliver(t.Context(), server))
	equal([]any{[]string{"b1", "b2"}, 0}, []any{server.taken, len(spool.Waiting())})

	other, err := OpenSpool(api.ClientSettings{URL: "http://other"})
	must(err)
	must(os.Chmod(other.dir, 0o777))
	if _, err := OpenSpool(api.ClientSettings{URL: "http://other"}); err == nil || other == spool {
		t.Errorf("a spool that anyone can write to, %s, gave %v", other.dir, err)
	}
}
