package ledger

import (
	"cmp"
	"iter"
	"math/bits"

	"groupshare/internal/pool"
)

// Part is what a run had of one node. Only a parallel job has more than one.
type Part struct {
	Node, Owner, Class Name
	Score              pool.Score
	Size               pool.Resources
	// Units is the price for each second: in GPUs if the run had one, and otherwise in CPUs.
	Units int
	// CPUTime is in seconds, and zero unless the entry is Measured.
	CPUTime int64
}

// Parts is a list of parts as it is stored, which keeps an Entry comparable.
type Parts string

// PackParts makes such a list.
func PackParts(parts []Part) Parts {
	var fields []int64
	for _, p := range parts {
		fields = append(fields, int64(p.Node), int64(p.Owner), int64(p.Class), int64(p.Score),
			int64(p.Size.CPUs), int64(p.Size.MemoryMB), int64(p.Size.GPUs), int64(p.Units), p.CPUTime)
	}
	return Parts(pack(fields...))
}

func (p Parts) unpack() (parts []Part) {
	for n := numbers(p); len(n) > 0; {
		parts = append(parts, Part{n.name(), n.name(), n.name(), pool.Score(n.next()), pool.Resources{CPUs: n.int(), MemoryMB: n.int(), GPUs: n.int()}, n.int(), n.next()})
	}
	return parts
}

// ByNode yields a run once for each of its nodes, as if it had been there alone. It counts as a run only on the first.
// Each is valid until the next.
func (e *Entry) ByNode() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		if !yield(e) || e.Others == "" {
			return
		}
		other := *e
		other.Others, other.further = "", true
		for _, other.Part = range e.Others.unpack() {
			if !yield(&other) {
				return
			}
		}
	}
}

// changeParts lets change alter each of the run's parts.
func (e *Entry) changeParts(change func(Part) Part) {
	if e.Part = change(e.Part); e.Others == "" {
		return
	}
	others := e.Others.unpack()
	for i := range others {
		others[i] = change(others[i])
	}
	e.Others = PackParts(others)
}

// whole adds up the run's parts.
func (e *Entry) whole() (cores, cpuTime int64) {
	cores, cpuTime = int64(e.Size.CPUs), e.CPUTime
	for _, p := range e.Others.unpack() {
		cores, cpuTime = cores+int64(p.Size.CPUs), cpuTime+p.CPUTime
	}
	return cores, cpuTime
}

// Measure sets the run's CPU time, which its nodes share by their cores.
func (e *Entry) Measure(seconds int64) {
	cores, _ := e.whole()
	e.Measured, seconds = true, min(seconds, cores*(e.End-e.Start))
	e.changeParts(func(p Part) Part {
		p.CPUTime = share(seconds, int64(p.Size.CPUs), cores)
		seconds, cores = seconds-p.CPUTime, cores-int64(p.Size.CPUs)
		return p
	})
}

// share returns amount times part over whole, rounded down. None is negative.
func share(amount, part, whole int64) int64 {
	if part >= whole {
		return amount
	}
	high, low := bits.Mul64(uint64(amount), uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return int64(quotient)
}

// fillFrom takes, from another account of the same run, the CPU time and the scores that this one lacks.
func (e *Entry) fillFrom(other *Entry) {
	if _, cpuTime := other.whole(); other.Measured && !e.Measured {
		e.Measure(cpuTime)
	}
	e.changeParts(func(p Part) Part {
		p.Score = cmp.Or(p.Score, other.scoreOn(p.Node))
		return p
	})
}

// keepScoresOf gives the run the scores that an earlier account of it had.
func (e *Entry) keepScoresOf(old *Entry) {
	e.changeParts(func(p Part) Part {
		p.Score = cmp.Or(old.scoreOn(p.Node), p.Score)
		return p
	})
}

func (e *Entry) scoreOn(node Name) pool.Score {
	for part := range e.ByNode() {
		if part.Node == node {
			return part.Score
		}
	}
	return 0
}
