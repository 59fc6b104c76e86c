package lending

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/controller/plan"
	"groupshare/controller/tuning"
	"groupshare/internal/format/when"
)

// planTerms returns every group's terms as Plan takes them, with the stored returns and some more.
func (b Book) planTerms(more ...plannedReturn) (map[string]plan.Terms, error) {
	all := make(map[string]plan.Terms, len(b.Config.Groups))
	for group := range b.Config.Groups {
		t, err := b.load(group)
		if err != nil {
			return nil, err
		}
		all[group] = b.forPlan(group, t)
	}
	planned, err := returns.Values(b.Tx)
	for _, r := range append(planned, more...) {
		if t, known := all[r.Group]; known {
			t.Returns = append(t.Returns, r.forPlan())
			all[r.Group] = t
		}
	}
	return all, err
}

// settle stores what time and the config have brought: new groups' starting ratios, the deadlines that
// have passed, and the end of a retired group's proposal.
func (b Book) settle() error {
	stored, err := groupTerms.All(b.Tx)
	if err != nil {
		return err
	}
	for _, group := range b.Config.GroupNames() {
		if _, found := stored[group]; found {
			continue
		}
		if err := b.enrol(group); err != nil {
			return err
		}
	}
	for _, group := range slices.Sorted(maps.Keys(stored)) {
		if err := b.lapse(group, stored[group]); err != nil {
			return err
		}
	}
	return b.endPastReturns()
}

// nextDeadline returns the earliest time at which an approval ends, or zero for never.
func (b Book) nextDeadline() (next time.Time, err error) {
	all, err := groupTerms.Values(b.Tx)
	for _, t := range all {
		next = when.Soonest(next, t.Agreement.Until)
	}
	return next, err
}

func (b Book) enrol(group string) error {
	ratio := b.Config.Groups[group].Ratio
	if err := groupTerms.Put(b.Tx, group, terms{Agreement: tuning.Agreement{Ratio: ratio}}); err != nil {
		return err
	}
	return b.audit(Change{By: itself, Group: group, Action: "ratio", Detail: fmt.Sprintf("starting ratio %d%%", ratio), Why: "the group is new to the store"})
}

func (b Book) lapse(group string, t terms) (err error) {
	old := t.Agreement
	var lapsed bool
	switch t.Agreement, lapsed = old.Lapse(b.Now); {
	case t.Proposal != 0 && !b.active(group):
		err = b.withdraw(&t, "the group is retired")
	case !lapsed:
		return nil
	case t.Proposal != 0:
		detail := fmt.Sprintf("proposal %d expired, %s", t.Proposal, describeStay(old.Open.Class, old.Open.From))
		_, err = b.conclude(&t, stateExpired, Change{By: itself, Group: group, Action: "expire", Detail: detail, Why: "nobody decided it in time"})
	default:
		err = b.Announce(Change{By: itself, Group: group, Action: "ratio", Detail: describeRatio(old.UntilClass, old.RatioOf(old.UntilClass), old.Fallback), Why: "it was approved until " + b.moment(old.Until)})
	}
	if err != nil {
		return err
	}
	return groupTerms.Put(b.Tx, group, t)
}

func (b Book) endPastReturns() error {
	planned, err := returns.Values(b.Tx)
	if err != nil {
		return err
	}
	for _, r := range planned {
		if r.Until.After(b.Now) {
			continue
		}
		if err := b.endReturn(r); err != nil {
			return err
		}
		if err := b.audit(Change{By: itself, Group: r.Group, Action: "reserve-end", Detail: fmt.Sprintf("return %d ended", r.ID)}); err != nil {
			return err
		}
	}
	return nil
}
