package server

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/robfig/cron/v3"

	"groupshare/controller/plan"
	"groupshare/internal/api"
)

// cycles lets others ask for a cycle and wait for it.
type cycles struct {
	wanted signal
	// state belongs to the goroutine that runs the cycles.
	state plan.State

	mu   sync.Mutex
	last *cycle
	// fault is why the last cycle failed, if it did.
	fault error
	// running closes at the end of the cycle that runs now, and next at the end of the one after it.
	running, next chan struct{}
}

func newCycles() *cycles { return &cycles{wanted: newSignal(), next: make(chan struct{})} }

// signal wakes a goroutine. Those raised while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wake starts a cycle at once. Call it after storing any change that the plan depends on.
func (s *Server) wake() { s.cycles.wanted.raise() }

// replan is wake, but waits for that cycle, so that the caller's next read shows the change.
func (s *Server) replan(ctx context.Context) {
	s.cycles.mu.Lock()
	done := s.cycles.next
	s.cycles.mu.Unlock()
	s.wake()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// cycleEnd returns a channel that closes when a cycle next ends.
func (s *Server) cycleEnd() <-chan struct{} {
	s.cycles.mu.Lock()
	defer s.cycles.mu.Unlock()
	if s.cycles.running != nil {
		return s.cycles.running
	}
	return s.cycles.next
}

// latest returns the last cycle. Just after a start it waits for the first.
func (s *Server) latest(ctx context.Context) (*cycle, error) {
	for {
		end := s.cycleEnd()
		if c, fault := s.lastCycle(); c != nil {
			return c, nil
		} else if fault != nil {
			return nil, api.Errorf(http.StatusServiceUnavailable, "no cycle has succeeded yet: %v", fault)
		}
		select {
		case <-end:
		case <-ctx.Done():
			return nil, api.Errorf(http.StatusServiceUnavailable, "the server is still reading the pool")
		}
	}
}

// lastCycle returns the last cycle that succeeded, if any, and the error of a later one.
func (s *Server) lastCycle() (*cycle, error) {
	s.cycles.mu.Lock()
	defer s.cycles.mu.Unlock()
	return s.cycles.last, s.cycles.fault
}

// keepCycling plans apart from the reading of the pool, so that a hung query delays no decision.
func (s *Server) keepCycling(ctx context.Context) {
	var used *reading
	var deadline <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.cycles.wanted:
		case <-deadline:
		}
		r := s.watcher.latest.Load()
		c := s.cycles.run(func() (*cycle, error) {
			if r == nil {
				return nil, nil
			}
			c, err := s.runCycle(r, r != used)
			if err != nil {
				s.log.Error("the cycle failed; nodes keep their directives", "error", err)
			}
			return c, err
		})
		used, deadline = r, nil
		if c != nil && !c.Result.Next.IsZero() {
			deadline = time.After(max(c.Result.Next.Sub(s.now()), time.Second))
		}
	}
}

func (cs *cycles) run(body func() (*cycle, error)) *cycle {
	cs.mu.Lock()
	cs.running, cs.next = cs.next, make(chan struct{})
	cs.mu.Unlock()

	c, err := body()

	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c != nil {
		cs.last = c
	}
	close(cs.running)
	cs.running, cs.fault = nil, err
	return c
}

// keepReading reads the pool on the config's schedule, and starts a cycle after each reading.
func (s *Server) keepReading(ctx context.Context) {
	for {
		settings := s.config().Server
		// The config's check has parsed it before.
		schedule, _ := cron.ParseStandard(settings.Schedule)
		due := time.After(schedule.Next(s.now().In(s.config().Location())).Sub(s.now()))
		s.watcher.read(ctx, &settings)
		s.wake()
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-s.watcher.wanted:
		}
	}
}
