package test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab"
	"groupshare/toolkit"
)

// awaitUsers waits until the jobs that run on a node are, by user, exactly those of one of the choices.
func (s site) awaitUsers(node string, choices ...map[string]int) {
	s.t.Helper()
	s.await(fmt.Sprint(node, " to run ", choices), func() error {
		rows, err := s.Jobs(s.t.Context(), fmt.Sprintf(`JobStatus == 2 && splitSlotName(RemoteHost)[1] == %q`, node), "Owner")
		if err != nil {
			return err
		}
		got := map[string]int{}
		for _, row := range rows {
			got[row[0]]++
		}
		for _, want := range choices {
			if err = differs(want, got); err == nil {
				break
			}
		}
		return err
	})
}

// awaitPassedOver waits until the negotiator, from now on, has found no node for a cluster's first job that waits.
func (s site) awaitPassedOver(cluster string) {
	s.t.Helper()
	constraint := fmt.Sprintf("ClusterId == %s && JobStatus == 1 && LastRejMatchTime > %d", cluster, time.Now().Unix())
	s.await("cluster "+cluster+" to be passed over", func() error {
		rows, err := s.Jobs(s.t.Context(), constraint, "ProcId")
		if err != nil {
			return err
		}
		return differs(true, len(rows) > 0)
	})
}

// together runs scenarios at once, since they mostly wait.
func (s site) together(scenarios map[string]func(site)) {
	var running sync.WaitGroup
	for name, scenario := range scenarios {
		running.Go(func() { s.t.(*testing.T).Run(name, func(t *testing.T) { scenario(s.in(t)) }) })
	}
	running.Wait()
}

// awaitWaiting waits until the controller knows of so many waiting jobs of a group.
func (s site) awaitWaiting(group string, want int) {
	s.t.Helper()
	s.await("the waiting jobs of "+group, func() error {
		jobs := 0
		for _, batch := range ask(s, api.ListStarts, api.TermsGroup{Group: group}) {
			jobs += batch.Jobs
		}
		return differs(want, jobs)
	})
}

func (s site) userprio(args ...string) {
	s.t.Helper()
	_, err := s.Run(s.t.Context(), lab.Admin, "condor_userprio", args...)
	check(s.t, err)
}

func sleepers(tier string, count int, lines ...string) string {
	return fmt.Sprintf("GsTier = %s\narguments = 3600\n%s\nqueue %d", tier, strings.Join(lines, "\n"), count)
}

// The slots are static because, with or without us, HTCondor checks a ceiling or a share only once for each
// partitionable slot, and the schedd then fills that slot.
func TestTheSitesPrioritiesHold(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{
		Spec: lab.Spec{Nodes: []lab.Node{{Name: "bes1", CPUs: 12, Static: true}}},
		Site: `groups.bes = {members = ["one", "ten", "capped", "free"], nodes = ["bes1"], guarantee = 1}`,
	})
	// compete lets no job start until all of them wait.
	compete := func(jobs int, submit func()) {
		s.admin("node", "drain", "bes1", "--why", "until all jobs wait")
		s.awaitModes(map[string]string{"bes1": "draining"})
		submit()
		s.awaitWaiting("bes", jobs)
		s.admin("node", "in", "bes1")
	}

	s.userprio("-setfactor", "one@lab", "1")
	s.userprio("-setfactor", "ten@lab", "10")
	compete(24, func() {
		s.submit("one", sleepers("short", 12))
		s.awaitPassedOver(s.submit("ten", sleepers("short", 12)))
	})
	// Their shares are 10.9 and 1.1 cores. Each gets the whole ones, and the negotiator may give the last core to either.
	s.awaitUsers("bes1", map[string]int{"one": 11, "ten": 1}, map[string]int{"one": 10, "ten": 2})

	s.userprio("-setceiling", "capped@lab", "4")
	compete(36, func() {
		_, err := s.Run(t.Context(), lab.Admin, "condor_rm", "-all")
		check(t, err)
		s.submit("capped", sleepers("veryshort", 12))
		s.submit("capped", sleepers("short", 12))
		s.submit("capped", sleepers("long", 3))
		s.submit("free", sleepers("long", 9))
	})
	// The other cores are kept for the shorter jobs that the ceiling holds back, but only once for both tiers.
	s.awaitUsers("bes1", map[string]int{"capped": 4})
	kept := time.Now()
	s.awaitUsers("bes1", map[string]int{"capped": 4, "free": 8})
	t.Logf("cores idled for %v", time.Since(kept).Round(time.Second))
}

