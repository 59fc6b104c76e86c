package server

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/plan"
	"groupshare/internal/store"
)

// limitsPart serves the tiers: what the schedds must know to give them out, and limits that are stretched or passed.
type limitsPart struct {
	*Server
	negotiatorGroups atomic.Pointer[[]string]
}

// negotiatorReader is the part of a PoolReader that the order of tiers needs.
type negotiatorReader interface {
	NegotiatorGroups(context.Context) ([]string, error)
}

// negotiatorTable keeps the last answer, so that a restart while the negotiator is away changes no job's AccountingGroup.
var negotiatorTable = store.Table[[]string]("negotiator")

const (
	negotiatorKey = "groups"
	// negotiatorEvery is the least time between two answers from the negotiator, whose groups seldom change.
	negotiatorEvery = 10 * time.Second
	// stoppedWithin is how long a job that was stopped at its limit may still show as running.
	stoppedWithin = 10 * time.Minute
)

func newLimitsPart(s *Server) (*limitsPart, error) {
	p := &limitsPart{Server: s}
	return p, s.store.View(func(tx *store.Tx) error {
		groups, _, err := negotiatorTable.Get(tx, negotiatorKey)
		p.negotiatorGroups.Store(&groups)
		return err
	})
}

func (p *limitsPart) routes(mux *api.Mux) { api.Handle(mux, api.ExtendJob, p.extend) }

func (p *limitsPart) prepare(tx *store.Tx, c *cycle) error {
	p.warnOfOvertime(c)
	if err := negotiatorTable.Put(tx, negotiatorKey, *p.negotiatorGroups.Load()); err != nil {
		return err
	}
	return addExtensions(tx, c)
}

// warnOfOvertime names the jobs that run past their limit: all that a site which only warns would have stopped.
func (p *limitsPart) warnOfOvertime(c *cycle) {
	cutoff := c.Now.Add(-stoppedWithin)
	if c.Config.Jobs.AtLimit == "warn" {
		cutoff = c.Now
	}
	var late []string
	for i := range c.Snapshot.Nodes {
		node := &c.Snapshot.Nodes[i]
		for j := range node.Runs {
			if run := &node.Runs[j]; run.Limit > 0 && node.Trouble == "" && run.Deadline().Before(cutoff) {
				late = append(late, run.ID)
			}
		}
	}
	if len(late) > 0 && !c.Snapshot.Stale {
		c.warnf("jobs that run past their limit: %d, such as %s", len(late), strings.Join(late[:min(len(late), 3)], ", "))
	}
}

// run follows the negotiator's accounting groups, at the pace of the cycles.
func (p *limitsPart) run(ctx context.Context) {
	reader, ok := p.watcher.reader.(negotiatorReader)
	if !ok {
		return
	}
	for answered := (time.Time{}); ctx.Err() == nil; {
		end := p.cycleEnd()
		if p.now().Sub(answered).Abs() >= negotiatorEvery && p.readNegotiator(ctx, reader) {
			answered = p.now()
		}
		select {
		case <-end:
		case <-ctx.Done():
		}
	}
}

func (p *limitsPart) readNegotiator(ctx context.Context, reader negotiatorReader) bool {
	ctx, cancel := context.WithTimeout(ctx, p.config().Server.QueryTimeout.Duration)
	defer cancel()
	groups, err := reader.NegotiatorGroups(ctx)
	if err != nil {
		p.log.Debug("cannot read the negotiator's groups", "error", err)
		return false
	}
	if before := p.negotiatorGroups.Swap(&groups); !slices.Equal(*before, groups) {
		p.log.Info("the negotiator's accounting groups changed", "groups", groups)
		p.wake()
	}
	return true
}

// siteFacts completes what the map files are made from.
func (p *limitsPart) siteFacts(c *cycle, members map[string][]string) conf.SiteFacts {
	reserves := map[string]bool{}
	for i := range c.Snapshot.Nodes {
		// A node that is merely out of order does not cost its group the right to queue jobs.
		owner := c.Snapshot.Nodes[i].Owner
		reserves[owner] = reserves[owner] || c.Result.Nodes[i].Role != plan.MinimumShare
	}
	for name, group := range c.Config.Groups {
		if _, seen := reserves[name]; !seen {
			reserves[name] = len(group.Nodes) > 0
		}
	}
	return conf.SiteFacts{Members: members, Reserves: reserves, NegotiatorGroups: *p.negotiatorGroups.Load()}
}
