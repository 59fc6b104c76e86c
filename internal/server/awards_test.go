package server

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

func newAwards(from, until string, awards ...api.NewAward) api.NewAwards {
	return api.NewAwards{From: from, Until: until, Awards: awards, Why: "the committee"}
}

func (f *fixture) awardTrail() (trail []string) {
	f.check(f.store.View(func(tx *store.Tx) error {
		return tx.Events(0, func(e store.Event) bool {
			if strings.HasPrefix(e.Action, "award") {
				trail = append([]string{e.Who + " " + e.Action + " " + e.Group + ": " + e.Detail}, trail...)
			}
			return true
		})
	}))
	return trail
}

func TestAwardsAreRecordedWholeOrNotAtAll(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.serve()
	admin := f.mux.Local(api.Caller{Name: "root", Role: api.Admin})
	award := func(group string, coreYears float64) api.NewAward {
		return api.NewAward{Group: group, CoreYears: coreYears}
	}
	for _, step := range []struct {
		in   api.NewAwards
		want int
	}{
		{newAwards("2027-01-01", "2028-01-01", award("CMS", 100), award("refused", 0)), 0},
		{newAwards("2027-01-01", "2028-01-01", award("cms", 100)), 0},
		{newAwards("2027-01-01", "2028-01-01", award("cms", 80)), 0},
		{newAwards("2027-01-01", "2028-01-01", award("bes", 5), award("nobody", 1)), http.StatusBadRequest},
		{newAwards("2027-01-01", "2028-01-01", award("bes", 5), award("BES", 1)), http.StatusBadRequest},
		{newAwards("2027-01-01", "2028-01-01", award("bes", -5)), http.StatusBadRequest},
		{newAwards("2027-01-01", "2027-01-01", award("bes", 5)), http.StatusBadRequest},
		{newAwards("2027-06-01", "2028-06-01", award("bes", 5), award("cms", 1)), http.StatusConflict},
	} {
		if _, err := api.RecordAwards.Call(t.Context(), admin, step.in); (err == nil) != (step.want == 0) || err != nil && api.StatusOf(err) != step.want {
			t.Errorf("%+v gave %v, want status %d", step.in, err, step.want)
		}
	}
	_, err := api.WithdrawAward.Call(t.Context(), admin, api.AwardWithdrawal{Group: "cms"})
	f.check(err)
	want := []string{
		"root award cms: 100 core-years from 2027-01-01 until 2028-01-01",
		"root award cms: 80 core-years from 2027-01-01 until 2028-01-01, in place of 100",
		"root award-withdraw cms: 80 core-years from 2027-01-01 until 2028-01-01",
	}
	if diff := cmp.Diff(want, f.awardTrail()); diff != "" {
		t.Error(diff)
	}
	if left, err := api.ListAwards.Call(t.Context(), admin, api.AwardQuery{Ended: true}); err != nil || len(left) > 0 {
		t.Errorf("left over: %v, %v", left, err)
	}
}

func TestWeightsFollowTheLedgerAndTheAwards(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.step(0)
	// All of 3 January, which is a day ago on average, cms ran 365 cores on a node of bes: one core-year.
	start := time.Date(2027, 1, 3, 0, 0, 0, 0, time.UTC)
	loan := history.Run{
		Job: pool.GlobalJobID{Schedd: "ap1", Cluster: 1, Queued: uint32(start.Unix())}, User: "carl", Group: "cms", Node: "bes2", Owner: "bes",
		Submit: start, Start: start, End: start.AddDate(0, 0, 1), Size: pool.Resources{CPUs: 365}, Outcome: history.Completed, Source: history.Epoch,
	}
	_, _, err := f.accounting.Record([]history.Run{loan})
	f.check(err)
	stop := f.keepCyclingUntilStopped()
	ask(f, api.RecordAwards, newAwards("2027-01-01", "2028-01-01", api.NewAward{Group: "cms", CoreYears: 4}))
	stop()

	lent := 8760 * math.Exp2(-1.0/14) / (14 * 24 / math.Ln2)
	awarded := 3 * 365 / 361.5
	want := map[string]float64{"bes": 1.1 * lent, "cms": 0.1*lent + awarded}
	if diff := cmp.Diff(want, f.step(0).Weights, cmpopts.EquateApprox(1e-6, 0)); diff != "" {
		t.Error(diff)
	}

	t.Log("the award and its use follow a renaming")
	renamed := strings.Replace(coreConfig, "[groups.cms]", "[groups.lhc]\nformer_names = ['cms']", 1)
	f.start(renamed, false)
	f.step(0)
	lines, err := f.awards.DescribeAwards("lhc")
	f.check(err)
	// One core-year took three and a half days, so the other three last ten and a half.
	wantLines := []string{"lhc has an award of 4 core-years from 2027-01-01 until 2028-01-01, and has used 25.0% of it; at the present rate it runs out on 2027-01-15."}
	if diff := cmp.Diff(wantLines, lines); diff != "" {
		t.Error(diff)
	}

	f.start("borrowing.enabled = false\n"+renamed, false)
	if weights := f.step(0).Weights; weights != nil {
		t.Errorf("with fair borrowing off, the weights are %v", weights)
	}
}
