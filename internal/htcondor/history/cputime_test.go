package history

import (
	"fmt"
	"strings"
	"testing"

	"groupshare/internal/pool"
)

func TestCPUTimeIsThatOfEachRun(t *testing.T) {
	const used, inAll = "RemoteUserCpu = 100.0; RemoteSysCpu = 20.0; ", "CumulativeRemoteUserCpu = 400.0; CumulativeRemoteSysCpu = 50.0; "
	const restarted = "JobStartDate = 200; RemoteWallClockTime = 8500; "
	for name, c := range map[string]struct{ ad, more, want string }{
		"user and system":          {epochAd, used, "120"},
		"not the earlier runs'":    {epochAd, used + inAll + "NumJobStarts = 2", "120"},
		"not recorded":             {epochAd, "", "unknown"},
		"a dead node":              {epochAd, used + lostNode, "unknown"},
		"more than the slot gives": {epochAd, "RemoteUserCpu = 1e12", "16000"},
		"negative":                 {epochAd, used + "RemoteSysCpu = -5", "unknown"},
		"text":                     {epochAd, used + `RemoteSysCpu = "much"`, "unknown"},
		"the job history":          {historyAd, used, "120"},
		"a sum of earlier runs":    {historyAd, used + inAll + restarted, "330 120"},
		"which may be in one":      {historyAd, used + restarted, "unknown unknown"},
	} {
		runs, _ := read(t, strings.NewReader(c.ad+strings.ReplaceAll(c.more, "; ", "\n")+"\n"))
		var got []string
		for _, run := range runs {
			seconds, known := run.CPUSeconds()
			got = append(got, map[bool]string{true: fmt.Sprint(seconds), false: "unknown"}[known])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}

func TestScoresAndCheckpoints(t *testing.T) {
	for more, want := range map[string]struct {
		score pool.Score
		lost  int64
	}{
		"MachineAttrGsScore0 = 1.420000000000000E+01\nJobLastCheckpointTime = 6000": {14_200, 3000},
		"MachineAttrGsScore0 = \"9\"\nJobLastCheckpointTime = 999":                  {9_000, 8000},
		"MachineAttrGsScore0 = undefined\nJobLastCheckpointTime = 99999":            {0, 0},
		"MachineAttrGsScore0 = 1817.6":                                              {0, 8000}, // a whole node's
	} {
		runs, _ := read(t, strings.NewReader(epochAd+more+"\n"))
		if runs[0].Outcome = Reclaimed; runs[0].Score != want.score || runs[0].LostSeconds() != want.lost {
			t.Errorf("%s: got a score of %d and %d s lost", more, runs[0].Score, runs[0].LostSeconds())
		}
	}
}
