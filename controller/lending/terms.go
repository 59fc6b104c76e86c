package lending

import (
	"cmp"
	"fmt"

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
}

var groupTerms = store.Table[terms]("terms")

func (s *Service) termsRoutes(mux *api.Mux) {
	api.Handle(mux, api.ListTerms, reading(s, Book.AllTerms))
	api.Handle(mux, api.GetTerms, reading(s, Book.Terms))
	api.Handle(mux, api.SetRatio, deciding(s, Book.SetRatio))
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
func (b Book) forPlan(t terms) plan.Terms {
	agreement, _ := t.Agreement.Lapse(b.Now)
	return plan.Terms{Ratio: agreement.Ratio, Filler: t.Filler, Caution: b.caution(t)}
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
		Group: group, Ratio: t.Agreement.Ratio, Floor: b.Config.Site.MinimumShare, Ceiling: c.of(group),
		Until: t.Agreement.Until, Standing: (*api.Band)(t.Agreement.Standing), Filler: t.Filler, Caution: b.caution(t),
		Proposal: t.Proposal, LastProposal: t.LastProposal,
	}
	if !shown.Until.IsZero() {
		shown.Fallback = &t.Agreement.Fallback
	}
	return shown
}

func (b Book) caution(t terms) int { return *cmp.Or(t.Caution, &b.Config.Recall.Caution) }

// amend lets edit change a group's terms and say what it changed. If it says nothing, nothing is announced.
func (b Book) amend(c change, edit func(*terms) (detail string, err error)) (_ api.Terms, err error) {
	if c.group, err = b.decidable(c.group, c.why); err != nil {
		return api.Terms{}, err
	}
	t, err := b.load(c.group)
	if err != nil {
		return api.Terms{}, err
	}
	if c.detail, err = edit(&t); err != nil {
		return api.Terms{}, err
	}
	shown := b.show(c.group, t, ceilingsOf(b.Cycle))
	if c.detail == "" {
		return shown, nil
	}
	if err := groupTerms.Put(b.Tx, c.group, t); err != nil {
		return api.Terms{}, err
	}
	return shown, b.announce(c)
}

// SetFiller turns filler on or off.
func (b Book) SetFiller(by api.Caller, in api.FillerRequest) (api.Terms, error) {
	return b.amend(change{by: by, group: in.Group, action: "filler", why: in.Why}, func(t *terms) (string, error) {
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
	return b.amend(change{by: by, group: in.Group, action: "caution", why: in.Why}, func(t *terms) (string, error) {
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
