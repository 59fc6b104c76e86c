package server

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/controller/plan"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// cycle is one pass from snapshot to directives. Once Server.latest returns it, it is read-only.
type cycle struct {
	Now    time.Time
	Config *conf.Config
	// Snapshot has owners, classes and troubles filled in, and groups by their present names.
	Snapshot *pool.Snapshot
	// Fresh says that the pool was read anew. A cycle that a change started uses the last reading again.
	Fresh bool
	// Observe says that no node is told: by --observe, or because the store is in doubt.
	Observe bool
	// InDoubt says that the store may lack decisions, since it was lost or restored.
	InDoubt bool
	Policy  plan.Policy
	Result  plan.Result
	// Index resolves names against the snapshot's nodes.
	Index    *hostlist.Index
	Sources  []api.Source
	Warnings []string
	// WarningPages holds, by warning, the page of the dashboard that shows more.
	WarningPages map[string]string
	// Took is the time that the reading and the cycle needed. It is set last.
	Took time.Duration

	// changes holds each node's history, in the snapshot's order.
	changes [][]api.ModeChange
}

// warnf tells the admin, in the status, of something that needs attention now.
func (c *cycle) warnf(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

// warnAtf is warnf for what a page of the dashboard shows more of.
func (c *cycle) warnAtf(page, format string, args ...any) {
	c.warnf(format, args...)
	c.WarningPages[c.Warnings[len(c.Warnings)-1]] = page
}

// find returns a node's place in Snapshot.Nodes and Result.Nodes.
func (c *cycle) find(name string) (int, bool) {
	return slices.BinarySearchFunc(c.Snapshot.Nodes, name, func(n pool.Node, name string) int {
		return strings.Compare(n.Name, name)
	})
}

var planState = store.Table[plan.State]("plan")

const planStateKey = "state"

// restore loads what the last run knew. Agents get their stored directives before the pool has been read.
func (s *Server) restore(tx *store.Tx) (err error) {
	if s.roster, err = loadRoster(tx); err != nil {
		return err
	}
	if s.cycles.state, _, err = planState.Get(tx, planStateKey); err != nil {
		return err
	}
	// Directives that were only observed must not go out yet: nodes that showed them would make the store seem lost.
	_, steering, err := steeringSince.Get(tx, steeringKey)
	if steering && !s.observe {
		for name, known := range s.roster.nodes {
			s.directives.post(name, known.Directive)
		}
	}
	return errors.Join(err, s.watcher.restore(tx))
}

// runCycle plans on a reading of the pool and publishes the result. Only one runs at a time.
func (s *Server) runCycle(r *reading, fresh bool) (*cycle, error) {
	s.adopting.Lock()
	defer s.adopting.Unlock()
	c := &cycle{Now: s.now(), Config: s.config(), Fresh: fresh, Observe: s.observe, WarningPages: map[string]string{}}
	c.Policy.Config = c.Config
	c.Sources = append(slices.Clone(r.sources), s.members.source()...)
	if fresh {
		s.roster.see(r, s.presence(c))
	}
	c.Snapshot, c.Index = s.roster.snapshot(r, c.Config), s.roster.index()
	for _, p := range s.parts {
		if p, ok := p.(settler); ok {
			p.settle(c)
		}
	}

	planned := false
	err := s.store.Update(func(tx *store.Tx) error {
		if err := s.prepareParts(tx, c); err != nil {
			return err
		}
		c.Result, planned = plan.Plan(c.Snapshot, &c.Policy, s.cycles.state, c.Now), true
		s.cycles.state = c.Result.State
		s.roster.decide(c)
		if s.roster.lost {
			return nil
		}
		return errors.Join(planState.Put(tx, planStateKey, c.Result.State), s.roster.save(tx), r.save(tx))
	})
	if !planned {
		return nil, err
	}
	// The plan follows from what is stored already, so a full disk need not stop recalls and cordons.
	if err != nil {
		s.log.Error("cannot store the plan", "error", err)
		c.warnf("%v", err)
	}
	s.publish(c, r)
	s.recordParts(c)
	s.addWarnings(c)
	c.Took = r.took + s.now().Sub(c.Now)
	return c, nil
}

func (s *Server) prepareParts(tx *store.Tx, c *cycle) error {
	if err := s.checkLostStore(tx, c); err != nil {
		return err
	}
	for _, p := range s.parts {
		if p, ok := p.(preparer); ok {
			if err := p.prepare(tx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Server) publish(c *cycle, r *reading) {
	if !c.Observe {
		for i := range c.Snapshot.Nodes {
			s.directives.post(c.Snapshot.Nodes[i].Name, c.Result.Nodes[i].Directive)
		}
		s.publishFiles(c, r)
	}
}

func (s *Server) recordParts(c *cycle) {
	for _, p := range s.parts {
		p, ok := p.(recorder)
		if !ok {
			continue
		}
		err := s.store.Update(func(tx *store.Tx) error { return p.record(tx, c) })
		if err != nil && !slices.Contains(c.Warnings, err.Error()) {
			s.log.Error("cannot record the cycle", "error", err)
			c.warnf("%v", err)
		}
	}
}
