// Package api declares the JSON API. Each route is declared once, as a typed Endpoint with its access rule;
// the HTTP handler, the client, the in-process call and the OpenAPI file all follow from that.
//
// A field of a request tagged `path:"name"` or `query:"name"` travels in the URL, and a []byte tagged
// `body:"raw"` is the unparsed body; tag these `json:"-"` too. The other fields are the JSON body.
// A `doc:"..."` tag describes a field in the OpenAPI file.
//
// The types here are promised to clients. A feature stores types of its own, so that either can change alone.
package api

import (
	"context"
	"io"
	"reflect"
)

// Prefix begins the path of every route.
const Prefix = "/api/v1"

// DefaultMaxBody is the largest request body, in bytes, of a route that sets no other limit.
const DefaultMaxBody = 1 << 20

// Route is an endpoint without its Go types.
type Route struct {
	Method string
	// Path follows Prefix, with {name} for each path field.
	Path    string
	Access  Access
	Summary string
	MaxBody int64
	In, Out reflect.Type
	layout
}

// Endpoint is a route that takes the struct In and answers with Out.
type Endpoint[In, Out any] struct{ *Route }

// None is the request or the answer of a route that has none.
type None struct{}

// Stream is an answer of plain bytes. Whoever receives it must close it.
type Stream struct{ io.ReadCloser }

// Declare makes an endpoint.
func Declare[In, Out any](method, path string, access Access, summary string) Endpoint[In, Out] {
	return Endpoint[In, Out]{&Route{
		Method: method, Path: path, Access: access, Summary: summary,
		MaxBody: DefaultMaxBody, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out](), layout: layoutOf(reflect.TypeFor[In]()),
	}}
}

// WithMaxBody sets the largest request body, in bytes.
func (e Endpoint[In, Out]) WithMaxBody(limit int64) Endpoint[In, Out] {
	e.MaxBody = limit
	return e
}

// Conn carries calls to a server: a *Client over HTTP, or Mux.Local in process.
type Conn interface {
	// Do sends the request in, and stores the answer through the pointer out.
	Do(ctx context.Context, route *Route, in, out any) error
}

// Call makes a request. A refusal by the server is an *Error.
func (e Endpoint[In, Out]) Call(ctx context.Context, conn Conn, in In) (Out, error) {
	var out Out
	err := conn.Do(ctx, e.Route, in, &out)
	return out, err
}

// List converts each of a feature's values to its wire type, or back. Nil stays nil.
func List[From, To any](values []From, convert func(From) To) []To {
	if values == nil {
		return nil
	}
	list := make([]To, len(values))
	for i, value := range values {
		list[i] = convert(value)
	}
	return list
}
