package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/lab"
	"groupshare/internal/pool"
)

// script writes a shell script, and returns the submit command that runs it.
func (s *site) script(name, text string) string {
	s.t.Helper()
	path := filepath.Join(s.Work, name)
	must(s.t, s.WriteFile(path, "#!/bin/sh\n"+text+"\n", 0o755))
	return "executable = " + path
}

// stubbornJob ignores SIGTERM, and keeps noting its process and the time.
type stubbornJob struct{ constraint, notes string }

func (s *site) submitStubborn(name string, lines ...string) stubbornJob {
	s.t.Helper()
	notes := filepath.Join(s.Work, name+".notes")
	program := s.script(name, `trap '' TERM; while :; do echo $$ $(date +%s) >>`+notes+`; sleep 0.5; done`)
	return stubbornJob{s.submit("bob", append(lines, program)...), notes}
}

// lastSign waits until the job executes, and returns its last note.
func (s *site) lastSign(job stubbornJob) (pid int, at int64) {
	s.t.Helper()
	s.await("the job to execute", func() error {
		notes, _ := os.ReadFile(job.notes) // no file is no note
		lines := strings.Split(strings.TrimSpace(string(notes)), "\n")
		_, err := fmt.Sscan(lines[len(lines)-1], &pid, &at)
		return err
	})
	return pid, at
}

// awaitDeath returns the last second in which the job's process was alive.
func (s *site) awaitDeath(job stubbornJob) int64 {
	s.t.Helper()
	pid, _ := s.lastSign(job)
	s.await("the job's process to end", func() error {
		if syscall.Kill(pid, 0) == nil {
			return errors.New("it lives")
		}
		return nil
	})
	_, at := s.lastSign(job)
	return at
}

// billedRun waits for the record of a job's run, and reads it as the ledger does.
func (s *site) billedRun(job string) (run history.Run) {
	s.t.Helper()
	s.await("the record of "+job, func() error {
		file, err := os.Open(filepath.Join(s.Hosts[1].Dir, "spool", "epoch_history"))
		if err != nil {
			return err
		}
		defer file.Close()
		err = history.Read(file, func(r *history.Record) error {
			if r.Fault == "" && fmt.Sprint("ClusterId == ", r.Runs[0].Job.Cluster) == job {
				run = r.Runs[0]
			}
			return nil
		})
		if err == nil && run.Node == "" {
			return errors.New("there is none")
		}
		return err
	})
	return run
}

// checkStopped checks that a job which was due to stop had its grace time and no more, and pays for all of it.
func (s *site) checkStopped(job stubbornJob, due func(history.Run) int64) {
	s.t.Helper()
	died := s.awaitDeath(job)
	run := s.billedRun(job.constraint)
	late := died - due(run)
	s.t.Logf("it lived %d s past its time, and is billed for %d s past it", late, run.End.Unix()-due(run))
	if late < grace/2 || late > grace+10 {
		s.t.Errorf("it lived %d s past its time, with a grace time of %d s", late, grace)
	}
	if run.End.Unix() < died {
		s.t.Errorf("its last %d s are not billed", died-run.End.Unix())
	}
}

// awaitIdleClaims waits until so many of the node's slots are claimed and run nothing.
func (s *site) awaitIdleClaims(node string, want int) {
	s.t.Helper()
	s.await("the claims on "+node, func() error {
		rows, err := s.Slots(s.t.Context(), `Machine == "`+node+`" && State == "Claimed" && Activity == "Idle"`, "Name")
		if err == nil && len(rows) != want {
			return fmt.Errorf("%d are idle, not %d", len(rows), want)
		}
		return err
	})
}

const dedicated = `
DedicatedScheduler = "DedicatedScheduler@ap1@lab"
STARTD_ATTRS = $(STARTD_ATTRS) DedicatedScheduler
`

