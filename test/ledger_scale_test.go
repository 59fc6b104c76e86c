package test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"groupshare/internal/lab"
)

// A shape gives run n its job, and its start and length in seconds. The start counts from a year ago.
type shape func(n int) (job, start, length int)

func oneJob(n int) (job, start, length int)   { return 1, 60 * n, 50 }
func manyJobs(n int) (job, start, length int) { return n + 1, 30 * n, 7200 }

// monthLong is dear for its size: each run adds to 30 days' totals of its user and its node.
func monthLong(n int) (job, start, length int) { return n + 1, 600 * n, 30 * 86400 }

// writeEpochs writes the runs of 1,000 users on 2,000 nodes.
func writeEpochs(s site, runs int, of shape) string {
	path := filepath.Join(s.Work, "epochs")
	file, err := os.Create(path)
	check(s.t, err)
	out, origin := bufio.NewWriter(file), int(time.Now().AddDate(-1, 0, 0).Unix())
	for n := range runs {
		job, start, length := of(n)
		queued := origin + min(start, 30*job)
		fmt.Fprintf(out, "GlobalJobId = \"ap1.farm.example.org#%d.0#%d\"\nOwner = \"user%d\"\nGsGroup = \"juno\"\nMachineAttrMachine0 = \"bes%d.farm.example.org\"\n"+
			"JobCurrentStartDate = %d\nEpochWriteDate = %d\n*** EPOCH\n", job, queued, job%1000, n%2000, origin+start, origin+start+length)
	}
	check(s.t, errors.Join(out.Flush(), file.Chmod(0o644), file.Close()))
	return path
}

type lineCount int

func (c *lineCount) Write(text []byte) (int, error) {
	*c += lineCount(bytes.Count(text, []byte{'\n'}))
	return len(text), nil
}

// measure runs a command that must print at least so many lines, and reports its own CPU time and peak memory.
func measure(b *testing.B, lines int, command func() *exec.Cmd) {
	var cpu time.Duration
	var peak int64
	for b.Loop() {
		var printed lineCount
		cmd := command()
		cmd.Stdout = &printed
		if err := cmd.Run(); err != nil || int(printed) < lines {
			b.Fatalf("%d lines: %v", printed, err)
		}
		cpu, peak = cpu+cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s")
	b.ReportMetric(float64(peak)/1024, "peak-MB")
}

func BenchmarkBillOneJob(b *testing.B) {
	s := newSite(b, lab.SiteSpec{})
	for _, runs := range []int{4000, 40_000, 400_000} {
		file := writeEpochs(s, runs, oneJob)
		b.Run(fmt.Sprint(runs), func(b *testing.B) {
			measure(b, 2, func() *exec.Cmd { return exec.Command(s.Program(), "bill", file) })
		})
	}
}

// BenchmarkImport imports into a new ledger, while an admin gives one order after another.
func BenchmarkImport(b *testing.B) {
	for _, c := range []struct {
		name string
		runs int
		shape
	}{{"one-job", 4000, oneJob}, {"one-job", 40_000, oneJob}, {"one-job", 400_000, oneJob}, {"many-jobs", 400_000, manyJobs}, {"month-long", 40_000, monthLong}} {
		b.Run(fmt.Sprint(c.name, "-", c.runs), func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				b.StopTimer()
				s := startSite(b, lab.SiteSpec{Site: ledgerGroups, Spec: lab.Spec{Nodes: nodesNamed(1, "bes1")}})
				file, done := writeEpochs(s, c.runs, c.shape), make(chan struct{})
				var orders sync.WaitGroup
				orders.Go(func() { slowest = max(slowest, slowestOrder(s, done)) })
				b.StartTimer()
				out, err := s.Groupshare(b.Context(), "import", "--format", "csv", file)
				b.StopTimer()
				close(done)
				orders.Wait()
				if err != nil || !strings.Contains(out, fmt.Sprintf("\n%d,", c.runs)) {
					b.Fatalf("%s: %v", out, err)
				}
				b.StartTimer()
			}
			b.ReportMetric(slowest.Seconds(), "slowest-order-s")
		})
	}
}

func slowestOrder(s site, done <-chan struct{}) (slowest time.Duration) {
	for n := 0; ; n++ {
		began := time.Now()
		if _, err := s.Groupshare(s.t.Context(), "node", []string{"drain", "in"}[n%2], "bes1", "--why", "a test"); err != nil {
			s.t.Error(err)
		}
		slowest = max(slowest, time.Since(began))
		select {
		case <-done:
			return slowest
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func BenchmarkAMillionRuns(b *testing.B) {
	const runs = 1_000_000
	s := newSite(b, lab.SiteSpec{Site: ledgerGroups})
	check(b, s.StartController(b.Context()))
	file := writeEpochs(s, runs, manyJobs)
	s.admin("import", file)
	for _, format := range []string{"table", "csv", "json"} {
		// The file is given twice, as a job is in both the epoch history and the job history.
		for name, args := range map[string][]string{"bill": {"bill", "--by", "job", file, file}, "report": {"report", "runs", "--from", "-400d"}} {
			b.Run(name+"-"+format, func(b *testing.B) {
				measure(b, runs, func() *exec.Cmd { return s.AdminCommand(b.Context(), append(args, "--format", format)...) })
			})
		}
	}
}
