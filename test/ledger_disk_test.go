package test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

// writeRealAds repeats ads that a real pool wrote, each time as jobs of another schedd. It holds little in memory,
// since a child's peak counts its parent's.
func writeRealAds(t testing.TB, path string, count int) {
	sample, err := os.ReadFile("../internal/htcondor/history/testdata/history-25")
	check(t, err)
	file, err := os.Create(path)
	check(t, err)
	for i := range count / bytes.Count(sample, []byte("\n*** ")) {
		_, err := file.Write(bytes.ReplaceAll(sample, []byte(`"ap25#`), fmt.Appendf(nil, `"ap%d#`, i)))
		check(t, err)
	}
	check(t, errors.Join(file.Chmod(0o644), file.Close()))
}

func TestLedgerOnAFullDisk(t *testing.T) {
	t.Parallel()
	s := newSite(t, lab.SiteSpec{Site: ledgerGroups})
	check(t, s.StartController(t.Context()))
	var ads strings.Builder
	const runs = 25_000
	for job := range runs {
		fmt.Fprintf(&ads, "ClusterId = %d\nQDate = 1700000000\nJobStartDate = 1700000000\nRemoteWallClockTime = 3600\n\n", job+1)
	}
	file := filepath.Join(s.Work, "history")
	check(t, s.WriteFile(file, ads.String(), 0o644))
	stored := func() api.ReportRow {
		return ask(s, api.GetReport, api.ReportQuery{LedgerQuery: api.LedgerQuery{From: time.Unix(1600000000, 0)}}).Total
	}
	limitFiles := func(bytes string) {
		_, err := s.Run(t.Context(), lab.Admin, "/usr/bin/prlimit", "--pid", strconv.Itoa(s.ControllerPID()), "--fsize="+bytes+":")
		check(t, err)
	}

	// There is room for the first of the import's three batches.
	limitFiles("3200000")
	_, err := s.Groupshare(t.Context(), "import", file)
	if err == nil || !strings.Contains(err.Error(), "nothing was stored") || !strings.Contains(err.Error(), "file too large") ||
		!strings.Contains(err.Error(), fmt.Sprintf("%d runs were entered", stored().Runs)) {
		t.Fatalf("with %d runs stored: %v", stored().Runs, err)
	}
	s.admin("verify")
	limitFiles("unlimited")
	s.admin("import", file)
	s.KillController()

	s.admin("verify", s.StoreFile)
	check(t, s.StartController(t.Context()))
	s.admin("prune")
	if out, total := s.admin("import", "--format", "csv", file), stored(); total.CPUHours != runs || !strings.Contains(out, fmt.Sprintf("\n0,0,0,%d,", runs)) {
		t.Errorf("%v CPU-hours, after a last import that said\n%s", total.CPUHours, out)
	}
}

// BenchmarkBill sets `groupshare bill` against `condor_history -file`, on 100,000 ads.
func BenchmarkBill(b *testing.B) {
	const ads = 100_002
	s := newSite(b, lab.SiteSpec{})
	file := filepath.Join(s.Work, "history")
	writeRealAds(b, file, ads)
	measure := func(cmd *exec.Cmd) (out []byte, wall, cpu float64) {
		began := time.Now()
		out, err := cmd.Output()
		check(b, err)
		return out, time.Since(began).Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	}
	_, theirWall, theirCPU := measure(s.Command(b.Context(), lab.Admin, "condor_history", "-file", file))
	var wall, cpu, peak float64
	for b.Loop() {
		cmd := exec.Command(s.Program(), "bill", "--format", "json", file)
		out, w, c := measure(cmd)
		var rows []struct{ Runs int }
		if err := json.Unmarshal(out, &rows); err != nil || rows[0].Runs < ads {
			b.Fatalf("%s: %v", out, err)
		}
		wall, cpu, peak = wall+w, cpu+c, max(peak, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
	}
	b.ReportMetric(theirWall, "condor-s")
	b.ReportMetric(theirWall/wall*float64(b.N), "times-as-fast")
	b.ReportMetric(theirCPU/cpu*float64(b.N), "times-less-cpu")
	b.ReportMetric(peak, "peak-MB")
}
