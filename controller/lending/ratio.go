package lending

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"groupshare/controller"
	"groupshare/controller/tuning"
	"groupshare/internal/api"
)

// SetRatio sets the ratio of a group or of one class for good, and withdraws an open proposal about it. The present one
// keeps its end, if it has one, unless it is to become permanent.
func (b Book) SetRatio(by api.Caller, in api.RatioRequest) (api.Terms, error) {
	c := Change{By: by, Group: in.Group, Action: "ratio", Why: in.Why}
	if in.Class != "" {
		c.Action = "class-ratio"
	}
	var old, agreed tuning.Agreement
	shown, err := b.amend(c, func(t *terms) (_ string, err error) {
		if err := checkPercent("ratio", in.Ratio); err != nil {
			return "", err
		}
		old, agreed = t.Agreement, t.Agreement.Set(*in.Ratio, b.Now)
		if in.Class != "" {
			if in.Class, err = b.Config.FindClass(in.Class); err != nil {
				return "", api.NotFoundf("%v", err)
			}
			agreed = old.SetClass(in.Class, *in.Ratio, b.Now)
		}
		until, _ := deadline(old, in.Class)
		same := old.Ratio == agreed.Ratio && maps.Equal(old.ClassRatios(), agreed.ClassRatios()) && old.Classes[in.Class].ByHand == agreed.Classes[in.Class].ByHand
		if until.IsZero() && same || !until.IsZero() && !in.Permanent && old.RatioOf(in.Class) == *in.Ratio {
			if agreed = old; in.Class != "" {
				return "", nil
			}
			return "", keptRatios.Put(b.Tx, b.Config.Canonical(in.Group), keptRatio{by.Name, b.Now})
		}
		t.Agreement = agreed
		detail := describeRatio(in.Class, old.RatioOf(in.Class), *in.Ratio)
		if !until.IsZero() {
			detail += ", for good and no longer until " + b.moment(until)
		}
		return strings.Join(append([]string{detail}, movedClasses(old, agreed, in.Class)...), ", and the "), b.withdrawIfEnded(t, "the ratio was set by hand")
	})
	if err != nil {
		return api.Terms{}, err
	}
	shown.Warning = strings.Join(b.ratioWarnings(shown, in, old, agreed), " ")
	return shown, nil
}

// movedClasses describes how the classes that had a ratio of their own have moved, but for one.
func movedClasses(old, agreed tuning.Agreement, but string) (moves []string) {
	for _, class := range slices.Sorted(maps.Keys(old.ClassRatios())) {
		if from, to := old.RatioOf(class), agreed.RatioOf(class); class != but && from != to {
			moves = append(moves, describeRatio(class, from, to))
		}
	}
	return moves
}

func (b Book) ratioWarnings(shown api.Terms, in api.RatioRequest, old, agreed tuning.Agreement) []string {
	bounded := shown
	bounded.Ceiling = ceilingsOf(b.Cycle).of(shown.Group, in.Class)
	warnings := describeBounds(bounded, *in.Ratio, *in.Ratio)
	if until, _ := deadline(agreed, in.Class); !until.IsZero() {
		warnings = append(warnings, fmt.Sprintf("It still returns to %d%% at %s, unless you make it permanent.", old.Fallback, b.moment(until)))
	} else if !old.Until.Equal(agreed.Until) {
		warnings = append(warnings, fmt.Sprintf("It no longer returns to %d%% at %s.", old.Fallback, b.moment(old.Until)))
	}
	if in.Class != "" {
		if b.Cycle != nil && !slices.Contains(b.Cycle.Classes()[shown.Group], in.Class) {
			warnings = append(warnings, fmt.Sprintf("%s has no node of class %s now.", shown.Group, in.Class))
		}
		return warnings
	}
	if band := shown.Standing; band != nil {
		warnings = append(warnings, fmt.Sprintf("The standing approval may move the ratio again, between %d%% and %d%%.", band.Min, band.Max))
	}
	return append(warnings, describeOwnRatios(shown)...)
}

