package pool

import (
	"cmp"
	"strings"
	"time"
)

// Refusal is the rule of a directive that keeps a job off a node.
type Refusal int

// The rules, in the order in which Judge applies them.
const (
	Admitted Refusal = iota
	NodeClosed
	GroupBarred
	EndsTooLate
	MakingRoom
	Behind
	NeedsLimit
	KeptForOwner
	GuestNeedsGPU
	NotLent
	StaysAtHome
	GuestTooLong
	GuestNotListed
	LoanEndsSooner
	LentCoresTaken
)

// Use is what a directive counts on a node.
type Use struct {
	Total, Free Resources
	// WithoutGPU is the widest slot that has no GPU, on a node that has some.
	WithoutGPU Resources
	// Guests leaves out those that may use every idle core. Open counts the cores of those that run on the minimum
	// share's terms, and Unlimited those of the owner's jobs with no limit.
	Guests          Resources
	Open, Unlimited int
}

// Empty is the use of the node if nothing ran there.
func (n *Node) Empty() Use { return Use{Total: n.Total, Free: n.Total, WithoutGPU: n.WithoutGPU} }

// UseOf counts what runs on a node, as far as the directive asks.
func (d *Directive) UseOf(n *Node, now time.Time) Use {
	use := n.Empty()
	if d.Split != (Split{}) {
		for i := range n.Runs {
			if run := &n.Runs[i]; !run.Backfill {
				d.Count(&use, &run.Job, now)
			}
		}
	}
	use.Free = n.Free
	return use
}

// Count adds a job to a node's use.
func (d *Directive) Count(use *Use, j *Job, now time.Time) {
	use.Free = use.Free.Minus(j.Size)
	switch {
	case d.Owns(j.Group):
		if j.Limit == 0 || d.unlimited(j) {
			use.Unlimited += j.Size.CPUs
		}
	case !d.welcomesPreemptible(j, now):
		use.Guests = use.Guests.Plus(j.Size)
		if d.outsideTerms(j, now) != Admitted {
			use.Open += use.Total.CoresFor(j.Size)
		}
	}
}

// Owns reports whether group is the node's owner, under its present name or a former one.
func (d *Directive) Owns(group string) bool { return group == d.Owner || d.Formerly.Has(group) }

// Judge says whether a job may start now, if it fits. It mirrors GsAdmits in the config that we generate.
func (d *Directive) Judge(j *Job, use *Use, now time.Time) Refusal {
	if d.Mode == "" {
		return Admitted
	}
	if refusal := cmp.Or(d.closedTo(j, now), d.judgeRoom(j, now)); refusal != Admitted {
		return refusal
	}
	switch {
	case now.Unix() < d.Earmark.Until && use.Free.Covers(d.Earmark.Fit) && !use.leaves(d.Earmark.Hold, j) && d.isBehind(j):
		return Behind
	case d.Owns(j.Group):
		return d.judgeOwn(j, use)
	}
	return d.judgeGuest(j, use, now)
}

// closedTo applies the node's cordons.
func (d *Directive) closedTo(j *Job, now time.Time) Refusal {
	switch {
	case d.Mode == Out || d.Mode == Draining:
		return NodeClosed
	case d.Barred.Has(j.Group):
		return GroupBarred
	case d.FinishBy != 0 && !endsBy(j.limitOr(d.LongestWalltime), d.FinishBy, now):
		return EndsTooLate
	}
	return Admitted
}

func (d *Directive) judgeRoom(j *Job, now time.Time) Refusal {
	if now.Unix() < d.RoomUntil && (!j.Size.Covers(d.RoomFor) || d.RoomForTier != "" && j.Tier != d.RoomForTier) {
		return MakingRoom
	}
	return Admitted
}

func (use *Use) leaves(wanted Resources, j *Job) bool {
	left := use.Free.Minus(j.Size)
	// A job that asks for no GPU takes none away.
	return left.CPUs >= wanted.CPUs && left.MemoryMB >= wanted.MemoryMB && (j.Size.GPUs == 0 || left.GPUs >= wanted.GPUs)
}

func endsBy(limit, t int64, now time.Time) bool { return limit > 0 && now.Unix()+limit <= t }

// limitOr returns the job's limit in seconds, or the given one if the job is undeclared.
func (j *Job) limitOr(undeclared int64) int64 {
	if j.Undeclared {
		return undeclared
	}
	return int64(j.Limit / time.Second)
}

