// Package recovery takes failing nodes out of the pool and brings them back. It keeps the cordons in the store, with
// the history, downtime and notices that follow from them. The decisions are package cordon's.
package recovery

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/store"
	"groupshare/recovery/cordon"
)

var entries = store.Table[json.RawMessage]("cordons")

// Cycles is what the service needs of the server's cycles.
type Cycles interface {
	Await(context.Context) error
	Replan(context.Context)
	Wake()
}

// Options is what the service needs.
type Options struct {
	Store  *store.Store
	Now    func() time.Time
	Log    hclog.Logger
	Cycles Cycles
}

// Service holds the cordons, and stores each change before it acknowledges it. It is safe for concurrent use,
// but opens transactions of its own: never call it inside one.
type Service struct {
	Options

	mu sync.Mutex
	// last is the pool as the last cycle saw it.
	last  Reading
	book  *cordon.Book
	holes cordon.BlackHoles
	// outdated says that the book holds a change that was refused, and must be read again.
	outdated bool
	pruned   time.Time
}

// Reading is the pool as a cycle sees it.
type Reading struct {
	Config *conf.Config
	*pool.Snapshot
	// Seen is when the nodes were read.
	Seen time.Time
	// Observe says that no node is told anything, so that there is nothing to tell people either.
	Observe bool
}

// Open reads the cordons. The nodes that are known from the last run let monitors be answered before the first cycle.
func Open(o Options, known Reading) (*Service, error) {
	s := &Service{Options: o, last: known}
	return s, s.load(o.Now())
}

func (s *Service) load(now time.Time) error {
	s.outdated = true
	stored, err := store.Read(s.Store, entries.All)
	if err != nil {
		return err
	}
	book, err := cordon.Open(s.last.Config, stored, now)
	if err != nil {
		return err
	}
	s.book, s.outdated = book, false
	book.Settle(s.last.Config, s.machines(), now)
	return nil
}

func (s *Service) machines() []cordon.Machine {
	machines := make([]cordon.Machine, 0, len(s.last.Nodes))
	for i := range s.last.Nodes {
		if n := &s.last.Nodes[i]; n.Owner != "" {
			machines = append(machines, cordon.Machine{Name: n.Name, Group: n.Owner, Cores: n.Total.CPUs, Absent: n.Trouble == pool.Gone})
		}
	}
	return machines
}

// change runs edit on the book and stores the result, with whatever else also writes, or undoes it all.
// It reports whether anything happened to a node. The caller holds the lock.
func (s *Service) change(now time.Time, edit func() error, also ...func(*store.Tx) error) (happened bool, err error) {
	if s.outdated {
		if err := s.load(now); err != nil {
			return false, err
		}
	}
	if err := edit(); err != nil {
		return false, err
	}
	changes, err := s.book.Flush()
	if err == nil && len(changes.Entries)+len(changes.Events)+len(also) > 0 {
		err = s.Store.Update(func(tx *store.Tx) error {
			for _, write := range also {
				if err := write(tx); err != nil {
					return err
				}
			}
			return save(tx, changes)
		})
	}
	if err != nil {
		return false, errors.Join(err, s.load(now))
	}
	return len(changes.Events) > 0, nil
}

func save(tx *store.Tx, changes cordon.Changes) (err error) {
	// bbolt inserts sorted keys much faster.
	for _, key := range slices.Sorted(maps.Keys(changes.Entries)) {
		if data := changes.Entries[key]; data == nil {
			err = entries.Delete(tx, key)
		} else {
			err = entries.Put(tx, key, data)
		}
		if err != nil {
			return err
		}
	}
	for _, outage := range changes.Outages {
		if err := outages.Append(tx, outage); err != nil {
			return err
		}
	}
	return saveEvents(tx, changes.Events)
}

// Cycle brings the cordons up to the present, and returns what they demand and when it is next due. If the store
// fails it says so, and still returns the restrictions: deadlines hold on a full disk too.
func (s *Service) Cycle(r Reading, now time.Time) (map[string]pool.Restriction, time.Time, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = r
	var due time.Time
	_, err := s.change(now, func() error {
		s.findBlackHoles(now)
		due = s.book.Settle(s.last.Config, s.machines(), now)
		return nil
	})
	notifyAt, notifyErr := s.notify(now)

	modes := map[cordon.Action]pool.Mode{cordon.Out: pool.Out, cordon.Drain: pool.Draining}
	restrictions := map[string]pool.Restriction{}
	for node, effect := range s.book.Effects() {
		restrictions[node] = pool.Restriction{Mode: modes[effect.Action], Barred: pool.NamesOf(effect.Barred...), FinishBy: effect.FinishBy, Why: effect.Why}
	}
	return restrictions, when.Soonest(due, notifyAt), errors.Join(err, notifyErr, s.prune(now))
}

// Report takes in a monitor's alerts.
func (s *Service) Report(alerts []cordon.Alert, by string, now time.Time) (receipt api.HookReceipt, err error) {
	err = s.request(now, func() error {
		receipt = api.HookReceipt(s.book.Report(alerts, by, now))
		return nil
	})
	return receipt, err
}

// request makes a change that someone asked for, and has it planned.
func (s *Service) request(now time.Time, edit func() error, also ...func(*store.Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	happened, err := s.change(now, edit, also...)
	if happened {
		s.Cycles.Wake()
	}
	return err
}

// Observe takes in runs that have ended, and cordons the black holes that they show.
func (s *Service) Observe(runs []*history.Run) {
	// Only those that ended by themselves are evidence.
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *history.Run) bool { return !r.Broke() && (r.Outcome != history.Completed || r.NeverRan) })
	if len(runs) == 0 {
		return
	}
	slices.SortStableFunc(runs, func(a, b *history.Run) int { return a.End.Compare(b.End) })
	now := s.Now()
	err := s.request(now, func() error {
		for _, r := range runs {
			if s.node(r.Node) != nil {
				s.holes.Observe(&s.last.Config.Recovery.BlackHoles, cordon.Run{Node: r.Node, User: r.User, Start: r.Start, End: r.End, Failed: r.Broke()}, now)
			}
		}
		s.findBlackHoles(now)
		return nil
	})
	if err != nil {
		s.Log.Error("cannot look for black holes", "error", err)
	}
}

func (s *Service) findBlackHoles(now time.Time) {
	settings := &s.last.Config.Recovery.BlackHoles
	// Real jobs run for hours, so those that still run are most of the evidence that a user's jobs are sound.
	if suspects := s.holes.Suspects(settings); len(suspects) > 0 {
		for i := range s.last.Nodes {
			n := &s.last.Nodes[i]
			for _, run := range n.Runs {
				if suspects[run.User] {
					s.holes.Observe(settings, cordon.Run{Node: n.Name, User: run.User, Start: run.Start, End: s.last.Seen, Running: true}, now)
				}
			}
		}
	}
	busy := func(node string) bool {
		n := s.node(node)
		return n != nil && slices.ContainsFunc(n.Runs, func(run pool.Run) bool { return s.last.Seen.Sub(run.Start) >= settings.Fast.Duration })
	}
	s.book.Report(s.holes.Find(settings, busy, now), store.Controller, now)
}
