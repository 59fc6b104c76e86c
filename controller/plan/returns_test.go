package plan

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestPlannedReturn(t *testing.T) {
	s := flooded(t)
	from := s.now.Add(day)
	s.agree("bes", func(terms *Terms) {
		terms.Filler, terms.Returns = true, []Return{{ID: "r", From: from, Until: from.Add(day), Nodes: 2}}
	})
	s.plan().expectAdmits(job("juno", "short", 1), "n n y n")
	s.expectAdmits(job("juno", "veryshort", 1), "y y y y")
	want := map[string]Outlook{"r": {Nodes: []string{"bes2", "bes4"}, FreeAt: epoch.Add(3 * day)}}
	if diff := cmp.Diff(want, s.result.Returns); diff != "" {
		t.Error(diff)
	}

	s.empty("bes3")
	s.after(22*time.Hour).plan().expectAdmits(job("juno", "veryshort", 1), "n n y n")
	s.after(2 * time.Hour).plan().expectRoles("guaranteed returned lent returned")
	s.expectAdmits(job("bes", "long", 1), "y y n y")
	s.after(day).plan().expectAdmits(job("juno", "short", 1), "n y y y")
}

func TestOverlappingReturnsAddUpAndSpareTheMinimumShare(t *testing.T) {
	s := newSite(t, "guarantee = 1").with("bes[1-5]")
	s.Config.Site.MinimumShare = 20
	returns := []Return{{ID: "a", From: s.now, Until: s.now.Add(day), Nodes: 1}, {ID: "b", From: s.now, Until: s.now.Add(day), Nodes: 1}}
	s.Terms["bes"] = Terms{Ratio: 100, Returns: returns}
	s.plan().expectRoles("guaranteed returned returned lent minimum-share")
	returns[1].Nodes = 0
	s.plan().expectRoles("guaranteed returned returned returned minimum-share")
}

func TestAReturnOfSomeCores(t *testing.T) {
	s := newSite(t, "guarantee = 0").add("bes1", cores(10), "cpu")
	from := s.now.Add(day)
	s.Terms["bes"] = Terms{Ratio: 80, Returns: []Return{{ID: "r", From: from, Until: from.Add(day), Cores: 5}}}
	s.plan().expectStarts(job("juno", "veryshort", 1), "8")
	s.expectStarts(job("juno", "short", 1), "3")
	s.after(day).plan().expectCores("k2p5l3")
}

func TestAReturnReclaimsWithNoWorkWaiting(t *testing.T) {
	s := newSite(t, "guarantee = 0").with("bes1")
	from := s.now.Add(day)
	s.Terms["bes"] = Terms{Ratio: 100, Preemptible: true, Returns: []Return{{ID: "r", From: from, Until: from.Add(day)}}}
	s.plan().run(preemptible(job("juno", "short", 1)), "bes1")
	s.run(job("juno", "short", 1), "bes1")
	s.plan().expectEvicted("-")
	s.after(day).plan().expectEvicted("1")
	s.expectAdmits(preemptible(job("juno", "short", 1)), "n")
}
