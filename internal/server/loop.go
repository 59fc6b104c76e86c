package server

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"groupshare/controller"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// signal wakes a goroutine. Those raised while it is busy count as one.
type signal chan struct{}

func raise(signals ...signal) {
	for _, s := range signals {
		select {
		case s <- struct{}{}:
		default:
		}
	}
}

// repeat runs work at once, and again on each signal and at the time that it returns, unless that is zero.
func repeat(ctx context.Context, now func() time.Time, wanted signal, work func(context.Context) time.Time) {
	for ctx.Err() == nil {
		var due <-chan time.Time
		if next := work(ctx); !next.IsZero() {
			due = time.After(next.Sub(now()))
		}
		select {
		case <-ctx.Done():
		case <-wanted:
		case <-due:
		}
	}
}

// cycles lets the features ask for a cycle and wait for it. Each declares the methods that it needs.
type cycles struct {
	store                                             *store.Store
	wanted, readPool, readMembers, keepLedger, backUp signal
	// between is held by a cycle, a decision or a change of config.
	between sync.Mutex

	mu   sync.Mutex
	last *cycle
	// fault is why a cycle after the last failed, if one did.
	fault error
	// begun and ended count the cycles, and end closes when one next ends.
	begun, ended int
	end          chan struct{}
}

func newCycles(db *store.Store) *cycles {
	return &cycles{
		store: db, end: make(chan struct{}),
		wanted: make(signal, 1), readPool: make(signal, 1), readMembers: make(signal, 1), keepLedger: make(signal, 1), backUp: make(signal, 1),
	}
}

// run counts body as a cycle. That returns nil if the pool has not been read yet.
func (cs *cycles) run(body func() (*cycle, error)) {
	cs.between.Lock()
	defer cs.between.Unlock()
	cs.mu.Lock()
	cs.begun++
	cs.mu.Unlock()

	c, err := body()

	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.last, cs.fault, cs.ended = cmp.Or(c, cs.last), err, cs.begun
	close(cs.end)
	cs.end = make(chan struct{})
	raise(cs.keepLedger, cs.backUp)
}

// latest returns the last cycle that succeeded, if any, and the error of a later one.
func (cs *cycles) latest() (*cycle, error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.last, cs.fault
}

// Last returns the last cycle that succeeded, or nil.
func (cs *cycles) Last() *controller.Cycle {
	if c, _ := cs.latest(); c != nil {
		return c.Cycle
	}
	return nil
}

// Ended counts the cycles that have ended, and returns a channel that closes when the next does.
func (cs *cycles) Ended() (int, <-chan struct{}) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.ended, cs.end
}

// Await returns once there is a Last. Just after a start it waits for the first cycle.
func (cs *cycles) Await(ctx context.Context) error {
	for {
		_, end := cs.Ended()
		if c, fault := cs.latest(); c != nil {
			return nil
		} else if fault != nil {
			return api.Errorf(http.StatusServiceUnavailable, "no cycle has succeeded yet: %v", fault)
		}
		select {
		case <-end:
		case <-ctx.Done():
			return api.Errorf(http.StatusServiceUnavailable, "the server is still reading the pool")
		}
	}
}

// Wake starts a cycle at once, on the last reading of the pool.
func (cs *cycles) Wake() { raise(cs.wanted) }

// Reread is Wake, and also reads the pool and the members again.
func (cs *cycles) Reread() { raise(cs.wanted, cs.readPool, cs.readMembers) }

// Replan is Wake, but waits for that cycle, so that the caller's next read shows what it has stored.
func (cs *cycles) Replan(ctx context.Context) {
	cs.mu.Lock()
	before := cs.begun
	cs.mu.Unlock()
	cs.Wake()
	for ended, end := cs.Ended(); ended <= before && ctx.Err() == nil; ended, end = cs.Ended() {
		select {
		case <-end:
		case <-ctx.Done():
		}
	}
}

// Between runs work while no cycle runs, no decision is stored, and the config does not change.
func (cs *cycles) Between(work func() error) error {
	cs.between.Lock()
	defer cs.between.Unlock()
	return work()
}

// Decide stores a change between two cycles, and waits for the one that acts on it.
func (cs *cycles) Decide(ctx context.Context, change func(*store.Tx) error) error {
	if err := cs.Between(func() error { return cs.store.Update(change) }); err != nil {
		return err
	}
	cs.Replan(ctx)
	return nil
}
