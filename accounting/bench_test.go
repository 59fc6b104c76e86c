package accounting

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

// site generates the runs of 1,000 users in 20 groups on 2,000 nodes, at 10 million runs a year.
type site struct {
	random               *rand.Rand
	users, groups, nodes []string
	count                int
}

const (
	runsAYear   = 10_000_000
	firstSubmit = 1767196800 // the start of 2026 in Shanghai
)

func newSite(b *testing.B) (*bench, *site) {
	s := &site{random: rand.New(rand.NewPCG(1, 2))}
	var config strings.Builder
	config.WriteString(siteConfig + "[[scores]]\nnodes = ['wn0*']\nper_core = 14.215\n[[scores]]\nnodes = ['wn1*']\nper_core = 21.7\n")
	for i := range 2000 {
		s.nodes, s.users = append(s.nodes, fmt.Sprintf("wn%04d.farm.example.org", i)), append(s.users, fmt.Sprintf("user%03d", i/2))
		if i%100 == 0 {
			s.groups = append(s.groups, fmt.Sprint("g", i/100))
			fmt.Fprintf(&config, "[groups.g%d]\nnodes = [\"wn%02d*\"]\n", i/100, i/100)
		}
	}
	books := newBench(b)
	books.configure(config.String())
	books.now = at("12-31 23:00").Add(30 * 24 * time.Hour)
	return books, s
}

// next returns runs in the order of their ends, in which their submissions are days out of order.
func (s *site) next(runs []history.Run) []history.Run {
	for i := range runs {
		s.count++
		user, node := s.random.IntN(len(s.users)), s.random.IntN(len(s.nodes))
		end := time.Unix(firstSubmit+int64(s.count)*365*86400/runsAYear, 0)
		start := end.Add(-time.Duration(s.random.ExpFloat64() * float64(4*time.Hour)))
		submit := start.Add(-time.Duration(s.random.ExpFloat64() * float64(3*time.Hour)))
		runs[i] = history.Run{
			Job:  pool.GlobalJobID{Schedd: "schedd1.farm.example.org", Cluster: uint32(s.count / 10), Proc: uint32(s.count % 10), Queued: uint32(submit.Unix())},
			User: s.users[user], Group: s.groups[user/100], Tier: [...]string{"veryshort", "short", "long"}[s.random.IntN(3)],
			Node: s.nodes[node], Owner: s.groups[node/100], NodeSize: pool.Resources{CPUs: 64, MemoryMB: 256000},
			Submit: submit, Start: start, End: end, Limit: 72 * time.Hour, Outcome: history.Completed, Source: history.Epoch,
			Size: pool.Resources{CPUs: 1 + 7*s.random.IntN(2), MemoryMB: 2048 << s.random.IntN(3)},
		}
		runs[i].CPUTime = new(runs[i].Seconds() * int64(runs[i].Size.CPUs) * 8 / 10)
	}
	return runs
}

// fill records runs, and returns a function that reports the speed and the size of the whole file.
func (s *site) fill(b *testing.B, books *bench, count int) func(*testing.B) {
	batch := make([]history.Run, runsAtOnce)
	var took time.Duration
	for range count / len(batch) {
		s.next(batch)
		began := time.Now()
		if receipt := books.record(batch...); receipt.Added != len(batch) {
			b.Fatalf("%+v", receipt)
		}
		took += time.Since(began)
	}
	file, err := os.Stat(books.store.Path())
	must(b, err)
	return func(b *testing.B) {
		b.ReportMetric(float64(count)/took.Seconds(), "runs/s")
		b.ReportMetric(float64(file.Size())/float64(count), "bytes/run")
	}
}

func BenchmarkRecordHalfAMillion(b *testing.B) {
	var reportFilling func(*testing.B)
	for b.Loop() {
		books, s := newSite(b)
		reportFilling = s.fill(b, books, 500_000)
	}
	reportFilling(b)
}

// BenchmarkTenMillion needs minutes and 2 GB of disk.
func BenchmarkTenMillion(b *testing.B) {
	books, s := newSite(b)
	reportFilling := s.fill(b, books, runsAYear)
	// The ragged year is the worst case: two months of it must come from the daily totals.
	for name, q := range map[string]api.LedgerQuery{"year": {From: at("01-01 00:00"), Until: at("12-31 00:00").Add(24 * time.Hour)}, "ragged": {From: at("01-02 00:00"), Until: at("12-31 00:00")}} {
		for _, by := range []string{"group", "user"} {
			b.Run(name+"-by-"+by, func(b *testing.B) {
				for b.Loop() {
					if report, err := books.Report(api.ReportQuery{LedgerQuery: q, By: by}); err != nil || report.Total.Runs < runsAYear*99/100 {
						b.Fatalf("%d runs, %v", report.Total.Runs, err)
					}
				}
				reportFilling(b)
			})
		}
	}
}

// BenchmarkBusyPool has 300,000 jobs running on 10,000 nodes.
func BenchmarkBusyPool(b *testing.B) {
	books, s := newSite(b)
	nodes := make([]pool.Node, 10_000)
	for i, r := range s.next(make([]history.Run, 300_000)) {
		n := &nodes[i%len(nodes)]
		n.Name, n.Advertised.Owner = fmt.Sprint("n", i%len(nodes)), s.groups[i%len(s.groups)]
		n.Runs = append(n.Runs, pool.Run{ID: r.Job.String(), Start: r.Start, Job: pool.Job{User: r.User, Group: r.Group, Size: r.Size}})
	}
	observe := func() { must(b, books.Observe(nodes, books.now)) }
	began := time.Now()
	observe()
	b.Logf("the first snapshot took %v", time.Since(began))
	b.Run("observe", func(b *testing.B) {
		for b.Loop() {
			observe()
		}
	})
	b.Run("report", func(b *testing.B) {
		for b.Loop() {
			if report, err := books.Report(api.ReportQuery{LedgerQuery: year(), By: "group"}); err != nil || report.Total.AccruingCPUHours == 0 {
				b.Fatalf("%+v, %v", report.Total, err)
			}
		}
	})
}
