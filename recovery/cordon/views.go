package cordon

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/internal/format/when"
)

// Overview is the state of the automation.
type Overview struct {
	Pause  Pause
	Pool   Limit
	Groups []Limit
	// Waiting lists the nodes with a removal that an admin can confirm. Locked and Stale count cordons.
	Waiting       []string
	Locked, Stale int
	Unknown       []UnknownNode
	Truncated     []Truncation
}

// Overview returns the limits, and what an admin should look at.
func (b *Book) Overview(now time.Time) Overview {
	b.recount()
	o := Overview{Pause: b.pause, Pool: b.tally.pool, Groups: []Limit{}, Waiting: []string{}, Unknown: []UnknownNode{}, Truncated: []Truncation{}}
	for _, group := range slices.Sorted(maps.Keys(b.tally.groups)) {
		o.Groups = append(o.Groups, *b.tally.groups[group])
	}
	for _, name := range slices.Sorted(maps.Keys(b.unknown)) {
		o.Unknown = append(o.Unknown, b.unknown[name].UnknownNode)
	}
	for _, source := range slices.Sorted(maps.Keys(b.truncated)) {
		o.Truncated = append(o.Truncated, *b.truncated[source])
	}
	for _, r := range b.sorted() {
		if r.waits() {
			o.Waiting = append(o.Waiting, r.name)
		}
		for _, c := range r.Cordons {
			if c.State == Locked {
				o.Locked++
			} else if b.stale(c, now) {
				o.Stale++
			}
		}
	}
	return o
}

func (b *Book) stale(c *cordon, now time.Time) bool {
	after := b.silence(c.Source).StaleAfter.Duration
	return c.failing() && after > 0 && now.Sub(c.Heard) >= after
}

// Cordons lists every cordon, by node, and within a node from the strongest.
func (b *Book) Cordons(now time.Time) []Cordon {
	list := make([]Cordon, 0, len(b.records))
	for _, r := range b.sorted() {
		for _, c := range slices.SortedStableFunc(slices.Values(r.Cordons), strongerFirst) {
			list = append(list, Cordon{
				Node: r.name, Group: b.machines[r.name].Group, Source: c.Source, Check: c.Check,
				Action: c.effect(), Barred: b.presentNames(c.Barred), State: c.State, Why: c.Why, By: c.By, Order: c.order(),
				Since: c.Since, Heard: c.Heard, Stale: b.stale(c, now),
				Starts: c.Starts, Deadline: c.Deadline, Expires: c.Expires, Returns: c.Returns,
				WaitsFor: c.WaitsFor, Confirmed: c.Confirmed, Failures: r.Failures,
			})
		}
	}
	return list
}

// presentNames follows the renamings of groups, and sorts.
func (b *Book) presentNames(groups []string) []string {
	var names []string
	for _, group := range groups {
		names = append(names, b.config.Canonical(group))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Effect is what a node's cordons together demand of it.
type Effect struct {
	// Action is Out, Drain or empty.
	Action Action
	Barred []string
	// FinishBy is the start of planned maintenance, or zero.
	FinishBy time.Time
	// Deadline is when a drain turns into Out, or zero.
	Deadline time.Time
	Why      string
}

// Effects returns the effect on each node that is restricted.
func (b *Book) Effects() map[string]Effect {
	effects := map[string]Effect{}
	for name, r := range b.records {
		var effect Effect
		var reasons []*cordon
		for _, c := range r.Cordons {
			switch c.State {
			case Waiting:
				continue
			case Planned:
				effect.FinishBy = when.Soonest(effect.FinishBy, c.Starts)
			default:
				effect.Barred = append(effect.Barred, c.Barred...)
			}
			effect.Deadline = when.Soonest(effect.Deadline, c.evictsAt())
			reasons = append(reasons, c)
		}
		if len(reasons) == 0 {
			continue
		}
		lead := slices.MinFunc(reasons, strongerFirst)
		if lead.closes() {
			effect.Action = lead.effect()
		}
		effect.Barred, effect.Why = b.presentNames(effect.Barred), lead.describe(b.config.Location())
		if len(reasons) > 1 {
			effect.Why += fmt.Sprintf(", and %d more", len(reasons)-1)
		}
		effects[name] = effect
	}
	return effects
}

// evictsAt is when a cordon that does not evict now will; zero if never.
func (c *cordon) evictsAt() time.Time {
	if c.State == Planned && (c.Action == Out || c.Grace > 0) {
		return c.Starts.Add(c.Grace)
	}
	return c.Deadline
}
