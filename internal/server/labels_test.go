package server

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"testing"

	"groupshare/conf"
	"groupshare/internal/api"
)

var labelledConfig = `site.owner_attribute = "Experiment"` + edited(`nodes = ["bes[1-3]"]`, `node_labels = ["BESIII"]`, `nodes = ["cms1"]`, `nodes = ["cms1"]`+"\n"+`node_labels = ["cms"]`)

// showLabels makes the fixture's nodes show these labels, until the server starts again.
func (f *fixture) showLabels(labels map[string]string) {
	f.groups.Labels = func(context.Context, string) (map[string]string, error) { return maps.Clone(labels), nil }
	f.groups.ReadLabels(f.t.Context())
}

func (f *fixture) owners() string {
	var owners []string
	for _, node := range f.step(0).Snapshot.Nodes {
		owners = append(owners, node.Name+"="+node.Owner)
	}
	return strings.Join(owners, " ")
}

func TestANodeKeepsTheOwnerOfItsFirstLabelUntilAnAdminSaysOtherwise(t *testing.T) {
	f := newFixture(t, coreConfig)
	const asNamed = "bes1=bes bes2=bes bes3=bes cms1=cms"
	f.equal(asNamed, f.owners())

	// The switch from names to labels leaves no node without an owner, and a name wins over a label.
	f.showLabels(map[string]string{"bes1": "besiii", "bes2": "BESIII", "bes3": "besiii", "cms1": "besiii"})
	f.Reload(func() (*conf.Config, error) { return conf.Parse("test.toml", []byte(labelledConfig)) })
	f.equal([]any{asNamed, []string(nil)}, []any{f.owners(), f.step(0).Warnings})

	f.start(labelledConfig, false)
	f.equal(asNamed, f.owners())
	f.showLabels(map[string]string{"bes1": "it's\n", "bes2": "cms", "bes3": "spare"})
	f.equal(asNamed, f.owners())
	f.wantWarning(f.step(0), "bes2: the new label cms would change the owner from bes to cms. If that is right, run `groupshare confirm-owner cms 'bes2'`")
	f.equal([]api.OwnerClaim{{Nodes: "bes2", Label: "cms", From: "bes", To: "cms"}, {Nodes: "bes3", Label: "spare", From: "bes"}}, f.groups.Claims())

	stop := f.keepCyclingUntilStopped()
	for in, status := range map[*api.OwnerConfirmation]int{
		{Label: "cms", Nodes: []string{"bes3"}}: http.StatusBadRequest, {Label: "cms"}: http.StatusBadRequest, {Label: "besiii", Nodes: []string{"cms1"}}: http.StatusConflict,
	} {
		_, err := api.ConfirmOwner.Call(t.Context(), f.asAdmin(), *in)
		f.equal(status, api.StatusOf(err))
	}
	ask(f, api.ConfirmOwner, api.OwnerConfirmation{Label: "CMS", Nodes: []string{"bes*"}, Why: "sold"})
	ask(f, api.ConfirmOwner, api.OwnerConfirmation{Label: "spare", Nodes: []string{"bes3"}})
	stop()
	f.equal([]any{"bes1=bes bes2=cms bes3= cms1=cms", []api.OwnerClaim(nil)}, []any{f.owners(), f.groups.Claims()})
	f.wantAudit("the label CMS of bes2")

	// Going by way of no owner is no way round the admin.
	f.showLabels(map[string]string{"bes3": "cms"})
	f.equal([]api.OwnerClaim{{Nodes: "bes3", Label: "cms", To: "cms"}}, f.groups.Claims())
}

func TestAPreviewSaysWhatAReloadWouldDoAndKeepsNothing(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.step(0)
	preview := func(text string) (lines []string) {
		for _, c := range ask(f, api.PreviewConfig, api.ConfigText{Text: text}) {
			lines = append(lines, c.Kind+" "+c.Name+": "+c.Change)
		}
		return lines
	}
	before := []any{f.modes(), f.send(f.LocalToken(), "GET /audit", "")}
	f.equal([]string(nil), preview("# A comment\n"+coreConfig))
	f.equal([]string{
		"setting groups.bes.members: gains bob; loses ann",
		"setting groups.bes.ratio: from 67 to 0",
		"nodes bes[2-3]: from (bes's cpu node, lending 4 cores) to (bes's cpu node, lending 0 cores)",
	}, preview(edited(`"ann"`, `"bob"`, "67", "0")))

	cutOff, _, _ := strings.Cut("site.enforce = true\nserver.store = '/elsewhere'"+coreConfig, "[groups.cms]")
	said := strings.Join(preview(cutOff), "\n")
	for _, want := range []string{
		"need a restart", "would wait for `groupshare confirm-config", "condor-config execute: generate", "group cms: is removed",
		"setting site.enforce: from false to true", "nodes cms1: from (cms's cpu node, lending 0 cores) to (no owner)",
	} {
		if !strings.Contains(said, want) {
			t.Errorf("the preview lacks %q:\n%s", want, said)
		}
	}
	f.equal([]string(nil), f.step(0).Warnings)
	f.equal(before, []any{f.modes(), f.send(f.LocalToken(), "GET /audit", "")})
}
