package lending

import (
	"cmp"
	"fmt"
	"time"

	"groupshare/controller/plan"
	"groupshare/controller/tuning"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// terms is what is stored of one group.
type terms struct {
	Agreement tuning.Agreement `json:"agreement"`
	// Proposal is the id of the agreement's open proposal.
	Proposal uint64 `json:"proposal,omitempty"`
	// LastProposal is the id of the one that ended last.
	LastProposal uint64 `json:"last_proposal,omitempty"`
	Filler       bool   `json:"filler,omitempty"`
	// Caution is nil while the group follows the site's default.
	Caution *int `json:"caution,omitempty"`
	guests
}

var groupTerms = store.Table[terms]("terms")

func (s *Service) termsRoutes(mux *api.Mux) {
	api.Handle(mux, api.ListTerms, reading(s, Book.AllTerms))
	api.Handle(mux, api.GetTerms, reading(s, Book.Terms))
	api.Handle(mux, api.SetRatio, deciding(s, Book.SetRatio))
	api.Handle(mux, api.ResetRatio, deciding(s, Book.ResetRatio))
	api.Handle(mux, api.SetGuests, deciding(s, Book.SetGuests))
	api.Handle(mux, api.SetStanding, deciding(s, Book.SetStanding))
	api.Handle(mux, api.RevokeStanding, deciding(s, Book.RevokeStanding))
	api.Handle(mux, api.SetFiller, deciding(s, Book.SetFiller))
	api.Handle(mux, api.SetCaution, deciding(s, Book.SetCaution))
}

// load returns a group's terms, or those that it starts with if it is new to the store.
func (b Book) load(group string) (terms, error) {
	t, found, err := groupTerms.Get(b.Tx, group)
	if g := b.Config.Groups[group]; !found && g != nil {
		t.Agreement.Ratio = g.Ratio
	}
	return t, err
}

// forPlan returns terms as Plan takes them. A deadline holds even while the store cannot be written.
func (b Book) forPlan(group string, t terms) plan.Terms {
	agreement, _ := t.Agreement.Lapse(b.Now)
	planned := plan.Terms{
		Ratio: agreement.Ratio, ClassRatios: agreement.ClassRatios(), Filler: t.Filler, Caution: b.caution(t),
		Partners: b.partners(group, t.guests), LongestGuest: t.LongestGuest, Preemptible: t.Preemptible,
	}
	if t.Preemptible {
		planned.ReclaimAfter = t.reclaimAfter()
	}
	return planned
}

// AllTerms returns the terms of every group that is not retired.
func (b Book) AllTerms(api.Caller, api.None) (all []api.Terms, err error) {
	ceilings := ceilingsOf(b.Cycle)
	for _, group := range b.Config.GroupNames() {
		t, err := b.load(group)
		if err != nil {
			return nil, err
		}
		if b.active(group) {
			all = append(all, b.show(group, t, ceilings))
		}
	}
	return all, nil
}

// Terms returns one group's terms.
func (b Book) Terms(_ api.Caller, in api.TermsGroup) (api.Terms, error) {
	group, err := b.known(in.Group)
	if err != nil {
		return api.Terms{}, err
	}
	t, err := b.load(group)
	return b.show(group, t, ceilingsOf(b.Cycle)), err
}

func (b Book) show(group string, t terms, c ceilings) api.Terms {
	shown := api.Terms{
		Group: group, Ratio: t.Agreement.Ratio, Floor: b.Config.Site.MinimumShare, Ceiling: c.of(group, ""),
		Standing: (*api.Band)(t.Agreement.Standing), Filler: t.Filler, Caution: b.caution(t),
		Proposal: t.Proposal, LastProposal: t.LastProposal,
		Preemptible: t.Preemptible, ReclaimAfter: describeWait(t.reclaimAfter()), LongestGuest: describeLongest(t.LongestGuest),
		Partners: append([]string{}, b.partners(group, t.guests)...), FixedMembers: b.Config.Groups[group].FixedMembers, Classes: []api.ClassTerms{},
	}
	a := t.Agreement
	shown.Until, shown.Fallback = deadline(a, "")
	for i := range b.Config.Classes {
		class := b.Config.Classes[i].Name
		if _, hasNodes := c[group][class]; hasNodes || a.HasOwn(class) {
			row := api.ClassTerms{Class: class, Ratio: a.RatioOf(class), Own: a.HasOwn(class), ByHand: a.Classes[class].ByHand, Ceiling: c.of(group, class)}
			row.Until, row.Fallback = deadline(a, class)
			shown.Classes = append(shown.Classes, row)
		}
	}
	return shown
}

// deadline returns when the ratio of a class, or the group's for "", gives way, and to what. Both are zero if it does not.
func deadline(a tuning.Agreement, class string) (until time.Time, fallback *int) {
	if a.Until.IsZero() || a.UntilClass != class {
		return time.Time{}, nil
	}
	return a.Until, &a.Fallback
}

func (b Book) caution(t terms) int { return *cmp.Or(t.Caution, &b.Config.Recall.Caution) }

// amend lets edit change a group's terms and say what it changed. If it says nothing, nothing is announced.
func (b Book) amend(c Change, edit func(*terms) (detail string, err error)) (_ api.Terms, err error) {
	if c.Group, err = b.Decidable(c.Group, c.Why); err != nil {
		return api.Terms{}, err
	}
	t, err := b.load(c.Group)
	if err != nil {
		return api.Terms{}, err
	}
	if c.Detail, err = edit(&t); err != nil {
		return api.Terms{}, err
	}
	shown := b.show(c.Group, t, ceilingsOf(b.Cycle))
	if c.Detail == "" {
		return shown, nil
	}
	if err := groupTerms.Put(b.Tx, c.Group, t); err != nil {
		return api.Terms{}, err
	}
	return shown, b.Announce(c)
}

// SetFiller turns filler on or off.
func (b Book) SetFiller(by api.Caller, in api.FillerRequest) (api.Terms, error) {
	return b.amend(Change{By: by, Group: in.Group, Action: "filler", Why: in.Why}, func(t *terms) (string, error) {
		switch {
		case in.Filler == nil:
			return "", api.Invalidf("filler is missing: give true or false")
		case *in.Filler == t.Filler:
			return "", nil
		}
		if t.Filler = *in.Filler; t.Filler {
			return "filler on", nil
		}
		return "filler off", nil
	})
}

// SetCaution sets the caution, or returns it to the site's default.
func (b Book) SetCaution(by api.Caller, in api.CautionRequest) (api.Terms, error) {
	return b.amend(Change{By: by, Group: in.Group, Action: "caution", Why: in.Why}, func(t *terms) (string, error) {
		old := *t
		t.Caution = in.Caution
		detail := fmt.Sprintf("caution from %d to %d", b.caution(old), b.caution(*t))
		switch {
		case (old.Caution == nil) == (t.Caution == nil) && b.caution(old) == b.caution(*t):
			return "", nil
		case t.Caution == nil:
			return detail + ", the site's default", nil
		}
		return detail, checkPercent("caution", in.Caution)
	})
}

func checkPercent(name string, value *int) error {
	switch {
	case value == nil:
		return api.Invalidf("%s is missing: give a number from 0 to 100", name)
	case *value < 0 || *value > 100:
		return api.Invalidf("%s must be from 0 to 100, not %d", name, *value)
	}
	return nil
}
