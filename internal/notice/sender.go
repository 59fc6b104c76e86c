package notice

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/internal/store"
)

const (
	pollEvery = 500 * time.Millisecond
	// patience bounds each exchange with a server, so that one that hangs is tried anew.
	patience = 30 * time.Second
)

// Service empties the outbox, and shows it to the admins.
type Service struct {
	Store *store.Store
	// Config returns the one in force, so that a reload mends a wrong setting for what is queued already.
	Config func() *conf.Config
	Now    func() time.Time
	Log    hclog.Logger
}

// A transport is an open connection to the mail server or the webhook.
type transport interface {
	deliver(ctx context.Context, d Delivery, c content) error
	close()
}

// refusal is a failure of one delivery, which must not hold up the others.
type refusal struct{ error }

// channel is the state of mail, or of the webhook.
type channel struct {
	webhook bool
	dial    func(context.Context, conf.Notices) (transport, error)
	// While the server is away the whole channel pauses, which keeps the notices in order.
	failures int
	resume   time.Time
	failedAs conf.Notices
}

func channels() []*channel { return []*channel{{dial: dialMail}, {webhook: true, dial: dialWebhook}} }

// Run delivers until ctx ends. Mail and the webhook do not wait for each other.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, c := range channels() {
		running.Go(func() {
			ticker := time.NewTicker(pollEvery)
			defer ticker.Stop()
			for {
				select {
				case <-ctx.Done():
					return
				case <-ticker.C:
					s.attempt(ctx, c)
				}
			}
		})
	}
	running.Wait()
}

// attempt delivers what is due on a channel, unless that is pausing.
func (s *Service) attempt(ctx context.Context, c *channel) {
	settings := s.Config().Notices
	if s.Now().Before(c.resume) && settings == c.failedAs {
		return
	}
	err := s.flush(ctx, c, settings)
	if err == nil || ctx.Err() != nil {
		c.failures, c.resume = 0, time.Time{}
		return
	}
	c.failures++
	c.resume, c.failedAs = s.Now().Add(pause(settings, c.failures)), settings
	s.Log.Warn("notices wait in the outbox", "webhook", c.webhook, "error", err, "next_try", c.resume)
}

func pause(settings conf.Notices, failures int) time.Duration {
	return settings.RetryAfter.Duration << min(failures-1, 6)
}

func (s *Service) flush(ctx context.Context, c *channel, settings conf.Notices) error {
	due, err := s.due(c)
	if err != nil || len(due) == 0 {
		return err
	}
	connection, err := c.dial(ctx, settings)
	if err != nil {
		return errors.Join(err, s.noteFailure(due[0].ID, err, nil))
	}
	defer connection.close()
	for _, d := range due {
		if err := s.send(ctx, connection, d, settings); err != nil {
			return err
		}
	}
	return nil
}

// due returns the channel's deliveries whose turn has come, having dropped the expired ones.
func (s *Service) due(c *channel) (due []Delivery, err error) {
	waiting, err := store.Read(s.Store, Waiting)
	if err != nil {
		return nil, err
	}
	for _, d := range waiting {
		switch now := s.Now(); {
		case (d.To == Webhook) != c.webhook:
		case !d.Expires.IsZero() && !now.Before(d.Expires):
			s.Log.Warn("a notice expired before it could be delivered", "to", d.To, "subject", d.Subject)
			if err := s.drop(d.ID); err != nil {
				return nil, err
			}
		case !now.Before(d.NextTry):
			due = append(due, d)
		}
	}
	return due, nil
}

func (s *Service) send(ctx context.Context, connection transport, d Delivery, settings conf.Notices) error {
	var c content
	var found bool
	err := s.Store.View(func(tx *store.Tx) (err error) { c, found, err = contents.Get(tx, store.IDKey(d.ID)); return err })
	if !found { // an admin has just dropped it
		return err
	}
	err = connection.deliver(ctx, d, c)
	switch {
	case err == nil:
		s.Log.Debug("notice delivered", "to", d.To, "subject", d.Subject)
		return s.drop(d.ID)
	case errors.As(err, new(refusal)):
		s.Log.Warn("a notice was refused and will be tried again", "to", d.To, "error", err)
		return s.noteFailure(d.ID, err, &settings)
	}
	return errors.Join(err, s.noteFailure(d.ID, err, nil))
}

// noteFailure records a failed attempt. With settings, the delivery also gets a pause of its own.
func (s *Service) noteFailure(id uint64, cause error, settings *conf.Notices) error {
	return s.Store.Update(func(tx *store.Tx) error {
		d, found, err := deliveries.Get(tx, store.IDKey(id))
		if !found {
			return err
		}
		d.Attempts++
		d.LastError = cause.Error()
		if settings != nil {
			d.NextTry = s.Now().Add(pause(*settings, d.Attempts)).UTC()
		}
		return deliveries.Put(tx, store.IDKey(id), d)
	})
}

func (s *Service) drop(id uint64) error {
	return s.Store.Update(func(tx *store.Tx) error { return drop(tx, store.IDKey(id)) })
}
