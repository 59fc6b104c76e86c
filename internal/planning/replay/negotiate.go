package replay

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"groupshare/internal/pool"
)

// negotiator matches waiting jobs with nodes.
type negotiator struct {
	// waitingKinds lists the kinds with jobs in their queue.
	waitingKinds []int32
	// byFree holds the nodes by their number of free cores, and counts the size of each set.
	byFree []nodeSet
	counts []int
	// owned holds each group's nodes.
	owned []nodeSet
	// Each node with free cores is reserved or shared. Some reserved ones take filler or preemptible guests.
	reserved, shared, filler nodeSet
	// hopefuls lists, for each group, the kinds of the tier at hand that may yet find a node.
	hopefuls   [][]int32
	contenders []int
	order      []int32
	candidates nodeSet
}

func (w *world) setUpNegotiator() {
	nodes := len(w.nodes)
	w.reserved, w.shared, w.filler, w.candidates = newNodeSet(nodes), newNodeSet(nodes), newNodeSet(nodes), newNodeSet(nodes)
	w.hopefuls = make([][]int32, len(w.groups))
	for range w.groups {
		w.owned = append(w.owned, newNodeSet(nodes))
	}
	shared := make([]int, len(w.groups))
	for i := nodes - 1; i >= 0; i-- {
		cores, group := w.nodes[i].Total.CPUs, w.owner[i]
		for len(w.byFree) <= cores {
			w.byFree, w.counts = append(w.byFree, newNodeSet(nodes)), append(w.counts, 0)
		}
		w.byFree[cores].add(i)
		w.counts[cores]++
		w.owned[group].add(i)
		if w.Policy == Private || w.Policy == Static && shared[group]+cores > w.tallies[group].owned*staticRatio/100 {
			w.reserved.add(i)
		} else {
			w.shared.add(i)
			shared[group] += cores
		}
	}
}

func (w *world) setFree(node int, free pool.Resources) {
	n := &w.snapshot.Nodes[node]
	w.byFree[n.Free.CPUs].remove(node)
	w.counts[n.Free.CPUs]--
	n.Free = free
	w.byFree[free.CPUs].add(node)
	w.counts[free.CPUs]++
	w.changed = true
}

// negotiate starts what can start: by tier, then the group that uses least of what it owns, then the oldest job.
// Under our policies it knows no tiers, as a real negotiator does not: the directives must bring that order about.
func (w *world) negotiate() {
	w.order = append(w.order[:0], w.waitingKinds...)
	for tier := range w.config.Tiers {
		w.contenders = w.contenders[:0]
		for _, k := range w.order {
			if kind := &w.kinds[k]; w.steering == nil && kind.tier == tier || w.steering != nil && tier == 0 {
				if len(w.hopefuls[kind.group]) == 0 {
					w.contenders = append(w.contenders, kind.group)
				}
				w.hopefuls[kind.group] = append(w.hopefuls[kind.group], k)
				clear(w.queues[k].refused)
			}
		}
		for len(w.contenders) > 0 {
			group := slices.MinFunc(w.contenders, w.compareUse)
			if !w.startOldest(group) {
				w.contenders = slices.DeleteFunc(w.contenders, func(g int) bool { return g == group })
			}
		}
	}
}

// compareUse orders groups by the part of their own cores that they use. One that owns nothing goes last.
func (w *world) compareUse(a, b int) int {
	x, y := &w.tallies[a], &w.tallies[b]
	if x.owned == 0 || y.owned == 0 {
		return cmp.Or(min(y.owned, 1)-min(x.owned, 1), x.running-y.running, a-b)
	}
	return cmp.Or(x.running*y.owned-y.running*x.owned, a-b)
}

// startOldest starts the group's oldest job that finds a node, and reports whether there was one.
func (w *world) startOldest(group int) bool {
	for hopefuls := &w.hopefuls[group]; len(*hopefuls) > 0; {
		k := slices.MinFunc(*hopefuls, func(a, b int32) int { return cmp.Compare(w.queues[a].heap[0], w.queues[b].heap[0]) })
		isK := func(other int32) bool { return other == k }
		node := w.findNode(k)
		if node == idle {
			*hopefuls = slices.DeleteFunc(*hopefuls, isK)
			continue
		}
		if w.start(k, node); len(w.queues[k].heap) == 0 {
			*hopefuls, w.waitingKinds = slices.DeleteFunc(*hopefuls, isK), slices.DeleteFunc(w.waitingKinds, isK)
		}
		return true
	}
	return false
}

// findNode ranks nodes as the generated HTCondor config does: the group's reserved ones, its shared ones,
// others' shared ones, and last others' reserved ones that take some guests.
func (w *world) findNode(k int32) int {
	kind := &w.kinds[k]
	if slices.ContainsFunc(w.counts[kind.Size.CPUs:], func(nodes int) bool { return nodes > 0 }) {
		own := w.owned[kind.group]
		for _, set := range [...]nodeSet{w.reserved, w.shared} {
			if node := w.fullest(k, set, own, 0); node != idle {
				return node
			}
		}
		if kind.Limit > 0 || kind.Undeclared || kind.Preemptible || w.Policy == Pooled || w.Policy == Evicting {
			for _, set := range [...]nodeSet{w.shared, w.filler} {
				if node := w.fullest(k, set, own, ^uint64(0)); node != idle {
					return node
				}
			}
		}
	}
	if w.Policy == Evicting {
		return w.evictFor(kind)
	}
	return idle
}

// fullest finds the node with the fewest free cores that will start a job of the kind. It looks among
// those of set that are in own, or, if invert is all ones, that are not.
func (w *world) fullest(k int32, set, own nodeSet, invert uint64) int {
	kind, q := &w.kinds[k], &w.queues[k]
	if q.refused == nil {
		q.refused = newNodeSet(len(w.nodes))
	}
	var some uint64
	for i := range set {
		w.candidates[i] = set[i] & (own[i] ^ invert) &^ q.refused[i] &^ w.byFree[0][i]
		some |= w.candidates[i]
	}
	if some == 0 {
		return idle
	}
	now := w.clock()
	for free := kind.Size.CPUs; free < len(w.byFree); free++ {
		if w.counts[free] == 0 {
			continue
		}
		for i, word := range w.byFree[free] {
			for word &= w.candidates[i]; word != 0; word &= word - 1 {
				node := i*64 + bits.TrailingZeros64(word)
				if w.starts(node, kind, now) {
					return node
				}
				q.refused.add(node)
			}
		}
	}
	return idle
}

func (w *world) starts(node int, kind *kind, now time.Time) bool {
	n := &w.snapshot.Nodes[node]
	if fits := n.Free.Covers(kind.Size); !fits || w.steering == nil {
		return fits
	}
	d := w.steering.directive(node)
	use := d.UseOf(n, now)
	return d.Judge(&kind.Job, &use, now) == pool.Admitted
}
