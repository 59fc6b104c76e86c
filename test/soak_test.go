package test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

// soak is a busy site under faults.
type soak struct {
	site
	random *rand.Rand
	// ratios holds what bes's ratio may be: the last that was acknowledged, and any asked for since.
	ratios    []int
	submitted int
}

func envNumber(t *testing.T, name, fallback string) uint64 {
	n, err := strconv.ParseUint(cmp.Or(os.Getenv(name), fallback), 10, 64)
	check(t, err)
	return n
}

// TestSoak kills the controller again and again, with another fault before each kill. `make soak` runs it at length.
func TestSoak(t *testing.T) {
	t.Parallel()
	kills, seed := envNumber(t, "GROUPSHARE_SOAK_KILLS", "6"), envNumber(t, "GROUPSHARE_SOAK_SEED", "1")
	s := &soak{random: rand.New(rand.NewPCG(seed, 0)), ratios: []int{67}}
	s.site = startSite(t, lab.SiteSpec{Site: twoGroups, Spec: lab.Spec{
		Nodes: twoGroupNodes(), Config: map[lab.Role]string{lab.Access: "JOB_DEFAULT_LEASE_DURATION = 20"},
	}})
	s.admin("terms", "bes", "--preemptible", "on")
	s.queue("carl", 6)
	s.await("a first guest", func() error { return differs(true, ask(s.site, api.GetStatus, api.None{}).Groups[0].Lent > 0) })
	faults := []func(){s.restartCollector, s.restartAccessPoint, s.restartNode, s.hangQuery, s.fillDisk, s.moveClock}
	for kill := range int(kills) {
		if kill%len(faults) == 0 {
			s.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		}
		s.keepBusy()
		faults[kill%len(faults)]()
		s.killDuringChanges()
		check(t, s.StartController(t.Context()))
		s.checkPlan()
	}
	s.checkBooks()
	t.Logf("%d kills, %d jobs", kills, s.submitted)
}

func (s *soak) keepBusy() {
	for _, user := range []string{"carl", "ann"} {
		idle, err := s.Jobs(s.t.Context(), `JobStatus == 1 && Owner == "`+user+`"`, "ProcId")
		check(s.t, err)
		if len(idle) < 2 && (user == "carl" || s.random.IntN(2) == 0) {
			s.queue(user, 3+s.random.IntN(4))
		}
	}
}

func (s *soak) queue(user string, seconds int) {
	s.submit(user, fmt.Sprintf(`executable = /bin/sh
arguments = "-c 'sleep %d && echo $(Cluster).$(Process) >>%s'"
+GsPreemptible = $(Process) >= 3
queue 6`, seconds, s.finishLog()))
	s.submitted += 6
}

// finishLog gets a job's ID each time that it runs to its end.
func (s *soak) finishLog() string { return filepath.Join(s.Work, "finished") }

func (s *soak) restart(host string) {
	check(s.t, errors.Join(s.Host(host).Stop(s.t.Context()), s.Host(host).Start(s.t.Context())))
}

func (s *soak) restartCollector()   { s.restart("manager") }
func (s *soak) restartAccessPoint() { s.restart("ap1") }
func (s *soak) restartNode()        { s.restart(s.Hosts[2+s.random.IntN(4)].Name) }

// hangQuery freezes the schedd under condor_q. Decisions must go through meanwhile.
func (s *soak) hangQuery() {
	s.await("every source to answer", func() error { return differs(false, ask(s.site, api.GetStatus, api.None{}).Groups[0].Stale) })
	check(s.t, s.Reload(s.t.Context(), `server.query_timeout = "2s"`))
	s.awaitCyclesFor(2 * time.Second)
	check(s.t, s.Host("ap1").Signal("condor_schedd", syscall.SIGSTOP))
	s.awaitStatusSays("no answer in 2s")
	check(s.t, s.changeRatio(s.t.Context()))
	check(s.t, s.Host("ap1").Signal("condor_schedd", syscall.SIGCONT))
	check(s.t, s.WriteConfig("", []string{"server", "query_timeout"}))
}

// fillDisk makes every write of the controller to a file fail, as on a full disk.
func (s *soak) fillDisk() {
	limit := func(bytes uint64) {
		// Only the account that a process runs as may surely do this.
		_, err := s.Run(s.t.Context(), lab.Admin, "prlimit", "--pid", strconv.Itoa(s.ControllerPID()), fmt.Sprintf("--fsize=%d:", bytes))
		check(s.t, err)
	}
	limit(0)
	before := slices.Clone(s.ratios)
	if err := s.changeRatio(s.t.Context()); err == nil || !strings.Contains(err.Error(), "nothing was stored") {
		s.t.Fatalf("a change on a full disk: got %v", err)
	}
	s.ratios = before
	s.awaitStatusSays("nothing was stored")
	limit(unix.RLIM_INFINITY)
	check(s.t, s.changeRatio(s.t.Context()))
}

// moveClock runs the controller for a while with its clock hours off.
func (s *soak) moveClock() {
	s.KillController()
	s.ControllerEnv = []string{fmt.Sprintf("GROUPSHARE_CLOCK_SHIFT=%dh", []int{-26, -2, 2, 26}[s.random.IntN(4)])}
	check(s.t, s.StartController(s.t.Context()))
	s.ControllerEnv = nil
	first := ask(s.site, api.GetStatus, api.None{}).Cycle
	s.await("cycles by the wrong clock", func() error {
		return differs(true, ask(s.site, api.GetStatus, api.None{}).Cycle.Sub(first) > 2*time.Second)
	})
}

