package lending

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/controller/tuning"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// proposal is what is stored of a proposal. It stays once it is closed.
type proposal struct {
	ID            uint64          `json:"id"`
	Group         string          `json:"group"`
	Class         string          `json:"class,omitempty"`
	State         string          `json:"state"`
	From          int             `json:"from_ratio"`
	To            int             `json:"to_ratio"`
	Made          time.Time       `json:"made"`
	Expires       time.Time       `json:"expires"`
	Reason        string          `json:"reason"`
	Evidence      tuning.Evidence `json:"evidence"`
	Nodes         []string        `json:"nodes"`
	Cores         int             `json:"cores,omitempty"`
	ReturnSeconds int64           `json:"return_seconds"`
	Decision      *decision       `json:"decision,omitempty"`
}

// The states of a proposal.
const stateOpen, stateApproved, stateRejected, stateExpired, stateWithdrawn = "open", "approved", "rejected", "expired", "withdrawn"

type decision struct {
	Time     time.Time `json:"time"`
	Who      string    `json:"who"`
	Override bool      `json:"override"`
	Why      string    `json:"why"`
	Ratio    int       `json:"ratio"`
	Until    time.Time `json:"until,omitzero"`
}

var proposals = store.Table[proposal]("proposals")

func (p proposal) show() api.Proposal {
	e := p.Evidence
	return api.Proposal{
		ID: p.ID, Group: p.Group, Class: p.Class, State: api.ProposalState(p.State), From: p.From, To: p.To, Made: p.Made, Expires: p.Expires,
		Reason: p.Reason, Nodes: p.Nodes, Cores: p.Cores, ReturnSeconds: p.ReturnSeconds, Decision: (*api.Decision)(p.Decision),
		Evidence: api.Evidence{
			From: e.From, Until: e.Until, IdleCoreHours: e.IdleCoreHours, WantedCoreHours: e.WantedCoreHours, RecalledCoreHours: e.RecalledCoreHours,
			Waited: api.List(e.Waited, func(w tuning.Wait) api.Wait { return api.Wait(w) }), PreemptibleCoreHours: e.PreemptibleCoreHours,
		},
	}
}

// Proposals lists proposals, newest first.
func (b Book) Proposals(_ api.Caller, in api.ProposalQuery) (list []api.Proposal, err error) {
	if in.Group != "" {
		if in.Group, err = b.known(in.Group); err != nil {
			return nil, err
		}
	}
	add := func(p proposal) {
		if (in.Group == "" || p.Group == in.Group) && (in.All || b.isOpen(p)) {
			list = append(list, p.show())
		}
	}
	if in.All {
		err = proposals.Each(b.Tx, "", func(_ string, p proposal) error { add(p); return nil })
	} else {
		// The open ones are found through their groups, so that years of closed ones cost nothing.
		err = groupTerms.Each(b.Tx, in.Group, func(_ string, t terms) error {
			if t.Proposal == 0 {
				return nil
			}
			p, err := b.proposal(t.Proposal)
			add(p)
			return err
		})
	}
	slices.SortFunc(list, func(x, y api.Proposal) int { return cmp.Compare(y.ID, x.ID) })
	return list, err
}

// Proposal returns one proposal.
func (b Book) Proposal(_ api.Caller, in api.Numbered) (api.Proposal, error) {
	p, err := b.proposal(in.ID)
	return p.show(), err
}

func (b Book) proposal(id uint64) (proposal, error) {
	p, found, err := proposals.Get(b.Tx, store.IDKey(id))
	if err == nil && !found {
		err = api.NotFoundf("there is no proposal %d", id)
	}
	return p, err
}

// isOpen does not wait for the cycle that marks a proposal as expired.
func (b Book) isOpen(p proposal) bool {
	return p.State == stateOpen && b.Now.Before(p.Expires)
}

// undecided returns a proposal that the caller may decide now, and its group's terms.
func (b Book) undecided(by api.Caller, id uint64, why string) (p proposal, t terms, err error) {
	if p, err = b.proposal(id); err != nil {
		return p, t, err
	}
	if err := by.MayDecideFor(b.Config.Canonical(p.Group)); err != nil {
		return p, t, err
	}
	if !b.isOpen(p) {
		return p, t, api.Conflictf("%s", b.describeEnd(p))
	}
	if _, err := b.Decidable(p.Group, why); err != nil {
		return p, t, err
	}
	t, err = b.load(p.Group)
	return p, t, err
}

