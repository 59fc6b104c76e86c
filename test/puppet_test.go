package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"groupshare/internal/lab"
)

// puppetManifest applies a role to a pretended host, which has no package and no systemd.
const puppetManifest = `
$data = $facts['lab']
class { 'groupshare': * => $data['common'], token => Sensitive($data['token']), manage_package => false }
if $data['role'] == 'manager' {
  class { 'groupshare::manager': secrets => Hash($data['secrets'].map |$name, $text| { [$name, Sensitive($text)] }) }
} else {
  include "groupshare::${data['role']}"
}
Service <| |> { provider => base, enable => undef, status => "/bin/sh -c 'kill -0 ${data['pid']}'", restart => '/bin/true' }
Exec <| title == 'groupshare reload' |> { command => "/bin/sh -c 'kill -HUP ${data['pid']}'" }
`

// The exit statuses of puppet apply.
const puppetUnchanged, puppetChanged, puppetChangedAndFailed = 0, 2, 6

type puppetSite struct {
	site
	config          string
	groups, secrets map[string]string
}

func TestPuppetInstallsEachRole(t *testing.T) {
	t.Parallel()
	s := puppetSite{site: newSite(t, lab.SiteSpec{TLS: true, Site: "site.minimum_share = 0", Spec: lab.Spec{Nodes: nodesNamed(1, "bes1", "bes2")}})}
	s.groups = map[string]string{
		"bes": "[groups.bes]\nmembers = ['ann']\nowners = ['bes@example.org']\nnodes = ['bes[1-2]']\nguarantee = ['bes1']\nratio = 100\n",
		"cms": "[groups.cms]\nmembers = ['carl']\nowners = ['cms@example.org']\n",
	}
	check(t, errors.Join(s.Pool.Start(t.Context()), s.StartController(t.Context())))
	s.handOverToPuppet()
	gate := s.newGate()
	before := s.submit("ann", gate.jobs(1, `requirements = Machine == "bes1"`))
	s.awaitRunning(map[string]int{"none on bes1": 1})

	t.Log("Puppet reloads the controller, and installs groupshare on hosts that are up and on one that is down")
	check(t, s.Host("bes2").Stop(t.Context()))
	for _, host := range s.Hosts {
		s.apply(host, puppetChanged)
	}
	check(t, s.Host("bes2").Start(t.Context()))
	check(t, errors.Join(s.AwaitDirectives(t.Context()), s.AwaitAccessPoints(t.Context())))
	s.awaitDoctor()
	guest := s.submit("carl", gate.jobs(1, "GsTier = short"))
	s.awaitRunning(map[string]int{"none on bes1": 1, "cms on bes2": 1})

	t.Log("a second run changes nothing")
	for _, host := range s.Hosts[:3] {
		s.apply(host, puppetUnchanged)
	}

	t.Log("a config with a fault fails the run, and HTCondor's config stays")
	generated := filepath.Join(s.Host("bes1").Dir, "config.d", "99-groupshare-execute.conf")
	installed := readFile(t, generated)
	s.groups["cms"] += "ratoi = 3\n"
	if out := s.apply(s.Host("bes1"), puppetChangedAndFailed); !strings.Contains(out, "conf.d/cms.toml:4:1") {
		t.Errorf("Puppet does not name the fault:\n%s", out)
	}
	check(t, differs(installed, readFile(t, generated)))

	t.Log("a group that is taken away loses its file, and a new setting reaches HTCondor")
	delete(s.groups, "cms")
	s.config = strings.Replace(s.config, "[site]\n", "[site]\nenforce = true\n", 1)
	s.apply(s.Host("bes1"), puppetChanged)
	s.await("doctor to find that the node is ahead of the controller", func() error {
		return differs(true, strings.Contains(strings.Join(s.doctor(), ","), "fault condor-config bes1"))
	})

	gate.open()
	s.awaitFinished(before, 1)
	s.awaitFinished(guest, 1)
}

