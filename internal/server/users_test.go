package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/pool"
)

func TestAUserSeesNoOtherUsers(t *testing.T) {
	for anonymous, want := range map[bool][]string{false: {"ann"}, true: {"ann", "bob"}} { // as much as anyone may read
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

// A route that is added for readers is open to users too, and must not tell them of others.
func TestNoRouteNamesAStrangerToAUser(t *testing.T) {
	const stranger = "bobbins"
	f := newFixture(t, strings.Replace(coreConfig, `["carl"]`, `["`+stranger+`"]`, 1))
	job := pool.Job{Group: "bes", User: stranger, Size: pool.Resources{CPUs: 1}}
	f.pool.nodes[0].Runs = []pool.Run{{Job: job, ID: "ap1#1.0#1", Start: f.pool.now}}
	f.pool.waiting = []pool.Waiting{{Job: job, Count: 1, Since: f.pool.now}}
	url := f.listen()
	f.check(f.handIn(f.asAdmin(), "ap1", "ap1 "+stranger))
	naming := func(token string) (paths []string) {
		for _, route := range f.mux.Routes() {
			for _, group := range []string{"bes", "cms"} {
				path := strings.NewReplacer("{group}", group, "{node}", "bes1").Replace(route.Path)
				if route == api.GetReport.Route {
					path += "?by=user"
				}
				if route.Method != http.MethodGet || !route.Access.Admits(api.User) {
					continue
				}
				answer := httptest.NewRecorder()
				f.check(f.client(url, token).Relay(answer, httptest.NewRequest(http.MethodGet, api.Prefix+path, nil)))
				if strings.Contains(answer.Body.String(), stranger) {
					paths = append(paths, path)
				}
			}
		}
		return slices.Compact(paths)
	}
	f.wantSame("to a user", []string(nil), naming(api.HostToken(f.join(api.AccessKind, "ap1"), "ann")))
	if paths := naming(f.LocalToken()); len(paths) < 4 {
		t.Errorf("an admin sees the stranger only in %q, so this proves little", paths)
	}
}

func TestAUserLearnsWhyTheirJobsWait(t *testing.T) {
	f := newFixture(t, coreConfig)
	small, large := f.backlog("cms")[0], f.backlog("cms")[0]
	small.User, large.User, large.Size.CPUs, large.Since = "carl", "carl", 64, f.pool.now.Add(time.Second)
	f.pool.waiting = append(f.backlog("cms"), large, small)
	for i := range f.pool.nodes {
		node := &f.pool.nodes[i]
		job := pool.Job{Group: node.Name[:3], User: map[string]string{"bes": "ann", "cms": "carl"}[node.Name[:3]], Size: node.Total}
		node.Runs, node.Free = []pool.Run{{Job: job, ID: fmt.Sprintf("ap1#%d.0#1", i), Start: f.pool.now}}, pool.Resources{}
	}
	f.step(0)
	f.step(0)
	own, err := api.GetOwnJobs.Call(t.Context(), f.mux.Local(api.Caller{Role: api.User, User: "carl"}), api.None{})
	f.check(err)
	f.wantSame("running jobs, their cores, and waiting jobs", []int{1, 4, 100}, []int{own.RunningJobs, own.RunningCores, own.WaitingJobs})
	f.wantSame("the first reasons", []string{"your group's 4 cores are busy", "no node is large enough for it, meets its requirements and accepts it"},
		api.List(own.Waiting, func(w api.OwnWaiting) string { return w.Reasons[0] }))
}
