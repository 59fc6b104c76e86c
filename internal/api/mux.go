package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
)

// Gate is what a Mux needs to know of the site.
type Gate interface {
	// Authenticate returns the holder of a token.
	Authenticate(secret string) (Caller, error)
	// AnonymousRead reports whether reading needs no token.
	AnonymousRead() bool
	// Canonical returns a group's present name.
	Canonical(group string) string
}

// Mux serves endpoints. Every call, over HTTP or in process, passes its route's access rule here.
type Mux struct {
	gate     Gate
	log      hclog.Logger
	http     *http.ServeMux
	routes   []*Route
	handlers map[*Route]func(ctx context.Context, c Caller, in any) (any, error)
	limiter  *limiter
}

// bodyTimeout bounds the reading of a request, so that a stalled client holds nothing.
const bodyTimeout = 2 * time.Minute

// NewMux returns a Mux with no routes.
func NewMux(gate Gate, log hclog.Logger) *Mux {
	return &Mux{
		gate: gate, log: log, http: http.NewServeMux(), limiter: newLimiter(),
		handlers: map[*Route]func(context.Context, Caller, any) (any, error){},
	}
}

// Handler answers an endpoint for a caller whom its access rule has admitted.
type Handler[In, Out any] = func(context.Context, Caller, In) (Out, error)

// Handle adds an endpoint. Call it before serving.
func Handle[In, Out any](m *Mux, e Endpoint[In, Out], handler Handler[In, Out]) {
	m.routes = append(m.routes, e.Route)
	m.handlers[e.Route] = func(ctx context.Context, c Caller, in any) (any, error) {
		if group := e.path["group"]; group != nil && e.Access == Owners {
			if err := c.MayDecideFor(m.gate.Canonical(reflect.ValueOf(in).FieldByIndex(group).String())); err != nil {
				return nil, err
			}
		}
		return handler(ctx, c, in.(In))
	}
	m.http.HandleFunc(e.Method+" "+Prefix+e.Path, func(w http.ResponseWriter, r *http.Request) {
		out, err := m.answer(w, r, e.Route)
		if err != nil {
			m.writeError(w, r, err)
			return
		}
		write(w, out)
	})
}

// Routes lists the routes in the order of their adding.
func (m *Mux) Routes() []*Route { return m.routes }

func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	m.http.ServeHTTP(w, r)
}

// Guard puts a handler that is no endpoint behind the API's tokens and rates. Any one of the rules admits.
func (m *Mux) Guard(next http.Handler, anyOf ...Access) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := m.admit(r, anyOf...); err != nil {
			m.writeError(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// admit returns the caller of a request that is within its rate, and that one of the rules admits.
func (m *Mux) admit(r *http.Request, anyOf ...Access) (Caller, error) {
	caller, refusal := m.Caller(r)
	// A bad token counts against its address, so that none can be guessed quickly.
	if err := m.Throttle(r, caller); err != nil {
		return Caller{}, err
	}
	if refusal != nil {
		return Caller{}, refusal
	}
	for _, rule := range anyOf {
		if refusal = rule.admit(caller, m.gate.AnonymousRead()); refusal == nil {
			break
		}
	}
	return caller, refusal
}

func (m *Mux) answer(w http.ResponseWriter, r *http.Request, route *Route) (any, error) {
	caller, err := m.admit(r, route.Access)
	if err != nil {
		return nil, err
	}
	// Only a test's recorder cannot take a deadline.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	in := reflect.New(route.In)
	if err := route.decodeRequest(r, in.Interface()); err != nil {
		return nil, err
	}
	_ = control.SetReadDeadline(time.Time{})
	return m.handlers[route](context.WithValue(r.Context(), addressKey{}, r.RemoteAddr), caller, in.Elem().Interface())
}

// Caller reads a bearer token, or the password of basic authentication, which is all that some monitors can send.
func (m *Mux) Caller(r *http.Request) (Caller, error) {
	header := r.Header.Get("Authorization")
	if header == "" {
		return Caller{}, nil
	}
	if _, password, ok := r.BasicAuth(); ok {
		return m.gate.Authenticate(password)
	}
	scheme, secret, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return Caller{}, Errorf(http.StatusUnauthorized, "send the token as \"Authorization: Bearer TOKEN\"")
	}
	return m.gate.Authenticate(strings.TrimSpace(secret))
}

func write(w http.ResponseWriter, out any) {
	if stream, ok := out.(Stream); ok {
		defer stream.Close()
		w.Header().Set("Content-Type", "application/octet-stream")
		if _, err := io.Copy(w, stream); err != nil {
			// Breaking the connection keeps the client from taking a part for the whole.
			panic(http.ErrAbortHandler)
		}
		return
	}
	if v := reflect.ValueOf(out); v.Kind() == reflect.Slice && v.IsNil() {
		out = []None{}
	}
	writeJSON(w, http.StatusOK, out)
}

func (m *Mux) writeError(w http.ResponseWriter, r *http.Request, err error) {
	status := StatusOf(err)
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="groupshare"`)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError:
		if r.Context().Err() == nil {
			m.log.Error("request failed", "route", r.Pattern, "error", err)
		}
	}
	writeJSON(w, status, Error{Message: err.Error()})
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	body, err := json.Marshal(v)
	if err != nil {
		writeJSON(w, http.StatusInternalServerError, Error{Message: err.Error()})
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// A client that has left cannot be told.
	_, _ = w.Write(append(body, '\n'))
}

// Local returns a connection that calls the handlers in process, as caller.
// Answers are not copied: treat them as read-only.
func (m *Mux) Local(caller Caller) Conn { return local{m, caller} }

type local struct {
	mux    *Mux
	caller Caller
}

func (l local) Do(ctx context.Context, route *Route, in, out any) error {
	handler, ok := l.mux.handlers[route]
	if !ok {
		return NotFoundf("no route %s %s", route.Method, route.Path)
	}
	if err := route.Access.admit(l.caller, l.mux.gate.AnonymousRead()); err != nil {
		return err
	}
	answer, err := handler(ctx, l.caller, in)
	if err != nil {
		return err
	}
	reflect.ValueOf(out).Elem().Set(reflect.ValueOf(answer))
	return nil
}
