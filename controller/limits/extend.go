package limits

import (
	"context"
	"fmt"
	"strings"
	"time"

	"groupshare/controller"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// maxLimit is the longest that an admin may give.
const maxLimit = 366 * when.Day

func (s *Service) extend(ctx context.Context, caller api.Caller, in api.Extend) (api.Extension, error) {
	if err := checkExtend(in); err != nil {
		return api.Extension{}, err
	}
	if err := s.Cycles.Await(ctx); err != nil {
		return api.Extension{}, err
	}
	c := s.Cycles.Last()
	if c.Observe {
		return api.Extension{}, api.Conflictf("the server only observes, so it cannot tell the job's node")
	}
	at, run, err := findRun(c, in)
	if err != nil {
		return api.Extension{}, err
	}
	node := &c.Snapshot.Nodes[at]
	err = s.Cycles.Decide(ctx, func(tx *store.Tx) (err error) {
		run.Limit, err = s.storeExtension(tx, caller, in, node, run)
		return err
	})
	if err != nil {
		return api.Extension{}, err
	}
	return api.Extension{
		Job: run.ID, Node: node.Name, LimitSeconds: int64(run.Limit / time.Second), EndsBy: run.Deadline().UTC(),
		Warnings: outlasted(c, at, run),
	}, nil
}

func checkExtend(in api.Extend) error {
	switch span := max(in.BySeconds, in.ToSeconds); {
	case min(in.BySeconds, in.ToSeconds) != 0 || span == 0:
		return api.Invalidf("give either the time to add or the new limit, longer than zero")
	case span > int64(maxLimit/time.Second):
		return api.Invalidf("a limit can be extended to %s at most", when.FormatDuration(maxLimit))
	case strings.TrimSpace(in.Why) == "":
		return api.Invalidf("give a reason, for the audit log")
	}
	return nil
}

// findRun returns the running job that was meant, and its node's place in the snapshot.
func findRun(c *controller.Cycle, in api.Extend) (at int, found pool.Run, err error) {
	var schedds []string
	for i := range c.Snapshot.Nodes {
		for _, run := range c.Snapshot.Nodes[i].Runs {
			id, _ := pool.ParseGlobalJobID(run.ID)
			if (in.Job != run.ID && in.Job != id.Number()) || in.Schedd != "" && !strings.EqualFold(in.Schedd, id.Schedd) {
				continue
			}
			// A node that died still shows a job that has since started elsewhere.
			if run.ID != found.ID {
				schedds = append(schedds, id.Schedd)
			}
			if run.ID != found.ID || run.Start.After(found.Start) {
				at, found = i, run
			}
		}
	}
	switch {
	case len(schedds) == 0:
		err = api.NotFoundf("no job %.80q was running at the last cycle; name one job, as 12.0", in.Job)
	case len(schedds) > 1:
		err = api.Invalidf("several schedds run a job %s: name one of %s", in.Job, strings.Join(schedds, ", "))
	case found.Limit == 0:
		err = api.Conflictf("job %s has no limit", in.Job)
	case strings.ContainsAny(found.ID, ",="):
		err = api.Conflictf("job %q cannot be extended, because the name of its schedd has a comma or an equals sign", found.ID)
	}
	return at, found, err
}

// storeExtension returns the run's new limit.
func (s *Service) storeExtension(tx *store.Tx, caller api.Caller, in api.Extend, node *pool.Node, run pool.Run) (time.Duration, error) {
	// The node may not yet show an extension that was just given.
	before, found, err := extensions.Get(tx, run.ID)
	if err != nil {
		return 0, err
	}
	if found && before.Start.Equal(run.Start) {
		run.Limit = before.limit()
	}
	limit := time.Duration(in.ToSeconds) * time.Second
	if in.BySeconds > 0 {
		limit = run.Limit + time.Duration(in.BySeconds)*time.Second
	}
	switch {
	case limit <= run.Limit:
		return 0, api.Conflictf("job %s already has a limit of %s", in.Job, when.FormatDuration(run.Limit))
	case limit > maxLimit:
		return 0, api.Invalidf("a limit can be extended to %s at most", when.FormatDuration(maxLimit))
	}
	if err := extensions.Put(tx, run.ID, extension{node.Name, run.Start.UTC(), int64(limit / time.Second)}); err != nil {
		return 0, err
	}
	detail := fmt.Sprintf("job %s of %s from %s to %s", run.ID, run.User, when.FormatDuration(run.Limit), when.FormatDuration(limit))
	if node.Owner != "" && node.Owner != run.Group {
		detail += ", as a guest of " + node.Owner
	}
	return limit, tx.Audit(store.Event{Time: s.Now(), Who: caller.Name, Action: "extend", Group: run.Group, Node: node.Name, Detail: detail, Why: in.Why})
}

// outlasted lists what an extended run may now get in the way of, or be stopped by.
func outlasted(c *controller.Cycle, at int, run pool.Run) []string {
	var warnings []string
	node, d := &c.Snapshot.Nodes[at], &c.Result.Nodes[at].Directive
	outlasts := func(end int64, what string) {
		if end != 0 && run.Deadline().Unix() > end {
			warnings = append(warnings, fmt.Sprintf("the job may outlast %s at %s", what, time.Unix(end, 0).In(c.Config.Location()).Format("2006-01-02 15:04 MST")))
		}
	}
	if run.Group != node.Owner {
		outlasts(d.LendUntil, "the planned return of "+node.Name+" to "+node.Owner)
	}
	outlasts(d.FinishBy, "the maintenance of "+node.Name)
	if node.Trouble == pool.Gone || node.Trouble == pool.Disobedient {
		warnings = append(warnings, fmt.Sprintf("%s may not learn of it in time: %s", node.Name, node.Trouble))
	}
	return warnings
}
