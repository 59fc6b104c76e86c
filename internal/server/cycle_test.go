package server

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

// wantRoles checks the roles of bes1, bes2 and bes3.
func (f *fixture) wantRoles(c stepped, want string) {
	f.t.Helper()
	var roles []string
	for _, decision := range c.Result.Nodes[:3] {
		roles = append(roles, string(decision.Role))
	}
	if got := strings.Join(roles, " "); got != want {
		f.t.Fatalf("roles at %v: got %q, want %q", c.Now, got, want)
	}
}

func (f *fixture) wantWarning(c stepped, text string) {
	f.t.Helper()
	if all := strings.Join(c.Warnings, "\n"); !strings.Contains(all, text) {
		f.t.Fatalf("no warning says %q:\n%s", text, all)
	}
}

const (
	recalled  = "guaranteed recalled recalled"
	asPlanned = "guaranteed lent lent"
)

func TestANodeIsGoneOnlyAfterItsAbsence(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.wantRoles(f.step(0), asPlanned)
	f.pool.nodes = f.pool.nodes[1:]
	f.wantRoles(f.step(time.Minute), asPlanned)
	f.wantRoles(f.step(5*time.Minute), asPlanned)

	// A fresh collector knows no nodes, so the count starts anew.
	f.pool.started = f.pool.now
	f.wantRoles(f.step(5*time.Minute), asPlanned)
	c := f.step(2 * time.Minute)
	f.wantWarning(c, "bes1: it is absent")
	if c.Result.Nodes[1].Role != "guaranteed" {
		t.Errorf("bes2 is %s, and should have taken over the guarantee", c.Result.Nodes[1].Role)
	}

	f.start(coreConfig, false)
	f.wantWarning(f.step(time.Second), "bes1: it is absent")
	if c := f.step(30 * when.Day); len(c.Snapshot.Nodes) != 3 {
		t.Errorf("a node that is long gone is still listed: %d nodes", len(c.Snapshot.Nodes))
	}
}

func TestAnOldAdMeansGoneOnlyIfTheAgentIsSilentToo(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.pool.nodes[0].Heard = f.step(0).Now
	f.wantRoles(f.step(10*time.Minute), asPlanned)
	f.deaf = []string{"bes1"}
	f.wantWarning(f.step(10*time.Minute), "bes1: it is absent")
}

func TestANodeThatDisobeysIsUnhealthyUntilItsAgentIsBack(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.deaf = []string{"bes1"}
	f.step(0)
	f.wantRoles(f.step(time.Minute), asPlanned)
	f.wantWarning(f.step(2*time.Minute), "bes1: it does not follow")

	// What the dead agent left happens to be what an unhealthy node is told.
	f.pool.nodes[0].Advertised = f.step(time.Minute).Result.Nodes[0].Directive
	f.wantWarning(f.step(time.Minute), "bes1: it does not follow")
	f.deaf = nil
	if c := f.step(time.Minute); len(c.Warnings) > 0 {
		t.Errorf("with the agent back: %q", c.Warnings)
	}
}

// recalling returns a server at which bes has recalled both its lent nodes.
func recalling(t *testing.T) *fixture {
	f := newFixture(t, coreConfig)
	f.pool.waiting = f.backlog("bes")
	f.wantRoles(f.step(0), recalled)
	return f
}

func TestAFailedSourceKeepsItsLastData(t *testing.T) {
	f := recalling(t)
	f.pool.waiting, f.pool.scheddError, f.pool.collectorErr = nil, errors.New("refused"), errors.New("timed out")
	c := f.step(15 * time.Minute)
	f.wantRoles(c, recalled)
	f.wantWarning(c, "schedd ap1 is stale (its data is from 2027-01-04 12:00:00): refused")
	f.wantWarning(c, "the collector is stale")
	if got := c.Result.Usage["bes"].Waiting; got != 50 {
		t.Errorf("%d cores wait, want the last known 50", got)
	}

	f.start(coreConfig, false)
	f.wantRoles(f.step(time.Minute), recalled)

	// A schedd that has left for good holds no recall for ever.
	f.pool.collectorErr = nil
	f.step(time.Minute)
	f.pool.schedds = nil
	f.wantRoles(f.step(30*time.Minute), recalled)
	f.step(31 * time.Minute)
	f.wantRoles(f.step(10*time.Minute), asPlanned)
}

func TestAScheddThatIsListedButMuteHoldsNoRecallForEver(t *testing.T) {
	f := recalling(t)
	f.pool.scheddError = errors.New("firewalled")
	f.wantRoles(f.step(59*time.Minute), recalled)
	f.step(2 * time.Minute)
	c := f.step(10 * time.Minute)
	f.wantRoles(c, asPlanned)
	f.wantWarning(c, "firewalled")

	f.start("server.ignore_schedds = ['ap1']\n"+coreConfig, false)
	if c := f.step(0); len(c.Warnings) > 0 {
		t.Errorf("an ignored schedd was asked: %q", c.Warnings)
	}
}

func TestARebootOfTheManagerForgetsNoSchedd(t *testing.T) {
	f := recalling(t)
	f.pool.schedds, f.pool.scheddError, f.pool.started = nil, errors.New("not in the collector"), f.pool.now
	f.start(coreConfig, false)
	f.step(time.Minute)
	f.wantRoles(f.step(10*time.Minute), recalled)
}

func TestAnAdOlderThanTheDirectiveIsNoDisobedience(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.pool.nodes[0].Heard = f.step(0).Now
	for range 4 {
		f.pool.frozen = []pool.Node{f.pool.nodes[0]}
		f.pool.frozen[0].Advertised = pool.Directive{}
		f.wantRoles(f.step(time.Minute), asPlanned)
	}
}

func TestObservingTellsNobody(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.start(coreConfig, true)
	f.step(0)
	f.wantRoles(f.step(time.Hour), asPlanned)
	f.start(coreConfig, true)
	f.step(0)
	for _, node := range f.pool.nodes {
		if directive := news(f, api.AwaitDirective, node.Name); directive != nil {
			t.Errorf("told %s %+v", node.Name, directive)
		}
	}
	if files := news(f, api.AwaitFiles, "ap1"); files != nil {
		t.Errorf("published the files %q", *files)
	}
	f.start(coreConfig, false)
	if c := f.step(0); c.Observe {
		t.Errorf("the first cycle that steers: %q", c.Warnings)
	}
}

func TestALostStoreStaysInDoubtAcrossRestarts(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.step(0)
	before := f.pool.nodes[2].Advertised
	f.check(os.Remove(f.path))
	changed := strings.Replace(coreConfig, "ratio = 67", "ratio = 0", 1)
	for range 2 {
		f.start(changed, false)
		f.wantWarning(f.step(time.Hour), "seems lost")
		if diff := cmp.Diff(before, f.pool.nodes[2].Advertised); diff != "" {
			t.Fatal(diff)
		}
	}
}
