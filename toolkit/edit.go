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
	"groupshare/internal/pool"
	"groupshare/toolkit/jobsite"
)

// Change is what to change in jobs. A zero field keeps what they have.
type Change struct {
	// These are changed in place, and count from a job's next start.
	MemoryMB, DiskMB int
	// These replace an idle or held job with a copy, which has a new ID and waits anew.
	Group, Tier string
	Walltime    time.Duration
	Preemptible *bool
	// DefaultTier asks for what the job's group gives a job that names no tier.
	DefaultTier bool
	// Force accepts a request that none of the known nodes could meet.
	Force bool
}

func (c Change) replaces() bool {
	return c.Group != "" || c.Tier != "" || c.Walltime != 0 || c.DefaultTier || c.Preemptible != nil
}

func (c Change) resize() htcondor.Resize {
	return htcondor.Resize{MemoryMB: max(c.MemoryMB, 0), DiskMB: max(c.DiskMB, 0)}
}

// Edited is one job that was changed.
type Edited struct {
	ID string `json:"id"`
	// NewID differs from ID if the job was replaced.
	NewID string `json:"new_id"`
	State State  `json:"state"`
	// These are what it has now. A tier's limit follows the group.
	Group        string `json:"group"`
	Tier         string `json:"tier"`
	LimitSeconds int64  `json:"limit_seconds"`
	Preemptible  bool   `json:"preemptible"`
}

// Edit changes jobs under the same rules as at submit. It returns those that it changed, also when others failed.
func (c *Client) Edit(ctx context.Context, t Targets, change Change) ([]Edited, error) {
	if !change.replaces() && change.resize() == (htcondor.Resize{}) {
		return nil, errors.New("say what to change: memory, disk, group, tier, walltime or whether it is preemptible")
	}
	if err := checkWalltime(change.Walltime); err != nil {
		return nil, err
	}
	if change.replaces() {
		// A run that is ending may yet save its work, and writes to the files that the copy would.
		if err := c.awaitLeaving(ctx, t); err != nil {
			return nil, err
		}
	}
	jobs, err := c.find(ctx, t)
	if err != nil {
		return nil, err
	}
	e := editor{Client: c, change: change, site: c.siteIfKnown()}
	if e.growing, err = c.growing(ctx, t); err != nil {
		return nil, err
	}
	for _, job := range jobs {
		if ctx.Err() != nil {
			return e.edited, errors.Join(e.failure(), fmt.Errorf("%w; the other jobs are unchanged", context.Cause(ctx)))
		}
		if job.Status != htcondor.Removed && job.Status != htcondor.Completed || !t.All {
			e.fail(job.ID, e.edit(ctx, job))
		}
	}
	err = e.resize(ctx)
	return e.edited, errors.Join(err, e.failure())
}

// growing lists the clusters that are meant as a whole, and of which the queue holds only a part.
func (c *Client) growing(ctx context.Context, t Targets) ([]int, error) {
	selection, err := c.selection(t)
	if err != nil {
		return nil, err
	}
	selection.IDs = slices.DeleteFunc(selection.IDs, func(id htcondor.JobID) bool { return id.Proc != htcondor.WholeCluster })
	if !t.All && len(selection.IDs) == 0 {
		return nil, nil
	}
	return c.tools.Growing(ctx, c.schedd, selection)
}

// editor gathers the outcome of one Edit.
type editor struct {
	*Client
	change  Change
	site    *jobsite.Site // nil if not known
	growing []int

	inPlace []*htcondor.Job
	edited  []Edited
	// A cluster's jobs mostly fail alike, so each failure and warning is told once.
	failures, reset []string
	failed          map[string][]htcondor.JobID
}

func (e *editor) edit(ctx context.Context, job *htcondor.Job) error {
	ask := e.ask(job)
	given, err := e.check(job.User, ask)
	if err != nil {
		return err
	}
	switch {
	case job.Status == htcondor.Removed || job.Status == htcondor.Completed:
		return errors.New("it has ended")
	case !e.change.replaces(),
		given.Group == job.Group && given.Tier == job.Tier && given.Limit == job.Limit && ask.Preemptible == job.Preemptible && job.Group != "":
		e.inPlace = append(e.inPlace, job)
		return nil
	case job.OnNode():
		return errors.New("it is running, and its group and limit were promised to the node's owner; an admin can extend the limit")
	case job.User != e.user:
		return fmt.Errorf("its copy would be yours, so only %s can change its group or limit", job.User)
	case slices.Contains(e.growing, job.ID.Cluster):
		return fmt.Errorf("cluster %d makes its jobs as it goes, and those yet to come would keep their group and limit: "+
			"name single jobs, or remove the cluster and submit the rest again", job.ID.Cluster)
	}
	made, err := e.tools.Resubmit(ctx, e.schedd, job.ID, e.amendment(job, ask, given))
	if err != nil {
		return err
	}
	for _, name := range made.Reset {
		if !slices.Contains(e.reset, name) {
			e.reset = append(e.reset, name)
			e.warnf("the site's rules set %s anew in a copy", name)
		}
	}
	e.done(job, made.ID, made.Job)
	return nil
}

