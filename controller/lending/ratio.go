package lending

import (
	"fmt"
	"strings"

	"groupshare/controller"
	"groupshare/controller/plan"
	"groupshare/controller/tuning"
	"groupshare/internal/api"
)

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
		if err := checkPercent("min", in.Min); err != nil {
			return "", err
		}
		if err := checkPercent("max", in.Max); err != nil {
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

// ceilings holds, by group, the least ratio that lends all that the guarantee leaves in every class.
type ceilings map[string]int

// of gives no limit for a group with no healthy node in sight: Plan keeps the guarantee whatever the ratio.
func (c ceilings) of(group string) int {
	if ceiling, known := c[group]; known {
		return ceiling
	}
	return 100
}

func ceilingsOf(c *controller.Cycle) ceilings {
	if c == nil {
		return nil
	}
	type groupClass struct{ group, class string }
	healthy, lendable := map[groupClass]int{}, map[groupClass]int{}
	for i, decision := range c.Result.Nodes {
		n := &c.Snapshot.Nodes[i]
		if e := (groupClass{n.Owner, n.Class}); decision.Cores != (plan.Cores{}) {
			healthy[e] += n.Total.CPUs
			lendable[e] += n.Total.CPUs - decision.Cores.Guaranteed
		}
	}
	least := ceilings{}
	for e, cores := range healthy {
		if cores > 0 {
			least[e.group] = max(least[e.group], (100*lendable[e]+cores-1)/cores)
		}
	}
	return least
}
