package plan

import (
	"time"

	"groupshare/conf"
	"groupshare/internal/pool"
)

// Plan decides what each node is told. It alters no argument, and equal arguments give equal results.
func Plan(snapshot *pool.Snapshot, policy *Policy, state State, now time.Time) Result {
	return new(Planner).Plan(snapshot, policy, state, now)
}

// Planner is the memory that planning works in. A caller that plans many thousand times, as the replay does,
// saves time by keeping one. The zero value is ready; it is not safe for concurrent use.
type Planner struct {
	layout
	snapshot *pool.Snapshot
	policy   *Policy
	settings *conf.Recall
	clock    time.Time
	// now and next are Unix seconds; elapsed is the time since the last plan.
	now, next, elapsed int64

	// batches is the demand, and guests the part of it that may borrow, shortest tier first.
	batches       []batch
	guests        []*batch
	borrowersWait bool
	rooms         []room
	ranking       []ranked
	market        market
	noGroup       pool.Usage
	result        Result
}

// Plan gives the same result as the function Plan, but in memory that the next call reuses.
// That call may be handed the result's State.
func (p *Planner) Plan(snapshot *pool.Snapshot, policy *Policy, state State, now time.Time) Result {
	p.snapshot, p.policy, p.settings = snapshot, policy, &policy.Config.Recall
	p.clock, p.now, p.next = now, now.Unix(), 0

	p.arrange(snapshot, policy.Config)
	p.survey()
	p.recollect(state)
	p.gatherDemand()
	for _, e := range p.estates {
		p.divide(e)
		p.followOwner(e)
	}
	p.planReturns(state.Returns)
	p.dropStalled(state.Stalled)
	p.listGuests()
	p.rooms = p.rooms[:0]
	for _, g := range p.groups {
		p.makeRoomAtHome(g, state.Rooms)
		p.recall(g)
	}
	for _, e := range p.estates {
		p.offsetBorrowing(e)
		p.heedCaution(e)
	}

	p.decide()
	p.makeRoomAbroad(state.Rooms)
	p.announceRooms()
	for class := range p.classes {
		p.serveDenied(class)
	}
	// Turns never hold back a shorter tier, so they cannot change where one waits.
	p.limitReuse()
	for class := range p.classes {
		p.shareFairly(class)
	}

	p.tally()
	p.remember(&p.result.State)
	p.result.Next = time.Time{}
	if p.next != 0 {
		p.result.Next = time.Unix(p.next, 0).UTC()
	}
	return p.result
}

// reached reports whether the time t has come. If not, the plan must be made again then.
func (p *Planner) reached(t int64) bool {
	if t <= p.now {
		return true
	}
	if p.next == 0 || t < p.next {
		p.next = t
	}
	return false
}

// leaseEnd is when a rule that could idle a node lapses. It moves in steps of half a lease,
// so that the directive changes seldom.
func (p *Planner) leaseEnd() int64 {
	half := max(1, seconds(p.settings.Lease)/2)
	renewal := (p.now/half + 1) * half
	p.reached(renewal)
	return renewal + half
}

func seconds(d conf.Duration) int64 { return int64(d.Duration / time.Second) }
