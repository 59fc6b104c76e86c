package htcondor

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/pool"
)

func TestPeekSubmitFile(t *testing.T) {
	vague := SubmitFile{Queues: true, Vague: true}
	for name, c := range map[string]struct {
		text string
		want SubmitFile
	}{
		"literal values, however they are spelled": {
			"# note\r\n+GsGroup = \"bes\"\r\nGSWALLTIME=60\r\nRequest_Cpus = \\\r\n4\r\n\r\nrequest_memory = 2 GB\r\naccounting_group = x\r\nQueue 3\r\n",
			SubmitFile{Queues: true, AccountingGroup: "x", Asks: pool.Job{Group: "bes", Limit: time.Minute, Size: pool.Resources{CPUs: 4, MemoryMB: 2048}}},
		},
		"a span":                           {"GsWalltime = 1h30m\n+MaxRuntime = 60\nqueue", SubmitFile{Queues: true, Asks: pool.Job{Limit: 90 * time.Minute}}},
		"HTCondor's words for a duration":  {"+MaxRuntime = 0\nallowed_job_duration = 60\nqueue", SubmitFile{Queues: true, Runtime: time.Minute}},
		"a duration to be worked out":      {"GsWalltime = 2 * 60\nqueue", vague},
		"the last value wins":              {"request_cpus = 99\nrequest_cpus = $(n)\nqueue", SubmitFile{Queues: true}},
		"items are not commands":           {"queue a from (\nrequest_cpus = 9\n)", SubmitFile{Queues: true}},
		"a macro named queue queues none":  {"queue = 1", SubmitFile{}},
		"a group from a macro":             {"GsGroup = $(g)\nqueue", vague},
		"a condition":                      {"if defined big\nrequest_cpus = 99\nendif\nqueue", vague},
		"an include may hold the queue":    {"include : other.sub", vague},
		"a second queue statement":         {"request_cpus = 99\nqueue\nrequest_cpus = 1\nqueue", vague},
		"a request among the variables":    {"request_cpus = 99\nqueue request_cpus in 1, 2", vague},
		"another universe has other nodes": {"universe = grid\nrequest_cpus = 99\nqueue", vague},
	} {
		if diff := cmp.Diff(c.want, PeekSubmitFile(c.text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func FuzzSubmitText(f *testing.F) {
	f.Add("+GsGroup = \"$(a)\"\nqueue 2")
	f.Add("$$$(DOLLAR)\\")
	f.Fuzz(func(t *testing.T, text string) {
		if asks := PeekSubmitFile(text).Asks; asks.Limit < 0 || !asks.Size.Covers(pool.Resources{}) {
			t.Errorf("it asks for %+v", asks)
		}
		var d Description
		d.Arguments([]string{text})
		d.Text("output", "/"+text)
		lines, err := d.Lines()
		if err != nil {
			return
		}
		ours := strings.NewReplacer("$$(DOLLARDOLLAR)", "_", "$(DOLLAR)", "_", "$$(GsNothing:", "_", "$(GsNothing)", "_", "$(ProcId)", "_", "$(ClusterId)", "_")
		for _, line := range lines {
			if strings.ContainsAny(line, "\r\n") || strings.HasSuffix(line, `\`) || strings.Contains(ours.Replace(line), "$(") {
				t.Errorf("%q is not one line of plain text", line)
			}
		}
	})
}
