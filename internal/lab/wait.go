package lab

import (
	"context"
	"fmt"
	"time"
)

// Patience is the longest that Wait waits.
const Patience = 3 * time.Minute

// Wait calls check, less and less often, until it returns nil. It gives up with check's last
// complaint when ctx ends or Patience is spent.
func Wait(ctx context.Context, what string, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s: %w", what, err)
		case <-time.After(pause):
		}
	}
}
