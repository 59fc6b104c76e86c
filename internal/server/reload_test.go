package server

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"groupshare/conf"
	"groupshare/controller/groups"
	"groupshare/internal/api"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// bothWays runs a test with the config changed by reloading, and again by restarting.
func bothWays(t *testing.T, test func(f *fixture, edit func(text string) stepped)) {
	for name, change := range map[string]func(*fixture, string){
		"reload": func(f *fixture, text string) {
			f.Reload(func() (*conf.Config, error) { return conf.Parse("test.toml", []byte(text)) })
		},
		"restart": func(f *fixture, text string) { f.start(text, false) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, coreConfig)
			f.step(0)
			test(f, func(text string) stepped { change(f, text); return f.step(time.Second) })
		})
	}
}

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(coreConfig) }

func (f *fixture) wantAudit(text string) {
	f.t.Helper()
	log, _ := json.Marshal(f.send(f.LocalToken(), "GET /audit", ""))
	if !strings.Contains(string(log), text) {
		f.t.Fatalf("the audit log lacks %q: %s", text, log)
	}
}

func TestASlipLeavesTheLastConfigInForce(t *testing.T) {
	cutOff, _, _ := strings.Cut(coreConfig, "[groups.cms]")
	bothWays(t, func(f *fixture, edit func(string) stepped) {
		before := f.modes()
		for text, want := range map[string]string{
			"site.enforce = true":              "drops or empties 2 of 2 groups (bes,cms), and leaves 4 of 4 nodes with no owner",
			cutOff:                             "drops or empties 1 of 2 groups (cms)",
			edited(`"bes[1-3]"`, `"bws[1-3]"`): "leaves 3 of 4 nodes with no owner (bes[1-3])",
			edited(`"ann"`, "", `"carl"`, ""):  "drops or empties 2 of 2 groups",
			edited("[groups.bes]", "[groups.bs]", "[groups.cms]", "[groups.cs]"): "drops or empties 2 of 2 groups",
		} {
			c := edit(text)
			f.wantWarning(c, want)
			f.equal([]any{[]string{"bes", "cms"}, before}, []any{c.Config.GroupNames(), f.modes()})
		}
		f.equal([]string(nil), edit(edited(`"bes[1-3]"`, `"bes[1-2]"`)).Warnings)

		edit(cutOff)
		_, err := api.ConfirmConfig.Call(f.t.Context(), f.asAdmin(), api.ConfigConfirmation{Tag: "another"})
		f.equal(http.StatusConflict, api.StatusOf(err))
		f.decide("POST /config/confirm", `{"tag": "`+f.groups.Held().Tag+`", "why": "cms has left"}`)
		c := edit(cutOff)
		f.equal([]any{[]string{"bes"}, []string(nil)}, []any{c.Config.GroupNames(), c.Warnings})
		f.wantAudit("cms has left")

		// The word was for that once.
		edit(coreConfig)
		f.wantWarning(edit(cutOff), "confirm-config")
	})
}

func TestAConfirmedConfigThatNeedsARestartWaitsOnlyForThat(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.step(0)
	const other = "server.listen = 'localhost:1'\n[groups.juno]"
	f.start(other, false)
	defer f.keepCyclingUntilStopped()()
	_, err := api.ConfirmConfig.Call(t.Context(), f.asAdmin(), api.ConfigConfirmation{Tag: f.groups.Held().Tag})
	f.equal(true, err != nil && strings.Contains(err.Error(), "need a restart"))
	config, err := conf.Parse("test.toml", []byte(other))
	f.check(err)
	next, err := New(Options{Config: config, Store: f.store, Log: f.log, Now: f.now})
	f.check(err)
	f.equal([]string{"juno"}, next.config().GroupNames())
}

func TestASlipAtTheFirstStartAfterAnUpgradeIsRefused(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.step(0)
	f.check(f.store.Update(func(tx *store.Tx) error { return tx.Drop("config-text") }))
	config, err := conf.Parse("test.toml", nil)
	f.check(err)
	_, err = New(Options{Config: config, Store: f.store, Log: f.log, Now: f.now})
	f.equal(true, err != nil && strings.Contains(err.Error(), "2 of 2 groups"))
}

