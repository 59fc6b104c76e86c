package toolkit

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"groupshare/internal/htcondor"
	"groupshare/toolkit/explain"
)

// Explanation says in plain words why a job is where it is.
type Explanation struct {
	Job Job `json:"job"`
	explain.Account
}

// Why explains a job, from the schedd and the collector alone. Of a cluster, it explains the first job that is
// held, or else the first that waits.
func (c *Client) Why(ctx context.Context, id string) (*Explanation, error) {
	jobs, err := c.find(ctx, Targets{IDs: []string{id}})
	if err != nil {
		return nil, err
	}
	facts := explain.Facts{Job: mostTroubled(jobs), Site: c.siteIfKnown(), Now: c.now()}
	if facts.Circumstances, err = c.tools.Circumstances(ctx, c.schedd, facts.Job.ID); err != nil {
		return nil, err
	}
	if facts.WantsSlot {
		if err := c.readPool(ctx, &facts); err != nil {
			return nil, err
		}
	}
	return &Explanation{jobOf(&facts.Job), explain.Explain(&facts)}, nil
}

func mostTroubled(jobs []*htcondor.Job) htcondor.Job {
	for _, status := range []htcondor.Status{htcondor.Held, htcondor.Idle} {
		if i := slices.IndexFunc(jobs, func(j *htcondor.Job) bool { return j.Status == status }); i >= 0 {
			return *jobs[i]
		}
	}
	return *jobs[0]
}

func (c *Client) readPool(ctx context.Context, facts *explain.Facts) error {
	queries, ctx := errgroup.WithContext(ctx)
	queries.Go(func() (err error) {
		facts.Nodes, err = c.tools.Nodes(ctx)
		return err
	})
	queries.Go(func() (err error) {
		facts.Analysis, err = c.tools.Analyze(ctx, c.schedd, facts.Job.ID)
		return err
	})
	return queries.Wait()
}
