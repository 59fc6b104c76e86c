package conf

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/pool"
)

const sampleSite = `
[site]
time_zone = "Asia/Shanghai"

[[classes]]
name = "gpu"
min_gpus = 1
[[classes]]
name = "bigmem"
min_mem_per_core = 7000
mem_per_cpu = 7700
[[classes]]
name = "old"
nodes = ["bws00?"]
[[classes]]
name = "cpu"

[groups.bes]
nodes = ["bws[001-120]", "besgpu*"]
former_names = ["bes2"]
limits = {short = "1d12h"}

[groups.juno]
nodes = ["jn1.ihep.ac.cn", "jnws*.juno.ihep.ac.cn"]
guarantee = ["jn1"]
ratio = 0

[groups.cms]
guarantee = 0
`

func parseSample(t testing.TB, text string) *Config {
	t.Helper()
	config, err := Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestParseFillsWhatIsLeftOut(t *testing.T) {
	want := map[string]*Group{
		"bes": {
			Nodes: []string{"bws[001-120]", "besgpu*"}, FormerNames: []string{"bes2"},
			Limits: map[string]Duration{"short": {36 * time.Hour}}, Ratio: 80, Guarantee: Guarantee{Percent: 20},
		},
		"juno": {Nodes: []string{"jn1.ihep.ac.cn", "jnws*.juno.ihep.ac.cn"}, Guarantee: Guarantee{Nodes: []string{"jn1"}}},
		"cms":  {Ratio: 80},
	}
	if diff := cmp.Diff(want, parseSample(t, sampleSite).Groups); diff != "" {
		t.Error(diff)
	}

	empty := parseSample(t, "")
	wantTiers := []Tier{{"veryshort", Duration{3 * time.Hour}}, {"short", Duration{72 * time.Hour}}, {Name: "long"}}
	wantClasses := []Class{
		{Name: "gpu", MinGPUs: 1, MemPerCPU: 3850, MemPerGPU: 46000, CPUsPerGPU: 4},
		{Name: "cpu", MemPerCPU: 3850, MemPerGPU: 46000, CPUsPerGPU: 4},
	}
	if diff := cmp.Diff([]any{wantTiers, wantClasses, 20}, []any{empty.Tiers, empty.Classes, empty.Site.MinimumShare}); diff != "" {
		t.Error(diff)
	}
}

func TestLookups(t *testing.T) {
	c := parseSample(t, sampleSite)
	class := func(node string, cpus, memory, gpus int) string {
		return c.ClassOf(node, pool.Resources{CPUs: cpus, MemoryMB: memory, GPUs: gpus}).Name
	}
	for name, test := range map[string]struct{ got, want any }{
		"a range, in any domain":     {c.OwnerOf("BWS120.ihep.ac.cn"), "bes"},
		"past the range":             {c.OwnerOf("bws121"), ""},
		"a glob in its domain":       {c.OwnerOf("jnws7.juno.ihep.ac.cn"), "juno"},
		"a name in another domain":   {c.OwnerOf("jn1.cern.ch"), ""},
		"the first class that suits": {class("bws001", 32, 384000, 8), "gpu"},
		"memory at the threshold":    {class("bws100", 10, 70000, 0), "bigmem"},
		"memory just below":          {class("bws100", 10, 69999, 0), "cpu"},
		"a class by name":            {class("bws001", 10, 1000, 0), "old"},
		"a node of unknown size":     {class("x", 0, 0, 0), "cpu"},
		"a former name":              {c.Canonical("BES2"), "bes"},
		"an unknown name":            {c.Canonical("Atlas"), "Atlas"},
		"a group's own limit":        {c.Limit("bes2", "short"), 36 * time.Hour},
		"the site's limit":           {c.Limit("juno", "short"), 72 * time.Hour},
		"no limit":                   {c.Limit("bes", "long"), time.Duration(0)},
		"names":                      {c.GroupNames(), []string{"bes", "cms", "juno"}},
		"guarantees":                 {fmt.Sprint(c.Groups["bes"].Guarantee, c.Groups["juno"].Guarantee, c.Groups["cms"].Guarantee), "20% jn1 0 nodes"},
		"zone":                       {c.Location().String(), "Asia/Shanghai"},
	} {
		if diff := cmp.Diff(test.want, test.got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestParseReportsFaults(t *testing.T) {
	tests := []struct{ text, want string }{
		{`site.minimum_share = 101`, `f:1:6: site.minimum_share: found 101, want a percentage from 0 to 100`},
		{`site.time_zone = "Beijing"`, `f:1:6: site.time_zone: "Beijing" is not a time zone such as "Asia/Shanghai" or "UTC"`},
		{`site.admins = ["a@b.org", "li"]`, `f:1:27: site.admins[1]: "li" is not a plain mail address such as "li@example.org"`},
		{`site.name = "a\nb"`, `f:1:6: site.name: "a\nb" must be one line`},
		{`[group.bes]`, `f:1:2: group: unknown key; did you mean "groups"?`},
		{`[groups.BES]`, `f:1:9: groups.BES: "BES" must be in lower case: write "bes"`},
		{`[groups."a.b"]`, `f:1:9: groups.a.b: "a.b" is not a safe name: use a-z, 0-9, _ and -, beginning with a letter`},
		{`[groups.a2345678901234567890123456789012x]`, `f:1:9: groups.a2345678901234567890123456789012x: "a2345678901234567890123456789012x" is longer than 32 characters`},
		{`groups.a = 3`, `f:1:8: groups.a: found 3, want a table, as in [groups.a]`},
		{`groups.a.members = ["li wang"]`, `f:1:21: groups.a.members[0]: "li wang" is not a user's name: use letters, digits and _ . @ -, one user to each pair of quotes`},
		{`groups.a.unix_groups = ["-s"]`, `f:1:25: groups.a.unix_groups[0]: "-s" is not the name of a Unix group`},
		{`groups.a.guarantee = "120%"`, `f:1:10: groups.a.guarantee: found the text "120%", want a share from "0%" to "100%", an amount such as "64 cores" or "2 gpus", a count of nodes, or a list of nodes`},
		{`groups.a.guarantee = 0.2`, `f:1:10: groups.a.guarantee: found 0.2, want a share from "0%" to "100%", an amount such as "64 cores" or "2 gpus", a count of nodes, or a list of nodes`},
		{`groups.a = {nodes = ["n[1-3]"], guarantee = ["n[2-5]"]}`, `f:1:46: groups.a.guarantee[0]: n[4-5] is not among the group's nodes`},
		{`groups.a = {nodes = ["n[1-3]"], guarantee = ["m*"]}`, `f:1:46: groups.a.guarantee[0]: m* is not among the group's nodes`},
		{`groups.a.nodes = ["n[3-1]"]`, `f:1:19: groups.a.nodes[0]: "n[3-1]": the range 3-1 runs backwards`},
		{`groups.a.nodes = ["n[1-60000]", "m[1-60000]"]`, `f:1:33: groups.a.nodes[1]: the groups name more than 100000 nodes in all; use globs`},
		{"groups.a.nodes = ['n*']\ngroups.b.nodes = ['n[1-3]']", `f:2:19: groups.b.nodes[0]: n1 is also claimed by a, in "n*" at f:1:19`},
		{"groups.a.nodes = ['n*']\ngroups.b.nodes = ['*gpu']", `f:2:19: groups.b.nodes[0]: a node could match both "*gpu" and a's "n*" at f:1:19`},
		{`groups.a.nodes = ["*[1-9999]"]`, `f:1:1: groups: among the groups' nodes, there are more than 2000 globs`},
		{`classes = [{name = "a", nodes = ["n.r[1-9999]"]}, {name = "b"}]`, `f:1:25: classes[0].nodes: the host name n occurs more than 2000 times`},
		{`groups.a = {retired = true, nodes = ["n"]}`, `f:1:29: groups.a.nodes: a retired group owns no nodes: give them to another group, or remove them`},
		{"groups.a = {}\ngroups.b.former_names = ['a']", `f:2:26: groups.b.former_names[0]: "a" is already taken by groups.a at f:1:8`},
		{"groups.a.accounting_groups = ['g']\ngroups.b.accounting_groups = ['G']", `f:2:31: groups.b.accounting_groups[0]: "g" is already taken by groups.a.accounting_groups[0] at f:1:31`},
		{`groups.a.default_tier = "shrot"`, `f:1:10: groups.a.default_tier: "shrot" is not a tier; did you mean "short"?`},
		{`groups.a.limits.short = "0"`, `f:1:17: groups.a.limits.short: must be longer than zero; for no limit, use a tier that has none`},
		{`tiers = [{name = "a"}]`, `f:1:1: tiers: at least one tier needs a limit: only jobs with a limit can borrow`},
		{`tiers = [{name = "a", limit = "2h"}, {name = "b", limit = "1h"}]`, `f:1:51: tiers[1].limit: "b" must be longer than "a" before it: list tiers from the shortest, and one with no limit last`},
		{`tiers = [{name = "a", limit = 3}, {name = "b", limit = "1h"}]`, `f:1:23: tiers[0].limit: "3" is not a span of time such as "90s", "15m", "3h", "3d" or "1d12h"`},
		{"[[classes]]\nname = 'a'\nmin_gpus = 1", `f:1:3: classes[0]: the last class must suit every node: add one after "a" with no nodes, min_gpus or min_mem_per_core`},
		{"[[classes]]\nname = 'a'\n[[classes]]\nname = 'b'", `f:1:3: classes[0]: "a" suits every node, so the classes after it would get none: put it last`},
		{"[[classes]]\nname = 'a'\nmem_per_cpu = 0", `f:3:1: classes[0].mem_per_cpu: found 0, want 1 or more`},
		{`server.store = ""`, `f:1:8: server.store: the store needs a file name`},
	}
	for _, test := range tests {
		// Other sections may add faults that follow from this one, such as a default tier that is gone.
		if _, err := Parse("f", []byte(test.text)); !strings.Contains(fmt.Sprintln(err), test.want+"\n") {
			t.Errorf("%s\n got: %v\nwant: %s", test.text, err, test.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sampleSite)
	f.Add("groups.a = 3\ntiers = [1, {limit = []}]\n[[classes]]\n[server]\ntokens = [{}]")
	placed := regexp.MustCompile(`^f(:\d+:\d+)?: `)
	f.Fuzz(func(t *testing.T, text string) {
		config, err := Parse("f", []byte(text))
		if err != nil {
			if !placed.MatchString(err.Error()) {
				t.Fatalf("the fault has no place: %v", err)
			}
			return
		}
		if class := config.ClassOf("n", pool.Resources{}); class.MemPerCPU < 1 || !safeName.MatchString(class.Name) {
			t.Fatalf("accepted the class %+v", class)
		}
	})
}

func largeSite() (text string, nodes []string) {
	var b strings.Builder
	for g := range 200 {
		fmt.Fprintf(&b, "[groups.g%03d]\nnodes = ['g%03dws[01-40]', 'g%03dgpu*']\n", g, g, g)
		for n := 1; n <= 50; n++ {
			nodes = append(nodes, fmt.Sprintf("g%03d%s%02d.example.org", g, map[bool]string{true: "ws", false: "gpu"}[n <= 40], n))
		}
	}
	return b.String(), nodes
}

func BenchmarkParseLargeSite(b *testing.B) {
	text, _ := largeSite()
	for b.Loop() {
		parseSample(b, text)
	}
}

func BenchmarkOwnerOf10000Nodes(b *testing.B) {
	text, nodes := largeSite()
	config := parseSample(b, text)
	for b.Loop() {
		for _, node := range nodes {
			if config.OwnerOf(node) != node[:4] {
				b.Fatalf("%s has the wrong owner", node)
			}
		}
	}
}
