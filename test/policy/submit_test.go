package policy

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"groupshare/internal/format/when"
	"groupshare/internal/lab"
	"groupshare/toolkit"
)

const submitConfig = `
[jobs]
default_tier = "short"
preemptible_accounting_groups = ["nice-user"]
preemptible_attributes = ["BackfillJob", "Spare"]
[[jobs.rules]]
accounts = ["pilot"]
group = "bes"
preemptible = true
` + groups + `
default_tier = "veryshort"
limits = { veryshort = "1h" }
[groups.cms]
members = ["eve"]
default_preemptible = true
[groups.argo]
members = ["alice", "olga"]
retired = true
`

const enforcing = "[site]\nenforce = true\n"

type submission struct {
	user string
	// lines are separated by "; ".
	lines string
	// want is each job's group, tier, limit and AccountingGroup, separated by "; ", or "refused: " and the reason.
	want string
}

const unchanged = "undefined undefined undefined "

// trySubmissions returns how many of the cases the toolkit could foresee.
func (s *site) trySubmissions(t *testing.T, cases map[string]submission) (checked int) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s, lines := s.in(t), strings.Split(c.lines, "; ")
			if strings.Contains(c.lines, "accounting_group =") || strings.Contains(c.lines, "nice_user") {
				// condor_submit would take the name of the lab's one Unix account.
				lines = append([]string{"accounting_group_user = " + c.user}, lines...)
			}
			if foreseen := s.foresee(c.user, lines); foreseen != "" {
				checked++
				for want := range strings.SplitSeq(c.want, "; ") {
					if !strings.HasPrefix(want, foreseen) {
						t.Errorf("the toolkit expects %q, not %q", foreseen, want)
					}
				}
			}
			if reason, refused := strings.CutPrefix(c.want, "refused: "); refused {
				s.refuse(c.user, lines, reason)
				return
			}
			s.awaitJobs(s.submit(c.user, lines...), strings.Split(c.want, "; "), "GsGroup", "GsTier", "GsWalltime", "AccountingGroup")
		})
	}
	return checked
}

// foresee returns how the toolkit expects a submission's line to begin, or nothing if it leaves that to the schedd.
func (s *site) foresee(user string, lines []string) string {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "job.sub")
	must(s.t, os.WriteFile(file, []byte(description(lines)), 0o644))
	prepared, err := toolkit.New(toolkit.Options{AgentDir: agentDir(s.Hosts[1]), User: user, Warnings: io.Discard, Now: time.Now}).Prepare(toolkit.Request{Command: []string{file}})
	if err != nil {
		return "refused: "
	}
	said := regexp.MustCompile(`Group (\w+), tier (\w+), (?:no limit|limit (\w+))\.`).FindStringSubmatch(strings.Join(prepared.Summary, " "))
	if said == nil {
		return ""
	}
	limit, err := when.ParseDuration(cmp.Or(said[3], "0"))
	must(s.t, err)
	return fmt.Sprintf("%s %s %.0f ", said[1], said[2], limit.Seconds())
}

