package replay

import (
	"math"
	"slices"
	"time"
)

// Result is how a workload fared under one policy. The percentages are of all core-time between
// the first and the last submission.
type Result struct {
	Policy Policy `json:"policy"`
	Waits
	// UtilisationPercent counts only work that was not lost.
	UtilisationPercent float64 `json:"utilisation_percent"`
	// StrandedPercent is cores idle while as many cores' worth of jobs wait.
	StrandedPercent float64 `json:"stranded_percent"`
	// DeniedPercent is cores that a group has work waiting for while it uses less than it owns.
	DeniedPercent float64 `json:"denied_percent"`
	// KilledPercent is work lost to eviction.
	KilledPercent float64 `json:"killed_percent"`
	// LatePercent is the share of the jobs that start over an hour later than with no sharing. Only RunAll finds it.
	LatePercent float64 `json:"late_percent"`
	// Lenders covers the jobs submitted while their group had lately lent more than it borrowed. A baseline has none.
	Lenders Waits         `json:"lenders,omitzero"`
	Groups  []GroupResult `json:"groups"`
	// Timeline divides the span into equal parts.
	Timeline []Moment `json:"-"`
}

// Group returns how one group fared: zero if there is no such group.
func (r Result) Group(name string) GroupResult {
	if i := slices.IndexFunc(r.Groups, func(g GroupResult) bool { return g.Group == name }); i >= 0 {
		return r.Groups[i]
	}
	return GroupResult{}
}

// Waits sums up how long jobs waited, from their submission to their last start.
type Waits struct {
	Jobs          int     `json:"jobs"`
	MeanWaitHours float64 `json:"mean_wait_hours"`
	P95WaitHours  float64 `json:"p95_wait_hours"`
	// NeverStarted counts the jobs that the policy lets run nowhere. They wait until the last other job ends.
	NeverStarted int `json:"never_started_jobs"`
}

// GroupResult is how one group fared.
type GroupResult struct {
	Group      string `json:"group"`
	OwnedCores int    `json:"owned_cores"`
	Waits
	// LentHours and BorrowedHours are billed hours.
	LentHours     float64 `json:"lent_hours"`
	BorrowedHours float64 `json:"borrowed_hours"`
	LatePercent   float64 `json:"late_percent"`
}

// Moment is the mean state of the pool over a part of the span, in cores.
type Moment struct {
	Time          time.Time
	Busy, Waiting float64
}

const timelineParts = 300

// meter adds up core-seconds between the first and the last submission.
type meter struct {
	span, cores                    int64
	useful, lost, stranded, denied int64
	// started counts the jobs that are running or done; lastEnd is when the last of them ended.
	started  int
	lastEnd  int64
	timeline [timelineParts]struct{ busy, waiting int64 }
}

func newMeter(w *world) meter {
	m := meter{span: max(cycle, w.jobs[len(w.jobs)-1].submit-w.origin)}
	for _, t := range w.tallies {
		m.cores += int64(t.owned)
	}
	return m
}

// within is how much of the time from start to end lies in the span.
func (m *meter) within(start, end int64) int64 { return min(end, m.span) - min(start, m.span) }

func (m *meter) worked(cores int, start, end int64) {
	m.useful += int64(cores) * m.within(start, end)
	m.lastEnd = max(m.lastEnd, end)
}

func (m *meter) killed(cores int, start, end int64) {
	m.lost += int64(cores) * m.within(start, end)
	m.started--
}

func (m *meter) partLength() int64 { return (m.span + timelineParts - 1) / timelineParts }

// measure counts the world, as a negotiation left it, until the next one.
func (m *meter) measure(w *world, until int64) {
	until = min(until, m.span)
	if until <= w.now {
		return
	}
	var busy, waiting, denied int64
	for _, t := range w.tallies {
		busy += int64(t.running)
		waiting += int64(t.waiting)
		denied += int64(min(t.waiting, max(0, t.owned-t.running)))
	}
	m.stranded += min(m.cores-busy, waiting) * (until - w.now)
	m.denied += denied * (until - w.now)
	for at, length := w.now, m.partLength(); at < until; at = (at/length + 1) * length {
		seconds := min(until, (at/length+1)*length) - at
		m.timeline[at/length].busy += busy * seconds
		m.timeline[at/length].waiting += waiting * seconds
	}
}

func (w *world) result() Result {
	m := &w.meter
	percent := func(coreSeconds int64) float64 { return rounded(100 * float64(coreSeconds) / float64(m.cores*m.span)) }
	r := Result{
		Policy:             w.Policy,
		UtilisationPercent: percent(m.useful), StrandedPercent: percent(m.stranded),
		DeniedPercent: percent(m.denied), KilledPercent: percent(m.lost),
	}
	waits, never := make([][]int64, len(w.groups)), make([]int, len(w.groups))
	var lenders []int64
	for index, j := range w.jobs {
		group := w.kinds[w.fates[index].kind].group
		if w.fates[index].node == idle {
			never[group]++
		}
		wait := w.startOf(index) - (j.submit - w.origin)
		if waits[group] = append(waits[group], wait); w.fates[index].ofLender {
			lenders = append(lenders, wait)
		}
	}
	r.Lenders = summarise(lenders, 0)
	neverInAll := 0
	for group, name := range w.groups {
		t := w.tallies[group]
		neverInAll += never[group]
		r.Groups = append(r.Groups, GroupResult{
			Group: name, OwnedCores: t.owned, Waits: summarise(waits[group], never[group]),
			LentHours: rounded(t.lent), BorrowedHours: rounded(t.borrowed),
		})
	}
	r.Waits = summarise(slices.Concat(waits...), neverInAll)
	for part, length := int64(0), m.partLength(); part*length < m.span; part++ {
		seconds := float64(m.within(part*length, (part+1)*length))
		r.Timeline = append(r.Timeline, Moment{
			Time: time.Unix(w.origin+part*length, 0).UTC(),
			Busy: float64(m.timeline[part].busy) / seconds, Waiting: float64(m.timeline[part].waiting) / seconds,
		})
	}
	return r
}

// startOf is a job's last start. One that could run nowhere waits until the end.
func (w *world) startOf(index int) int64 {
	if w.fates[index].node == idle {
		return max(w.meter.lastEnd, w.meter.span)
	}
	return w.fates[index].start
}

// countLate compares the starts with those of a replay with no sharing.
func (w *world) countLate(r *Result, alone *world) {
	late, all := make([]int, len(w.groups)), 0
	for index, f := range w.fates {
		if alone.fates[index].node != idle && w.startOf(index) > alone.startOf(index)+hour {
			late[w.kinds[f.kind].group]++
			all++
		}
	}
	r.LatePercent = rounded(100 * float64(all) / float64(r.Jobs))
	for i := range r.Groups {
		r.Groups[i].LatePercent = rounded(100 * float64(late[i]) / float64(max(1, r.Groups[i].Jobs)))
	}
}

const hour = 3600

// summarise sorts waits, which are in seconds.
func summarise(waits []int64, neverStarted int) Waits {
	if len(waits) == 0 {
		return Waits{}
	}
	slices.Sort(waits)
	var sum int64
	for _, wait := range waits {
		sum += wait
	}
	return Waits{
		Jobs: len(waits), NeverStarted: neverStarted,
		MeanWaitHours: rounded(float64(sum) / float64(len(waits)) / hour),
		P95WaitHours:  rounded(float64(waits[(len(waits)*95+99)/100-1]) / hour),
	}
}

func rounded(x float64) float64 { return math.Round(x*1e4) / 1e4 }
