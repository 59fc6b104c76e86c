package server

import (
	"context"
	"fmt"
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/controller"
	"groupshare/controller/limits"
	"groupshare/controller/members"
	"groupshare/controller/plan"
	"groupshare/controller/roster"
	"groupshare/internal/api"
	"groupshare/internal/backup"
	"groupshare/internal/format/when"
	"groupshare/internal/stats"
	"groupshare/internal/store"
	"groupshare/recovery"
	"groupshare/toolkit/jobsite"
)

// cycle is one pass from a reading of the pool to the directives. Once it has ended, it is read-only.
type cycle struct {
	*controller.Cycle
	reading *roster.Reading
	sources []api.Source
	// inDoubt says that the store may lack decisions, since it was lost or restored.
	inDoubt bool
	// due is when time alone calls for the next cycle, or zero.
	due      time.Time
	warnings []api.Warning
	// took is the time that the reading and the cycle needed.
	took time.Duration
}

// seen is when the collector showed the cycle's nodes. It is zero if they are old.
func (c *cycle) seen() time.Time {
	if collector := c.reading.Collector(); !collector.Stale {
		return collector.LastGood
	}
	return time.Time{}
}

// fail tells the log and the status of a step that failed, if it did, and without which the cycle can go on.
func (s *Server) fail(c *cycle, what string, err error) {
	if err != nil && !slices.Contains(c.warnings, api.Warning{Text: err.Error()}) {
		s.log.Error(what, "error", err)
		c.warnings = append(c.warnings, api.Warning{Text: err.Error()})
	}
}

var planState = store.Table[plan.State]("plan").At("state")

// resume goes on from the last run. Agents get their stored directives before the pool has been read.
func (s *Server) resume(tx *store.Tx) (err error) {
	if s.state, err = planState.Get(tx); err != nil {
		return err
	}
	// Directives that were only observed must not go out yet: nodes that showed them would make the store seem lost.
	if steers, err := backup.Steers(tx); err != nil || !steers || s.observe {
		return err
	}
	for node, directive := range s.roster.Directives {
		s.agents.PostDirective(node, directive)
	}
	return nil
}

// runCycle plans on the last reading of the pool, and returns when it must run again at the latest.
func (s *Server) runCycle(context.Context) (due time.Time) {
	s.cycles.run(func() (*cycle, error) {
		reading := s.watcher.Latest()
		if reading == nil {
			return nil, nil
		}
		previous, _ := s.cycles.latest()
		c := s.begin(reading, previous)
		err := s.plan(c)
		due = c.due
		if err != nil {
			s.log.Error("the cycle failed; nodes keep their directives", "error", err)
			return nil, err
		}
		if !c.Observe {
			s.publish(c)
		}
		s.fail(c, "cannot record the cycle", s.store.Update(func(tx *store.Tx) error { return s.record(tx, previous, c) }))
		c.warnings, c.took = s.warnings(c), reading.Took+s.now().Sub(c.Now)
		return c, nil
	})
	return due
}

// begin makes the snapshot, and settles the cordons, which takes transactions of its own.
func (s *Server) begin(reading *roster.Reading, previous *cycle) *cycle {
	config, now := s.config(), s.now()
	s.roster.See(reading, config, now, !s.observe && (previous == nil || !previous.inDoubt))
	c := &cycle{
		Cycle:   &controller.Cycle{Now: now, Snapshot: s.roster.Snapshot(config), Policy: plan.Policy{Config: config}, Observe: s.observe},
		reading: reading, sources: slices.Concat(reading.Sources, s.members.Sources()),
	}
	s.fail(c, "cannot store the schedds' hosts", s.hosts.SeeSchedds(reading.Listed, reading.Collector().LastGood))
	s.admission.Mark(c.Snapshot, now)
	restrictions, due, err := s.recovery.Cycle(recovery.Reading{Config: config, Snapshot: c.Snapshot, Seen: reading.Collector().LastGood, Observe: s.observe}, now)
	if err != nil {
		s.fail(c, "cannot store the cordons", fmt.Errorf("cordons: %w", err))
	}
	c.Restrictions, c.warnings = restrictions, append(c.warnings, s.recovery.Warnings(now)...)
	c.runAgainAt(due, 100*time.Millisecond)
	return c
}

// runAgainAt asks for a cycle at a time, unless that is zero. A deadline that stays in the past must not make cycles spin.
func (c *cycle) runAgainAt(t time.Time, pause time.Duration) {
	if !t.IsZero() {
		c.due = when.Soonest(c.due, when.Later(t, c.Now.Add(pause)))
	}
}

