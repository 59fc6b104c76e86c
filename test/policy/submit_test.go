package policy

import (
	"fmt"
	"strings"
	"testing"

	"groupshare/internal/lab"
)

const submitConfig = groups + `
default_tier = "veryshort"
limits = { veryshort = "1h" }
[groups.cms]
members = ["eve"]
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

func (s *site) trySubmissions(t *testing.T, cases map[string]submission) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s, lines := s.in(t), strings.Split(c.lines, "; ")
			if strings.Contains(c.lines, "accounting_group =") || strings.Contains(c.lines, "nice_user") {
				// condor_submit would take the name of the lab's one Unix account.
				lines = append([]string{"accounting_group_user = " + c.user}, lines...)
			}
			if reason, refused := strings.CutPrefix(c.want, "refused: "); refused {
				s.refuse(c.user, lines, reason)
				return
			}
			s.awaitJobs(s.submit(c.user, lines...), strings.Split(c.want, "; "), "GsGroup", "GsTier", "GsWalltime", "AccountingGroup")
		})
	}
}

func TestSubmitting(t *testing.T) {
	t.Parallel()
	s := startSite(t, submitConfig, lab.Spec{})
	const notJuno = "refused: alice is not a member of juno. The groups of alice are: bes."
	const besTiers = "The tiers of bes are: veryshort (3h), short (3d), long (no limit)."

	always := map[string]submission{
		"defaults":                  {"alice", "", "bes short 259200 short.bes.alice"},
		"a group's own defaults":    {"bob", "", "juno veryshort 3600 veryshort.juno.bob"},
		"the first of two groups":   {"carol", "", "bes short 259200 short.bes.carol"},
		"submit commands":           {"carol", "GsGroup = JUNO; GsTier = Long", "juno long 0 long.juno.carol"},
		"attributes":                {"carol", `+GsGroup = "juno"; +GsTier = "short"`, "juno short 259200 short.juno.carol"},
		"accounting_group":          {"carol", "accounting_group = juno", "juno veryshort 3600 veryshort.juno.carol"},
		"a dotted subgroup":         {"carol", "accounting_group = juno.prod.mc", "juno veryshort 3600 veryshort.juno.prod.mc.carol"},
		"the site's name for it":    {"alice", "accounting_group = group_physics.bes.sim", "bes short 259200 short.group_physics.bes.sim.alice"},
		"AccountingGroup":           {"carol", `+AccountingGroup = "juno.carol"`, "juno veryshort 3600 veryshort.juno.carol"},
		"AcctGroup alone":           {"carol", `+AcctGroup = "juno"`, "juno veryshort 3600 veryshort.juno.carol"},
		"accounting_group_user":     {"alice", "accounting_group_user = a.li", "bes short 259200 short.a.li"},
		"nice_user":                 {"alice", "nice_user = true", "bes short 259200 short.nice-user.alice"},
		"a former name":             {"alice", "GsGroup = bes3", "bes short 259200 short.bes.alice"},
		"a tier in AccountingGroup": {"alice", `+AccountingGroup = "veryshort.bes.alice"`, "bes short 259200 short.bes.alice"},
		"jobs that differ":          {"carol", "GsGroup = $(g); queue g in (bes, juno)", "bes short 259200 short.bes.carol; juno veryshort 3600 veryshort.juno.carol"},
		"a factory's jobs that differ": {"carol", "accounting_group = $(g); max_materialize = 2; queue g in (bes, juno)",
			"bes short 259200 short.bes.carol; juno veryshort 3600 veryshort.juno.carol"},
		"a factory's tiers that differ": {"alice", "GsTier = $(t); max_materialize = 2; queue t in (short, veryshort)",
			"bes short 259200 short.bes.alice; bes veryshort 10800 veryshort.bes.alice"},
		"scheduler universe": {"dan", "universe = scheduler; hold = true", unchanged + "undefined"},

		"a duration":                    {"alice", "GsWalltime = 5400", "bes veryshort 5400 veryshort.bes.alice"},
		"a duration at a tier's limit":  {"alice", "GsWalltime = 10800", "bes veryshort 10800 veryshort.bes.alice"},
		"a duration a second over":      {"alice", "GsWalltime = 10801", "bes short 10801 short.bes.alice"},
		"a duration by a group's limit": {"bob", "+GsWalltime = 1.5 * 3600", "juno short 5400 short.juno.bob"},
		"a duration beyond the limits":  {"alice", "GsWalltime = 400000", "bes long 400000 long.bes.alice"},
		"a duration within a tier":      {"alice", "GsWalltime = 60; GsTier = short", "bes short 60 short.bes.alice"},
		"a duration beyond its tier":    {"alice", "GsWalltime = 20000; GsTier = veryshort", "refused: 20000 seconds is more than tier veryshort allows. " + besTiers},
		"no duration is not no limit":   {"alice", "GsWalltime = 0", "bes short 259200 short.bes.alice"},
		"a negative duration":           {"alice", "+GsWalltime = -5", "refused: GsWalltime must be a number of seconds"},
		"a duration in words":           {"alice", `+GsWalltime = "90m"`, "refused: GsWalltime must be a number of seconds"},
		"an unknown tier":               {"alice", "GsTier = medium", `refused: there is no tier "medium". ` + besTiers},
		"a tier with odd text":          {"alice", `+GsTier = "a\"b $(DOLLAR)(c)"`, `refused: there is no tier "a\"b $(c)"`},
		"no limit and no reserved node": {"eve", "GsTier = long", "refused: only on nodes reserved for the job's own group, and cms has none. The tiers of cms are: veryshort (3h), short (3d)."},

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
		s.trySubmissions(t, always)
		s.trySubmissions(t, map[string]submission{
			"a user in no group":       {"dan", "", unchanged + "undefined"},
			"a tier but no group":      {"dan", "GsTier = veryshort", unchanged + "undefined"},
			"a group not yet enrolled": {"alice", "accounting_group = atlas", unchanged + "atlas.alice"},
		})
	})
	t.Run("edits", func(t *testing.T) { testEdits(s.in(t)) })

	s.publish(enforcing + submitConfig)
	t.Run("enforcing", func(t *testing.T) {
		s.trySubmissions(t, always)
		s.trySubmissions(t, map[string]submission{
			"a user in no group":          {"dan", "", "refused: dan is in no group"},
			"an unknown accounting group": {"alice", "accounting_group = atlas", "refused: the accounting group atlas belongs to no group. The groups of alice are: bes."},
			"the same beside a group":     {"alice", "accounting_group = atlas; GsGroup = bes", "bes short 259200 short.atlas.alice"},
		})
	})

	s.publish(enforcing + submitConfig + "[groups.lhcb]\nmembers = [\"dan\"]")
	s.trySubmissions(t, map[string]submission{"a new group": {"dan", "", "lhcb short 259200 short.lhcb.dan"}})
}

func testEdits(s *site) {
	ctx := s.t.Context()
	// An expression that would turn false later is frozen at its present value.
	job := s.submit("alice", `+Wish = "bes"`, "+GsGroup = Wish")
	_, err := s.Run(ctx, "alice", "condor_qedit", "-constraint", job, "Wish", `"juno"`)
	must(s.t, err)
	for user, job := range map[string]string{"alice": job, "dan": s.submit("dan")} {
		const all = `strcat(GsGroup ?: "", GsTier ?: "", GsWalltime ?: "", GsAtLimit ?: "", AccountingGroup ?: "")`
		before := s.jobs(job, all)
		for name, value := range map[string]string{"GsGroup": `"juno"`, "GsTier": `"long"`, "GsWalltime": "0", "GsAtLimit": `"warn"`, "AccountingGroup": `"veryshort.x"`} {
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
