package server

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/pool"
)

const extendSite = "[groups.bes]\nnodes = [\"bes*\"]\n[groups.cms]\nnodes = [\"cms1\"]\n"

func runOf(id string, start time.Time, limit time.Duration) pool.Run {
	return pool.Run{ID: id, Start: start, Job: pool.Job{User: "eve", Group: "cms", Tier: "short", Limit: limit, Size: pool.Resources{CPUs: 1}}}
}

func TestExtendRequests(t *testing.T) {
	f := newFixture(t, extendSite)
	start := f.pool.now
	f.pool.nodes[0].Runs = []pool.Run{runOf("ap1#1.0#5", start, time.Hour), runOf("ap1#2.0#5", start, time.Hour), runOf("ap1#3.0#5", start, 0)}
	f.pool.nodes[1].Runs = []pool.Run{runOf("ap2#2.0#6", start, time.Hour)}
	f.serve()

	// In order: the node never shows the extensions, so each request builds on the stored one.
	for _, c := range []struct {
		in     api.Extend
		limit  int64
		status int
		says   string
	}{
		{in: api.Extend{Job: "1.0", BySeconds: 60}, limit: 3660},
		{in: api.Extend{Job: "ap1#1.0#5", BySeconds: 60}, limit: 3720},
		{in: api.Extend{Job: "2.0", Schedd: "AP2", ToSeconds: 7200}, limit: 7200},
		{in: api.Extend{Job: "1.0", ToSeconds: 3700}, status: http.StatusConflict, says: "already has a limit of 1h2m"},
		{in: api.Extend{Job: "2.0", BySeconds: 60}, status: http.StatusBadRequest, says: "name one of ap1, ap2"},
		{in: api.Extend{Job: "3.0", BySeconds: 60}, status: http.StatusConflict, says: "has no limit"},
		{in: api.Extend{Job: "4.0", BySeconds: 60}, status: http.StatusNotFound, says: `no job "4.0"`},
		{in: api.Extend{Job: "1.0"}, status: http.StatusBadRequest, says: "either"},
		{in: api.Extend{Job: "1.0", BySeconds: 1, ToSeconds: 9000}, status: http.StatusBadRequest, says: "either"},
		{in: api.Extend{Job: "1.0", BySeconds: -1}, status: http.StatusBadRequest, says: "longer than zero"},
		{in: api.Extend{Job: "1.0", BySeconds: 1 << 62}, status: http.StatusBadRequest, says: "366d at most"},
		{in: api.Extend{Job: "1.0", BySeconds: 366 * 86400}, status: http.StatusBadRequest, says: "366d at most"},
	} {
		c.in.Why = "a test"
		got, err := api.ExtendJob.Call(t.Context(), f.asAdmin(), c.in)
		if got.LimitSeconds != c.limit || (err == nil) != (c.status == 0) || err != nil && (api.StatusOf(err) != c.status || !strings.Contains(err.Error(), c.says)) {
			t.Errorf("%+v: got %d s, %v; want %d s, %d %q", c.in, got.LimitSeconds, err, c.limit, c.status, c.says)
		}
	}
}

func TestAnExtensionLastsForItsRun(t *testing.T) {
	const id, granted = "ap1#1.0#5", pool.Extensions("ap1#1.0#5=7200")
	for name, c := range map[string]struct {
		later time.Duration
		runs  func(start time.Time) []pool.Run
		want  pool.Extensions
	}{
		"the run goes on":            {time.Hour, func(start time.Time) []pool.Run { return []pool.Run{runOf(id, start, time.Hour)} }, granted},
		"our clock jumps":            {24 * time.Hour, func(start time.Time) []pool.Run { return []pool.Run{runOf(id, start, time.Hour)} }, granted},
		"the collector has lost it":  {time.Hour, func(time.Time) []pool.Run { return nil }, granted},
		"the job has started again":  {time.Hour, func(start time.Time) []pool.Run { return []pool.Run{runOf(id, start.Add(time.Minute), time.Hour)} }, ""},
		"the new limit is long past": {3 * time.Hour, func(time.Time) []pool.Run { return nil }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, extendSite)
			start := f.pool.now
			f.pool.nodes[0].Runs = []pool.Run{runOf(id, start, time.Hour)}
			f.step(0)
			stop := f.keepCyclingUntilStopped()
			ask(f, api.ExtendJob, api.Extend{Job: id, ToSeconds: 7200, Why: "a test"})
			stop()
			f.pool.nodes[0].Runs = c.runs(start)
			if got := f.step(c.later).Result.Nodes[0].Directive.Extended; got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestStatusNamesJobsPastTheirLimit(t *testing.T) {
	f := newFixture(t, "[jobs]\nat_limit = \"warn\"\n"+extendSite)
	f.pool.nodes[0].Runs = []pool.Run{runOf("ap1#1.0#5", f.pool.now, time.Minute), runOf("ap1#2.0#5", f.pool.now, time.Hour), runOf("ap1#3.0#5", f.pool.now, 0)}
	f.step(0)
	const want = "jobs that run past their limit: 1, such as ap1#1.0#5"
	if got := f.step(61 * time.Second).Warnings; !slices.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
