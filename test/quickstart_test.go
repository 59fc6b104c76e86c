package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"groupshare/internal/lab"
)

// TestTheQuickStart runs the commands of docs/quickstart.md, and looks for what it says that they print.
func TestTheQuickStart(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/quickstart.md")
	check(t, err)
	wayIn, wayOut, _ := strings.Cut(string(page), "## The way out")
	n := newNewcomer(t)
	all := n.newGate()
	var old []string
	for i, group := range []string{"bes", "cms", "juno"} {
		node := n.Host(fmt.Sprint("wn", i+1))
		check(t, node.Configure("50-owner.conf", `START = TARGET.AcctGroup == "`+group+`"`))
	}
	check(t, n.Pool.Start(t.Context()))
	for user, group := range map[string]string{"ann": "bes", "carl": "cms", "zhao": "juno"} {
		old = append(old, n.submit(user, all.jobs(1, "accounting_group = "+group)))
	}
	n.awaitRunning(map[string]int{"none on wn1": 1, "none on wn2": 1, "none on wn3": 1})
	policy := func() ([][]string, error) {
		slots, err := n.Slots(t.Context(), "PartitionableSlot", "Machine", "unparse(Start)", "GsConfigExecute")
		slices.SortFunc(slots, slices.Compare)
		return slots, err
	}
	before, err := policy()
	check(t, err)

	n.follow(wayIn)
	n.await("carl's five jobs to execute", func() error {
		return differs(5, len(n.Host("wn1").PIDs("sleep"))+len(n.Host("wn2").PIDs("sleep"))+len(n.Host("wn3").PIDs("sleep")))
	})
	processes := func() (pids []int) {
		for _, h := range n.Hosts {
			pids = slices.Concat(pids, h.PIDs("sleep"), h.PIDs("flock"))
		}
		return slices.Sorted(slices.Values(pids))
	}
	running := processes()

	n.follow(wayOut)
	n.await("the nodes' own policy to be back, and the agents to end", func() error {
		after, err := policy()
		agents := 0
		for _, h := range n.Hosts {
			agents += len(h.PIDs("groupshare"))
		}
		return errors.Join(err, differs(before, after), differs(0, agents))
	})
	check(t, differs(running, processes()))
	all.open()
	for _, cluster := range old {
		n.awaitFinished(cluster, 1)
	}
	n.awaitFinished(n.submit("ann", all.jobs(1, "accounting_group = bes")), 1)
}

// newcomer follows the quick start. Its hosts have their folders inside the lab, and it has neither root nor systemd.
type newcomer struct {
	site
	standIns string
}

func newNewcomer(t *testing.T) *newcomer {
	n := &newcomer{site: newSite(t, lab.SiteSpec{Spec: lab.Spec{Tokens: true, Nodes: nodesNamed(4, "wn1", "wn2", "wn3")}})}
	n.standIns = filepath.Join(n.Dir, "stand-ins")
	check(t, n.MakeDir(n.standIns))
	for name, script := range map[string]string{"apt": "", "chown": "", "scp": `cp ${1#*:} "$2"`} {
		check(t, n.WriteFile(filepath.Join(n.standIns, name), "#!/bin/sh\n"+script+"\n", 0o755))
	}
	for _, h := range n.Hosts {
		check(t, errors.Join(n.MakeDir(h.Dir+"/etc"), n.MakeDir(h.Dir+"/etc/conf.d"),
			h.Configure("99-lab", "GROUPSHARE_AGENT_DIR = $(LOCAL_DIR)/agent\nGROUPSHARE_CLIENT_CONFIG = $(LOCAL_DIR)/etc/client.toml")))
	}
	etc := n.Host("manager").Dir + "/etc"
	n.ConfigFile = etc + "/groupshare.toml"
	check(t, n.WriteFile(etc+"/conf.d/lab.toml", fmt.Sprintf("server = {store = %q, schedule = '@every 2s'}\nhtcondor.binary = %q", n.StoreFile, n.Program()), 0o644))
	return n
}

