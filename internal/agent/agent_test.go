package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/internal/api"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

// script is a server that gives its directives in turn, and then ends the agent.
type script struct {
	directives []pool.Directive
	end        context.CancelFunc
}

func (s *script) Do(_ context.Context, _ *api.Route, _, out any) error {
	if len(s.directives) == 0 {
		s.end()
		return errors.New("the server is away")
	}
	*out.(*api.News[pool.Directive]) = api.News[pool.Directive]{Tag: "new", Value: &s.directives[0]}
	s.directives = s.directives[1:]
	return nil
}

func wantPrinted(t *testing.T, dir string, told, want []pool.Directive) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server := &script{told, cancel}
	var got, lines strings.Builder
	o := Options{Dir: dir, Log: hclog.NewNullLogger(), Now: time.Now, Connect: func() (api.Conn, error) { return server, nil }}
	if err := Node(ctx, o, &got); err != nil {
		t.Fatal(err)
	}
	for _, d := range want {
		lines.WriteString(htcondor.CronLines(d))
	}
	if got.String() != lines.String() {
		t.Errorf("printed\n%s\nwant\n%s", &got, &lines)
	}
}

func TestANodeKeepsItsLastDirective(t *testing.T) {
	type ds = []pool.Directive
	shared, out := pool.Directive{Owner: "bes", Mode: pool.Shared}, pool.Directive{Owner: "bes", Mode: pool.Out}
	dir := filepath.Join(t.TempDir(), "new")
	wantPrinted(t, dir, nil, nil)
	wantPrinted(t, dir, ds{shared, shared, out}, ds{shared, out})
	wantPrinted(t, dir, nil, ds{out})

	// Neither a damaged file nor a directory that cannot be written keeps a node from obeying.
	file := filepath.Join(dir, directiveFile)
	if err := os.WriteFile(file, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantPrinted(t, filepath.Join(file, "impossible"), ds{out}, ds{out})
	wantPrinted(t, dir, ds{shared}, ds{shared})
}

func TestTheScheddIsReloadedUntilItHasAChangedMap(t *testing.T) {
	dir, stamps := t.TempDir(), map[int64]bool{}
	for _, step := range []struct {
		name             string
		files            api.Files
		refused, reloads bool
	}{
		{"first files", api.Files{"a.map": "1", "site.json": "1"}, false, true},
		{"no change of the map", api.Files{"a.map": "1", "site.json": "2"}, false, false},
		{"a reload that fails", api.Files{"a.map": "2"}, true, true},
		{"is owed still", api.Files{"a.map": "2"}, false, true},
		{"a change within the same second", api.Files{"a.map": "3"}, false, true},
	} {
		reloaded := false
		err := install(t.Context(), dir, api.News[api.Files]{Value: &step.files}, func(context.Context) error {
			reloaded = true
			if step.refused {
				return errors.New("denied")
			}
			info, err := os.Stat(filepath.Join(dir, "a.map"))
			if err == nil {
				stamps[info.ModTime().Unix()] = true
			}
			return err
		})
		if (err != nil) != step.refused || reloaded != step.reloads {
			t.Errorf("%s: reloaded %t, error %v", step.name, reloaded, err)
		}
	}
	if len(stamps) != 3 {
		t.Errorf("three maps had %d different times", len(stamps))
	}
	if err := install(t.Context(), dir, api.News[api.Files]{Value: &api.Files{"../x": ""}}, nil); err == nil {
		t.Error("a file outside the directory was accepted")
	}
}

func TestAnAgentEndsWithItsDaemon(t *testing.T) {
	daemon, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	ctx, cancel := WhileNeeded(t.Context(), out)
	defer cancel()
	if ctx.Err() != nil {
		t.Fatal("it ended while its daemon ran")
	}
	daemon.Close()
	<-ctx.Done()
}

func TestALogStaysSmall(t *testing.T) {
	var lost strings.Builder
	log := LogFile{Path: filepath.Join(t.TempDir(), "node.log"), Fallback: &lost}
	for _, text := range []string{strings.Repeat("x", maxLog+1), "one\n", "two\n"} {
		if _, err := log.Write([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(log.Path); string(got) != "one\ntwo\n" || lost.Len() > 0 {
		t.Errorf("got %.20q, %v", got, err)
	}
}
