package server

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/accounting"
	"groupshare/internal/api"
	"groupshare/internal/backup"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/notice"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// guestRun is ten hours of a two-core job of cms on a node of bes.
func guestRun(job uint32, end time.Time) history.Run {
	start := end.Add(-10 * time.Hour)
	return history.Run{
		Job: pool.GlobalJobID{Schedd: "ap1", Cluster: job, Queued: uint32(start.Unix())}, User: "carl", Group: "cms", Node: "bes2",
		Start: start, End: end, Size: pool.Resources{CPUs: 2}, Outcome: history.Completed, Source: history.Epoch,
	}
}

// maintainLedger sends and prunes what is due, which must not fail.
func (f *fixture) maintainLedger() {
	f.t.Helper()
	f.accounting.Maintain(f.t.Context(), nil, time.Time{})
	f.equal([]api.Warning(nil), f.accounting.Warnings(f.now()))
}

func TestDeliveriesAndTheirGaps(t *testing.T) {
	f := newFixture(t, coreConfig)
	hour := func(h time.Duration) time.Time { return f.now().Add((h - 9) * time.Hour) }
	deliver := func(through time.Time, runs []history.Run, gaps ...api.Gap) (had time.Time) {
		ack, err := api.DeliverRuns.Call(t.Context(), f.asAdmin(), api.Delivery{Collector: api.Collector{Host: "ap1", File: "/spool/epochs", Through: through}, Runs: api.List(runs, accounting.WireRun), Gaps: gaps})
		f.check(err)
		return ack.Had
	}
	// A new agent has no gap before its first record, and one that lost its spool has.
	deliver(hour(2), []history.Run{guestRun(1, hour(2))}, api.Gap{Until: hour(1), Reason: "deleted"})
	second := api.Collector{Host: "ap1", File: "/spool2/epochs", Through: hour(8)}
	if ack, err := api.DeliverRuns.Call(t.Context(), f.asAdmin(), api.Delivery{Collector: second}); err != nil || !ack.Had.IsZero() {
		t.Errorf("a second schedd on the host: %+v, %v", ack, err)
	}
	for _, want := range []time.Time{hour(2), hour(6)} {
		impossible := guestRun(3, hour(6))
		impossible.Size.CPUs = 0
		if had := deliver(hour(6), []history.Run{guestRun(2, hour(5)), impossible}, api.Gap{Until: hour(5), Reason: "deleted"}); !had.Equal(want) {
			t.Errorf("the server had reached %v, want %v", had, want)
		}
	}
	gaps, err := api.ListGaps.Call(t.Context(), f.asAdmin(), api.GapQuery{})
	f.check(err)
	if len(gaps) != 2 || gaps[1].Records != 1 || !cmp.Equal(gaps[0], api.Gap{Host: "ap1", From: hour(2), Until: hour(5), Reason: "deleted"}) {
		t.Errorf("gaps: %+v", gaps)
	}
	conn := f.mux.Local(api.Caller{Name: "ann", Role: api.Viewer})
	if report, err := api.GetReport.Call(t.Context(), conn, api.ReportQuery{}); err != nil || report.Total.LentCPUHours != 40 {
		t.Errorf("%+v, %v", report.Total, err)
	}
	if _, err := api.GetReport.Call(t.Context(), conn, api.ReportQuery{By: "colour"}); api.StatusOf(err) != http.StatusBadRequest {
		t.Errorf("by colour: %v", err)
	}
	if warnings := strings.Join(f.step(0).Warnings, "\n"); !strings.Contains(warnings, "the ledger may lack runs of ap1") {
		t.Errorf("the status says %q", warnings)
	}
}

