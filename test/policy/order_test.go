package policy

import (
	"fmt"
	"slices"
	"testing"

	"groupshare/internal/lab"
	"groupshare/internal/pool"
)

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

func TestASiteKeepsItsQuotas(t *testing.T) {
	t.Parallel()
	s := startSite(t, enforcing+groups, lab.Spec{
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
		return s.submit(user, append([]string{"GsTier = short", "accounting_group = " + group, "accounting_group_user = " + user}, lines...)...)
	}
	longer := as("alice", "bes", "queue 6")
	shorter := as("alice", "bes", "GsTier = veryshort", "priority = 1", "queue 3")
	juno := as("bob", "juno", "queue 6")
	open := as("carol", "open", "queue 6")
	s.awaitSubmitters(21)
	s.direct("n1", shared("bes"))

	// bes gets 4 of the 8 cores, whatever the tiers; juno 2; open its 1 and the 1 that is nobody's.
	s.awaitJobs("JobStatus == 2", slices.Concat(times(4, "bes.alice"), times(2, "juno.bob"), times(2, "open.carol")), "AccountingGroup")

	// With cores to spare, neither group passes its quota.
	s.remove(open + " || " + shorter)
	s.awaitJobs("JobStatus == 2", slices.Concat(times(4, "bes.alice"), times(2, "juno.bob")), "AccountingGroup")
	s.awaitPlaces(as("carol", "open"), "n1")
	equal(t, 6, len(s.jobs("JobStatus == 2 && ("+longer+" || "+juno+")", "ProcId")))
}
