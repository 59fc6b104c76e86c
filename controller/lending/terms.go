package lending

import (
	"cmp"
	"fmt"
	"strings"

	"groupshare/controller/tuning"
	"groupshare/internal/api"
)

// AllTerms returns the terms of every group that is not retired.
func (b Book) AllTerms(api.Caller, api.None) (all []api.Terms, err error) {
	ceilings := b.Pool.ceilings()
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
	return b.show(group, t, b.Pool.ceilings()), err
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
	if c.detail != "" {
		err = cmp.Or(groupTerms.Put(b.Tx, c.group, t), b.announce(c))
	}
	return b.show(c.group, t, b.Pool.ceilings()), err
}

// SetRatio sets a ratio for good, and withdraws any open proposal. The present one keeps its end, if it has one,
// unless it is to become permanent.
func (b Book) SetRatio(by api.Caller, in api.RatioRequest) (api.Terms, error) {
	var old tuning.Agreement
	shown, err := b.amend(change{by: by, group: in.Group, action: "ratio", why: in.Why}, func(t *terms) (_ string, err error) {
		if err := checkPercent("ratio", in.Ratio); err != nil {
			return "", err
		}
		old = t.Agreement
		if old.Ratio == *in.Ratio && (old.Until.IsZero() || !in.Permanent) {
			return "", keptRatios.Put(b.Tx, b.Config.Canonical(in.Group), keptRatio{by.Name, b.Now})
		}
		if t.Agreement, err = old.Set(*in.Ratio, b.Now); err != nil {
			return "", err
		}
		detail := describeRatio(old.Ratio, *in.Ratio)
		if !old.Until.IsZero() {
			detail += ", for good and no longer until " + b.moment(old.Until)
		}
		return detail, b.withdraw(t, "the ratio was set by hand")
	})
	if err != nil {
		return api.Terms{}, err
	}
	warnings := describeBounds(shown, shown.Ratio, shown.Ratio)
	switch {
	case !shown.Until.IsZero():
		warnings = append(warnings, fmt.Sprintf("It still returns to %d%% at %s, unless you make it permanent.", old.Fallback, b.moment(old.Until)))
	case !old.Until.IsZero():
		warnings = append(warnings, fmt.Sprintf("It no longer returns to %d%% at %s.", old.Fallback, b.moment(old.Until)))
	}
	if band := shown.Standing; band != nil {
		warnings = append(warnings, fmt.Sprintf("The standing approval may move the ratio again, between %d%% and %d%%.", band.Min, band.Max))
	}
	shown.Warning = strings.Join(warnings, " ")
	return shown, nil
}

// SetStanding gives or replaces a standing approval, and moves the ratio into its band.
func (b Book) SetStanding(by api.Caller, in api.StandingRequest) (api.Terms, error) {
	var warnings []string
	shown, err := b.amend(change{by: by, group: in.Group, action: "auto", why: in.Why}, func(t *terms) (string, error) {
		if err := cmp.Or(checkPercent("min", in.Min), checkPercent("max", in.Max)); err != nil {
			return "", err
		}
		band := tuning.Band{Min: *in.Min, Max: *in.Max}
		if band.Min > band.Max {
			return "", api.Invalidf("min (%d) is above max (%d)", band.Min, band.Max)
		}
		old := t.Agreement
		t.Agreement = old.Within(band, b.Now)
		detail := fmt.Sprintf("standing approval for ratios from %d%% to %d%%", band.Min, band.Max)
		if !old.Until.IsZero() {
			warnings = append(warnings, fmt.Sprintf("Nothing is tuned until %s, when the ratio returns to %d%%.", b.moment(old.Until), t.Agreement.Fallback))
		}
		if ratio := t.Agreement.Ratio; ratio != old.Ratio {
			warnings = append(warnings, fmt.Sprintf("The ratio of %d%% lay outside the band, and is now %d%%.", old.Ratio, ratio))
			return detail + ", and so the " + describeRatio(old.Ratio, ratio), b.withdraw(t, "the standing approval moved the ratio")
		}
		if old.Standing != nil && *old.Standing == band && old.Fallback == t.Agreement.Fallback {
			return "", nil
		}
		return detail, nil
	})
	if err != nil {
		return api.Terms{}, err
	}
	shown.Warning = strings.Join(append(warnings, describeBounds(shown, *in.Min, *in.Max)...), " ")
	return shown, nil
}

// describeBounds says so if even the least ratio that was asked for is more than is lent, or the greatest is less.
func describeBounds(t api.Terms, least, greatest int) []string {
	switch {
	case least > t.Ceiling:
		return []string{fmt.Sprintf("The guarantee of %s leaves %d%% to lend, and no more is lent.", t.Group, t.Ceiling)}
	case greatest < min(t.Floor, t.Ceiling):
		return []string{fmt.Sprintf("The site's minimum share of %d%% is lent all the same.", t.Floor)}
	}
	return nil
}

// RevokeStanding ends a standing approval, and leaves the ratio where it is.
func (b Book) RevokeStanding(by api.Caller, in api.Revocation) (api.Terms, error) {
	return b.amend(change{by: by, group: in.Group, action: "auto-revoke", why: in.Why}, func(t *terms) (string, error) {
		if t.Agreement.Standing == nil {
			return "", nil
		}
		t.Agreement.Standing = nil
		return fmt.Sprintf("standing approval revoked; the ratio stays at %d%%", t.Agreement.Ratio), nil
	})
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
