package lending

import (
	"fmt"
	"time"

	"groupshare/controller/tuning"
	"groupshare/internal/format/prose"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

// review stores what the tuner makes of the cycle, and reports whether a ratio moved.
func (b Book) review(tuner *tuning.Tuner) (tuned bool, err error) {
	all, err := groupTerms.All(b.Tx)
	if err != nil {
		return false, err
	}
	agreements := map[string]tuning.Agreement{}
	for group, t := range all {
		agreements[group] = t.Agreement
	}
	for _, c := range tuner.Review(b.Cycle, agreements) {
		t := all[c.Group]
		switch t.Agreement = c.Agreement; c.Outcome {
		case tuning.Withdrawn:
			err = b.withdraw(&t, "its cause is gone")
		case tuning.Tuned:
			tuned, err = true, b.tune(&t, b.draft(c, t))
		default:
			err = b.propose(&t, b.draft(c, t))
		}
		if err != nil {
			return false, err
		}
		if err := groupTerms.Put(b.Tx, c.Group, t); err != nil {
			return false, err
		}
	}
	return tuned, nil
}

func (b Book) draft(c tuning.Change, t terms) proposal {
	loan := b.Config.LongestLimit()
	if t.LongestGuest > 0 {
		loan = min(loan, t.LongestGuest)
	}
	p := proposal{
		Group: c.Group, Class: c.Proposal.Class, State: stateOpen, From: c.Proposal.From, To: c.Proposal.To, Made: b.Now, Expires: c.Proposal.Expires,
		Evidence: c.Proposal.Evidence, Nodes: c.Nodes, Cores: c.Cores, ReturnSeconds: int64(loan / time.Second),
	}
	if t.Preemptible {
		p.Evidence.PreemptibleCoreHours = 0
	}
	p.Reason = explain(p)
	return p
}

func (b Book) tune(t *terms, p proposal) error {
	c := Change{By: itself, Group: p.Group, Action: "tune", Detail: describeRatio(p.Class, p.From, p.To) + " under the standing approval", Why: p.Reason}
	body := fmt.Sprintf("%s\n\nNothing is needed from you. To decide each change yourself:\n\n    groupshare auto %s --revoke\n", prose.Wrap(p.Reason), p.Group)
	if err := b.withdrawIfEnded(t, "the standing approval moved the ratio"); err != nil {
		return err
	}
	if err := b.audit(c); err != nil {
		return err
	}
	return b.tell(p.Group, c.Detail, body)
}

func (b Book) propose(t *terms, p proposal) (err error) {
	if p.ID, err = proposals.NextID(b.Tx); err != nil {
		return err
	}
	t.Proposal = p.ID
	c := Change{By: itself, Group: p.Group, Action: "propose", Detail: fmt.Sprintf("proposal %d, %s", p.ID, describeRatio(p.Class, p.From, p.To)), Why: p.Reason}
	if err := proposals.Put(b.Tx, store.IDKey(p.ID), p); err != nil {
		return err
	}
	if err := b.audit(c); err != nil {
		return err
	}
	return b.ask(p)
}

// ask sends each owner a link of their own. The webhook, and the admins of a group with no owners, get none.
func (b Book) ask(p proposal) error {
	owners := b.Config.Groups[p.Group].Owners
	for _, owner := range owners {
		url, err := b.newLink(p.ID, owner)
		if err != nil {
			return err
		}
		n := b.question(p, "Approve or reject it here. The link is yours alone and works once:", url)
		n.To = owner
		if err := b.queue(n); err != nil {
			return err
		}
	}
	n := b.question(p, "Its owners can approve or reject it here:", b.url("/groups/"+p.Group))
	n.Admins = len(owners) == 0
	return b.queue(n)
}

func (b Book) question(p proposal, invitation, url string) notice.Notice {
	return notice.Notice{
		Subject: fmt.Sprintf("%s: lend %d%%%s in place of %d%%? (proposal %d)", p.Group, p.To, ofClass(p.Class), p.From, p.ID),
		Body: fmt.Sprintf(`%s

%s

    %s

Or from a terminal:

    groupshare approve %d [--ratio PERCENT] [--until DATE]
    groupshare reject %[4]d --why TEXT

Nothing changes without a yes. The proposal expires at %s.
`, prose.Wrap(p.Reason), invitation, url, p.ID, b.moment(p.Expires)),
	}
}
