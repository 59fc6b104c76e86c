package replay

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"groupshare/internal/pool"
)

var update = flag.Bool("update", false, "rewrite examples/workload.swf")

const twoJobs = `; UnixStartTime: 1000
; Note: load = 1
1 5 0 60 4 -1 -1 8 120 -1 1 7 3 -1 1 -1 -1 -1
2 9 0 30.5 -1 -1 -1 2 -1 -1 0 -1 -1 -1 1 -1 -1 -1
2 9 0 10 -1 -1 -1 2 -1 -1 2 -1 -1 -1 1 -1 -1 -1
`

func readText(t *testing.T, config string, texts ...string) (*Trace, error) {
	var paths []string
	for _, text := range texts {
		path := filepath.Join(t.TempDir(), "workload")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return Read(configOf(t, config), nil, paths...)
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestReadSWF(t *testing.T) {
	want := &Trace{Jobs: []Job{
		{Group: "g3", User: "u7", Submit: 1005, RunTime: time.Minute, Requested: 2 * time.Minute, Size: pool.Resources{CPUs: 4}},
		{Submit: 1009, RunTime: 30 * time.Second, Size: pool.Resources{CPUs: 2}},
	}}
	for name, text := range map[string]string{
		"plain":                 twoJobs,
		"gzipped":               zipped(twoJobs),
		"from Windows":          "\ufeff" + strings.ReplaceAll(twoJobs, "\n", "\r\n\r\n"),
		"with carriage returns": strings.ReplaceAll(twoJobs, "\n", "\r"),
		"in UTF-16":             must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoJobs))(t),
		"with tabs":             strings.ReplaceAll(strings.TrimSpace(twoJobs), " ", "\t"),
	} {
		if diff := cmp.Diff(want, must(readText(t, "", text))(t)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestAPreemptedJobIsTheSumOfItsParts(t *testing.T) {
	line := func(job, submit, seconds, status int) string {
		return fmt.Sprintf("%d %d 0 %d 4 -1 -1 4 -1 -1 %d 7 3 -1 1 -1 -1 -1\n", job, submit, seconds, status)
	}
	parts, whole, other := line(1, 5, 10, 2)+line(1, -1, 20, 2)+line(1, -1, 30, 3), line(1, 5, 60, 1), line(2, 9, 7, 1)
	for name, text := range map[string]string{
		"parts alone":           "; Preemption: Yes\n" + parts + other,
		"among another's":       line(1, 5, 10, 2) + other + line(1, 5, 50, 4),
		"the last as completed": line(1, 5, 10, 2) + line(1, -1, 50, 1) + other,
		"after the whole":       "; Preemption: Double\n" + whole + parts + other,
		"before the whole":      parts + whole + other,
		"long after the whole":  whole + other + parts,
	} {
		got := map[int64]time.Duration{}
		for _, j := range must(readText(t, "", text))(t).Jobs {
			got[j.Submit] += j.RunTime
		}
		if diff := cmp.Diff(map[int64]time.Duration{5: time.Minute, 9: 7 * time.Second}, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for want, text := range map[string]string{
		"line 6: 3 columns":                    twoJobs + "3 4 5",
		`line 1: column 1 is "My", not a numb`: "My trace\n" + twoJobs,
		`line 3: column 4 is "NaN"`:            strings.Replace(twoJobs, " 60 ", " NaN ", 1),
		"line 3: the submit time":              strings.Replace(twoJobs, "1 5 0", "1 -5 0", 1),
		"line 3: the run time":                 strings.Replace(twoJobs, " 60 ", " 9999999999 ", 1),
		"line 1: longer than":                  strings.Repeat("1", 2*maxLine),
		"unexpected EOF":                       zipped(twoJobs)[:40],
	} {
		if _, err := readText(t, "", text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "workload: ") {
			t.Errorf("got %v, want the file and %q", err, want)
		}
	}
}

func TestReadHistoryKeepsEachJobsLastRun(t *testing.T) {
	ad := func(id, group, start, end string) string {
		return `GlobalJobId = "ap#` + id + `.0#1700000000"
Owner = "ann"
AcctGroup = "` + group + `"
JobUniverse = 5
JobStatus = 4
QDate = 1700000000
JobCurrentStartDate = ` + start + `
JobCurrentStartExecutingDate = ` + start + `
CompletionDate = ` + end + `
EnteredCurrentStatus = ` + end + `
RequestCpus = 2
RequestMemory = 100
LastRemoteHost = "slot1@bes1"
*** Offset = 0 ClusterId = ` + id + "\n"
	}
	last := ad("1", "group_physics.charm", "1700000500", "1700000800")
	trace := must(readText(t, `groups.bes.accounting_groups = ["group_physics"]`,
		last+ad("2", "CMS.prod", "1700000000", "1700000060"), zipped(last+ad("1", "group_physics.charm", "1700000100", "1700000200"))))(t)
	size := pool.Resources{CPUs: 2, MemoryMB: 100}
	want := &Trace{Hosts: []Host{{Name: "bes1", Cores: 2, Estimated: true}}, Jobs: []Job{
		{Group: "bes", User: "ann", Submit: 1700000000, RunTime: 5 * time.Minute, Size: size},
		{Group: "cms", User: "ann", Submit: 1700000000, RunTime: time.Minute, Size: size},
	}}
	if diff := cmp.Diff(want, trace); diff != "" {
		t.Error(diff)
	}
}

func TestReadWhatRealScheddsWrote(t *testing.T) {
	for _, name := range []string{"history-23", "history-25", "history-25.json.gz", "epochs-23", "epochs-25"} {
		trace := must(Read(configOf(t, ""), nil, filepath.Join("../../htcondor/history/testdata", name)))(t)
		model := must(NewModel(trace, Site{Config: configOf(t, ""), CoresPerNode: 4, Groups: 2, Load: 1}))(t)
		if r := must(model.Run(t.Context(), Options{Policy: Adaptive}))(t); r.Jobs == 0 || r.NeverStarted > 0 || len(trace.Hosts) == 0 {
			t.Errorf("%s: %+v on %v", name, r.Waits, trace.Hosts)
		}
	}
}

func TestTheExampleIsWhatItsRecipeGives(t *testing.T) {
	const path = "../../../examples/workload.swf"
	want := recipe{seed: 1, days: 60, burstsADay: []float64{4, 3, 3, 2}, largestBurst: 20}.swf()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got := string(must(os.ReadFile(path))(t)); got != want {
		t.Error("the example differs from its recipe; run this test with -update")
	}
}

func FuzzSWF(f *testing.F) {
	f.Add(twoJobs)
	f.Fuzz(func(t *testing.T, text string) {
		var trace Trace
		_ = readSWF(strings.NewReader(text), &trace)
		for _, j := range trace.Jobs {
			if j.Submit < 0 || j.Submit > maxTime || j.RunTime < 0 || j.Requested < 0 || j.Size.CPUs < 0 || j.Size.CPUs > maxCores {
				t.Errorf("read %+v", j)
			}
		}
	})
}
