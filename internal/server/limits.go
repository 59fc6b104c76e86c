package server

import (
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/store"
)

// limitsPart looks after limits that are stretched or passed.
type limitsPart struct{ *Server }

// stoppedWithin is how long a job that was stopped at its limit may still show as running.
const stoppedWithin = 10 * time.Minute

func newLimitsPart(s *Server) (*limitsPart, error) { return &limitsPart{s}, nil }

func (p *limitsPart) routes(mux *api.Mux) { api.Handle(mux, api.ExtendJob, p.extend) }

func (*limitsPart) prepare(tx *store.Tx, c *cycle) error {
	warnOfOvertime(c)
	return addExtensions(tx, c)
}

// warnOfOvertime names the jobs that run past their limit: all that a site which only warns would have stopped.
func warnOfOvertime(c *cycle) {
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
	if len(late) > 0 && !c.Snapshot.Stale {
		c.warnAtf(nodesPage(slices.Compact(nodes)), "jobs that run past their limit: %d, such as %s", len(late), strings.Join(late[:min(len(late), 3)], ", "))
	}
}