func TestARestoreShowsWhatTheBackupLacksAtOnce(t *testing.T) {
	f := newFixture(t, coreConfig)
	hour := func(h time.Duration) time.Time { return f.now().Add((h - 9) * time.Hour) }
	deliver := func(after, through time.Time, gaps ...api.Gap) {
		_, err := api.DeliverRuns.Call(t.Context(), f.asAdmin(), api.Delivery{Collector: api.Collector{Host: "ap1", Through: through}, After: after, Gaps: gaps})
		f.check(err)
	}
	expect := func(want ...time.Time) {
		t.Helper()
		gaps, err := api.ListGaps.Call(t.Context(), f.asAdmin(), api.GapQuery{})
		f.check(err)
		var got []time.Time
		for _, gap := range gaps {
			got = append(got, gap.From, gap.Until)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	f.token("root", api.Admin, "")
	copied := f.path + ".backup"
	_, err := backup.Save(backup.Stream(f.store), copied)
	f.check(err)
	deliver(time.Time{}, hour(5), api.Gap{Until: hour(1)})
	expect()
	f.check(f.store.Close())
	_, err = backup.Restore(copied, f.path, "root", f.now())
	f.check(err)
	f.start(coreConfig, false)
	expect(hour(1), hour(5))

	deliver(hour(5), hour(6)) // the agent does not know yet
	expect(hour(1), hour(6))
	deliver(time.Time{}, hour(3), api.Gap{Until: hour(2)}) // it has lost its spool, and its history an hour
	expect(hour(1), hour(2), hour(3), hour(6))
	deliver(hour(3), hour(6))
	expect(hour(1), hour(2))
}

func TestEachStatementIsSentOnceEvenAfterAnAbsence(t *testing.T) {
	config := strings.ReplaceAll(coreConfig, "members", "owners = [\"owner@example.org\"]\nmembers") +
		"[notices]\nsmtp = \"localhost:25\"\nfrom = \"pool@example.org\"\n"
	f := newFixture(t, config)
	f.maintainLedger()
	f.pool.now = time.Date(2027, 3, 2, 0, 0, 0, 0, time.UTC)
	_, _, err := f.accounting.Record([]history.Run{guestRun(1, time.Date(2027, 2, 1, 4, 0, 0, 0, time.UTC))})
	f.check(err)
	for range 3 {
		f.start(config, false)
		f.maintainLedger()
	}
	var subjects []string
	f.check(f.store.View(func(tx *store.Tx) error {
		waiting, err := notice.Waiting(tx)
		for _, delivery := range waiting {
			_, subject, _ := strings.Cut(delivery.Subject, "Statement of ")
			subjects = append(subjects, subject)
		}
		return err
	}))
	if diff := cmp.Diff([]string{"bes for January 2027", "cms for January 2027", "bes for February 2027", "cms for February 2027"}, subjects); diff != "" {
		t.Error(diff)
	}

	notices, err := store.Read(f.store, store.Table[notice.Notice]("outbox-contents").Values)
	f.check(err)
	got := strings.Join(strings.Fields(notices[3].Body+string(notices[3].Attachment.Data)), " ")
	for _, want := range []string{"lent less borrowed -8.0 CPU-hours", "Borrowed from bes 8.0 CPU-hours", " carl,0,8,0,0,8,-8,"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestAWrongClockLosesNoRun(t *testing.T) {
	f := newFixture(t, coreConfig)
	right := f.now()
	deliver := func() error {
		delivery := api.Delivery{Collector: api.Collector{Host: "ap1", Clock: right, Through: right}, Runs: []api.Run{accounting.WireRun(guestRun(1, right))}}
		_, err := api.DeliverRuns.Call(t.Context(), f.asAdmin(), delivery)
		return err
	}
	f.pool.now = right.Add(-26 * time.Hour)
	if err := deliver(); api.StatusOf(err) != http.StatusConflict {
		t.Errorf("with the server's clock behind: %v", err)
	}
	f.pool.now = right.AddDate(5, 0, 0)
	f.check(deliver())
	if pruned, err := api.PruneLedger.Call(t.Context(), f.asAdmin(), api.None{}); err != nil || pruned.Days != 0 {
		t.Errorf("with the server's clock ahead: %+v, %v", pruned, err)
	}
	f.pool.now = right
	if runs, _, err := f.accounting.Runs(api.LedgerQuery{}, "", 9); err != nil || len(runs) != 1 {
		t.Errorf("%+v, %v", runs, err)
	}
}

func TestOldHistoryCanBeImportedInPartsMonthsApart(t *testing.T) {
	f := newFixture(t, coreConfig)
	old := f.now().AddDate(-3, 0, 0)
	for job, c := range []struct {
		days int
		want api.ImportReceipt
	}{{0, api.ImportReceipt{Added: 1}}, {399, api.ImportReceipt{Added: 1}}, {401, api.ImportReceipt{Sealed: 1}}} {
		f.pool.now = f.now().AddDate(0, 0, c.days)
		f.maintainLedger()
		got, err := f.accounting.Import([]history.Run{guestRun(uint32(job+1), old)})
		if err != nil || got != c.want {
			t.Errorf("%d days after the last import: %+v, %v", c.days, got, err)
		}
	}
}
