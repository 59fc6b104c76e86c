package test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"groupshare/internal/agent"
	"groupshare/internal/api"
	"groupshare/internal/lab"
)

// wantHostsAndUsersKnown needs a site of ap1, ap2, bes1 and cms1, on which one of ann's runs has ended.
func wantHostsAndUsersKnown(s site) {
	t := s.t
	check(t, differs([]string{"access ap1 joined", "access ap2 joined", "node bes1 joined", "node cms1 joined"},
		api.List(ask(s, api.ListHosts, api.None{}), func(h api.Host) string { return h.Kind + " " + h.Host + " " + h.State })))

	t.Log("what root on a node can read gives no files and no other node's directive")
	shared, err := api.ReadTokenFile(filepath.Join(filepath.Dir(s.ConfigFile), "agent.token"))
	check(t, err)
	own, err := api.ReadTokenFile(agent.CredentialFile(s.AgentDir("bes1"), api.NodeKind, "bes1"))
	check(t, err)
	for _, token := range []string{shared, api.HostToken(own, "")} {
		_, files := api.AwaitFiles.Call(t.Context(), s.Connect(token), api.Poll{Host: "ap1"})
		_, directive := api.AwaitDirective.Call(t.Context(), s.Connect(token), api.Poll{Host: "cms1"})
		check(t, differs([]int{http.StatusForbidden, http.StatusForbidden}, []int{api.StatusOf(files), api.StatusOf(directive)}))
	}

	t.Log("with anonymous_read off, users read the pool and their own runs, and change nothing")
	check(t, s.Reload(t.Context(), "server.anonymous_read = false"))
	s.await("the server to want a token", func() error {
		_, err := api.GetStatus.Call(t.Context(), s.Connect(""), api.None{})
		return differs(http.StatusUnauthorized, api.StatusOf(err))
	})
	ann, carl := toolkitLogin(s, "ann", "vouched"), toolkitLogin(s, "carl", "vouched-too")
	s.await("ann's run in her report", func() error {
		return differs(true, strings.Contains(ann.run("groupshare", "report", "runs", "--from", "-1d"), "ap2@lab#"))
	})
	check(t, differs(false, strings.Contains(carl.run("groupshare", "report", "runs", "--from", "-1d"), "ap2@lab#")))
	check(t, differs(true, strings.Contains(carl.run("groupshare", "nodes"), "cms1")))
	check(t, differs(true, strings.Contains(ann.run("groupshare", "dashboard"), s.URL+"/signin/")))
	ann.refused("ann on ap1 is known only as a user", "groupshare", "ratio", "bes", "0")

	// The lab's users all have the agent's own account, which may name anybody. Only root can try another.
	if os.Geteuid() == 0 {
		cmd := s.UserCommand(t.Context(), "ann", "groupshare", "audit")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 1, Gid: 1}}
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "daemon on ap1 is known only as a user") {
			t.Errorf("an account that calls itself ann: %s", out)
		}
	}

	t.Log("an account that can read the access point's token is vouched for too")
	_, err = s.As(t.Context(), lab.Admin, "groupshare", "status", "--client-config", filepath.Join(filepath.Dir(s.ConfigFile), "access.toml"))
	check(t, err)
}
