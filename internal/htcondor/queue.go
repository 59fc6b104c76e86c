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
	ID     JobID
	Owner  string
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

// Jobs lists jobs in the order of their IDs. If fields are named, as in the toolkit's JSON, it may leave the others zero.
func (t *Tools) Jobs(ctx context.Context, schedd Schedd, s Selection, fields ...string) ([]*Job, error) {
	wanted, err := jobFields(fields, t.now())
	if err != nil {
		return nil, err
	}
	cols := columns("ClusterId", "ProcId", "Owner", "JobStatus")
	for _, field := range wanted {
		cols = append(cols, columns(field.exprs...)...)
	}
	named := make(map[JobID]bool, len(s.IDs))
	for _, id := range s.IDs {
		named[id] = true
	}
	var jobs []*Job
	err = t.query(ctx, queue(schedd, "-constraint", s.constraint()), cols, func(r *row) {
		id := JobID{r.int(), r.int()}
		if len(named) > 0 && !named[id] && !named[JobID{id.Cluster, WholeCluster}] {
			return
		}
		job := &Job{ID: id, Owner: r.name(), Status: Status(r.int())}
		for _, field := range wanted {
			field.read(r, job)
		}
		jobs = append(jobs, job)
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(jobs, func(a, b *Job) int { return a.ID.Compare(b.ID) })
	return jobs, nil
}

// Growing lists, in order, the clusters among a selection whose later jobs the schedd has yet to make.
func (t *Tools) Growing(ctx context.Context, schedd Schedd, s Selection) ([]int, error) {
	growing := map[int]bool{}
	constraint := s.constraint() + " && JobMaterializeNextProcId < TotalSubmitProcs"
	err := t.query(ctx, queue(schedd, "-constraint", constraint), columns("ClusterId"), func(r *row) { growing[r.int()] = true })
	return slices.Sorted(maps.Keys(growing)), err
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

// SetMemory changes what the jobs ask for at their next start.
func (t *Tools) SetMemory(ctx context.Context, schedd Schedd, megabytes int, ids ...JobID) error {
	for some := range slices.Chunk(ids, 5000) {
		args := slices.Concat(schedd.args(), idArgs(some), []string{"RequestMemory", strconv.Itoa(megabytes)})
		if _, err := t.Run(ctx, nil, "condor_qedit", args...); err != nil {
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
