package server

import (
	"fmt"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/pool"
)

func TestAUserSeesNoOtherUsers(t *testing.T) {
	for anonymous, want := range map[bool][]string{false: {"ann"}, true: {"ann", "bob"}} {
		f := newFixture(t, fmt.Sprintf("server.anonymous_read = %t\n%s", anonymous, coreConfig))
		for i, user := range []string{"ann", "bob"} {
			job := pool.Job{Group: "bes", User: user, Size: pool.Resources{CPUs: 1}}
			f.pool.nodes[0].Runs = append(f.pool.nodes[0].Runs, pool.Run{Job: job, ID: fmt.Sprintf("ap1#%d.0#1", i), Start: f.pool.now})
			job.Tier, job.Limit = "short", time.Hour
			f.pool.waiting = append(f.pool.waiting, pool.Waiting{Job: job, Count: 1, Since: f.pool.now})
		}
		url := f.listen()
		f.check(f.handIn(f.asAdmin(), "ap1", "ap1 ann", "ap1 bob"))
		ann := f.client(url, api.HostToken(f.join(api.AccessKind, "ap1"), "ann"))

		node, err := api.GetNode.Call(t.Context(), ann, api.NodeName{Node: "bes1"})
		f.check(err)
		f.wantSame("a node's jobs", want, api.List(node.Jobs, func(j api.NodeJob) string { return j.User }))
		running, err := api.ListRuns.Call(t.Context(), ann, api.RunQuery{})
		f.check(err)
		f.wantSame("running", want, api.List(running, func(r api.Running) string { return r.User }))
		starts, err := api.ListStarts.Call(t.Context(), ann, api.TermsGroup{Group: "bes"})
		f.check(err)
		f.wantSame("waiting", want, api.List(starts, func(s api.Start) string { return s.User }))
		report, err := api.GetReport.Call(t.Context(), ann, api.ReportQuery{By: "user"})
		f.check(err)
		f.wantSame("the report", want, api.List(report.Rows, func(r api.ReportRow) string { return r.User }))
		f.wantSame("its total", float64(len(want)), report.Total.CPUHours)
		// Single runs are never public.
		page, err := api.ListEntries.Call(t.Context(), ann, api.EntryQuery{})
		f.check(err)
		f.wantSame("single runs", []string{"ann"}, api.List(page.Runs, func(e api.Entry) string { return e.User }))

		_, err = api.GetStatus.Call(t.Context(), f.client(url, api.HostToken(f.join(api.NodeKind, "bes1"), "ann")), api.None{})
		f.wantStatus("a node that vouches", 403, err)
	}
}
