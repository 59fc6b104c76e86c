package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/lab"
	"groupshare/toolkit"
)

const toolkitConfig = `
[site]
minimum_share = 0

[groups.bes]
members = ["ann"]
nodes = ["bes1"]
guarantee = 1

[groups.cms]
members = ["ann", "bob"]
nodes = ["cms1"]
accounting_groups = ["group_cms"]
ratio = 100
guarantee = 0
limits = {veryshort = "1h"}

[groups.juno]
members = ["jo"]
default_tier = "veryshort"
limits = {veryshort = "1s"}

[toolkit.systems]
SL7 = {requirements = 'TARGET.Machine == "cms1"'}

[toolkit.hep_walltimes]
short = "30m"
mid = "short"
long = "long"
`

// toolkitUser types commands on the access point, in a folder of their own.
type toolkitUser struct {
	site
	name, dir string
}

func toolkitLogin(s site, name, folder string) toolkitUser {
	u := toolkitUser{s, name, filepath.Join(s.Work, folder)}
	check(s.t, s.MakeDir(u.dir))
	return u
}

// try runs a command and returns all that it printed.
func (u toolkitUser) try(program string, args ...string) (string, error) {
	cmd := u.UserCommand(u.t.Context(), u.name, program, args...)
	cmd.Dir = u.dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (u toolkitUser) run(program string, args ...string) string {
	u.t.Helper()
	out, err := u.try(program, args...)
	if err != nil {
		u.t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return out
}

// refused expects a command to fail with a message that matches a pattern.
func (u toolkitUser) refused(pattern, program string, args ...string) {
	u.t.Helper()
	if out, err := u.try(program, args...); err == nil || !regexp.MustCompile(pattern).MatchString(out) {
		u.t.Errorf("%s %q: %v\n%s\nwant a failure with %q", program, args, err, out, pattern)
	}
}

// queue runs a command that submits, and returns the cluster.
func (u toolkitUser) queue(program string, args ...string) string {
	u.t.Helper()
	out := u.run(program, args...)
	found := regexp.MustCompile(`(?m)^\d+ job\(s\) submitted to cluster (\d+)\.?$`).FindStringSubmatch(out)
	if found == nil {
		u.t.Fatalf("%s %q printed %q", program, args, out)
	}
	return found[1]
}

func (u toolkitUser) submit(args ...string) string {
	u.t.Helper()
	return u.queue("groupshare", append([]string{"submit"}, args...)...)
}

func (u toolkitUser) write(name, text string) {
	u.t.Helper()
	check(u.t, u.WriteFile(filepath.Join(u.dir, name), text, 0o755))
}

// awaitFile waits for a job's output.
func (u toolkitUser) awaitFile(name, want string) {
	u.t.Helper()
	u.await(name, func() error {
		if held, _ := u.Jobs(u.t.Context(), fmt.Sprintf("JobStatus == 5 && HoldReasonCode != 15 && Iwd == %q", u.dir), "HoldReason"); len(held) > 0 {
			u.t.Fatalf("a job is held: %s", held[0][0])
		}
		if got, err := os.ReadFile(filepath.Join(u.dir, name)); err != nil || len(got) == 0 {
			return fmt.Errorf("it is missing or empty (%w)", err)
		} else if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(string(got), "\n")); diff != "" {
			u.t.Errorf("%s: %s", name, diff)
		}
		return nil
	})
}

func (u toolkitUser) jobs(args ...string) []toolkit.Job {
	u.t.Helper()
	var jobs []toolkit.Job
	check(u.t, json.Unmarshal([]byte(u.run("groupshare", append([]string{"q", "--format", "json"}, args...)...)), &jobs))
	return jobs
}

func (u toolkitUser) awaitState(id string, state toolkit.State) {
	u.t.Helper()
	u.await(fmt.Sprintf("job %s to be %s", id, state), func() error {
		jobs := u.jobs(id)
		for _, job := range jobs {
			if job.State != state {
				return fmt.Errorf("it is %+v", job)
			}
		}
		if len(jobs) == 0 {
			u.t.Fatalf("job %s has gone", id)
		}
		return nil
	})
}

// condor runs one of HTCondor's tools, and returns its output.
func (u toolkitUser) condor(tool string, args ...string) string {
	u.t.Helper()
	out, err := u.Run(u.t.Context(), u.name, tool, args...)
	check(u.t, err)
	return out
}

// hold holds jobs, and waits until they have left their nodes: the schedd may overlook one that is released sooner.
func (u toolkitUser) hold(id, reason string) {
	u.t.Helper()
	u.condor("condor_hold", "-reason", reason, id)
	u.await("job "+id+" to leave its node", func() error {
		hosts := strings.Fields(u.condor("condor_q", id, "-af", "CurrentHosts"))
		return differs([]string{"0"}, slices.Compact(hosts))
	})
}

// has expects the values of some expressions in a job that is in the queue.
func (u toolkitUser) has(cluster, want string, expressions ...string) {
	u.t.Helper()
	rows, err := u.Jobs(u.t.Context(), "ClusterId == "+cluster, expressions...)
	check(u.t, err)
	if got := fmt.Sprint(rows); got != want {
		u.t.Errorf("job %s has %s = %s, want %s", cluster, expressions, got, want)
	}
}

// toolkitEcho prints its arguments in one write, so that a file that is not empty is whole.
const toolkitEcho = "#!/bin/sh\nprintf '%s\\n' \"$(printf '<%s>\\n' \"$@\")\"\n"

func TestToolkitWithTheControllerDown(t *testing.T) {
	t.Parallel()
	s := startSite(t, lab.SiteSpec{Site: toolkitConfig, Spec: lab.Spec{
		Nodes:  []lab.Node{{Name: "bes1", CPUs: 8, GPUs: 1}, {Name: "cms1", CPUs: 8}},
		Config: map[lab.Role]string{lab.Access: editSiteRules},
	}})
	s.KillController()
	toolkitLogin(s, "ann", "first").refused("no jobs in the queue", "groupshare", "rm", "999")
	for name, scenario := range map[string]func(toolkitUser){
		"as typed": toolkitAsTyped, "mistakes": toolkitMistakes, "submit file": toolkitSubmitFile,
		"edit": toolkitEdit, "factory": toolkitFactory, "hep_sub": hepjobSubmits, "listing": toolkitListing,
		"bare script": hepjobWithoutSharedFiles, "release": toolkitRelease,
		"any edit": editChangesNothingElse, "edited groups": editAccountingGroups, "edited policy": editKeepsPolicy,
	} {
		t.Run(name, func(t *testing.T) { scenario(toolkitLogin(s.in(t), "ann", name)) })
	}
	t.Run("DAG", func(t *testing.T) { toolkitDAG(toolkitLogin(s.in(t), "jo", "dag")) })
	t.Run("hep_q", func(t *testing.T) { hepjobManages(toolkitLogin(s.in(t), "bob", "queue")) })

	ann := toolkitLogin(s, "ann", "last")
	check(t, s.Host("ap1").Kill())
	ann.refused("condor_q: ", "groupshare", "q")
	ann.refused("condor_q: ", "hep_q", "-u")
	ann.refused("condor_q: ", "groupshare", "rm", "--all")
}

func toolkitAsTyped(u toolkitUser) {
	const script = `my "$(job)" it's.sh`
	u.write(script, toolkitEcho)
	args := []string{
		"two words", "", `"`, `'`, `''`, `a\`, `\"`, `"a b"`, "tab\there", "é 漢", "#c", "a=b", "-x", "--", "*", "`id`", "%s %{Other}", "queue 5",
		"$", "$HOME", "$(Process)", "$(a:b)", "$ENV(HOME)", "$RANDOM_CHOICE(a,b)", "$Fq(x)", "$(DOLLAR)", "$(dollar)(x)", "$$", "$$(Machine)", "$$([1+1])",
		"$$$(x)", "$$$$(x)", "$$ENV(x)", "$$(DOLLARDOLLAR)", "$($(x))", "$(", `last\`,
	}
	want := "<" + strings.Join(args, ">\n<") + ">\n"
	check(u.t, u.MakeDir(filepath.Join(u.dir, "out $(x)")))
	cluster := u.submit(append([]string{"--output", "out $(x)/", "--error", `err "1" `, script}, args...)...)
	numbered := u.submit("--count", "2", "--output", "n.%{ProcId}", "echo", "$%{ProcId}", "%{ClusterId}")
	u.awaitFile("out $(x)/"+script+".out."+cluster+".0", want)
	u.awaitFile("n.1", "$1 "+numbered+"\n")
	if _, err := os.Stat(filepath.Join(u.dir, `err "1" `)); err != nil {
		u.t.Error(err)
	}
}

// toolkitListing gives every column a value, since each listing asks HTCondor only for the fields that it prints.
func toolkitListing(u toolkitUser) {
	id := u.submit("-g", "bes", "-w", "90m", "-c", "2", "-m", "1234", "--gpus", "1", "--priority", "7", "--set", "image_size = 5M", "sleep", "600") + ".0"
	u.await("the job to have run", func() error {
		if job := u.jobs(id)[0]; job.RunSeconds == 0 || job.UsedMB == 0 {
			return fmt.Errorf("it is %+v", job)
		}
		return nil
	})
	shows := func(pattern, program string, args ...string) {
		u.t.Helper()
		if out := u.run(program, args...); !regexp.MustCompile(`\n` + id + ` +ann +` + pattern + `\n`).MatchString(out) {
			u.t.Errorf("%s %q printed\n%s\nwant %s", program, args, out, pattern)
		}
	}
	date := func(t time.Time) string { return t.Local().Format("1/2 15:04") }
	shows(`bes +veryshort +running +2 +1234 +1 +bes1 +[1-9]\w+ +1h30m +sleep 600`, "groupshare", "q", id)
	shows(date(u.jobs(id)[0].Submitted)+` +0\+00:\S*[1-9]\S* R +7 +\S*[1-9]\S* +sleep 600`, "hep_q", "-i", id)
	u.hold(id, "enough")
	shows(date(u.jobs(id)[0].Since)+` +enough.*`, "hep_q", "-hold", "-i", id)
	u.run("groupshare", "rm", id)
}

func toolkitMistakes(u toolkitUser) {
	u.write("job.sh", toolkitEcho)
	u.refused(`no group "bez"; did you mean "bes"`, "groupshare", "submit", "-g", "bez", "job.sh")
	u.refused("ann is not a member of juno; your groups: bes, cms", "groupshare", "submit", "-g", "juno", "job.sh")
	u.refused("no node has 9 cores: ask for 8 cores at most", "groupshare", "submit", "--cpus", "9", "job.sh")
	u.refused(`no node offers the system "Plan9"`, "groupshare", "submit", "--os", "Plan9", "job.sh")
	toolkitLogin(u.site, "jo", "mistakes").refused("juno has none", "groupshare", "submit", "--tier", "long", "job.sh")
	if rows, err := u.Jobs(u.t.Context(), fmt.Sprintf("Iwd == %q", u.dir), "ClusterId"); err != nil || len(rows) > 0 {
		u.t.Errorf("the queue has %v, %v", rows, err)
	}

	for node, warns := range map[string]bool{"BES1": false, "bes9": true} {
		out := u.run("groupshare", "submit", "--node", node, "--set", "hold = true", "job.sh")
		if strings.Contains(out, "the pool has no node") != warns {
			u.t.Errorf("--node %s prints %s", node, out)
		}
	}
	if out := u.run("groupshare", "q", "--group", "bez"); !strings.Contains(out, `did you mean "bes"`) {
		u.t.Errorf("q of an unknown group prints %s", out)
	}

	// What the dry run says is what the schedd then does.
	for want, flags := range map[string][]string{
		"bes short none":      nil,
		"bes short 3d":        {"--tier", "short"},
		"bes veryshort 1h30m": {"--walltime", "90m"},
		"cms short 1h30m":     {"--walltime", "90m", "--group", "CMS"},
		"bes long 10d":        {"--walltime", "10d"},
	} {
		flags = append(flags, "--set", "hold = true", "job.sh")
		said := u.run("groupshare", append([]string{"submit", "--dry-run"}, flags...)...)
		row := strings.Fields(strings.Split(u.run("groupshare", "q", u.submit(flags...)), "\n")[1])
		quote := strings.Replace(fmt.Sprintf("Group %s, tier %s, limit %s.", row[2], row[3], row[10]), "limit none", "no limit", 1)
		if got := row[2] + " " + row[3] + " " + row[10]; got != want || !strings.Contains(said, quote) {
			u.t.Errorf("%q gives %q, want %q; the dry run said\n%s", flags, got, want, said)
		}
	}
}

func toolkitSubmitFile(u toolkitUser) {
	u.write("two.sub", "executable = /bin/echo\narguments = $(word) $(item)\noutput = out.$(item)\naccounting_group = cms\nqueue item in a, b\n")
	u.write("held.sub", "executable = /bin/true\r\nhold = true\r\nGsTier = long\r\nrequest_memory = 2 GB\r\nrequirements = Cpus > 0\r\nqueue\r\n")
	u.submit("two.sub", "word=hello")
	both := u.submit("--output", "both", "two.sub", "word=each")
	u.has(u.submit("held.sub"), "[[bes long 0 2048]]", "GsGroup", "GsTier", "GsWalltime", "RequestMemory")
	u.has(u.submit("-g", "cms", "-t", "veryshort", "-m", "100", "--node", "cms1", "held.sub"), "[[cms veryshort 3600 100 true]]",
		"GsGroup", "GsTier", "GsWalltime", "RequestMemory", `regexp("Cpus > 0.*cms1", unparse(Requirements))`)
	u.has(u.submit("-w", "10m", "held.sub"), "[[veryshort 600]]", "GsTier", "GsWalltime")
	u.awaitFile("out.b", "hello b\n")
	u.awaitFile("both."+both+".0", "each a\n")
	u.awaitFile("both."+both+".1", "each b\n")

	u.write("late.sub", "executable = /bin/true\nhold = true\nmax_materialize = 1\nqueue 3\n")
	if out := u.run("groupshare", "submit", "late.sub"); !strings.Contains(out, "3 job(s) submitted") {
		u.t.Errorf("a factory's submission printed %q", out)
	}
	u.write("false.sub", "executable = /bin/true\naccounting_group = juno\nqueue\n")
	u.refused("not a member of juno.*bes, cms", "groupshare", "submit", "false.sub")
}

func toolkitEdit(u toolkitUser) {
	u.write("job.sh", "#!/bin/sh\necho \"$(cat) $1 $MOOD\"\n")
	u.write("in", "read")
	old := u.submit("-o", "out", "--set", "input = in", "--set", "environment = MOOD=glad", "--set", "+NumEvents = 7", "--set", "hold = true", "job.sh", "a $(b) $$(c)")
	u.run("groupshare", "edit", old, "--memory", "1G")
	u.has(old, "[[1024]]", "RequestMemory")
	u.refused("no node has 1024 GB", "groupshare", "edit", old, "--memory", "1T")
	u.refused("not a member of juno", "groupshare", "edit", old, "--group", "juno")
	toolkitLogin(u.site, "bob", "edit").refused("only ann can", "groupshare", "edit", old, "--tier", "veryshort")
	toolkitLogin(u.site, "bob", "edit").refused("condor_qedit", "groupshare", "edit", old, "--memory", "1")
	u.has(old, "[[5 1024 bes]]", "JobStatus", "RequestMemory", "GsGroup")

	shorter := u.edit(old, "--tier", "veryshort")
	moved := u.edit(shorter, "--group", "cms")
	u.has(moved, "[[5 cms veryshort 3600 1024 7]]", "JobStatus", "GsGroup", "GsTier", "GsWalltime", "RequestMemory", "NumEvents")
	if left, err := u.Jobs(u.t.Context(), fmt.Sprintf("Iwd == %q && JobStatus != 3", u.dir), "ClusterId"); err != nil || len(left) != 1 {
		u.t.Errorf("the job and its copies are %v, %v", left, err)
	}
	u.run("groupshare", "release", moved)
	u.awaitFile("out", "read a $(b) $$(c) glad\n")

	marked := u.submit("--preemptible", "--set", "hold = true", "true")
	if job := u.jobs(marked)[0]; !job.Preemptible || !job.Undeclared || !strings.Contains(u.run("groupshare", "q", marked), "PREEMPTIBLE") {
		u.t.Errorf("a plain preemptible job is listed as %+v", job)
	}
	unmarked := u.edit(marked, "--preemptible=false")
	u.has(unmarked, "[[false true 0]]", "GsPreemptible", "GsUndeclared", "GsWalltime")
	limited := u.edit(unmarked, "--tier", "short")
	u.has(limited, "[[false false 259200]]", "GsPreemptible", "GsUndeclared", "GsWalltime")
	u.run("groupshare", "rm", limited)

	running := u.submit("sleep", "600")
	u.awaitState(running, toolkit.Running)
	u.refused("it is running", "groupshare", "edit", running, "--tier", "long")
	u.run("groupshare", "rm", running)
	u.refused("no job 999 in the queue", "groupshare", "edit", "999", "--memory", "1G")
	u.refused("condor_rm: ", "groupshare", "rm", "999")
}

// edit changes a job in a way that replaces it, and returns the new cluster.
func (u toolkitUser) edit(id string, flags ...string) string {
	u.t.Helper()
	var edited []toolkit.Edited
	check(u.t, json.Unmarshal([]byte(u.run("groupshare", append([]string{"edit", id, "--format", "json"}, flags...)...)), &edited))
	if len(edited) != 1 || edited[0].NewID == edited[0].ID {
		u.t.Fatalf("the edit of %s gave %+v", id, edited)
	}
	return strings.TrimSuffix(edited[0].NewID, ".0")
}

func toolkitFactory(u toolkitUser) {
	u.write("none.txt", "")
	u.write("none.sub", "executable = /bin/true\nqueue x from none.txt\n")
	u.refused("queued no job: the queue statement has no items", "groupshare", "submit", "none.sub")

	whole := u.submit("--count", "2", "--set", "max_materialize = 2", "--set", "requirements = false", "true")
	part := u.submit("--count", "9", "--set", "max_materialize = 2", "--set", "requirements = false", "true")
	u.await("the first jobs", func() error { return differs(4, len(u.jobs(whole, part))) })
	u.refused("those yet to come would keep their group and limit", "groupshare", "edit", "--tier", "veryshort", part)
	u.run("groupshare", "rm", u.edit(whole+".1", "--tier", "veryshort"))
	u.run("groupshare", "edit", "--memory", "1G", part)
	u.run("groupshare", "edit", "--memory", "2G", part+".1")
	u.run("groupshare", "rm", u.edit(part+".0", "--tier", "veryshort"))
	u.await("the next job", func() error { return differs(2, len(u.jobs(part, "--state", "idle"))) })
	u.has(part+" && ProcId > 0", "[[1 2048 short] [2 1024 short]]", "ProcId", "RequestMemory", "GsTier")
	u.run("groupshare", "rm", whole, part)
}

// toolkitRelease releases a job that is still on its node, while the schedd has cause to list its runnable jobs anew.
func toolkitRelease(u toolkitUser) {
	lingering := u.newGate()
	id := u.lingerer(lingering)
	u.condor("condor_hold", id)
	release := u.UserCommand(u.t.Context(), u.name, "groupshare", "release", id)
	said, err := release.StderrPipe()
	check(u.t, err)
	check(u.t, release.Start())
	if line, _ := bufio.NewReader(said).ReadString('\n'); !strings.Contains(line, "waiting for job "+id+" to leave its node") {
		u.t.Errorf("release says %q", line)
	}
	other := u.submit("sleep", "600")
	u.awaitState(other, toolkit.Running)
	lingering.open()
	check(u.t, release.Wait())
	u.awaitState(id, toolkit.Running)
	u.run("groupshare", "rm", id, other)
}

// lingerer starts a job that, once it is told to stop, stays on its node until the gate opens.
func (u toolkitUser) lingerer(g gate) string {
	u.t.Helper()
	u.write("linger.sh", "#!/bin/sh\ntrap 'flock -s "+g.lock.Name()+" true; exit 1' TERM\necho awake\nsleep 600 &\nwait\n")
	id := u.submit("--output", "linger.out", "linger.sh") + ".0"
	u.awaitFile("linger.out", "awake\n")
	return id
}

// toolkitDAG outlasts the limit of juno's default tier, which must not apply to DAGMan.
func toolkitDAG(u toolkitUser) {
	u.write("node.sub", "executable = /bin/echo\narguments = done\noutput = node.out\nhold = true\nGsTier = short\nqueue\n")
	u.write("one.dag", "JOB only node.sub\n")
	submit := u.Command(u.t.Context(), u.name, "condor_submit_dag", "-import_env", "one.dag")
	// A strict DAGMan will not keep its log under /tmp.
	submit.Dir, submit.Env = u.dir, append(submit.Env, "_CONDOR_DAGMAN_USER_LOG_SCAN_INTERVAL=1", "_CONDOR_DAGMAN_USE_STRICT=0")
	if out, err := submit.CombinedOutput(); err != nil {
		u.t.Fatalf("%v: %s", err, out)
	}
	var dagman, node toolkit.Job
	u.await("DAGMan to queue its node and outlast the limit", func() error {
		jobs := u.jobs()
		if len(jobs) != 2 || jobs[0].RunSeconds < 4 {
			log, _ := os.ReadFile(filepath.Join(u.dir, "one.dag.dagman.out"))
			return fmt.Errorf("the queue is %+v, and DAGMan says\n%s", jobs, log[max(len(log)-3000, 0):])
		}
		dagman, node = jobs[0], jobs[1]
		return nil
	})
	if dagman.State != toolkit.Running || dagman.Group != "" || node.Group != "juno" || node.LimitSeconds != 3*86400 {
		u.t.Errorf("DAGMan is %+v, and its node %+v", dagman, node)
	}
	u.refused("DAGMan .* would take that for a failure", "groupshare", "edit", node.ID, "--walltime", "1h")
	u.run("groupshare", "edit", node.ID, "--memory", "300")
	u.run("groupshare", "release", node.ID)
	u.awaitFile("node.out", "done\n")
	u.await("the DAG to succeed", func() error {
		if rows, err := u.History(u.t.Context(), `JobUniverse == 7`, "ExitCode"); fmt.Sprint(rows) != "[[0]]" {
			return fmt.Errorf("DAGMan's history is %v (%w)", rows, err)
		}
		return nil
	})
}