func TestARollOutDropsGroupsAndEditsRatiosFreely(t *testing.T) {
	f := newFixture(t, "")
	f.path += ".observed"
	f.start(coreConfig, true)
	f.step(0)
	f.start("groups.cms = {nodes = ['cms1'], ratio = 5}", false)
	c := f.step(0)
	f.equal([]any{[]string{"cms"}, 5}, []any{c.Config.GroupNames(), c.Terms["cms"].Ratio})
	f.start(edited("67", "34"), false)
	f.equal(34, f.step(0).Terms["bes"].Ratio)
}

func TestAnEditedRatioHoldsUnlessSomebodyHasDecided(t *testing.T) {
	bothWays(t, func(f *fixture, edit func(string) stepped) {
		c := edit(edited("67", "34"))
		f.equal([]any{34, []string(nil), pool.Reserved}, []any{c.Terms["bes"].Ratio, c.Warnings, f.modes()[1]})
		f.wantAudit("ratio from 67% to 34%")

		f.decide("PUT /groups/bes/ratio", `{"ratio": 10}`, "PUT /groups/cms/auto", `{"min": 70, "max": 90}`)
		f.equal([]string(nil), edit(edited("67", "34")).Warnings)
		renamed := edited("67", "50", "[groups.bes]", "[groups.bes2]\nformer_names = ['bes']") + "ratio = 0"
		for range 2 {
			c = edit(renamed)
			f.equal([]int{10, 80}, []int{c.Terms["bes2"].Ratio, c.Terms["cms"].Ratio})
			f.wantWarning(c, "ratio for bes2 has no effect: it stays at 10%, since local admin decided on 2027-01-04")
			f.wantWarning(c, "ratio for cms has no effect")
		}
		f.wantAudit("ratio = 50 in the config")
		f.equal([]string(nil), f.step(groups.IgnoredShown).Warnings)
	})
}

func TestSettingARatioToWhatItIsDecidesIt(t *testing.T) {
	bothWays(t, func(f *fixture, edit func(string) stepped) {
		f.decide("PUT /groups/bes/ratio", `{"ratio": 67}`)
		f.equal(67, edit(edited("67", "100")).Terms["bes"].Ratio)
	})
}

func TestAFormerNameStaysWithItsGroup(t *testing.T) {
	bothWays(t, func(f *fixture, edit func(string) stepped) {
		token := f.token("ann", api.Owner, "bes")
		wantOwnerOf := func(group string) {
			f.t.Helper()
			caller, err := f.tokens.Authenticate(token)
			f.check(err)
			f.equal([]string{group}, caller.Groups)
		}
		edit(edited("[groups.bes]", "[groups.bes2]\nformer_names = ['bes']"))
		bare := edited("[groups.bes]", "[groups.bes2]")
		f.wantWarning(edit(bare), "bes stays a former name of bes2")
		wantOwnerOf("bes2")
		for _, taker := range []string{"[groups.bes]", "former_names = ['bes']", "accounting_groups = ['BES']"} {
			c := edit(bare + taker)
			f.wantWarning(c, "cannot use the name bes: it is a former name of bes2")
			f.equal([]string{"bes2", "cms"}, c.Config.GroupNames())
			wantOwnerOf("bes2")
		}
		edit(edited("[groups.bes]", "[groups.bes3]\nformer_names = ['bes2']"))
		wantOwnerOf("bes3")
		c := edit(edited("[groups.bes]", "[groups.bes]\nformer_names = ['bes2', 'bes3']"))
		f.equal([]any{67, []string(nil)}, []any{c.Terms["bes"].Ratio, c.Warnings})
		wantOwnerOf("bes")
	})
}

func TestTakingTheNameOfAMergedOrRemovedGroupNeedsAnAdminsWord(t *testing.T) {
	bothWays(t, func(f *fixture, edit func(string) stepped) {
		edit(coreConfig + "[groups.dyb]\n[groups.old]")
		merged := coreConfig + "former_names = ['dyb']"
		f.equal([]string(nil), edit(merged).Warnings)
		f.wantWarning(edit(coreConfig+"[groups.dyb]"), "takes the name dyb back from cms")
		f.wantWarning(edit(strings.Replace(merged, "[groups.bes]", "[groups.old]\nformer_names = ['bes']", 1)), "gives bes the name of the removed group old")
	})
}
