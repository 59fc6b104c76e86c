package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"groupshare/internal/lab"
	"groupshare/toolkit"
)

const whyConfig = `
tiers = [{name = "veryshort", limit = "2s"}, {name = "short", limit = "3d"}, {name = "long"}]

[site]
minimum_share = 0

[groups.bes]
members = ["ann"]
nodes = ["bes1", "bes2"]
guarantee = ["bes1"]
ratio = 100

[groups.cms]
nodes = ["cms1"]
guarantee = 0
ratio = 100

[groups.juno]
members = ["jo"]
`

// awaitWhy waits until the explanation of a job has these patterns, in order.
func (u toolkitUser) awaitWhy(id string, patterns ...string) {
	u.t.Helper()
	want := regexp.MustCompile("(?s)" + strings.Join(patterns, ".*"))
	u.await("why "+id, func() error {
		if out := u.run("groupshare", "why", id); !want.MatchString(out) {
			return fmt.Errorf("it says\n%s\nwant %q", out, patterns)
		}
		return nil
	})
}

func TestWhy(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{Site: whyConfig, Spec: lab.Spec{Nodes: nodesNamed(2, "bes1", "bes2", "cms1")}})
	ann, jo := toolkitLogin(s, "ann", "ann"), toolkitLogin(s, "jo", "jo")
	whyImpossible(ann)
	whySentBack(ann)
	whyReleasedEarly(ann)
	whyOverDisk(ann)
	whySavedWork(jo)

	overrun := jo.submit("--tier", "veryshort", "sleep", "600")
	jo.awaitWhy(overrun, "has been held", "reached its limit of 2 seconds", "tier short allows 3 days: `groupshare edit "+overrun+".0 --tier short`")
	longer := jo.edit(overrun, "--tier", "short")
	jo.awaitWhy(longer, "held on request", "groupshare release "+longer)
	jo.run("groupshare", "rm", "--all")

	// A guest is on bes2 when bes fills bes1 and wants more.
	guest := jo.submit("--node", "bes2", "--cpus", "2", "sleep", "600")
	jo.awaitState(guest, toolkit.Running)
	jo.awaitWhy(guest, "is running on bes2")
	ann.awaitState(ann.submit("--tier", "long", "--cpus", "2", "sleep", "600"), toolkit.Running)
	waiting := ann.submit("--tier", "long", "--cpus", "2", "sleep", "600")
	ann.awaitWhy(waiting, "has waited", "your group's 4 cores are busy", `bes1 \(guaranteed\)`,
		"guests still use 2 cores on nodes that are recalled", `bes2 \(recalled\)`,
		"2 shared cores are free but take jobs of 3 days at most", "borrowing weight is",
		"if it needs 3 days or less, 2 free cores would take it: `groupshare edit "+waiting+".0 --tier short`")
	jo.awaitWhy(jo.submit("--node", "bes2", "sleep", "600"), "your group has no nodes", "2 other cores are busy, and are reserved for their owners", `bes2 \(recalled\)`)

	// The collector alone tells most of it, and the advice works.
	s.KillController()
	ann.awaitWhy(waiting, "controller's reasons are left out", "your group's 4 cores are busy", "2 shared cores are free but take jobs of 3 days at most")
	ann.awaitState(ann.edit(waiting, "--tier", "short"), toolkit.Running)
	ann.awaitWhy(ann.submit("sleep", "600"), "your group's 4 cores are busy", "the 2 shared cores that would take it are busy", "wait: ")
}

func whySentBack(u toolkitUser) {
	u.write("nap.sh", "#!/bin/sh\necho awake\nexec sleep 600\n")
	id := u.submit("--output", "nap.out", "nap.sh")
	u.awaitFile("nap.out", "awake\n")
	u.condor("condor_qedit", id, "Requirements=false")
	u.condor("condor_vacate_job", "-fast", id)
	u.awaitState(id, toolkit.Idle)
	reason := "\n"
	if u.condorIsAtLeast(23, 8) {
		reason = `; of the last run HTCondor says: \w`
	}
	u.awaitWhy(id, "sent to a node 1 time, and is back in the queue"+reason)
	u.run("groupshare", "rm", id)
}

