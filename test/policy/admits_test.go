package policy

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"groupshare/internal/htcondor"
	"groupshare/internal/lab"
	"groupshare/internal/pool"
)

// The generators draw from few values, so that limits and times often meet exactly.
const moment = 1_800_000_000

func anyOf[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func anyTime(r *rand.Rand) int64 {
	if anyOf(r, true, false) {
		return 0
	}
	return moment + anyOf[int64](r, 101, 100, 99, 1, 0, -1, 1000)
}

func seldom[T any](r *rand.Rand, value T) (zero T) { return anyOf(r, zero, zero, zero, value) }

func anySize(r *rand.Rand) pool.Resources {
	return pool.Resources{CPUs: anyOf(r, 1, 1, 2), MemoryMB: anyOf(r, 100, 1999, 2000, 2001), GPUs: seldom(r, 1)}
}

func anyDirective(r *rand.Rand) pool.Directive {
	cores := func() int { return anyOf(r, 0, 0, 0, 1, 2, 3, 4, 6) }
	return pool.Directive{
		Mode:          anyOf(r, pool.Shared, pool.Shared, pool.Shared, pool.Shared, pool.Reserved, pool.Reserved, anyOf(r, pool.Draining, pool.Out, "")),
		Owner:         anyOf(r, "bes", "juno"),
		Formerly:      seldom[pool.Names](r, "tau,bes3"),
		UnlimitedTier: anyOf(r, "long", ""),
		GuestWalltime: anyOf[int64](r, 1000, 1000, 100, 99, 0),
		Guests:        anyOf[pool.Names](r, "", "", "bes", "cms,juno", "bes3"),
		GuestsUntil:   anyTime(r),
		LendUntil:     anyTime(r),
		GuestsNeedGPU: seldom(r, true),
		Barred:        seldom(r, anyOf[pool.Names](r, "bes", "tau,cms")),
		FinishBy:      seldom(r, anyTime(r)),
		RoomFor:       seldom(r, anySize(r)),
		RoomForTier:   seldom(r, anyOf(r, "short", "long")),
		RoomUntil:     anyTime(r),
		Split: pool.Split{
			LentCPUs: cores(), BriefWalltime: seldom(r, anyOf[int64](r, 99, 100)), LongCPUs: cores(), LateCPUs: cores(),
			OpenCPUs: cores(), UnlimitedCPUs: cores(), SparedCPUs: cores(),
		},
		Earmark: pool.Earmark{
			ForOwner: seldom(r, anySize(r).Times(2)), Fit: anyOf(r, pool.Resources{}, anySize(r).Times(2)), Hold: anySize(r).Times(anyOf(r, 1, 2, 3)),
			Behind:    anyOf[pool.Names](r, "", "*", "bes,cms", "short,long", "juno/short,bes/long", "normal:short,low:veryshort", "*,high:long,low:short"),
			HighUsers: anyOf[pool.Names](r, "", "ann", "di,bob"), LowUsers: anyOf[pool.Names](r, "", "bob,cy"),
			Until: anyOf(r, anyTime(r), moment+1),
		},
		Reclaim: pool.Reclaim{
			LongestWalltime: anyOf[int64](r, 1000, 100), LoanPeriod: anyOf[int64](r, 1000, 100, 100, 0),
			Homeless: anyOf[pool.Names](r, "", "cms,juno"), PreemptibleUntil: anyOf(r, anyTime(r), moment+1),
		},
	}
}

func anyJob(r *rand.Rand) pool.Job {
	job := pool.Job{Group: anyOf(r, "bes", "juno", "bes3", "cms", "cms", ""), User: anyOf(r, "ann", "bob", "cy"), Size: anySize(r)}
	if job.Group == "" {
		return job
	}
	job.Tier, job.Undeclared, job.Preemptible = "short", anyOf(r, false, false, true), anyOf(r, false, false, true)
	if !job.Undeclared {
		job.Tier, job.Limit = anyOf(r, "short", "veryshort", "long"), anyOf[time.Duration](r, 100, 1, 0, 1000)*time.Second
	}
	if job.Undeclared || job.Preemptible {
		job.Restarts = anyOf(r, 0, 0, 0, 1, 2, 3, 4, 5, 6)
	}
	return job
}

// match is a job beside a node with one partitionable slot.
type match struct {
	directive pool.Directive
	node      pool.Node
	job       pool.Job
}

func anyMatch(r *rand.Rand) match {
	m := match{directive: anyDirective(r), job: anyJob(r)}
	m.node.Total = pool.Resources{CPUs: 8, MemoryMB: 16000, GPUs: 4}
	m.node.Free = m.node.Total
	for range anyOf(r, 0, 1, 2, 3) {
		run := pool.Run{Job: anyJob(r)}
		m.node.Runs, m.node.Free = append(m.node.Runs, run), m.node.Free.Minus(run.Size)
	}
	return m
}

// jobAttributes gives each name a prefix, so that one ad can hold both sides of a match.
func jobAttributes(prefix string, j pool.Job) string {
	ad := fmt.Sprintf("@Owner = %q\n@RequestCpus = %d\n@RequestMemory = %d\n@JobUniverse = 5\n@NumJobStarts = %d\n", j.User, j.Size.CPUs, j.Size.MemoryMB, j.Restarts)
	if j.Size.GPUs > 0 {
		ad += fmt.Sprintf("@RequestGPUs = %d\n", j.Size.GPUs)
	}
	if j.Group != "" {
		ad += fmt.Sprintf("@GsGroup = %q\n@GsTier = %q\n@GsWalltime = %d\n@GsUndeclared = %t\n@GsPreemptible = %t\n", j.Group, j.Tier, j.Limit/time.Second, j.Undeclared, j.Preemptible)
	}
	if j.Restarts > 0 {
		ad += "@MachineAttrGsOwner0 = \"other\"\n"
	}
	return strings.ReplaceAll(ad, "@", prefix)
}

func sizeAttributes(prefix string, r pool.Resources) string {
	return fmt.Sprintf("%[1]sCpus = %[2]d\n%[1]sMemory = %[3]d\n%[1]sGPUs = %[4]d\n", prefix, r.CPUs, r.MemoryMB, r.GPUs)
}

// slotAd begins an ad of one of the node's slots.
func (m *match) slotAd(size pool.Resources) string {
	return "MyType = \"Machine\"\nTotalGPUs = 4\nTotalCpus = 8\n" + strings.TrimSuffix(htcondor.CronLines(m.directive), "- update:true\n") +
		sizeAttributes("", size) + sizeAttributes("GsAll", m.node.Total) + sizeAttributes("GsFree", m.node.Free)
}

// policyOf returns an attribute of a node's config, with all that it needs but what only a startd can evaluate.
func (s *site) policyOf(name string) string {
	expression, err := s.Host("n1").Run(s.t.Context(), lab.Admin, "condor_config_val", name)
	must(s.t, err)
	expression = strings.NewReplacer("time()", strconv.Itoa(moment), "TARGET.", "Job").Replace(strings.TrimSpace(expression))
	return helper.ReplaceAllStringFunc(expression, func(use string) string {
		names := helper.FindStringSubmatch(use)
		return "(" + s.policyOf(names[1]+names[2]) + ")"
	})
}

var helper = regexp.MustCompile(`eval\(.*?"(Gs\w+)"\)|(?:MY\.|\b)(GsOwnsJob|GsGuestLimit|GsRunsGuest)\b`)

// evaluate has one call of a tool evaluate expressions in many ads.
func (s *site) evaluate(ads []string, expressions ...string) [][]string {
	s.t.Helper()
	var text strings.Builder
	for i, ad := range ads {
		fmt.Fprintf(&text, "Name = \"n%05d\"\nMachine = \"n%05[1]d\"\n%s\n", i, ad)
	}
	must(s.t, s.WriteFile(filepath.Join(s.Work, "ads"), text.String(), 0o644))
	rows, err := s.Query(s.t.Context(), []string{"condor_status", "-ads", "ads"}, expressions...)
	must(s.t, err)
	equal(s.t, len(ads), len(rows))
	return rows
}

// Plan, the replay and `why` rely on Judge to say what the nodes will do.
func TestJudgeAgreesWithHTCondor(t *testing.T) {
	t.Parallel()
	s := newPool(t, lab.Spec{Nodes: []lab.Node{{Name: "n1"}}})
	s.install(groups)
	matches, random := make([]match, 4000), rand.New(rand.NewPCG(1, 2))
	var children, parents []string
	for i := range matches {
		m := &matches[i]
		*m = anyMatch(random)
		for _, run := range m.node.Runs {
			children = append(children, m.slotAd(run.Size)+jobAttributes("", run.Job))
		}
	}

	// As the startd does, list what each dynamic slot counts as in the partitionable one.
	kinds := []string{"GsAsGuestCpus", "GsAsGuestMemory", "GsAsGuestGPUs", "GsAsOpen", "GsAsUnlimited"}
	expressions := make([]string, len(kinds))
	for i, kind := range kinds {
		expressions[i] = s.policyOf(kind)
	}
	counts := s.evaluate(children, expressions...)
	for _, m := range matches {
		ad := m.slotAd(m.node.Free) + "PartitionableSlot = true\nTotalSlotCpus = 8\n" + jobAttributes("Job", m.job)
		for i, kind := range kinds {
			var list []string
			for _, row := range counts[:len(m.node.Runs)] {
				list = append(list, row[i])
			}
			ad += fmt.Sprintf("Child%s = {%s}\n", kind, strings.Join(list, ","))
		}
		parents, counts = append(parents, ad), counts[len(m.node.Runs):]
	}

	seen, now := map[pool.Refusal]int{}, time.Unix(moment, 0)
	for i, row := range s.evaluate(parents, s.policyOf("GsAdmits")) {
		m := &matches[i]
		use := m.directive.UseOf(&m.node, now)
		verdict := m.directive.Judge(&m.job, &use, now)
		seen[verdict]++
		if row[0] != strconv.FormatBool(verdict == pool.Admitted) {
			t.Fatalf("HTCondor says %s, Judge says %d\n%s", row[0], verdict, parents[i])
		}
	}
	for rule := pool.Admitted; rule <= pool.LentCoresTaken; rule++ {
		if seen[rule] < 10 {
			t.Errorf("rule %d had only %d turns", rule, seen[rule])
		}
	}
}
