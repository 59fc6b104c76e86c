package server

import (
	"context"
	"errors"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/controller/members"
	"groupshare/internal/api"
	"groupshare/internal/pool"

	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestADefaultGroupOutlastsASecondGroupAndARestart(t *testing.T) {
	const juno = "[groups.juno]\nmembers = [\"li\"]\n"
	const both = juno + "[groups.bes]\nmembers = [\"li\"]\n"
	f := newFixture(t, juno)
	f.step(time.Minute)

	for _, stage := range []struct{ config, want string }{
		{both, `default "li" "juno"`},
		{both, `default "li" "juno"`},
		// The default of a user who has left the group does not come back with the group.
		{"[groups.juno]\nmembers = [\"wu\"]\n[groups.bes]\nmembers = [\"li\"]\n", ""},
		{both, ""},
	} {
		f.start(stage.config, false)
		f.step(time.Minute)
		var got string
		for line := range strings.Lines((*news(f, api.AwaitFiles, "ap1"))["groupshare.map"]) {
			if strings.HasPrefix(line, "default ") {
				got += strings.TrimSpace(line)
			}
		}
		if got != stage.want {
			t.Errorf("with\n%sthe map has %q, want %q", stage.config, got, stage.want)
		}
	}
}

func TestAGroupThatFailsToResolveKeepsItsMembers(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.members.Resolve = func(context.Context, *conf.Config) (map[string][]string, error) {
		return map[string][]string{"cms": {"dora"}}, errors.New("LDAP is down")
	}
	f.readMembers(t.Context())
	f.wantWarning(f.step(0), "LDAP is down")
	got, _ := f.members.Users(f.config())
	if diff := cmp.Diff(map[string][]string{"bes": {"ann"}, "cms": {"dora"}}, got); diff != "" {
		t.Error(diff)
	}

	f.members = &members.Service{Resolve: f.members.Resolve, Now: f.now, Log: f.log}
	f.readMembers(t.Context())
	if _, known := f.members.Users(f.config()); known {
		t.Error("a group that never resolved would be published as empty")
	}
}

const membersConfig = `
site.admins = ["root@example.org"]
notices = {smtp = "mail.invalid:25", from = "pool@example.org"}
jobs.rules = [{accounts = ["pilot*"], group = "bes"}]
groups.argo = {owners = ["al@example.org"]}
groups.cms = {members = ["carl"], fixed_members = true}
[groups.bes]
owners = ["ann@example.org"]
members = ["ann"]
unix_groups = ["besrun"]
nodes = ["bes*"]
`

// withAccounts gives the server a directory in which wu is in the Unix group of bes.
func (f *fixture) withAccounts() (stop func()) {
	uids := map[string]string{"li": "li:x:1001", "carl": "carl:x:1002", "pilot1": "pilot1:x:1003", "1001": "li:x:1001", "sshd": "sshd:x:104", "root": "root:x:0", "nobody": "nobody:x:65534"}
	f.members.Getent = func(_ context.Context, _ string, key ...string) (string, error) { return uids[key[0]], nil }
	f.members.Resolve = func(context.Context, *conf.Config) (map[string][]string, error) {
		return map[string][]string{f.config().Canonical("bes"): {"ann", "wu"}, "cms": {"carl"}}, nil
	}
	f.readMembers(f.t.Context())
	f.step(0)
	return f.keepCyclingUntilStopped()
}

func (f *fixture) mapLines(tables ...string) (lines []string) {
	for line := range strings.Lines((*news(f, api.AwaitFiles, "ap1"))["groupshare.map"]) {
		if slices.Contains(tables, strings.Fields(line)[0]) {
			lines = append(lines, strings.ReplaceAll(strings.TrimSpace(line), `"`, ""))
		}
	}
	return lines
}

func wantEqual(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOwnersChooseMembersAndPriorities(t *testing.T) {
	f := newFixture(t, membersConfig)
	f.pool.nodes[0].Runs = []pool.Run{{Job: pool.Job{Group: "bes", User: "wu", Size: pool.Resources{CPUs: 3}}, Start: f.pool.now}}
	stop := f.withAccounts()
	for range 2 {
		ask(f, api.AddMember, api.MemberRequest{Group: "BES", User: "li"})
		ask(f, api.AddMember, api.MemberRequest{Group: "argo", User: "carl"})
		ask(f, api.SetPriority, api.PriorityRequest{Group: "bes", User: "li", Priority: "low"})
		ask(f, api.SetPriority, api.PriorityRequest{Group: "bes", User: "pilot1", Priority: "High"})
	}
	wantEqual(t, []api.Member{
		{Group: "bes", User: "ann", Sources: []string{"config"}, Default: true, Priority: "normal"},
		{Group: "bes", User: "li", Sources: []string{"added"}, AddedBy: "root", Added: f.pool.now, Default: true, Priority: "low"},
		{Group: "bes", User: "pilot1", Sources: []string{"rule"}, Priority: "high"},
		{Group: "bes", User: "wu", Sources: []string{"unix-group"}, Default: true, Priority: "normal", RunningCores: 3},
	}, ask(f, api.ListMembers, api.TermsGroup{Group: "bes"}))
	wantEqual(t, []string{"member ann bes", "member carl argo,cms", "default carl cms", "member li bes", "member wu bes"}, f.mapLines("member", "default"))
	wantEqual(t, []string{
		"ann@example.org member li added", "root@example.org member li added", "al@example.org member carl added", "root@example.org member carl added",
		"ann@example.org priority of li from normal to low", "ann@example.org priority of pilot1 from normal to high",
	}, api.List(ask(f, api.ListNotices, api.None{}), func(n api.Notice) string { return n.To + n.Subject[strings.Index(n.Subject, ":")+1:] }))

	t.Log("the choices outlast a restart and a renaming")
	stop()
	f.start(strings.NewReplacer("[groups.bes]", "[groups.bes3]\nformer_names = ['bes']", `group = "bes"`, `group = "bes3"`).Replace(membersConfig), false)
	defer f.withAccounts()()
	wantEqual(t, map[string]pool.Priority{"li": pool.Low, "pilot1": pool.High}, f.cycles.Last().Terms["bes3"].Priorities)

	t.Log("a user sees their groups, and leaves one")
	carl := f.mux.Local(api.Caller{Name: "carl", Role: api.User, User: "carl"})
	mine, err := api.ListMemberships.Call(t.Context(), carl, api.None{})
	f.check(err)
	wantEqual(t, []string{"argo", "cms"}, api.List(mine, func(m api.Member) string { return m.Group }))
	if _, err := api.ListMembers.Call(t.Context(), carl, api.TermsGroup{Group: "bes"}); api.StatusOf(err) != http.StatusForbidden {
		t.Errorf("the members of a group that is not the user's: %v", err)
	}
	for user, want := range map[string]int{"wu": 3, "ann": 0} {
		fellows, err := api.ListMembers.Call(t.Context(), f.mux.Local(api.Caller{Name: user, Role: api.User, User: user}), api.TermsGroup{Group: "bes"})
		f.check(err)
		wantEqual(t, []any{"wu", want}, []any{fellows[3].User, fellows[3].RunningCores})
	}
	_, err = api.LeaveGroup.Call(t.Context(), carl, api.TermsGroup{Group: "argo"})
	f.check(err)
	ask(f, api.RemoveMember, api.MemberRemoval{Group: "bes", User: "li"})
	wantEqual(t, []string{"member ann bes3", "member carl cms", "member wu bes3"}, f.mapLines("member", "default"))
	wantEqual(t, map[string]pool.Priority{"pilot1": pool.High}, f.cycles.Last().Terms["bes3"].Priorities)
	wantEqual(t, []string{"root: member li removed (admin override)", "carl: member carl left"},
		api.List(ask(f, api.ListAudit, api.AuditQuery{Limit: 2}), func(e api.AuditEvent) string { return e.Who + ": " + e.Detail }))
}

func TestChangesOfMembersThatAreRefused(t *testing.T) {
	f := newFixture(t, membersConfig)
	defer f.withAccounts()()
	owner, ctx := f.mux.Local(api.Caller{Name: "ann", Role: api.Owner, Groups: []string{"bes", "cms"}, User: "ann"}), t.Context()
	refusal := func(_ api.Member, err error) error { return err }
	add := func(group, user string) error {
		return refusal(api.AddMember.Call(ctx, owner, api.MemberRequest{Group: group, User: user}))
	}
	remove := func(group, user string) error {
		return refusal(api.RemoveMember.Call(ctx, owner, api.MemberRemoval{Group: group, User: user}))
	}
	prefer := func(user, priority string) error {
		return refusal(api.SetPriority.Call(ctx, owner, api.PriorityRequest{Group: "bes", User: user, Priority: priority}))
	}
	ask(f, api.AddMember, api.MemberRequest{Group: "cms", User: "li"})
	before := ask(f, api.ListAudit, api.AuditQuery{})
	for _, c := range []struct {
		err    error
		status int
		says   string
	}{
		{add("bes", "lii"), http.StatusNotFound, `there is no user "lii"`},
		{add("bes", "1001"), http.StatusNotFound, `there is no user "1001"`},
		{add("bes", "-s"), http.StatusBadRequest, "is not a user's name"},
		{add("bes", "li,wu"), http.StatusBadRequest, "is not a user's name"},
		{add("bes", "root"), http.StatusBadRequest, "system account"},
		{add("bes", "sshd"), http.StatusBadRequest, "system account"},
		{add("bes", "nobody"), http.StatusBadRequest, "system account"},
		{add("argo", "li"), http.StatusForbidden, "only an owner of argo"},
		{add("cms", "pilot1"), http.StatusForbidden, "groups.cms.fixed_members"},
		{remove("cms", "li"), http.StatusForbidden, "groups.cms.fixed_members"},
		{remove("bes", "ann"), http.StatusConflict, "groups.bes.members"},
		{remove("bes", "wu"), http.StatusConflict, "the Unix group besrun"},
		{remove("bes", "pilot1"), http.StatusConflict, "jobs.rules"},
		{remove("bes", "li"), http.StatusNotFound, "li is not a member of bes"},
		{prefer("li", "high"), http.StatusNotFound, "li is not a member of bes"},
		{prefer("pilot7", "high"), http.StatusNotFound, `there is no user "pilot7"`},
		{prefer("wu", "urgent"), http.StatusBadRequest, "choose high, normal or low"},
		{refusal(api.LeaveGroup.Call(ctx, owner, api.TermsGroup{Group: "bes"})), http.StatusConflict, "groups.bes.members"},
		{refusal(api.AddMember.Call(ctx, f.asAdmin(), api.MemberRequest{Group: "lhcb", User: "li"})), http.StatusNotFound, "the groups are argo, bes, cms"},
	} {
		if c.err == nil || api.StatusOf(c.err) != c.status || !strings.Contains(c.err.Error(), c.says) {
			t.Errorf("got %v (%d), want %d with %q", c.err, api.StatusOf(c.err), c.status, c.says)
		}
	}
	wantEqual(t, before, ask(f, api.ListAudit, api.AuditQuery{}))
}
