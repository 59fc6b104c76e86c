package cordon

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/when"
)

// Settle brings the book up to the present config, pool and time: deadlines pass, cordons expire, nodes
// return, and waiting removals take the room that is free. A node that is no longer among the machines keeps
// its cordons. Settle returns when it is next due; zero if never.
func (b *Book) Settle(config *conf.Config, machines []Machine, now time.Time) time.Time {
	b.config = config
	if b.learn(machines) {
		b.recount()
		b.adoptUnknown(now)
	}
	b.forgetUnknown(now)
	b.forgetTruncations(now)
	return b.settle(now)
}

// learn takes in the machines, and reports whether they are other ones than before.
func (b *Book) learn(machines []Machine) (changed bool) {
	if len(machines) == len(b.machines) && !slices.ContainsFunc(machines, func(m Machine) bool { return b.machines[m.Name] != m }) {
		return false
	}
	b.machines = make(map[string]Machine, len(machines))
	for _, machine := range machines {
		b.machines[machine.Name] = machine
		if machine.Absent {
			b.record(machine.Name)
		}
	}
	b.index = hostlist.NewIndex(slices.Sorted(maps.Keys(b.machines)))
	return true
}

func (b *Book) settle(now time.Time) (next time.Time) {
	records := b.sorted()
	for _, r := range records {
		for _, c := range slices.Clone(r.Cordons) {
			b.age(r, c, now)
		}
	}
	b.recount()
	b.admitPending(records, now)
	for _, r := range records {
		b.clockDowntime(r, now)
		b.tidy(r, now)
		for _, c := range r.Cordons {
			next = when.Soonest(next, c.due())
		}
	}
	return next
}

// age does to a cordon what the time calls for.
func (b *Book) age(r *record, c *cordon, now time.Time) {
	if !c.automatic() && reached(c.Expires, now) {
		b.lift(r, c, "its time is over", "", now)
		return
	}
	if c.State == Planned && reached(c.Starts, now) {
		c.enforce(c.demand, c.Starts)
		b.note(r, c, string(c.Action), "planned maintenance starts", "", now)
	}
	if c.failing() && reached(c.Expires, now) {
		b.resolve(r, c, "expired", "", now)
	}
	if !c.Silent && b.stale(c, now) {
		c.Silent = true
		b.note(r, c, "stale", "last heard at "+clock(c.Heard, b.config.Location()), "", now)
	}
	if c.State == Active && !c.Overdue && reached(c.Deadline, now) {
		c.Overdue = true
		b.note(r, c, "deadline", "jobs that still run are evicted", "", now)
	}
	if c.State == Recovering && reached(c.Returns, now) {
		b.lift(r, c, "the healthy period is over", "", now)
	}
}

// resolve ends the problem behind a failing cordon. The cordon itself stays for the healthy period.
func (b *Book) resolve(r *record, c *cordon, kind, by string, now time.Time) {
	settings := &b.config.Recovery
	c.Wanted, c.WaitsFor, c.Expires, c.Deadline = nil, "", time.Time{}, time.Time{}
	switch {
	case c.State == Waiting:
		r.remove(c)
		b.note(r, c, kind, "it never took effect", by, now)
	case r.Failures >= settings.MaxFailures:
		c.State = Locked
		b.note(r, c, "locked", fmt.Sprintf("%s, but after %d failures an admin must release the node", kind, r.Failures), by, now)
	default:
		c.State, c.Returns = Recovering, now.Add(healthyPeriod(settings.HealthyFor.Duration, r.Failures)).UTC()
		b.note(r, c, kind, "the healthy period ends at "+clock(c.Returns, b.config.Location()), by, now)
	}
}

// healthyPeriod doubles with each failure after the first, and stops growing once it is over a month.
func healthyPeriod(first time.Duration, failures int) time.Duration {
	period := first
	for ; failures > 1 && period < 30*24*time.Hour; failures-- {
		period *= 2
	}
	return period
}

// lift removes a cordon, and says so if that brings the node in.
func (b *Book) lift(r *record, c *cordon, why, by string, now time.Time) {
	r.remove(c)
	kind := "lifted"
	if c.inForce() && !r.any((*cordon).inForce) {
		kind, r.Returned = "in", now.UTC()
	}
	b.note(r, c, kind, "ends: "+c.summary(b.config.Location()), by, now).Why = why
}

func (r *record) remove(c *cordon) {
	r.Cordons = slices.DeleteFunc(r.Cordons, func(other *cordon) bool { return other == c })
}

// tidy forgets what no longer matters.
func (b *Book) tidy(r *record, now time.Time) {
	marks, failures := len(r.Marks), r.Failures
	r.Marks = slices.DeleteFunc(r.Marks, func(m mark) bool { return !m.binds(now) })
	if !r.any((*cordon).inForce) && now.Sub(r.Returned) >= b.config.Recovery.ForgetAfter.Duration {
		r.Failures = 0
	}
	if len(r.Cordons) == 0 && len(r.Marks) == 0 && r.Failures == 0 && r.Outage == nil {
		delete(b.records, r.name)
	}
	if r.stored && (marks != len(r.Marks) || failures != r.Failures) {
		b.touch(r)
	}
}
