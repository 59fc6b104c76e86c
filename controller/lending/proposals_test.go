package lending

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
)

func approval(ratio int) api.ProposalApproval {
	return api.ProposalApproval{ID: 1, Approval: api.Approval{Ratio: &ratio}}
}

var (
	yes = api.ProposalApproval{ID: 1}
	no  = api.ProposalRejection{ID: 1, Why: "a campaign is near"}
)

func TestAProposalHasItsEvidence(t *testing.T) {
	s := newAskedSite(t)
	s.pass(when.Day)
	made := epoch.Add(3 * when.Day)
	open := s.open()
	open[0].Reason = ""
	// Three nodes of four cores were spare for 72 hours.
	s.equal([]api.Proposal{{
		ID: 1, Group: "bes", State: api.ProposalOpen, From: 20, To: 80, Made: made, Expires: made.Add(7 * when.Day),
		Nodes: []string{"bes2", "bes3", "bes4"}, Cores: 12, ReturnSeconds: 3 * 86400,
		Evidence: api.Evidence{
			From: epoch, Until: made, IdleCoreHours: 864, WantedCoreHours: 864, Waited: []api.Wait{{Group: "juno", CoreHours: 7200}},
			PreemptibleCoreHours: 16 * 72, // with the guaranteed node
		},
	}}, open)
	s.equal([]string{`In the last 3d, 864 core-hours stood idle on the cores that bes reserves
beyond its guarantee, and others were waiting for 864 of them. Who waited,
in core-hours: juno 7200. At 80% it lends 12 more cores (on bes[2-4]). When
bes has jobs waiting they are recalled, and are free of guests within 3d at
most. Preemptible guests, which are evicted when its own jobs wait, could
have used up to 1152 core-hours of all its idle reserved cores, the
guarantee included. ` + "`groupshare terms bes --preemptible on`" + ` allows them.

Approve or reject it here. The link is yours alone and works once:

    https://batch.example.org/share/decide/` + s.secret("ann@example.org") + `

Or from a terminal:

    groupshare approve 1 [--ratio PERCENT] [--until DATE]
    groupshare reject 1 --why TEXT

Nothing changes without a yes. The proposal expires at 2027-01-14 08:00:00 CST.
`}, s.told("bes: lend 80% in place of 20%?")["ann@example.org"])
	if told := s.told(""); len(told) != 3 || strings.Contains(told["webhook"][0], "/decide/") || s.secret("ann@example.org") == s.secret("bo@example.org") {
		t.Errorf("want a link of its own for each owner, and none for the webhook: %q", told)
	}
	s.equal(20, s.terms().Ratio)
}

func TestAGroupThatKeepsRecallingIsOfferedLess(t *testing.T) {
	s := newSite(t, "ratio = 20", "ratio = 80")
	s.queue("bes")
	s.pass(7 * when.Day)
	s.equal("In the last 7d, bes kept recalling its cores, for 2688 core-hours, and its jobs waited 16800 core-hours. "+
		"At 40% it keeps 8 more cores (on bes[2-3]) reserved, where a recall can take up to 3d.", s.open()[0].Reason)
}

func TestLessThanANodeIsProposed(t *testing.T) {
	s := newSite(t)
	// Three spare cores are 15% of the group's, but no node.
	for i := range s.snapshot.Nodes {
		s.snapshot.Nodes[i].Free.CPUs = min(i, 1)
	}
	s.queue("juno")
	s.pass(7 * when.Day)
	s.equal(35, s.open()[0].To)
}

func TestOnlyOwnersDecide(t *testing.T) {
	s := newAskedSite(t)
	refused(s, Book.Approve, jo, yes, http.StatusForbidden, "only an owner of bes")
	refused(s, Book.Reject, jo, no, http.StatusForbidden, "only an owner of bes")
	refused(s, Book.Approve, ann, api.ProposalApproval{ID: 2}, http.StatusNotFound, "no proposal 2")
	refused(s, Book.Reject, ann, api.ProposalRejection{ID: 1, Why: " "}, http.StatusBadRequest, "needs a reason")
	refused(s, Book.Reject, ann, api.ProposalRejection{ID: 1, Why: strings.Repeat("x", 2001)}, http.StatusBadRequest, "limit of 2000")

	s.equal(&api.Decision{Time: s.Now, Who: "root", Override: true, Ratio: 60}, do(s, Book.Approve, admin, approval(60)).Decision)
	s.equal("root approve bes: proposal 1 approved, ratio from 20% to 60% (admin override)", s.audit()[0])
	if told := s.told("approved")["ann@example.org"]; len(told) != 1 || !strings.Contains(told[0], "root, an admin, in the owners' place") {
		t.Errorf("the owner was told %q", told)
	}
}

func TestDecisionsAtOnceHaveOneWinner(t *testing.T) {
	s := newAskedSite(t)
	secret, events := s.secret("bo@example.org"), len(s.audit())
	var faults [3]error
	var deciding sync.WaitGroup
	deciding.Go(func() { _, faults[0] = try(s, Book.Approve, ann, yes) })
	deciding.Go(func() { _, faults[1] = try(s, Book.Reject, admin, no) })
	deciding.Go(func() {
		_, faults[2] = try(s, Book.ApproveByLink, api.Caller{}, api.LinkApproval{Secret: secret, Approval: approval(40).Approval})
	})
	deciding.Wait()

	p, winners := do(s, Book.Proposal, ann, api.Numbered{ID: 1}), 0
	for i, fault := range faults {
		if fault == nil {
			winners++
			s.equal([]int{80, 20, 40}[i], s.terms().Ratio)
		} else if !strings.Contains(fault.Error(), "proposal 1 was already "+string(p.State)+" by "+p.Decision.Who) {
			t.Errorf("a loser was told: %v", fault)
		}
	}
	s.equal([]int{1, 1}, []int{winners, len(s.audit()) - events})
}

