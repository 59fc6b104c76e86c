// Package test runs the built binary against real HTCondor pools on loopback.
package test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

// binary is the program under test: $GROUPSHARE_TEST_BINARY, or else one built from this tree.
var binary = os.Getenv("GROUPSHARE_TEST_BINARY")

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	if binary == "" {
		dir, err := os.MkdirTemp("", "groupshare")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		binary = filepath.Join(dir, "groupshare")
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "groupshare/cmd/groupshare")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building groupshare: %w\n%s", err, out)
		}
		if err := os.Chmod(dir, 0o755); err != nil {
			return err
		}
		if err := os.Chmod(binary, 0o755); err != nil {
			return err
		}
	}
	m.Run()
	return nil
}

// demoProgram returns $GROUPSHARE_TEST_DEMO, or else builds the demo.
func demoProgram(t *testing.T) string {
	t.Helper()
	if program := os.Getenv("GROUPSHARE_TEST_DEMO"); program != "" {
		return program
	}
	program := filepath.Join(t.TempDir(), "demo")
	if out, err := exec.Command("go", "build", "-o", program, "groupshare/internal/lab/demo").CombinedOutput(); err != nil {
		t.Fatalf("building the demo: %v\n%s", err, out)
	}
	return program
}

// site is a lab site whose helpers fail the test.
type site struct {
	*lab.Site
	t testing.TB
}

// startSite returns a running site, whose nodes follow their directives and whose schedds know the members.
func startSite(t testing.TB, spec lab.SiteSpec) site {
	t.Helper()
	s := newSite(t, spec)
	check(t, s.Start(t.Context()))
	return s
}

// newSite lays a site out and starts nothing.
func newSite(t testing.TB, spec lab.SiteSpec) site {
	t.Helper()
	spec.Binary = cmp.Or(spec.Binary, binary)
	s, err := lab.NewSite(spec)
	check(t, err)
	t.Cleanup(func() {
		// A controller that is built with the race detector reports there, and runs on.
		log, _ := os.ReadFile(s.LogFile) // there is none if no controller was started
		if _, race, found := strings.Cut(string(log), "WARNING: DATA RACE"); found {
			t.Errorf("the controller has a data race:%.8000s", race)
		}
		if t.Failed() {
			t.Log(s.Logs(8))
		}
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return site{s, t}
}

// in returns the site for use in a subtest.
func (s site) in(t testing.TB) site { return site{s.Site, t} }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await waits until condition returns nil.
func (s site) await(what string, condition func() error) {
	s.t.Helper()
	check(s.t, lab.Wait(s.t.Context(), what, condition))
}

// admin runs a groupshare command as the admin, and returns its output.
func (s site) admin(args ...string) string {
	s.t.Helper()
	out, err := s.Groupshare(s.t.Context(), args...)
	check(s.t, err)
	return out
}

// ask calls the API as the admin.
func ask[In, Out any](s site, endpoint api.Endpoint[In, Out], in In) Out {
	s.t.Helper()
	out, err := endpoint.Call(s.t.Context(), s.API, in)
	check(s.t, err)
	return out
}

// token makes a token; group is for an owner's.
func (s site) token(name string, role api.Role, group string) string {
	s.t.Helper()
	return ask(s, api.CreateToken, api.TokenRequest{Name: name, Role: role, Group: group}).Secret
}

// submit queues a description on the first access point, and returns its cluster.
func (s site) submit(user, description string) string {
	s.t.Helper()
	cluster, err := s.Submit(s.t.Context(), user, description)
	check(s.t, err)
	return cluster
}

// condorIsAtLeast compares the version of the pool's HTCondor.
func (s site) condorIsAtLeast(major, minor int) bool {
	s.t.Helper()
	out, err := s.Run(s.t.Context(), lab.Admin, "condor_version")
	check(s.t, err)
	version := make([]int, 2)
	_, err = fmt.Sscanf(out, "$CondorVersion: %d.%d", &version[0], &version[1])
	check(s.t, err)
	return slices.Compare(version, []int{major, minor}) >= 0
}

// nodesNamed describes like nodes.
func nodesNamed(cpus int, names ...string) []lab.Node {
	nodes := make([]lab.Node, len(names))
	for i, name := range names {
		nodes[i] = lab.Node{Name: name, CPUs: cpus}
	}
	return nodes
}
