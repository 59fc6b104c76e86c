package test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"groupshare/internal/lab"
)

// BenchmarkToolkitOverhead times our commands in turn with HTCondor's own, and reports the medians.
// The controller is down, and the site has 200 groups of 25 members.
func BenchmarkToolkitOverhead(b *testing.B) {
	config := toolkitConfig
	for g := range 197 {
		var members []string
		for m := range 25 {
			members = append(members, fmt.Sprintf(`"user%d"`, g*25+m))
		}
		config += fmt.Sprintf("[groups.group%d]\nmembers = [%s]\n", g, strings.Join(members, ","))
	}
	s := startSite(b, lab.SiteSpec{Site: config, Spec: lab.Spec{Nodes: nodesNamed(4, "bes1", "cms1")}})
	s.KillController()
	ann, bob := toolkitLogin(s, "ann", "bench"), toolkitLogin(s, "bob", "bench")
	ann.write("job.sh", toolkitEcho)
	script := []string{"--set", "hold = true", "--tier", "short", "--memory", "1G", "job.sh", "a"}
	ann.write("job.sub", ann.run("groupshare", append([]string{"submit", "--dry-run"}, script...)...))

	for _, jobs := range []int{10, 1000} {
		bob.submit("--count", fmt.Sprint(jobs-len(bob.jobs())), "--set", "hold = true", "job.sh")
		b.Run(fmt.Sprint("q/jobs=", jobs), func(b *testing.B) {
			toolkitRace(b, bob, []string{"groupshare", "q"}, []string{"condor_q", "-nobatch"})
		})
		b.Run(fmt.Sprint("hep_q/jobs=", jobs), func(b *testing.B) {
			toolkitRace(b, bob, []string{"hep_q", "-u"}, []string{"condor_q", "-nobatch"})
		})
	}
	b.Run("submit", func(b *testing.B) {
		toolkitRace(b, ann, append([]string{"groupshare", "submit"}, script...), []string{"condor_submit", "job.sub"})
	})
}

func toolkitRace(b *testing.B, u toolkitUser, ours, theirs []string) {
	var walls, cpus [2][]float64
	for b.Loop() {
		for i, cmd := range []*exec.Cmd{u.UserCommand(b.Context(), u.name, ours[0], ours[1:]...), u.Command(b.Context(), u.name, theirs[0], theirs[1:]...)} {
			cmd.Dir = u.dir
			began := time.Now()
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%v: %v\n%s", cmd.Args, err, out)
			}
			walls[i] = append(walls[i], time.Since(began).Seconds()*1000)
			cpus[i] = append(cpus[i], (cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds()*1000)
		}
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(walls[0]), "ms-ours")
	b.ReportMetric(median(walls[1]), "ms-condor")
	b.ReportMetric(100*(median(walls[0])/median(walls[1])-1), "%-added")
	b.ReportMetric(median(cpus[0])-median(cpus[1]), "cpu-ms-added")
}