func TestAnApprovalIsCheckedAgain(t *testing.T) {
	s := newAskedSite(t)
	refused(s, Book.Approve, ann, approval(101), http.StatusBadRequest, "from 0 to 100")
	refused(s, Book.Approve, ann, api.ProposalApproval{ID: 1, Approval: api.Approval{Until: s.Now}}, http.StatusBadRequest, "in the past")
	s.configure("guarantee = 1", "guarantee = 3")
	refused(s, Book.Approve, ann, yes, http.StatusConflict, "now leaves 40% to lend")
	s.configure("minimum_share = 0", "minimum_share = 50")
	refused(s, Book.Approve, ann, approval(40), http.StatusConflict, "minimum share is now 50%")
	s.configure(`nodes = ["bes*"]`, "", "guarantee = 1", "")
	refused(s, Book.Approve, ann, yes, http.StatusConflict, "no longer owns any nodes")
	s.configure(`nodes = ["bes*"]`, "retired = true", "guarantee = 1", "")
	refused(s, Book.Approve, ann, yes, http.StatusConflict, "retired")
	s.pass(0)
	s.equal("groupshare withdraw bes: proposal 1 withdrawn", s.audit()[0])
}

func TestTheOldRatioReturns(t *testing.T) {
	s := newAskedSite(t)
	until := s.Now.Add(when.Day)
	do(s, Book.Approve, ann, api.ProposalApproval{ID: 1, Approval: api.Approval{Until: until}})
	s.must(s.update(func(b Book) error {
		next, err := b.nextDeadline()
		s.equal(until, next)
		return err
	}))
	s.pass(when.Day - time.Second)
	s.equal(api.Terms{
		Group: "bes", Ratio: 80, Ceiling: 80, Until: until, Fallback: new(20), Caution: s.Config.Recall.Caution, LastProposal: 1,
		Classes: []api.ClassTerms{{Class: "cpu", Ratio: 80, Ceiling: 80}}, ReclaimAfter: "1h", Partners: []string{}, LongestGuest: "any",
	}, s.terms())
	s.equal(16, s.Cycle.Result.Usage["bes"].Shared)
	s.pass(time.Second)
	s.pass(time.Second)
	s.equal(4, s.Cycle.Result.Usage["bes"].Shared)
	s.equal(1, len(s.told("ratio from 80% to 20%")["ann@example.org"]))
}

func TestHowAProposalEndsUndecided(t *testing.T) {
	for name, test := range map[string]struct {
		happens func(*site)
		want    string
	}{
		"expired":              {func(s *site) { s.pass(7 * when.Day) }, "expired at 2027-01-14 08:00:00 CST"},
		"expired, no cycle":    {func(s *site) { s.Now = s.Now.Add(7 * when.Day) }, "expired at 2027-01-14 08:00:00 CST"},
		"nobody waits":         {func(s *site) { s.snapshot.Waiting = nil; s.pass(0); s.pass(2 * when.Day) }, "its cause is gone"},
		"the ratio set anyway": {func(s *site) { do(s, Book.SetRatio, ann, api.RatioRequest{Group: "bes", Ratio: new(40)}) }, "set by hand"},
		"a standing approval": {func(s *site) {
			do(s, Book.SetStanding, ann, api.StandingRequest{Group: "bes", Min: new(0), Max: new(90)})
			s.pass(0)
		}, "the standing approval moved the ratio"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newAskedSite(t)
			test.happens(s)
			s.equal(0, len(s.open()))
			refused(s, Book.Approve, ann, yes, http.StatusConflict, test.want)
			refused(s, Book.ApproveByLink, ann, api.LinkApproval{Secret: s.secret("ann@example.org")}, http.StatusNotFound, test.want)
		})
	}
}

func TestALinkIsForOneOwnerAndWorksOnce(t *testing.T) {
	s := newAskedSite(t)
	anns, bos := s.secret("ann@example.org"), s.secret("bo@example.org")
	for range 2 {
		s.equal(api.LinkedProposal{Owner: "ann@example.org", Proposal: s.open()[0]}, do(s, Book.OpenLink, jo, api.LinkSecret{Secret: anns}))
	}
	refused(s, Book.OpenLink, admin, api.LinkSecret{Secret: anns[1:]}, http.StatusNotFound, "not known")
	refused(s, Book.RejectByLink, jo, api.LinkRejection{Secret: anns}, http.StatusBadRequest, "needs a reason")
	s.configure(`, "bo@example.org"`, "")
	refused(s, Book.ApproveByLink, ann, api.LinkApproval{Secret: bos}, http.StatusNotFound, "bo@example.org is not an owner of bes now")

	s.equal(&api.Decision{Time: s.Now, Who: "root with the link of ann@example.org", Why: "no", Ratio: 20},
		do(s, Book.RejectByLink, admin, api.LinkRejection{Secret: anns, Why: "no"}).Decision)
	s.pass(14*when.Day - time.Second)
	s.equal(0, len(s.open()))
	s.pass(time.Second)
	s.equal(uint64(2), s.open()[0].ID)
	refused(s, Book.ApproveByLink, ann, api.LinkApproval{Secret: anns}, http.StatusNotFound, "proposal 1 was already rejected by root with the link of ann@example.org")
}
