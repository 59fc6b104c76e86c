package policy

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"groupshare/internal/htcondor"
	"groupshare/internal/lab"
	"groupshare/internal/pool"
)

// The generators draw from few values, so that limits and times often meet exactly.
const moment = 1_800_000_000

func anyOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "") }

func anyTime(t *rapid.T) int64 {
	if rapid.Bool().Draw(t, "") {
		return 0
	}
	return moment + anyOf[int64](t, 101, 100, 99, 1, 0, -1, 1000)
}

func anyDirective(t *rapid.T) pool.Directive {
	return pool.Directive{
		Mode:          anyOf(t, pool.Shared, pool.Reserved, pool.Shared, pool.Reserved, pool.Draining, pool.Out, ""),
		Owner:         anyOf(t, "bes", "juno"),
		Formerly:      anyOf[pool.Names](t, "", "bes3", "tau,bes3"),
		UnlimitedTier: anyOf(t, "long", ""),
		GuestWalltime: anyOf[int64](t, 1000, 100, 99, 0),
		Guests:        anyOf[pool.Names](t, "", "bes", "cms,juno", "bes3"),
		GuestsUntil:   anyTime(t),
		LendUntil:     anyTime(t),
		GuestsNeedGPU: anyOf(t, false, false, true),
		Barred:        anyOf[pool.Names](t, "", "", "bes", "juno,cms"),
		FinishBy:      anyTime(t),
		RoomFor:       pool.Resources{CPUs: anyOf(t, 0, 2), MemoryMB: anyOf(t, 0, 2000), GPUs: anyOf(t, 0, 1)},
		RoomForTier:   anyOf(t, "", "short", "long"),
		RoomUntil:     anyTime(t),
	}
}

func anyJob(t *rapid.T) pool.Job {
	size := pool.Resources{CPUs: anyOf(t, 1, 2, 3), MemoryMB: anyOf(t, 1999, 2000), GPUs: anyOf(t, 0, 1)}
	job := pool.Job{Group: anyOf(t, "bes", "juno", "bes3", "cms", ""), Size: size}
	if job.Group != "" {
		job.Tier, job.Limit = anyOf(t, "short", "veryshort", "long"), anyOf[time.Duration](t, 100, 1, 0, 1000)*time.Second
	}
	return job
}

func jobAttributes(j pool.Job) string {
	ad := fmt.Sprintf("JobRequestCpus = %d\nJobRequestMemory = %d\n", j.Size.CPUs, j.Size.MemoryMB)
	if j.Size.GPUs > 0 {
		ad += fmt.Sprintf("JobRequestGPUs = %d\n", j.Size.GPUs)
	}
	if j.Group != "" {
		ad += fmt.Sprintf("JobGsGroup = %q\nJobGsTier = %q\nJobGsWalltime = %d\n", j.Group, j.Tier, j.Limit/time.Second)
	}
	return ad
}

// Plan, the replay and `why` rely on Judge to say what the nodes will do.
func TestJudgeAgreesWithHTCondor(t *testing.T) {
	t.Parallel()
	s := newPool(t, lab.Spec{Nodes: []lab.Node{{Name: "n1"}}})
	s.install(groups)
	admits, err := s.Host("n1").Run(t.Context(), lab.Admin, "condor_config_val", "GsAdmits")
	must(t, err)
	// One ad holds both sides of a match, so that one call of a tool judges them all.
	admits = strings.NewReplacer("time()", strconv.Itoa(moment), "TARGET.", "Job").Replace(strings.TrimSpace(admits))

	const pairs = 6000
	directives, jobs := make([]pool.Directive, pairs), make([]pool.Job, pairs)
	var ads strings.Builder
	for i := range pairs {
		directives[i], jobs[i] = rapid.Custom(anyDirective).Example(i), rapid.Custom(anyJob).Example(pairs+i)
		fmt.Fprintf(&ads, "MyType = \"Machine\"\nName = \"n%05d\"\nMachine = \"n%05[1]d\"\n%s%s\n",
			i, jobAttributes(jobs[i]), strings.TrimSuffix(htcondor.CronLines(directives[i]), "- update:true\n"))
	}
	must(t, s.WriteFile(filepath.Join(s.Work, "pairs"), ads.String(), 0o644))
	rows, err := s.Query(t.Context(), []string{"condor_status", "-ads", "pairs"}, admits)
	must(t, err)
	equal(t, pairs, len(rows))

	seen := map[pool.Refusal]bool{}
	for i, row := range rows {
		verdict := directives[i].Judge(&jobs[i], &pool.Use{}, time.Unix(moment, 0))
		seen[verdict] = true
		if row[0] != strconv.FormatBool(verdict == pool.Admitted) {
			t.Fatalf("HTCondor says %s, Judge says %d\njob %+v\ndirective %+v", row[0], verdict, jobs[i], directives[i])
		}
	}
	// Every rule has had its turn.
	equal(t, int(pool.GuestNeedsGPU)+1, len(seen))
}
