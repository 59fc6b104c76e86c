package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"

	"groupshare/toolkit"
)

// editSiteRules has a transform that gives another result each time that it runs.
const editSiteRules = `
JOB_TRANSFORM_NAMES = $(JOB_TRANSFORM_NAMES) Pad
JOB_TRANSFORM_Pad @=end
  REQUIREMENTS Padded =?= true
  EVALSET RequestMemory RequestMemory + 100
  SET Requirements ($(MY.Requirements)) && TARGET.Cpus > 0
@end
`

// submitShapes holds, for each matter, ways in which a submit file settles it.
var submitShapes = [][]string{
	{"arguments = run12.root --seed 7", `arguments = a\"b c\` + "$(nothing)", `arguments = "'two words' ""quoted"" '' é漢 a\"`,
		"arguments = $(Cluster) $(Process) $$(Machine) $$([Cpus + 1]) $(DOLLAR)(x) $HOME", `arguments = "-5 #c a = b"`},
	{"environment = A=1;B=two words", `environment = "A=1 B='x ""y""' C=c:\"`, "env = A=1;B=2", "getenv = true"},
	{"input = in", "output = out.$(Process)\nerror = sub/err", "output = sub/out\nstream_output = true", "initialdir = sub\nlog = job.log",
		"output = out\ntransfer_output = false"},
	{"should_transfer_files = NO", "should_transfer_files = YES\ntransfer_input_files = ../in, /etc/passwd\ntransfer_output_files = a,b\nskip_filechecks = true",
		"should_transfer_files = YES\nwhen_to_transfer_output = ON_EXIT_OR_EVICT", `transfer_output_remaps = "a = sub/b"`, "transfer_executable = false",
		"should_transfer_files = YES\ncheckpoint_exit_code = 85\ntransfer_checkpoint_files = state", "container_image = /cvmfs/example.org/el9"},
	{"request_memory = 2 GB\nrequest_disk = 1G\nrequest_cpus = 2", "request_memory = ifThenElse(MemoryUsage =!= undefined, MemoryUsage * 2, 300)",
		"request_gpus = 1\nrequire_gpus = Capability > 7", "request_licences = 2\nimage_size = 123457", "+Padded = true\nrequest_memory = 200"},
	{"max_retries = 3\nretry_until = 13", "periodic_release = NumHolds > 5 && LastHoldReasonCode == 34",
		"periodic_remove = JobStatus == 5 && HoldReasonCode == 1\nperiodic_release = HoldReasonCode == 34",
		"on_exit_hold = ExitCode != 0\non_exit_hold_reason = \"failed\"", "leave_in_queue = ExitCode =?= 7\njob_lease_duration = 77", "kill_sig = SIGINT\njob_max_vacate_time = 5"},
	{"priority = -3\nrank = Memory", "batch_name = my batch\ndescription = it's mine", "concurrency_limits = db:2", "notification = Never\nnotify_user = a@example.org",
		"deferral_time = 4000000000\ndeferral_window = 60", "cron_minute = 7"},
	{"+ActivationEnergy = 1.25E-7\n+CumulativeEvents = 12\n+Match_Score = -4\n+CommittedBy = \"ann\"\n+JobCurrentPhase = 2\n+Sample_RAW = 3",
		`+List = {1, "two", [a = 3]}` + "\n+Unknown = undefined\n+Path = \"c:\\dir\\n\"", "+Late = time() > QDate + 5 ? \"a\" : \"b\"\n+GsiName = \"x\""},
	{"accounting_group = bes", "accounting_group = bes.prod\naccounting_group_user = alias", "GsGroup = bes\naccounting_group = physics",
		"GsGroup = bes\n+AccountingGroup = \"physics.ann\"", "accounting_group_user = alias"},
	{"GsTier = veryshort", "GsWalltime = 600", "GsTier = short\nGsWalltime = 600"},
	{"hold = true"},
	{"GsPreemptible = true", "+MaxRuntime = 600\nGsWalltime = 0"},
}

