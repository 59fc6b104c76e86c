package lending

import (
	"net/http"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
)

func campaign(nodes int) api.ReturnRequest {
	return api.ReturnRequest{Group: "bes", From: epoch.Add(when.Day), Until: epoch.Add(9 * when.Day), Count: nodes}
}

func TestAReturnSaysAtOnceWhatStandsInItsWay(t *testing.T) {
	for name, test := range map[string]struct {
		minimumShare string
		nodes        int
		happens      func(*site)
		safeAfter    time.Duration
		warning      string
	}{
		"guests end in time": {"0", 0, func(s *site) { s.start(when.Day) }, when.Day, ""},
		"guests may outlast it": {"0", 2, func(s *site) { s.start(3 * when.Day) }, 3 * when.Day,
			"Guests that already run may outlast 2027-01-05 08:00:00 CST, and none is killed: the earliest safe time is 2027-01-07 08:00:00 CST."},
		"jobs with no limit": {"0", 2, func(s *site) { s.start(0) }, when.Day, "No end is known for 2 jobs of others with no limit on these nodes."},
		"too few nodes": {"20", 4, func(*site) {}, when.Day,
			"Only 3 nodes beyond the guarantee can be returned. The site's minimum share keeps 4 cores lent."},
		"stale data": {"0", 0, func(s *site) { s.snapshot.Stale = true }, when.Day, "What is known of the pool is stale, so other guests may be running."},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "ratio = 20", "ratio = 80", "minimum_share = 0", "minimum_share = "+test.minimumShare)
			test.happens(s)
			got := do(s, Book.PlanReturn, ann, campaign(test.nodes))
			s.equal([]any{epoch.Add(test.safeAfter), test.warning}, []any{got.SafeFrom, got.Warning})
			s.pass(time.Minute)
			s.equal([]api.PlannedReturn{got}, do(s, Book.Returns, jo, api.ReturnQuery{}))
			s.equal(0, len(s.told("may be late")))
		})
	}
}

func TestOwnersHearOnceOfAReturnThatSlips(t *testing.T) {
	s := newSite(t, "ratio = 20", "ratio = 80")
	do(s, Book.PlanReturn, ann, campaign(0))
	s.start(3 * when.Day)
	s.pass(time.Minute)
	s.equal(1, len(s.told("return 1 may be late")["ann@example.org"]))
}

func TestNodesIdleForAReturnAreNoEvidence(t *testing.T) {
	s := newSite(t)
	do(s, Book.PlanReturn, ann, campaign(0))
	s.queue("juno")
	for range 11 {
		s.pass(when.Day)
	}
	s.equal("groupshare reserve-end bes: return 1 ended", s.audit()[0])
	s.equal(0, len(do(s, Book.Returns, ann, api.ReturnQuery{Group: "bes"})))
	s.pass(when.Day)
	s.equal(1, len(s.open()))
}

func TestCancellingAReturn(t *testing.T) {
	s := newSite(t)
	do(s, Book.PlanReturn, ann, campaign(0))
	s.pass(2 * when.Day)
	s.equal(0, s.Cycle.Result.Usage["bes"].Shared)
	refused(s, Book.CancelReturn, jo, api.ReturnCancellation{ID: 1}, http.StatusForbidden, "only an owner of bes")
	do(s, Book.CancelReturn, ann, api.ReturnCancellation{ID: 1})
	refused(s, Book.CancelReturn, ann, api.ReturnCancellation{ID: 1}, http.StatusNotFound, "no planned return 1")
	s.pass(0)
	s.equal(4, s.Cycle.Result.Usage["bes"].Shared)
}

func TestARepeatedReturnIsPlannedOnce(t *testing.T) {
	s := newSite(t)
	today := api.ReturnRequest{Group: "bes", From: epoch.Add(-time.Hour), Until: epoch.Add(when.Day), Count: 1}
	s.equal("Its start, 2027-01-04 07:00:00 CST, has passed, so it begins now.", do(s, Book.PlanReturn, ann, today).Warning)
	do(s, Book.PlanReturn, ann, campaign(1))
	s.pass(time.Minute)
	for id, request := range map[uint64]api.ReturnRequest{1: today, 2: campaign(1)} {
		again := do(s, Book.PlanReturn, ann, request)
		s.equal([]any{id, "You had planned this already, so nothing was added."}, []any{again.ID, again.Warning})
	}
	s.equal(uint64(3), do(s, Book.PlanReturn, admin, campaign(1)).ID)
}

func TestAReturnSaysSoWhereLimitsAreNotEnforced(t *testing.T) {
	s := newSite(t, "[site]", "jobs.at_limit = 'warn'\n[site]")
	s.equal("This site lets jobs run past their limits, so guests may stay longer.", do(s, Book.PlanReturn, ann, campaign(0)).Warning)
}

func TestBadReturnsAreRefused(t *testing.T) {
	s := newSite(t)
	past := epoch.Add(-time.Hour)
	refused(s, Book.PlanReturn, ann, api.ReturnRequest{Group: "bes", Until: epoch.Add(time.Hour)}, http.StatusBadRequest, "both from and until")
	refused(s, Book.PlanReturn, ann, api.ReturnRequest{Group: "bes", From: past.Add(-time.Hour), Until: past}, http.StatusBadRequest, "is not after")
	refused(s, Book.PlanReturn, ann, api.ReturnRequest{Group: "bes", From: epoch.AddDate(-1, 1, 0), Until: epoch.AddDate(0, 2, 0)}, http.StatusBadRequest, "in the past")
	refused(s, Book.PlanReturn, ann, campaign(-1), http.StatusBadRequest, "cannot be -1")
	refused(s, Book.PlanReturn, jo, api.ReturnRequest{Group: "juno", From: epoch, Until: epoch.Add(time.Hour)}, http.StatusConflict, "owns no nodes")
	s.must(s.update(func(b Book) error {
		for i := range mostReturns {
			_, err := b.PlanReturn(ann, campaign(2+i))
			s.must(err)
		}
		return nil
	}))
	refused(s, Book.PlanReturn, ann, campaign(1), http.StatusConflict, "which is the limit")
}
