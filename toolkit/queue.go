package toolkit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/htcondor"
)

// State is where a job stands.
type State string

// The states of a job.
const (
	Idle      State = "idle"
	Running   State = "running"
	Removed   State = "removed"
	Completed State = "completed"
	Held      State = "held"
	Suspended State = "suspended"
)

func stateOf(status htcondor.Status) State {
	switch status {
	case htcondor.Running, htcondor.TransferringOutput:
		return Running
	case htcondor.Removed:
		return Removed
	case htcondor.Completed:
		return Completed
	case htcondor.Held:
		return Held
	case htcondor.Suspended:
		return Suspended
	}
	return Idle
}

// Job is a job in the queue.
type Job struct {
	ID    string `json:"id"`
	User  string `json:"user"`
	State State  `json:"state"`
	// Group and Tier are empty for a job that is not enrolled.
	Group string `json:"group"`
	Tier  string `json:"tier"`
	// LimitSeconds is zero for no limit. RunSeconds sums all the job's runs.
	LimitSeconds int64 `json:"limit_seconds"`
	RunSeconds   int64 `json:"run_seconds"`
	// Undeclared says that nobody gave it a tier or a duration.
	Undeclared  bool `json:"undeclared"`
	Preemptible bool `json:"preemptible"`
	Start
	// Since is when the job got its state.
	Submitted time.Time `json:"submitted"`
	Since     time.Time `json:"since"`

	CPUs     int `json:"cpus"`
	MemoryMB int `json:"memory_mb"`
	GPUs     int `json:"gpus"`
	// UsedMB is the memory that it was last seen to use.
	UsedMB   float64 `json:"used_mb"`
	Priority int     `json:"priority"`

	Node       string `json:"node"`
	Command    string `json:"command"`
	Arguments  string `json:"arguments"`
	HoldReason string `json:"hold_reason"`
}

func jobOf(j *htcondor.Job) Job {
	return Job{
		ID: j.ID.String(), User: j.User, State: stateOf(j.Status), Group: j.Group, Tier: j.Tier, Undeclared: j.Undeclared, Preemptible: j.Preemptible,
		LimitSeconds: int64(j.Limit / time.Second), RunSeconds: int64(j.RunTime / time.Second), Submitted: j.Submitted, Since: j.Since,
		CPUs: j.Size.CPUs, MemoryMB: j.Size.MemoryMB, GPUs: j.Size.GPUs, UsedMB: float64(j.ImageKB) / 1024, Priority: j.Priority,
		Node: j.Node, Command: j.Command, Arguments: j.Arguments, HoldReason: j.HoldReason,
	}
}

// Filter picks jobs. A zero field picks all.
type Filter struct {
	// IDs holds jobs such as "12.0" and whole clusters such as "12".
	IDs   []string
	User  string
	Group string
	State State
}

// Jobs lists jobs in the order of their IDs. A schedd that cannot be reached is an error.
func (c *Client) Jobs(ctx context.Context, f Filter) ([]Job, error) {
	ids, err := parseIDs(f.IDs)
	if err != nil {
		return nil, err
	}
	selection := htcondor.Selection{IDs: ids, Owner: f.User, Groups: c.namesOf(f.Group)}
	for status := htcondor.Idle; status <= htcondor.Suspended; status++ {
		if strings.EqualFold(string(stateOf(status)), string(f.State)) {
			selection.Statuses = append(selection.Statuses, status)
		}
	}
	if f.State != "" && selection.Statuses == nil {
		return nil, fmt.Errorf("%q is not a state; use idle, running, held, suspended, completed or removed", f.State)
	}
	found, err := c.list(ctx, selection)
	jobs := make([]Job, len(found))
	for i := range found {
		jobs[i] = jobOf(found[i])
	}
	return jobs, err
}

// list gives a running job the limit to which an admin has extended it.
func (c *Client) list(ctx context.Context, selection htcondor.Selection) ([]*htcondor.Job, error) {
	jobs, err := c.tools.Jobs(ctx, c.schedd, selection)
	for _, job := range jobs {
		if job.RunID == "" || job.Limit == 0 {
			continue
		}
		if site, err := c.site(); err == nil {
			job.Limit = site.Extended.Limit(job.RunID, job.Limit)
		}
	}
	return jobs, err
}

