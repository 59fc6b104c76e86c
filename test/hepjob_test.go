package test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"groupshare/toolkit"
)

// hepjobReport prints what a job got, and then its arguments.
const hepjobReport = `#!/bin/sh
get() { sed -n "s/^$2 = //p" "$1" | tr -d '"'; }
job=$(for name in GsGroup GsTier GsWalltime RequestCpus JobPrio; do get "$_CONDOR_JOB_AD" $name; done | tr '\n' ' ')
echo "$job$#: $*"
echo oops >&2
`

func hepjobSubmits(u toolkitUser) {
	u.write("job.sh", hepjobReport)
	u.write("job0.sh", "#!/bin/sh\necho zero\n")
	u.write("job1.sh", "#!/bin/sh\necho one\n")
	u.write("where.sh", "#!/bin/sh\necho $(grep -E '^(Machine =|GPUs = [1-9])' \"$_CONDOR_MACHINE_AD\" | sort; grep '^RequestMemory =' \"$_CONDOR_JOB_AD\")\n")
	check(u.t, u.MakeDir(filepath.Join(u.dir, "out")))
	u.write("out/it's bare1", "[[ -n $1 ]] && echo \"${0##*/}: $# $*\"\n")
	u.write("out/it's bare0", "#!/bin/sh\necho plain\n")
	system, err := u.Slots(u.t.Context(), `Machine == "bes1"`, "OpSysAndVer")
	check(u.t, err)

	files := map[string]string{}
	for _, form := range []struct{ line, file, want string }{
		{"job.sh", "job.sh.out.ID.0", "bes short 0 1 0 0: "},
		{"-g|cms|job.sh|-wt|short|-prio|-3", "job.sh.out.ID.0", "cms veryshort 1800 1 -3 0: "},
		{"-wt|mid|-np|2|-u|vanilla|job.sh", "job.sh.out.ID.0", "bes short 259200 2 0 0: "},
		{"job.sh|-wt|long|-cpu|3|-argu|a|-1|b|-e|my.err", "job.sh.out.ID.0", "bes long 0 3 0 3: a -1 b"},
		{"-argu|%{ClusterId} %{ProcId}|-n|2|job.sh|-o|./out/", "out/job.sh.out.ID.1", "bes short 0 1 0 2: ID 1"},
		{"job.sh|-argu|-f --use-ssl|-o|log.%{ClusterId}.%{ProcId}|-e|out", "log.ID.0", "bes short 0 1 0 2: -f --use-ssl"},
		{"job%{ProcId}.sh|-n|2", "job1.sh.out.ID.1", "one"},
		{"out/it's bare%{ProcId}|-n|2|-argu|a|$(b)|-o|bare.%{ProcId}", "bare.1", "it's bare1: 2 a $(b)"},
		{"job0.sh|-schedd|ap1@lab", "job0.sh.out.ID.0", "zero"},
		{"where.sh|-os|SL7|-mem|1024", "where.sh.out.ID.0", `Machine = "cms1" RequestMemory = 1024`},
		{"where.sh|-os|" + system[0][0] + "|-m|2048|-gpu|1", "where.sh.out.ID.0", `GPUs = 1 Machine = "bes1" RequestMemory = 2048`},
		{"where.sh|-wn|cms1|-m|128", "where.sh.out.ID.0", `Machine = "cms1" RequestMemory = 128`},
	} {
		id := strings.NewReplacer("ID", u.queue("hep_sub", strings.Split(form.line, "|")...))
		files[id.Replace(form.file)] = id.Replace(form.want) + "\n"
		if form.line == "job.sh" {
			files[id.Replace("job.sh.err.ID.0")] = "oops\n"
		}
	}
	if out := u.run("hep_sub", "-quiet", "job0.sh", "-o", "quiet"); out != "" {
		u.t.Errorf("-quiet printed %q", out)
	}
	files["quiet"], files["my.err"] = "zero\n", "oops\n"
	files["bare.0"] = "plain\n"
	for name, want := range files {
		u.awaitFile(name, want)
	}

	for _, flag := range strings.Fields("-p -u -t -dir -part -name -slurm -site -jf -tf") {
		u.refused("^hep_sub: "+flag+" .*not supported here", "hep_sub", "job.sh", flag, "x")
	}
	u.refused("^hep_sub: condor_submit: .*ap9", "hep_sub", "job.sh", "-schedd", "ap9")
	u.refused("^hep_q: condor_q: .*ap9", "hep_q", "-schedd", "ap9")
	u.refused("job2.sh does not exist", "hep_sub", "job%{ProcId}.sh", "-n", "3")
}