func TestSubmitting(t *testing.T) {
	t.Parallel()
	// A strict DAGMan will not keep its log under /tmp.
	s := startSite(t, submitConfig, lab.Spec{Config: map[lab.Role]string{lab.Access: "DAGMAN_USE_STRICT = 0\nDAGMAN_USER_LOG_SCAN_INTERVAL = 1"}})
	const notJuno = "refused: alice is not a member of juno. The groups of alice are: bes."
	const besTiers = "The tiers of bes are: veryshort (3h), short (3d), long (no limit)."

	always := map[string]submission{
		"defaults":                  {"alice", "", "bes short 259200 undefined"},
		"a group's own defaults":    {"bob", "", "juno veryshort 3600 undefined"},
		"the first of two groups":   {"carol", "", "bes short 259200 undefined"},
		"submit commands":           {"carol", "GsGroup = JUNO; GsTier = Long", "juno long 0 undefined"},
		"attributes":                {"carol", `+GsGroup = "juno"; +GsTier = "short"`, "juno short 259200 undefined"},
		"accounting_group":          {"carol", "accounting_group = juno", "juno veryshort 3600 juno.carol"},
		"a dotted subgroup":         {"carol", "accounting_group = juno.prod.mc", "juno veryshort 3600 juno.prod.mc.carol"},
		"the site's name for it":    {"alice", "accounting_group = group_physics.bes.sim", "bes short 259200 group_physics.bes.sim.alice"},
		"AccountingGroup":           {"carol", `+AccountingGroup = "juno.carol"`, "juno veryshort 3600 juno.carol"},
		"AcctGroup alone":           {"carol", `+AcctGroup = "juno"`, "juno veryshort 3600 undefined"},
		"accounting_group_user":     {"alice", "accounting_group_user = a.li", "bes short 259200 a.li"},
		"nice_user":                 {"alice", "nice_user = true", "bes short 259200 nice-user.alice"},
		"a former name":             {"alice", "GsGroup = bes3", "bes short 259200 undefined"},
		"a tier in AccountingGroup": {"alice", `+AccountingGroup = "veryshort.bes.alice"`, "bes short 259200 veryshort.bes.alice"},
		"jobs that differ":          {"carol", "GsGroup = $(g); queue g in (bes, juno)", "bes short 259200 undefined; juno veryshort 3600 undefined"},
		"a factory's jobs that differ": {"carol", "accounting_group = $(g); max_materialize = 2; queue g in (bes, juno)",
			"bes short 259200 bes.carol; juno veryshort 3600 juno.carol"},
		"a factory's tiers that differ": {"alice", "GsTier = $(t); max_materialize = 2; queue t in (short, veryshort)",
			"bes short 259200 undefined; bes veryshort 10800 undefined"},
		"scheduler universe": {"dan", "universe = scheduler; hold = true", unchanged + "undefined"},

		"a duration":                    {"alice", "GsWalltime = 5400", "bes veryshort 5400 undefined"},
		"a duration at a tier's limit":  {"alice", "GsWalltime = 10800", "bes veryshort 10800 undefined"},
		"a duration a second over":      {"alice", "GsWalltime = 10801", "bes short 10801 undefined"},
		"a duration by a group's limit": {"bob", "+GsWalltime = 1.5 * 3600", "juno short 5400 undefined"},
		"a duration beyond the limits":  {"alice", "GsWalltime = 400000", "bes long 400000 undefined"},
		"a duration within a tier":      {"alice", "GsWalltime = 60; GsTier = short", "bes short 60 undefined"},
		"a duration beyond its tier":    {"alice", "GsWalltime = 20000; GsTier = veryshort", "refused: 20000 seconds is more than tier veryshort allows. " + besTiers},
		"no duration is not no limit":   {"alice", "GsWalltime = 0", "bes short 259200 undefined"},
		"a negative duration":           {"alice", "+GsWalltime = -5", "refused: GsWalltime must be a number of seconds"},
		"a duration in words":           {"alice", `+GsWalltime = "90m"`, "bes veryshort 5400 undefined"},
		"a span":                        {"alice", "GsWalltime = 2h", "bes veryshort 7200 undefined"},
		"a span in parts":               {"alice", "GsWalltime = 1 Day 1.1h 010m", "bes short 90960 undefined"},
		"a sum":                         {"alice", "h = 2; GsWalltime = $(h) * 3600", "bes veryshort 7200 undefined"},
		"zeros before a duration":       {"alice", "GsWalltime = 0100", "bes veryshort 100 undefined"},
		"less than a second":            {"alice", "GsWalltime = 0.4", "refused: GsWalltime must be a number of seconds"},
		"an unknown unit":               {"alice", "GsWalltime = 2 moons", "refused: GsWalltime must be a number of seconds"},
		"a clock's form":                {"alice", "GsWalltime = 02:00:00", "refused: GsWalltime must be a number of seconds"},
		"a word":                        {"alice", "GsWalltime = short", "refused: GsWalltime must be a number of seconds"},
		"a duration with odd text":      {"alice", `+GsWalltime = "1h\") $(DOLLAR)(c)"`, "refused: GsWalltime must be a number of seconds"},
		"an unknown tier":               {"alice", "GsTier = medium", `refused: there is no tier "medium". ` + besTiers},
		"a tier with odd text":          {"alice", `+GsTier = "a\"b $(DOLLAR)(c)"`, `refused: there is no tier "a\"b $(c)"`},
		"no limit and no reserved node": {"eve", "GsTier = long", "refused: only on nodes reserved for the job's own group, and cms has none. The tiers of cms are: veryshort (3h), short (3d)."},

		"allowed_job_duration":            {"alice", "allowed_job_duration = 864000", "bes long 864000 undefined"},
		"MaxRuntime":                      {"alice", "+MaxRuntime = 864000", "bes long 864000 undefined"},
		"BatchRuntime":                    {"alice", "+BatchRuntime = 600", "bes veryshort 600 undefined"},
		"run times that differ":           {"alice", "+MaxRuntime = $(t); queue t in (600, 0, 20000)", "bes veryshort 600 undefined; bes short 259200 undefined; bes short 20000 undefined"},
		"a factory's that differ":         {"alice", "+MaxRuntime = $(t); max_materialize = 2; queue t in (600, 20000)", "bes veryshort 600 undefined; bes short 20000 undefined"},
		"a run time beyond its tier":      {"alice", "+MaxRuntime = 864000; GsTier = short", "refused: 864000 seconds is more than tier short allows."},
		"a run time that no node allows":  {"eve", "allowed_job_duration = 864000", "refused: only on nodes reserved for the job's own group, and cms has none."},
		"a run time that is none":         {"alice", `+MaxRuntime = "soon"`, "refused: MaxRuntime must be a number of seconds"},
		"our duration before a run time":  {"alice", "+MaxRuntime = 864000; GsWalltime = 5m", "bes veryshort 300 undefined"},
		"a run time set aside":            {"alice", "+MaxRuntime = 864000; GsWalltime = 0", "bes short 259200 undefined"},
		"a short time to execute":         {"alice", "allowed_execute_duration = 600", "bes short 259200 undefined"},
		"a longer one than the default's": {"bob", "allowed_execute_duration = 7200", "juno short 259200 undefined"},
		"a longer one than its tier's":    {"bob", "allowed_execute_duration = 7200; GsTier = veryshort", "refused: 7200 seconds is more than tier veryshort allows."},
		"a limit for the local universe":  {"alice", "universe = local; GsWalltime = 5m", "refused: a local universe job runs on no node"},

		"false submit command":       {"alice", "GsGroup = juno", notJuno},
		"false attribute":            {"alice", `+GsGroup = "juno"`, notJuno},
		"false expression":           {"alice", `+GsGroup = strcat("ju", "no")`, notJuno},
		"false accounting_group":     {"alice", "accounting_group = juno", notJuno},
		"false subgroup":             {"alice", "accounting_group = JUNO.prod", notJuno},
		"false AccountingGroup":      {"alice", `+AccountingGroup = "short.juno.alice"`, notJuno},
		"false beside a true one":    {"alice", "GsGroup = bes; accounting_group = juno", "refused: alice is not a member of juno, whose accounting group the job names. The groups of alice are: bes."},
		"false in a later job":       {"alice", "GsGroup = $(g); queue g in (bes, bes, juno)", notJuno},
		"false in a factory":         {"alice", "GsGroup = juno; max_materialize = 1; queue 3", notJuno},
		"false and not enrolled":     {"dan", "GsGroup = bes", "refused: dan is not a member of bes. dan is in no group"},
		"whichever owns the node":    {"alice", "+GsGroup = TARGET.GsOwner", "refused: there is no group TARGET.GsOwner. The groups of alice are: bes."},
		"an unknown group":           {"carol", "GsGroup = jnuo", `refused: there is no group "jnuo". The groups of carol are: bes, juno.`},
		"a list of groups":           {"carol", "GsGroup = bes,juno", "refused: there is no group"},
		"a retired group":            {"alice", "GsGroup = argo", "refused: argo is retired. The groups of alice are: bes."},
		"a retired accounting group": {"olga", "accounting_group = argo", "refused: argo is retired."},
	}
	t.Run("roll-out", func(t *testing.T) {
		if checked := s.trySubmissions(t, always); checked < len(always)/2 {
			t.Errorf("the toolkit foresaw only %d of %d cases", checked, len(always))
		}
		s.trySubmissions(t, map[string]submission{
			"a user in no group":       {"dan", "", unchanged + "undefined"},
			"a tier but no group":      {"dan", "GsTier = veryshort", "refused: only a group's jobs have a GsTier or GsWalltime, or are preemptible. dan is in no group"},
			"a duration but no group":  {"dan", "GsWalltime = 300", "refused: only a group's jobs have a GsTier or GsWalltime, or are preemptible. dan is in no group"},
			"a mark but no group":      {"dan", "GsPreemptible = true", "refused: or are preemptible. dan is in no group"},
			"a run time but no group":  {"dan", "+MaxRuntime = 300; GsWalltime = 0", unchanged + "undefined"},
			"a duration beside a tag":  {"alice", "accounting_group = survey.prod; GsWalltime = 300", "bes veryshort 300 survey.prod.alice"},
			"a tier beside a tag":      {"alice", "accounting_group = survey.prod; GsTier = veryshort", "bes veryshort 10800 survey.prod.alice"},
			"a run time beside a tag":  {"alice", "accounting_group = survey.prod; +MaxRuntime = 300", unchanged + "survey.prod.alice"},
			"a group not yet enrolled": {"alice", "accounting_group = atlas", unchanged + "atlas.alice"},
		})
	})
	t.Run("preemptible", func(t *testing.T) { testMarks(s.in(t)) })
	t.Run("a DAG's nodes", func(t *testing.T) { testDAG(s.in(t)) })
	t.Run("edits", func(t *testing.T) { testEdits(s.in(t)) })

	s.publish(strings.Replace(submitConfig, `default_tier = "short"`, "", 1))
	t.Run("no default tier", func(t *testing.T) { testUndeclared(s.in(t)) })

	s.publish(enforcing + submitConfig)
	t.Run("enforcing", func(t *testing.T) {
		s.trySubmissions(t, always)
		s.trySubmissions(t, map[string]submission{
			"a user in no group":          {"dan", "", "refused: dan is in no group"},
			"an unknown accounting group": {"alice", "accounting_group = atlas", "refused: the accounting group atlas belongs to no group. The groups of alice are: bes."},
			"the same beside a group":     {"alice", "accounting_group = atlas; GsGroup = bes", "bes short 259200 atlas.alice"},
		})
	})

	s.publish(enforcing + submitConfig + "[groups.lhcb]\nmembers = [\"dan\"]")
	s.trySubmissions(t, map[string]submission{"a new group": {"dan", "", "lhcb short 259200 undefined"}})

	s.publish(enforcing + submitConfig + "[groups.lhcb]\nmembers = [\"dan\"]\n[groups.alpha]\nmembers = [\"dan\", \"bob@lab\"]")
	s.trySubmissions(t, map[string]submission{
		"a second group":          {"dan", "", "lhcb short 259200 undefined"},
		"the same, with a domain": {"bob", "", "juno veryshort 3600 undefined"},
		"the second, by name":     {"dan", "GsGroup = alpha", "alpha short 259200 undefined"},
	})
}

