package toolkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/htcondor"
	"groupshare/internal/jobsite"
	"groupshare/internal/pool"
)

// Change is what to change in jobs. A zero field keeps what they have.
type Change struct {
	// MemoryMB is changed in place, and counts from a job's next start.
	MemoryMB int
	// These replace an idle or held job with a copy, which has a new ID and waits anew.
	Group, Tier string
	Walltime    time.Duration
	// Force accepts a request that none of the known nodes could meet.
	Force bool
}

func (c Change) replaces() bool { return c.Group != "" || c.Tier != "" || c.Walltime != 0 }

// Edited is one job that was changed.
type Edited struct {
	ID string `json:"id"`
	// NewID differs from ID if the job was replaced.
	NewID string `json:"new_id"`
	State State  `json:"state"`
}

// Edit changes jobs under the same rules as at submit. It returns those that it changed, also when others failed.
func (c *Client) Edit(ctx context.Context, t Targets, change Change) ([]Edited, error) {
	if !change.replaces() && change.MemoryMB <= 0 {
		return nil, errors.New("say what to change: memory, group, tier or walltime")
	}
	if err := checkWalltime(change.Walltime); err != nil {
		return nil, err
	}
	jobs, err := c.find(ctx, t)
	if err != nil {
		return nil, err
	}
	if err := c.warnOfLaterJobs(ctx, t); err != nil {
		return nil, err
	}
	e := editor{Client: c, change: change, site: c.siteIfKnown()}
	for i := range jobs {
		if ctx.Err() != nil {
			return e.edited, errors.Join(e.failure(), fmt.Errorf("%w; the other jobs are unchanged", context.Cause(ctx)))
		}
		if job := jobs[i]; job.Status != htcondor.Removed && job.Status != htcondor.Completed || !t.All {
			e.fail(job.ID, e.edit(ctx, job))
		}
	}
	err = e.setMemory(ctx)
	return e.edited, errors.Join(err, e.failure())
}

// warnOfLaterJobs speaks up if a whole cluster is meant, of which the queue holds only a part.
func (c *Client) warnOfLaterJobs(ctx context.Context, t Targets) error {
	selection, err := c.selection(t)
	if err != nil {
		return err
	}
	selection.IDs = slices.DeleteFunc(selection.IDs, func(id htcondor.JobID) bool { return id.Proc != htcondor.WholeCluster })
	if !t.All && len(selection.IDs) == 0 {
		return nil
	}
	growing, err := c.tools.Growing(ctx, c.schedd, selection)
	for _, cluster := range growing {
		if t.All || slices.Contains(selection.IDs, htcondor.JobID{Cluster: cluster, Proc: htcondor.WholeCluster}) {
			c.warnf("cluster %d makes its jobs as it goes, and those yet to come stay as they were submitted", cluster)
		}
	}
	return err
}

// editor gathers the outcome of one Edit.
type editor struct {
	*Client
	change Change
	site   *jobsite.Site // nil if not known

	inPlace []*htcondor.Job
	edited  []Edited
	// A cluster's jobs mostly fail alike, so each failure is told once.
	failures []string
	failed   map[string][]htcondor.JobID
}

func (e *editor) edit(ctx context.Context, job *htcondor.Job) error {
	ask := e.ask(job)
	given, err := e.check(job.Owner, ask)
	if err != nil {
		return err
	}
	switch {
	case job.Status == htcondor.Removed || job.Status == htcondor.Completed:
		return errors.New("it has ended")
	case !e.change.replaces(),
		given.Group == job.Group && given.Tier == job.Tier && given.Limit == job.Limit && job.Group != "":
		e.inPlace = append(e.inPlace, job)
		return nil
	case job.OnNode():
		return errors.New("it is running, and its group and limit were promised to the node's owner; an admin can extend the limit")
	case job.Owner != e.user:
		return fmt.Errorf("its copy would be yours, so only %s can change its group or limit", job.Owner)
	}
	ask.Group, ask.Size = cmp.Or(given.Group, ask.Group), pool.Resources{MemoryMB: e.change.MemoryMB}
	made, err := e.tools.Resubmit(ctx, e.schedd, job.ID, ask)
	if err == nil {
		e.edited = append(e.edited, Edited{ID: job.ID.String(), NewID: made.String(), State: stateOf(job.Status)})
	}
	return err
}

// ask is what the job would ask for if it were submitted with the change.
func (e *editor) ask(job *htcondor.Job) pool.Job {
	ask := pool.Job{Group: cmp.Or(e.change.Group, job.Group), Tier: strings.ToLower(e.change.Tier), Limit: e.change.Walltime, Size: job.Size}
	ask.Size.MemoryMB = cmp.Or(e.change.MemoryMB, job.Size.MemoryMB)
	switch {
	case ask.Tier != "" || ask.Limit != 0:
	case job.Limit == 0 || e.hasTierLimit(job):
		ask.Tier = job.Tier
	default:
		ask.Limit = job.Limit
	}
	return ask
}

// hasTierLimit tells a job that asked for a tier from one that asked for a duration.
func (e *editor) hasTierLimit(job *htcondor.Job) bool {
	if e.site == nil {
		return false
	}
	resolved, err := e.site.Resolve(job.Owner, pool.Job{Group: job.Group, Tier: job.Tier})
	return err == nil && resolved.Limit == job.Limit
}

// check returns what the job will get, as far as that can be told.
func (e *editor) check(owner string, ask pool.Job) (given pool.Job, err error) {
	if e.site == nil {
		return pool.Job{}, nil
	}
	given = pool.Job{Group: ask.Group, Tier: ask.Tier, Size: ask.Size}
	if e.change.replaces() {
		if given, err = e.site.Resolve(owner, ask); err != nil {
			return given, err
		}
	}
	if _, err := e.site.Fit(given, ""); err != nil && !e.change.Force {
		return given, err
	}
	return given, nil
}

func (e *editor) fail(id htcondor.JobID, err error) {
	if err == nil {
		return
	}
	if e.failed == nil {
		e.failed = map[string][]htcondor.JobID{}
	}
	why := err.Error()
	if e.failed[why] == nil {
		e.failures = append(e.failures, why)
	}
	e.failed[why] = append(e.failed[why], id)
}

func (e *editor) failure() error {
	var errs []error
	for _, why := range e.failures {
		ids := e.failed[why]
		which := "job " + ids[0].String()
		if len(ids) > 1 {
			which += fmt.Sprintf(" and %d more", len(ids)-1)
		}
		errs = append(errs, errors.New(which+": "+why))
	}
	return errors.Join(errs...)
}

func (e *editor) setMemory(ctx context.Context) error {
	ids := make([]htcondor.JobID, len(e.inPlace))
	for i, job := range e.inPlace {
		ids[i] = job.ID
	}
	if e.change.MemoryMB > 0 {
		if err := e.tools.SetMemory(ctx, e.schedd, e.change.MemoryMB, ids...); err != nil {
			return err
		}
	}
	for _, job := range e.inPlace {
		e.edited = append(e.edited, Edited{ID: job.ID.String(), NewID: job.ID.String(), State: stateOf(job.Status)})
	}
	return nil
}
