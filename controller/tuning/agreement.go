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
	// Until, if set, is when Ratio gives way to Fallback. Nothing is tuned or proposed before then.
	Until    time.Time `json:"until,omitzero"`
	Fallback int       `json:"fallback,omitempty"`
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
	From     int       `json:"from"`
	To       int       `json:"to"`
	Expires  time.Time `json:"expires"`
	Evidence Evidence  `json:"evidence"`
}

// errNoProposal refuses a decision when no proposal is open, or the open one has expired.
var errNoProposal = errors.New("no proposal is open")

// Set changes the ratio for good. It ends any open proposal, which was about the old ratio.
func (a Agreement) Set(ratio int, now time.Time) (Agreement, error) {
	if ratio < 0 || ratio > 100 {
		return a, fmt.Errorf("a ratio is a percentage from 0 to 100, not %d", ratio)
	}
	return a.with(ratio, now), nil
}

func (a Agreement) with(ratio int, now time.Time) Agreement {
	a.Ratio, a.Since = ratio, now
	a.Until, a.Fallback, a.Open = time.Time{}, 0, nil
	return a
}

// Within gives a standing approval. A ratio outside the band moves to its edge, which ends any open proposal.
// A ratio that is to return later moves likewise.
func (a Agreement) Within(band Band, now time.Time) Agreement {
	a.Standing = &band
	if !a.Until.IsZero() {
		a.Fallback = min(max(a.Fallback, band.Min), band.Max)
	}
	if ratio := min(max(a.Ratio, band.Min), band.Max); ratio != a.Ratio {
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
	next, err := a.Set(ratio, now)
	if err == nil && !until.IsZero() {
		next.Until, next.Fallback = until, a.Ratio
	}
	return next, err
}

// Reject refuses the open proposal, which starts the cool-down.
func (a Agreement) Reject(now time.Time) (Agreement, error) {
	if !a.awaits(now) {
		return a, errNoProposal
	}
	if a.Open.To > a.Open.From {
		a.RefusedHigher = now
	} else {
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
		return a.with(a.Fallback, now), true
	case a.Open != nil && !a.awaits(now):
		return a.with(a.Ratio, now), true
	}
	return a, false
}

func (a Agreement) awaits(now time.Time) bool { return a.Open != nil && now.Before(a.Open.Expires) }