// The site's vacate time is HTCondor's ten minutes, and so is the patience of its dedicated scheduler.
func TestAJobsHoldOnItsNodeEnds(t *testing.T) {
	t.Parallel()
	s := startSite(t, groups, lab.Spec{Nodes: []lab.Node{
		{Name: "n1", CPUs: 8},
		{Name: "out1", CPUs: 1, Config: "KILL_VANILLA = false\nPREEMPT_VANILLA = false\nWANT_SUSPEND_VANILLA = true"},
		{Name: "idle1", CPUs: 1},
		{Name: "mpi1", CPUs: 2, Static: true, Config: dedicated},
		{Name: "dies1", CPUs: 1},
	}, Config: map[lab.Role]string{lab.Access: "PERIODIC_EXPR_INTERVAL = 6"}})
	s.directAll(map[string]pool.Directive{"n1": shared("bes"), "out1": shared("bes"), "idle1": shared("bes"), "mpi1": shared("bes")})
	side := sideBySide(s)
	defer side.wait()

	side.run("at the limit", func(s *site) {
		job := s.submitStubborn("limit", "GsWalltime = 4", on("n1"))
		s.checkStopped(job, func(run history.Run) int64 { return run.Start.Unix() + 4 })
		s.awaitJobs(job.constraint, []string{"held 4753 1"}, where, "HoldReasonSubCode", "NumShadowStarts")
	})

	side.run("on a node that is out", func(s *site) {
		job := s.submitStubborn("out", on("out1"))
		s.lastSign(job)
		told := time.Now().Unix()
		s.direct("out1", pool.Directive{Owner: "bes", Mode: pool.Out})
		s.checkStopped(job, func(history.Run) int64 { return told })
		s.awaitJobs(job.constraint, []string{"idle 0"}, where, "NumHolds ?: 0")
	})

	side.run("what a job saves on SIGTERM is kept", func(s *site) {
		program := s.script("saves", `[ -f state ] && exit $(cat state); trap 'echo 7 >state; exit' TERM; while :; do sleep 0.2; done`)
		job := s.submit("bob", program, "GsWalltime = 8", "should_transfer_files = yes", "when_to_transfer_output = ON_EXIT_OR_EVICT", on("n1"))
		s.awaitPlaces(job, "held")
		s.admin("condor_release", "-constraint", job)
		equal(s.t, []string{"7 2"}, s.history(job, 1, "ExitCode", "NumShadowStarts"))
	})

	side.run("a job that is released is held again", func(s *site) {
		job := s.submit("bob", "GsWalltime = 1", on("n1"))
		s.awaitJobs(job, []string{"held 1"}, where, "NumShadowStarts")
		s.admin("condor_release", "-constraint", job)
		s.awaitJobs(job, []string{"held 2"}, where, "NumShadowStarts")
	})

	side.run("the data of jobs outlasts each one's limit", func(s *site) {
		log := filepath.Join(s.Work, "common.log")
		must(s.t, s.WriteFile(filepath.Join(s.Work, "common.dat"), "data", 0o644))
		jobs := s.submit("ann", "GsWalltime = 10", "arguments = 2", "should_transfer_files = yes", "transfer_common_input = common.dat",
			"log = "+log, "request_cpus = 3", on("n1"), "queue 2")
		equal(s.t, times(2, "4"), s.history(jobs, 2, "JobStatus"))
		// HTCondor keeps the slot for minutes after its last job, and had none before 25.14.
		if events, err := os.ReadFile(log); err != nil || strings.Contains(string(events), ".-1000.") {
			s.await("the data slot to pass the limit", func() error {
				rows, err := s.Slots(s.t.Context(), `IsDataSlot && Activity == "Busy" && MyCurrentTime - JobStart > 12`, "Name")
				if err == nil && len(rows) == 0 {
					return errors.New("none has")
				}
				return err
			})
		}
	})

	side.run("an idle claim", func(s *site) {
		s.history(s.submit("bob", "arguments = 1", "keep_claim_idle = 3000", on("idle1")), 1)
		s.awaitPlaces(s.submit("alice", on("idle1")), "idle1")
	})

	side.run("the dedicated scheduler's claims", func(s *site) {
		parallel := func(lines ...string) string {
			return s.submit("carol", append(lines, "universe = parallel", "machine_count = 2", on("mpi1"))...)
		}
		s.history(parallel("arguments = 1"), 1)
		s.awaitIdleClaims("mpi1", 0)
		first := s.submit("bob", on("mpi1"))
		s.awaitPlaces(first, "mpi1")

		// This job gets one slot and waits for the other, until the node no longer admits it.
		waiting := parallel("GsWalltime = 1")
		s.awaitIdleClaims("mpi1", 1)
		s.direct("mpi1", reserved("juno"))
		second := s.submit("bob", on("mpi1"))
		s.awaitPlaces(second, "mpi1")

		s.direct("mpi1", shared("bes"))
		s.remove(first + " || " + second)
		s.awaitJobs(waiting, []string{"held 4753 1"}, where, "HoldReasonSubCode", "NumShadowStarts")
	})

	side.run("a job whose node dies is not past its limit", func(s *site) {
		job := s.submitStubborn("dies", "GsWalltime = 18", "job_lease_duration = 20", `requirements = Machine == ifThenElse(LastRemoteHost =?= undefined, "dies1", "n1")`)
		s.lastSign(job)
		must(s.t, s.Host("dies1").Kill())
		s.awaitJobs(job.constraint, []string{"2 0"}, "NumShadowStarts", "NumHolds ?: 0")
		s.remove(job.constraint)
	})

	side.run("a job that checkpoints is stopped only by its limit", func(s *site) {
		d := shared("bes")
		d.NoReuse = "short"
		s.direct("n1", d)
		job := s.submit("bob", s.script("steps", "sleep 1; exit 85"), "GsTier = short", "GsWalltime = 8",
			"checkpoint_exit_code = 85", "should_transfer_files = yes", on("n1"))
		s.await("the job to be held or to start again", func() error {
			if len(s.jobs(job+" && (JobStatus == 5 || NumShadowStarts > 1)", "ProcId")) == 0 {
				return errors.New("it is not")
			}
			return nil
		})
		equal(s.t, []string{"held 4753 1"}, s.jobs(job, where, "HoldReasonSubCode", "NumShadowStarts"))
	})
}