func (e *editor) done(job *htcondor.Job, newID htcondor.JobID, now pool.Job) {
	e.edited = append(e.edited, Edited{
		ID: job.ID.String(), NewID: newID.String(), State: stateOf(job.Status), Group: now.Group, Tier: now.Tier, LimitSeconds: int64(now.Limit / time.Second),
		Preemptible: now.Preemptible,
	})
}

func (e *editor) amendment(job *htcondor.Job, ask, given pool.Job) htcondor.Amendment {
	a := htcondor.Amendment{Tier: ask.Tier, Limit: ask.Limit, Undeclared: ask.Undeclared, Preemptible: e.change.Preemptible, Resize: e.change.resize()}
	if ask.Group == "" {
		return a // the schedd goes by its accounting group, if it has one
	}
	a.Group = cmp.Or(given.Group, ask.Group)
	if from, to := e.accountsOf(job.Group), e.accountsOf(a.Group); job.Group != "" && !strings.EqualFold(from[0], to[0]) {
		a.OldAccounts, a.NewAccount = from, to[0]
	}
	if e.change.Group != "" && e.site != nil {
		a.DefaultAccount = e.site.AccountFor(a.Group, "")
	}
	return a
}

// accountsOf lists the accounting groups that mean a group. The first is the one to give its jobs.
func (e *editor) accountsOf(name string) []string {
	if e.site != nil {
		if g, err := e.site.Group(name); err == nil {
			return slices.Concat([]string{cmp.Or(g.Account, g.Name)}, g.AllAccounts())
		}
	}
	return []string{name}
}

// ask is what the job would ask for if it were submitted with the change.
func (e *editor) ask(job *htcondor.Job) pool.Job {
	ask := pool.Job{Group: cmp.Or(e.change.Group, job.Group), Tier: strings.ToLower(e.change.Tier), Limit: e.change.Walltime, Size: job.Size}
	ask.Size.MemoryMB = cmp.Or(e.change.MemoryMB, job.Size.MemoryMB)
	ask.Preemptible = *cmp.Or(e.change.Preemptible, &job.Preemptible)
	switch {
	case ask.Tier != "" || ask.Limit != 0 || e.change.DefaultTier:
	case job.Undeclared:
		ask.Undeclared = true
	case job.Limit == 0 || e.hasTierLimit(job):
		ask.Tier = job.Tier
	default:
		ask.Tier, ask.Limit = job.Tier, job.Limit
		if e.site != nil {
			if _, err := e.site.Resolve(job.User, ask); err != nil {
				ask.Tier = "" // too short in the new group
			}
		}
	}
	return ask
}

// hasTierLimit tells a job that asked for a tier from one that asked for a duration.
func (e *editor) hasTierLimit(job *htcondor.Job) bool {
	if e.site == nil {
		return false
	}
	resolved, err := e.site.Resolve(job.User, pool.Job{Group: job.Group, Tier: job.Tier})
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

func (e *editor) resize(ctx context.Context) error {
	// A growing cluster is changed as a whole, for its jobs yet to come, unless one of its jobs was refused.
	whole := map[int]bool{}
	for _, cluster := range e.growing {
		whole[cluster] = true
	}
	for _, ids := range e.failed {
		for _, id := range ids {
			delete(whole, id.Cluster)
		}
	}
	ids := make([]htcondor.JobID, len(e.inPlace))
	for i, job := range e.inPlace {
		if ids[i] = job.ID; whole[job.ID.Cluster] {
			ids[i].Proc = htcondor.WholeCluster
		}
	}
	if err := e.tools.Resize(ctx, e.schedd, e.change.resize(), slices.Compact(ids)...); err != nil {
		return err
	}
	for _, job := range e.inPlace {
		e.done(job, job.ID, job.Job)
	}
	return nil
}
