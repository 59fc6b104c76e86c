package history

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"groupshare/internal/pool"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func read(t testing.TB, file io.Reader) (runs []Run, faults []Fault) {
	t.Helper()
	err := Read(file, func(r *Record) error {
		if r.Fault != "" {
			faults = append(faults, r.Fault)
		} else {
			runs = append(runs, r.Runs...)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return runs, faults
}

func brief(runs []Run) (lines []string) {
	for _, r := range runs {
		lines = append(lines, fmt.Sprintf("%d.%d %s %ds", r.Job.Cluster, r.Job.Proc, r.Outcome, r.Seconds()))
	}
	return lines
}

// The fixtures come from real pools. Job 1.1 was evicted once, 1.2 removed, 1.3 and 2.1 held, and 2.0 lost its node.
func TestRealFiles(t *testing.T) {
	history25 := []string{"1.0 completed 3s", "1.2 removed 5s", "1.1 unknown 5s", "1.1 completed 12s", "1.3 removed 5s", "2.2 completed 4s", "2.0 lost 30s", "2.1 removed 2s"}
	for name, want := range map[string][]string{
		"epochs-25":          {"1.0 completed 3s", "1.1 evicted 5s", "1.2 removed 5s", "1.3 held 5s", "1.1 completed 12s", "2.1 held 2s", "2.2 completed 4s", "2.0 lost 9s"},
		"epochs-23":          {"1.0 completed 3s", "1.1 evicted 6s", "1.2 stopped 6s", "1.3 stopped 6s", "1.1 completed 12s", "2.1 held 2s", "2.2 completed 4s", "2.0 lost 12s"},
		"history-23":         {"1.0 completed 3s", "1.2 removed 6s", "1.1 unknown 6s", "1.1 completed 12s", "1.3 removed 6s", "2.2 completed 4s", "2.1 removed 2s", "2.0 lost 40s"},
		"history-25":         history25,
		"history-25.json.gz": history25,
	} {
		text := fixture(t, name)
		runs, faults := read(t, strings.NewReader(text))
		if diff := cmp.Diff(want, brief(runs)); diff != "" || faults != nil {
			t.Errorf("%s: faults %q\n%s", name, faults, diff)
		}
	}
}

func TestEveryFieldOfARun(t *testing.T) {
	runs, _ := read(t, strings.NewReader(fixture(t, "epochs-25")))
	want := Run{
		Job: pool.GlobalJobID{Schedd: "ap25", Cluster: 1, Proc: 1, Queued: 1798179461}, User: "alice", Group: "cms", Tier: "short", Node: "node1", Owner: "bes",
		NodeSize: pool.Resources{CPUs: 4, MemoryMB: 16000}, Size: pool.Resources{CPUs: 1, MemoryMB: 4096},
		Submit: utc(1798179461), Start: utc(1798179469), End: utc(1798179481), Again: true, Outcome: Completed, Source: Epoch,
		Previous: utc(1798179462), CPUTime: new(int64(0)),
	}
	if diff := cmp.Diff(want, runs[4]); diff != "" {
		t.Error(diff)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := fixture(t, "epochs-25")
	want, _ := read(t, strings.NewReader(clean))
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte(clean))
	_ = zipper.Close()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":                 "\xef\xbb\xbf" + clean,
		"UTF-16":              wide,
		"gzipped":             zipped.String(),
		"no last newline":     strings.TrimSpace(clean),
		"title line":          "Jobs of December\n" + clean,
		"indented":            strings.ReplaceAll(clean, "\n", "\n\t "),
		"no space around =":   strings.ReplaceAll(clean, " = ", "="),
		"names in upper case": regexp.MustCompile(`(?m)^\w+ =`).ReplaceAllStringFunc(clean, strings.ToUpper),
		"-long":               regexp.MustCompile(`(?m)^\*\*\*.*`).ReplaceAllString(clean, ""),
	} {
		got, faults := read(t, iotest.HalfReader(strings.NewReader(text)))
		if diff := cmp.Diff(want, got); diff != "" || faults != nil {
			t.Errorf("%s: faults %q\n%s", name, faults, diff)
		}
	}
}

func TestABadRecordStopsNothing(t *testing.T) {
	clean := fixture(t, "epochs-23")
	want, _ := read(t, strings.NewReader(clean))
	torn := strings.ReplaceAll(clean[:strings.Index(clean, "MachineAttrCpus0")+5], "#1.0#", "#9.0#")
	for name, c := range map[string]struct {
		text string
		want Fault
	}{
		"torn, with a record behind it": {torn + clean, CutShort},
		"torn at the end":               {clean + torn, CutShort},
		"too long":                      {"Args = " + strings.Repeat("x", maxRecord+9) + "\n*** EPOCH\n" + clean, TooLong},
		"rubbish":                       {"\x01\x02 = = \n*** EPOCH\n" + clean, NotAJob},
	} {
		got, faults := read(t, strings.NewReader(c.text))
		if diff := cmp.Diff(want, got) + cmp.Diff([]Fault{c.want}, faults); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestUnreadableFilesAreNamedAsSuch(t *testing.T) {
	for text, want := range map[string]string{
		`[{"ClusterId": 1}, {"Clus`:             "JSON ad 2, near byte 18: it is cut short",
		`[{"ClusterId": 1}] 7`:                  "an array of job ads was expected",
		"A = 1\rB = 2\r":                        "end in a bare CR",
		"<?xml version":                         "XML is not read",
		"\x00\x01":                              "neither text nor gzipped",
		fixture(t, "history-25.json.gz")[:2000]: "cut short",
	} {
		if err := Read(strings.NewReader(text), func(*Record) error { return nil }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}

func TestTailLeavesAHalfWrittenRecord(t *testing.T) {
	text := fixture(t, "epochs-25")
	want, _ := read(t, strings.NewReader(text))
	var got []Run
	var offset int64
	for written := 0; offset < int64(len(text)); {
		written = min(written+997, len(text))
		length, err := Tail(strings.NewReader(text[offset:written]), func(r *Record, _ int64) error {
			got = append(got, r.Runs...)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		offset += length
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(epochAd + "RequestMemory = max({1, ImageSize / 2}) ?: 3\n*** EPOCH\n")
	f.Add(historyAd + "NumJobStarts = 2\nLastRemoteWallClockTime = 10\n\n" + historyAd)
	f.Add(`[{"ClusterId":1,"RemoteWallClockTime":5,"JobStartDate":9,"RequestCpus":"\/Expr(1+1)\/"}]`)
	f.Fuzz(func(t *testing.T, text string) {
		_ = Read(strings.NewReader(text), func(record *Record) error {
			for _, r := range record.Runs {
				if r.Seconds() < 0 || r.Start.Unix() <= 0 || r.Submit.After(r.Start) || r.Size.CPUs < 1 && !r.NeverRan {
					t.Errorf("impossible run %+v", r)
				}
			}
			return nil
		})
	})
}
