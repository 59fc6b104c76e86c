package history

import (
	"bytes"
	"strconv"

	"groupshare/internal/pool"
)

// measure sets the CPU time of a record's last run, and returns that of the job's earlier ones, or nil.
func (a *ad) measure(run *Run) (earlier *int64) {
	last, known := a.cpuTime(userCPU, systemCPU)
	whole, apart := a.cpuTime(allUserCPU, allSystemCPU)
	switch {
	case run.NeverRan && apart:
		return &whole
	case !known || run.NeverRan:
		return nil
	// A node that went silent has not told its last figure. Releases with no cumulative attributes may give the whole job's.
	case run.Outcome != Lost && (apart || run.Source == Epoch || !run.Again):
		run.CPUTime = &last
	}
	if apart && whole >= last {
		return new(whole - last)
	}
	return nil
}

func (a *ad) cpuTime(user, system attr) (seconds int64, known bool) {
	inUser, hasUser := a.number(user)
	inSystem, hasSystem := a.number(system)
	return inUser + inSystem, hasUser && (hasSystem || !a.has(system)) && min(inUser, inSystem) >= 0
}

// CPUSeconds returns the run's CPU time if it is known. A user can forge it, so it is cut to what the slots could give.
func (r *Run) CPUSeconds() (seconds int64, known bool) {
	if r.CPUTime == nil || *r.CPUTime < 0 {
		return 0, false
	}
	return min(*r.CPUTime, int64(r.Size.CPUs)*r.Seconds()), true
}

// score is what the node advertised. The schedd copies it as a value, never as an expression.
func (a *ad) score() pool.Score {
	text := bytes.Trim(a.values[nodeScore], " \t\r\n\"")
	if len(text) == 0 {
		return 0
	}
	perCore, _ := strconv.ParseFloat(string(text), 64) // anything else is no score
	return pool.ScoreOf(perCore)
}
