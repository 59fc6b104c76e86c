package test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"groupshare/internal/lab"
)

// stockAccess gives an access point back the defaults of HTCondor that the lab drops for speed.
const stockAccess = `
USE_SHARED_PORT = true
SHARED_PORT_PORT = 0
CONDOR_FSYNC = true
SCHEDD_INTERVAL = 300
PERIODIC_EXPR_INTERVAL = 60
`

// BenchmarkToolkitOverhead times our commands in turn with HTCondor's own, and reports the medians.
// The controller is down, and the site has 200 groups of 25 members.
func BenchmarkToolkitOverhead(b *testing.B) {
	for _, others := range []int{0, 10_000} {
		b.Run(fmt.Sprint("others=", others), func(b *testing.B) { toolkitOverhead(b, others) })
	}
}

// toolkitOverhead measures beside a number of another user's jobs.
func toolkitOverhead(b *testing.B, others int) {
	s := startSite(b, lab.SiteSpec{Site: toolkitConfig + manyGroups(197, 25), Spec: lab.Spec{
		Nodes: nodesNamed(4, "bes1", "cms1"), Config: map[lab.Role]string{lab.Access: stockAccess},
	}})
	s.KillController()
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", s.Bin, "groupshare/test/wrapper").CombinedOutput(); err != nil {
		b.Fatalf("building the wrapper: %v\n%s", err, out)
	}
	ann, bob := toolkitLogin(s, "ann", "bench"), toolkitLogin(s, "bob", "bench")
	ann.write("job.sh", toolkitEcho)
	// Held jobs leave the two cores to the commands.
	held := func(count int) []string {
		return []string{"--count", fmt.Sprint(count), "--set", "hold = true", "job.sh", "a"}
	}
	if others > 0 {
		toolkitLogin(s, "jo", "bench").submit(held(others)...)
	}

	for _, jobs := range []int{1, 100} {
		ours := append([]string{"groupshare", "submit", "--tier", "short", "--memory", "1G"}, held(jobs)...)
		ann.write("job.sub", ann.run(ours[0], slices.Insert(slices.Clone(ours[1:]), 1, "--dry-run")...))
		b.Run(fmt.Sprint("submit/jobs=", jobs), func(b *testing.B) { toolkitRace(b, ann, ours, []string{"condor_submit", "job.sub"}) })
		ann.run("groupshare", "rm", "--all")
		ann.await("the submitted jobs to leave", func() error {
			if left := len(ann.jobs()); left > 0 {
				return fmt.Errorf("%d are left", left)
			}
			return nil
		})
	}
	for _, jobs := range []int{10, 1000} {
		bob.submit(held(jobs - len(bob.jobs()))...)
		theirs := []string{"condor_q", "-nobatch"}
		b.Run(fmt.Sprint("q/jobs=", jobs), func(b *testing.B) { toolkitRace(b, bob, []string{"groupshare", "q"}, theirs) })
		b.Run(fmt.Sprint("hep_q/jobs=", jobs), func(b *testing.B) { toolkitRace(b, bob, []string{"hep_q", "-u"}, theirs) })
	}
}

func manyGroups(groups, size int) string {
	var config strings.Builder
	for g := range groups {
		members := make([]string, size)
		for m := range members {
			members[m] = fmt.Sprintf(`"user%d"`, g*size+m)
		}
		fmt.Fprintf(&config, "[groups.group%d]\nmembers = [%s]\n", g, strings.Join(members, ","))
	}
	return config.String()
}

// toolkitRace also times their command under a wrapper that does nothing, which shows how much of the time is not ours to save.
func toolkitRace(b *testing.B, u toolkitUser, ours, theirs []string) {
	var took [3][]float64
	// Each command finds the schedd still busy with the one before, so their order changes.
	shuffle := rand.New(rand.NewPCG(1, 1))
	for b.Loop() {
		commands := []*exec.Cmd{
			u.Command(b.Context(), u.name, theirs[0], theirs[1:]...),
			u.UserCommand(b.Context(), u.name, ours[0], ours[1:]...),
			u.Command(b.Context(), u.name, filepath.Join(u.Bin, "wrapper"), theirs...),
		}
		for _, i := range shuffle.Perm(len(commands)) {
			cmd := commands[i]
			cmd.Dir = u.dir
			began := time.Now()
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%v: %v\n%s", cmd.Args, err, out)
			}
			took[i] = append(took[i], time.Since(began).Seconds()*1000)
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(took[i]))[len(took[i])/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(0), "ms-condor")
	b.ReportMetric(median(1), "ms-ours")
	b.ReportMetric(100*(median(1)/median(0)-1), "%-added")
	b.ReportMetric(100*(median(2)/median(0)-1), "%-added-by-wrapper")
}
