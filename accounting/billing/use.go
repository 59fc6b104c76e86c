package billing

import "math"

// Use is what some runs did with their cores, in seconds.
type Use struct {
	// MeasuredCores is the part of Cores whose CPUTime is known.
	Cores, MeasuredCores, CPUTime int64
}

// CPUTimeHours is nil if cores were held, and the CPU time of none is known.
func (u Use) CPUTimeHours() *float64 {
	if u.Cores > 0 && u.MeasuredCores == 0 {
		return nil
	}
	return new(Hours(u.CPUTime))
}

// EfficiencyPercent is the CPU time over the time of the cores for which it is known, or nil if there are none.
func (u Use) EfficiencyPercent() *float64 {
	if u.MeasuredCores == 0 {
		return nil
	}
	return new(math.Round(1e4*float64(u.CPUTime)/float64(u.MeasuredCores)) / 100)
}