// editChangesNothingElse compares whole ads, for submit files that take each shape in seeded company.
func editChangesNothingElse(u toolkitUser) {
	const files = 24
	random := rand.New(rand.NewPCG(15, 1))
	check(u.t, u.MakeDir(filepath.Join(u.dir, "sub")))
	u.write("in", "")
	u.write("sub/in", "")
	u.write("job.sh", toolkitEcho)

	lines := make([][]string, files)
	for _, ways := range submitShapes {
		for i, place := range random.Perm(files) {
			if way := place % (len(ways) + 1); way < len(ways) {
				lines[i] = append(lines[i], ways[way])
			}
		}
	}
	edits := []struct {
		flags []string
		want  map[string]any
	}{
		{[]string{"--tier", "long"}, map[string]any{"GsTier": "long", "GsWalltime": 0.0}},
		{[]string{"--walltime", "5h"}, map[string]any{"GsTier": "short", "GsWalltime": 18000.0}},
		{[]string{"--walltime", "7m", "--memory", "512", "--disk", "2"}, map[string]any{"GsTier": "veryshort", "GsWalltime": 420.0, "RequestMemory": 512.0, "RequestDisk": 2048.0}},
		{[]string{"--group", "cms"}, map[string]any{"GsGroup": "cms"}},
		{[]string{"--preemptible"}, map[string]any{"GsPreemptible": true}},
	}
	for i := range files {
		text := "executable = job.sh\nrequirements = Machine == \"none\"\n" + strings.Join(lines[i], "\n") + "\nqueue 2\n"
		u.write("shape.sub", text)
		cluster := u.submit("--force", "shape.sub")
		want := u.wholeAd(cluster + ".1")
		edit := edits[random.IntN(len(edits))]
		made := u.edit(cluster+".1", append(edit.flags, "--force")...)
		got := u.wholeAd(made + ".0")
		maps.Copy(want, edit.want)
		if edit.want["GsTier"] != nil {
			want["GsUndeclared"] = false
		}
		if want["GsGroup"] == "cms" {
			followGroup(want)
			if want["AcctGroup"] == "group_cms" && want["Padded"] == true {
				// Under a new accounting group, what the site's transforms make of the copy stands.
				want["RequestMemory"], want["Requirements"] = got["RequestMemory"], got["Requirements"]
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			u.t.Errorf("edit %q of\n%s%s", edit.flags, text, diff)
		}
		u.condor("condor_rm", cluster, made)
	}
}

// followGroup gives an ad that has moved from bes to cms what goes with the group: a tier's limit, and its accounting group.
func followGroup(ad map[string]any) {
	if ad["GsWalltime"] == 10800.0 {
		ad["GsWalltime"] = 3600.0
	}
	if declared, _ := ad["AcctGroup"].(string); strings.HasPrefix(declared, "bes") {
		ad["AcctGroup"], ad["AccountingGroup"] = "group_cms", fmt.Sprint("group_cms.", ad["AcctGroupUser"])
	} else if ad["AccountingGroup"] == "bes.ann" {
		ad["AccountingGroup"] = "cms.ann"
	} else if user := ad["AcctGroupUser"]; declared == "" && ad["AccountingGroup"] == user {
		if user == nil {
			user = "ann"
		}
		ad["AcctGroup"], ad["AcctGroupUser"], ad["AccountingGroup"] = "group_cms", user, fmt.Sprint("group_cms.", user)
	}
}

// wholeAd returns a job's attributes, but for its identity and what tells of its way through the queue.
func (u toolkitUser) wholeAd(id string) map[string]any {
	u.t.Helper()
	var ads []map[string]any
	check(u.t, json.Unmarshal([]byte(u.condor("condor_q", "-json", id)), &ads))
	ad := ads[0]
	for _, name := range strings.Fields("ClusterId ProcId GlobalJobId QDate ServerTime TotalSubmitProcs EnteredCurrentStatus LastJobStatus " +
		"InitialJobStatus NumHolds NumHoldsByReason ReleaseReason LastHoldReason LastHoldReasonCode LastHoldReasonSubCode AutoClusterId AutoClusterAttrs " +
		"LastRejMatchReason LastRejMatchTime LastRejMatchNegotiator") {
		delete(ad, name)
	}
	maps.DeleteFunc(ad, func(name string, value any) bool { return value == nil && strings.HasPrefix(name, "HoldReason") })
	if ad["CronMinute"] != nil {
		delete(ad, "DeferralTime") // the schedd adds it in its own time
	}
	return ad
}

func editAccountingGroups(u toolkitUser) {
	held := func(lines ...string) string {
		return u.site.submit(u.name, strings.Join(append(lines, "hold = true", "queue"), "\n"))
	}
	const account = "AccountingGroup"

	// One that means the job's group follows it.
	moved := u.edit(held("accounting_group = bes.prod", "accounting_group_user = alias"), "--group", "cms")
	u.has(moved, "[[cms group_cms group_cms.alias]]", "GsGroup", "AcctGroup", account)
	back := u.edit(moved, "--group", "bes")
	u.has(back, "[[bes bes bes.alias]]", "GsGroup", "AcctGroup", account)

	// -g counts as accounting_group where the site has one for the group, unless the job has chosen its own.
	for flags, want := range map[string]string{
		"-g cms": "group_cms", "-g bes": "undefined", "-g cms --set nice_user=true": "nice-user",
		"-g cms --set accounting_group=group_cms.mc": "group_cms.mc", "-g cms --set accounting_group=physics": "physics",
	} {
		u.has(u.submit(append(strings.Fields(flags), "--set", "hold = true", "true")...), "[["+want+"]]", "AcctGroup")
	}
	u.write("some.sub", "executable = /bin/true\nhold = true\nif defined own\naccounting_group = physics\nendif\nqueue\n")
	u.has(u.submit("-g", "cms", "some.sub"), "[[group_cms]]", "AcctGroup")
	u.has(u.submit("-g", "cms", "some.sub", "own=1"), "[[physics]]", "AcctGroup")

	// A tier sets aside a run time that the job gave in HTCondor's words.
	longer := u.edit(held("+MaxRuntime = 600"), "--tier", "short")
	u.has(longer, "[[short 259200]]", "GsTier", "GsWalltime")

	// An accounting group that is no group's stays. A tier brings the job into its user's default group, as it does at submit.
	outside := u.edit(held("accounting_group = physics", "accounting_group_user = ann"), "--tier", "veryshort")
	u.has(outside, "[[bes veryshort physics.ann]]", "GsGroup", "GsTier", account)
	enrolled := u.edit(outside, "--group", "cms", "--tier", "veryshort")
	u.has(enrolled, "[[cms veryshort physics physics.ann]]", "GsGroup", "GsTier", "AcctGroup", account)

	if out := u.run("groupshare", "edit", held("GsTier = veryshort"), "--group", "cms", "--format", "csv"); !strings.Contains(out, ",held,cms,veryshort,3600,false\n") {
		u.t.Errorf("a move that shortens the limit prints %s", out)
	}
	u.run("groupshare", "rm", back, longer, enrolled)
}

// editKeepsPolicy edits jobs that have run.
func editKeepsPolicy(u toolkitUser) {
	u.write("fail.sh", "#!/bin/sh\necho ran >>runs\nexit 1\n")
	retried := u.submit("--set", "max_retries = 1", "--set", "requirements = NumJobCompletions == 0 || GsWalltime == 60", "fail.sh")
	u.await("the first try to end", func() error {
		return differs("1 1\n", u.condor("condor_q", retried, "-af", "JobStatus", "NumJobCompletions"))
	})
	retried = u.edit(retried, "--walltime", "1m")
	u.await("the last try to end", func() error { return differs(0, len(u.jobs(retried))) })
	if runs, _ := os.ReadFile(filepath.Join(u.dir, "runs")); string(runs) != "ran\nran\n" {
		u.t.Errorf("a job with one retry wrote %q", runs)
	}

	// The schedd keeps what this one writes when it is evicted.
	u.write("save.sh", "#!/bin/sh\necho saved >state\nexec sleep 600\n")
	saving := u.submit("--set", "should_transfer_files = yes", "--set", "when_to_transfer_output = ON_EXIT_OR_EVICT", "save.sh")
	u.awaitState(saving, toolkit.Running)
	u.hold(saving, "pause")
	u.refused("the work that it has saved would be lost", "groupshare", "edit", saving, "--tier", "veryshort")
	u.run("groupshare", "rm", saving)

	// HTCondor's own hold (code 46) comes only on a node that is not ours.
	slow := u.submit("--set", "allowed_job_duration = 60", "--set", "hold = true", "true")
	u.condor("condor_qedit", slow, "HoldReasonCode=46")
	u.awaitWhy(slow, "reached its limit of 1 minute", "`groupshare edit "+slow+".0 --tier veryshort`")
	slow = u.edit(slow, "--walltime", "2m")
	u.has(slow, "[[120 120 1]]", "GsWalltime", "AllowedJobDuration", "HoldReasonCode")
	slow = u.edit(slow, "--tier", "veryshort")
	u.has(slow, "[[10800 10800]]", "GsWalltime", "AllowedJobDuration")

	byID := u.submit("--count", "2", "--set", "hold = true", "--set", "request_memory = 100 * (ProcId + 1)", "true")
	u.refused("it uses its own ID", "groupshare", "edit", byID+".1", "--tier", "veryshort")
	u.run("groupshare", "rm", slow, byID)
}
