package tuning

import (
	"math"
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/controller/plan"
	"groupshare/internal/pool"
)

// Tuner keeps a window of every group's demand and judges ratios by it. It is not safe for concurrent use.
type Tuner struct {
	settings     conf.Tuning
	minimumShare int
	slice        time.Duration
	// filling numbers the slice that the last observation ended in. Only those before it are judged.
	filling int64
	windows map[groupClass]*window
	// partners has the groups that lend only to some others.
	partners map[string][]string
}

// groupClass names a group's nodes of one class, or with no class all of them.
type groupClass struct{ group, class string }

// NewTuner returns a tuner that has observed nothing.
func NewTuner(config *conf.Config) *Tuner {
	return &Tuner{
		settings:     config.Tuning,
		minimumShare: config.Site.MinimumShare,
		slice:        max(config.Tuning.Window.Duration/slicesPerWindow, time.Millisecond),
		windows:      map[groupClass]*window{},
		partners:     map[string][]string{},
	}
}

// Heed notes each group's partners: from then on only their waiting counts as demand for its cores. Review calls it too.
func (t *Tuner) Heed(terms map[string]plan.Terms) {
	clear(t.partners)
	for group := range terms {
		if partners := terms[group].Partners; len(partners) > 0 {
			t.partners[group] = partners
		}
	}
}

// Observe records that usage held from one time until another. Time that is never observed is a gap,
// which is evidence of nothing. It reports whether Review has anything new to judge.
func (t *Tuner) Observe(from, until time.Time, usage map[string]pool.Usage, byClass pool.ClassUsage) bool {
	t.observe(from, until, "", usage)
	for class, usage := range byClass {
		t.observe(from, until, class, usage)
	}
	last := until.UnixNano() / int64(t.slice)
	fresh := last != t.filling
	t.filling = last
	return fresh
}

func (t *Tuner) observe(from, until time.Time, class string, usage map[string]pool.Usage) {
	wanted := 0
	for _, u := range usage {
		wanted += u.WaitingToBorrow
	}
	start, end, width := from.UnixNano(), until.UnixNano(), int64(t.slice)
	last := end / width
	for group, u := range usage {
		w := t.windows[groupClass{group, class}]
		if w == nil {
			w = new(window)
			t.windows[groupClass{group, class}] = w
		}
		w.latest = u
		byOthers := wanted - u.WaitingToBorrow
		if partners := t.partners[group]; partners != nil {
			byOthers = 0
			for _, partner := range partners {
				byOthers += usage[partner].WaitingToBorrow
			}
		}
		second := demandOf(u, byOthers)
		if second.withheld > 0 && t.clear(withheldShare(&second)) {
			second.clearSeconds = 1
		}
		for n := max(start/width, last-slicesPerWindow); n <= last; n++ {
			if overlap := min(end, (n+1)*width) - max(start, n*width); overlap > 0 {
				w.at(n).add(&second, time.Duration(overlap).Seconds())
			}
		}
	}
}

func (t *Tuner) startOf(slice int64) time.Time { return time.Unix(0, slice*int64(t.slice)).UTC() }

// Outcome is what a review did to an agreement.
type Outcome int

// The outcomes of a review.
const (
	Unchanged Outcome = iota
	Proposed          // a proposal is now open
	Tuned             // the ratio moved under the standing approval, which also ends an open proposal about it
	Withdrawn         // the open proposal's cause is gone
)

// judge returns what the demand calls for in a group's agreement. For Proposed and Tuned it also returns the change
// and its evidence.
func (t *Tuner) judge(s subject, a Agreement, now time.Time) (Agreement, Outcome, Proposal) {
	w := t.windows[s.demand]
	if w == nil || !t.settings.Enabled || !a.Until.IsZero() {
		return a, Unchanged, Proposal{}
	}
	r, present := review{Tuner: t, window: w, agreement: a.of(s.class)}, a.RatioOf(s.class)
	change := func(to, slices int) Proposal {
		return Proposal{Class: s.class, From: present, To: to, Evidence: t.evidence(s.demand, slices, to > present)}
	}
	if to, slices := r.withinBand(); to != present {
		return a.with(s.class, to, now), Tuned, change(to, slices)
	}
	if a.Open != nil {
		if a.Open.Class == s.class && r.causeIsGone() {
			return a.drop(now), Withdrawn, Proposal{}
		}
		return a, Unchanged, Proposal{}
	}
	to, slices := r.target()
	refused := r.agreement.RefusedLower
	if to > present {
		refused = r.agreement.RefusedHigher
	}
	if to == present || now.Before(refused.Add(t.settings.CoolDown.Duration)) {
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

// review holds the rules for one ratio at one moment. Those that return a ratio return the present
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

// roundUp makes a share a ratio that still reaches it once rounded down to whole cores: 2 of 3 need 67.
func roundUp(percent float64) int { return int(math.Ceil(percent - 1e-6)) }
