package accounting

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// restarts returns the first record of a schedd, and then three runs of a job, each naming the one before.
func restarts() (opening, first, second, third history.Run) {
	first, second = run(1, "bes", "c1", "03-15 08:00", "03-15 08:30"), run(1, "bes", "c1", "03-15 09:00", "03-15 09:30")
	third = run(1, "bes", "c1", "03-15 10:00", "03-15 10:30")
	second.Previous, third.Previous = first.Start, second.Start
	return run(2, "bes", "c1", "03-15 06:00", "03-15 07:00"), first, second, third
}

func (b *bench) expectMissing(want ...gap) {
	b.t.Helper()
	got, err := store.Read(b.store, missingRuns)
	must(b.t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		b.t.Error(diff)
	}
}

func before(next history.Run) gap {
	return gap{
		Job: next.Job.String(), Host: "ap", From: next.Previous, Until: next.Start,
		Reason: "a run of job " + next.Job.String() + " has no record, and no snapshot saw it",
	}
}

func TestMissingRunsInAnyOrderAndRepeated(t *testing.T) {
	opening, first, second, third := restarts()
	refused, summed, fromHistory, elsewhere := second, first, first, opening
	refused.NeverRan, refused.End, refused.Size = true, refused.Start, pool.Resources{}
	summed.Source, summed.Before = history.Summed, second.Start
	fromHistory.Source, elsewhere.Job.Schedd = history.JobHistory, "other"
	for name, c := range map[string]struct {
		runs []history.Run
		want []gap
	}{
		"all recorded":               {[]history.Run{opening, first, second, third}, nil},
		"the first is missing":       {[]history.Run{opening, second, third}, []gap{before(second)}},
		"the second is missing":      {[]history.Run{first, third}, []gap{before(third)}},
		"a start that never ran":     {[]history.Run{opening, first, refused, third}, nil},
		"missing before a refusal":   {[]history.Run{opening, refused, third}, []gap{before(refused)}},
		"before collection began":    {[]history.Run{elsewhere, second, third}, nil},
		"in the job history":         {[]history.Run{opening, fromHistory, second}, nil},
		"in the job history's total": {[]history.Run{opening, summed, second}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			backward := slices.Clone(c.runs)
			slices.Reverse(backward)
			for _, runs := range [][]history.Run{c.runs, backward} {
				b := newBench(t)
				for _, r := range runs {
					b.record(r)
				}
				b.expectMissing(c.want...)
				b.record(runs...)
				b.expectMissing(c.want...)
			}
		})
	}
}

func TestARunThatASnapshotSawIsNotMissing(t *testing.T) {
	b := newBench(t)
	opening, first, second, third := restarts()
	first.Start = at("03-15 08:05") // after the input's transfer
	b.observe("03-15 08:20", "03-15 08:20", first)
	b.now = at("03-15 11:00")
	b.record(opening, second)
	b.expectMissing()
	b.observe("03-15 11:00", "03-15 11:00")
	b.expectMissing()

	// The estimate stands for no other run.
	third.Previous = at("03-15 09:45")
	b.record(third)
	b.expectMissing(before(third))
}

func TestAnImportFillsAGapAndMakesNone(t *testing.T) {
	b := newBench(t)
	opening, first, second, third := restarts()
	load := func(runs ...history.Run) {
		_, err := b.Import(runs)
		must(t, err)
	}
	load(opening, second)
	b.expectMissing()
	b.record(opening, second, third)
	b.expectMissing(before(second))
	load(first)
	b.expectMissing()
}

func TestAPrunedRunIsNotMissing(t *testing.T) {
	b := newBench(t)
	opening, first, second, _ := restarts()
	b.record(opening, second)
	b.record(first)
	b.now = b.now.AddDate(2, 0, 0)
	if pruned, err := b.Prune(t.Context(), b.now, 0); err != nil || pruned.Runs != 3 {
		t.Fatal(pruned, err)
	}
	b.expectMissing()
	b.record(second)
	b.expectMissing()
}
