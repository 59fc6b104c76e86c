package htcondor

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func jobWith(attributes ...string) wholeJob {
	long := "ClusterId = 7\nJobStatus = 5\nJobUniverse = 5\nProcId = 1\n" + strings.Join(attributes, "\n") + "\n"
	job, _ := parseJob(long)
	return job
}

func TestACopyKeepsOfThePastOnlyWhatItsPolicyNeeds(t *testing.T) {
	job := jobWith("JobStatus = 1", "MachineAttrCpus0 = 4", "NumEvents = 3", "NumHolds = 1", "NumJobStarts = 2", "RemoteWallClockTime = 9.0",
		"LastHoldReasonCode = 34", "requestmemory = 100", "Rank = LastHoldReasonCode", "PeriodicRemove = NumJobStarts > 3 || RemoteWallClockTime > 60")
	c := job.copy(Amendment{Resize: Resize{MemoryMB: 200}})
	want := []map[string]string{{
		"JobUniverse": "5", "NumEvents": "3", "NumJobStarts": "2", "RequestMemory": "200", "Rank": "LastHoldReasonCode",
		"HoldReason": `"It replaces job 7.1, which was edited"`, "HoldReasonCode": "1",
	}, {"LastHoldReasonCode": "34", "PeriodicRemove": "NumJobStarts > 3 || RemoteWallClockTime > 60"}}
	if diff := cmp.Diff(want, []map[string]string{c.kept, c.afterRelease}); diff != "" {
		t.Error(diff)
	}
}

func TestWhichJobsCanBeReplaced(t *testing.T) {
	const checkpoints, saves = "WantFTOnCheckpoint = true\n", "WhenToTransferOutput = \"ON_EXIT_OR_EVICT\"\n"
	for attributes, why := range map[string]string{
		"DAGManJobId = 3": "DAGMan", `RoutedToJobId = "4.0"`: "router", "JobUniverse = 7": "only vanilla", `SUBMIT_Iwd = "/"`: "spooled",
		"HoldReasonCode = 16": "spooled", "OtherJobRemoveRequirements = true": "other jobs", "InteractiveJob = true": "terminal",
		`Args = "$$([1 + ProcId])"`: "its own ID", "Seed = MY.ClusterId": "its own ID", `Args = "ProcId"`: "",
		"JobStatus = 2": "no longer idle", "CurrentHosts = 1": "no longer idle",

		checkpoints: "", checkpoints + "NumJobStarts = 1": "saved",
		checkpoints + "NumJobStarts = 1\nHoldReasonSubCode = 4753":                       "",
		checkpoints + "NumJobStarts = 1\nHoldReasonSubCode = 4753\nCheckpointNumber = 0": "saved",
		checkpoints + "NumJobStarts = 2\nShouldTransferFiles = \"NO\"":                   "",
		saves: "", saves + "NumShadowStarts = 1": "saved",
	} {
		if err := jobWith(attributes).replaceable(); (err == nil) != (why == "") || err != nil && !strings.Contains(err.Error(), why) {
			t.Errorf("with %s: %v, want %q", attributes, err, why)
		}
	}
}

func FuzzCutArgument(f *testing.F) {
	f.Add("it's a", "b")
	f.Fuzz(func(t *testing.T, word, rest string) {
		if first, after := cutArgument("'" + strings.ReplaceAll(word, "'", "''") + "' " + rest); first != word || after != rest {
			t.Errorf("got %q and %q", first, after)
		}
	})
}
