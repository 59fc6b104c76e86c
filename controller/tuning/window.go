package tuning

import (
	"cmp"
	"slices"
	"time"

	"groupshare/internal/pool"
)

// The window is cut into parts, and those into slices. With the default week, a part is a day,
// which evens out day and night, and a slice is two hours.
const (
	partsPerWindow  = 7
	slicesPerPart   = 12
	slicesPerWindow = partsPerWindow * slicesPerPart
)

// demand sums one group's figures over some time, in core-seconds.
type demand struct {
	// seconds is the time observed.
	seconds float64
	healthy float64
	// offered is what the ratio reaches: the shared cores and the recalled ones.
	offered  float64
	recalled float64
	// spare is idle, reserved, and neither guaranteed nor wanted by the owner.
	spare float64
	// withheld is the part of spare that other groups were waiting for.
	withheld float64
	// unlent is like withheld, but of all idle reserved cores: what preemptible guests could use.
	unlent float64
	// clearSeconds is the time for which withheld was clearly above the threshold.
	clearSeconds float64
	waiting      float64
	// borrowable is the part of waiting that could run on other groups' nodes.
	borrowable float64
}

// demandOf gives one second of a group's usage. wanted is what the other groups wait to borrow.
func demandOf(u pool.Usage, wanted int) demand {
	kept := u.Reserved - u.Guaranteed - u.Recalled
	spare := max(0, min(kept, u.IdleReserved-u.Waiting))
	// While cores that the group already lends stand idle, more of them would help nobody.
	withheld := max(0, min(spare, wanted-u.IdleShared))
	return demand{
		seconds: 1, healthy: float64(u.Reserved + u.Shared),
		offered: float64(u.Shared + u.Recalled), recalled: float64(u.Recalled),
		spare: float64(spare), withheld: float64(withheld), unlent: float64(max(0, min(u.IdleReserved-u.Waiting, wanted-u.IdleShared))),
		waiting: float64(u.Waiting), borrowable: float64(u.WaitingToBorrow),
	}
}

func (d *demand) add(o *demand, times float64) {
	d.seconds += o.seconds * times
	d.healthy += o.healthy * times
	d.offered += o.offered * times
	d.recalled += o.recalled * times
	d.spare += o.spare * times
	d.withheld += o.withheld * times
	d.unlent += o.unlent * times
	d.clearSeconds += o.clearSeconds * times
	d.waiting += o.waiting * times
	d.borrowable += o.borrowable * times
}

// A measure is one figure of some demand, as a percentage of the group's healthy cores.
type measure func(*demand) float64

func recalledShare(d *demand) float64 { return 100 * d.recalled / d.healthy }
func spareShare(d *demand) float64    { return 100 * d.spare / d.healthy }
func withheldShare(d *demand) float64 { return 100 * d.withheld / d.healthy }
func lendableShare(d *demand) float64 { return 100 * (d.offered + d.spare) / d.healthy }

// window is one group's recent demand: a ring of the slices of a window, and the slice being filled.
type window struct {
	ring [slicesPerWindow + 1]struct {
		number int64
		demand demand
	}
	latest pool.Usage
}

// at returns the slice with the given number, counted from 1970, emptied if its place held another.
func (w *window) at(number int64) *demand {
	place := &w.ring[uint64(number)%uint64(len(w.ring))]
	if place.number != number {
		place.number, place.demand = number, demand{}
	}
	return &place.demand
}

// stretch is a run of slices, oldest first.
type stretch []demand

// before returns the n slices that precede the one numbered end.
func (w *window) before(end int64, n int) stretch {
	s := make(stretch, n)
	for i := range s {
		number := end - int64(n-i)
		if place := &w.ring[uint64(number)%uint64(len(w.ring))]; place.number == number {
			s[i] = place.demand
		}
	}
	return s
}

func (s stretch) sum() demand {
	var total demand
	for i := range s {
		total.add(&s[i], 1)
	}
	return total
}

// level returns the highest value that m reaches in at least the given share of the observed slices.
func (s stretch) level(m measure, share float64) float64 {
	values := make([]float64, 0, len(s))
	for i := range s {
		if s[i].healthy > 0 {
			values = append(values, m(&s[i]))
		}
	}
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(float64(len(values))*(1-share))]
}

// Evidence is the recorded demand behind a proposal.
type Evidence struct {
	// From and Until bound the time that was judged.
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	// IdleCoreHours is what stood idle on the group's reserved nodes beyond its guarantee.
	IdleCoreHours float64 `json:"idle_core_hours"`
	// WantedCoreHours is the part of IdleCoreHours for which other groups had jobs waiting.
	WantedCoreHours float64 `json:"wanted_core_hours"`
	// RecalledCoreHours is what the group had recalled.
	RecalledCoreHours float64 `json:"recalled_core_hours"`
	// PreemptibleCoreHours is what stood idle on any of its reserved cores, the guarantee too, while others waited for them.
	PreemptibleCoreHours float64 `json:"preemptible_core_hours,omitempty"`
	// Waited says who waited, most first: the others for a higher ratio, the group itself for a lower one.
	Waited []Wait `json:"waited"`
}

// Wait is one group's waiting: cores asked for, times hours.
type Wait struct {
	Group     string  `json:"group"`
	CoreHours float64 `json:"core_hours"`
}

// evidence sums the last n slices for a proposal about some nodes.
func (t *Tuner) evidence(of groupClass, n int, higher bool) Evidence {
	const hour = 3600
	own := t.windows[of].before(t.filling, n).sum()
	e := Evidence{
		From: t.startOf(t.filling - int64(n)), Until: t.startOf(t.filling),
		IdleCoreHours: own.spare / hour, WantedCoreHours: own.withheld / hour, RecalledCoreHours: own.recalled / hour,
		PreemptibleCoreHours: own.unlent / hour,
	}
	if !higher {
		e.Waited = []Wait{{of.group, own.waiting / hour}}
		return e
	}
	for other, w := range t.windows {
		if partners := t.partners[of.group]; other == of || other.class != of.class || partners != nil && !slices.Contains(partners, other.group) {
			continue
		}
		if waited := w.before(t.filling, n).sum().borrowable; waited > 0 {
			e.Waited = append(e.Waited, Wait{other.group, waited / hour})
		}
	}
	slices.SortFunc(e.Waited, func(a, b Wait) int {
		return cmp.Or(cmp.Compare(b.CoreHours, a.CoreHours), cmp.Compare(a.Group, b.Group))
	})
	return e
}
