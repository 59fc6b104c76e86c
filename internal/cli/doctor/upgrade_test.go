package doctor

import (
	"fmt"
	"strings"
	"testing"

	"groupshare/internal/api"
)

func TestEachStepOfAnUpgradeIsNamedInTurn(t *testing.T) {
	done, f := healthy(t), healthy(t)
	f.Version, f.Status.Version = "new", "old"
	f.Hosts = []api.Host{{Host: "ap", Kind: api.AccessKind, State: api.HostNotJoined}}
	for i := range f.Agents {
		f.Agents[i].Version = "old"
	}
	for i := range f.Installations {
		f.Installations[i].Stamp = "0123456789ab"
	}
	reinstall := func(i int) func() { return func() { f.Installations[i] = done.Installations[i] } }
	for _, stage := range []struct {
		step          int
		hosts, remedy string
		take          func()
	}{
		{2, "", "restart the controller", func() { f.Status.Version = "new" }},
		{3, "ap", "--role access", func() { f.Agents[0].Version = "new" }},
		{3, "ap", "--role access", func() { f.Hosts[0].State = api.HostJoined }},
		{4, "bes[1-2]", "new package", func() { f.Agents[1].Version, f.Agents[2].Version = "new", "new" }},
		{5, "bes[1-2]", "--role execute", reinstall(2)},
		{5, "bes2", "--role execute", reinstall(3)},
		{6, "ap.example.org", "--role access", reinstall(1)},
		{7, "cm", "--role manager", reinstall(0)},
	} {
		findings := Check(f)
		last := findings[len(findings)-1]
		if !strings.Contains(last.Problem, fmt.Sprint("step ", stage.step)) || last.Hosts != stage.hosts || !strings.Contains(last.Remedy, stage.remedy) {
			t.Fatalf("the last finding is %+v, want step %d on %q with %q", last, stage.step, stage.hosts, stage.remedy)
		}
		stage.take()
	}
	if left := f.nextUpgradeStep(); left != nil {
		t.Errorf("after the last step: %+v", left)
	}
}
