package purchase

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"

	"groupshare/internal/pool"
)

// Mix holds the hours that jobs of each shape have run.
type Mix map[pool.Resources]float64

// HasMemory reports whether any job of the mix asks for memory.
func (m Mix) HasMemory() bool {
	for shape := range m {
		if shape.MemoryMB > 0 {
			return true
		}
	}
	return false
}

// sampleSize is how many jobs stand for a mix.
const sampleSize = 1000

// sample returns jobs as one would find them running, each shape in proportion to its hours and evenly spread.
func (m Mix) sample() []pool.Resources {
	shapes := slices.SortedFunc(maps.Keys(m), func(a, b pool.Resources) int {
		return cmp.Or(a.GPUs-b.GPUs, a.CPUs-b.CPUs, a.MemoryMB-b.MemoryMB)
	})
	upTo, total := make([]float64, len(shapes)), 0.0
	for i, shape := range shapes {
		total += m[shape]
		upTo[i] = total
	}
	if total <= 0 {
		return nil
	}
	jobs := make([]pool.Resources, sampleSize)
	for i := range jobs {
		_, at := math.Modf(float64(i+1) * math.Phi)
		jobs[i] = shapes[sort.SearchFloat64s(upTo, at*total)]
		jobs[i].CPUs = max(jobs[i].CPUs, 1)
	}
	return jobs
}

// packing is how a kind of node suits a mix.
type packing struct {
	// jobs is how many run at once on one node, on average.
	jobs float64
	// served is the share of the mix's core-time in jobs that fit the node at all.
	served float64
}

// pack fills nodes from the queue, as a negotiator would, until every job that fits has been placed.
func pack(sample []pool.Resources, size pool.Resources) packing {
	fitting := slices.DeleteFunc(slices.Clone(sample), func(job pool.Resources) bool { return !size.Covers(job) })
	if len(fitting) == 0 {
		return packing{}
	}
	smallest := size
	for _, job := range fitting {
		smallest = pool.Resources{CPUs: min(smallest.CPUs, job.CPUs), MemoryMB: min(smallest.MemoryMB, job.MemoryMB), GPUs: min(smallest.GPUs, job.GPUs)}
	}
	var free pool.Resources
	nodes, placed := 0, len(fitting)
	for queue := slices.Clone(fitting); len(queue) > 0; nodes++ {
		queue, free = fill(queue, size, smallest)
	}
	// The queue is endless in truth, so the last node is filled like the others.
	for more := 1; more > 0; placed += more {
		var left []pool.Resources
		left, free = fill(slices.Clone(fitting), free, smallest)
		more = len(fitting) - len(left)
	}
	return packing{jobs: float64(placed) / float64(nodes), served: coresOf(fitting) / coresOf(sample)}
}

// fill takes from the queue, in order, each job that fits what is still free. No job is less than smallest.
func fill(queue []pool.Resources, free, smallest pool.Resources) ([]pool.Resources, pool.Resources) {
	passed, next := 0, 0
	for ; next < len(queue) && free.Covers(smallest); next++ {
		if job := queue[next]; free.Covers(job) {
			free = free.Minus(job)
		} else {
			queue[passed] = job
			passed++
		}
	}
	copy(queue[next-passed:], queue[:passed])
	return queue[next-passed:], free
}

func coresOf(jobs []pool.Resources) (cores float64) {
	for _, job := range jobs {
		cores += float64(job.CPUs)
	}
	return cores
}
