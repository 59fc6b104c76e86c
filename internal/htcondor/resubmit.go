package htcondor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"groupshare/internal/pool"
)

// Resubmitted is the copy that has replaced a job.
type Resubmitted struct {
	ID JobID
	// Job has its group, tier and limit.
	Job pool.Job
	// Reset names the attributes that the site's transforms changed in the copy, and that only the site may edit.
	Reset []string
}

// Resubmit replaces an idle or held job with a copy that asks for another group, tier or limit, and so passes
// the schedd's checks again. The copy is held if the job was.
//
// Whatever fails, the work is never lost and never runs twice: the copy is held until the job is gone.
func (t *Tools) Resubmit(ctx context.Context, schedd Schedd, id JobID, ask Amendment) (Resubmitted, error) {
	job, err := t.wholeJob(ctx, schedd, id)
	if err != nil {
		return Resubmitted{}, err
	}
	if err := job.replaceable(); err != nil {
		return Resubmitted{}, err
	}
	c := job.copy(ask)
	lines, err := c.describe()
	if err != nil {
		return Resubmitted{}, err
	}

	// An interrupt from here on could leave two jobs: the schedd has the copy before condor_submit ends.
	ctx = context.WithoutCancel(ctx)
	clusters, err := t.Submit(ctx, schedd, Submission{Lines: lines})
	if err != nil {
		return Resubmitted{}, err
	}
	made := Resubmitted{ID: JobID{Cluster: clusters[0].ID}}
	if err := t.checkCopy(ctx, schedd, c, &made); err != nil {
		return Resubmitted{}, t.withdraw(ctx, schedd, id, made.ID, err)
	}
	unchanged := fmt.Sprintf("%s && JobStatus == %s && EnteredCurrentStatus == %s", id.constraint(), job.ad["jobstatus"], job.ad["enteredcurrentstatus"])
	if _, err := t.Run(ctx, nil, string(Remove), append(schedd.args(), "-reason", "replaced by "+made.ID.String(), "-constraint", unchanged)...); err != nil {
		return Resubmitted{}, t.withdraw(ctx, schedd, id, made.ID, fmt.Errorf("it has just started, or could not be removed (%w)", err))
	}
	if job.held() {
		return made, nil
	}
	if _, err := t.Act(ctx, schedd, Release, made.ID); err != nil {
		return made, fmt.Errorf("it is now job %v, which is held: release that (%w)", made.ID, err)
	}
	for name, expr := range c.afterRelease {
		if err := t.set(ctx, schedd, []string{name, expr}, made.ID); err != nil {
			return made, fmt.Errorf("it is now job %v, which still lacks %s = %s (%w)", made.ID, name, expr, err)
		}
	}
	return made, nil
}

func (t *Tools) wholeJob(ctx context.Context, schedd Schedd, id JobID) (wholeJob, error) {
	c := queue(schedd, "-long", "-constraint", id.constraint())
	long, err := t.Run(ctx, nil, c.tool, c.args...)
	if err != nil {
		return wholeJob{}, err
	}
	return parseJob(string(long))
}

// checkCopy sees that the schedd granted what was asked. The site's transforms have now run twice, and one that
// adds to a value has done so again, so it puts such values back.
func (t *Tools) checkCopy(ctx context.Context, schedd Schedd, c *jobCopy, made *Resubmitted) error {
	got, err := t.wholeJob(ctx, schedd, made.ID)
	if err != nil {
		return err
	}
	if made.Job, err = c.granted(got); err != nil {
		return err
	}
	if c.newAccount {
		return nil // what the site derives from the accounting group must follow it
	}
	for _, name := range slices.Sorted(maps.Keys(c.kept)) {
		lower := strings.ToLower(name)
		ours := lower == "periodicrelease" || strings.HasPrefix(lower, "gs")
		if !ours && got.unrounded(lower) != c.kept[name] && t.set(ctx, schedd, []string{name, c.kept[name]}, made.ID) != nil {
			made.Reset = append(made.Reset, name)
		}
	}
	return nil
}

// withdraw removes the copy of a job that cannot be replaced, but only if the job is seen to be still there.
func (t *Tools) withdraw(ctx context.Context, schedd Schedd, id, made JobID, cause error) error {
	jobs, err := t.Jobs(ctx, schedd, Selection{IDs: []JobID{id}})
	if err == nil && len(jobs) == 1 && jobs[0].Status != Removed {
		if _, err := t.Act(ctx, schedd, Remove, made); err == nil {
			return fmt.Errorf("it is unchanged: %w", cause)
		}
	}
	return fmt.Errorf("%w; its held copy %v is left: release that if the job has gone without running, or else remove it", cause, made)
}
