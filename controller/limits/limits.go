// Package limits looks after the limits of running jobs: those that are stretched or passed, and what they promise to waiting jobs.
package limits

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/controller"
	"groupshare/controller/roster"
	"groupshare/internal/api"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// stoppedWithin is how long a job that was stopped at its limit may still show as running.
const stoppedWithin = 10 * time.Minute

// Cycles is what the service needs of the server's cycles.
type Cycles interface {
	Await(context.Context) error
	Last() *controller.Cycle
	Decide(context.Context, func(*store.Tx) error) error
}

// Service lets an admin extend a running job's limit, and says when waiting jobs will start.
type Service struct {
	Now    func() time.Time
	Cycles Cycles
}

// Routes adds the routes for that.
func (s *Service) Routes(mux *api.Mux) {
	api.Handle(mux, api.ExtendJob, s.extend)
	api.Handle(mux, api.ListStarts, s.starts)
}

// extension is the longer limit of one run. The table's key is the job's GlobalJobId.
type extension struct {
	Node         string    `json:"node"`
	Start        time.Time `json:"start"`
	LimitSeconds int64     `json:"limit_seconds"`
}

var extensions = store.Table[extension]("extensions")

func (e extension) limit() time.Duration { return time.Duration(e.LimitSeconds) * time.Second }

// over reports whether the run has surely ended. That it is missing does not say so: a collector
// that has just restarted knows no runs, and to drop the extension then would stop the job.
func (e extension) over(snapshot *pool.Snapshot, id string, now time.Time) bool {
	if i, found := snapshot.Find(e.Node); found {
		runs := snapshot.Nodes[i].Runs
		if j := slices.IndexFunc(runs, func(r pool.Run) bool { return r.ID == id }); j >= 0 {
			return runs[j].Start.After(e.Start)
		}
	}
	return now.After(e.Start.Add(e.limit() + stoppedWithin))
}

// Extended returns the extensions by node, as Plan takes them, and forgets those whose run is over.
func Extended(tx *store.Tx, snapshot *pool.Snapshot, now time.Time) (map[string]pool.Extensions, error) {
	var over []string
	byNode := map[string]pool.Extensions{}
	err := extensions.Each(tx, "", func(id string, e extension) error {
		if e.over(snapshot, id, now) {
			over = append(over, id)
		} else {
			byNode[e.Node] = byNode[e.Node].With(id, e.limit())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return byNode, extensions.Delete(tx, over...)
}

// Joined returns the extensions of all nodes as one list.
func Joined(byNode map[string]pool.Extensions) pool.Extensions {
	lists := api.List(slices.Sorted(maps.Keys(byNode)), func(node string) string { return string(byNode[node]) })
	return pool.Extensions(strings.Join(lists, ","))
}

// Warnings names the jobs that run past their limit: all that a site which only warns would have stopped.
func Warnings(c *controller.Cycle) []api.Warning {
	cutoff := c.Now.Add(-stoppedWithin)
	if c.Config.Jobs.AtLimit == "warn" {
		cutoff = c.Now
	}
	var late, nodes []string
	for i := range c.Snapshot.Nodes {
		node := &c.Snapshot.Nodes[i]
		for j := range node.Runs {
			if run := &node.Runs[j]; run.Limit > 0 && node.Trouble == "" && run.Deadline().Before(cutoff) {
				late, nodes = append(late, run.ID), append(nodes, node.Name)
			}
		}
	}
	if len(late) == 0 || c.Snapshot.Stale {
		return nil
	}
	page := roster.NodesPage(slices.Compact(nodes))
	return []api.Warning{api.Warnf(page, "jobs that run past their limit: %d, such as %s", len(late), strings.Join(late[:min(len(late), 3)], ", "))}
}
