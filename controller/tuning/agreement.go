// Package tuning judges each group's ratio by the demand that was seen, and proposes or makes a change. It is pure.
package tuning

import (
	"errors"
	"fmt"
	"time"
)

// Agreement is what one group has agreed to lend, and what it is being asked.
// Its methods return the changed agreement and leave their receiver as it was.
type Agreement struct {
	// Ratio is the percentage of its healthy cores that the group lends.
	Ratio int `json:"ratio"`
	// Classes holds the classes of nodes that have been set or judged apart from the others.
	Classes map[string]Class `json:"classes,omitempty"`
	// Until, if set, is when Ratio, or that of UntilClass, gives way to Fallback. Nothing is tuned or proposed before then.
	Until      time.Time `json:"until,omitzero"`
	UntilClass string    `json:"until_class,omitempty"`
	Fallback   int       `json:"fallback,omitempty"`
	// Standing is the standing approval, or nil.
	Standing *Band `json:"standing,omitempty"`
	// Open is the proposal that awaits a decision, or nil.
	Open *Proposal `json:"open,omitempty"`
	// Since is when evidence begins to count: older demand was met under other terms, or was judged already.
	Since time.Time `json:"since,omitzero"`
	// RefusedHigher and RefusedLower are when the owners last rejected a proposal of each kind.
	RefusedHigher time.Time `json:"refused_higher,omitzero"`
	RefusedLower  time.Time `json:"refused_lower,omitzero"`
}

// Band is a range of ratios, both ends included.
type Band struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Proposal is a change of ratio, with the reason for it.
type Proposal struct {
	// Class is empty if it is about the group's ratio.
	Class    string    `json:"class,omitempty"`
	From     int       `json:"from"`
	To       int       `json:"to"`
	Expires  time.Time `json:"expires"`
	Evidence Evidence  `json:"evidence"`
}

// errNoProposal refuses a decision when no proposal is open, or the open one has expired.
var errNoProposal = errors.New("no proposal is open")

// Set changes the ratio for good, for every class but those that were set by hand.
func (a Agreement) Set(ratio int, now time.Time) Agreement { return a.with("", ratio, now) }

// with changes the ratio of a class, or the group's for "". It ends the proposal and the deadline that were about the old one.
func (a Agreement) with(class string, ratio int, now time.Time) Agreement {
	moves := func(other string) bool { return other == class || class == "" && !a.Classes[other].ByHand }
	if a.Open != nil && (moves(a.Open.Class) || a.Open.Class == "") {
		a.Open = nil
	}
	if moves(a.UntilClass) {
		a.Until, a.UntilClass, a.Fallback = time.Time{}, "", 0
	}
	if class != "" {
		return a.edit(class, func(c *Class) { c.Ratio, c.Since = ratio, now })
	}
	for name := range a.Classes {
		if moves(name) {
			a = a.edit(name, func(c *Class) { c.Ratio = ratio })
		}
	}
	a.Ratio, a.Since = ratio, now
	return a
}

// drop ends the open proposal undecided. The next needs new evidence.
func (a Agreement) drop(now time.Time) Agreement {
	class := a.Open.Class
	if a.Open = nil; class != "" {
		return a.edit(class, func(c *Class) { c.Since = now })
	}
	a.Since = now
	return a
}

// Within gives a standing approval. A ratio outside the band moves to its edge, which ends any open proposal.
// So do a ratio that is to return later, and those of the classes that were not set by hand.
func (a Agreement) Within(band Band, now time.Time) Agreement {
	a.Standing = &band
	inside := func(ratio int) int { return min(max(ratio, band.Min), band.Max) }
	if !a.Until.IsZero() && !a.Classes[a.UntilClass].ByHand {
		a.Fallback = inside(a.Fallback)
	}
	for name, c := range a.Classes {
		if !c.ByHand && inside(c.Ratio) != c.Ratio {
			a = a.edit(name, func(c *Class) { c.Ratio, c.Since = inside(c.Ratio), now })
			a.Open = nil
		}
	}
	if ratio := inside(a.Ratio); ratio != a.Ratio {
		a.Ratio, a.Since, a.Open = ratio, now, nil
	}
	return a
}

// Approve answers the open proposal with a ratio, which need not be the proposed one.
// If until is not zero, the present ratio returns then.
func (a Agreement) Approve(ratio int, until, now time.Time) (Agreement, error) {
	if !a.awaits(now) {
		return a, errNoProposal
	}
	if !until.IsZero() && !until.After(now) {
		return a, errors.New("the end of the approval is in the past")
	}
	if ratio < 0 || ratio > 100 {
		return a, fmt.Errorf("a ratio is a percentage from 0 to 100, not %d", ratio)
	}
	class := a.Open.Class
	next := a.with(class, ratio, now)
	if !until.IsZero() {
		next.Until, next.UntilClass, next.Fallback = until, class, a.RatioOf(class)
	}
	return next, nil
}

// Reject refuses the open proposal, which starts the cool-down.
func (a Agreement) Reject(now time.Time) (Agreement, error) {
	if !a.awaits(now) {
		return a, errNoProposal
	}
	switch p := a.Open; {
	case p.Class != "" && p.To > p.From:
		a = a.edit(p.Class, func(c *Class) { c.RefusedHigher = now })
	case p.Class != "":
		a = a.edit(p.Class, func(c *Class) { c.RefusedLower = now })
	case p.To > p.From:
		a.RefusedHigher = now
	default:
		a.RefusedLower = now
	}
	a.Open = nil
	return a, nil
}

// Lapse applies the deadlines: an open proposal expires, and a ratio approved until some time gives
// way to the old one. It reports whether either happened; the two are never pending together.
func (a Agreement) Lapse(now time.Time) (Agreement, bool) {
	switch {
	case !a.Until.IsZero() && !now.Before(a.Until):
		return a.with(a.UntilClass, a.Fallback, now), true
	case a.Open != nil && !a.awaits(now):
		return a.drop(now), true
	}
	return a, false
}

func (a Agreement) awaits(now time.Time) bool { return a.Open != nil && now.Before(a.Open.Expires) }