func testUndeclared(s *site) {
	s.trySubmissions(s.t.(*testing.T), map[string]submission{
		"the toolkit knows it": {"alice", "", "bes short 0 undefined"},
	})
	for _, c := range []submission{
		{"alice", "+MaxRuntime = $(t); queue t in (0, 600, 0)", "short 0 true; veryshort 600 false; short 0 true"},
		{"alice", "GsTier = $(t); queue t in (short, long)", "short 259200 false; long 0 false"},
		{"alice", `+GsTier = $(t); queue t in (undefined, "short")`, "short 0 true; short 259200 false"},
		{"alice", "+MaxRuntime = $(t); max_materialize = 2; queue t in (0, 600)", "short 0 true; veryshort 600 false"},
		{"eve", "allowed_execute_duration = 864000", "short 0 true"},
		{"bob", "", "veryshort 3600 false"},
		// As a router hands on an undeclared job. The mark lifts no limit that a group has set.
		{"alice", "+GsUndeclared = true; GsTier = short; GsWalltime = 0", "short 0 true"},
		{"bob", "+GsUndeclared = true; GsTier = short; GsWalltime = 0", "veryshort 3600 false"},
	} {
		s.awaitJobs(s.submit(c.user, strings.Split(c.lines, "; ")...), strings.Split(c.want, "; "), "GsTier", "GsWalltime", "GsUndeclared")
	}
}

