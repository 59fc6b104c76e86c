package draft

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

func node(name string, cpus, memory, gpus int) pool.Node {
	return pool.Node{Name: name, Total: pool.Resources{CPUs: cpus, MemoryMB: memory, GPUs: gpus}}
}

var nodes = []pool.Node{
	node("bes001.example.org", 8, 32000, 0), node("bes002.example.org", 8, 30000, 0), node("besgpu1.example.org", 16, 128000, 4),
	node("juno-1.example.org", 8, 64000, 0), node("wn7.example.org", 8, 32000, 0),
}

func drafted(t *testing.T, survey Survey) (*conf.Config, string, map[string]string) {
	t.Helper()
	var text bytes.Buffer
	if err := Write(&text, survey); err != nil {
		t.Fatal(err)
	}
	config, err := conf.Parse("draft.toml", text.Bytes())
	if err != nil {
		t.Fatalf("%v\n%s", err, &text)
	}
	places := map[string]string{}
	for _, n := range survey.Nodes {
		places[strings.TrimSuffix(n.Name, ".example.org")] = config.OwnerOf(n.Name) + " " + config.ClassOf(n.Name, n.Total).Name
	}
	return config, text.String(), places
}

func TestGroupsComeFromAccountingGroups(t *testing.T) {
	config, text, places := drafted(t, Survey{Nodes: nodes, QuotaGroups: []string{"group_BES", "group_BES.prod", "juno"}, Submitters: []htcondor.Submitter{
		{User: "li", AccountingGroup: "group_BES.prod"}, {User: "li"}, {User: "sun"}, {User: "x\"\n[", AccountingGroup: "y\"\n["},
	}})
	want := map[string]string{"bes001": "bes cpu", "bes002": "bes cpu", "besgpu1": "bes gpu", "juno-1": "juno bigmem", "wn7": " cpu"}
	if diff := cmp.Diff(want, places); diff != "" {
		t.Error(diff)
	}
	bes := config.Groups["bes"]
	if diff := cmp.Diff([]any{[]string{"li"}, []string{"group_bes"}, 3750}, []any{bes.Members, bes.AccountingGroups, config.Classes[2].MemPerCPU}); diff != "" {
		t.Error(diff)
	}
	for _, left := range []string{`# Nodes: ["wn7.example.org"]`, `# Users: ["sun"`} {
		if !strings.Contains(text, left) {
			t.Errorf("the draft lacks %s:\n%s", left, text)
		}
	}
}

func TestWithoutThemGroupsComeFromNodeNames(t *testing.T) {
	config, _, _ := drafted(t, Survey{Nodes: nodes})
	if diff := cmp.Diff([]string{"bes", "besgpu", "juno", "wn"}, config.GroupNames()); diff != "" {
		t.Error(diff)
	}
}
