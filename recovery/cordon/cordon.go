// Package cordon decides which nodes are out of the pool, and when they come back. It reads what monitors send,
// finds black holes, and keeps each node's cordons within the site's limits.
//
// Nothing here reads a clock, a file or the pool: the caller passes the time and stores the changes.
package cordon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/when"
)

// Action is what a cordon does to its node.
type Action string

// The actions, from the strongest.
const (
	Out   Action = "out"   // jobs are evicted and none starts
	Drain Action = "drain" // jobs finish and none starts
	Bar   Action = "bar"   // some groups' jobs do not start
)

// State is where a cordon stands in its life.
type State string

// The states. Planned and waiting cordons are not in force yet.
const (
	Planned    State = "planned"    // maintenance that starts later
	Waiting    State = "waiting"    // kept back by a limit or a pause
	Active     State = "active"     // the problem lasts
	Recovering State = "recovering" // the problem is gone; the healthy period runs
	Locked     State = "locked"     // the problem is gone, but it came too often: an admin must release the node
)

// The sources that are no monitors.
const (
	byHand    = "admin"
	blackHole = "black-hole"
)

// Cordon is one source's reason to keep one node out.
type Cordon struct {
	Node, Group, Source, Check string
	Action                     Action
	Barred                     []string
	State                      State
	Why, By, Order, WaitsFor   string

	Since, Heard, Starts, Deadline, Expires, Returns time.Time
	Stale, Confirmed                                 bool
	Failures                                         int
}

// demand is what a rule or an admin asks of a node.
type demand struct {
	Action Action   `json:"action"`
	Barred []string `json:"barred,omitempty"`
	// Grace is how long a drain may take; zero for no deadline.
	Grace time.Duration `json:"grace,omitempty"`
}

func (d demand) equal(o demand) bool {
	return d.Action == o.Action && d.Grace == o.Grace && slices.Equal(d.Barred, o.Barred)
}

// covers reports whether d does all the harm that o would.
func (d demand) covers(o demand) bool {
	switch {
	case d.Action == Bar:
		return o.Action == Bar && !slices.ContainsFunc(o.Barred, func(g string) bool { return !slices.Contains(d.Barred, g) })
	case d.Action == Out || o.Action == Bar:
		return true
	}
	return o.Action == Drain && (o.Grace == 0 || d.Grace != 0 && d.Grace <= o.Grace)
}

// key tells a node's cordons apart. One check may fail for several things, such as disks: ID says for which.
type key struct {
	Source string `json:"source"`
	ID     string `json:"id"`
}

// cordon is a Cordon as it is stored.
type cordon struct {
	key
	demand
	Check string `json:"check"`
	State State  `json:"state"`
	Why   string `json:"why"`
	By    string `json:"by"`

	Since    time.Time `json:"since"`
	Heard    time.Time `json:"heard,omitzero"`
	Starts   time.Time `json:"starts,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
	Expires  time.Time `json:"expires,omitzero"`
	Returns  time.Time `json:"returns,omitzero"`
	// Overdue says that a drain's deadline has passed.
	Overdue bool `json:"overdue,omitempty"`
	// Silent says that the history tells of the source's silence.
	Silent bool `json:"silent,omitempty"`

	// Wanted is a stronger demand that has yet to pass the limits.
	Wanted    *demand `json:"wanted,omitempty"`
	WaitsFor  string  `json:"waits_for,omitempty"`
	Confirmed bool    `json:"confirmed,omitempty"`
}

func (c *cordon) automatic() bool { return c.Source != byHand }
func (c *cordon) inForce() bool   { return c.State != Planned && c.State != Waiting }
func (c *cordon) pending() bool   { return c.State == Waiting || c.Wanted != nil }

// order identifies the admin's order that the cordon is part of; empty if it is automatic.
func (c *cordon) order() string {
	if c.automatic() {
		return ""
	}
	return digest(fmt.Sprintf("%q %q %q %d", c.By, c.Why, c.Barred, c.Starts.Unix()))[:8]
}

// closes reports whether the cordon keeps all jobs from starting.
func (c *cordon) closes() bool { return c.inForce() && c.Action != Bar }

// failing reports whether the source still holds the problem to last.
func (c *cordon) failing() bool { return c.State == Waiting || c.State == Active }

// request is the demand that waits, or else the one in force.
func (c *cordon) request() demand {
	if c.Wanted != nil {
		return *c.Wanted
	}
	return c.demand
}

// effect is the action that the cordon has come to.
func (c *cordon) effect() Action {
	if c.Overdue {
		return Out
	}
	return c.Action
}

// enforce puts a demand in force from now.
func (c *cordon) enforce(d demand, now time.Time) {
	c.demand, c.State, c.Wanted, c.WaitsFor = d, Active, nil, ""
	c.Deadline, c.Returns, c.Overdue = time.Time{}, time.Time{}, false
	if d.Grace > 0 {
		c.Deadline = now.Add(d.Grace)
	}
}

// due is when time alone next changes the cordon; zero if never.
func (c *cordon) due() time.Time {
	switch {
	case c.State == Planned:
		return c.Starts
	case c.State == Recovering:
		return c.Returns
	case c.Overdue:
		return c.Expires
	}
	return when.Soonest(c.Deadline, c.Expires)
}

// cause names the cordon in reports.
func (c *cordon) cause() string {
	if c.Source == c.Check {
		return c.Source
	}
	return c.Source + ": " + c.Check
}

// describe words the cordon as the reason for a node's mode.
func (c *cordon) describe(zone *time.Location) string {
	text := c.cause()
	if !c.automatic() {
		text = "by " + c.By
	}
	if c.Why != "" {
		text += ": " + c.Why
	}
	switch {
	case c.State == Planned:
		return "maintenance from " + clock(c.Starts, zone) + ", " + text
	case c.State == Recovering:
		return text + " (healthy again; returns at " + clock(c.Returns, zone) + ")"
	case c.State == Locked:
		return text + " (failed too often; an admin must release it)"
	case c.Overdue:
		return text + " (the drain's deadline has passed)"
	case c.Action == Bar:
		return strings.Join(c.Barred, ", ") + " barred, " + text
	}
	return text
}

// summary words what the cordon was, for the history of its end.
func (c *cordon) summary(zone *time.Location) string {
	text := c.words()
	if !c.Starts.IsZero() {
		text += " from " + clock(c.Starts, zone)
	}
	if !c.automatic() {
		text += " by " + c.By
	}
	if c.Why != "" {
		text += " (" + c.Why + ")"
	}
	return text
}

func (d demand) words() string {
	switch {
	case d.Action == Bar:
		return "bar " + strings.Join(d.Barred, ", ")
	case d.Grace > 0:
		return "drain for at most " + when.Roughly(d.Grace)
	}
	return string(d.Action)
}

// strongerFirst orders cordons by which best explains a node's mode.
func strongerFirst(a, b *cordon) int {
	rank := func(c *cordon) int {
		if !c.inForce() {
			return 3
		}
		return slices.Index([]Action{Out, Drain, Bar}, c.effect())
	}
	return cmp.Or(rank(a)-rank(b), firstIf(a.State == Active, b.State == Active), a.Starts.Compare(b.Starts), a.Since.Compare(b.Since))
}

// firstIf compares so that true sorts before false.
func firstIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func reached(t, now time.Time) bool { return !t.IsZero() && !now.Before(t) }

func clock(t time.Time, zone *time.Location) string { return t.In(zone).Format("2006-01-02 15:04 MST") }
