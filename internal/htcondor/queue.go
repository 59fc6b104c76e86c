package htcondor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"groupshare/internal/pool"
)

// Status is a job's JobStatus.
type Status int

// The values of JobStatus.
const (
	Idle Status = iota + 1
	Running
	Removed
	Completed
	Held
	TransferringOutput
	Suspended
)

// Job is a job in a queue.
type Job struct {
	pool.Job
	ID JobID
	// RunID is the GlobalJobId of a job that is running.
	RunID  string
	Status Status
	// Since is when the job got its status.
	Submitted, Since time.Time
	// RunTime sums all its runs, the present one too.
	RunTime  time.Duration
	Priority int
	// ImageKB is the memory that it was last seen to use.
	ImageKB            int
	Node               string
	Command, Arguments string
	HoldReason         string
}

// Selection picks jobs. A zero field picks all.
type Selection struct {
	IDs      []JobID
	Owner    string
	Groups   []string
	Statuses []Status
}

// constraint may pick more than the IDs, of which there can be more than a command line holds.
func (s Selection) constraint() string {
	var clauses []string
	if len(s.IDs) == 1 {
		clauses = append(clauses, s.IDs[0].constraint())
	} else if len(s.IDs) > 1 {
		first, last := slices.MinFunc(s.IDs, JobID.Compare), slices.MaxFunc(s.IDs, JobID.Compare)
		clauses = append(clauses, fmt.Sprintf("ClusterId >= %d && ClusterId <= %d", first.Cluster, last.Cluster))
	}
	if s.Owner != "" {
		clauses = append(clauses, "Owner =?= "+Quote(s.Owner))
	}
	if len(s.Groups) > 0 {
		list := make([]string, len(s.Groups))
		for i, group := range s.Groups {
			list[i] = Quote(group)
		}
		clauses = append(clauses, member("GsGroup", list))
	}
	if len(s.Statuses) > 0 {
		list := make([]string, len(s.Statuses))
		for i, status := range s.Statuses {
			list[i] = strconv.Itoa(int(status))
		}
		clauses = append(clauses, member("JobStatus", list))
	}
	return cmp.Or(strings.Join(clauses, " && "), "true")
}

// picker narrows what the constraint picks down to the IDs.
func (s Selection) picker() func(JobID) bool {
	named := make(map[JobID]bool, len(s.IDs))
	for _, id := range s.IDs {
		named[id] = true
	}
	return func(id JobID) bool { return len(named) == 0 || named[id] || named[JobID{id.Cluster, WholeCluster}] }
}

