package web

import (
	"net/http"
	"slices"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
)

// ownDays is how far back a user's page counts.
const ownDays = 30

// ownPage is a user's own.
type ownPage struct {
	*visit
	api.OwnJobs
	Batches []ownBatch
	Groups  []api.Member
	Days    int
	Use     api.ReportRow
}

// ownBatch is a batch of waiting jobs. FirstBy is zero unless its group's own nodes bound the wait.
type ownBatch struct {
	api.OwnWaiting
	Limit   string
	FirstBy time.Time
}

func showOwnPage(v *visit) error {
	if err := v.open("me", "Your jobs"); err != nil {
		return err
	}
	f := &form{visit: v}
	page := ownPage{visit: v, Days: ownDays, OwnJobs: submit(f, api.GetOwnJobs, api.None{}), Groups: submit(f, api.ListMemberships, api.None{})}
	// Whole days are read from their totals.
	from := when.Midnight(v.now, 1-ownDays, v.config.Location())
	for _, row := range submit(f, api.GetReport, api.ReportQuery{By: "user", LedgerQuery: api.LedgerQuery{From: from}}).Rows {
		if row.User == page.User {
			page.Use = row
		}
	}
	starts := map[string][]api.Start{}
	for _, w := range page.Waiting {
		if _, asked := starts[w.Group]; !asked && v.config.Groups[w.Group] != nil {
			starts[w.Group] = submit(f, api.ListStarts, api.TermsGroup{Group: w.Group})
		}
		batch := ownBatch{OwnWaiting: w, Limit: "no limit"}
		if w.LimitSeconds > 0 {
			batch.Limit = "up to " + spanWords(time.Duration(w.LimitSeconds)*time.Second)
		}
		i := slices.IndexFunc(starts[w.Group], func(s api.Start) bool {
			return s.User == page.User && s.Jobs == w.Jobs && s.LimitSeconds == w.LimitSeconds && s.CPUs == w.CPUs && s.MemoryMB == w.MemoryMB && s.GPUs == w.GPUs
		})
		if i >= 0 {
			batch.FirstBy = starts[w.Group][i].By(1)
		}
		page.Batches = append(page.Batches, batch)
	}
	if f.err != nil {
		return f.err
	}
	return v.render(http.StatusOK, "me", page)
}

func leaveGroup(f *form) string {
	left := submit(f, api.LeaveGroup, api.TermsGroup{Group: f.required("group")})
	f.warning = left.Warning
	return "You have left " + left.Group + "."
}
