// Package apel writes the message in which APEL, the accounting of EGI and WLCG, takes a month of a site's work, and
// leaves it for APEL's sender.
package apel

import (
	"fmt"
	"strings"
	"time"

	"groupshare/conf"
)

// Record sums up a VO's jobs of one size that ended in a month. APEL replaces an earlier record of the same kind.
type Record struct {
	VO                    string
	NodeCount, Processors int
	Jobs                  int64
	// These are in seconds. The normalised ones are times the HEPscore23 of one core, and none is times the Processors.
	Wall, CPU, NormalisedWall, NormalisedCPU int64
	// These are in Unix seconds.
	EarliestEnd, LatestEnd int64
}

// Message writes the normalised summary message of a month.
func Message(site *conf.Accounting, month time.Time, records []Record) string {
	var text strings.Builder
	field := func(key string, value any) { fmt.Fprintf(&text, "%s: %v\n", key, value) }
	field("APEL-normalised-summary-message", "v0.4")
	for _, r := range records {
		field("Site", site.APELSite)
		field("Month", int(month.Month()))
		field("Year", month.Year())
		field("VO", r.VO)
		if site.APELSubmitHost != "" {
			field("SubmitHost", site.APELSubmitHost)
		}
		field("Infrastructure", site.APELInfrastructure)
		field("NodeCount", r.NodeCount)
		field("Processors", r.Processors)
		field("EarliestEndTime", r.EarliestEnd)
		field("LatestEndTime", r.LatestEnd)
		field("WallDuration", r.Wall)
		field("CpuDuration", r.CPU)
		field("NormalisedWallDuration", fmt.Sprintf("{HEPscore23: %d}", r.NormalisedWall))
		field("NormalisedCpuDuration", fmt.Sprintf("{HEPscore23: %d}", r.NormalisedCPU))
		field("NumberOfJobs", r.Jobs)
		text.WriteString("%%\n")
	}
	return text.String()
}
