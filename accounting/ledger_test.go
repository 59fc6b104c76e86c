package accounting

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/backup"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/stats"
	"groupshare/internal/store"
)

const siteConfig = `
[site]
time_zone = "Asia/Shanghai"
[[classes]]
name = "gpu"
min_gpus = 1
cost_per_hour = 2.0
watts = 400.0
[[classes]]
name = "cpu"
mem_per_cpu = 4000
cost_per_hour = 0.05
watts = 10.0
[groups.bes]
nodes = ["b*"]
[groups.cms]
nodes = ["c*"]
accounting_groups = ["group_CMS"]
[[scores]]
nodes = ["b1", "b3"]
per_core = 10
[[scores]]
nodes = ["c1"]
per_core = 20
`

// bench is a ledger whose config and clock a test can change.
type bench struct {
	*Ledger
	t      testing.TB
	config *conf.Config
	now    time.Time
}

func newBench(t testing.TB) *bench {
	t.Helper()
	s, err := store.Open(filepath.Join(t.TempDir(), "store"))
	must(t, err)
	t.Cleanup(func() { s.Close() })
	b := &bench{t: t, now: at("03-15 12:00")}
	b.configure(siteConfig)
	b.open(s)
	return b
}

func (b *bench) open(s *store.Store) {
	var err error
	b.Ledger, err = Open(s, func() *conf.Config { return b.config }, func() time.Time { return b.now })
	must(b.t, err)
}

