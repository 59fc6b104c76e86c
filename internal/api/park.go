package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// ErrParked is what a handler returns after Park has succeeded.
var ErrParked = errors.New("the request is parked")

// Lot holds long polls outside net/http, whose buffers and stacks for a waiting request come to
// 400 MB for 10,000 agents. It is a listener of the connections that have been answered: serve it.
type Lot struct {
	answered chan answered
	turns    chan struct{}
	// lastNews is when a poll that had been woken was last answered.
	lastNews atomic.Pointer[time.Time]
	closed   context.Context
	close    context.CancelFunc
}

type answered struct {
	conn net.Conn
	at   time.Time
}

// A change may wake every agent. Taking turns keeps their stacks small. A client that is slow to read gives up its turn.
const turnsAtOnce, longestTurn = 16, 100 * time.Millisecond

// The requests that follow wait for a lull in the news, so that they do not hold up the answers to the others.
const lull, longestHold = 50 * time.Millisecond, 2 * time.Second

func (l *Lot) inTurn(step func()) {
	l.turns <- struct{}{}
	end := sync.OnceFunc(func() { <-l.turns })
	defer end()
	defer time.AfterFunc(longestTurn, end).Stop()
	step()
}

// NewLot returns an empty lot.
func NewLot() *Lot {
	l := &Lot{answered: make(chan answered), turns: make(chan struct{}, turnsAtOnce)}
	l.closed, l.close = context.WithCancel(context.Background())
	return l
}

// Accept implements net.Listener.
func (l *Lot) Accept() (net.Conn, error) {
	select {
	case a := <-l.answered:
		for last := l.lastNews.Load(); last != nil && time.Since(*last) < lull && time.Since(a.at) < longestHold; last = l.lastNews.Load() {
			time.Sleep(lull)
		}
		runtime.Gosched() // lets the last request be served, so that thousands are not under way at once
		return a.conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

// Close ends every parked request.
func (l *Lot) Close() error { l.close(); return nil }

// Addr implements net.Listener.
func (*Lot) Addr() net.Addr { return &net.UnixAddr{Name: "parked requests"} }

type parkingKey struct{}

type parking struct {
	lot    *Lot
	writer http.ResponseWriter
}

// Offer lets the requests of a handler park, where the protocol allows it.
func (l *Lot) Offer(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Proto == "HTTP/1.1" && r.Method == http.MethodGet && r.ContentLength == 0 && !r.Close {
			r = r.WithContext(context.WithValue(r.Context(), parkingKey{}, parking{l, w}))
		}
		handler.ServeHTTP(w, r)
	})
}

// Park takes over the request of ctx, or reports that it cannot. Once wake has ended, wait has passed
// or the client has left, it calls answer, once, and sends the result.
func Park(ctx, wake context.Context, wait time.Duration, answer func() any) bool {
	p, offered := ctx.Value(parkingKey{}).(parking)
	if !offered {
		return false
	}
	conn, _, err := http.NewResponseController(p.writer).Hijack()
	if err != nil {
		return false
	}
	go p.lot.hold(wake, conn, wait, answer)
	return true
}

func (l *Lot) hold(wake context.Context, conn net.Conn, wait time.Duration, answer func() any) {
	open := l.await(wake, conn, wait)
	l.inTurn(func() {
		if wake.Err() != nil {
			l.lastNews.Store(new(time.Now()))
		}
		out := answer()
		open = open && l.closed.Err() == nil && respond(conn, out) == nil
	})
	if !open {
		conn.Close()
		return
	}
	select {
	case l.answered <- answered{conn, time.Now()}:
	case <-l.closed.Done():
		conn.Close()
	}
}

// await reads, since that is how to learn that the client has left, and is woken by moving the deadline.
func (l *Lot) await(wake context.Context, conn net.Conn, wait time.Duration) (stayed bool) {
	if conn.SetReadDeadline(time.Now().Add(wait)) != nil {
		return false
	}
	// Once run here, it cannot cut the connection's next request short.
	interrupt := sync.OnceFunc(func() { _ = conn.SetReadDeadline(time.Unix(1, 0)) }) // on a broken connection the read ends anyway
	defer interrupt()
	defer context.AfterFunc(wake, interrupt)()
	defer context.AfterFunc(l.closed, interrupt)()
	// Any byte means that the client is leaving, so it need not be decrypted, which would double the stack.
	wire := conn
	if secured, ok := conn.(*tls.Conn); ok {
		wire = secured.NetConn()
	}
	_, err := wire.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded)
}

func respond(conn net.Conn, out any) error {
	body, err := json.Marshal(out)
	if err != nil {
		return err
	}
	var response bytes.Buffer
	fmt.Fprintf(&response, "HTTP/1.1 200 OK\r\nCache-Control: no-store\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	if err := conn.SetDeadline(time.Now().Add(bodyTimeout)); err != nil {
		return err
	}
	if _, err := response.WriteTo(conn); err != nil {
		return err
	}
	return conn.SetDeadline(time.Time{})
}