// changeRatio asks for a ratio other than the last, which lends one node or two.
func (s *soak) changeRatio(ctx context.Context) error {
	ratio := 34 + (s.ratios[len(s.ratios)-1]-34+11)%34
	s.ratios = append(s.ratios, ratio)
	_, err := api.SetRatio.Call(ctx, s.API, api.RatioRequest{Group: "bes", Ratio: &ratio})
	if err == nil {
		s.ratios = []int{ratio}
	}
	return err
}

// killDuringChanges kills the controller at a random moment of a stream of changes, each of which starts a cycle.
func (s *soak) killDuringChanges() {
	killed := make(chan struct{})
	time.AfterFunc(time.Duration(s.random.Int64N(int64(300*time.Millisecond))), func() {
		s.KillController()
		close(killed)
	})
	for err := error(nil); err == nil; {
		err = s.changeRatio(s.t.Context())
	}
	<-killed
}

func (s *soak) checkPlan() {
	bes := ask(s.site, api.GetStatus, api.None{}).Groups[0]
	healthy := bes.Owned - bes.Unavailable
	switch {
	case !slices.Contains(s.ratios, bes.Ratio):
		s.t.Fatalf("the ratio is %d, and should be one of %v", bes.Ratio, s.ratios)
	case bes.Guaranteed < min(2, healthy):
		s.t.Fatalf("the guarantee is not met: %+v", bes)
	case bes.Shared*100 > bes.Ratio*healthy:
		s.t.Fatalf("bes lends more than it approved: %+v", bes)
	}
	s.ratios = []int{bes.Ratio}
}

// completedAsRun lets a job complete only as often as it ran to its end. That can be more than once: if a fast
// shutdown ends its shadow between the job's exit and the report to the schedd, HTCondor runs it again.
func completedAsRun(entries []api.Entry, finishes map[string]int) error {
	slices.SortFunc(entries, func(a, b api.Entry) int { return a.Start.Compare(b.Start) })
	completed, ended := map[string]int{}, map[string]time.Time{}
	for _, e := range entries {
		if e.Outcome != "completed" {
			continue
		}
		if completed[e.Job]++; completed[e.Job] > finishes[e.Job] || e.Start.Before(ended[e.Job]) {
			return fmt.Errorf("%+v repeats a run that ended at %v, of a job that finished %d times", e, ended[e.Job], finishes[e.Job])
		}
		ended[e.Job] = e.End
	}
	return differs(len(finishes), len(completed))
}

func (s *soak) checkBooks() {
	var finished [][]string
	s.await("every job to finish", func() (err error) {
		finished, err = s.History(s.t.Context(), "JobStatus == 4", "GlobalJobId", "GsGroup", "MachineAttrGsOwner0", "MachineAttrGsMode0", "GsPreemptible")
		return errors.Join(err, differs(s.submitted, len(finished)))
	})
	logged, err := os.ReadFile(s.finishLog())
	check(s.t, err)
	byID, finishes, preemptibleGuests := map[string]int{}, map[string]int{}, map[string]bool{}
	for id := range strings.FieldsSeq(string(logged)) {
		byID[id]++
	}
	for _, job := range finished {
		id := strings.Split(job[0], "#")[1]
		finishes[job[0]], preemptibleGuests[id] = byID[id], job[1] == "cms" && job[4] == "true"
		if job[1] != job[2] && !preemptibleGuests[id] {
			check(s.t, differs("shared", job[3]))
		}
	}

	period := api.LedgerQuery{From: time.Now().Add(-72 * time.Hour), Until: time.Now().Add(72 * time.Hour)}
	s.await("each job to be in the ledger, with no run twice", func() error {
		return completedAsRun(ask(s.site, api.ListEntries, api.EntryQuery{LedgerQuery: period}).Runs, finishes)
	})
	total := ask(s.site, api.GetReport, api.ReportQuery{LedgerQuery: period}).Total
	check(s.t, errors.Join(differs(total.LentCPUHours, total.BorrowedCPUHours), differs(true, total.LentCPUHours > 0)))
	s.admin("verify")

	for _, host := range s.Hosts[2:] {
		stopped := s.stoppedOn(host)
		s.t.Logf("%s evicted %d jobs", host.Name, len(stopped))
		for _, id := range stopped {
			if !preemptibleGuests[id] || host.Name == "cms1" {
				s.t.Errorf("the policy stopped job %q on %s, where it was no preemptible guest", id, host.Name)
			}
		}
	}
}

var slotEvent = regexp.MustCompile(`(slot[\d_]+)\S*: (?:Remote job ID is ([\d.]+)|State change: PREEMPT is TRUE)`)

// stoppedOn lists the jobs that a node's policy has stopped.
func (s *soak) stoppedOn(host *lab.Host) (jobs []string) {
	rotated, _ := os.ReadFile(filepath.Join(host.Dir, "log", "StartLog.old")) // only a long soak has one
	log, err := os.ReadFile(filepath.Join(host.Dir, "log", "StartLog"))
	check(s.t, err)
	running := map[string]string{}
	for _, event := range slotEvent.FindAllStringSubmatch(string(rotated)+string(log), -1) {
		if slot, job := event[1], event[2]; job != "" {
			running[slot] = job
		} else {
			jobs = append(jobs, running[slot])
		}
	}
	return jobs
}
