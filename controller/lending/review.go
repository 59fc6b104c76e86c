package lending

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"groupshare/controller/tuning"
	"groupshare/internal/format/prose"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

// verdict is what the tuner made of one group.
type verdict struct {
	group   string
	terms   terms
	outcome tuning.Outcome
	change  tuning.Proposal
}

// Review lets the tuner judge every group, and reports whether a ratio moved.
func (b Book) Review(tuner *tuning.Tuner) (tuned bool, err error) {
	verdicts, err := b.judge(tuner)
	if err != nil || len(verdicts) == 0 {
		return false, err
	}
	ratios := map[string]int{}
	for _, v := range verdicts {
		if v.outcome != tuning.Withdrawn {
			ratios[v.group] = v.change.To
		}
	}
	moved, err := b.nodesMoved(ratios)
	if err != nil {
		return false, err
	}
	for _, v := range verdicts {
		switch nodes := moved[v.group]; {
		case v.outcome == tuning.Withdrawn:
			err = b.withdraw(&v.terms, "its cause is gone")
		case len(nodes) == 0:
			continue // less than a whole node is not worth anybody's time
		case v.outcome == tuning.Tuned:
			tuned, err = true, b.tune(&v, nodes)
		default:
			err = b.propose(&v, nodes)
		}
		if err := cmp.Or(err, groupTerms.Put(b.Tx, v.group, v.terms)); err != nil {
			return false, err
		}
	}
	return tuned, nil
}

func (b Book) judge(tuner *tuning.Tuner) (verdicts []verdict, err error) {
	planned, err := b.plannedReturns()
	if err != nil {
		return nil, err
	}
	for _, group := range b.Config.GroupNames() {
		// Nodes that idle during a planned return were asked for, and say nothing of the ratio.
		underWay := func(r plannedReturn) bool { return r.Group == group && !r.From.After(b.Now) }
		if !b.active(group) || slices.ContainsFunc(planned, underWay) {
			continue
		}
		v := verdict{group: group}
		if v.terms, err = b.load(group); err != nil {
			return nil, err
		}
		if v.terms.Agreement, v.outcome, v.change = tuner.Review(group, v.terms.Agreement, b.Now); v.outcome != tuning.Unchanged {
			verdicts = append(verdicts, v)
		}
	}
	return verdicts, nil
}

func (b Book) draft(v *verdict, nodes []string) proposal {
	p := proposal{
		Group: v.group, State: stateOpen, From: v.change.From, To: v.change.To, Made: b.Now, Expires: v.change.Expires,
		Evidence: v.change.Evidence, Nodes: nodes, ReturnSeconds: int64(b.longestLoan(v.group) / time.Second),
	}
	p.Reason = explain(p)
	return p
}

// longestLoan is the longest limit of any guest of group.
func (b Book) longestLoan(group string) (longest time.Duration) {
	for guest := range b.Config.Groups {
		for _, tier := range b.Config.Tiers {
			if guest != group {
				longest = max(longest, b.Config.Limit(guest, tier.Name))
			}
		}
	}
	return longest
}

func (b Book) tune(v *verdict, nodes []string) error {
	p := b.draft(v, nodes)
	c := change{itself, v.group, "tune", describeRatio(p.From, p.To) + " under the standing approval", p.Reason}
	body := fmt.Sprintf("%s\n\nNothing is needed from you. To decide each change yourself:\n\n    groupshare auto %s --revoke\n", prose.Wrap(p.Reason), v.group)
	return cmp.Or(b.withdraw(&v.terms, "the standing approval moved the ratio"), b.audit(c), b.tell(v.group, c.detail, body))
}

func (b Book) propose(v *verdict, nodes []string) (err error) {
	p := b.draft(v, nodes)
	if p.ID, err = proposals.NextID(b.Tx); err != nil {
		return err
	}
	v.terms.Proposal = p.ID
	c := change{itself, v.group, "propose", fmt.Sprintf("proposal %d, %s", p.ID, describeRatio(p.From, p.To)), p.Reason}
	return cmp.Or(proposals.Put(b.Tx, store.IDKey(p.ID), p), b.audit(c), b.ask(p))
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
		Subject: fmt.Sprintf("%s: lend %d%% in place of %d%%? (proposal %d)", p.Group, p.To, p.From, p.ID),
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
