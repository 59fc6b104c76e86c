package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"groupshare/internal/api"
	"groupshare/internal/store"
)

const (
	// pollEvery is short because black holes are found by these runs. An idle poll is a few stat calls.
	pollEvery = 500 * time.Millisecond
	// heartbeatEvery is how soon an idle access point learns that the server's store was restored.
	heartbeatEvery = 10 * time.Second
	callTimeout    = 5 * time.Minute
)

type collector struct {
	Options
	// news wakes the sender.
	news chan struct{}

	mu      sync.Mutex
	problem string
	// conn belongs to whichever goroutine sends.
	conn api.Conn
}

// collect follows the access point's epoch history, and spools its runs until the server has them, until ctx ends.
// It outlasts every fault, and tells the server of those that it can.
func collect(ctx context.Context, o Options) {
	c := &collector{Options: o, news: make(chan struct{}, 1)}
	path := filepath.Join(o.Dir, "spool.db")
	retry(ctx, c.Log, "cannot use the spool", func(func()) error {
		err := c.useSpool(ctx, path)
		if errors.Is(err, store.ErrDamaged) {
			// A new spool reads the whole history again, and the server reports what that cannot make up for.
			err = errors.Join(err, os.Rename(path, path+".damaged"))
		}
		if ctx.Err() == nil {
			_, _ = c.call(ctx, api.Delivery{Collector: api.Collector{Problem: err.Error()}}) // retry logs the cause
		}
		return err
	})
}

// useSpool returns when ctx ends, or the spool cannot be opened or is damaged.
func (c *collector) useSpool(ctx context.Context, path string) error {
	db, err := store.Open(path)
	if err != nil {
		return err
	}
	defer db.Close()
	group, ctx := errgroup.WithContext(ctx)
	for message, work := range map[string]func(context.Context, spool, func()) error{
		"cannot collect runs": c.follow, "cannot deliver runs; they stay in the spool": c.send,
	} {
		group.Go(func() (damage error) {
			retry(ctx, c.Log, message, func(succeeded func()) error {
				err := work(ctx, spool{db}, succeeded)
				if errors.Is(err, store.ErrDamaged) {
					damage, err = err, nil
				}
				return err
			})
			return damage
		})
	}
	return errors.Join(group.Wait(), ctx.Err())
}

func (c *collector) follow(ctx context.Context, s spool, succeeded func()) error {
	if c.EpochHistory == "" {
		c.setProblem("the epoch history is off: set JOB_EPOCH_HISTORY")
		return nil
	}
	f := &follower{Options: c.Options, spool: s, stored: c.wake}
	defer f.close()
	for tick := time.Tick(pollEvery); ; {
		if err := f.poll(ctx); err != nil {
			c.setProblem(err.Error())
			return err
		}
		c.setProblem("")
		succeeded()
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

func (c *collector) wake() {
	select {
	case c.news <- struct{}{}:
	default:
	}
}

func (c *collector) setProblem(problem string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if problem != c.problem {
		c.problem = problem
		c.wake()
	}
}

// send empties the spool whenever there is news, and is heard even when there is none.
func (c *collector) send(ctx context.Context, s spool, succeeded func()) error {
	for {
		delivery, keys, err := s.oldest()
		if err != nil {
			return err
		}
		c.mu.Lock()
		delivery.Collector.Problem = c.problem
		c.mu.Unlock()
		ack, err := c.call(ctx, delivery)
		if err != nil {
			return err
		}
		if err := s.delivered(keys, delivery, ack.Had); err != nil {
			return err
		}
		if succeeded(); len(delivery.Runs) >= batchRuns {
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		case <-c.news:
		case <-time.After(heartbeatEvery):
		}
	}
}

func (c *collector) call(ctx context.Context, delivery api.Delivery) (api.DeliveryAck, error) {
	if c.conn == nil {
		conn, err := c.Connect()
		if err != nil {
			return api.DeliveryAck{}, err
		}
		c.conn = conn
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	delivery.Collector.Host, delivery.Collector.File, delivery.Collector.Clock = c.Host, c.EpochHistory, c.Now().UTC()
	return api.DeliverRuns.Call(ctx, c.conn, delivery)
}