// Approve applies a proposal, if the guarantee and the config still allow the ratio.
func (b Book) Approve(by api.Caller, in api.ProposalApproval) (api.Proposal, error) {
	p, t, err := b.undecided(by, in.ID, in.Why)
	if err != nil {
		return api.Proposal{}, err
	}
	ratio := *cmp.Or(in.Ratio, &p.To)
	if err := b.checkLimits(p.Group, p.Class, ratio); err != nil {
		return api.Proposal{}, err
	}
	if t.Agreement, err = t.Agreement.Approve(ratio, in.Until.UTC(), b.Now); err != nil {
		return api.Proposal{}, api.Invalidf("%v", err)
	}
	detail := fmt.Sprintf("proposal %d approved, %s", p.ID, describeRatio(p.Class, p.From, ratio))
	if !in.Until.IsZero() {
		detail += " until " + b.moment(in.Until)
	}
	return b.decide(t, stateApproved, Change{By: by, Group: p.Group, Action: "approve", Detail: detail, Why: in.Why})
}

func (b Book) checkLimits(group, class string, ratio int) error {
	if err := checkPercent("ratio", &ratio); err != nil {
		return err
	}
	present, err := b.replan()
	if err != nil {
		return err
	}
	ceiling, floor := ceilingsOf(present).of(group, class), b.Config.Site.MinimumShare
	switch {
	case !b.Config.Groups[group].OwnsNodes():
		return api.Conflictf("%s no longer owns any nodes", group)
	case ratio > ceiling:
		return api.Conflictf("the guarantee of %s now leaves %d%% to lend, so %d%% cannot be approved: approve a ratio of %[2]d or less", group, ceiling, ratio)
	case ratio < min(floor, ceiling):
		return api.Conflictf("the site's minimum share is now %d%%, so %d%% cannot be approved: approve a ratio of %d or more", floor, ratio, min(floor, ceiling))
	}
	return nil
}

// Reject refuses a proposal.
func (b Book) Reject(by api.Caller, in api.ProposalRejection) (api.Proposal, error) {
	p, t, err := b.undecided(by, in.ID, in.Why)
	if err != nil {
		return api.Proposal{}, err
	}
	if strings.TrimSpace(in.Why) == "" {
		return api.Proposal{}, api.Invalidf("a rejection needs a reason")
	}
	if t.Agreement, err = t.Agreement.Reject(b.Now); err != nil {
		return api.Proposal{}, err
	}
	detail := fmt.Sprintf("proposal %d rejected, %s", p.ID, describeStay(p.Class, p.From))
	return b.decide(t, stateRejected, Change{By: by, Group: p.Group, Action: "reject", Detail: detail, Why: in.Why})
}

func (b Book) decide(t terms, state string, c Change) (api.Proposal, error) {
	p, err := b.conclude(&t, state, c)
	if err != nil {
		return p, err
	}
	return p, groupTerms.Put(b.Tx, c.Group, t)
}

// withdraw closes the proposal of t, if it has one. The caller stores t.
func (b Book) withdraw(t *terms, why string) error {
	if t.Proposal == 0 {
		return nil
	}
	detail := fmt.Sprintf("proposal %d withdrawn", t.Proposal)
	_, err := b.conclude(t, stateWithdrawn, Change{By: itself, Action: "withdraw", Detail: detail, Why: why})
	return err
}

// withdrawIfEnded is withdraw for a proposal that a change of the agreement may have left open, since it is about another class.
func (b Book) withdrawIfEnded(t *terms, why string) error {
	if t.Agreement.Open != nil {
		return nil
	}
	return b.withdraw(t, why)
}

// conclude closes the proposal of t, whose agreement already holds the outcome. The caller stores t.
func (b Book) conclude(t *terms, state string, c Change) (api.Proposal, error) {
	p, err := b.proposal(t.Proposal)
	if err != nil {
		return api.Proposal{}, err
	}
	t.Proposal, t.LastProposal, t.Agreement.Open, c.Group = 0, p.ID, nil, p.Group
	p.State, p.Decision = state, &decision{
		Time: b.Now, Who: c.By.Name, Override: c.By.Role == api.Admin, Why: c.Why,
		Ratio: t.Agreement.RatioOf(p.Class), Until: t.Agreement.Until,
	}
	if err := proposals.Put(b.Tx, store.IDKey(p.ID), p); err != nil {
		return api.Proposal{}, err
	}
	return p.show(), b.Announce(c)
}
