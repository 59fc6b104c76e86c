package plan

import (
	"time"

	"groupshare/conf"
	"groupshare/internal/pool"
)

// Plan decides what each node is told. It alters no argument, and equal arguments give equal results.
//
// Each stage is a function of the site and of what earlier stages returned. Their results are indexed like the
// site's nodes, groups or batches.
func Plan(snapshot *pool.Snapshot, policy *Policy, state State, now time.Time) Result {
	s := survey(snapshot, policy, state, now)
	division := divide(s)
	queue := order(s)
	rooms := chooseRooms(s, division.parts, queue)
	home := recall(s, division.parts, queue, rooms)
	decisions := offer(s, division.parts, home)
	loans := lend(s, decisions, queue, home, rooms)
	earmarks := earmark(s, decisions, queue, home, loans)
	reclaims := reclaim(s, division.parts, decisions, queue, home, loans)
	return write(s, division, queue, home, decisions, loans, earmarks, reclaims)
}

// clock is the time of a plan. It notes the earliest later time that any stage asks about, since the plan must be made again then.
type clock struct {
	time time.Time
	// now and next are Unix seconds; elapsed is the time since the last plan.
	now, next, elapsed int64
}

// reached reports whether the time t has come.
func (c *clock) reached(t int64) bool {
	if t <= c.now {
		return true
	}
	if c.next == 0 || t < c.next {
		c.next = t
	}
	return false
}

// leaseEnd is when a rule that could idle a node lapses. It moves in steps of half a lease,
// so that the directive changes seldom.
func (s *site) leaseEnd() int64 {
	half := max(1, seconds(s.settings.Lease)/2)
	renewal := (s.now/half + 1) * half
	s.reached(renewal)
	return renewal + half
}

func seconds(d conf.Duration) int64 { return int64(d.Duration / time.Second) }
