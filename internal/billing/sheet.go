package billing

import (
	"cmp"
	"slices"

	"groupshare/internal/htcondor/history"
)

// Sheet prices runs at one set of shares, with no store. A run that comes twice counts once.
type Sheet struct {
	shares Shares
	// latest leads, for each job, to the chain of its items.
	latest map[history.JobID]int
	items  []item
	// Repeats counts the runs that came more than once.
	Repeats int
}

type item struct {
	job         history.JobID
	user, group string
	claim       history.Claim
	units       int
	gpu, void   bool
	// previous is one more than the index of the job's item before, or zero.
	previous int
}

// NewSheet returns an empty sheet.
func NewSheet(shares Shares) *Sheet { return &Sheet{shares: shares, latest: map[history.JobID]int{}} }

// Add prices a run.
func (s *Sheet) Add(run *history.Run) {
	price := s.shares.Price(run.Size)
	next := item{job: run.Job, user: run.User, group: run.Group, claim: run.Claim(), units: price.Units, gpu: price.Unit == GPU}
	if run.Job != (history.JobID{}) {
		next.previous = s.latest[run.Job]
	}
	for i := next.previous; i > 0; i = s.items[i-1].previous {
		if old := &s.items[i-1]; !old.void && old.claim.Covers(next.claim) {
			s.Repeats++
			return
		}
	}
	for i := next.previous; i > 0; i = s.items[i-1].previous {
		if old := &s.items[i-1]; !old.void && next.claim.Covers(old.claim) {
			old.void = true
			s.Repeats++
		}
	}
	s.items = append(s.items, next)
	s.latest[run.Job] = len(s.items)
}

// Line is the bill of a job, a user or a group. The fields that it is not by are empty.
type Line struct {
	Job         history.JobID
	User, Group string
	Runs        int
	// CPU and GPU are billed seconds.
	CPU, GPU int64
}

// Lines adds up the bills by "job", "user" or "group", in order.
func (s *Sheet) Lines(by string) []Line {
	var lines []Line
	index := map[Line]int{}
	for i := range s.items {
		it := &s.items[i]
		if it.void {
			continue
		}
		key := Line{Job: it.job, User: it.user, Group: it.group}
		switch by {
		case "user":
			key = Line{User: it.user}
		case "group":
			key = Line{Group: it.group}
		}
		at, seen := index[key]
		if !seen {
			at, index[key], lines = len(lines), len(lines), append(lines, key)
		}
		lines[at].Runs++
		if bill := int64(it.units) * (it.claim.End - it.claim.Start); it.gpu {
			lines[at].GPU += bill
		} else {
			lines[at].CPU += bill
		}
	}
	slices.SortFunc(lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(a.Job.Schedd, b.Job.Schedd), cmp.Compare(a.Job.Cluster, b.Job.Cluster), cmp.Compare(a.Job.Proc, b.Job.Proc),
			cmp.Compare(a.Job.Queued, b.Job.Queued), cmp.Compare(a.User, b.User), cmp.Compare(a.Group, b.Group))
	})
	return lines
}
