package billing

import (
	"cmp"
	"slices"

	"groupshare/internal/htcondor/history"
)

// Sheet prices runs at one set of shares, with no store. A run that comes twice counts once.
type Sheet struct {
	shares Shares
	// jobs leads to the last of each job's items, which are chained. They are kept small, for files of millions.
	jobs   map[history.JobID]*item
	payers map[payer]*payer
	// Repeats counts the runs that came more than once.
	Repeats int
}

type payer struct{ user, group string }

type item struct {
	history.Claim
	*payer
	previous  *item
	units     int32
	gpu, void bool
}

// NewSheet returns an empty sheet.
func NewSheet(shares Shares) *Sheet {
	return &Sheet{shares: shares, jobs: map[history.JobID]*item{}, payers: map[payer]*payer{}}
}

// Add prices a run.
func (s *Sheet) Add(run *history.Run) {
	claim, last := run.Claim(), s.jobs[run.Job]
	if run.Job != (history.JobID{}) && !s.makeRoom(claim, last) {
		return
	}
	who := payer{run.User, run.Group}
	if s.payers[who] == nil {
		s.payers[who] = new(who)
	}
	price := s.shares.Price(run.Size)
	s.jobs[run.Job] = &item{Claim: claim, payer: s.payers[who], previous: last, units: int32(price.Units), gpu: price.Unit == GPU}
}

// makeRoom voids those of a job's items that a claim covers. It returns false if one of them covers the claim.
func (s *Sheet) makeRoom(claim history.Claim, last *item) bool {
	for old := last; old != nil; old = old.previous {
		if !old.void && old.Covers(claim) {
			s.Repeats++
			return false
		}
	}
	for old := last; old != nil; old = old.previous {
		if !old.void && claim.Covers(old.Claim) {
			old.void = true
			s.Repeats++
		}
	}
	return true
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
	for job, it := range s.jobs {
		for ; it != nil; it = it.previous {
			if it.void {
				continue
			}
			key := it.line(by, job)
			at, seen := index[key]
			if !seen {
				at, index[key], lines = len(lines), len(lines), append(lines, key)
			}
			lines[at].add(it)
		}
	}
	slices.SortFunc(lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(a.Job.Schedd, b.Job.Schedd), cmp.Compare(a.Job.Cluster, b.Job.Cluster), cmp.Compare(a.Job.Proc, b.Job.Proc),
			cmp.Compare(a.Job.Queued, b.Job.Queued), cmp.Compare(a.User, b.User), cmp.Compare(a.Group, b.Group))
	})
	return lines
}

func (it *item) line(by string, job history.JobID) Line {
	switch by {
	case "user":
		return Line{User: it.user}
	case "group":
		return Line{Group: it.group}
	}
	return Line{Job: job, User: it.user, Group: it.group}
}

func (l *Line) add(it *item) {
	l.Runs++
	if bill := int64(it.units) * (it.End - it.Start); it.gpu {
		l.GPU += bill
	} else {
		l.CPU += bill
	}
}
