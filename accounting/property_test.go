package accounting

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"groupshare/internal/api"
	"groupshare/internal/backup"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// drawJobs returns what truly ran, and every account of it that a site could have.
func drawJobs(t *rapid.T) (truth, accounts []history.Run) {
	seconds := func(least, most int) time.Duration {
		return time.Duration(rapid.IntRange(least, most).Draw(t, "seconds")) * time.Second
	}
	pick := func(names ...string) string { return rapid.SampledFrom(names).Draw(t, "name") }
	for job := range uint32(rapid.IntRange(1, 8).Draw(t, "jobs")) {
		r := run(job+1, pick("bes", "cms", "juno", ""), "", "01-01 02:00", "01-01 02:00")
		r.End = r.End.Add(seconds(0, 50*86400))
		r.Size = pool.Resources{CPUs: rapid.IntRange(1, 9).Draw(t, "cpus"), MemoryMB: rapid.IntRange(0, 99999).Draw(t, "mb"), GPUs: rapid.IntRange(0, 1).Draw(t, "gpus")}
		parallel := rapid.IntRange(0, 3).Draw(t, "kind") == 0
		if parallel {
			r.Size = r.Size.Times(3)
		}
		var runs []history.Run
		var earlier time.Duration
		for i := range rapid.IntRange(1, 5).Draw(t, "runs") {
			earlier += time.Duration(min(i, 1)) * r.End.Sub(r.Start)
			r.Node, r.Again = pick("b1", "b2", "c1", "x1"), i > 0
			if parallel {
				r.Hosts = []history.Host{{Node: r.Node, Slots: 1}, {Node: pick("b3", "c3", ""), Slots: 2}}
			}
			r.Start = r.End.Add(seconds(5, 86400))
			r.End = r.Start.Add(seconds(20, 3*86400))
			r.CPUTime, r.Outcome = nil, history.Completed
			if rapid.Bool().Draw(t, "measured") {
				r.CPUTime = new(rapid.Int64Range(0, 2e6).Draw(t, "cpu time"))
			}
			if rapid.Bool().Draw(t, "reclaimed") {
				r.Outcome, r.Checkpoint = history.Reclaimed, r.Start.Add(seconds(-86400, 86400))
			}
			seen := r
			seen.CPUTime, seen.Outcome = nil, history.Unknown
			seen.Source, seen.Start, seen.End = history.Snapshots, r.Start.Add(seconds(0, 9)), r.End.Add(-seconds(0, 9))
			runs, accounts = append(runs, r), append(accounts, seen)
		}
		r.Source = history.JobHistory
		truth, accounts = append(truth, runs...), append(append(accounts, r), runs...)
		// An older agent tells of no CPU time.
		r.Source, r.CPUTime = history.Epoch, nil
		accounts = append(accounts, r)
		if earlier > 0 {
			r.Outcome = history.Unknown
			r.Source, r.Node, r.Before, r.Start, r.End = history.Summed, "", r.Start, runs[0].Start, runs[0].Start.Add(earlier)
			accounts = append(accounts, r)
		}
	}
	return truth, accounts
}

// empty gives the bench a new ledger, without the cost of a new file.
func (b *bench) empty() {
	b.store.Update(func(tx *store.Tx) error { //nolint:errcheck // Open reports a store that does not work
		for _, name := range tx.Buckets() {
			must(b.t, tx.Drop(name))
		}
		return nil
	})
	b.open(b.store)
}

func TestTotalsDependOnNeitherOrderNorRepetition(t *testing.T) {
	plain, mixed := newBench(t), newBench(t)
	rapid.Check(t, func(t *rapid.T) {
		truth, accounts := drawJobs(t)
		plain.empty()
		mixed.empty()
		plain.record(truth...)
		accounts = append(accounts, rapid.SliceOfN(rapid.SampledFrom(accounts), 0, 9).Draw(t, "repeats")...)
		for batch := range slices.Chunk(rapid.Permutation(accounts).Draw(t, "order"), rapid.IntRange(1, 20).Draw(t, "batch")) {
			mixed.record(batch...)
		}
		for by := range viewsBy {
			want, _ := plain.Report(api.ReportQuery{LedgerQuery: year(), By: by})
			got, err := mixed.Report(api.ReportQuery{LedgerQuery: year(), By: by})
			if diff := cmp.Diff(want, got); diff != "" || err != nil {
				t.Fatalf("by %s: %v\n%s", by, err, diff)
			}
		}
		if audit, err := backup.Verify(mixed.store); err != nil || len(audit.Faults) > 0 || audit.Runs != len(truth) {
			t.Fatalf("%+v, %v; want %d runs", audit, err, len(truth))
		}
	})
}