// Jobs lists jobs in the order of their IDs.
func (t *Tools) Jobs(ctx context.Context, schedd Schedd, s Selection) ([]*Job, error) {
	picks, now := s.picker(), t.now()
	var jobs []*Job
	err := t.query(ctx, queue(schedd, "-constraint", s.constraint()), queuedColumns(), func(r *row) {
		if job := r.queued(now); picks(job.ID) {
			jobs = append(jobs, job)
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(jobs, func(a, b *Job) int { return a.ID.Compare(b.ID) })
	return jobs, nil
}

// queuedColumns are plain attributes, since condor_q takes several times as long over an expression.
func queuedColumns() []column {
	return slices.Concat(columns("ClusterId", "ProcId"), jobColumns(), columns(
		"JobStatus", "QDate", "EnteredCurrentStatus", "JobPrio", "ResidentSetSize", "ImageSize", "Cmd", "Arguments", "Args",
		"RemoteWallClockTime", "CurrentHosts", "GlobalJobId", "ShadowBday", "HoldReason", "RemoteHost"))
}

// queued reads queuedColumns.
func (r *row) queued(now time.Time) *Job {
	j := &Job{
		ID: JobID{r.int(), r.int()}, Job: r.job(),
		Status: Status(r.int()), Submitted: r.time(), Since: r.time(), Priority: r.signed(),
		ImageKB: cmp.Or(r.int(), r.int()), Command: r.name(), Arguments: cmp.Or(r.text(), r.text()), RunTime: r.duration(),
	}
	if hosts, id := r.int(), r.text(); hosts > 0 {
		j.RunID = id
	}
	if began := r.time(); !began.IsZero() && j.OnNode() {
		j.RunTime += max(now.Sub(began).Truncate(time.Second), 0)
	}
	if reason := r.name(); j.Status == Held {
		j.HoldReason = reason
	}
	slot := r.name()
	j.Node = strings.ToLower(slot[strings.LastIndexByte(slot, '@')+1:])
	j.showScript()
	return j
}

// Growing lists, in order, the clusters among a selection whose later jobs the schedd has yet to make.
func (t *Tools) Growing(ctx context.Context, schedd Schedd, s Selection) ([]int, error) {
	growing := map[int]bool{}
	constraint := s.constraint() + " && JobMaterializeNextProcId < TotalSubmitProcs"
	picks := s.picker()
	err := t.query(ctx, queue(schedd, "-constraint", constraint), columns("ClusterId"), func(r *row) {
		if cluster := r.int(); picks(JobID{cluster, WholeCluster}) {
			growing[cluster] = true
		}
	})
	return slices.Sorted(maps.Keys(growing)), err
}

// Leaving lists the jobs among a selection that are held or idle, and whose last run has yet to end.
func (t *Tools) Leaving(ctx context.Context, schedd Schedd, s Selection) ([]JobID, error) {
	s.Statuses = []Status{Idle, Held}
	picks := s.picker()
	var ids []JobID
	err := t.query(ctx, queue(schedd, "-constraint", s.constraint()+" && CurrentHosts > 0 && ShadowBday > 0"), columns("ClusterId", "ProcId"), func(r *row) {
		if id := (JobID{r.int(), r.int()}); picks(id) {
			ids = append(ids, id)
		}
	})
	slices.SortFunc(ids, JobID.Compare)
	return ids, err
}

// OnNode reports whether the job has a slot now.
func (j *Job) OnNode() bool {
	return j.Status == Running || j.Status == TransferringOutput || j.Status == Suspended
}

// Action is a tool that changes jobs' status.
type Action string

// The actions.
const (
	Remove  Action = "condor_rm"
	Release Action = "condor_release"
)

// Act acts on the jobs with these IDs. It returns what HTCondor says of those that it changed, also when others failed.
func (t *Tools) Act(ctx context.Context, schedd Schedd, action Action, ids ...JobID) (string, error) {
	out, err := t.Run(ctx, nil, string(action), append(schedd.args(), idArgs(ids)...)...)
	if err == nil && len(bytes.TrimSpace(out)) == 0 {
		// HTCondor takes an unknown cluster for a failure only if the queue has other jobs.
		err = &Error{Tool: string(action), Err: errors.New("there are no jobs in the queue")}
	}
	return string(out), err
}

// ActOnOwner acts on all the jobs of one user.
func (t *Tools) ActOnOwner(ctx context.Context, schedd Schedd, action Action, owner string) error {
	_, err := t.Run(ctx, nil, string(action), append(schedd.args(), "-constraint", Selection{Owner: owner}.constraint())...)
	return err
}

// Resize is what jobs are to ask for from their next start. A zero field keeps what they have.
type Resize struct{ MemoryMB, DiskMB int }

// pairs returns attributes' names, each followed by its value.
func (r Resize) pairs() []string {
	var pairs []string
	if r.MemoryMB > 0 {
		pairs = append(pairs, "RequestMemory", strconv.Itoa(r.MemoryMB))
	}
	if r.DiskMB > 0 {
		pairs = append(pairs, "RequestDisk", strconv.Itoa(r.DiskMB*1024))
	}
	return pairs
}

// Resize changes jobs in place. The ID of a whole cluster also reaches the jobs that the schedd has yet to make.
func (t *Tools) Resize(ctx context.Context, schedd Schedd, r Resize, ids ...JobID) error {
	if r == (Resize{}) {
		return nil
	}
	return t.set(ctx, schedd, r.pairs(), ids...)
}

func (t *Tools) set(ctx context.Context, schedd Schedd, pairs []string, ids ...JobID) error {
	args := make([]string, 0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		args = append(args, pair[0]+"="+pair[1]) // apart, a negative value would be taken for a flag
	}
	for some := range slices.Chunk(ids, 5000) {
		if _, err := t.Run(ctx, nil, "condor_qedit", slices.Concat(schedd.args(), idArgs(some), args)...); err != nil {
			return err
		}
	}
	return nil
}

func idArgs(ids []JobID) []string {
	args := make([]string, len(ids))
	for i, id := range ids {
		args[i] = id.String()
	}
	return args
}
