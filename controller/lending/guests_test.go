package lending

import (
	"net/http"
	"testing"
	"time"

	"groupshare/controller/plan"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
)

const withCMS = "[groups.cms]\n[groups.old]\nretired = true\n[groups.juno]"

func TestTermsForGuestsReachThePlanAndTheLog(t *testing.T) {
	s := newSite(t, "[groups.juno]", withCMS)
	planned := func() plan.Terms {
		s.pass(0)
		return s.Cycle.Terms["bes"]
	}
	want := planned()
	do(s, Book.SetGuests, ann, api.GuestsRequest{Group: "bes", Preemptible: new(true)})
	want.Preemptible, want.ReclaimAfter = true, time.Hour
	s.equal(want, planned())
	for range 2 {
		do(s, Book.SetGuests, ann, api.GuestsRequest{Group: "bes", ReclaimAfter: "Never", Partners: &[]string{"JUNO", "cms", "juno"}, LongestGuest: "12 hours"})
	}
	want.ReclaimAfter, want.Partners, want.LongestGuest = plan.Never, []string{"cms", "juno"}, 12*time.Hour
	s.equal(want, planned())
	s.equal([]string{
		"ann terms bes: reclaim after from 1h to never; partners from all to cms,juno; longest guest from any to 12h",
		"ann terms bes: preemptible guests from off to on",
	}, s.audit()[:2])
	s.equal(1, len(s.told("partners from all")["bo@example.org"]))

	t.Log("partners follow a renaming, and one that is gone opens the nodes to nobody")
	s.configure("[groups.juno]", "[groups.dyb]\nformer_names = ['juno']")
	s.equal([]string{"cms", "dyb"}, planned().Partners)

	do(s, Book.SetGuests, ann, api.GuestsRequest{Group: "bes", ReclaimAfter: "0", Partners: &[]string{}, LongestGuest: "any"})
	want.ReclaimAfter, want.Partners, want.LongestGuest = 0, nil, 0
	s.equal(want, planned())
}

func TestBadTermsForGuestsAreRefused(t *testing.T) {
	s := newSite(t, "[groups.juno]", withCMS)
	for says, in := range map[string]api.GuestsRequest{
		"give one or more":                    {},
		"the groups are bes, cms, juno, old":  {Preemptible: new(true), Partners: &[]string{"cms", "lhcb"}},
		"no partnership with itself":          {Partners: &[]string{"bes"}},
		"old is retired":                      {Partners: &[]string{"old"}},
		`reclaim after: "-1h" is not a span`:  {ReclaimAfter: "-1h"},
		"longest guest: no guest is that":     {LongestGuest: "0"},
		"is not a whole number of seconds":    {LongestGuest: "500ms"},
		`longest guest: "never" is not a spa`: {LongestGuest: "never"},
	} {
		in.Group = "bes"
		refused(s, Book.SetGuests, ann, in, http.StatusBadRequest, says)
	}
	refused(s, Book.SetGuests, admin, api.GuestsRequest{Group: "lhcb", Preemptible: new(true)}, http.StatusNotFound, "the groups are bes, cms")
}

func TestOnlyPartnersWaitingCountsAsDemand(t *testing.T) {
	s := newSite(t, "[groups.juno]", withCMS)
	do(s, Book.SetGuests, ann, api.GuestsRequest{Group: "bes", Partners: &[]string{"cms"}, LongestGuest: "1d", Preemptible: new(true)})
	s.queue("juno")
	s.pass(7 * when.Day)
	s.equal(0, len(s.open()))
	s.queue("cms")
	s.pass(3 * when.Day)
	p := s.open()[0]
	s.equal([]any{int64(86400), 0.0}, []any{p.ReturnSeconds, p.Evidence.PreemptibleCoreHours})
}

func TestAReturnOfSomeCores(t *testing.T) {
	s := newSite(t, "ratio = 20", "ratio = 80")
	request := api.ReturnRequest{Group: "bes", From: s.Now, Until: s.Now.Add(when.Day), Cores: 6}
	s.equal(2, len(do(s, Book.PlanReturn, ann, request).Nodes))
	s.pass(0)
	s.equal([]int{6, 10}, []int{s.Cycle.Result.Usage["bes"].Returned, s.Cycle.Result.Usage["bes"].Shared})
	request.Cores = 17
	s.equal("Only 16 cores beyond the guarantee can be returned.", do(s, Book.PlanReturn, ann, request).Warning)
	request.Count = 1
	refused(s, Book.PlanReturn, ann, request, http.StatusBadRequest, "not both")
}

func TestAPreviewSaysWhichCoresChangeAndWhenTheyAreBack(t *testing.T) {
	s := newSite(t, "ratio = 20", "ratio = 80")
	s.start(2 * when.Day)
	offer := func(cores int, within time.Duration) api.Offer {
		return api.Offer{SharedCores: cores, BackWithinSeconds: int64(within / time.Second)}
	}
	// Each lent node has one guest, which the split node goes on admitting.
	got := do(s, Book.try, ann, api.TermsChange{Group: "bes", Ratio: &api.RatioRequest{Ratio: new(50)}})
	s.equal(api.Preview{SharedBefore: 16, SharedAfter: 10, Changes: []api.NodesChange{
		{Nodes: []string{"bes2"}, Cores: 4, Before: offer(4, 3*when.Day), GuestsGoneBy: epoch.Add(2 * when.Day)},
		{Nodes: []string{"bes3"}, Cores: 4, Before: offer(4, 3*when.Day), After: offer(2, 3*when.Day)},
	}}, got)

	s.pass(0)
	got = do(s, Book.try, ann, api.TermsChange{Group: "bes", Guests: &api.GuestsRequest{LongestGuest: "12h"}})
	s.equal(api.NodesChange{
		Nodes: []string{"bes4", "bes5"}, Cores: 4, Before: offer(4, 3*when.Day), After: offer(4, 12*time.Hour), GuestsGoneBy: epoch.Add(2 * when.Day),
	}, got.Changes[1])
}

func TestOwnersAreToldOnceIfTheirRatioLendsMoreThanWholeNodesDid(t *testing.T) {
	for ratio, want := range map[string]int{"40": 0, "50": 1} {
		s := newSite(t, "ratio = 20", "ratio = "+ratio)
		s.must(s.update(func(b Book) error { return wholeNodeRatios.Put(b.Tx, "bes", true) }))
		// They are told before their nodes are upgraded.
		for i := range s.snapshot.Nodes {
			s.snapshot.Nodes[i].Older = true
		}
		for range 2 {
			s.pass(time.Minute)
			s.must(s.update(Book.tellOfSplitNodes))
		}
		s.equal([]int{want, want}, []int{len(s.told("")["ann@example.org"]), len(s.told("now lends 10 cores in place of 8")["bo@example.org"])})
	}
}