// hepjobWithoutSharedFiles has a script with no #! line copied to the node, as any other is.
func hepjobWithoutSharedFiles(u toolkitUser) {
	u.write("bare.sh", "[ \"$0\" -ef ./bare.sh ] && [ \"$PWD\" -ef \"$_CONDOR_SCRATCH_DIR\" ] && echo copied\n")
	submit := u.UserCommand(u.t.Context(), u.name, "hep_sub", "bare.sh", "-o", "out")
	submit.Dir, submit.Env = u.dir, append(submit.Env, "_CONDOR_FILESYSTEM_DOMAIN=elsewhere")
	check(u.t, submit.Run())
	u.awaitFile("out", "copied\n")
}

func hepjobManages(u toolkitUser) {
	matches := func(pattern, program string, args ...string) {
		u.t.Helper()
		if out := u.run(program, args...); !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(out) {
			u.t.Errorf("%s %q printed\n%s\nwant %s", program, args, out, pattern)
		}
	}
	const heading = `JOBID +OWNER +SUBMITTED +RUN_TIME +ST +PRI +SIZE +CMD\n`
	const ending = `\n\d+ jobs; .*\n\n`
	row := func(id, state string) string {
		return fmt.Sprintf(`%s +bob +\d+/\d+ \d\d:\d\d +0\+00:\d\d:\d\d %s +0 +\d+\.\d +nap.sh a b\n`, id, state)
	}
	matches(heading+ending, "hep_q", "-u")
	matches(`GROUP .*\ncms +short +veryshort +30m\ncms +mid +short +3d\ncms +default +short +unlimited\n(cms +long +long +unlimited\n)?`, "hep_clus", "-g", "cms", "--walltime")

	u.write("nap.sh", "exec sleep 600\n")
	id := u.queue("hep_sub", "nap.sh", "-n", "2", "-argu", "a", "b")
	first, second := id+".0", id+".1"
	u.awaitState(id, toolkit.Running)
	u.hold(second, "too\tgreedy")
	matches(heading+row(first, "R")+row(second, "H")+ending, "hep_q", "-u", "bob")
	matches(heading+row(first, "R")+row(second, "H")+ending, "hep_q", "-i", first, second)
	matches(heading+row(first, "R")+ending, "hep_q", "-u", "-run")
	matches(heading+row(first, "R")+ending, "hep_q", "-stat", "R", "-i", id)
	matches(`JOBID .* HOLD_REASON\n`+second+` +bob .* too greedy.*\n`+ending, "hep_q", "-u", "-hold")
	matches(`JOBID .* HOLD_REASON\n`+second+` .*\n`+ending, "hep_q", "-i", id, "-hold")

	u.run("hep_edit", "-m", "3000", "-a")
	u.run("hep_edit", "-m", "8000", second)
	u.has(id, "[[3000] [8000]]", "RequestMemory")
	u.run("hep_release", second)
	u.awaitState(second, toolkit.Running)
	u.hold(id, "pause")
	matches(`2 job\(s\) of bob released\n`, "hep_release", "-a")
	matches(`0 job\(s\) of bob released\n`, "hep_release", "-a")

	// A job that has run can be replaced too.
	u.awaitState(id, toolkit.Running)
	u.hold(second, "too long")
	matches(`Job `+second+` replaced by \d+.0\n`, "hep_edit", "-wt", "short", second)
	u.run("hep_release", "-a")
	u.await("the copy to run", func() error {
		if jobs := u.jobs("--state", "running"); len(jobs) != 2 || jobs[1].LimitSeconds != 1800 || jobs[1].MemoryMB != 8000 {
			return fmt.Errorf("running: %+v", jobs)
		}
		return nil
	})

	matches(`Job \d+.0 replaced by \d+.0\n`, "hep_edit", "-wt", "default", u.submit("-w", "5m", "--set", "hold = true", "true"))
	if held := u.jobs("--state", "held"); len(held) != 1 || !held[0].Undeclared {
		u.t.Errorf("the default class gave %+v", held)
	}

	others := toolkitLogin(u.site, "jo", "queue").submit("--set", "hold = true", "true")
	u.run("hep_rm", first)
	u.run("hep_rm", "-a")
	u.await("bob's jobs to go", func() error {
		if out := u.run("hep_q", "-u"); strings.Count(out, "\n") != 4 {
			return fmt.Errorf("hep_q prints %s", out)
		}
		return nil
	})
	u.has(others, "[[5]]", "JobStatus")
}
