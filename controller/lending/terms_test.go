package lending

import (
	"net/http"
	"testing"
	"time"

	"groupshare/controller/plan"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
)

func TestTheStartingRatioAppliesOnce(t *testing.T) {
	s := newSite(t)
	s.configure("ratio = 20", "ratio = 60")
	s.pass(time.Minute)
	s.equal(20, s.Cycle.Terms["bes"].Ratio)
}

func TestTermsReachThePlanAndTheLog(t *testing.T) {
	s := newSite(t, "[site]", "recall.caution = 30\n[site]")
	for range 2 {
		do(s, Book.SetRatio, ann, api.RatioRequest{Group: "bes", Ratio: new(60)})
		do(s, Book.SetFiller, ann, api.FillerRequest{Group: "bes", Filler: new(true)})
		do(s, Book.SetCaution, admin, api.CautionRequest{Group: "bes", Caution: new(0)})
	}
	s.pass(0)
	s.equal(map[string]plan.Terms{"bes": {Ratio: 60, Filler: true}, "juno": {Ratio: s.Config.Groups["juno"].Ratio, Caution: 30}}, s.Cycle.Terms)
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
	do(s, Book.RevokeStanding, ann, api.Revocation{Group: "bes"})
	s.pass(0)
	s.pass(3 * when.Day)
	s.equal([]int{60, 80}, []int{s.terms().Ratio, s.open()[0].To})
}

func TestSettingTheSameRatioKeepsItsEnd(t *testing.T) {
	s := newAskedSite(t)
	until := s.Now.Add(when.Day)
	do(s, Book.Approve, ann, api.ProposalApproval{ID: 1, Approval: api.Approval{Until: until}})
	same := api.RatioRequest{Group: "bes", Ratio: new(80)}
	got := do(s, Book.SetRatio, ann, same)
	s.equal([]any{until, "It still returns to 20% at 2027-01-08 08:00:00 CST, unless you make it permanent."}, []any{got.Until, got.Warning})

	same.Permanent = true
	s.equal("It no longer returns to 20% at 2027-01-08 08:00:00 CST.", do(s, Book.SetRatio, ann, same).Warning)
	s.pass(2 * when.Day)
	s.equal(80, s.terms().Ratio)
}

func TestABandMovesTheRatioIntoIt(t *testing.T) {
	band := func(low, high int) api.StandingRequest {
		return api.StandingRequest{Group: "bes", Min: &low, Max: &high}
	}
	s := newAskedSite(t)
	s.equal("The ratio of 20% lay outside the band, and is now 40%.", do(s, Book.SetStanding, ann, band(40, 60)).Warning)
	s.equal(0, len(s.open()))
	s.equal("", do(s, Book.SetStanding, ann, band(0, 100)).Warning)
	do(s, Book.SetStanding, ann, band(0, 10))
	s.equal("ann auto bes: standing approval for ratios from 0% to 10%, and so the ratio from 40% to 10%", s.audit()[0])
	s.pass(0)
	s.equal(2, s.Cycle.Result.Usage["bes"].Shared)

	s = newAskedSite(t)
	until := s.Now.Add(when.Day)
	do(s, Book.Approve, ann, api.ProposalApproval{ID: 1, Approval: api.Approval{Until: until}})
	got := do(s, Book.SetStanding, ann, band(40, 60))
	s.equal([]any{60, until, 40}, []any{got.Ratio, got.Until, *got.Fallback})
}

func TestTermsThatCannotTakeEffectSaySo(t *testing.T) {
	s := newSite(t, "minimum_share = 0", "minimum_share = 20")
	const above, below = "The guarantee of bes leaves 80% to lend, and no more is lent.", "The site's minimum share of 20% is lent all the same."
	for ratio, want := range map[int]string{90: above, 80: "", 10: below} {
		s.equal(want, do(s, Book.SetRatio, ann, api.RatioRequest{Group: "bes", Ratio: &ratio}).Warning)
	}
	do(s, Book.SetRatio, ann, api.RatioRequest{Group: "bes", Ratio: new(90)})
	s.equal(above, do(s, Book.SetStanding, ann, api.StandingRequest{Group: "bes", Min: new(85), Max: new(95)}).Warning)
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
	got := s.Cycle.Terms["bes3"]
	s.equal([]any{80, true, 1}, []any{got.Ratio, got.Filler, len(got.Returns)})
}

func TestAMergedGroupTakesTheOthersTerms(t *testing.T) {
	s := newAskedSite(t)
	do(s, Book.SetRatio, jo, api.RatioRequest{Group: "juno", Ratio: new(33)})
	s.must(s.update(func(b Book) error { return b.Rename("bes", "juno") }))
	s.equal(33, do(s, Book.Terms, jo, api.TermsGroup{Group: "juno"}).Ratio)
	refused(s, Book.Approve, jo, yes, http.StatusConflict, "bes has joined juno")
}