func TestLentEqualsBorrowedInAnyPeriod(t *testing.T) {
	b := newBench(t)
	rapid.Check(t, func(t *rapid.T) {
		truth, _ := drawJobs(t)
		b.empty()
		b.record(truth...)
		// Six-hour steps meet midnights often, and fall between them too.
		step := func(least int) time.Duration {
			return 6 * time.Hour * time.Duration(rapid.IntRange(least, 200).Draw(t, "steps"))
		}
		q := api.LedgerQuery{From: at("01-01 00:00").Add(step(0) - 30*time.Hour)}
		q.Until = q.From.Add(step(1))

		var used, guests [2]int64
		for _, r := range truth {
			slot := r.Slot()
			if r.Hosts == nil {
				r.Hosts = []history.Host{{Node: r.Node, Slots: 1}}
			}
			for _, host := range r.Hosts {
				price := b.config.ClassOf(host.Node, pool.Resources{GPUs: slot.GPUs}).Shares().Price(slot)
				bill := int64(host.Slots) * price.For(max(0, min(r.End.Unix()-r.LostSeconds(), q.Until.Unix())-max(r.Start.Unix(), q.From.Unix())))
				used[slot.GPUs] += bill
				if owner := b.config.OwnerOf(host.Node); owner != "" && owner != r.Group {
					guests[slot.GPUs] += bill
				}
			}
		}
		for by := range viewsBy {
			report, err := b.Report(api.ReportQuery{LedgerQuery: q, By: by})
			lent, borrowed := guests, guests
			switch by {
			case "user":
				lent = [2]int64{}
			case "node":
				borrowed = [2]int64{}
			}
			r := report.Total
			want := []float64{hours(used[cpu]), hours(used[gpu]), hours(lent[cpu]), hours(lent[gpu]), hours(borrowed[cpu]), hours(borrowed[gpu])}
			got := []float64{r.CPUHours, r.GPUHours, r.LentCPUHours, r.LentGPUHours, r.BorrowedCPUHours, r.BorrowedGPUHours}
			if err != nil || !slices.Equal(want, got) {
				t.Fatalf("by %s: got %v, %v; want %v", by, got, err, want)
			}
		}
		b.wantViewsToAgree(t, q)
	})
}

func (b *bench) wantViewsToAgree(t *rapid.T, q api.LedgerQuery) {
	totals := map[string]api.ReportRow{}
	for by := range viewsBy {
		report, err := b.Report(api.ReportQuery{LedgerQuery: q, By: by})
		must(b.t, err)
		totals[by] = report.Total
	}
	whole := totals["group"]
	for by, r := range totals {
		want := []any{whole.Used, whole.LostCPUHours, whole.LostGPUHours, whole.BorrowedHEPscoreHours}
		got := []any{r.Used, r.LostCPUHours, r.LostGPUHours, r.BorrowedHEPscoreHours}
		if by != "user" {
			want, got = append(want, whole.BorrowedHEPscoreHours), append(got, r.LentHEPscoreHours)
		}
		if by == "node" { // nodes borrow nothing
			got[3] = want[3]
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("by %s:\n%s", by, diff)
		}
	}
}

func TestAPELGetsEachRunWholeAndOnceWhetherPrunedOrNot(t *testing.T) {
	b := newBench(t)
	b.configure(apelConfig + "[groups.juno]\nvo = 'juno'")
	rapid.Check(t, func(t *rapid.T) {
		truth, _ := drawJobs(t)
		b.empty()
		b.record(truth...)
		want := map[time.Month]apelTotals{}
		for _, r := range truth {
			if cpuTime, _ := r.CPUSeconds(); r.Group != "" && r.End.Before(b.now.Add(24*time.Hour)) {
				sum := want[r.End.UTC().Month()]
				want[r.End.UTC().Month()] = apelTotals{Jobs: sum.Jobs + 1, Wall: sum.Wall + r.Seconds(), CPU: sum.CPU + cpuTime}
			}
		}
		_, err := b.Prune(t.Context(), b.now.AddDate(0, 0, 400-rapid.IntRange(0, 80).Draw(t, "days kept")), 0)
		must(b.t, err)
		for month := time.January; month <= time.March; month++ {
			got, _ := b.apel(fmt.Sprintf("2026-%d", month), true)
			if got.NormalisedWall, got.NormalisedCPU = 0, 0; got != want[month] {
				t.Fatalf("%s: got %+v, want %+v", month, got, want[month])
			}
		}
	})
}
