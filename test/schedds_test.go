package test

import (
	"slices"
	"strings"
	"testing"

	"groupshare/internal/lab"
	"groupshare/toolkit"
)

// TestAnotherAccessPoint works on ap2's queue from ap1.
func TestAnotherAccessPoint(t *testing.T) {
	t.Parallel()
	s := newSite(t, lab.SiteSpec{
		Site: toolkitConfig + "[[jobs.rules]]\naccounts = ['pilot']\nvo = 'cms'\ngroup = 'cms'\n",
		Spec: lab.Spec{Schedds: []string{"ap1", "ap2"}, Nodes: nodesNamed(2, "bes1", "cms1")},
	})
	check(t, s.Host("ap2").Configure("50-voms", "USE_VOMS_ATTRIBUTES = true"))
	check(t, s.Start(t.Context()))
	s.await("doctor to name the access point that reads no VO", func() error {
		return differs([]string{"warning job-rules ap1"}, slices.DeleteFunc(s.doctor(), func(f string) bool { return !strings.Contains(f, "job-rules") }))
	})

	ann := toolkitLogin(s, "ann", "remote")
	const there = "--schedd=ap2@lab"
	awaitOne := func(what string, is func(toolkit.Job) bool) {
		t.Helper()
		s.await("ap2's one job to be "+what, func() error {
			jobs := ann.jobs(there)
			return differs(true, len(jobs) == 1 && is(jobs[0]))
		})
	}
	id := ann.submit(there, "--set", "hold = true", "sleep", "600")
	check(t, differs([]toolkit.Job{}, ann.jobs()))
	if why := ann.run("groupshare", "why", there, id); !strings.Contains(why, "held") {
		t.Errorf("why says %s", why)
	}
	ann.run("groupshare", "edit", there, "--memory", "2G", id)
	ann.run("groupshare", "edit", there, "--group", "cms", "--tier", "veryshort", id)
	awaitOne("replaced", func(j toolkit.Job) bool { return j.Group == "cms" && j.LimitSeconds == 3600 && j.MemoryMB == 2048 })
	ann.run("groupshare", "release", there, "--all")
	awaitOne("running", func(j toolkit.Job) bool { return j.State == toolkit.Running })
	s.await("the job to execute", func() error { return differs(1, len(s.Host("cms1").PIDs("sleep"))+len(s.Host("bes1").PIDs("sleep"))) })
	ann.run("groupshare", "rm", there, "--all")
	s.await("the job to leave", func() error { return differs([]toolkit.Job{}, ann.jobs(there)) })
	ann.refused("nowhere", "groupshare", "q", "--schedd=nowhere")
	wantHostsAndUsersKnown(s)
}
