package pool

import (
	"math"
)

// Figures are those of Usage, and two that compare groups. Their unit depends on where they stand.
type Figures[N int64 | float64] struct {
	Owned           N `json:"owned_cores"`
	Reserved        N `json:"reserved_cores"`
	Shared          N `json:"shared_cores"`
	Unavailable     N `json:"unavailable_cores"`
	Guaranteed      N `json:"guaranteed_cores"`
	Recalled        N `json:"recalled_cores"`
	OwnUse          N `json:"own_use_cores"`
	Lent            N `json:"lent_cores"`
	IdleReserved    N `json:"idle_reserved_cores"`
	IdleShared      N `json:"idle_shared_cores"`
	Borrowed        N `json:"borrowed_cores"`
	Running         N `json:"running_cores"`
	Waiting         N `json:"waiting_cores"`
	WaitingJobs     N `json:"waiting_jobs"`
	WaitingToBorrow N `json:"waiting_to_borrow_cores"`
	NoGroupUse      N `json:"no_group_use_cores"`
	Returned        N `json:"returned_cores"`
	UnrunnableJobs  N `json:"unrunnable_jobs"`
	Stranded        N `json:"stranded_cores" doc:"Idle while as many cores' worth of jobs wait in the pool"`
	Denied          N `json:"denied_cores" doc:"Waited for by a group that uses less than its healthy cores"`
}

// Totals are figures times seconds: core-seconds.
type Totals = Figures[int64]

// Means are figures averaged over the time that was recorded.
type Means = Figures[float64]

const allFields = 20

// Fields lists the figures in the order in which they are stored: a new one goes last.
func (f *Figures[N]) Fields() [allFields]*N {
	return [...]*N{
		&f.Owned, &f.Reserved, &f.Shared, &f.Unavailable, &f.Guaranteed, &f.Recalled,
		&f.OwnUse, &f.Lent, &f.IdleReserved, &f.IdleShared,
		&f.Borrowed, &f.Running, &f.Waiting, &f.WaitingJobs, &f.WaitingToBorrow,
		&f.Stranded, &f.Denied, &f.NoGroupUse, &f.Returned, &f.UnrunnableJobs,
	}
}

// fieldsOf has the same order. What a Usage lacks reads as zero.
func fieldsOf(u *Usage) [allFields]*int {
	return [...]*int{
		&u.Owned, &u.Reserved, &u.Shared, &u.Unavailable, &u.Guaranteed, &u.Recalled,
		&u.OwnUse, &u.Lent, &u.IdleReserved, &u.IdleShared,
		&u.Borrowed, &u.Running, &u.Waiting, &u.WaitingJobs, &u.WaitingToBorrow,
		new(int), new(int), &u.NoGroupUse, &u.Returned, &u.UnrunnableJobs,
	}
}

// Add adds o, the given number of times.
func (f *Figures[N]) Add(o *Figures[N], times N) {
	theirs := o.Fields()
	for i, field := range f.Fields() {
		*field += *theirs[i] * times
	}
}

// Busy counts the cores in use.
func (f *Figures[N]) Busy() N { return f.OwnUse + f.Lent + f.NoGroupUse }

// Whole stands for the whole pool where a group is named.
const Whole = ""

// FiguresOf returns each group's figures at one moment, and those of the Whole, for which alone jobs with no group count.
func FiguresOf(usage map[string]Usage) map[string]*Totals {
	whole := new(Totals)
	moment := map[string]*Totals{Whole: whole}
	for group, u := range usage {
		f := new(Totals)
		fields := f.Fields()
		for i, value := range fieldsOf(&u) {
			*fields[i] = int64(*value)
		}
		f.Denied = max(0, min(f.Waiting, f.Reserved+f.Shared-f.Running))
		whole.Add(f, 1)
		if group != NoGroup {
			moment[group] = f
		}
	}
	for _, f := range moment {
		f.Stranded = min(f.IdleReserved+f.IdleShared, whole.Waiting)
	}
	return moment
}

// MeansOf averages totals over the time that they cover.
func MeansOf(t *Totals, seconds int64) (m Means) {
	totals := t.Fields()
	for i, field := range m.Fields() {
		*field = math.Round(1000*float64(*totals[i])/float64(seconds)) / 1000
	}
	return m
}

// UsageOf rounds means to whole cores.
func UsageOf(m Means) (u Usage) {
	means := m.Fields()
	for i, field := range fieldsOf(&u) {
		*field = int(math.Round(*means[i]))
	}
	return u
}