func testMarks(s *site) {
	for _, c := range []submission{
		{"alice", "", "false"},
		{"alice", "GsPreemptible = True", "true"},
		{"alice", "+GsPreemptible = $(mark); queue mark in (true, undefined, false)", "true; false; false"},
		{"alice", "+GsPreemptible = $(mark); max_materialize = 2; queue mark in (true, false)", "true; false"},
		{"alice", "+GsPreemptible = time() > 0", "true"},
		{"alice", "nice_user = true", "true"},
		{"alice", "+BackfillJob = $(fills); queue fills in (true, false)", "true; false"},
		{"alice", "+Spare = true; GsPreemptible = false", "false"},
		{"eve", "", "true"},
		{"eve", "GsPreemptible = false", "false"},
		{"pilot", "", "true"},
		{"dan", "nice_user = true; +GsUndeclared = true; GsPreemptible = false", "undefined"},
	} {
		job := s.submit(c.user, strings.Split(c.lines, "; ")...)
		s.awaitJobs(job, strings.Split(c.want, "; "), "unparse(GsPreemptible)")
		equal(s.t, 0, len(s.jobs(job+" && GsUndeclared", "ProcId")))
	}
	s.refuse("alice", []string{`+GsPreemptible = "yes"`}, "GsPreemptible must be true or false")
}