func (b *bench) configure(text string) {
	var err error
	b.config, err = conf.Parse("site.toml", []byte(text))
	must(b.t, err)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// at reads a time of 2026 in Shanghai.
func at(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04 -07", "2026-"+text+" +08")
	if err != nil {
		panic(err)
	}
	return t
}

// run makes a one-core run of a job that was queued an hour into the year.
func run(job uint32, group, node, start, end string) history.Run {
	return history.Run{
		Job: pool.GlobalJobID{Schedd: "ap", Cluster: job, Queued: uint32(at("01-01 01:00").Unix())}, User: "u" + group, Group: group, Tier: "short",
		Node: node, Submit: at(start).Add(-time.Hour), Start: at(start), End: at(end),
		Size: pool.Resources{CPUs: 1, MemoryMB: 2000}, Outcome: history.Completed, Source: history.Epoch,
	}
}

func (b *bench) record(runs ...history.Run) api.ImportReceipt {
	b.t.Helper()
	receipt, _, err := b.Record(runs)
	must(b.t, err)
	return receipt
}

func year() api.LedgerQuery {
	return api.LedgerQuery{From: at("01-01 00:00"), Until: at("12-31 00:00")}
}

// expect holds a report against lines of "name used own lent borrowed", in CPU-hours, and verifies the books.
func (b *bench) expect(q api.LedgerQuery, by string, want ...string) api.Report {
	b.t.Helper()
	report, err := b.Report(api.ReportQuery{LedgerQuery: q, By: by})
	must(b.t, err)
	var got []string
	for _, r := range report.Rows {
		got = append(got, fmt.Sprint(r.Name(), " ", r.CPUHours, r.OwnCPUHours, r.LentCPUHours, r.BorrowedCPUHours))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		b.t.Errorf("by %s:\n%s", by, diff)
	}
	b.verify()
	return report
}

func (b *bench) verify() {
	b.t.Helper()
	audit, err := backup.Verify(b.store)
	if err != nil || len(audit.Faults) > 0 {
		b.t.Errorf("verify: %v %q", err, audit.Faults)
	}
}

func TestEachOwnerIsCreditedWithItsOwnRun(t *testing.T) {
	b := newBench(t)
	second := run(1, "juno", "c1", "03-02 04:00", "03-02 09:00")
	second.Again = true
	sold := run(2, "bes", "b2", "03-03 00:00", "03-03 01:00")
	sold.Owner = "cms" // as the node said at the time
	b.record(run(1, "juno", "b1", "03-02 00:00", "03-02 03:00"), second, sold,
		run(3, "group_cms.higgs", "c1", "03-03 00:00", "03-03 02:00"), run(4, "", "x1", "03-03 00:00", "03-03 04:00"))

	report := b.expect(api.LedgerQuery{}, "group", "(none) 4 0 0 0", "bes 1 0 3 1", "cms 2 2 6 0", "juno 8 0 0 8")
	if juno := report.Rows[3]; juno.Runs != 2 || juno.NetCPUHours != -8 || *juno.MeanWaitHours != 1 || juno.BorrowedCost != 0.4 || juno.BorrowedKWh != 0.08 {
		t.Errorf("juno: %+v", juno)
	}
	b.expect(api.LedgerQuery{}, "node", "b1 3 0 3 0", "b2 1 0 1 0", "c1 7 2 5 0", "x1 4 0 0 0")
	b.expect(api.LedgerQuery{Group: "cms"}, "tier", "short 2 2 6 0")
	b.expect(api.LedgerQuery{Group: "juno"}, "user", "ujuno 8 0 0 8")
	loans, err := b.Loans(api.LedgerQuery{Group: "bes"})
	must(t, err)
	if diff := cmp.Diff([]api.Loan{{Lender: "bes", Borrower: "juno", Runs: 1, CPUHours: 3, GPUHours: 0}, {Lender: "cms", Borrower: "bes", Runs: 1, CPUHours: 1, GPUHours: 0}}, loans,
		cmpopts.IgnoreFields(api.Loan{}, "Used", "LentHEPscoreHours")); diff != "" {
		t.Error(diff)
	}
}

func TestARunIsSplitAtTheSitesMidnights(t *testing.T) {
	b := newBench(t)
	b.record(run(1, "bes", "c1", "01-31 22:00", "02-02 03:00"))
	b.expect(year(), "day", "2026-01-31 2 0 2 2", "2026-02-01 24 0 24 24", "2026-02-02 3 0 3 3")
	b.expect(api.LedgerQuery{Until: at("02-01 00:00")}, "user", "ubes 2 0 0 2")
	b.expect(api.LedgerQuery{From: at("02-01 00:00"), Until: at("03-01 00:00")}, "user", "ubes 27 0 0 27")
	b.expect(api.LedgerQuery{From: at("01-31 23:30"), Until: at("02-02 01:00")}, "user", "ubes 25.5 0 0 25.5")

	// Days that have runs keep their bounds in another zone, and the next day meets them.
	b.configure(strings.Replace(siteConfig, "Asia/Shanghai", "UTC", 1))
	b.record(run(2, "bes", "c1", "02-02 23:00", "02-03 09:00"))
	b.expect(year(), "day", "2026-01-31 2 0 2 2", "2026-02-01 24 0 24 24", "2026-02-02 4 0 4 4", "2026-02-03 9 0 9 9")
}

func TestGPUHoursStayApart(t *testing.T) {
	b := newBench(t)
	withGPU, without := run(1, "bes", "c9", "03-01 00:00", "03-01 03:00"), run(2, "bes", "c9", "03-01 00:00", "03-01 02:00")
	withGPU.Size = pool.Resources{CPUs: 9, MemoryMB: 92000, GPUs: 2}
	withGPU.NodeSize, without.NodeSize = pool.Resources{CPUs: 32, GPUs: 8}, pool.Resources{CPUs: 32, GPUs: 8}
	b.record(withGPU, without)
	// 9 GPU-hours at 2, and 2 CPU-hours at a quarter of that.
	if total := b.expect(api.LedgerQuery{}, "user", "ubes 2 0 0 2").Total; total.BorrowedGPUHours != 9 || total.BorrowedCost != 19 {
		t.Errorf("%+v", total)
	}
}

func TestPastBillsOutliveTheConfig(t *testing.T) {
	b := newBench(t)
	old := run(1, "bes", "c1", "03-01 00:00", "03-01 01:00")
	old.Source = history.JobHistory
	b.record(old)
	renamed := strings.Replace(siteConfig, "[groups.bes]", "[groups.bes3]\nformer_names = [\"bes\"]", 1)
	b.configure(strings.Replace(renamed, "mem_per_cpu = 4000", "mem_per_cpu = 500", 1))
	old.Source = history.Epoch
	if got := b.record(old, old, run(2, "bes", "c1", "03-02 00:00", "03-02 01:00")); got != (api.ImportReceipt{Added: 1, Replaced: 1, Repeated: 1}) {
		t.Errorf("%+v", got)
	}
	b.expect(api.LedgerQuery{}, "group", "bes3 5 0 0 5", "cms 0 0 5 0") // 1 at the old shares, and 4 at the new
	b.expect(api.LedgerQuery{Group: "bes"}, "day", "2026-03-01 1 0 0 1", "2026-03-02 4 0 0 4")
}

func TestWhatNoPoolWritesIsRefused(t *testing.T) {
	b := newBench(t)
	for name, spoil := range map[string]func(*history.Run){
		"no job":        func(r *history.Run) { r.Job = pool.GlobalJobID{} },
		"backwards":     func(r *history.Run) { r.Start, r.End = r.End, r.Start },
		"in the future": func(r *history.Run) { r.End = at("04-01 00:00") },
		"since 1970":    func(r *history.Run) { r.Start = time.Unix(1, 0) },
		"negative size": func(r *history.Run) { r.Size.MemoryMB = -1 },
		"vast":          func(r *history.Run) { r.Size.CPUs = 1 << 40 },
		"no source":     func(r *history.Run) { r.Source = "" },
	} {
		r := run(1, "bes", "c1", "03-01 00:00", "03-01 01:00")
		if spoil(&r); b.record(r) != (api.ImportReceipt{Invalid: 1}) {
			t.Errorf("%s: was taken", name)
		}
	}
	for _, q := range []api.LedgerQuery{{Group: "nobody"}, {From: at("03-02 00:00"), Until: at("03-01 00:00")}} {
		if _, err := b.Report(api.ReportQuery{LedgerQuery: q, By: "group"}); api.StatusOf(err) != http.StatusBadRequest {
			t.Errorf("%+v: %v", q, err)
		}
	}
	b.expect(api.LedgerQuery{From: time.Unix(-1e10, 0), Until: time.Unix(1e12, 0)}, "day")
}

func TestPruningSealsDaysAndKeepsTheirTotals(t *testing.T) {
	b := newBench(t)
	b.configure(siteConfig + "[accounting]\nkeep_runs = \"30d\"")
	old, across := run(1, "bes", "c1", "01-10 00:00", "01-10 02:00"), run(2, "bes", "c1", "02-12 23:00", "02-13 02:00")
	b.record(old, across)
	if pruned, err := b.Prune(t.Context(), b.now, time.Hour); err != nil || pruned != (api.Pruned{}) {
		t.Fatalf("a day that was imported just now: %+v, %v", pruned, err)
	}
	if pruned, err := b.Prune(t.Context(), b.now, 0); err != nil || pruned != (api.Pruned{Days: 2, Runs: 1}) {
		t.Fatalf("%+v, %v", pruned, err)
	}
	got := b.record(old, across, run(3, "bes", "c1", "02-12 20:00", "02-13 01:00"), run(4, "bes", "c1", "01-05 00:00", "01-05 01:00"))
	if got != (api.ImportReceipt{Sealed: 1, Repeated: 1, Trimmed: 1, Added: 1}) {
		t.Errorf("%+v", got)
	}
	b.expect(year(), "day", "2026-01-05 1 0 1 1", "2026-01-10 2 0 2 2", "2026-02-12 1 0 1 1", "2026-02-13 3 0 3 3")
	if r := b.expect(api.LedgerQuery{From: at("01-10 01:00"), Until: at("01-10 01:30")}, "user", "ubes 2 0 0 2"); !r.From.Equal(at("01-10 00:00")) {
		t.Errorf("a part of a sealed day is reported from %s", r.From)
	}
}

func TestOfferedTimeComesFromTheStatistics(t *testing.T) {
	b := newBench(t)
	// Of 20 cores, 4 are out, 8 are offered, and 2 of those are lent.
	usage := map[string]pool.Usage{"cms": {Owned: 20, Unavailable: 4, Reserved: 8, Shared: 8, OwnUse: 3, Lent: 2, IdleShared: 6}}
	must(t, b.store.Update(func(tx *store.Tx) error {
		return stats.Record(tx, at("03-15 09:00"), at("03-15 11:00"), usage, nil, b.config.Location())
	}))
	for hours, q := range map[float64]api.LedgerQuery{2: {}, 1: {From: at("03-15 10:00")}} {
		for _, by := range []string{"group", "day"} {
			report, err := b.Report(api.ReportQuery{LedgerQuery: q, By: by})
			must(t, err)
			r := report.Rows[len(report.Rows)-1]
			if diff := cmp.Diff([]float64{8 * hours, 6 * hours, 25}, []float64{*r.OfferedCoreHours, *r.UnusedCoreHours, *r.UtilisationPercent}); diff != "" {
				t.Errorf("%v hours by %s:\n%s", hours, by, diff)
			}
		}
	}
}

func TestRunsComeInPages(t *testing.T) {
	b := newBench(t)
	for job := range uint32(6) {
		b.record(run(job+1, "bes", "c1", fmt.Sprintf("03-0%d 00:00", job+1), fmt.Sprintf("03-0%d 01:00", job+1)))
	}
	var jobs []string
	for after, more := "", true; more; more = after != "" {
		page, next, err := b.Runs(api.LedgerQuery{From: at("03-02 00:30"), Until: at("03-06 00:00"), Group: "cms"}, after, 3)
		must(t, err)
		for _, e := range page {
			jobs = append(jobs, strings.Split(e.Job, "#")[1])
		}
		after = next
	}
	if diff := cmp.Diff([]string{"2.0", "3.0", "4.0", "5.0"}, jobs); diff != "" {
		t.Error(diff)
	}
}

func TestRunsThatTakeSeveralTransactionsCountOnce(t *testing.T) {
	b := newBench(t)
	runs := make([]history.Run, 400)
	for i := range runs {
		runs[i] = run(uint32(i+1), "bes", fmt.Sprint("c", i), "01-02 00:00", "03-03 00:00")
		runs[i].User = fmt.Sprint("u", i)
	}
	var all []*history.Run
	for i := range runs {
		all = append(all, &runs[i])
	}
	first, err := b.recordSome(all, false)
	must(t, err)
	if got := b.record(runs...); len(first) > 200 || got != (api.ImportReceipt{Added: 400 - len(first), Repeated: len(first)}) {
		t.Errorf("one transaction took %d, and then %+v", len(first), got)
	}
	b.expect(year(), "group", "bes 576000 0 0 576000", "cms 0 0 576000 0") // 400 runs of 60 days
}