// namesOf returns every name that a group's jobs may bear: a job keeps the one that it was submitted under.
func (c *Client) namesOf(group string) []string {
	if group == "" {
		return nil
	}
	site := c.siteIfKnown()
	if site == nil {
		return []string{group}
	}
	g, err := site.Group(group)
	if err != nil {
		// A group that has left the config may still have jobs.
		c.warnf("%v", err)
		return []string{group}
	}
	return append(g.Formerly.List(), g.Name)
}

func parseIDs(texts []string) ([]htcondor.JobID, error) {
	ids := make([]htcondor.JobID, len(texts))
	for i, text := range texts {
		var err error
		if ids[i], err = htcondor.ParseJobID(text); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// Targets names the jobs to change: by their IDs, or all of the client's user.
type Targets struct {
	IDs []string
	All bool
}

func (c *Client) selection(t Targets) (htcondor.Selection, error) {
	switch {
	case t.All == (len(t.IDs) > 0):
		return htcondor.Selection{}, errors.New("name some jobs or ask for all of yours, but not both")
	case t.All && c.user == "":
		return htcondor.Selection{}, errors.New("cannot tell who you are: set GROUPSHARE_USER")
	case t.All:
		return htcondor.Selection{Owner: c.user}, nil
	}
	ids, err := parseIDs(t.IDs)
	return htcondor.Selection{IDs: ids}, err
}

// Remove removes jobs. It says what it did, a line for each ID, also when some failed.
func (c *Client) Remove(ctx context.Context, t Targets) (string, error) {
	return c.act(ctx, t, htcondor.Remove, "marked for removal",
		htcondor.Idle, htcondor.Running, htcondor.Completed, htcondor.Held, htcondor.TransferringOutput, htcondor.Suspended)
}

// Release lets held jobs wait for a node again. It reports as Remove does.
func (c *Client) Release(ctx context.Context, t Targets) (string, error) {
	// The schedd may overlook a job that is released before it has left its node, for up to 20 minutes.
	if err := c.awaitLeaving(ctx, t); err != nil {
		return "", err
	}
	return c.act(ctx, t, htcondor.Release, "released", htcondor.Held)
}

// awaitLeaving waits until the targets that were stopped have left their nodes. The node's vacate time bounds that.
func (c *Client) awaitLeaving(ctx context.Context, t Targets) error {
	selection, err := c.selection(t)
	if err != nil {
		return err
	}
	const longestPause = 2 * time.Second
	for pause, told := 100*time.Millisecond, false; ; pause = min(2*pause, longestPause) {
		leaving, err := c.tools.Leaving(ctx, c.schedd, selection)
		if err != nil || len(leaving) == 0 {
			return err
		}
		if pause == longestPause && !told {
			c.warnf("waiting for job %v to leave its node first", leaving[0])
			told = true
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w; no job was changed", context.Cause(ctx))
		case <-time.After(pause):
		}
	}
}

func (c *Client) act(ctx context.Context, t Targets, action htcondor.Action, done string, from ...htcondor.Status) (string, error) {
	selection, err := c.selection(t)
	if err != nil {
		return "", err
	}
	if !t.All {
		return c.tools.Act(ctx, c.schedd, action, selection.IDs...)
	}
	// HTCondor takes it for a failure if there is nothing to do.
	selection.Statuses = from
	jobs, err := c.tools.Jobs(ctx, c.schedd, selection)
	if err == nil && len(jobs) > 0 {
		err = c.tools.ActOnOwner(ctx, c.schedd, action, c.user)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d job(s) of %s %s\n", len(jobs), c.user, done), nil
}

// find lists the targets, and fails if an ID names no job.
func (c *Client) find(ctx context.Context, t Targets) ([]*htcondor.Job, error) {
	selection, err := c.selection(t)
	if err != nil {
		return nil, err
	}
	jobs, err := c.list(ctx, selection)
	if err != nil {
		return nil, err
	}
	found := map[htcondor.JobID]bool{}
	for i := range jobs {
		found[jobs[i].ID], found[htcondor.JobID{Cluster: jobs[i].ID.Cluster, Proc: htcondor.WholeCluster}] = true, true
	}
	var missing []string
	for _, id := range slices.DeleteFunc(selection.IDs, func(id htcondor.JobID) bool { return found[id] }) {
		missing = append(missing, id.String())
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("no job %s in the queue; condor_history shows those that have ended", strings.Join(missing, ", "))
	}
	return jobs, nil
}
