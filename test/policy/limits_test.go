package policy

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"groupshare/internal/lab"
	"groupshare/internal/pool"
)

// patientSite would keep any job for an hour, suspend rather than evict, and hold whatever it evicts.
const patientSite = `
MAXJOBRETIREMENTTIME = ifThenElse(TARGET.Greedy =?= true, 0, 3600)
WANT_SUSPEND = TARGET.Greedy =!= true
PREEMPT = TARGET.Greedy =?= true
WANT_HOLD = true
WANT_HOLD_REASON = "the site's reason"
WANT_HOLD_SUBCODE = 7
`

func TestLimits(t *testing.T) {
	t.Parallel()
	const config = "[site]\nadmins = [\"help@example.org\"]\n" + groups + `limits = { veryshort = "2s" }` + "\n"
	s := startSite(t, config, lab.Spec{
		Nodes: []lab.Node{{Name: "n1", CPUs: 10}, {Name: "static1", CPUs: 1, Static: true}},
		Config: map[lab.Role]string{
			lab.Execute: patientSite,
			lab.Access:  "SYSTEM_PERIODIC_RELEASE = Retry =?= true",
		},
	})
	s.directAll(map[string]pool.Directive{"n1": shared("bes"), "static1": shared("bes")})
	const onN1 = `requirements = Machine == "n1"`
	const eager = "periodic_release = true"

	byTier := s.submit("bob", "GsTier = veryshort", "+Retry = true", `requirements = Machine == "static1"`)
	byDuration := s.submit("alice", "GsWalltime = 3", eager, onN1)
	byFactory := s.submit("alice", "GsWalltime = 3", eager, "max_materialize = 2", onN1, "queue 2")
	ownRetry := s.submit("alice", eager, "periodic_hold = NumHolds =?= undefined", "requirements = false", "queue 2")
	within := s.submit("alice", "GsWalltime = 600", "arguments = 4", onN1)
	greedy := s.submit("alice", "+Greedy = true", onN1)
	retried := s.submit("alice", "+Retry = true", "periodic_hold = NumHolds =?= undefined", "requirements = false")
	s.publish("[jobs]\nat_limit = \"remove\"\n" + config)
	removed := s.submit("alice", "GsWalltime = 2", eager, onN1)
	s.publish("[jobs]\nat_limit = \"warn\"\n" + config)
	warned := s.submit("alice", "GsWalltime = 1", "arguments = 6", onN1)
	// Nextflow joins the two streams, and takes the first word for the job's ID.
	said, err := s.Command(t.Context(), "alice", "condor_submit", "-terse", "executable=/bin/true", "hold=true", "-queue", "1").CombinedOutput()
	must(t, err)
	if !regexp.MustCompile(`^\d+\.0 - \d+\.0\n$`).Match(said) {
		t.Errorf("condor_submit -terse says %q", said)
	}

	held := byTier + " || " + byDuration + " || " + byFactory
	s.awaitJobs(held, times(4, "held 26 4753 1"), where, "HoldReasonCode", "HoldReasonSubCode", "NumShadowStarts")
	contains(t, s.jobs(byTier, "HoldReason")[0], "its limit of 2 seconds", "tier veryshort", "a longer GsWalltime or GsTier", "help@example.org")
	equal(t, []string{"true"}, s.jobs(byDuration, "EnteredCurrentStatus - JobCurrentStartDate >= 3"))
	contains(t, s.history(removed, 1, "JobStatus", "NumShadowStarts", "RemoveReason")[0], "3 1 ", "its limit of 2 seconds")
	equal(t, times(2, "4 0 1"), s.history(within+" || "+warned, 2, "JobStatus", "ExitCode", "NumShadowStarts"))

	// The site's and the users' own rules still hold and release jobs, though they release none of ours.
	s.awaitJobs(greedy, []string{"held 7 true"}, where, "HoldReasonSubCode", `regexp("the site's reason", HoldReason)`)
	s.awaitJobs(retried+" || "+ownRetry, times(3, "idle 1"), where, "NumHolds")
	equal(t, times(4, "held 1"), s.jobs(held, where, "NumHolds"))

	t.Run("the epoch record names the node's owner", func(t *testing.T) {
		s := s.in(t)
		rows, err := s.Query(t.Context(), []string{"condor_history", "-epochs", "-constraint", within}, "GsGroup", "MachineAttrMachine0",
			"MachineAttrGsOwner0", "MachineAttrGsMode0", "MachineAttrCpus0", "MachineAttrMemory0", "int(MachineAttrTotalCpus0)")
		must(t, err)
		equal(t, []string{"bes n1 bes shared 1 128 10"}, joined(rows))
	})

	t.Run("a node that is out gives its jobs back", func(t *testing.T) {
		s := s.in(t)
		script := filepath.Join(s.Work, "begins")
		must(t, s.WriteFile(script, "#!/bin/sh\n: >"+script+".seen\nexec sleep 3600\n", 0o755))
		job := s.submit("bob", `GsTier = short`, "executable = "+script, `requirements = Machine == "n1" || NumShadowStarts > 0`)
		// A job that has its slot but does not execute yet would be refused, not given back.
		must(t, lab.Wait(t.Context(), "the job to execute", func() error {
			_, err := os.Stat(script + ".seen")
			return err
		}))
		s.awaitPlaces(job, "n1")
		s.direct("n1", pool.Directive{Owner: "bes", Mode: pool.Out})
		s.awaitJobs(job, []string{"static1 undefined"}, where, "NumHolds")
	})
}

func TestAnExtensionHoldsForOneJob(t *testing.T) {
	t.Parallel()
	s := startSite(t, groups, lab.Spec{Nodes: []lab.Node{{Name: "n1"}}})
	jobs := s.submit("bob", "allowed_job_duration = 2", "hold = true", "queue 2")
	d := shared("bes")
	d.Extended = pool.Extensions("").With("ap1@lab#1.00#1", time.Hour).With(s.jobs(jobs+" && ProcId == 0", "GlobalJobId")[0], 6*time.Second)
	s.direct("n1", d)
	s.admin("condor_release", "-constraint", jobs)
	s.awaitJobs(jobs, times(2, "held true"), where, `int(regexps("stopped after ([0-9]+)", HoldReason, "\1")) > {6, 2}[ProcId]`)
}
