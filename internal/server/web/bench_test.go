package web_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPages fetches each page over HTTP at 10,000 nodes and 200 groups, with a year of statistics.
// The CPU time is that of the whole process: server, client and garbage collector.
func BenchmarkPages(b *testing.B) {
	s := startSite(b, largeModel(), 365, "")
	s.trouble()
	c := s.signedIn(b, s.admin)
	c.header.Set("Authorization", "Bearer "+s.admin) // for the metrics
	for _, path := range append(pagesOf(largeModel()),
		"?span=month", "?span=year", "groups/bes?span=month", "groups/bes?span=year", "nodes?q=minimum", "audit?q=nothing",
		"accounting?by=user", "accounting?by=node", "accounting?by=day", "accounting?from="+time.Now().AddDate(-1, 0, 0).Format(time.DateOnly),
		"accounting.csv", "metrics",
	) {
		b.Run(strings.ReplaceAll("page "+path, "/", " "), func(b *testing.B) {
			size, before := 0, cpuTime(b)
			for b.Loop() {
				size = len(c.get(path).expect(http.StatusOK).html)
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(size)/1000, "kB")
		})
	}
}
