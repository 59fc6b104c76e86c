package accounting

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/stats"
	"groupshare/internal/store"
)

func equal(t testing.TB, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// measured makes a run on four cores that used some seconds of CPU.
func measured(job uint32, group, node, start, end string, cpuTime int64) history.Run {
	r := run(job, group, node, start, end)
	r.Size.CPUs, r.CPUTime = 4, &cpuTime
	return r
}

// total returns that of the year, and verifies the books.
func (b *bench) total(group string) api.ReportRow {
	b.t.Helper()
	q := year()
	q.Group = group
	report, err := b.Report(api.ReportQuery{LedgerQuery: q})
	must(b.t, err)
	b.verify()
	return report.Total
}

func TestUseStandsBesideTheBill(t *testing.T) {
	b := newBench(t)
	b.record(measured(1, "bes", "b1", "02-28 23:30", "03-01 00:30", 7200), measured(2, "bes", "c1", "03-02 00:00", "03-02 01:00", 7200))
	want := api.Used{CoreHours: 8, CPUTimeHours: new(4.0), EfficiencyPercent: new(50.0), HEPscoreHours: new(120.0)}
	equal(t, want, b.total("").Used)
	bes, cms := b.total("bes"), b.total("cms")
	equal(t, []float64{80, -80, 80, 80}, []float64{*bes.BorrowedHEPscoreHours, *bes.NetHEPscoreHours, *cms.LentHEPscoreHours, *cms.NetHEPscoreHours})

	// An unknown CPU time is not zero, and an unknown score is not either.
	b.record(run(3, "juno", "b2", "03-03 00:00", "03-03 02:00"))
	want.CoreHours, want.RunsWithoutCPUTime, want.UnscoredCoreHours = 10, 1, 2
	equal(t, want, b.total("").Used)
	juno := b.total("juno")
	equal(t, []any{api.Used{CoreHours: 2, RunsWithoutCPUTime: 1, UnscoredCoreHours: 2}, (*float64)(nil)}, []any{juno.Used, juno.BorrowedHEPscoreHours})

	// A forged one is cut to what the slot could give, and leaves the bill alone.
	b.record(measured(4, "cms", "c1", "03-03 00:00", "03-03 01:00", 1<<60))
	cms = b.total("cms")
	equal(t, []float64{4, 4, 100}, []float64{cms.CPUHours, *cms.CPUTimeHours, *cms.EfficiencyPercent})
}

func TestARunKeepsTheScoreThatItsNodeHad(t *testing.T) {
	b := newBench(t)
	must(t, b.Observe([]pool.Node{{Name: "b1", Score: 99_000, Total: pool.Resources{CPUs: 4}}, {Name: "b2", Score: 7_000, Total: pool.Resources{CPUs: 4}}}, b.now))
	equal(t, []api.NodeScore{{Node: "b1", Owner: "bes", Cores: 4, PerCore: new(10.0)}, {Node: "b2", Owner: "bes", Cores: 4, PerCore: new(7.0)}}, b.Scores())
	recorded, imported := run(1, "bes", "b2", "03-01 00:00", "03-01 01:00"), run(2, "bes", "b2", "03-01 00:00", "03-01 01:00")
	recorded.Score, imported.Source = 5_000, history.JobHistory
	b.record(recorded, imported)
	equal(t, 12.0, *b.total("").HEPscoreHours)

	b.configure(siteConfig + "[[scores]]\nnodes = ['b2']\nper_core = 100")
	imported.Source = history.Epoch
	equal(t, api.ImportReceipt{Repeated: 1, Replaced: 1}, b.record(recorded, imported))
	equal(t, 12.0, *b.total("").HEPscoreHours)
}

func TestRescoringChangesOnlyOpenDaysAndIsAudited(t *testing.T) {
	b := newBench(t)
	b.record(run(1, "bes", "c2", "01-10 00:00", "01-10 01:00"), run(2, "bes", "c2", "03-01 00:00", "03-01 01:00"),
		run(3, "bes", "c3", "03-01 00:00", "03-01 01:00"), run(4, "bes", "c1", "03-01 00:00", "03-01 01:00"), run(5, "bes", "c2", "03-09 00:00", "03-09 01:00"))
	b.configure(siteConfig + "[[scores]]\nnodes = ['c2']\nper_core = 3\n[accounting]\nkeep_runs = '30d'")
	_, err := b.Prune(t.Context(), b.now, 0)
	must(t, err)
	for _, step := range []struct {
		in    api.RescoreRequest
		want  api.Rescored
		hours float64
	}{
		{api.RescoreRequest{Why: "benchmarked"}, api.Rescored{Runs: 1, Unscored: 1, SealedDays: 1}, 20 + 3},
		{api.RescoreRequest{PerCore: 5}, api.Rescored{Runs: 1, SealedDays: 1}, 20 + 3 + 5},
		{api.RescoreRequest{PerCore: 1, Nodes: []string{"c[1-2]"}, Replace: true}, api.Rescored{Runs: 2, SealedDays: 1}, 1 + 1 + 5},
	} {
		step.in.From, step.in.Until = at("01-01 00:00"), at("03-05 00:00")
		got, err := b.Rescore(t.Context(), "root", step.in)
		must(t, err)
		total := b.total("")
		equal(t, []any{step.want, step.hours, 5.0}, []any{got, *total.HEPscoreHours, total.CPUHours})
	}
	events, err := store.Read(b.store, store.Table[store.Event](store.AuditTable).Values)
	must(t, err)
	equal(t, "root ledger-rescore gave 1 run from 2026-01-01 00:00:00 until 2026-03-05 00:00:00 their nodes' present scores benchmarked",
		strings.Join([]string{events[0].Who, events[0].Action, events[0].Detail, events[0].Why}, " "))
	for _, in := range []api.RescoreRequest{{}, {From: b.now, PerCore: -1}, {From: b.now, PerCore: 1500}, {From: b.now, Nodes: []string{"c[1-"}}} {
		_, err := b.Rescore(t.Context(), "root", in)
		equal(t, http.StatusBadRequest, api.StatusOf(err))
	}
}

func TestRescoringTakesSeveralTransactions(t *testing.T) {
	b := newBench(t)
	runs := make([]history.Run, 500)
	for i := range runs {
		runs[i] = run(uint32(i+1), "bes", "c2", "01-02 00:00", "03-03 00:00")
	}
	b.record(runs...)
	in, done := api.RescoreRequest{From: at("01-01 00:00"), Until: b.now, PerCore: 2}, api.Rescored{}
	_, err := b.rescoreSome(&in, nil, nil, &done)
	must(t, err)
	rest, err := b.Rescore(t.Context(), "root", in)
	must(t, err)
	equal(t, []any{true, 500, 2.0 * 500 * 60 * 24}, []any{done.Runs < 500, done.Runs + rest.Runs, *b.total("").HEPscoreHours})
}

// daysOfBes returns what bes lent and borrowed, in hours.
func (b *bench) daysOfBes(days func(*store.Tx, api.LedgerQuery, func(time.Time, string, int64, int64)) error) (sum [2]float64) {
	must(b.t, b.store.View(func(tx *store.Tx) error {
		return days(tx, year(), func(_ time.Time, group string, lent, borrowed int64) {
			if group == "bes" {
				sum = [2]float64{sum[0] + hours(lent), sum[1] + hours(borrowed)}
			}
		})
	}))
	return sum
}

func TestAnHourOfAFastNodeEarnsMore(t *testing.T) {
	b := newBench(t)
	b.record(run(1, "cms", "b1", "03-01 00:00", "03-01 03:00"), run(2, "bes", "c1", "03-01 00:00", "03-01 03:00"), run(3, "cms", "b2", "03-01 00:00", "03-01 01:00"))
	// The mean score is 15, and the hour on b2 has none.
	equal(t, [][2]float64{{4, 3}, {3*10/15 + 1, 3 * 20 / 15}}, [][2]float64{b.daysOfBes(b.Days), b.daysOfBes(b.DaysByScore)})
}

func TestPledgesByMonth(t *testing.T) {
	b := newBench(t)
	b.configure(strings.Replace(siteConfig, "[groups.cms]", `pledges = [
		{from = 2026-01-01, until = 2026-03-01, cores = 8}, {from = 2026-03-11, until = 2027-01-01, hepscore = 100}]
		[groups.cms]`, 1))
	b.record(measured(1, "bes", "c1", "02-01 00:00", "02-15 00:00", 0), measured(2, "bes", "c1", "03-10 00:00", "03-12 00:00", 0),
		measured(3, "bes", "b2", "03-12 00:00", "03-12 01:00", 0), measured(4, "cms", "b1", "03-12 00:00", "03-13 00:00", 0))
	watch := func(from, until string, healthy int) {
		must(t, b.store.Update(func(tx *store.Tx) error {
			return stats.Record(tx, at(from), at(until), map[string]pool.Usage{"bes": {Owned: 12, Reserved: 2, Shared: healthy - 2}}, nil, b.config.Location())
		}))
	}
	watch("02-03 00:00", "02-04 00:00", 12)
	watch("02-10 00:00", "02-13 00:00", 8)
	watch("03-14 00:00", "03-14 12:00", 4)
	watch("03-15 00:00", "03-15 12:00", 8)
	size, running := pool.Resources{CPUs: 4}, pool.Run{ID: "ap#9.0#1", Start: at("03-15 06:00"), Job: pool.Job{Group: "bes", Size: pool.Resources{CPUs: 4}}}
	must(t, b.Observe([]pool.Node{
		{Name: "b1", Owner: "bes", Total: size, Runs: []pool.Run{running}}, {Name: "b4", Owner: "bes", Total: size, Score: 30_000},
		{Name: "b5", Owner: "bes", Total: size, Score: 90_000, Advertised: pool.Directive{Mode: pool.Out}},
	}, b.now))

	want := []api.PledgeRow{
		{Month: "2026-01", From: at("01-01 00:00"), Until: at("02-01 00:00"), Pledged: 8, PledgedHours: 8 * 744}, // before the first run
		{Month: "2026-02", From: at("02-01 00:00"), Until: at("03-01 00:00"), Pledged: 8, PledgedHours: 8 * 672, Available: new(9.0), Delivered: new(2.0), DeliveredPercent: new(25.0), DeliveredHours: new(1344.0)},
		// In 108 hours: a day on 4 cores of 20, and 6 hours so far on 4 of 10. The healthy nodes' mean score is 20.
		{Month: "2026-03", From: at("03-11 00:00"), Until: b.now, Pledged: 100, PledgedHours: 10800, Available: new(160.0), Delivered: new(20.0), DeliveredPercent: new(20.0), DeliveredHours: new(2160.0), UnscoredCoreHours: 4},
	}
	for i, unit := range []string{api.InCores, api.InCores, api.InHEPscore} {
		want[i].Group, want[i].Unit = "bes", unit
	}
	got, err := b.Pledges(api.LedgerQuery{})
	must(t, err)
	equal(t, want, got)

	// The day before the scores came gets them too.
	_, err = b.Rescore(t.Context(), "root", api.RescoreRequest{From: at("03-01 00:00")})
	must(t, err)
	got, err = b.Pledges(api.LedgerQuery{From: at("03-14 00:00"), Group: "bes"})
	must(t, err)
	want[2].Available = new(120.0)
	equal(t, want[2:], got)
}
