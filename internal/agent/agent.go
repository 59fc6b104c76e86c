// Package agent is what runs on nodes and access points. It only carries things between the server
// and HTCondor, and keeps the last of them on disk for when the server is away.
package agent

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/internal/api"
	"groupshare/internal/version"
)

// Options is what an agent needs.
type Options struct {
	// Host is a node's Machine attribute, or an access point's name.
	Host string
	// Dir is where the agent keeps its files. A node with none keeps nothing.
	Dir string
	// EpochHistory is the schedd's file, on an access point.
	EpochHistory string
	// Connect is called again until it succeeds, so that client.toml may arrive after the agent starts.
	Connect func() (api.Conn, error)
	Log     hclog.Logger
	Now     func() time.Time
}

// The pause after a failure doubles between these. Its random part spreads out a whole pool's agents.
const shortestPause, longestPause = 500 * time.Millisecond, 10 * time.Second

// pollTimeout ends a poll whose server vanished without closing the connection.
const pollTimeout = api.PollWait + 20*time.Second

// retry runs work until it returns nil or ctx ends. It logs a fault once, however long it lasts, and pauses ever
// longer until work says that it has succeeded.
func retry(ctx context.Context, log hclog.Logger, message string, work func(succeeded func()) error) {
	pause, logged := shortestPause, ""
	for {
		err := work(func() { pause, logged = shortestPause, "" })
		if err == nil || ctx.Err() != nil {
			return
		}
		if err.Error() != logged {
			logged = err.Error()
			log.Warn(message, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause/4 + rand.N(pause*3/4)):
			pause = min(2*pause, longestPause)
		}
	}
}

// follow hands apply each new value of a long poll, until ctx ends. A value that apply fails on is fetched again.
func follow[T any](ctx context.Context, o Options, endpoint api.Endpoint[api.Poll, api.News[T]], apply func(api.News[T]) error) {
	var have, problem string
	poll := func(conn api.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		news, err := endpoint.Call(ctx, conn, api.Poll{Host: o.Host, Have: have, Problem: problem, Version: version.String(), Clock: o.Now()})
		if err != nil || news.Value == nil {
			return err
		}
		if err := apply(news); err != nil {
			have, problem = "", err.Error()
			return err
		}
		have, problem = news.Tag, ""
		return nil
	}
	retry(ctx, o.Log.With("step", endpoint.Path), "failed; will try again", func(succeeded func()) error {
		conn, err := o.Connect()
		if err != nil {
			return err
		}
		for ctx.Err() == nil {
			if err := poll(conn); err != nil {
				return err
			}
			succeeded()
		}
		return nil
	})
}
