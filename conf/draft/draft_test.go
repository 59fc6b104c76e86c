package draft

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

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

func drafted(t rapid.TB, survey Survey) (*conf.Config, string, map[string]string) {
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
	config, text, places := drafted(t, Survey{Nodes: nodes, QuotaGroups: quotas("group_BES", "group_BES.prod", "juno"), Jobs: map[htcondor.Submitter]int{
		{User: "li", AccountingGroup: "group_BES.prod"}: 1, {User: "li"}: 1, {User: "sun"}: 1, {User: "x\"\n[", AccountingGroup: "y\"\n["}: 1,
	}})
	want := map[string]string{"bes001": "bes cpu", "bes002": "bes cpu", "besgpu1": "bes gpu", "juno-1": "juno bigmem", "wn7": " cpu"}
	if diff := cmp.Diff(want, places); diff != "" {
		t.Error(diff)
	}
	bes := config.Groups["bes"]
	if diff := cmp.Diff([]any{[]string{"li"}, []string{"group_BES"}, 3750}, []any{bes.Members, bes.AccountingGroups, config.Classes[2].MemPerCPU}); diff != "" {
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

// joined makes names from pieces that clash, repeat, or are allowed in HTCondor and not in the config.
func joined(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4), func(parts []string) string { return strings.Join(parts, "") })
}

func TestNamesThatTheConfigCannotHoldAreLeftToTheAdmin(t *testing.T) {
	survey := Survey{
		Nodes:       []pool.Node{node("bes1", 8, 8000, 0), node("bes1.example.org", 8, 8000, 0), node("bes2@vm", 8, 8000, 0)},
		QuotaGroups: quotas("group_bes", "group_group_bes", "long"),
	}
	survey.Nodes[0].Advertised.Owner = "cms"
	config, text, _ := drafted(t, survey)
	if !strings.Contains(text, `# Nodes: ["bes1,bes2@vm"]`) || config.OwnerOf("bes1.example.org") != "bes" {
		t.Errorf("the draft is\n%s", text)
	}
}

func TestEveryDraftPassesTheCheck(t *testing.T) {
	odd := []string{"", ".", "_", "-", "1", "007", "12345678901", " ", "*", "[", ",", "@", "é", "\"", "\n", "\x7f", "\xff", strings.Repeat("x", 130)}
	defaults, _, _ := drafted(t, Survey{Nodes: nodes})
	for _, tier := range defaults.Tiers {
		odd = append(odd, tier.Name)
	}
	names := joined(append(odd, "bes", "bes", "BES", "group_", "group_", "cms")...)
	hosts := rapid.OneOf(joined("bes", "cms", "1", "2", "01", "-", ".org", ".a.org"), joined(append(odd, "bes", "1", ".org")...))
	rapid.Check(t, func(t *rapid.T) {
		survey := Survey{
			QuotaGroups: quotas(rapid.SliceOfN(names, 0, 4).Draw(t, "quota groups")...),
			Jobs:        map[htcondor.Submitter]int{}, Words: map[string]map[string]string{"Experiment": {}},
		}
		for _, name := range rapid.SliceOfNDistinct(hosts, 1, 12, rapid.ID).Draw(t, "nodes") {
			n := node(name, rapid.IntRange(0, 256).Draw(t, "cores"), rapid.IntRange(0, 1<<22).Draw(t, "memory"), rapid.IntRange(0, 2).Draw(t, "GPUs"))
			n.Advertised.Owner = rapid.OneOf(rapid.Just(""), names).Draw(t, "owner")
			survey.Nodes = append(survey.Nodes, n)
			switch word := names.Draw(t, "word"); rapid.IntRange(0, 3).Draw(t, "evidence") {
			case 0:
				survey.Words["Experiment"][name] = word
			case 1:
				survey.Rules = append(survey.Rules, rule("START", `AcctGroup == "`+word+`"`, name))
			case 2:
				survey.Rules = append(survey.Rules, rule("RANK", `Owner == "`+word+`"`, name))
			}
		}
		for range rapid.IntRange(0, 8).Draw(t, "submitters") {
			survey.Jobs[htcondor.Submitter{User: names.Draw(t, "user"), AccountingGroup: names.Draw(t, "account"), Node: survey.Nodes[0].Name}] = 9
		}
		drafted(t, survey)
	})
}

func quotas(names ...string) (groups []htcondor.QuotaGroup) {
	for _, name := range names {
		groups = append(groups, htcondor.QuotaGroup{Name: name, Quota: "16"})
	}
	return groups
}

func rule(setting, text string, nodes ...string) Rule {
	return Rule{Setting: setting, Clause: htcondor.ReadClause(text), Nodes: nodes}
}

func TestOwnersAreFoundInWhatTheSiteHas(t *testing.T) {
	survey := Survey{
		QuotaGroups: quotas("group_lhcb"),
		Rules: []Rule{
			rule("START", `TARGET.AcctGroup == "ops" || TARGET.AcctGroup =?= "group_CMS"`, "wn1", "wn2"),
			rule("START", `regexp("^(ops|atlas)\.",TARGET.AccountingGroup,"i") && Owner != "mallory"`, "wn3"),
			rule("START", `stringListMember(Owner,"ann,bob")`, "astro1"),
			rule("START", `User == "dee@example.org"`, "wn4"),
			rule("START", `Owner == "li"`, "wn9"),
			rule("RANK", `(AcctGroup == "juno") * 10`, "wn5"),
		},
		Words: map[string]map[string]string{"Experiment": {"wn6": "BES", "wn2": "BES"}, "OpSys": {"wn6": "LINUX"}, "RemoteGroup": {"wn1": "ops", "wn2": "ops", "wn3": "ops"}},
		Jobs: map[htcondor.Submitter]int{
			{User: "li", AccountingGroup: "group_lhcb", Node: "wn7"}: 19, {User: "sun", Node: "wn7"}: 1,
			{User: "li", AccountingGroup: "group_lhcb", Node: "wn8"}: 4, {User: "zhao", Node: "wn5"}: 5,
		},
	}
	for _, name := range []string{"astro1", "wn1", "wn2", "wn3", "wn4", "wn5", "wn6", "wn7", "wn8", "wn9"} {
		survey.Nodes = append(survey.Nodes, node(name, 8, 32000, 0))
	}
	config, text, _ := drafted(t, survey)
	got := map[string]string{}
	for name, g := range config.Groups {
		got[name] = strings.Join(g.Nodes, ",") + "; " + strings.Join(g.Members, ",") + "; " + strings.Join(g.AccountingGroups, ",")
	}
	want := map[string]string{
		"cms": "wn[1-2]; ; group_CMS", "atlas": "wn3; ; ", "astro": "astro1; ann,bob; ", "dee": "wn4; dee; ",
		"juno": "wn5; zhao; ", "bes": "wn6; ; ", "lhcb": "wn[7,9]; li; group_lhcb",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, said := range []string{
		`#   RANK on wn5: (AcctGroup == "juno") * 10`, `# wn6: they have Experiment = "BES".`, `CHECK: they could be bes's`, `# owner_attribute = "Experiment"`,
		"# wn7: nearly all their recent jobs were the group's.", "is 16 cores, and the nodes found for it have 16", `# Nodes: ["wn8"]`, `# Users: ["sun"]`,
	} {
		if !strings.Contains(text, said) {
			t.Errorf("the draft lacks %s:\n%s", said, text)
		}
	}
}
