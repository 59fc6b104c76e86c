package doctor

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/htcondor"
)

func healthy(t *testing.T) *Facts {
	config, err := conf.Parse("test.toml", []byte("[groups.bes]\nowners = ['a@example.org']\nnodes = ['bes[1-2]', 'b*']"))
	if err != nil {
		t.Fatal(err)
	}
	f := &Facts{Config: config, Negotiation: htcondor.Negotiation{ConsidersPreemption: true, Groups: []htcondor.QuotaGroup{{Name: "short", Capped: true}}}}
	for _, daemon := range [][2]string{{"manager", "cm"}, {"access", "ap.example.org"}, {"execute", "bes1"}, {"execute", "bes2"}} {
		text, _ := config.CondorConfig(daemon[0])
		f.Installations = append(f.Installations, htcondor.Installation{Role: daemon[0], Host: daemon[1], Stamp: stampLine.FindStringSubmatch(text)[1]})
	}
	f.Agents = []api.AgentInfo{{Kind: "access", Host: "ap", Connected: true}, {Kind: "node", Host: "bes1", Connected: true}, {Kind: "node", Host: "bes2", Connected: true}}
	f.Collectors = []api.Collector{{Host: "ap", File: "epochs"}}
	f.Likes = []Like{{Group: "bes", Class: "cpu", Nodes: []string{"bes1"}}, {Group: "bes", Class: "gpu", Nodes: []string{"bes2"}}}
	f.Scores = []api.NodeScore{{Node: "bes1"}, {Node: "bes2"}}
	f.Status.Backups.Due = time.Unix(0, 0)
	return f
}

func TestADeniedReconfigIsToldTheLineThatAllowsIt(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/admin.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(manual), allowReconfig) {
		t.Errorf("the way in lacks %q", allowReconfig)
	}
	f := healthy(t)
	f.Agents[0].Problem = `the schedd has not read the new members: condor_reconfig: ERROR SECMAN:2010:Received "DENIED" from server`
	if findings := Check(f); !slices.ContainsFunc(findings, func(f Finding) bool { return strings.Contains(f.Remedy, allowReconfig) }) {
		t.Errorf("no remedy has the line: %v", findings)
	}
}

func TestEachFaultIsFoundAlone(t *testing.T) {
	for want, spoil := range map[string]func(*Facts){
		"":                         func(*Facts) {},
		"fault condor-config bes2": func(f *Facts) { f.Installations[3].Stamp = "" },
		"warning condor-config cm": func(f *Facts) { f.Installations[0].Stamp, f.Status.Observe = "", true },
		"fault condor-config cm":   func(f *Facts) { f.Installations[0].Stamp = "2_other" },
		"fault condor-config bes1": func(f *Facts) { f.Installations[2].Overridden = true },
		"fault agents bes[1-2]":    func(f *Facts) { f.Agents[1].Connected, f.Agents = false, f.Agents[:2] },
		"fault agents ap":          func(f *Facts) { f.Agents[0].Problem = "denied" },
		"warning nodes bes2":       func(f *Facts) { f.Installations = f.Installations[:3] },
		"warning nodes bes1":       func(f *Facts) { f.Installations[2].Older = true },
		"warning nodes wn1": func(f *Facts) {
			f.Installations = append(f.Installations, htcondor.Installation{Role: "execute", Host: "wn1"})
		},
		"fault epoch-history ap":   func(f *Facts) { f.Collectors[0].File = "" },
		"warning epoch-history ap": func(f *Facts) { f.Collectors[0].KeepsSeconds = 7 * 3600 },
		"fault clocks bes2":        func(f *Facts) { f.Agents[2].SkewSeconds = -90 },
		"fault clocks":             func(f *Facts) { f.Now = f.Now.Add(time.Minute) },
		"warning quotas": func(f *Facts) {
			f.Negotiation.Groups = []htcondor.QuotaGroup{{Name: "bes", Capped: true}, {Name: "bes.short"}}
		},
		"fault preemption bes1":   func(f *Facts) { f.Likes[0].Rank = `AcctGroup == "bes"` },
		"fault preemption bes2":   func(f *Facts) { f.Likes[1].Preempt = `AcctGroup != "bes"` },
		"warning preemption bes2": func(f *Facts) { f.Likes[1].Unasked = errors.New("refused") },
		"fault lending bes1":      func(f *Facts) { f.Likes[0].Guests = `Owner == "ann"` },
		"fault lending bes2":      func(f *Facts) { f.Likes[1].Owner = `Owner == "carl"` },
		"warning lending bes1":    func(f *Facts) { f.Likes[0].Guests, f.Status.Observe = `Owner == "ann"`, true },
		"warning lending bes2":    func(f *Facts) { f.Likes[1].Unsure = "HasToken" },
		"fault lending":           func(f *Facts) { f.LikesErr = errors.New("refused") },
		"warning groups":          func(f *Facts) { f.Config.Groups["bes"].UnixGroups = []string{"bes"} },
		"warning store":           func(f *Facts) { f.Status.Backups = api.Backups{} },
		"fault store":             func(f *Facts) { f.Status.Backups.Due = f.Now.Add(-2 * time.Hour) },
		"fault store; fault store; fault store": func(f *Facts) {
			f.Status.Backups.Error, f.Status.StoreInDoubt, f.Status.HeldConfig = "no room", true, &api.HeldConfig{}
		},
		"warning scores bes2": func(f *Facts) {
			f.Config.Accounting.APELSite, f.Scores = "SITE", []api.NodeScore{{Node: "bes1", PerCore: new(14.2)}, {Node: "bes2"}}
		},
		"warning job-rules ap": func(f *Facts) { f.WithoutVOs = []string{"ap"} },
		"warning job-rules":    func(f *Facts) { f.VOsErr = errors.New("refused") },
		"warning preemption":   func(f *Facts) { f.Negotiation.Preemption = "RemoteUserPrio > 2 * SubmitterUserPrio" },

		"fault sources; warning agents; warning epoch-history; warning clocks; warning store; warning scores": func(f *Facts) { f.ServerErr = errors.New("refused") },
		"warning agents bes1; warning upgrade bes1":                                                           func(f *Facts) { f.Agents[1].Version = "0.9" },
	} {
		f := healthy(t)
		spoil(f)
		var got []string
		for _, finding := range Check(f) {
			if finding.Level == OK {
				continue
			}
			got = append(got, strings.TrimSpace(string(finding.Level)+" "+finding.Check+" "+finding.Hosts))
			if finding.Remedy == "" {
				t.Errorf("no remedy for %q", finding.Problem)
			}
		}
		if diff := cmp.Diff(want, strings.Join(got, "; ")); diff != "" {
			t.Error(diff)
		}
	}
}