var (
	pageStep = regexp.MustCompile("(?s)\nOn ([^\n]+):\n\n```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")
	// shellCommand matches one, with the lines that belong to it.
	shellCommand = regexp.MustCompile(`(?ms)^for .*?^done$|^[^\n]*<<END$.*?^END$|^(?:[^\n]*\\\n)*[^\n]+$`)
)

func (n *newcomer) follow(text string) {
	steps := pageStep.FindAllStringSubmatch(text, -1)
	check(n.t, differs(strings.Count(text, "```sh"), len(steps)))
	for _, s := range steps {
		where, commands, prints := s[1], shellCommand.FindAllString(s[2], -1), s[3]
		user := lab.Admin
		if strings.Contains(where, "as carl") {
			user = "carl"
		}
		for _, host := range n.hostsCalled(where) {
			n.t.Logf("%s: %.70s", host.Name, commands[0])
			for i, line := range commands {
				if i < len(commands)-1 || prints == "" {
					n.do(host, user, line)
					continue
				}
				// The last command only looks, so a reader would repeat it until the pool has caught up.
				n.await(line+" to print what the page says", func() error {
					out, err := n.run(host, user, line)
					if (err != nil) != strings.Contains(prints, "\nfault ") || !printed(n.inLab(host, prints)).MatchString(out) {
						return errors.Join(err, errors.New(out))
					}
					return nil
				})
			}
		}
	}
}

func (n *newcomer) hostsCalled(words string) []*lab.Host {
	for phrase, hosts := range map[string][]*lab.Host{"every host": n.Hosts, "central manager": n.Hosts[:1], "access point": n.Hosts[1:2], "each node": n.Hosts[2:]} {
		if strings.Contains(words, phrase) {
			return hosts
		}
	}
	n.t.Fatalf("no host is called %q", words)
	return nil
}

func (n *newcomer) inLab(host *lab.Host, text string) string {
	address := strings.TrimPrefix(n.URL, "http://")
	_, port, _ := strings.Cut(address, ":")
	return strings.NewReplacer(
		"/etc/groupshare", host.Dir+"/etc", "/etc/condor", host.Dir, "/root", n.Work,
		`":9680"`, `"`+address+`"`, "cm.example.org:9680", "localhost:"+port, "cm.example.org", "localhost",
	).Replace(text)
}

func (n *newcomer) run(host *lab.Host, user, line string) (string, error) {
	cmd := host.Command(n.t.Context(), user, "/bin/sh", "-ec", fmt.Sprintf("PATH=%s:%s:$PATH\n%s", n.standIns, n.Bin, n.inLab(host, line)))
	cmd.Env = append(cmd.Env, "GROUPSHARE_USER="+user, "GROUPSHARE_CONFIG="+host.Dir+"/etc/groupshare.toml", "GROUPSHARE_AGENT_DIR="+n.AgentDir(host.Name))
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (n *newcomer) do(host *lab.Host, user, line string) {
	switch line {
	case "systemctl enable --now groupshare":
		check(n.t, n.LaunchController())
	case "systemctl disable --now groupshare":
		n.StopController()
	default:
		schedd := host.PIDs("condor_schedd")
		if out, err := n.run(host, user, line); err != nil {
			n.t.Fatalf("%s on %s: %v\n%s", line, host.Name, err, out)
		}
		if strings.HasPrefix(line, "condor_restart") {
			n.awaitScheddAfter(schedd)
		}
	}
}

// printed matches output that has the page's lines, in which ... stands for anything.
func printed(text string) *regexp.Regexp {
	pattern := strings.NewReplacer(`\.\.\.`+"\n", `(?:.*\n)*?`, `\.\.\.`, ".*").Replace(regexp.QuoteMeta(text))
	return regexp.MustCompile("^" + pattern)
}