func TestOwnersTermsHoldForJobs(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{Spec: lab.Spec{Nodes: []lab.Node{{Name: "bes1", CPUs: 4}, {Name: "juno1", CPUs: 4}, {Name: "lhcb1", CPUs: 1}}}, Site: `
site.minimum_share = 0
recall.lease = "30s"
groups.bes = {members = ["ann", "hi"], nodes = ["bes1"], guarantee = 1}
groups.juno = {nodes = ["juno1"], guarantee = 0, ratio = 100}
groups.lhcb = {members = ["lu"], nodes = ["lhcb1"], guarantee = 1, limits = {veryshort = "1s", short = "2s"}}
groups.cms = {members = ["cy"]}`})
	s.admin("terms", "juno", "--partners", "cms", "--longest-guest", "12h")
	s.admin("terms", "lhcb", "--preemptible", "on")
	s.admin("member", "bes", "hi", "--priority", "high")
	ann, cy := toolkitLogin(s, "ann", "ann"), toolkitLogin(s, "cy", "cy")
	tooLong := cy.submit("--walltime", "1d", "--set", "hold = true", "sleep", "3600")
	s.await("juno1 to have its terms", func() error {
		rows, err := s.Slots(t.Context(), `Machine == "juno1"`, "GsGuests", "GsGuestWalltime")
		if err != nil {
			return err
		}
		return differs([][]string{{"cms", "43200"}}, rows)
	})
	cy.run("groupshare", "release", tooLong)

	var flood, urgent string
	s.together(map[string]func(site){
		"priority": func(s site) {
			ann, filling := toolkitLogin(s, "ann", "ann"), s.newGate()
			s.submit("ann", filling.jobs(4, "GsTier = veryshort"))
			s.awaitUsers("bes1", map[string]int{"ann": 4})
			flood, urgent = s.submit("ann", sleepers("veryshort", 21)), s.submit("hi", sleepers("short", 5))
			ann.awaitWhy(flood, `go first to members whose priority in your group is high \(hi\)`, `lent only to their owner's partners \(cms\)`,
				"When:\n  - no time can be promised")
			toolkitLogin(s, "hi", "hi").awaitWhy(urgent, `When:\n  - it has cores of your group's own by .* \(in [23]h`)
			s.await("q to give four of the five a time", func() error {
				if jobs := ann.jobs(urgent); time.Until(jobs[3].By).Round(time.Hour) != 3*time.Hour || !jobs[4].Unbounded {
					return fmt.Errorf("the last two start by %+v and %+v", jobs[3].Start, jobs[4].Start)
				}
				return nil
			})
			filling.open()
			s.awaitUsers("bes1", map[string]int{"hi": 4})
		},
		"reclaim": func(s site) {
			cy := toolkitLogin(s, "cy", "cy")
			cy.write("nap.sh", "#!/bin/sh\necho awake\nexec sleep 3600\n")
			guest := cy.submit("--preemptible", "--node", "lhcb1", "--output", "nap.out", "nap.sh")
			cy.awaitFile("nap.out", "awake\n")
			staying := s.newGate()
			owners := s.submit("lu", staying.jobs(1))
			cy.awaitWhy(guest, "preemptible", "evicted from lhcb1 after .* because lhcb reclaimed the cores")
			// The owner's job declares nothing, and outlives every limit of its group.
			s.tiersAwait(func() ([][]string, error) {
				return s.Jobs(s.t.Context(), "JobStatus == 2 && time() > JobCurrentStartDate + 8 && ClusterId == "+owners, "GsUndeclared")
			}, "true")
			staying.open()
			s.awaitFinished(owners, 1)
		},
	})
	if t.Failed() {
		return
	}
	cy.awaitWhy(tooLong, "take jobs of 12 hours at most, the longest guest that their owner allows")

	// The node keeps its cores for a job that has gone, until the lease ends.
	s.KillController()
	toolkitLogin(s, "hi", "hi").run("groupshare", "rm", urgent)
	s.awaitUsers("bes1", map[string]int{"ann": 4})
	cy.awaitState(cy.submit("--walltime", "12h", "sleep", "3600"), toolkit.Running)
	s.awaitPassedOver(flood)
	s.awaitPassedOver(tooLong)
	s.awaitUsers("juno1", map[string]int{"cy": 1})
	if job := ann.jobs(flood)[20]; job.State != toolkit.Idle || job.Start != (toolkit.Start{}) {
		t.Errorf("with the controller down, q lists %+v", job)
	}
}
