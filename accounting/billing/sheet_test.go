package billing

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

func TestOverlappingFilesCountOnceInEitherOrder(t *testing.T) {
	// By its epoch records, the pool ran 3, 5, 5, 2, 4 and 9 s on one CPU, and 5 and 12 s with memory for two.
	// They slept, and the node of the run of 9 s died.
	want := []Line{{Group: "cms", Runs: 8, Unmeasured: 1, CPU: 28 + 2*17, Use: Use{Cores: 45, MeasuredCores: 36}}}
	for _, files := range [][]string{{"epochs-25", "history-25", "epochs-25"}, {"history-25.json.gz", "history-25", "epochs-25"}} {
		sheet := NewSheet(pool.Ares())
		for _, file := range files {
			text, err := os.ReadFile("../../internal/htcondor/history/testdata/" + file)
			if err != nil {
				t.Fatal(err)
			}
			err = history.Read(bytes.NewReader(text), func(record *history.Record) error {
				for i := range record.Runs {
					sheet.Add(&record.Runs[i])
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(want, slices.Collect(sheet.Lines("group"))); diff != "" || sheet.Repeats() != 16 {
			t.Errorf("%q: %d repeats\n%s", files, sheet.Repeats(), diff)
		}
	}
}

func TestASheetKeepsTheRunsThatNoOtherCovers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := func(name string) int64 { return rapid.Int64Range(1, 5).Draw(t, name) }
		var runs []history.Run
		sheet := NewSheet(pool.Ares())
		for range rapid.IntRange(1, 30).Draw(t, "runs") {
			start := 10 * small("start")
			run := history.Run{
				Job: pool.GlobalJobID{Schedd: "ap", Cluster: uint32(small("job"))}, Source: rapid.SampledFrom(sources).Draw(t, "source"),
				Start: time.Unix(start, 0), End: time.Unix(start+small("length"), 0), Size: pool.Resources{CPUs: 1},
			}
			if run.Source == history.Summed { // a job leaves the queue once, so its sums are alike
				run.Start, run.End, run.Before = time.Unix(1, 0), time.Unix(9, 0), time.Unix(10*int64(run.Job.Cluster), 0)
			}
			if sheet.Add(&run); rapid.Bool().Draw(t, "settles") {
				sheet.settle()
			}
			runs = append(runs, run)
		}
		want := Line{}
		for i, run := range runs {
			covered := false
			for j, other := range runs {
				covers := other.Job == run.Job && other.Claim().Covers(run.Claim())
				covered = covered || covers && (j < i || !run.Claim().Covers(other.Claim()))
			}
			if !covered {
				want.Runs, want.CPU = want.Runs+1, want.CPU+run.Seconds()
				want.Unmeasured, want.Cores = want.Runs, want.CPU
			}
		}
		if got := slices.Collect(sheet.Lines("group")); got[0] != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestManyRunsComeOutOnceAndInOrder(t *testing.T) {
	const jobs = 2*blockSize + 1
	sheet := NewSheet(pool.Ares())
	for i := range 2 * jobs {
		cluster := jobs - i%jobs
		sheet.Add(&history.Run{
			Job: pool.GlobalJobID{Schedd: "ap", Cluster: uint32(cluster)}, Source: history.Epoch,
			Start: time.Unix(1, 0), End: time.Unix(int64(1+cluster), 0), Size: pool.Resources{CPUs: 1},
		})
	}
	lines := slices.Collect(sheet.Lines("job"))
	if len(lines) != jobs || sheet.Repeats() != jobs {
		t.Fatalf("%d lines and %d repeats", len(lines), sheet.Repeats())
	}
	for i, line := range lines {
		if int(line.Job.Cluster) != i+1 || line.CPU != int64(i+1) {
			t.Fatalf("line %d is %+v", i, line)
		}
	}
}