// handOverToPuppet puts the module where the pool's account can read it, and leaves it to Puppet to write the tokens.
func (s *puppetSite) handOverToPuppet() {
	check(s.t, os.CopyFS(filepath.Join(s.Work, "modules"), os.DirFS("../packaging/puppet")))
	check(s.t, exec.Command("chmod", "-R", "a+rX", filepath.Join(s.Work, "modules")).Run())
	s.config, s.secrets = readFile(s.t, s.ConfigFile), map[string]string{}
	for _, name := range []string{"agent.token", "access.token"} {
		file := filepath.Join(filepath.Dir(s.ConfigFile), name)
		s.secrets[name] = readFile(s.t, file)
		check(s.t, os.Remove(file))
	}
	for _, host := range s.Hosts {
		// All hosts share this machine's files.
		check(s.t, host.Configure("zz-paths", "GROUPSHARE_AGENT_DIR = $(LOCAL_DIR)/agent\nGROUPSHARE_CLIENT_CONFIG = $(LOCAL_DIR)/etc/client.toml"))
	}
}

// apply runs Puppet on a host, and returns what it printed.
func (s *puppetSite) apply(host *lab.Host, wantStatus int) string {
	s.t.Helper()
	dir := filepath.Join(host.Dir, "puppet")
	for _, folder := range []string{dir, dir + "/yaml", dir + "/yaml/facts"} {
		check(s.t, s.MakeDir(folder))
	}
	check(s.t, s.WriteFile(dir+"/yaml/facts/lab.yaml", s.facts(host), 0o600))
	// With facts from a file, Facter does not examine this machine or ask a cloud about it.
	args := []string{"apply", "--detailed-exitcodes", "--color=false", "--no-report", "--certname=lab", "--facts_terminus=yaml",
		"--modulepath", filepath.Join(s.Work, "modules"), "--yamldir", dir + "/yaml", "--clientyamldir", dir + "/yaml", "--execute", puppetManifest}
	for _, name := range []string{"confdir", "codedir", "vardir", "logdir", "rundir", "publicdir", "ssldir"} {
		args = append(args, "--"+name, filepath.Join(dir, name))
	}
	cmd := host.Command(s.t.Context(), lab.Admin, "puppet", args...)
	cmd.Env = append(cmd.Env, "HOME="+dir, "LANG=C.UTF-8")
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantStatus {
		s.t.Fatalf("Puppet on %s: %v, want status %d (scripts/install-puppet installs it)\n%s", host.Name, err, wantStatus, out)
	}
	return string(out)
}

// facts returns a host's facts as Puppet keeps them. They carry the classes' parameters too.
func (s *puppetSite) facts(host *lab.Host) string {
	shell := func(line string) string {
		out, err := host.Run(s.t.Context(), lab.Admin, "/bin/sh", "-c", line)
		check(s.t, err)
		return strings.TrimSpace(out)
	}
	home, user := filepath.Dir(s.ConfigFile), shell("id -un")
	configDir, token := filepath.Join(host.Dir, "etc"), s.secrets["agent.token"]
	switch host.Role {
	case lab.Manager:
		configDir = home
	case lab.Access:
		token = s.secrets["access.token"]
	}
	values, err := json.Marshal(map[string]any{"path": shell("echo $PATH"), "lab": map[string]any{
		"role": host.Role, "pid": s.ControllerPID(), "token": token, "secrets": s.secrets,
		"common": map[string]any{
			"config": s.config, "groups": s.groups, "url": s.URL, "ca_file": filepath.Join(home, "tls.crt"), "binary": s.Program(),
			"agent_dir": s.AgentDir(host.Name), "config_dir": configDir, "condor_config_dir": filepath.Join(host.Dir, "config.d"),
			"condor_user": user, "user": user, "group": shell("id -gn"),
		},
	}})
	check(s.t, err)
	return fmt.Sprintf("--- !ruby/object:Puppet::Node::Facts\nname: lab\nvalues: %s\n", values)
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}
