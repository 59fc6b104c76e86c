package test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
	"groupshare/internal/lab/mailbox"
)

func (s lendingSite) crash() {
	s.t.Helper()
	s.KillController()
	check(s.t, s.StartController(s.t.Context()))
}

func (s lendingSite) awaitProposal() (open api.Proposal) {
	s.t.Helper()
	s.await("a proposal", func() error {
		list := ask(s.site, api.ListProposals, api.ProposalQuery{})
		if len(list) == 0 {
			return errors.New("none is open")
		}
		open = list[0]
		return nil
	})
	return open
}

// approveWhileKilled kills the controller some time into an approval, which it then repeats as a client would.
func (s lendingSite) approveWhileKilled(approval api.ProposalApproval, after time.Duration) {
	answered := make(chan struct{})
	var first error
	go func() {
		defer close(answered)
		_, first = api.ApproveProposal.Call(s.t.Context(), s.API, approval)
	}()
	select {
	case <-time.After(after):
	case <-answered:
	}
	s.KillController()
	<-answered
	check(s.t, s.StartController(s.t.Context()))
	_, second := api.ApproveProposal.Call(s.t.Context(), s.API, approval)
	if second == nil && first == nil || second != nil && !strings.Contains(second.Error(), "already approved") {
		s.t.Fatalf("the approval gave %v, and its repetition %v", first, second)
	}
}

func TestLendingSurvivesKills(t *testing.T) {
	t.Parallel()
	s := startLendingSite(t, nodesNamed(1, "bes1", "bes2"), "bes\nguarantee = ['bes1']\nratio = 0")
	// These wait for ever, so bes2 stays idle and each round brings another proposal.
	s.submit("jo", "arguments = 1\nrequirements = Machine == \"bes1\"\nqueue 5")
	s.mail.Stop()

	// From before the request arrives, through its commit and the cycle after it, to after the answer.
	kills := []time.Duration{0, time.Millisecond, 3 * time.Millisecond, 10 * time.Millisecond, time.Minute}
	want := map[string]int{"bes: starting ratio 0%": 1}
	for round, after := range kills {
		p := s.awaitProposal()
		s.crash()
		if p.ID != uint64(round+1) {
			t.Fatalf("round %d has proposal %d", round+1, p.ID)
		}
		s.approveWhileKilled(api.ProposalApproval{ID: p.ID}, after)
		s.awaitModes(map[string]string{"bes2": "shared"})
		if round < len(kills)-1 {
			s.admin("ratio", "bes", "0")
			s.crash()
			want["bes: ratio from 50% to 0% (admin override)"]++
		}
		want[fmt.Sprintf("bes: proposal %d, ratio from 0%% to 50%%", p.ID)]++
		want[fmt.Sprintf("bes: proposal %d approved, ratio from 0%% to 50%% (admin override)", p.ID)]++
	}
	got := map[string]int{}
	for _, e := range ask(s.site, api.ListAudit, api.AuditQuery{Group: "bes"}) {
		if !strings.HasPrefix(e.Action, "group-") {
			got[e.Group+": "+e.Detail]++
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the audit log: %s", diff)
	}

	s.story(t, "no notice is lost", func(s lendingSite) { lendingOutbox(s, len(kills)) })
	s.story(t, "a deadline passes while down", lendingDeadline)
	s.story(t, "renaming", lendingRenaming)
}

func lendingOutbox(s lendingSite, rounds int) {
	s.awaitStatusSays("notices are not getting through")
	s.says(true, "connection refused")(s.Groupshare(s.t.Context(), "notices"))
	s.mail.Resume()
	for id := 1; id <= rounds; id++ {
		for _, subject := range []string{fmt.Sprintf("(proposal %d)", id), fmt.Sprintf("proposal %d approved", id)} {
			s.mail.Await(mailbox.Address("bes"), subject)
			if n := len(s.mail.Find("", subject)); n != 1 {
				s.t.Errorf("%d mails about %s", n, subject)
			}
		}
	}
}

func lendingDeadline(s lendingSite) {
	s.admin("ratio", "bes", "0")
	id := s.awaitProposal().ID
	s.admin("approve", fmt.Sprint(id), "--ratio", "40", "--until", "+8s")
	until := ask(s.site, api.GetProposal, api.Numbered{ID: id}).Decision.Until
	s.KillController()
	killed := time.Now()
	s.await("the approval to end", func() error {
		if time.Now().Before(until) {
			return errors.New("not yet")
		}
		return nil
	})
	back := time.Now().Truncate(time.Second)
	check(s.t, s.StartController(s.t.Context()))
	s.crash()
	s.says(true, `bes +0 `)(s.Groupshare(s.t.Context(), "terms", "bes"))
	events := ask(s.site, api.ListAudit, api.AuditQuery{Group: "bes"})
	if events = slices.DeleteFunc(events, func(e api.AuditEvent) bool { return e.Detail != "ratio from 40% to 0%" }); len(events) != 1 {
		s.t.Errorf("the old ratio returned in %+v", events)
	}
	s.awaitProposal()
	for _, point := range ask(s.site, api.GetHistory, api.HistoryQuery{Group: "bes"}) {
		if point.End.After(killed) && point.Start.Before(back) {
			s.t.Errorf("the controller was down from %v until %v, yet recorded %+v", killed, back, point)
		}
	}
}

func lendingRenaming(s lendingSite) {
	open, first := s.awaitProposal(), ask(s.site, api.GetHistory, api.HistoryQuery{Group: "bes"})[0]
	check(s.t, s.Reload(s.t.Context(), "[groups.bes3]\nformer_names = ['bes']\nnodes = ['bes*']\nguarantee = ['bes1']\nratio = 100", []string{"groups", "bes"}))
	s.await("the new name", func() error {
		_, err := api.GetTerms.Call(s.t.Context(), s.API, api.TermsGroup{Group: "bes3"})
		return err
	})
	s.says(true, `bes3 +approved +0 +50 `)(s.Groupshare(s.t.Context(), "approve", fmt.Sprint(open.ID)))
	if diff := cmp.Diff(first, ask(s.site, api.GetHistory, api.HistoryQuery{Group: "bes3"})[0]); diff != "" {
		s.t.Errorf("the history's first point: %s", diff)
	}
}
