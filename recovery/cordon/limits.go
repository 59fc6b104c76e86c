package cordon

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"groupshare/conf"
)

// Pause says whether an admin has stopped automatic removals.
type Pause struct {
	Paused bool      `json:"paused"`
	By     string    `json:"by,omitempty"`
	Why    string    `json:"why,omitempty"`
	Since  time.Time `json:"since,omitzero"`
}

// Limit shows how much of a cap on automatic removals is used, in nodes. The pool's has no Group.
type Limit struct {
	Group                          string
	Nodes, Limit, Removed, Waiting int
}

// tally counts the nodes that the limits look at. Between recounts it only grows more cautious.
type tally struct {
	pool   Limit
	groups map[string]*Limit
	// working counts the nodes that are present and have no cordon in force.
	working int
}

// waitsForAdmin keeps the alerts that maintenance sets off from using up the limits.
const waitsForAdmin = "the node is already out by hand"

// counted reports whether the node counts against the limits.
func (r *record) counted() bool {
	return r.any(func(c *cordon) bool { return c.automatic() && c.inForce() && !c.Confirmed })
}

// waits reports whether a removal of the node is kept back for an admin to confirm.
func (r *record) waits() bool {
	return r.any(func(c *cordon) bool { return c.pending() && c.WaitsFor != waitsForAdmin })
}

func (b *Book) recount() {
	b.tally = tally{groups: map[string]*Limit{}}
	none := &record{}
	for name, machine := range b.machines {
		if b.tally.groups[machine.Group] == nil {
			b.tally.groups[machine.Group] = &Limit{Group: machine.Group}
		}
		r := cmp.Or(b.records[name], none)
		for _, limit := range [...]*Limit{&b.tally.pool, b.tally.groups[machine.Group]} {
			if r.counted() {
				limit.Removed++
				limit.Nodes++
			} else if !r.any((*cordon).closes) {
				limit.Nodes++
			}
			if r.waits() {
				limit.Waiting++
			}
		}
		if !machine.Absent && !r.any((*cordon).inForce) {
			b.tally.working++
		}
	}
	settings := &b.config.Recovery
	b.tally.pool.Limit = capOf(settings.PoolLimit, b.tally.pool.Nodes)
	for group, limit := range b.tally.groups {
		limit.Limit = capOf(cmp.Or(settings.GroupLimits[group], settings.GroupLimit), limit.Nodes)
	}
}

func capOf(setting conf.RemovalLimit, nodes int) int {
	share := (nodes*cmp.Or(setting.Percent, 100) + 99) / 100
	return min(share, cmp.Or(setting.Nodes, share))
}

// obstacle says what keeps a pending cordon from taking effect; empty if nothing does.
func (b *Book) obstacle(r *record, c *cordon) string {
	machine, managed := b.machines[r.name]
	group := b.tally.groups[machine.Group]
	switch {
	case r.any(func(o *cordon) bool { return !o.automatic() && o.closes() && o.effect() == Out }):
		return waitsForAdmin
	case !managed:
		return "the node is not in the pool"
	case b.pause.Paused:
		return "automatic removals are paused"
	case r.counted() || r.confirmedFor(c):
		return ""
	case b.tally.pool.Removed >= b.tally.pool.Limit:
		return "the pool's limit is reached"
	case group.Removed >= group.Limit:
		return fmt.Sprintf("the limit of %s is reached", machine.Group)
	case b.tally.working <= 1 && !machine.Absent && !r.any((*cordon).inForce):
		return "it is the last working node"
	}
	return ""
}

// confirmedFor reports whether an admin has confirmed as much for this node as c asks.
func (r *record) confirmedFor(c *cordon) bool {
	return r.any(func(o *cordon) bool { return o.Confirmed && o.covers(c.request()) })
}

// admitPending tries the pending cordons: black holes first, since they do harm while they wait, then by age.
func (b *Book) admitPending(records []*record, now time.Time) {
	type candidate struct {
		*record
		*cordon
	}
	var queue []candidate
	for _, r := range records {
		for _, c := range r.Cordons {
			if c.pending() {
				queue = append(queue, candidate{r, c})
			}
		}
	}
	slices.SortStableFunc(queue, func(x, y candidate) int {
		return cmp.Or(firstIf(x.Source == blackHole, y.Source == blackHole), x.Since.Compare(y.Since))
	})
	for _, next := range queue {
		b.tryAdmit(next.record, next.cordon, "", now)
	}
}

// tryAdmit puts a pending cordon in force if the limits allow, and otherwise notes what it waits for.
func (b *Book) tryAdmit(r *record, c *cordon, by string, now time.Time) {
	if obstacle := b.obstacle(r, c); obstacle != "" {
		if obstacle != waitsForAdmin && (c.WaitsFor == "" || c.WaitsFor == waitsForAdmin) {
			b.note(r, c, "waiting", obstacle, by, now)
		}
		if c.WaitsFor != obstacle {
			c.WaitsFor = obstacle
			b.touch(r)
		}
		return
	}
	machine, vouched := b.machines[r.name], r.confirmedFor(c)
	if !vouched && !r.counted() {
		b.tally.pool.Removed++
		b.tally.groups[machine.Group].Removed++
	}
	if !machine.Absent && !r.any((*cordon).inForce) {
		b.tally.working--
	}
	c.Confirmed = vouched
	b.admit(r, c, by, now)
}

// admit puts a pending cordon in force.
func (b *Book) admit(r *record, c *cordon, by string, now time.Time) {
	r.countFailure()
	c.enforce(c.request(), now.UTC())
	detail := fmt.Sprintf("failure %d", r.Failures)
	if c.Action == Bar || c.Grace > 0 {
		detail = c.words() + ", " + detail
	}
	b.note(r, c, string(c.Action), detail, by, now)
}

// countFailure counts one, unless the node is failing already: one fault often trips several checks.
func (r *record) countFailure() {
	if !r.failing() {
		r.Failures++
	}
}

func (r *record) failing() bool {
	return r.any(func(c *cordon) bool { return c.automatic() && c.State == Active })
}
