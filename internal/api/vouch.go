package api

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
)

// UserHeader is how root, or the agent's own account, tells an access point's agent which user to vouch for.
const UserHeader = "Groupshare-User"

// NewSocketClient returns a client that calls the server through the Unix socket of an access point's agent, which
// vouches for the caller. user may be empty.
func NewSocketClient(socket, user string) *Client {
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}
	return &Client{base: "http://agent", token: ClientSettings{}.token, user: user, http: &http.Client{Transport: transport}}
}

// As returns a client that sends another token over the same connections.
func (c *Client) As(token string) *Client {
	other := *c
	other.token = ClientSettings{Token: token}.token
	return &other
}

// Relay passes a request on to the server with this client's token, and streams the answer back.
// After an error, nothing has been written.
func (c *Client) Relay(w http.ResponseWriter, r *http.Request) error {
	req, err := http.NewRequestWithContext(r.Context(), r.Method, c.base+r.URL.RequestURI(), r.Body)
	if err != nil {
		return err
	}
	token, err := c.token()
	if err != nil {
		return err
	}
	req.ContentLength = r.ContentLength
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header["Content-Type"] = r.Header["Content-Type"]
	resp, err := c.http.Transport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("cannot reach the server at %s: %w", c.base, err)
	}
	defer resp.Body.Close()
	w.Header()["Content-Type"] = resp.Header["Content-Type"]
	w.WriteHeader(resp.StatusCode)
	if _, err := io.Copy(w, resp.Body); err != nil {
		panic(http.ErrAbortHandler) // as in write
	}
	return nil
}

// WriteError answers with a refusal, as the server would.
func WriteError(w http.ResponseWriter, err error) {
	writeJSON(w, StatusOf(err), Error{Message: err.Error()})
}

// Narrow cuts an endpoint's answers to a User down to what is their own. Call it after Handle.
// Where the site lets anyone read the whole answer, a user may too.
func Narrow[In, Out any](m *Mux, e Endpoint[In, Out], own func(user string, whole Out) Out) {
	handler := m.handlers[e.Route]
	m.handlers[e.Route] = func(ctx context.Context, c Caller, in any) (any, error) {
		out, err := handler(ctx, c, in)
		if err != nil || c.Role != User || e.Access == Readers && m.gate.AnonymousRead() {
			return out, err
		}
		return own(c.User, out.(Out)), nil
	}
}

type addressKey struct{}

// Address says where the request of a handler's context came from. It is empty for a call in process.
func Address(ctx context.Context) string {
	address, _ := ctx.Value(addressKey{}).(string)
	host, _, _ := net.SplitHostPort(address)
	return host
}