// plan gathers the policy, plans, and stores the result, all in one transaction.
func (s *Server) plan(c *cycle) error {
	planned := false
	err := s.store.Update(func(tx *store.Tx) error {
		if err := s.gatherPolicy(tx, c); err != nil {
			return err
		}
		c.Result, planned = plan.Plan(c.Snapshot, &c.Policy, s.state, c.Now), true
		s.state = c.Result.State
		c.runAgainAt(c.Result.Next, time.Second)
		s.roster.Decide(c.Cycle)
		if c.inDoubt {
			return nil
		}
		for i := 0; i < len(c.Snapshot.Nodes) && !c.Observe; i++ {
			if err := s.accounting.NoteEvictions(tx, &c.Snapshot.Nodes[i], &c.Result.Nodes[i].Directive, c.Now); err != nil {
				return err
			}
		}
		if err := planState.Put(tx, s.state); err != nil {
			return err
		}
		return s.roster.Save(tx)
	})
	if !planned {
		return err
	}
	// The plan follows from what is stored already, so a full disk need not stop recalls and cordons.
	s.fail(c, "cannot store the plan", err)
	return nil
}

// gatherPolicy lets each feature bring its state up to now, and add what it has decided.
func (s *Server) gatherPolicy(tx *store.Tx, c *cycle) error {
	doubts, err := s.backups.Doubts(tx, c.Snapshot.Nodes, s.observe)
	if err != nil {
		return err
	}
	c.inDoubt = len(doubts) > 0
	c.Observe = s.observe || c.inDoubt

	terms, due, err := s.lending.Terms(tx)
	if err != nil {
		return err
	}
	if err := members.AddPriorities(tx, terms); err != nil {
		return err
	}
	c.runAgainAt(due, time.Second)
	weights, unmeasured := s.awards.Weights(tx, c.Config, c.Snapshot, c.Now)
	c.Terms, c.Weights, c.warnings = terms, weights, slices.Concat(c.warnings, doubts, unmeasured)
	c.Extended, err = limits.Extended(tx, c.Snapshot, c.Now)
	return err
}

// publish tells each node its directive, and offers the access points what their schedds and users need to know.
func (s *Server) publish(c *cycle) {
	for i := range c.Snapshot.Nodes {
		s.agents.PostDirective(c.Snapshot.Nodes[i].Name, c.Result.Nodes[i].Directive)
	}
	users, known := s.members.Users(c.Config)
	if !known {
		return
	}
	defaults, err := s.members.DefaultGroups(c.Config, users)
	if s.fail(c, "cannot keep the users' default groups", err); defaults == nil {
		return
	}
	facts := conf.SiteFacts{Members: users, DefaultGroups: defaults, Reserves: c.GroupsThatReserve(), NegotiatorGroups: c.reading.NegotiatorGroups}
	files, site := c.Config.MapFiles(facts), jobsite.New(c.Config, facts, c.Snapshot.Nodes)
	site.Extended = limits.Joined(c.Extended)
	files[jobsite.FileName] = string(site.Encode())
	s.agents.PostFiles(files)
}

// record books the previous cycle's usage as having held until this one, and lets the tuner judge.
func (s *Server) record(tx *store.Tx, previous, c *cycle) error {
	if previous != nil && previous.heldUntil(c.Now) {
		usage, byClass := previous.Result.Usage, previous.Result.ClassUsage
		for group := range usage {
			if c.Config.Canonical(group) != group { // a reload has renamed it
				usage, byClass = c.Result.Usage, c.Result.ClassUsage
			}
		}
		if err := stats.Record(tx, previous.Now, c.Now, usage, byClass, c.Config.Location()); err != nil {
			return err
		}
		s.lending.Observe(previous.Now, c.Now, usage, byClass)
	}
	return s.lending.Review(tx, c.Cycle)
}

// heldUntil reports whether a cycle's figures can stand for the time until the next. They cannot if the collector
// was silent, or if the next is so late that the machine slept or its clock jumped.
func (c *cycle) heldUntil(next time.Time) bool {
	settings := &c.Config.Server
	due := c.Config.Next(settings.Schedule, c.Config.Next(settings.Schedule, c.Now))
	return !c.reading.Collector().Stale && next.Unix() <= due.Add(2*settings.QueryTimeout.Duration).Unix()
}
