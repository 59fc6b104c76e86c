package server

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// extension is the longer limit of one run. The table's key is the job's GlobalJobId.
type extension struct {
	Node         string    `json:"node"`
	Start        time.Time `json:"start"`
	LimitSeconds int64     `json:"limit_seconds"`
}

var extensions = store.Table[extension]("extensions")

// maxLimit is the longest that an admin may give.
const maxLimit = 366 * when.Day

func (e extension) limit() time.Duration { return time.Duration(e.LimitSeconds) * time.Second }

// over reports whether the run has surely ended. That it is missing does not say so: a collector
// that has just restarted knows no runs, and to drop the extension then would stop the job.
func (e extension) over(c *cycle, id string) bool {
	if i, found := c.find(e.Node); found {
		runs := c.Snapshot.Nodes[i].Runs
		if j := slices.IndexFunc(runs, func(r pool.Run) bool { return r.ID == id }); j >= 0 {
			return runs[j].Start.After(e.Start)
		}
	}
	return c.Now.After(e.Start.Add(e.limit() + stoppedWithin))
}

// addExtensions hands the extensions to Plan, and forgets those whose run is over.
func addExtensions(tx *store.Tx, c *cycle) error {
	var over []string
	c.Policy.Extended = map[string]pool.Extensions{}
	err := extensions.Each(tx, "", func(id string, e extension) error {
		if e.over(c, id) {
			over = append(over, id)
		} else {
			c.Policy.Extended[e.Node] = c.Policy.Extended[e.Node].With(id, e.limit())
		}
		return nil
	})
	for _, id := range over {
		if err == nil {
			err = extensions.Delete(tx, id)
		}
	}
	return err
}

func (p *limitsPart) extend(ctx context.Context, caller api.Caller, in api.Extend) (api.Extension, error) {
	if err := checkExtend(in); err != nil {
		return api.Extension{}, err
	}
	c, err := p.latest(ctx)
	if err != nil {
		return api.Extension{}, err
	}
	if c.Observe {
		return api.Extension{}, api.Conflictf("the server only observes, so it cannot tell the job's node")
	}
	at, run, err := findRun(c, in)
	if err != nil {
		return api.Extension{}, err
	}
	node := &c.Snapshot.Nodes[at]
	err = p.store.Update(func(tx *store.Tx) (err error) {
		run.Limit, err = p.storeExtension(tx, caller, in, node, run)
		return err
	})
	if err != nil {
		return api.Extension{}, err
	}
	p.replan(ctx)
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
func findRun(c *cycle, in api.Extend) (at int, found pool.Run, err error) {
	var schedds []string
	for i := range c.Snapshot.Nodes {
		for _, run := range c.Snapshot.Nodes[i].Runs {
			// A GlobalJobId is SCHEDD#CLUSTER.PROC#QDATE.
			schedd, rest, _ := strings.Cut(run.ID, "#")
			number, _, _ := strings.Cut(rest, "#")
			if (in.Job != run.ID && in.Job != number) || in.Schedd != "" && !strings.EqualFold(in.Schedd, schedd) {
				continue
			}
			// A node that died still shows a job that has since started elsewhere.
			if run.ID != found.ID {
				schedds = append(schedds, schedd)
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
func (p *limitsPart) storeExtension(tx *store.Tx, caller api.Caller, in api.Extend, node *pool.Node, run pool.Run) (time.Duration, error) {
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
	return limit, tx.Audit(store.Event{Time: p.now(), Who: caller.Name, Action: "extend", Group: run.Group, Node: node.Name, Detail: detail, Why: in.Why})
}

// outlasted lists what an extended run may now get in the way of, or be stopped by.
func outlasted(c *cycle, at int, run pool.Run) []string {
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
