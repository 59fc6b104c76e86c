package ledger

import (
	"iter"

	"groupshare/internal/pool"
)

// Part is what a run had of one node. Only a parallel job has more than one.
type Part struct {
	Node, Owner, Class Name
	Size               pool.Resources
	// Units is the price for each second: in GPUs if the run had one, and otherwise in CPUs.
	Units int
}

// Parts is a list of parts as it is stored, which keeps an Entry comparable.
type Parts string

// PackParts makes such a list.
func PackParts(parts []Part) Parts {
	var fields []int64
	for _, p := range parts {
		fields = append(fields, int64(p.Node), int64(p.Owner), int64(p.Class), int64(p.Size.CPUs), int64(p.Size.MemoryMB), int64(p.Size.GPUs), int64(p.Units))
	}
	return Parts(pack(fields...))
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
		for n := numbers(e.Others); len(n) > 0; {
			other.Part = Part{n.name(), n.name(), n.name(), pool.Resources{CPUs: n.int(), MemoryMB: n.int(), GPUs: n.int()}, n.int()}
			if !yield(&other) {
				return
			}
		}
	}
}
