package conf

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// What the lines mean to HTCondor is proven in test/policy.
func TestMapFileTables(t *testing.T) {
	const site = "[groups.bes]\n[groups.juno]\n[groups.argo]\nretired = true\n"
	const tier = `(?:(?:veryshort|short|long)\.)?`
	for name, c := range map[string]struct {
		config string
		facts  SiteFacts
		table  string
		want   []string
	}{
		"members, whatever a directory calls them": {
			facts: SiteFacts{Members: map[string][]string{"juno": {"li", "li", `AD\a "b"`, "x\ny", ""}, "bes": {"li"}, "argo": {"li", "old"}}},
			table: "member", want: []string{`"AD\\a \"b\"" "juno"`, `"li" "bes,juno"`},
		},
		"no limit needs a reserved node": {
			facts: SiteFacts{Reserves: map[string]bool{"bes": true}},
			table: "closed", want: []string{`"juno.long" "true"`},
		},
		"the site's own accounting groups, and the names that a3bea89 gave jobs": {
			config: "[jobs]\ncommon_accounting_groups = []\n",
			facts:  SiteFacts{NegotiatorGroups: []string{"a", "a.b", "not safe"}},
			table:  "account", want: []string{
				`/(?i)^` + tier + `argo(\.|$)/ argo`, `/(?i)^` + tier + `juno(\.|$)/ juno`, `/(?i)^` + tier + `bes(\.|$)/ bes`,
				`/(?i)^` + tier + `a\.b(\.|$)/ +quota`, `/(?i)^` + tier + `a(\.|$)/ +quota`,
			},
		},
		"a rule's text stays text": {
			config: `[[jobs.rules]]` + "\n" + `accounts = ['a.b\*']` + "\n" + `token_issuer = "https://x/?"` + "\n",
			table:  "rule", want: []string{`/^a\.b\x5c[^|]*\|(?i:[^|]*)\|(?i:[^|]*)\|https:\/\/x\/[^|]$/ 1`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := Parse("test.toml", []byte(c.config+site))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for line := range strings.Lines(config.MapFiles(c.facts)[mapFile]) {
				if rest, found := strings.CutPrefix(line, c.table+" "); found {
					got = append(got, strings.TrimSpace(rest))
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
