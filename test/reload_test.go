package test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

func TestConfigChangesUnderRunningJobs(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{Site: twoGroups, Spec: lab.Spec{Nodes: twoGroupNodes(), Tokens: true}})
	g := s.newGate()
	running := s.submit("ann", g.jobs(2))
	s.awaitRunning(map[string]int{"bes on bes1": 2})
	s.admin("ratio", "bes", "34")

	t.Log("a new member can submit, with no step by hand")
	if _, err := s.Submit(t.Context(), "dora", g.jobs(1, "GsGroup = cms")); err == nil {
		t.Fatal("dora submitted as cms before she was a member")
	}
	check(t, s.Reload(t.Context(), `groups.cms.members = ["carl", "dora"]`))
	s.await("dora's job to be taken", func() error {
		_, err := s.Submit(t.Context(), "dora", g.jobs(1, "GsGroup = cms"))
		return err
	})
	s.awaitRunning(map[string]int{"bes on bes1": 2, "cms on cms1": 1})

	t.Log("a bad file leaves the policy in force")
	whole, err := os.ReadFile(s.ConfigFile)
	check(t, err)
	check(t, os.WriteFile(s.ConfigFile, []byte("[groups.bes]\nratoi = 3\n"), 0o644))
	check(t, s.SignalController(syscall.SIGHUP))
	s.awaitStatusSays("groupshare.toml:2:1")
	check(t, differs(2, len(ask(s, api.GetStatus, api.None{}).Groups)))

	t.Log("so does a cut-off file, even across a restart")
	head, _, _ := strings.Cut(string(whole), "[groups.cms]")
	_, tail, _ := strings.Cut(string(whole), "[htcondor]")
	check(t, os.WriteFile(s.ConfigFile, []byte(head+"[htcondor]"+tail), 0o644))
	s.KillController()
	check(t, s.StartController(t.Context()))
	s.awaitStatusSays("drops or empties 1 of 2 groups (cms)")
	s.awaitCyclesFor(2 * time.Second)
	s.submit("carl", g.jobs(1, "GsGroup = cms", "hold = true"))
	check(t, differs("cms", ask(s, api.GetNode, api.NodeName{Node: "cms1"}).Owner))

	t.Log("a renamed group keeps its ratio, its tokens and its queued jobs")
	owner := s.Connect(s.token("ann", api.Owner, "bes"))
	queued := s.submit("ann", g.jobs(1, `requirements = Machine == "bes1"`))
	check(t, s.Reload(t.Context(), `
[groups.besiii]
former_names = ["bes"]
members = ["ann"]
nodes = ["bes[1-3]"]
guarantee = ["bes1"]
ratio = 100`, []string{"groups", "bes"}))
	s.await("the new name", func() error {
		group := ask(s, api.GetStatus, api.None{}).Groups[0]
		return differs([]any{"besiii", 34, 2, 0}, []any{group.Group, group.Ratio, group.OwnUse, group.Lent})
	})
	s.await("q to list the job under the new name", func() error {
		out, err := s.As(t.Context(), "ann", "groupshare", "q", "--group", "besiii", "--state", "IDLE", "--format", "csv", queued)
		return errors.Join(err, differs(true, strings.Contains(out, "\n"+queued+".0,ann,bes,")))
	})
	caller, err := api.WhoAmI.Call(t.Context(), owner, api.None{})
	check(t, err)
	check(t, differs([]string{"besiii"}, caller.Groups))

	t.Log("a busy node changes owner, and its old group retires")
	check(t, s.Reload(t.Context(), "groups.besiii.nodes = [\"bes[1-3]\", \"cms1\"]\ngroups.cms.retired = true",
		[]string{"groups", "cms", "nodes"}, []string{"groups", "cms", "guarantee"}))
	s.await("the new owner", func() error {
		node := ask(s, api.GetNode, api.NodeName{Node: "cms1"})
		return differs([]any{"besiii", true, 1}, []any{node.Owner, node.Follows, node.GuestCores})
	})
	check(t, s.AwaitAccessPoints(t.Context()))
	s.await("the retired group to be refused", func() error {
		_, err := s.Submit(t.Context(), "carl", g.jobs(1, "GsGroup = cms", "hold = true"))
		return differs(true, err != nil && strings.Contains(err.Error(), "cms is retired"))
	})

	g.open()
	s.awaitFinished(running, 2)
	s.awaitFinished(queued, 1)
	for group, events := range map[string][]string{"besiii": {"ratio", "config-ignored", "group-rename", "from cms to besiii"}, "cms": {"group-retire"}} {
		log := s.admin("audit", "--group", group)
		for _, event := range events {
			if !strings.Contains(log, event) {
				t.Errorf("the audit log of %s lacks %q:\n%s", group, event, log)
			}
		}
	}
}
