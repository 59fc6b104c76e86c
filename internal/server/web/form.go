package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
)

// form reads typed values from a request. It keeps the first fault, after which submit calls nothing.
type form struct {
	*visit
	err error
	// warning is shown with the outcome of an action that was done, but not quite as wished.
	warning string
}

// submit calls the API unless the form has a fault.
func submit[In, Out any](f *form, endpoint api.Endpoint[In, Out], in In) (out Out) {
	if f.err == nil {
		out, f.err = endpoint.Call(f.ctx, f.conn, in)
	}
	return out
}

func (f *form) refuse(format string, args ...any) {
	if f.err == nil {
		f.err = api.Invalidf(format, args...)
	}
}

func (f *form) required(name string) string {
	if f.Param(name) == "" {
		f.refuse("%s is missing", name)
	}
	return f.Param(name)
}

// number returns nil for an empty field.
func (f *form) number(name string) *int {
	if f.Param(name) == "" {
		return nil
	}
	n, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(f.Param(name), "%")))
	if err != nil {
		f.refuse("%s: %.40q is not a whole number", name, f.Param(name))
	}
	return &n
}

// count returns zero for an empty field.
func (f *form) count(name string) int {
	n := *cmp.Or(f.number(name), new(int))
	if n < 0 {
		f.refuse("%s: %d is below zero", name, n)
	}
	return n
}

func (f *form) id() uint64 { return uint64(f.count("id")) }

// time returns zero for an empty field.
func (f *form) time(name string) time.Time {
	if f.Param(name) == "" {
		return time.Time{}
	}
	t, err := when.ParseTime(f.Param(name), f.now, f.config.Location())
	if err != nil {
		f.refuse("%s: %v", name, err)
	}
	return t
}

// span returns zero for an empty field.
func (f *form) span(name string) time.Duration {
	d, err := when.ParseDuration(cmp.Or(f.Param(name), "0"))
	if err != nil {
		f.refuse("%s: %v", name, err)
	}
	return d
}

func (f *form) choice(name string, choices ...string) string {
	if !slices.Contains(choices, f.Param(name)) {
		f.refuse("%s: choose one of %s", name, strings.Join(choices, ", "))
	}
	return f.Param(name)
}