// describeOwnRatios names the classes that a change of the whole group leaves alone.
func describeOwnRatios(t api.Terms) (warnings []string) {
	for _, c := range t.Classes {
		if c.ByHand {
			warnings = append(warnings, fmt.Sprintf("Class %s keeps its own ratio of %d%%.", c.Class, c.Ratio))
		}
	}
	return warnings
}

// Warnings tells of ratios for classes that the config no longer has, since a renamed class would lend what its owners meant to keep.
func Warnings(c *controller.Cycle) (warnings []api.Warning) {
	for _, group := range c.Config.GroupNames() {
		ratios := c.Terms[group].ClassRatios
		for _, class := range slices.Sorted(maps.Keys(ratios)) {
			if _, err := c.Config.FindClass(class); err != nil && !c.Config.Groups[group].Retired {
				warnings = append(warnings, api.Warnf("", "%s has a ratio of %d%% for the class %s, which the config no longer has. Set it for the class that "+
					"those nodes are in now, and then run `groupshare ratio %[1]s default --class %[3]s`", group, ratios[class], class))
			}
		}
	}
	return warnings
}

// ResetRatio lets a class follow the group's ratio again.
func (b Book) ResetRatio(by api.Caller, in api.ClassReset) (api.Terms, error) {
	return b.amend(Change{By: by, Group: in.Group, Action: "class-ratio", Why: in.Why}, func(t *terms) (string, error) {
		old := t.Agreement
		class, err := b.Config.FindClass(in.Class)
		if old.HasOwn(in.Class) {
			class = in.Class // even if it has left the config
		} else if err != nil {
			return "", api.NotFoundf("%v", err)
		}
		if !old.HasOwn(class) {
			return "", nil
		}
		t.Agreement = old.ResetClass(class, b.Now)
		return describeRatio(class, old.RatioOf(class), old.Ratio) + ", which is the group's", b.withdrawIfEnded(t, "the ratio was set by hand")
	})
}

// SetStanding gives or replaces a standing approval, and moves the ratio into its band.
func (b Book) SetStanding(by api.Caller, in api.StandingRequest) (api.Terms, error) {
	var warnings []string
	shown, err := b.amend(Change{By: by, Group: in.Group, Action: "auto", Why: in.Why}, func(t *terms) (string, error) {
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
			warnings = append(warnings, fmt.Sprintf("Nothing is tuned until %s, when the ratio%s returns to %d%%.", b.moment(old.Until), ofClass(old.UntilClass), t.Agreement.Fallback))
		}
		moves := movedClasses(old, t.Agreement, "")
		for _, move := range moves {
			warnings = append(warnings, "The band moved the "+move+".")
		}
		if ratio := t.Agreement.Ratio; ratio != old.Ratio {
			warnings = append(warnings, fmt.Sprintf("The ratio of %d%% lay outside the band, and is now %d%%.", old.Ratio, ratio))
			moves = slices.Insert(moves, 0, describeRatio("", old.Ratio, ratio))
		}
		if len(moves) > 0 {
			return detail + ", and so the " + strings.Join(moves, ", and the "), b.withdraw(t, "the standing approval moved the ratio")
		}
		if old.Standing != nil && *old.Standing == band && old.Fallback == t.Agreement.Fallback {
			return "", nil
		}
		return detail, nil
	})
	if err != nil {
		return api.Terms{}, err
	}
	shown.Warning = strings.Join(slices.Concat(warnings, describeBounds(shown, *in.Min, *in.Max), describeOwnRatios(shown)), " ")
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
	return b.amend(Change{By: by, Group: in.Group, Action: "auto-revoke", Why: in.Why}, func(t *terms) (string, error) {
		if t.Agreement.Standing == nil {
			return "", nil
		}
		t.Agreement.Standing = nil
		return fmt.Sprintf("standing approval revoked; the ratio stays at %d%%", t.Agreement.Ratio), nil
	})
}
