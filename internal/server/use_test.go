package server

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"groupshare/accounting"
	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

func (f *fixture) books(group string) api.ReportRow {
	f.t.Helper()
	f.equal([]string{}, ask(f, api.VerifyLedger, api.None{}).Faults)
	return ask(f, api.GetReport, api.ReportQuery{LedgerQuery: api.LedgerQuery{Group: group}}).Total
}

func TestRunsOfTheFirstFormatAreFilledInByAnImport(t *testing.T) {
	f, kept := openKeptStore(t, "testdata", 1)
	f.start("accounting.apel_site = 'SITE'\nscores = [{nodes = ['*'], per_core = 10}]\n"+strings.Replace(kept.Config, "[groups.cms]", "[groups.cms]\nvo = 'cms'", 1), false)
	before := f.books("cms")
	f.equal([]any{9.0, api.Used{CoreHours: 6, RunsWithoutCPUTime: 1, UnscoredCoreHours: 6}}, []any{before.CPUHours, before.Used})
	_, err := f.accounting.APEL(api.APELQuery{Month: "2027-01"})
	f.equal([]any{http.StatusConflict, true}, []any{api.StatusOf(err), strings.Contains(err.Error(), "no score for 1 run")})

	// Priced anew, it would cost less.
	start := time.Date(2027, 1, 3, 22, 0, 0, 0, time.UTC)
	again := api.Import{Runs: []api.Run{{
		Job: pool.GlobalJobID{Schedd: "ap1", Cluster: 7, Queued: 1798990000}, User: "carl", Group: "cms", Node: "bes3", Source: "history",
		Start: start, End: start.Add(3 * time.Hour), Size: pool.Resources{CPUs: 2}, CPUSeconds: new(int64(3 * 3600)),
	}}}
	f.equal(api.ImportReceipt{Replaced: 1}, ask(f, api.ImportRuns, again))
	f.equal(api.ImportReceipt{Repeated: 1}, ask(f, api.ImportRuns, again))
	after := f.books("cms")
	f.equal([]any{9.0, int64(1), api.Used{CoreHours: 6, CPUTimeHours: new(3.0), EfficiencyPercent: new(50.0), HEPscoreHours: new(60.0)}}, []any{after.CPUHours, after.Runs, after.Used})
	message := ask(f, api.GetAPEL, api.APELQuery{Month: "2027-01", Force: true}) // the store has a gap
	f.equal(true, strings.Contains(message.Text, "NormalisedCpuDuration: {HEPscore23: 108000}\nNumberOfJobs: 1\n"))
}

func TestASplitNodeOffersOnlyItsLentCores(t *testing.T) {
	f := newFixture(t, strings.Replace(coreConfig, "ratio = 67", "ratio = 50", 1))
	f.pool.nodes = f.pool.nodes[:3]
	for range 61 {
		f.step(time.Minute)
	}
	// Half of three nodes of 4 cores, for an hour.
	bes := f.books("bes")
	f.equal([]float64{6, 6}, []float64{*bes.OfferedCoreHours, *bes.UnusedCoreHours})
}

func TestWeightsCanGoByScores(t *testing.T) {
	const scores = "scores = [{nodes = ['bes*'], per_core = 30}, {nodes = ['*'], per_core = 10}]\n"
	for unit, earns := range map[string]bool{"cores": false, "hepscore23": true} {
		f := newFixture(t, "borrowing.unit = '"+unit+"'\n"+scores+coreConfig)
		lent, repaid := guestRun(1, f.now()), guestRun(2, f.now())
		lent.Size.CPUs, repaid.Size.CPUs, repaid.Group, repaid.Node = 100, 100, "bes", "cms1"
		_, err := f.accounting.Import([]history.Run{lent, repaid})
		f.check(err)
		f.step(0)
		f.equal(earns, !strings.HasSuffix(f.awards.DescribeWeight("bes"), "lending 0.0"))
	}
}

func TestTheLedgerLearnsWhomThePlanReclaims(t *testing.T) {
	f := newFixture(t, strings.Replace(coreConfig, "ratio = 67", "ratio = 100", 1)+"[recall]\ncaution = 0")
	f.step(0)
	// Undeclared guests that are past their loan period fill bes.
	var guests []history.Run
	for i := range f.pool.nodes[:3] {
		node, guest := &f.pool.nodes[i], guestRun(uint32(i+1), f.now())
		guest.Node, guest.Start, guest.Size, guest.Outcome = node.Name, f.now().AddDate(0, 0, -4), node.Total, history.Stopped
		node.Free, node.Runs = pool.Resources{}, []pool.Run{{ID: guest.Job.String(), Start: guest.Start, Job: pool.Job{Group: "cms", Tier: "short", Undeclared: true, Size: node.Total}}}
		guests = append(guests, guest)
	}
	f.pool.waiting = f.backlog("bes")
	f.pool.waiting[0].Count, f.pool.waiting[0].Matches = 1, map[string]bool{"bes1": true, "bes2": true, "bes3": true}
	f.step(time.Second)
	want := map[string]string{}
	for i, node := range f.pool.nodes[:3] {
		guests[i].End, want[node.Name] = f.now(), map[bool]string{true: "stopped", false: "reclaimed"}[node.Advertised.Evict == ""]
	}
	ask(f, api.ImportRuns, api.Import{Runs: api.List(guests, accounting.WireRun)})
	got := map[string]string{}
	for _, e := range ask(f, api.ListEntries, api.EntryQuery{}).Runs {
		got[e.Node] = e.Outcome
	}
	f.equal(want, got)
	f.equal(true, f.books("bes").ReclaimedCPUHours > 0)
}
