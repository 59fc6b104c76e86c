package cordon

import (
	"time"
)

// Event is a step in a node's history.
type Event struct {
	Time   time.Time `json:"time"`
	Node   string    `json:"node"`
	Group  string    `json:"group"`
	Kind   string    `json:"event"`
	Source string    `json:"source"`
	Check  string    `json:"check"`
	Why    string    `json:"why"`
	Detail string    `json:"detail"`
	By     string    `json:"by"`
}

// Outage is a span for which a node was down for one cause.
type Outage struct {
	Node  string    `json:"node"`
	Group string    `json:"group"`
	Cores int       `json:"cores"`
	Cause string    `json:"cause"`
	Start time.Time `json:"start"`
	// End is zero while the outage lasts.
	End time.Time `json:"end,omitzero"`
}

// absence is the cause of the downtime of a node that has no cordon.
const absence = "absent from the collector"

// note adds to a node's history. c is nil for what concerns the whole node. The event is valid until the next one.
func (b *Book) note(r *record, c *cordon, kind, detail, by string, now time.Time) *Event {
	event := Event{Time: now.UTC(), Node: r.name, Group: b.machines[r.name].Group, Kind: kind, Detail: detail, By: by}
	if c != nil {
		event.Source, event.Check, event.Why = c.Source, c.Check, c.Why
	}
	b.changes.Events = append(b.changes.Events, event)
	b.touch(r)
	return &b.changes.Events[len(b.changes.Events)-1]
}

// clockDowntime ends and begins outages to suit the node's cordons.
func (b *Book) clockDowntime(r *record, now time.Time) {
	machine, managed := b.machines[r.name]
	var want *Outage
	if lead := r.lead(); managed && lead != nil && lead.closes() {
		want = &Outage{r.name, machine.Group, machine.Cores, lead.cause(), now.UTC(), time.Time{}}
	} else if machine.Absent {
		want = &Outage{r.name, machine.Group, machine.Cores, absence, now.UTC(), time.Time{}}
	}
	was := r.Outage
	if was == want || was != nil && want != nil && was.Cause == want.Cause && was.Group == want.Group {
		return
	}
	if was != nil && now.After(was.Start) {
		was.End = now.UTC()
		b.changes.Outages = append(b.changes.Outages, *was)
	}
	r.Outage = want
	b.touch(r)
}

// Outages returns those that still last.
func (b *Book) Outages() []Outage {
	var open []Outage
	for _, r := range b.sorted() {
		if r.Outage != nil {
			open = append(open, *r.Outage)
		}
	}
	return open
}
