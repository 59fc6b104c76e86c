package accounting

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// observe shows the ledger node c1, last heard at a time, with some runs on it.
func (b *bench) observe(now, heard string, runs ...history.Run) {
	b.t.Helper()
	node := pool.Node{Name: "c1", Heard: at(heard), Total: pool.Resources{CPUs: 8}}
	for _, r := range runs {
		node.Runs = append(node.Runs, pool.Run{ID: r.Job.String(), Start: r.Start, Job: pool.Job{User: r.User, Group: r.Group, Size: r.Size}})
	}
	b.now = at(now)
	must(b.t, b.Observe([]pool.Node{node}, b.now))
}

func (b *bench) expectHours(ended, estimated, accruing float64) {
	b.t.Helper()
	report, err := b.Report(api.ReportQuery{By: "group"})
	must(b.t, err)
	if r := report.Total; r.CPUHours != ended || r.EstimatedCPUHours != estimated || r.AccruingCPUHours != accruing {
		b.t.Errorf("ended %v, estimated %v, accruing %v; want %v, %v, %v", r.CPUHours, r.EstimatedCPUHours, r.AccruingCPUHours, ended, estimated, accruing)
	}
}

func TestARunAccruesUntilItsRecordComes(t *testing.T) {
	b, job := newBench(t), run(1, "bes", "c1", "03-15 10:00", "03-15 13:00")
	b.observe("03-15 12:00", "03-15 12:00", job)
	b.expectHours(0, 0, 2)
	var lent, borrowed int64
	must(t, b.store.View(func(tx *store.Tx) error {
		return b.Days(tx, api.LedgerQuery{}, func(_ time.Time, _ string, l, b int64) { lent, borrowed = lent+l, borrowed+b })
	}))
	if lent != 7200 || borrowed != 7200 {
		t.Errorf("lent %d and borrowed %d core-seconds", lent, borrowed)
	}
	b.record(job)
	b.expectHours(3, 0, 0)
	b.observe("03-15 13:01", "03-15 13:00", job) // the collector lags
	b.open(b.store)
	b.expectHours(3, 0, 0)
	b.observe("03-15 13:02", "03-15 13:02")
	b.expectHours(3, 0, 0)
}

func TestARunWithNoRecordIsEstimated(t *testing.T) {
	b, job := newBench(t), run(1, "bes", "c1", "03-15 10:00", "03-15 12:30")
	seen := job
	seen.Start = at("03-15 10:30") // after the input's transfer
	b.observe("03-15 11:00", "03-15 11:00", seen)
	b.observe("03-15 12:00", "03-15 11:58", seen)
	b.open(b.store) // the controller was killed
	b.observe("03-15 14:00", "03-15 14:00")
	b.expectHours(1.5, 1.5, 0)

	// The job's next run is another one.
	b.record(run(1, "bes", "c1", "03-15 12:45", "03-15 13:45"))
	b.expectHours(2.5, 1.5, 0)
	if got := b.record(job); got != (api.ImportReceipt{Replaced: 1}) {
		t.Errorf("the late record: %+v", got)
	}
	b.expectHours(3.5, 0, 0)
	b.expect(api.LedgerQuery{}, "node", "c1 3.5 0 3.5 0")
}

func TestARunOnADeadNodeEndsAtItsLastSignOfLife(t *testing.T) {
	b, job := newBench(t), run(1, "bes", "c1", "03-15 10:00", "03-15 13:00")
	b.observe("03-15 11:15", "03-15 11:00", job)
	b.observe("03-15 11:16", "03-15 11:16")
	b.expectHours(1, 1, 0)
}

func TestARunThatWasOnlyOutOfSightCountsOnce(t *testing.T) {
	b, job := newBench(t), run(1, "bes", "c1", "03-15 10:00", "03-15 13:00")
	b.observe("03-15 11:00", "03-15 11:00", job)
	b.observe("03-15 11:01", "03-15 11:01")
	b.observe("03-15 12:00", "03-15 12:00", job)
	b.expectHours(0, 0, 2)
}

func TestASlotLeftByAKilledShadowStopsAccruingWhenTheJobRunsAgain(t *testing.T) {
	b, orphan, again := newBench(t), run(1, "bes", "c1", "03-15 10:00", "03-15 11:00"), run(1, "bes", "c1", "03-15 11:00", "03-15 11:30")
	b.observe("03-15 11:00", "03-15 11:00", orphan, again)
	b.observe("03-15 11:15", "03-15 11:15", orphan, again)
	b.expectHours(1, 1, 0.25)
	b.record(again)
	for _, now := range []string{"03-15 11:31", "03-15 11:32", "03-15 11:33"} {
		b.observe(now, now, orphan)
		b.expectHours(1.5, 1, 0)
	}
	b.observe("03-15 11:40", "03-15 11:40")
	b.expectHours(1.5, 1, 0)
}

