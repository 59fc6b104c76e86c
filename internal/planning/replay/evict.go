package replay

import (
	"math/bits"

	"groupshare/internal/pool"
)

// evictFor makes a place for a job on the node of its own group where that loses the least work.
func (w *world) evictFor(kind *kind) int {
	best, least := idle, int64(forever)
	for i, word := range w.owned[kind.group] {
		for ; word != 0; word &= word - 1 {
			node := i*64 + bits.TrailingZeros64(word)
			var lost int64
			fits := w.victims(node, kind.Size, func(index int) {
				lost += (w.now - w.fates[index].start) * int64(w.kinds[w.fates[index].kind].Size.CPUs)
			})
			if fits && lost < least {
				best, least = node, lost
			}
		}
	}
	if best != idle {
		w.victims(best, kind.Size, w.evict)
	}
	return best
}

// victims visits the node's guests, the youngest first, until they would leave room for size.
// It reports whether they would.
func (w *world) victims(node int, size pool.Resources, visit func(index int)) bool {
	free := w.snapshot.Nodes[node].Free
	for at := len(w.hosted[node]) - 1; at >= 0 && !free.Covers(size); at-- {
		index := int(w.hosted[node][at])
		if kind := &w.kinds[w.fates[index].kind]; kind.group != w.owner[node] {
			free = free.Plus(kind.Size)
			visit(index)
		}
	}
	return free.Covers(size)
}

// evict puts a job back in the queue, in its old place. Its work so far is lost.
func (w *world) evict(index int) {
	w.meter.killed(w.kinds[w.fates[index].kind].Size.CPUs, w.fates[index].start, w.now)
	if w.steering == nil {
		w.bill(index, w.now) // our books charge nobody for lost work
	}
	w.vacate(index)
	w.fates[index].node = idle
	if k := w.kinds[w.fates[index].kind]; w.steering != nil {
		k.Restarts++
		w.fates[index].kind = w.indexOf(k)
	}
	w.enqueue(index)
}
