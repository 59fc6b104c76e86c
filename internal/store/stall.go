package store

import (
	"sync"
	"time"
)

// progress watches the updates that have been asked for.
type progress struct {
	mu      sync.Mutex
	pending int
	// since is when one last ended, or the first of those that are pending was asked for.
	since time.Time
}

func (p *progress) begin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pending++; p.pending == 1 {
		p.since = time.Now()
	}
}

func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending, p.since = p.pending-1, time.Now()
}

// Stalled returns for how long updates have been waiting without any of them ending.
func (s *Store) Stalled() time.Duration {
	s.updates.mu.Lock()
	defer s.updates.mu.Unlock()
	if s.updates.pending == 0 {
		return 0
	}
	return time.Since(s.updates.since)
}

// GiveWay is for long work, between two of its updates. If others wait, it pauses until they are through, or for
// half a second. An order is several updates in a row, each of which would otherwise wait its turn anew.
func (s *Store) GiveWay() {
	const lull, longest = 25 * time.Millisecond, 500 * time.Millisecond
	busy := func(within time.Duration) bool {
		s.updates.mu.Lock()
		defer s.updates.mu.Unlock()
		return s.updates.pending > 0 || time.Since(s.updates.since) < within
	}
	for paused := time.Duration(0); paused < longest && busy(min(paused, lull)); paused += lull {
		time.Sleep(lull)
	}
}
