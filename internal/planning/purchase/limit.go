package purchase

import "math"

// maxNodes is the size of the largest design.
const maxNodes = 10000

// Limit is one thing that constrains a purchase.
type Limit int

// The limits. Floor and Cooling are in the site's units.
const (
	Budget Limit = iota
	Racks
	Floor
	Amps
	Power // mean kW
	Cooling
	MostNodes
	MostMemory    // usable GB of all nodes
	LeastMemory   // the same; this and those after it are lower limits
	MemoryPerCore // installed GB
	LeastDisk     // GB in each node
	limitCount
)

// String is also the name of the limit's flag.
func (l Limit) String() string {
	return [...]string{"budget", "racks", "floor", "amps", "kw", "cooling", "max-nodes", "max-memory", "min-memory", "memory-per-core", "min-disk"}[l]
}

func (l Limit) lower() bool { return l >= LeastMemory }

func (l Limit) unit(s *Site) string {
	floor, cooling := "m²", "kW"
	if s.Units == US {
		floor, cooling = "ft²", "tons"
	}
	return [...]string{s.Currency, "racks", floor, "A", "kW", cooling, "nodes", "GB", "GB", "GB", "GB"}[l]
}

// Limits holds a value for each limit: what is allowed, where zero means anything, or what a design uses.
type Limits [limitCount]float64

// slack lets a value that equals its limit pass, whatever the rounding.
const slack = 1 + 1e-9

// exceeded reports whether used breaks an upper limit.
func (allowed *Limits) exceeded(used *Limits) bool {
	for l := range LeastMemory {
		if allowed[l] > 0 && used[l] > allowed[l]*slack {
			return true
		}
	}
	return false
}

func (allowed *Limits) met(l Limit, used float64) bool { return used*slack >= allowed[l] }

// with returns the limits with one changed.
func (allowed *Limits) with(l Limit, value float64) Limits {
	changed := *allowed
	changed[l] = value
	return changed
}

// relaxed returns a limit loosened by a percentage.
func (allowed *Limits) relaxed(l Limit, percent float64) float64 {
	switch value := allowed[l]; {
	case l.lower():
		return value * max(1-percent/100, 0)
	case l == Racks || l == MostNodes:
		return math.Ceil(value*(1+percent/100) - 1e-9)
	default:
		return value * (1 + percent/100)
	}
}
