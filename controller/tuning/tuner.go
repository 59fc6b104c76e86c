package tuning

import (
	"math"
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/internal/pool"
)

// Tuner keeps a window of every group's demand and judges ratios by it. It is not safe for concurrent use.
type Tuner struct {
	settings     conf.Tuning
	minimumShare int
	slice        time.Duration
	// filling numbers the slice that the last observation ended in. Only those before it are judged.
	filling int64
	windows map[string]*window
}

// NewTuner returns a tuner that has observed nothing.
func NewTuner(config *conf.Config) *Tuner {
	return &Tuner{
		settings:     config.Tuning,
		minimumShare: config.Site.MinimumShare,
		slice:        max(config.Tuning.Window.Duration/slicesPerWindow, time.Millisecond),
		windows:      map[string]*window{},
	}
}

// Observe records that usage held from one time until another. Time that is never observed is a gap,
// which is evidence of nothing. It reports whether Review has anything new to judge.
func (t *Tuner) Observe(from, until time.Time, usage map[string]pool.Usage) bool {
	wanted := 0
	for _, u := range usage {
		wanted += u.WaitingToBorrow
	}
	start, end, width := from.UnixNano(), until.UnixNano(), int64(t.slice)
	last := end / width
	for group, u := range usage {
		w := t.windows[group]
		if w == nil {
			w = new(window)
			t.windows[group] = w
		}
		w.latest = u
		second := demandOf(u, wanted-u.WaitingToBorrow)
		if second.withheld > 0 && t.clear(withheldShare(&second)) {
			second.clearSeconds = 1
		}
		for n := max(start/width, last-slicesPerWindow); n <= last; n++ {
			if overlap := min(end, (n+1)*width) - max(start, n*width); overlap > 0 {
				w.at(n).add(&second, time.Duration(overlap).Seconds())
			}
		}
	}
	fresh := last != t.filling
	t.filling = last
	return fresh
}

func (t *Tuner) startOf(slice int64) time.Time { return time.Unix(0, slice*int64(t.slice)).UTC() }

// Outcome is what a review did to an agreement.
type Outcome int

// The outcomes of a review.
const (
	Unchanged Outcome = iota
	Proposed          // a proposal is now open
	Tuned             // the ratio moved under the standing approval, which also ends any open proposal
	Withdrawn         // the open proposal's cause is gone
)

// judge returns what the demand calls for in a group's agreement. For Proposed and Tuned it also returns the change
// and its evidence.
func (t *Tuner) judge(group string, a Agreement, now time.Time) (Agreement, Outcome, Proposal) {
	w := t.windows[group]
	if w == nil || !t.settings.Enabled || !a.Until.IsZero() {
		return a, Unchanged, Proposal{}
	}
	r := review{Tuner: t, window: w, agreement: a}
	change := func(to, slices int) Proposal {
		return Proposal{From: a.Ratio, To: to, Evidence: t.evidence(group, slices, to > a.Ratio)}
	}
	if to, slices := r.withinBand(); to != a.Ratio {
		return a.with(to, now), Tuned, change(to, slices)
	}
	if a.Open != nil {
		if r.causeIsGone() {
			return a.with(a.Ratio, now), Withdrawn, Proposal{}
		}
		return a, Unchanged, Proposal{}
	}
	to, slices := r.target()
	refused := a.RefusedLower
	if to > a.Ratio {
		refused = a.RefusedHigher
	}
	if to == a.Ratio || now.Before(refused.Add(t.settings.CoolDown.Duration)) {
		return a, Unchanged, Proposal{}
	}
	p := change(to, slices)
	p.Expires = now.Add(t.settings.Expiry.Duration)
	a.Open = &p
	return a, Proposed, p
}

// How much evidence each step needs. A core is asked for if it is spare half the time, and given back if it is
// recalled three quarters of the time, so steady demand never swings the ratio to and fro.
const (
	spareTime    = 1.0 / 2
	recalledTime = 3.0 / 4

	partsToRaise    = 3
	partsToWithdraw = 2
)

