package lending

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/controller/plan"
	"groupshare/internal/store"
)

// PlanTerms returns every group's terms as Plan takes them.
func (b Book) PlanTerms() (map[string]plan.Terms, error) {
	all := make(map[string]plan.Terms, len(b.Config.Groups))
	for group := range b.Config.Groups {
		t, err := b.load(group)
		if err != nil {
			return nil, err
		}
		// A deadline holds even while the store cannot be written.
		agreement, _ := t.Agreement.Lapse(b.Now)
		all[group] = plan.Terms{Ratio: agreement.Ratio, Filler: t.Filler, Caution: b.caution(t)}
	}
	planned, err := b.plannedReturns()
	for _, r := range planned {
		addReturn(all, r)
	}
	return all, err
}

func addReturn(all map[string]plan.Terms, r plannedReturn) {
	if t, known := all[r.Group]; known {
		t.Returns = append(t.Returns, r.forPlan())
		all[r.Group] = t
	}
}

// Settle stores what time and the config have brought: new groups' starting ratios, the deadlines that
// have passed, and the end of a retired group's proposal.
func (b Book) Settle() error {
	stored, err := groupTerms.All(b.Tx)
	if err != nil {
		return err
	}
	for _, group := range b.Config.GroupNames() {
		if _, found := stored[group]; !found {
			err = cmp.Or(err, b.enrol(group))
		}
	}
	for _, group := range slices.Sorted(maps.Keys(stored)) {
		err = cmp.Or(err, b.lapse(group, stored[group]))
	}
	return cmp.Or(err, b.endPastReturns())
}

// NextDeadline returns the earliest of limit and the times at which approvals end. Zero stands for never.
func (b Book) NextDeadline(limit time.Time) (time.Time, error) {
	err := groupTerms.Each(b.Tx, "", func(_ string, t terms) error {
		if until := t.Agreement.Until; !until.IsZero() && (limit.IsZero() || until.Before(limit)) {
			limit = until
		}
		return nil
	})
	return limit, err
}

func (b Book) enrol(group string) error {
	t, err := b.load(group)
	c := change{itself, group, "ratio", fmt.Sprintf("starting ratio %d%%", t.Agreement.Ratio), "the group is new to the store"}
	return cmp.Or(err, groupTerms.Put(b.Tx, group, t), b.audit(c))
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
		detail := fmt.Sprintf("proposal %d expired, the ratio stays at %d%%", t.Proposal, old.Ratio)
		_, err = b.conclude(&t, stateExpired, change{itself, group, "expire", detail, "nobody decided it in time"})
	default:
		err = b.announce(change{itself, group, "ratio", describeRatio(old.Ratio, t.Agreement.Ratio), "it was approved until " + b.moment(old.Until)})
	}
	return cmp.Or(err, groupTerms.Put(b.Tx, group, t))
}

func (b Book) endPastReturns() error {
	planned, err := b.plannedReturns()
	for _, r := range planned {
		if !r.Until.After(b.Now) {
			c := change{by: itself, group: r.Group, action: "reserve-end", detail: fmt.Sprintf("return %d ended", r.ID)}
			err = cmp.Or(err, b.endReturn(r), b.audit(c))
		}
	}
	return err
}

// Rename gives a group's terms, proposals and returns to its present name. If that has terms already, they stay.
// It is safe to repeat.
func (b Book) Rename(former, present string) error {
	t, found, err := groupTerms.Get(b.Tx, former)
	if !found {
		return err
	}
	if err := b.renameRecords(former, present); err != nil {
		return err
	}
	_, joined, err := groupTerms.Get(b.Tx, present)
	if joined {
		err = b.withdraw(&t, former+" has joined "+present)
	} else if err == nil {
		err = groupTerms.Put(b.Tx, present, t)
	}
	return cmp.Or(err, groupTerms.Delete(b.Tx, former))
}

func (b Book) renameRecords(former, present string) error {
	made, err := proposals.All(b.Tx)
	if err != nil {
		return err
	}
	planned, err := b.plannedReturns()
	for _, p := range made {
		if p.Group == former {
			p.Group = present
			err = cmp.Or(err, proposals.Put(b.Tx, store.IDKey(p.ID), p))
		}
	}
	for _, r := range planned {
		if r.Group == former {
			r.Group = present
			err = cmp.Or(err, b.putReturn(r))
		}
	}
	return err
}