// unlimited reports whether the job was declared to have no limit.
func (d *Directive) unlimited(j *Job) bool {
	return j.Group != "" && !j.Undeclared && (j.Limit == 0 || j.Tier != "" && j.Tier == d.UnlimitedTier)
}

// AllGuests stands in Earmark.Behind for every job that is not the owner's.
const AllGuests = "*"

// isBehind looks a job up in the earmark's list. The owner's jobs stand there as PRIORITY:TIER. Guests stand there
// as AllGuests, GROUP, TIER or GROUP/TIER, and the last three also apply to the owner on a node that is all lent.
func (d *Directive) isBehind(j *Job) bool {
	own := d.Owns(j.Group)
	asGuest := !own || d.Mode == Shared && d.UnlimitedCPUs == 0
	for entry := range strings.SplitSeq(string(d.Earmark.Behind), ",") {
		if priority, tier, ofOwner := strings.Cut(entry, ":"); ofOwner {
			if own && tier == j.Tier && priority == d.Earmark.priorityOf(j.User).String() {
				return true
			}
		} else if group, tier, both := strings.Cut(entry, "/"); both {
			if asGuest && group == j.Group && tier == j.Tier {
				return true
			}
		} else if entry == AllGuests && !own || asGuest && entry != "" && (entry == j.Group || entry == j.Tier) {
			return true
		}
	}
	return false
}

func (e *Earmark) priorityOf(user string) Priority {
	switch {
	case e.HighUsers.Has(user):
		return High
	case e.LowUsers.Has(user):
		return Low
	}
	return Normal
}

func (d *Directive) judgeOwn(j *Job, use *Use) Refusal {
	held := use.Unlimited + j.Size.CPUs
	if d.Mode == Shared && d.unlimited(j) && held > d.UnlimitedCPUs ||
		j.Undeclared && d.SparedCPUs > 0 && held > use.Total.CPUs-d.SparedCPUs {
		return NeedsLimit
	}
	return Admitted
}

func (d *Directive) welcomesPreemptible(j *Job, now time.Time) bool {
	return j.IsPreemptible() && now.Unix() < d.PreemptibleUntil && d.lists(j.Group, now)
}

func (d *Directive) lists(group string, now time.Time) bool {
	return d.Guests == "" || d.GuestsUntil != 0 && now.Unix() >= d.GuestsUntil || d.Guests.Has(group)
}

// outsideTerms says why only the minimum share would take a guest.
func (d *Directive) outsideTerms(j *Job, now time.Time) Refusal {
	switch {
	// A job with no group has no limit, which an owner who has shortened its loans does not accept.
	case j.limitOr(d.LoanPeriod) > d.GuestWalltime || j.Group == "" && d.LoanPeriod < d.LongestWalltime:
		return GuestTooLong
	case !d.lists(j.Group, now):
		return GuestNotListed
	}
	return Admitted
}

func (d *Directive) judgeGuest(j *Job, use *Use, now time.Time) Refusal {
	preemptible := d.welcomesPreemptible(j, now)
	switch {
	case d.unlimited(j) && !preemptible:
		return NeedsLimit
	case !preemptible && (d.GuestWalltime == 0 || j.Group == "" && d.Mode != Shared):
		return NotLent
	case d.GuestsNeedGPU && j.Size.GPUs == 0 && !use.WithoutGPU.Covers(j.Size):
		return GuestNeedsGPU
	case now.Unix() < d.Earmark.Until && !use.leaves(d.Earmark.ForOwner, j):
		return KeptForOwner
	case preemptible:
		return Admitted
	case j.Undeclared && d.LoanPeriod == 0:
		return GuestTooLong
	case j.Homebound() && (j.Restarts >= MostRestarts || !d.Homeless.Has(j.Group)):
		return StaysAtHome
	}
	// A job with no group has no limit. It is a guest only until the site enforces.
	limit := j.limitOr(d.LoanPeriod)
	if refusal := d.outsideTerms(j, now); refusal != Admitted &&
		(limit > d.LongestWalltime || use.Open+use.Total.CoresFor(j.Size) > d.OpenCPUs) {
		return refusal
	}
	held := use.Total.CoresFor(use.Guests.Plus(j.Size))
	switch {
	case d.BriefWalltime != 0 && (limit == 0 || limit > d.BriefWalltime) && held > d.LongCPUs:
		return GuestTooLong
	case d.LendUntil != 0 && !endsBy(limit, d.LendUntil, now) && held > d.LateCPUs:
		return LoanEndsSooner
	case d.LentCPUs != 0 && held > d.LentCPUs:
		return LentCoresTaken
	}
	return Admitted
}
