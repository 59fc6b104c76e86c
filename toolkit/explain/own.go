package explain

import (
	"cmp"
	"slices"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

// Each batch that is explained takes a pass over all nodes.
const mostRuns, mostBatches = 100, 10

// OwnJobs finds a user's jobs in the controller's snapshot, and says why those wait that do.
func OwnJobs(snapshot *pool.Snapshot, user string, now time.Time) api.OwnJobs {
	own := api.OwnJobs{User: user, Running: []api.OwnRun{}, Waiting: []api.OwnWaiting{}}
	for i := range snapshot.Nodes {
		node := &snapshot.Nodes[i]
		for j := range node.Runs {
			if run := &node.Runs[j]; run.User == user {
				own.RunningCores += run.Size.CPUs
				own.Running = append(own.Running, api.OwnRun{Node: node.Name, NodeJob: api.NodeJob{
					ID: run.ID, User: user, Group: run.Group, Tier: run.Tier, Guest: node.Owner != "" && run.Group != "" && run.Group != node.Owner,
					Backfill: run.Backfill, Resources: run.Size, Start: run.Start.UTC(), Deadline: run.Deadline().UTC(),
				}})
			}
		}
	}
	slices.SortFunc(own.Running, func(a, b api.OwnRun) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID)) })
	own.RunningJobs, own.Running = len(own.Running), own.Running[:min(len(own.Running), mostRuns)]

	var batches []*pool.Waiting
	for i := range snapshot.Waiting {
		if w := &snapshot.Waiting[i]; w.User == user {
			batches, own.WaitingJobs = append(batches, w), own.WaitingJobs+w.Count
		}
	}
	slices.SortStableFunc(batches, func(a, b *pool.Waiting) int { return a.Since.Compare(b.Since) })
	for _, w := range batches[:min(len(batches), mostBatches)] {
		own.Waiting = append(own.Waiting, api.OwnWaiting{
			Jobs: w.Count, Group: w.Group, Tier: w.Tier, LimitSeconds: int64(w.Limit / time.Second), Resources: w.Size, Since: w.Since.UTC(),
			Reasons: reasonsFor(w, snapshot.Nodes, now),
		})
	}
	return own
}

// reasonsFor is what `why` says of a job's wait, as far as it can be known without asking the job's schedd.
func reasonsFor(w *pool.Waiting, nodes []pool.Node, now time.Time) []string {
	suited := map[string]bool{}
	for i := range nodes {
		if n := &nodes[i]; n.Trouble != pool.Gone && n.Trouble != pool.Left && w.CanRunOn(n) {
			suited[n.Name] = true
		}
	}
	if len(suited) == 0 {
		return []string{"no node is large enough for it, meets its requirements and accepts it"}
	}
	var a Account
	facts := Facts{Job: htcondor.Job{Job: w.Job}, Nodes: nodes, Analysis: htcondor.Analysis{Wanted: suited, Suited: suited}, Now: now}
	facts.explainNodes(&a)
	return api.List(a.Reasons, func(r Reason) string { return r.Text })
}
