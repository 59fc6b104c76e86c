package plan

import (
	"cmp"
	"slices"
)

// rank orders nodes: the lowest goes first.
type rank [3]int64

// flags packs conditions into a number that is lower when an earlier one is false.
func flags(conditions ...bool) int64 {
	var packed int64
	for _, condition := range conditions {
		packed <<= 1
		if condition {
			packed |= 1
		}
	}
	return packed
}

// ranked returns the eligible nodes in order of rank. Equal ones keep their order.
func ranked(nodes []*node, eligible func(*node) bool, rankOf func(*node) rank) []*node {
	// Most nodes rank like their neighbour, so runs of them are sorted as one.
	type run struct {
		rank       rank
		start, end int
	}
	var found []*node
	runs := make([]run, 0, 64)
	for _, n := range nodes {
		if !eligible(n) {
			continue
		}
		if found == nil {
			found = make([]*node, 0, len(nodes))
		}
		if r := rankOf(n); len(runs) == 0 || runs[len(runs)-1].rank != r {
			runs = append(runs, run{r, len(found), len(found)})
		}
		found = append(found, n)
		runs[len(runs)-1].end++
	}
	byRank := func(a, b run) int {
		for i := range a.rank {
			if a.rank[i] != b.rank[i] {
				return cmp.Compare(a.rank[i], b.rank[i])
			}
		}
		return a.start - b.start
	}
	if slices.IsSortedFunc(runs, byRank) {
		return found
	}
	slices.SortFunc(runs, byRank)
	sorted := make([]*node, 0, len(found))
	for _, r := range runs {
		sorted = append(sorted, found[r.start:r.end]...)
	}
	return sorted
}