// A standing approval costs nobody's attention, so one slice that is wanted nearly throughout raises the ratio.
// It then falls only for cores that are recalled with no daily lull, which would undo the step.
const (
	standingWantedTime   = 0.9
	standingRecalledTime = 23.0 / 24
)

// review holds the rules for one group at one moment. Those that return a ratio return the present
// one if they see no cause to move it.
type review struct {
	*Tuner
	window    *window
	agreement Agreement
}

// target returns the ratio that the demand calls for, and the number of slices that show it.
func (r review) target() (ratio, slices int) {
	if to := r.higher(r.recent(partsToRaise*slicesPerPart), slicesPerPart); to != r.agreement.Ratio {
		return to, partsToRaise * slicesPerPart
	}
	return r.lower(), slicesPerWindow
}

// withinBand is target, as far as the standing approval reaches.
func (r review) withinBand() (ratio, slices int) {
	band, present := r.agreement.Standing, r.agreement.Ratio
	if band == nil {
		return present, 0
	}
	to, slices := present, 1
	if last := r.recent(1); last.sum().clearSeconds >= standingWantedTime*r.slice.Seconds() {
		to = r.higher(last, 1)
	}
	if to == present {
		to, slices = r.target()
	}
	allowed := min(max(to, band.Min), band.Max)
	if allowed < min(present, to) || allowed > max(present, to) {
		return present, 0
	}
	return allowed, slices
}

// higher asks for the spare cores if others wanted them in each run of length slices.
func (r review) higher(s stretch, length int) int {
	present := r.agreement.Ratio
	if !r.each(s, length, withheldShare, r.clear) || !r.clear(s.level(spareShare, spareTime)) {
		return present
	}
	return max(present, min(roundUp(s.level(lendableShare, spareTime)), r.ceiling()))
}

// lower gives back half of what the group keeps recalling. Recall still covers the rest, and
// the pool loses less when the group's campaign ends.
func (r review) lower() int {
	present := r.agreement.Ratio
	s := r.recent(slicesPerWindow)
	if !r.each(s, slicesPerPart, recalledShare, r.clear) {
		return present
	}
	share := recalledTime
	if r.agreement.Standing != nil {
		share = standingRecalledTime
	}
	recalled := s.level(recalledShare, share)
	if !r.clear(recalled) {
		return present
	}
	return min(present, max(roundUp(float64(min(present, r.ceiling()))-recalled/2), r.minimumShare))
}

func (r review) causeIsGone() bool {
	p, s := r.agreement.Open, r.recent(partsToWithdraw*slicesPerPart)
	if p.To > p.From {
		return r.ceiling() <= p.From || r.each(s, slicesPerPart, withheldShare, r.faint)
	}
	return r.minimumShare >= p.From || r.each(s, slicesPerPart, recalledShare, r.faint)
}

func (t *Tuner) clear(share float64) bool { return share > 1.5*float64(t.settings.Threshold) }
func (t *Tuner) faint(share float64) bool { return share < 0.5*float64(t.settings.Threshold) }

// recent returns the last n slices, or none if they begin before the agreement's Since or in a gap.
func (r review) recent(n int) stretch {
	s := r.window.before(r.filling, n)
	if s[0].seconds == 0 || r.startOf(r.filling-int64(n)).Before(r.agreement.Since) {
		return nil
	}
	return s
}

// each reports whether every run of length slices was mostly observed, and m passes the test in it.
func (r review) each(s stretch, length int, m measure, test func(float64) bool) bool {
	for run := range slices.Chunk(s, length) {
		d := run.sum()
		if d.seconds < r.slice.Seconds()*float64(length)/2 || d.healthy == 0 || !test(m(&d)) {
			return false
		}
	}
	return len(s) > 0
}

// ceiling is the least ratio that lends all that the guarantee leaves.
func (r review) ceiling() int {
	u := r.window.latest
	healthy := u.Reserved + u.Shared
	if healthy == 0 {
		return 0
	}
	return roundUp(100 * float64(healthy-u.Guaranteed) / float64(healthy))
}

// roundUp makes a share a ratio that still reaches it once rounded down to whole nodes: 2 of 3 need 67.
func roundUp(percent float64) int { return int(math.Ceil(percent - 1e-6)) }
