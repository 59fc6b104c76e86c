package conf

import (
	"fmt"
	"strings"
	"testing"
)

func TestFaultsInScoresPledgesAndAPEL(t *testing.T) {
	pledges := func(list string) string { return "groups.bes.pledges = [" + list + "]" }
	const year = "from = 2026-04-01, until = '2027/4/1'"
	for text, want := range map[string]string{
		"[[scores]]\nper_core = 14.2":                                                            "name the nodes",
		"[[scores]]\nnodes = ['a']\nper_core = 1817":                                             "site.toml:3:1: scores[0].per_core: found 1817",
		"[[scores]]\nnodes = ['a']":                                                              "found 0",
		"accounting.score_attribute = 'a || b'":                                                  "not the name of a ClassAd attribute",
		`accounting.apel_site = "A\nVO: cms"`:                                                    "cannot stand in APEL's message",
		"groups.bes.vo = '%%'":                                                                   "cannot stand in APEL's message",
		"accounting.apel_outgoing = '/var/spool/apel/outgoing'":                                  "set accounting.apel_site",
		"accounting.apel_infrastructure = 'cloud'":                                               `want "grid" or "local"`,
		"borrowing.unit = 'hs06'":                                                                `want "cores" or "hepscore23"`,
		pledges("{" + year + "}"):                                                                "either hepscore or cores",
		pledges("{" + year + ", cores = 1, hepscore = 1}"):                                       "either hepscore or cores",
		pledges("{" + year + ", cores = -1}"):                                                    "either hepscore or cores",
		pledges("{from = 2026-04-01, cores = 1}"):                                                "a later until",
		pledges("{from = 'April', until = 2027-04-01, cores = 1}"):                               "is not a date",
		pledges("{" + year + ", cores = 1}, {from = 2027-03-31, until = 2028-04-01, cores = 1}"): "overlaps",
		pledges("{" + year + ", cores = 1}, {from = 2027-04-01, until = 2028-04-01, cores = 1}"): "<nil>",
	} {
		if _, err := Parse("site.toml", []byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
