package policy

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"groupshare/internal/htcondor"
	"groupshare/internal/lab"
	"groupshare/internal/pool"
)

func (s *site) negotiatorHas(group string) error {
	groups, err := (&htcondor.Tools{Env: s.Env(lab.Admin)}).NegotiatorGroups(s.t.Context())
	if err == nil && !slices.Contains(groups, group) {
		return fmt.Errorf("it has %v", groups)
	}
	return err
}

// awaitSubmitters waits until the negotiator can know of all the idle jobs.
func (s *site) awaitSubmitters(idle int) {
	s.t.Helper()
	s.await("the submitters' ads", func() error {
		rows, err := s.Query(s.t.Context(), []string{"condor_status", "-submitters", "-constraint", "IdleJobs > 0"}, "IdleJobs")
		sum := 0
		for _, row := range rows {
			var n int
			_, _ = fmt.Sscan(row[0], &n) // a wrong sum fails below
			sum += n
		}
		if err == nil && sum != idle {
			return fmt.Errorf("they have %d idle jobs", sum)
		}
		return err
	})
}

func TestShorterTiersStartFirst(t *testing.T) {
	t.Parallel()
	s := startSite(t, groups, lab.Spec{Nodes: []lab.Node{{Name: "n1", CPUs: 1}}})
	d := reserved("bes")
	d.GuestWalltime = 3 * 86400
	s.direct("n1", d)
	first := s.submit("alice", "GsTier = long")
	s.awaitPlaces(first, "n1")

	// The long job could reuse the claim, and ann, who has used nothing, has the best priority.
	s.submit("alice", "GsTier = long", "arguments = 2")
	s.submit("ann", "GsTier = short", "arguments = 2")
	s.submit("bob", "GsTier = veryshort", "arguments = 2")
	d.NoReuse = "short,long"
	s.direct("n1", d)
	s.awaitSubmitters(3)
	equal(t, []string{"n1"}, s.jobs(first, where))
	s.await("the first job to execute", func() error { return s.Host("n1").Signal("sleep", syscall.SIGTERM) })
	equal(t, []string{"alice long", "bob veryshort", "ann short", "alice long"}, s.history("true", 4, "Owner", "GsTier"))
}

func TestASiteKeepsItsQuotas(t *testing.T) {
	t.Parallel()
	const config = enforcing + "[htcondor]\nquota_groups = [\"bes\", \"open\"]\n" + groups
	s := startSite(t, config, lab.Spec{
		Nodes: []lab.Node{{Name: "n1", CPUs: 8, Static: true}},
		Config: map[lab.Role]string{lab.Manager: `
GROUP_NAMES = bes, juno, open
GROUP_QUOTA_DYNAMIC_bes = 0.5
GROUP_QUOTA_DYNAMIC_juno = 0.25
GROUP_QUOTA_DYNAMIC_open = 0.125
GROUP_ACCEPT_SURPLUS_open = true`},
	})
	s.direct("n1", pool.Directive{Owner: "bes", Mode: pool.Draining})
	as := func(user, group string, lines ...string) string {
		return s.submit(user, append([]string{"accounting_group = " + group, "accounting_group_user = " + user}, lines...)...)
	}
	longer := as("alice", "bes", "GsTier = short", "queue 6")
	shorter := as("ann", "bes", "GsTier = veryshort", "queue 3")
	juno := as("bob", "juno", "queue 6")
	open := as("carol", "open", "queue 6")
	s.awaitSubmitters(21)
	s.direct("n1", shared("bes"))

	// bes gets 4 of the 8 cores, its shorter jobs first; juno 2; open its 1 and the 1 that is nobody's.
	s.awaitJobs("JobStatus == 2", slices.Concat(times(3, "bes.veryshort.ann"), times(1, "bes.short.alice"), times(2, "juno.bob"), times(2, "open.carol")), "AccountingGroup")

	// With cores to spare, neither group passes its quota.
	s.remove(open + " || " + shorter)
	s.awaitJobs("JobStatus == 2", slices.Concat(times(4, "bes.short.alice"), times(2, "juno.bob")), "AccountingGroup")
	s.awaitPlaces(as("carol", "open"), "n1")
	equal(t, 6, len(s.jobs("JobStatus == 2 && ("+longer+" || "+juno+")", "ProcId")))
}
