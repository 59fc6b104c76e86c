// Package merit gives each group its borrowing weight, from its awards and from what it has lent. It is pure.
package merit

import (
	"math"
	"time"

	"groupshare/conf"
)

// Merit is what a group has earned towards borrowing.
type Merit struct {
	// AwardCores is the number of cores that the rest of its award pays for until the award ends.
	AwardCores float64
	// NetLentHours is the core-hours that it has lent less those it has borrowed, each faded by its age.
	NetLentHours float64
	OwnedCores   int
}

// Weight is a group's claim on contended shared nodes. All its fields are in cores, and Total is the sum of the others.
type Weight struct {
	Total   float64
	Floor   float64
	Award   float64
	Lending float64
}

// fade returns what an amount of lending counts for at the given age.
func fade(settings conf.Borrowing, amount float64, age time.Duration) float64 {
	return amount * math.Exp2(-max(age, 0).Hours()/settings.HalfLife.Hours())
}

// weigh returns a weight above zero for each group in merits.
func weigh(settings conf.Borrowing, merits map[string]Merit) map[string]Weight {
	// A group that lends N cores for ever has a faded balance of N times the mean life, and so earns N.
	meanLife := settings.HalfLife.Hours() / math.Ln2
	weights := make(map[string]Weight, len(merits))
	most := 0.0
	for group, m := range merits {
		w := Weight{Award: max(m.AwardCores, 0), Lending: settings.LendingFactor * max(m.NetLentHours, 0) / meanLife}
		most = max(most, w.Award+w.Lending)
		weights[group] = w
	}
	// One core at least, so that a few minutes' lending in a new pool does not put a group far ahead.
	// A large group's floor grows with it, since the same few cores would be no help with its backlog.
	for group, w := range weights {
		floor := max(1, max(most, float64(merits[group].OwnedCores))*float64(settings.Floor)/100)
		w.Floor, w.Total = floor, floor+w.Award+w.Lending
		weights[group] = w
	}
	return weights
}