func TestANodesSlowClockMakesNoSecondRun(t *testing.T) {
	b, job := newBench(t), run(1, "bes", "c1", "03-15 10:00", "03-15 11:00")
	seen := job
	seen.Start = at("03-15 09:55")
	b.observe("03-15 10:59", "03-15 10:59", seen)
	b.record(job)
	b.observe("03-15 11:01", "03-15 11:01")
	b.expectHours(1, 0, 0)
}

func TestReportsRunBesideSnapshotsAndRecords(t *testing.T) {
	b := newBench(t)
	var work sync.WaitGroup
	for job := range uint32(20) {
		r := run(job+1, "bes", "c1", "03-15 10:00", "03-15 11:00")
		node := pool.Node{Name: "c1", Runs: []pool.Run{{ID: r.Job.String(), Start: r.Start, Job: pool.Job{Group: r.Group, Size: r.Size}}}}
		work.Go(func() {
			_, reportErr := b.Report(api.ReportQuery{By: "group"})
			observeErr := b.Observe([]pool.Node{node}, r.End)
			if _, _, err := b.Record([]history.Run{r}); errors.Join(reportErr, observeErr, err) != nil {
				t.Error(reportErr, observeErr, err)
			}
		})
	}
	work.Wait()
	b.expectHours(20, 0, 0)
}

func TestAReportIgnoresARunThatIsNewerThanItsView(t *testing.T) {
	b := newBench(t)
	must(t, b.store.View(func(tx *store.Tx) error {
		b.observe("03-15 11:00", "03-15 11:00", run(1, "bes", "c1", "03-15 10:00", "03-15 12:00"))
		return b.Days(tx, year(), func(time.Time, string, int64, int64) { t.Error("the view shows a later loan") })
	}))
	b.expectHours(0, 0, 1)
}

func TestAParallelJobAccruesOnAllItsNodes(t *testing.T) {
	b, job := newBench(t), run(1, "juno", "c1", "03-15 10:00", "03-15 13:00")
	observe := func(now string, slots ...string) {
		nodes := []pool.Node{{Name: "b1"}, {Name: "c1"}}
		for i, name := range slots {
			id, node := job.Job, &nodes[slices.IndexFunc(nodes, func(n pool.Node) bool { return n.Name == name })]
			id.Proc = uint32(i / 2)
			start := job.Start.Add(time.Duration(i) * time.Second)
			node.Runs = append(node.Runs, pool.Run{ID: id.String(), Start: start, Parallel: true, Job: pool.Job{Group: job.Group, Size: job.Size}})
		}
		b.now = at(now)
		must(t, b.Observe(nodes, b.now))
	}
	observe("03-15 10:01", "c1") // the others have not reached the collector
	observe("03-15 11:00", "c1", "b1", "b1")
	b.expectHours(0, 0, 3)
	b.open(b.store)
	observe("03-15 12:00", "c1", "b1")
	b.expectHours(0, 0, 6)
	observe("03-15 12:01")
	b.expect(api.LedgerQuery{}, "node", "b1 4 0 4 0", "c1 2 0 2 0")

	job.Hosts, job.Size = []history.Host{{Node: "c1", Slots: 1}, {Node: "b1", Slots: 2}}, job.Size.Times(3)
	b.record(job)
	report := b.expect(api.LedgerQuery{}, "group", "bes 0 0 6 0", "cms 0 0 3 0", "juno 9 0 0 9")
	guests, _, err := b.Runs(api.LedgerQuery{Group: "bes"}, "", 10)
	if report.Total.Runs != 1 || err != nil || len(guests) != 1 || guests[0].Node != "b1" || guests[0].CPUHours != 6 {
		t.Errorf("%d runs; on bes's nodes %+v, %v", report.Total.Runs, guests, err)
	}
}

func TestASlotOfCommonInputIsNoRun(t *testing.T) {
	b, job := newBench(t), run(1, "bes", "c1", "03-15 10:00", "03-15 13:00")
	data := job
	data.Start, data.Size = at("03-15 10:30"), pool.Resources{}
	b.observe("03-15 11:00", "03-15 11:00", job, data)
	b.observe("03-15 12:00", "03-15 12:00", job, data)
	b.expectHours(0, 0, 2)
}
