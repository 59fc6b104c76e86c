package jobsite

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"groupshare/conf"
	"groupshare/internal/pool"
)

func testSite(t testing.TB, nodes []pool.Node) *Site {
	config, err := conf.Parse("test.toml", []byte(`
		[[jobs.rules]]
		accounts = ["pilot*"]
		[groups.bes]
		nodes = ["a", "b"]
		default_tier = "long"
		[groups.cms]
		limits = {veryshort = "1h"}`))
	if err != nil {
		t.Fatal(err)
	}
	return New(config, conf.SiteFacts{
		Members:       map[string][]string{"bes": {"ann@example.org", "cy"}, "cms": {"bob", "ann", "cy"}},
		DefaultGroups: map[string]string{"ann": "cms", "ann@example.org": "bes", "bob": "cms", "cy": "cms"},
		Reserves:      map[string]bool{"bes": true},
	}, nodes)
}

func TestTheFileDoesNotChangeWithWhatRuns(t *testing.T) {
	small, large := pool.Resources{CPUs: 4, MemoryMB: 8000}, pool.Resources{CPUs: 8, MemoryMB: 8000}
	nodes := []pool.Node{{Name: "a", Owner: "bes", Widest: small}, {Name: "b", Owner: "bes", Widest: small}, {Name: "c", Widest: large}}
	before := testSite(t, nodes).Encode()
	nodes[0].Free, nodes[0].Heard, nodes[1].Trouble = small, time.Now(), pool.Gone
	slices.Reverse(nodes)
	if after := testSite(t, nodes).Encode(); !bytes.Equal(before, after) {
		t.Errorf("%s became %s", before, after)
	}
	read, err := decode(before)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]Shape{{Widest: small, Owners: "bes"}, {Widest: large}}, read.Shapes); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]string{"short": "veryshort", "mid": "short", "long": "long"}, read.HepWalltimes); diff != "" {
		t.Error(diff)
	}
}

func TestResolve(t *testing.T) {
	site := testSite(t, nil)
	for name, c := range map[string]struct {
		user      string
		ask, want pool.Job
	}{
		"the first group, and its default":     {"ann", pool.Job{}, pool.Job{Group: "bes", Tier: "long"}},
		"a default that is not the first":      {"cy", pool.Job{Tier: "veryshort"}, pool.Job{Group: "cms", Tier: "veryshort", Limit: time.Hour}},
		"the group's own limit":                {"bob", pool.Job{Tier: "VeryShort"}, pool.Job{Group: "cms", Tier: "veryshort", Limit: time.Hour}},
		"a duration at the limit fits":         {"bob", pool.Job{Limit: time.Hour}, pool.Job{Group: "cms", Tier: "veryshort", Limit: time.Hour}},
		"a second more needs the next tier":    {"bob", pool.Job{Limit: 3601 * time.Second}, pool.Job{Group: "cms", Tier: "short", Limit: 3601 * time.Second}},
		"no default, so no limit":              {"bob", pool.Job{}, pool.Job{Group: "cms", Tier: "short", Undeclared: true}},
		"a user in no group passes":            {"zed", pool.Job{}, pool.Job{}},
		"a pilot is left to the schedd's rule": {"pilot7", pool.Job{Group: "cms"}, pool.Job{}},
	} {
		if got, err := site.Resolve(c.user, c.ask); err != nil || got != c.want {
			t.Errorf("%s: %+v, %v; want %+v", name, got, err, c.want)
		}
	}
	site.Enforce = true
	if _, err := site.Resolve("zed", pool.Job{}); err == nil {
		t.Error("a user in no group passes although the site enforces")
	}
}

func TestAGroupCountsAsTheSitesAccountingGroup(t *testing.T) {
	config, err := conf.Parse("test.toml", []byte(`
		groups.bes = {}
		groups.cms = {accounting_groups = ["old_cms", "group_cms"]}
		groups.juno = {accounting_groups = ["neutrino"]}
		groups.theory = {}`))
	if err != nil {
		t.Fatal(err)
	}
	site := New(config, conf.SiteFacts{NegotiatorGroups: []string{"BES", "group_cms"}}, nil)
	for _, c := range []struct{ group, present, want string }{
		{"bes", "", "BES"}, {"CMS", "", "group_cms"}, {"juno", "", "neutrino"}, {"theory", "", ""}, {"", "", ""},
		{"bes", "bes.prod", ""}, {"bes", "physics", ""}, {"bes", "nice-user", ""}, {"bes", "group_cms.mc", "BES"},
	} {
		if got := site.AccountFor(c.group, c.present); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestTooLargeSpeaksExactlyWhenNoNodeFits(t *testing.T) {
	size := rapid.Custom(func(t *rapid.T) pool.Resources {
		n := rapid.IntRange(0, 3)
		return pool.Resources{CPUs: n.Draw(t, "cpus"), MemoryMB: n.Draw(t, "mb"), GPUs: n.Draw(t, "gpus")}
	})
	rapid.Check(t, func(t *rapid.T) {
		need, sizes := size.Draw(t, "need"), rapid.SliceOfN(size, 0, 4).Draw(t, "sizes")
		fits := slices.ContainsFunc(sizes, func(r pool.Resources) bool { return r.Covers(need) })
		if said := TooLarge(need, sizes, "node"); (said == "") != fits {
			t.Fatalf("it says %q", said)
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add(testSite(f, []pool.Node{{Widest: pool.Resources{CPUs: 1}}}).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		site, err := decode(data)
		if err != nil {
			return
		}
		job, err := site.Resolve("ann", pool.Job{Size: pool.Resources{CPUs: 1, MemoryMB: 1}})
		if err == nil && job.Group != "" && !slices.Contains(site.Tiers, job.Tier) {
			t.Errorf("the job is %+v", job)
		}
		for _, class := range site.Classes {
			class.Price(pool.Resources{CPUs: 1, MemoryMB: 1, GPUs: 1})
		}
	})
}
