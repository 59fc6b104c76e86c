package lending

import (
	"net/http"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/plan"
	"groupshare/internal/when"
)

func TestTheStartingRatioAppliesOnce(t *testing.T) {
	s := newSite(t)
	s.configure("ratio = 20", "ratio = 60")
	s.pass(time.Minute)
	s.equal(20, s.Pool.Policy.Terms["bes"].Ratio)
}

func TestTermsReachThePlanAndTheLog(t *testing.T) {
	s := newSite(t, "[site]", "recall.caution = 30\n[site]")
	for range 2 {
		do(s, Book.SetRatio, ann, api.RatioRequest{Group: "bes", Ratio: new(60)})
		do(s, Book.SetFiller, ann, api.FillerRequest{Group: "bes", Filler: new(true)})
		do(s, Book.SetCaution, admin, api.CautionRequest{Group: "bes", Caution: new(0)})
	}
	s.pass(0)
	s.equal(map[string]plan.Terms{"bes": {Ratio: 60, Filler: true}, "juno": {Ratio: s.Config.Groups["juno"].Ratio, Caution: 30}}, s.Pool.Policy.Terms)
	do(s, Book.SetCaution, ann, api.CautionRequest{Group: "bes"})
	s.equal([]string{
		"ann caution bes: caution from 0 to 30, the site's default",
		"root caution bes: caution from 30 to 0 (admin override)",
		"ann filler bes: filler on",
		"ann ratio bes: ratio from 20% to 60%",
	}, s.audit()[:4])
}

func TestBadTermsAreRefused(t *testing.T) {
	s := newSite(t)
	refused(s, Book.SetRatio, ann, api.RatioRequest{Group: "bes"}, http.StatusBadRequest, "ratio is missing")
	refused(s, Book.SetRatio, ann, api.RatioRequest{Group: "bes", Ratio: new(-1)}, http.StatusBadRequest, "from 0 to 100, not -1")
	refused(s, Book.SetRatio, admin, api.RatioRequest{Group: "lhcb", Ratio: new(1)}, http.StatusNotFound, `no group "lhcb"`)
	refused(s, Book.SetStanding, ann, api.StandingRequest{Group: "bes", Min: new(9)}, http.StatusBadRequest, "max is missing")
	refused(s, Book.SetStanding, ann, api.StandingRequest{Group: "bes", Min: new(9), Max: new(8)}, http.StatusBadRequest, "above max")
	refused(s, Book.SetFiller, ann, api.FillerRequest{Group: "bes"}, http.StatusBadRequest, "filler is missing")
	refused(s, Book.SetCaution, ann, api.CautionRequest{Group: "bes", Caution: new(101)}, http.StatusBadRequest, "not 101")
}

func TestStandingApprovalTunesUntilRevoked(t *testing.T) {
	s := newSite(t)
	do(s, Book.SetStanding, ann, api.StandingRequest{Group: "bes", Min: new(20), Max: new(60)})
	s.queue("juno")
	s.pass(12 * time.Hour)
	s.equal(1, len(s.told("ratio from 20% to 60% under the standing approval")["bo@example.org"]))

	do(s, Book.SetStanding, ann, api.StandingRequest{Group: "bes", Min: new(20), Max: new(90)})
	do(s, Book.RevokeStanding, ann, api.TermsGroup{Group: "bes"})
	s.pass(0)
	s.pass(3 * when.Day)
	s.equal([]int{60, 80}, []int{s.terms().Ratio, s.open()[0].To})
}

func TestRenamingKeepsEverything(t *testing.T) {
	s := newAskedSite(t)
	do(s, Book.SetFiller, ann, api.FillerRequest{Group: "bes", Filler: new(true)})
	do(s, Book.PlanReturn, ann, api.ReturnRequest{Group: "bes", From: s.Now.Add(when.Day), Until: s.Now.Add(2 * when.Day)})
	s.configure("[groups.bes]", "[groups.bes3]\nformer_names = ['bes']", "ratio = 20", "")
	for i := range s.snapshot.Nodes {
		s.snapshot.Nodes[i].Owner = "bes3"
	}
	for range 2 {
		s.must(s.update(func(b Book) error { return b.Rename("bes", "bes3") }))
	}
	s.equal("bes3", do(s, Book.ApproveByLink, jo, api.LinkApproval{Secret: s.secret("ann@example.org")}).Group)
	s.pass(0)
	got := s.Pool.Policy.Terms["bes3"]
	s.equal([]any{80, true, 1}, []any{got.Ratio, got.Filler, len(got.Returns)})
}

func TestAMergedGroupTakesTheOthersTerms(t *testing.T) {
	s := newAskedSite(t)
	do(s, Book.SetRatio, jo, api.RatioRequest{Group: "juno", Ratio: new(33)})
	s.must(s.update(func(b Book) error { return b.Rename("bes", "juno") }))
	s.equal(33, do(s, Book.Terms, jo, api.TermsGroup{Group: "juno"}).Ratio)
	refused(s, Book.Approve, jo, yes, http.StatusConflict, "bes has joined juno")
}
