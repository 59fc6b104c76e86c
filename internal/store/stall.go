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
