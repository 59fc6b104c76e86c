package api

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
)

func TestAParkedRequestIsAnsweredOnItsOwnConnection(t *testing.T) {
	type order struct {
		wake context.Context
		wait time.Duration
	}
	orders, parked, answered := make(chan order, 1), make(chan bool, 1), make(chan bool, 1)
	poll, mux, lot := Declare[None, string](http.MethodGet, "/poll", Anyone, ""), NewMux(openGate{}, hclog.NewNullLogger()), NewLot()
	Handle(mux, poll, func(ctx context.Context, _ Caller, _ None) (string, error) {
		o := <-orders
		parked <- Park(ctx, o.wake, o.wait, func() any { answered <- true; return "news" })
		return "", ErrParked
	})
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(lot.Offer(mux))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()
	defer lot.Close()
	go func() { _ = http.Serve(lot, lot.Offer(mux)) }()
	client := &Client{base: server.URL, token: ClientSettings{}.token, http: server.Client()}

	for _, end := range []string{"woken", "timed out", "woken", "left"} {
		wake, woken := context.WithCancel(context.Background())
		call, leave := context.WithCancel(t.Context())
		wait := time.Hour
		if end == "timed out" {
			wait = time.Millisecond
		}
		orders <- order{wake, wait}
		go func() {
			if !<-parked || end == "left" {
				leave()
			} else if end == "woken" {
				woken()
			}
		}()
		if got, _ := poll.Call(call, client, None{}); (got == "news") == (end == "left") {
			t.Fatalf("%s: got %q", end, got)
		}
		<-answered
		woken()
		leave()
	}
	if got := connections.Load(); got != 1 {
		t.Errorf("the polls took %d connections", got)
	}
}
