package replay

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// BenchmarkReplay reads a trace and replays it under one policy. The trace is $GROUPSHARE_BENCH_TRACE,
// or else a generated one.
func BenchmarkReplay(b *testing.B) {
	path := os.Getenv("GROUPSHARE_BENCH_TRACE")
	if path == "" {
		path = filepath.Join(b.TempDir(), "generated.swf")
		text := recipe{seed: 1, days: 60, burstsADay: []float64{60, 40, 30, 20, 20, 10, 10, 5}, largestBurst: 200}.swf()
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	config := configOf(b, "")
	var result Result
	for b.Loop() {
		model := must(NewModel(must(Read(config, nil, path))(b), Site{Config: config, CoresPerNode: 8, Groups: 8, Load: 0.8}))(b)
		result = must(model.Run(b.Context(), Options{Policy: Adaptive}))(b)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
	b.ReportMetric(float64(result.Jobs), "jobs")
}
