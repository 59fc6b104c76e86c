package replay

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"groupshare/internal/pool"
)

// benchModel reads $GROUPSHARE_BENCH_TRACE, or else a generated trace, onto nodes of $GROUPSHARE_BENCH_CORES or 128 cores.
func benchModel(b *testing.B) func() *Model {
	path := os.Getenv("GROUPSHARE_BENCH_TRACE")
	if path == "" {
		path = filepath.Join(b.TempDir(), "generated.swf")
		text := recipe{seed: 1, days: 60, burstsADay: []float64{60, 40, 30, 20, 20, 10, 10, 5}, largestBurst: 200}.swf()
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	config, cores := configOf(b, ""), must(strconv.Atoi(cmp.Or(os.Getenv("GROUPSHARE_BENCH_CORES"), "128")))(b)
	return func() *Model {
		site := Site{Config: config, CoresPerNode: cores, JobCores: 8, Groups: 8, Load: 0.8, Tiers: Requested}
		return must(NewModel(must(Read(config, nil, path))(b), site))(b)
	}
}

// BenchmarkReplay reads a trace and replays it under one policy.
func BenchmarkReplay(b *testing.B) {
	model := benchModel(b)
	var result Result
	for b.Loop() {
		result = must(model().Run(b.Context(), Options{Policy: Adaptive}))(b)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
	b.ReportMetric(float64(result.Jobs), "jobs")
}

// BenchmarkBounds asks, once an hour, by when each waiting job will have cores of its own. It holds each job
// to the first answer that it got, and allows it two cycles more.
func BenchmarkBounds(b *testing.B) {
	model := benchModel(b)()
	for b.Loop() {
		promised, asked, next := map[int]int64{}, map[int]bool{}, int64(0)
		w := newWorld(model, Options{Policy: Adaptive})
		for more := true; more; more = w.step() {
			if w.now >= next && w.now > 0 {
				next = w.now + hour
				w.promise(asked, promised)
			}
		}
		kept := 0
		for index, by := range promised {
			if w.startOf(index) <= by+2*cycle {
				kept++
			}
		}
		b.ReportMetric(100*float64(len(promised))/float64(len(asked)), "bounded-%")
		b.ReportMetric(100*float64(kept)/float64(len(promised)), "kept-%")
	}
}

func (w *world) promise(asked map[int]bool, promised map[int]int64) {
	nodes := slices.Clone(w.snapshot.Nodes)
	for i := range nodes {
		nodes[i].Advertised = *w.steering.directive(i)
	}
	for group := range w.groups {
		kinds := slices.DeleteFunc(slices.Clone(w.waitingKinds), func(k int32) bool { return w.kinds[k].group != group })
		slices.SortFunc(kinds, func(a, b int32) int {
			return cmp.Or(w.kinds[a].tier-w.kinds[b].tier, cmp.Compare(w.queues[a].heap[0], w.queues[b].heap[0]))
		})
		var queue []pool.Waiting
		for _, k := range kinds {
			queue = append(queue, pool.Waiting{Job: w.kinds[k].Job, Count: len(w.queues[k].heap)})
		}
		for i, bounds := range pool.OwnCoresBy(nodes, queue, w.clock()) {
			jobs := slices.Clone(w.queues[kinds[i]].heap)
			for _, index := range jobs {
				asked[int(index)] = true
			}
			for _, bound := range bounds {
				for range bound.Jobs {
					index := int(jobs.pop())
					promised[index] = cmp.Or(promised[index], bound.By.Unix()-w.origin)
				}
			}
		}
	}
}
