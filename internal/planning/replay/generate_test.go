package replay

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// recipe is a workload to generate: groups that each work in campaigns, with quiet days between them.
type recipe struct {
	seed uint64
	days int
	// burstsADay is, for each group, how often it submits a batch of like jobs during a campaign.
	burstsADay []float64
	// largestBurst is the most jobs in a batch.
	largestBurst int
}

// swf returns the workload as a trace.
func (r recipe) swf() string {
	const day = 24 * 3600
	random := rand.New(rand.NewPCG(r.seed, 0))
	logUniform := func(least, most float64) float64 { return least * math.Pow(most/least, random.Float64()) }
	type line struct{ submit, runTime, cores, requested, group int }
	var lines []line
	end := float64(r.days * day)
	for group, rate := range r.burstsADay {
		for at := random.Float64() * 4 * day; at < end; at += random.ExpFloat64() * 4 * day {
			for until := min(end, at+logUniform(1, 6)*day); at < until; at += random.ExpFloat64() * day / rate {
				typical, cores := logUniform(300, 1.5*day), []int{1, 1, 1, 2, 4, 8, 8, 16, 64}[random.IntN(9)]
				if random.IntN(100) == 0 {
					typical = 4 * day
				}
				for i := range int(logUniform(1, float64(r.largestBurst))) {
					runTime := typical * logUniform(0.7, 1.4)
					lines = append(lines, line{int(at) + i, int(runTime), cores, int(1.3 * typical), group + 1})
				}
			}
		}
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.submit, b.submit) })

	var text strings.Builder
	text.WriteString("; Version: 2.2\n; Note: A generated workload for trying `groupshare simulate`. No real site ran it.\n; UnixStartTime: 1767225600\n")
	for i, l := range lines {
		fmt.Fprintf(&text, "%d %d -1 %d %d -1 -1 %d %d -1 1 %d %d -1 -1 -1 -1 -1\n", i+1, l.submit, l.runTime, l.cores, l.cores, l.requested, l.group, l.group)
	}
	return text.String()
}