func testDAG(s *site) {
	for name, text := range map[string]string{
		"node.sub":  "executable = /bin/true\nhold = true\nqueue",
		"timed.sub": "executable = /bin/true\nhold = true\nGsWalltime = 5h\nqueue",
		"bes.sub":   "executable = /bin/true\nhold = true\nGsGroup = bes\nGsPreemptible = false\nqueue",
		"inner.dag": "JOB inner node.sub",
		"outer.dag": "JOB plain node.sub\nJOB timed timed.sub\nJOB bes bes.sub\nSUBDAG EXTERNAL sub inner.dag",
	} {
		must(s.t, s.WriteFile(filepath.Join(s.Work, name), text+"\n", 0o644))
	}
	_, err := s.Run(s.t.Context(), "carol", "condor_submit_dag", "-append", "GsGroup = juno", "-append", "GsTier = long", "-append", "GsPreemptible = true", "outer.dag")
	must(s.t, err)
	s.awaitJobs("DAGNodeName =!= undefined && JobUniverse == 5",
		[]string{"plain juno long 0 true", "timed juno short 18000 true", "bes bes long 0 false", "inner juno long 0 true"},
		"DAGNodeName", "GsGroup", "GsTier", "GsWalltime", "GsPreemptible")
}

func testEdits(s *site) {
	ctx := s.t.Context()
	// An expression that would turn false later is frozen at its present value.
	job := s.submit("alice", `+Wish = "bes"`, "+GsGroup = Wish")
	_, err := s.Run(ctx, "alice", "condor_qedit", "-constraint", job, "Wish", `"juno"`)
	must(s.t, err)
	for user, job := range map[string]string{"alice": job, "dan": s.submit("dan")} {
		const all = `strcat(GsGroup ?: "", GsTier ?: "", GsWalltime ?: "", GsAtLimit ?: "", GsPreemptible ?: "", GsUndeclared ?: "", AccountingGroup ?: "")`
		before := s.jobs(job, all)
		for name, value := range map[string]string{
			"GsGroup": `"juno"`, "GsTier": `"long"`, "GsWalltime": "0", "GsAtLimit": `"warn"`, "AccountingGroup": `"juno.x"`,
			"GsPreemptible": "true", "GsUndeclared": "true",
		} {
			if _, err := s.Run(ctx, user, "condor_qedit", strings.TrimPrefix(job, "ClusterId == "), name, value); err == nil {
				s.t.Errorf("%s edited %s", user, name)
			}
		}
		equal(s.t, before, s.jobs(job, all))
	}
	equal(s.t, []string{"bes"}, s.jobs(job, "GsGroup"))

	local := s.submit("alice", "universe = local", "hold = true", "GsGroup = juno")
	if _, err := s.Run(ctx, "alice", "condor_qedit", strings.TrimPrefix(local, "ClusterId == "), "JobUniverse", "5"); err == nil {
		s.t.Error("alice gave a slot to a job whose group was never checked")
	}

	// A job that passes for a factory's cluster ad skips the transform, and must not run either.
	s.awaitPlaces(s.submit("alice", "+JobFactoryId = 1"), "held")

	factory := s.submit("alice", "GsGroup = $(g)", "max_materialize = 3", "queue g in (bes, juno, bes)")
	s.awaitJobs(factory, []string{
		"bes idle undefined",
		"undefined held groupshare: alice is not a member of juno. The groups of alice are: bes.",
		"bes idle undefined",
	}, "GsGroup", where, "HoldReason")
}

// BenchmarkSubmitting shows what the transform adds to a submission of 1,000 jobs.
func BenchmarkSubmitting(b *testing.B) {
	for _, with := range []bool{false, true} {
		b.Run(fmt.Sprint("groupshare=", with), func(b *testing.B) {
			var s *site
			if with {
				s = startSite(b, groups, lab.Spec{})
			} else {
				s = barePool(b, lab.Spec{})
			}
			for b.Loop() {
				s.submit("alice", "hold = true", "queue 1000")
			}
		})
	}
}
