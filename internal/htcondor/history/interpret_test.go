package history

import (
	"fmt"
	"strings"
	"testing"
)

const (
	commonAd = `GlobalJobId = "ap#7.0#900"
Owner = "a.smith"
RequestCpus = 2
RequestMemory = 2000
JobCurrentStartDate = 1000
JobCurrentStartExecutingDate = 1002
`
	epochAd   = commonAd + "EpochWriteDate = 9000\nLastJobLeaseRenewal = 9000\n"
	historyAd = commonAd + "JobStatus = 4\nCompletionDate = 9000\nRemoteWallClockTime = 8000.000000\n"
	lostNode  = "LastVacateTime = 9000; VacateReasonCode = 1008; "
)

func TestWhatARecordMeans(t *testing.T) {
	without := func(ad, name string) string { return strings.Replace(ad, name, "Other", 1) }
	for name, c := range map[string]struct{ ad, more, want string }{
		"an epoch's wall clock is of earlier runs": {epochAd, "RemoteWallClockTime = 77", "1000-9000 2/2000/0"},
		"the last of two values wins":              {epochAd, "RequestCpus = 3", "1000-9000 3/2000/0"},
		"given beats asked":                        {epochAd, "MemoryProvisioned = 2048; GPUsProvisioned = 1", "1000-9000 2/2048/1"},
		"the slot's own figures beat edits": {epochAd, "MachineAttrCpus0 = 4; MachineAttrMemory0 = 4096; MachineAttrGPUs0 = undefined; " +
			"CpusProvisioned = 1; MemoryProvisioned = 1; RequestGPUs = 1", "1000-9000 4/4096/0"},
		"a parallel job pays for every host": {epochAd, "JobUniverse = 11; MaxHosts = 3", "1000-9000 6/6000/0"},
		"a request that has no value":        {epochAd, "RequestMemory = TARGET.Memory", string(BadSize)},
		"a negative request":                 {epochAd, "RequestCpus = -1", string(BadSize)},
		"an end before the start":            {epochAd, "EpochWriteDate = 999", string(BadTimes)},
		"DAGMan":                             {historyAd, "JobUniverse = 7", string(NoSlot)},

		"a job router's source":         {historyAd, `RoutedToJobId = "8.0"`, string(Routed)},
		"routed after a run of its own": {historyAd, `RoutedToJobId = "8.0"; LastRemoteHost = "n1"; LastMatchTime = 500`, string(Routed)},
		"run here after its route failed": {historyAd, `RoutedToJobId = "8.0"; LastRemoteHost = "n1"; LastMatchTime = 1000; ` +
			"JobStartDate = 200; RemoteWallClockTime = 8500", "1000-9000 2/2000/0"},
		"a forged route":        {epochAd, `RoutedToJobId = "8.0"`, "1000-9000 2/2000/0"},
		"a transfer shadow":     {epochAd, "ProcId = -1000; MachineAttrCpus0 = error; *** EPOCH ClusterId=7 ProcId=-1000", ""},
		"a kind of a later day": {epochAd, "*** SOMETHING ClusterId=7", ""},

		"a refused start":           {epochAd, "EpochWriteDate = 1001; JobCurrentStartExecutingDate = 950", string(NeverRan)},
		"a failed input transfer":   {without(epochAd, "JobCurrentStartExecutingDate"), "NumJobStarts = 0", string(NeverRan)},
		"a forged refusal":          {epochAd, "JobCurrentStartExecutingDate = undefined; NumJobStarts = 0", "1000-9000 2/2000/0"},
		"a short forged refusal":    {epochAd, "EpochWriteDate = 1020; JobCurrentStartExecutingDate = 5; ActivationDuration = 20", "1000-1020 2/2000/0"},
		"a forged late beginning":   {epochAd, "JobCurrentStartExecutingDate = 8999", "1000-9000 2/2000/0"},
		"a forged kind":             {epochAd, `EpochAdType = "SPAWN"; *** EPOCH ClusterId=7`, "1000-9000 2/2000/0"},
		"a date only in the banner": {commonAd, "*** EPOCH ClusterId=7 CurrentTime=9000", "1000-9000 2/2000/0"},
		"a forged date beside it":   {commonAd, "EpochWriteDate = 1001; Out = 1; *** EPOCH ClusterId=7 CurrentTime=9000", "1000-9000 2/2000/0"},
		"a dead node":               {epochAd, lostNode + "LastJobLeaseRenewal = 6600", "1000-6600 2/2000/0"},
		"a forged long silence":     {epochAd, lostNode + "LastJobLeaseRenewal = 1", "1000-6300 2/2000/0"}, // the lease, and 300 s
		"a forged silence at exit":  {epochAd, "ExitCode = 0; JobCurrentReconnectAttempt = 1; LastJobLeaseRenewal = 1", "1000-9000 2/2000/0"},

		"removed long after its run": {historyAd, "JobStatus = 3; CompletionDate = -1; EnteredCurrentStatus = 99999", "1000-9000 2/2000/0"},
		"earlier runs are summed":    {historyAd, "JobStartDate = 200; RemoteWallClockTime = 8500", "200-700 2/2000/0, 1000-9000 2/2000/0"},
		"only the end is known":      {without(historyAd, "JobCurrentStartDate"), "", "1000-9000 2/2000/0"},
		"removed while idle":         {"ClusterId = 1\n", "JobStatus = 3; CompletionDate = 0; RemoteWallClockTime = 0.0", string(NeverRan)},
		"still running":              {historyAd, "JobStatus = 2", string(NotEnded)},
		"memory as 7.x asks for it":  {historyAd, "ImageSize = 1000000; RequestMemory = ceiling(ifThenElse(JobVMMemory =!= UNDEFINED, JobVMMemory, ImageSize / 1024.000000))", "1000-9000 2/977/0"},
		"memory as 8.x asks for it": {historyAd, "ResidentSetSize = 5000; MemoryUsage = ( ( ResidentSetSize + 1023 ) / 1024 ); " +
			"RequestMemory = ifthenelse(MemoryUsage =!= undefined,MemoryUsage,( ImageSize + 1023 ) / 1024)", "1000-9000 2/5/0"},
	} {
		runs, faults := read(t, strings.NewReader(c.ad+strings.ReplaceAll(c.more, "; ", "\n")))
		var got []string
		for _, r := range runs {
			got = append(got, fmt.Sprintf("%d-%d %d/%d/%d", r.Start.Unix(), r.End.Unix(), r.Size.CPUs, r.Size.MemoryMB, r.Size.GPUs))
		}
		for _, fault := range faults {
			got = append(got, string(fault))
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// The attributes are those that 23.0.28 writes.
func TestOutcomesThatNoVacateCodeTells(t *testing.T) {
	for more, want := range map[string]string{
		"NumJobCompletions = 1; ExitBySignal = true; ExitSignal = 15":                                         "failed 9000",
		"LastVacateTime = 9000; VacateReasonCode = 1009":                                                      "stopped 9000",
		"LastVacateTime = 9000; VacateReasonCode = 1010":                                                      "evicted 9000",
		"LastVacateTime = 900; VacateReasonCode = 1010; ExitBySignal = true":                                  "evicted 9000", // the date of an earlier eviction
		"LastVacateTime = 900; VacateReasonCode = 1; ExitBySignal = true":                                     "held 9000",
		"LastVacateTime = 900; ExitCode = 0":                                                                  "completed 9000",
		"NumJobCompletions = 0; ExitBySignal = true; ExitSignal = 15":                                         "stopped 9000",
		"NumJobCompletions = 0; ExitBySignal = false; ExitCode = 0":                                           "stopped 9000", // it caught the signal
		"NumJobCompletions = 0; ExitBySignal = false; JobDisconnectedDate = 6600; LastJobLeaseRenewal = 6600": "lost 6600",
		"NumJobCompletions = 0; ExitBySignal = true; JobDisconnectedDate = 6600; LastJobLeaseRenewal = 6600":  "lost 6600",      // after an eviction
		"NumJobCompletions = 0; ExitBySignal = true; JobDisconnectedDate = 900":                               "stopped 9000",   // after a lost run
		"NumJobCompletions = 1; ExitCode = 0; JobDisconnectedDate = 6600; LastJobLeaseRenewal = 1":            "completed 9000", // forged
	} {
		runs, _ := read(t, strings.NewReader(epochAd+strings.ReplaceAll(more, "; ", "\n")))
		if got := fmt.Sprint(runs[0].Outcome, " ", runs[0].End.Unix()); got != want {
			t.Errorf("%s: got %q, want %q", more, got, want)
		}
	}
}

func TestThePreviousStart(t *testing.T) {
	for name, c := range map[string]struct {
		more string
		want int64
	}{
		"a run":                    {"JobLastStartDate = 950; LastRemoteWallClockTime = 30.0", 950},
		"a run the schedd died in": {"JobLastStartDate = 950", 950},
		"a refusal":                {"JobLastStartDate = 950; LastRemoteWallClockTime = 1.0", 0},
		"a reconnect":              {"NumShadowStarts = 2; RemoteWallClockTime = 30.0; LastRemoteWallClockTime = 30.0", 0},
		"a date after this start":  {"JobLastStartDate = 2000; LastRemoteWallClockTime = 30.0", 0},
	} {
		runs, _ := read(t, strings.NewReader(epochAd+strings.ReplaceAll(c.more, "; ", "\n")))
		if got := max(runs[0].Previous.Unix(), 0); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestGroup(t *testing.T) {
	for attributes, want := range map[string]string{
		`GsGroup = "bes"; AcctGroup = "cms"`:                 "bes",
		`AcctGroup = "cms.higgs"; AccountingGroup = "x.y"`:   "cms.higgs",
		`AccountingGroup = "group_cms.prod.a.smith"`:         "group_cms.prod",
		`AccountingGroup = "group_cms.pilot"`:                "group_cms",
		`AccountingGroup = "group_cms"`:                      "group_cms",
		`AccountingGroup = "bob"; AcctGroupUser = "bob"`:     "",
		`MachineAttrGsOwner0 = undefined; AcctGroup = "bes"`: "",
		`MachineAttrGsOwner0 = "cms"; AccountingGroup = "x.y.a.smith"; AcctGroup = "bes"; AcctGroupUser = "y.a.smith"`: "x.y",
		`MachineAttrGsOwner0 = "cms"; AccountingGroup = "bes@x"`:                                                       "",
		`GsGroup = undefined; AcctGroup = "say \"cheese\" =1"`:                                                         `say "cheese" =1`,
	} {
		if runs, _ := read(t, strings.NewReader(epochAd+strings.ReplaceAll(attributes, "; ", "\n"))); runs[0].Group != want {
			t.Errorf("%s: got %q, want %q", attributes, runs[0].Group, want)
		}
	}
}

func TestTheHostsOfAParallelJob(t *testing.T) {
	for more, want := range map[string]string{
		`AllRemoteHosts = "slot1_1@n1,slot1_1@N2,slot1_2@n1"; MaxHosts = 1`: "6 [{n1 2} {n2 1}]",
		`AllRemoteHosts = "slot1@alias,slot1@n2"`:                           "4 [{n1 1} {n2 1}]",
		"MaxHosts = 3": "6 [{n1 1} { 2}]",
		"MaxHosts = 1": "2 []",
	} {
		runs, _ := read(t, strings.NewReader(epochAd+strings.ReplaceAll(`JobUniverse = 11; MachineAttrMachine0 = "n1"; `+more, "; ", "\n")))
		if got := fmt.Sprint(runs[0].Size.CPUs, runs[0].Hosts); got != want {
			t.Errorf("%s: got %q, want %q", more, got, want)
		}
	}
}

// The values are those that condor_history -af prints, rounded up.
func TestExpressions(t *testing.T) {
	for expression, want := range map[string]string{
		"7 / 2":                              "3",
		"7 / 2.0":                            "4",
		"2 + 3 * 4 - -1 % 5":                 "15",
		"1.5E+03":                            "1500",
		"MY.requestcpus * Base":              "1024",
		"max({1, undefined, 3})":             "3",
		"min({Base, 2 * 100})":               "200",
		"quantize(700, {128, 512})":          "1024",
		"quantize(100, {128, 512})":          "128",
		"round(2.5) + int(\"12\")":           "14",
		"Absent ?: 9":                        "9",
		"Absent is undefined ? 1 : 2":        "1",
		"(Absent > 1 || TRUE) ? 1 : 2":       "1",
		"Owner == \"A.SMITH\" && !0 ? 5 : 6": "5",
		"Absent + 1":                         "none",
		"1 / 0":                              "none",
		"RequestMemory + 1":                  "none",
		"noSuchFunction(1)":                  "none",
		"2 GB":                               "none",
		strings.Repeat("(", 1<<20):           "none",
	} {
		got := "none"
		if runs, _ := read(t, strings.NewReader(epochAd+"Base = 512\nRequestMemory = "+expression)); len(runs) > 0 {
			got = fmt.Sprint(runs[0].Size.MemoryMB)
		}
		if got != want {
			t.Errorf("%.40s: got %s, want %s", expression, got, want)
		}
	}
}
