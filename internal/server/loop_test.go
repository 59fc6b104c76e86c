package server

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A cycle that began before a change was stored may not have seen it.
func TestReplanWaitsForACycleThatBeginsAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cs, finish := newCycles(nil), make(chan struct{})
		go repeat(t.Context(), time.Now, cs.wanted, func(context.Context) (never time.Time) {
			cs.run(func() (*cycle, error) {
				<-finish
				return nil, nil
			})
			return never
		})
		synctest.Wait()
		var returned atomic.Bool
		go func() {
			cs.Replan(t.Context())
			returned.Store(true)
		}()
		for ended, want := range []bool{false, true} {
			synctest.Wait()
			finish <- struct{}{}
			if synctest.Wait(); returned.Load() != want {
				t.Errorf("after %d cycles, it has returned: %t", ended+1, !want)
			}
		}
	})
}
