package lending

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/controller/plan"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

// guests is the part of a group's terms that says whom it lends to.
type guests struct {
	Preemptible bool `json:"preemptible,omitempty"`
	// ReclaimAfter is nil until the owners choose.
	ReclaimAfter *time.Duration `json:"reclaim_after,omitempty"`
	// Partners holds the names that the groups had when they were chosen.
	Partners     []string      `json:"partners,omitempty"`
	LongestGuest time.Duration `json:"longest_guest,omitempty"`
}

const defaultReclaimAfter = time.Hour

func (g guests) reclaimAfter() time.Duration {
	return *cmp.Or(g.ReclaimAfter, new(defaultReclaimAfter))
}

// partners returns a group's partners by their present names, or nil for all. One that has left the config stays
// in the list, so that losing the last partner opens the nodes to nobody.
func (b Book) partners(group string, g guests) []string {
	names := api.List(g.Partners, b.Config.Canonical)
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > 1 {
		return slices.DeleteFunc(names, func(name string) bool { return name == group })
	}
	return names
}

// SetGuests changes those of a group's terms for guests that the request gives.
func (b Book) SetGuests(by api.Caller, in api.GuestsRequest) (api.Terms, error) {
	group := b.Config.Canonical(in.Group)
	shown, err := b.amend(Change{By: by, Group: group, Action: "terms", Why: in.Why}, func(t *terms) (_ string, err error) {
		old := t.guests
		if t.guests, err = b.chooseGuests(group, old, in); err != nil {
			return "", err
		}
		before, after := b.describeGuests(group, old), b.describeGuests(group, t.guests)
		var changes []string
		for i, name := range []string{"preemptible guests", "reclaim after", "partners", "longest guest"} {
			if before[i] != after[i] {
				changes = append(changes, fmt.Sprintf("%s from %s to %s", name, before[i], after[i]))
			}
		}
		if !slices.Equal(b.partners(group, old), b.partners(group, t.guests)) {
			t.Agreement.Since = b.Now // others' waiting counts now
		}
		return strings.Join(changes, "; "), nil
	})
	if err != nil {
		return api.Terms{}, err
	}
	shown.Warning = strings.Join(b.guestWarnings(shown, in), " ")
	return shown, nil
}

func (b Book) chooseGuests(group string, g guests, in api.GuestsRequest) (_ guests, err error) {
	if in.Preemptible == nil && in.Partners == nil && in.ReclaimAfter == "" && in.LongestGuest == "" {
		return g, api.Invalidf("give one or more of preemptible, reclaim_after, partners and longest_guest")
	}
	g.Preemptible = *cmp.Or(in.Preemptible, &g.Preemptible)
	if in.ReclaimAfter != "" {
		wait, err := ParseReclaimAfter(in.ReclaimAfter)
		if err != nil {
			return g, api.Invalidf("reclaim after: %v", err)
		}
		g.ReclaimAfter = &wait
	}
	if in.LongestGuest != "" {
		if g.LongestGuest, err = ParseLongestGuest(in.LongestGuest); err != nil {
			return g, api.Invalidf("longest guest: %v", err)
		}
	}
	if in.Partners != nil {
		g.Partners, err = b.checkPartners(group, *in.Partners)
	}
	return g, err
}

func (b Book) checkPartners(group string, names []string) (partners []string, err error) {
	for _, name := range names {
		switch name, err = b.Config.FindGroup(name); {
		case err != nil:
			return nil, api.Invalidf("partners: %v", err)
		case name == group:
			return nil, api.Invalidf("partners: %s needs no partnership with itself; to lend to nobody, set its ratio to 0", group)
		case !b.active(name):
			return nil, api.Invalidf("partners: %s is retired", name)
		}
		partners = append(partners, name)
	}
	slices.Sort(partners)
	return slices.Compact(partners), nil
}

// ParseReclaimAfter reads a span of time, or "never".
func ParseReclaimAfter(text string) (time.Duration, error) {
	if strings.EqualFold(strings.TrimSpace(text), api.NeverReclaim) {
		return plan.Never, nil
	}
	return wholeSeconds(text, api.NeverReclaim)
}

// ParseLongestGuest reads a span of time, or "any", for which it returns zero.
func ParseLongestGuest(text string) (time.Duration, error) {
	if slices.Contains([]string{api.AnyGuest, "none", "default"}, strings.ToLower(strings.TrimSpace(text))) {
		return 0, nil
	}
	longest, err := wholeSeconds(text, api.AnyGuest)
	if err == nil && longest == 0 {
		return 0, fmt.Errorf("no guest is that short: to lend nothing set the ratio to 0, and for no bound say %s", api.AnyGuest)
	}
	return longest, err
}

// wholeSeconds reads a span as fine as the nodes count it.
func wholeSeconds(text, otherwise string) (time.Duration, error) {
	span, err := when.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%w; or say %s", err, otherwise)
	} else if span%time.Second != 0 {
		return 0, fmt.Errorf("%s is not a whole number of seconds", when.FormatDuration(span))
	}
	return span, nil
}

func (b Book) describeGuests(group string, g guests) [4]string {
	return [...]string{
		map[bool]string{true: "on", false: "off"}[g.Preemptible], describeWait(g.reclaimAfter()),
		cmp.Or(strings.Join(b.partners(group, g), ","), "all"), describeLongest(g.LongestGuest),
	}
}

func describeWait(d time.Duration) string {
	if d == plan.Never {
		return api.NeverReclaim
	}
	return when.FormatDuration(d)
}

func describeLongest(d time.Duration) string {
	if d == 0 {
		return api.AnyGuest
	}
	return when.FormatDuration(d)
}

// guestWarnings says in what the terms just asked for do less than their owner may expect.
func (b Book) guestWarnings(t api.Terms, in api.GuestsRequest) (warnings []string) {
	if in.ReclaimAfter != "" && !t.Preemptible {
		warnings = append(warnings, "The wait before a reclaim has no effect until preemptible guests are allowed.")
	}
	longest, _ := ParseLongestGuest(cmp.Or(in.LongestGuest, api.AnyGuest)) // it was read before
	if longest > 0 && !slices.ContainsFunc(b.Config.Tiers, func(tier conf.Tier) bool { return tier.Limit.Duration > 0 && tier.Limit.Duration <= longest }) {
		warnings = append(warnings, "Every tier is longer than that, so a guest must give a duration of its own or declare nothing.")
	}
	if longest > 0 || in.Partners != nil && len(t.Partners) > 0 {
		warnings = append(warnings, "A guest that already runs keeps its limit.")
		if t.Floor > 0 {
			warnings = append(warnings, fmt.Sprintf("The site's minimum share of %d%% stays open to every guest.", t.Floor))
		}
	}
	if in.Preemptible != nil && t.Preemptible && b.Cycle != nil {
		older := func(n pool.Node) bool { return n.Owner == t.Group && n.Older }
		if slices.ContainsFunc(b.Cycle.Snapshot.Nodes, older) {
			warnings = append(warnings, "Some of its nodes still run an older groupshare, and take no preemptible guests until an admin upgrades them.")
		}
	}
	return warnings
}