// whyReleasedEarly has the schedd list its runnable jobs while a released one is still on its node, and so leave it out.
func whyReleasedEarly(u toolkitUser) {
	const early = "released before its last run had ended"
	lingering := u.newGate()
	id := u.lingerer(lingering)
	u.condor("condor_hold", id)
	u.condor("condor_release", id)
	u.awaitState(u.submit("sleep", "600"), toolkit.Running)
	u.awaitWhy(id, early, "`condor_prio \\+0 "+id+"`")

	lingering.open()
	u.await("the first run to end", func() error {
		return differs("true\n", u.condor("condor_q", id, "-af", "CurrentHosts == 0 || NumShadowStarts > 1"))
	})
	// Any other change in the queue would also end the wait.
	u.awaitWhy(id, early+"|is running")
	u.condor("condor_prio", "+0", id)
	u.awaitState(id, toolkit.Running)
	u.run("groupshare", "rm", "--all")
}

// whyOverDisk gives a job the holds that each release of HTCondor has for disk, which only a node with LVM would.
func whyOverDisk(u toolkitUser) {
	id := u.submit("--disk", "2G", "--set", "hold = true", "true") + ".0"
	for _, hold := range []struct{ code, subcode, reason, flag string }{
		{"34", "0", "Job is using 2100000KB of space, over the limit of 2097152KB", "--disk 4096"},
		{"34", "0", "Job has exceeded request_disk (2.00 GB). Consider increasing the value of request_disk.", "--disk 4096"},
		{"34", "104", "Job has exceeded allocated disk (2.00 GB).", "--disk 4096"},
		{"21", "104", "disk usage exceeded allocated disk", "--disk 4096"},
		{"34", "0", "Docker job has gone over memory limit of 128 Mb", `--memory \d+`},
	} {
		u.condor("condor_qedit", id, "HoldReasonCode="+hold.code, "HoldReasonSubCode="+hold.subcode, `HoldReason="`+hold.reason+`"`)
		u.awaitWhy(id, "`groupshare edit "+id+" "+hold.flag+"`")
	}
	u.run("groupshare", "edit", id, "--disk", "4096")
	u.has(strings.TrimSuffix(id, ".0"), "[[4194304]]", "RequestDisk")
	u.run("groupshare", "rm", id)
}

// whySavedWork follows the advice for a job that reaches its limit after a checkpoint.
func whySavedWork(u toolkitUser) {
	u.write("steps.sh", `#!/bin/sh
[ -f state ] || { echo saved >state; exit 85; }
[ -e "$1/released" ] || exec sleep 600
echo "went on from $(cat state)" >"$1/steps.out"
`)
	id := u.submit("--walltime", "6s", "--set", "should_transfer_files = yes", "--set", "checkpoint_exit_code = 85", "steps.sh", u.dir) + ".0"
	u.awaitWhy(id, "has been held", "What would help:\n  - `groupshare release "+id+"` lets it go on from the work that it has saved[^`]*$")
	u.refused("the work that it has saved would be lost", "groupshare", "edit", id, "--tier", "short")
	u.write("released", "")
	u.run("groupshare", "release", id)
	u.awaitFile("steps.out", "went on from saved\n")
}

func whyImpossible(u toolkitUser) {
	for want, flags := range map[string][]string{
		"no node has 100 GB of memory: ask for 8000 MB at most": {"--force", "--memory", "100G"},
		`no node meets its requirement .*OpSys == "WINDOWS"\n`:  {"--set", `requirements = OpSys == "WINDOWS" && Cpus > 0`},
		"none meets them all": {"--node", "bes1", "--set", `requirements = Machine == "cms1"`},
		"(?i)disk":            {"--disk", "900T"},
	} {
		u.awaitWhy(u.submit(append(flags, "true")...), "it can never run here", want)
	}
	u.awaitWhy(u.submit("--set", "deferral_time = time() + 30 * 3600", "true"), "defers its start, which is 1d6h from now", "wait: ")
	u.awaitWhy(u.submit("--set", "requirements = time() > QDate + 3600", "true"), `QDate \+ 3600 at present, which depends on the time`)
	u.awaitWhy(u.submit("--set", `requirements = Machine == "time()"`, "true"), "it can never run here")
	u.refused("no job 999 in the queue", "groupshare", "why", "999")
	u.run("groupshare", "rm", "--all")
}
