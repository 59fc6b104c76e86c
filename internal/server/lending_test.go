package server

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
	"groupshare/internal/pool"
)

// lendingConfig has bes lend nothing. A higher ratio needs three minutes of evidence.
var lendingConfig = "tuning.window = '7m'\n" + strings.Replace(coreConfig, "ratio = 67", "ratio = 0", 1)

// newQueueingFixture has cms waiting to borrow.
func newQueueingFixture(t *testing.T) *fixture {
	f := newFixture(t, lendingConfig)
	job := pool.Job{Group: "cms", Tier: "short", Limit: time.Hour, Size: pool.Resources{CPUs: 1, MemoryMB: 1000}}
	f.pool.waiting = []pool.Waiting{{Job: job, Count: 50, Since: f.pool.now}}
	return f
}

// proposalsAfter runs a cycle each minute, and counts the open proposals.
func (f *fixture) proposalsAfter(minutes int) int {
	f.step(0)
	for range minutes {
		f.step(time.Minute)
	}
	open, err := api.ListProposals.Call(f.t.Context(), f.asAdmin(), api.ProposalQuery{})
	f.check(err)
	return len(open)
}

func TestEvidenceOutlastsARestart(t *testing.T) {
	f := newQueueingFixture(t)
	before := f.proposalsAfter(2)
	f.start(lendingConfig, false)
	if after := f.proposalsAfter(1); before != 0 || after != 1 {
		t.Errorf("%d proposals after two minutes and %d after three, want 0 and 1", before, after)
	}
}

func TestWhenNothingIsProposed(t *testing.T) {
	for name, spoil := range map[string]func(*fixture){
		"observing":      func(f *fixture) { f.start(lendingConfig, true) },
		"turned off":     func(f *fixture) { f.start("tuning.enabled = false\n"+lendingConfig, false) },
		"a stale schedd": func(f *fixture) { f.step(0); f.pool.scheddError = errors.New("down") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newQueueingFixture(t)
			spoil(f)
			if n := f.proposalsAfter(10); n != 0 {
				t.Errorf("%d proposals", n)
			}
		})
	}
}

func TestHistoryHasGapsWhereNothingIsKnown(t *testing.T) {
	f := newQueueingFixture(t)
	f.step(0)
	f.step(time.Minute)
	f.step(10 * time.Minute) // the machine slept
	f.pool.collectorErr = errors.New("down")
	f.step(time.Minute)
	f.pool.collectorErr = nil
	f.step(time.Minute)
	f.start(strings.Replace(lendingConfig, "[groups.cms]", "[groups.cms2]\nformer_names = ['cms']", 1), false)
	f.step(time.Minute)
	f.step(time.Minute)

	points, err := api.GetHistory.Call(t.Context(), f.asAdmin(), api.HistoryQuery{Group: "cms2"})
	f.check(err)
	got := map[string]float64{}
	for _, p := range points {
		got[p.Start.Format("15:04 to ")+p.End.Format("15:04")] = p.Waiting
	}
	if diff := cmp.Diff(map[string]float64{"12:00 to 12:01": 50, "12:11 to 12:12": 50, "12:14 to 12:15": 50}, got); diff != "" {
		t.Error(diff)
	}
	if _, err := api.GetHistory.Call(t.Context(), f.asAdmin(), api.HistoryQuery{Group: "lhcb"}); api.StatusOf(err) != http.StatusNotFound {
		t.Errorf("an unknown group: %v", err)
	}
}

func TestAnAdminTestsAndDropsNotices(t *testing.T) {
	f := newFixture(t, lendingConfig)
	if _, err := api.TestNotices.Call(t.Context(), f.asAdmin(), api.None{}); api.StatusOf(err) != http.StatusConflict {
		t.Errorf("with nobody to tell: %v", err)
	}
	f.start("notices.webhook_url = 'https://chat.invalid/hook'\n"+lendingConfig, false)
	_, err := api.TestNotices.Call(t.Context(), f.asAdmin(), api.None{})
	f.check(err)
	waiting, err := api.ListNotices.Call(t.Context(), f.asAdmin(), api.None{})
	if err != nil || len(waiting) != 1 {
		t.Fatalf("the outbox holds %+v (%v)", waiting, err)
	}
	_, err = api.DropNotice.Call(t.Context(), f.asAdmin(), api.Numbered{ID: waiting[0].ID})
	f.check(err)
	if _, err := api.DropNotice.Call(t.Context(), f.asAdmin(), api.Numbered{ID: waiting[0].ID}); api.StatusOf(err) != http.StatusNotFound {
		t.Errorf("dropping it again: %v", err)
	}
}
