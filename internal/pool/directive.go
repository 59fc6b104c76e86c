package pool

import (
	"strconv"
	"strings"
	"time"
)

// Mode says whom a node works for.
type Mode string

// The modes of a node.
const (
	Reserved Mode = "reserved" // for its owner, and for filler if GuestWalltime is set
	Shared   Mode = "shared"   // lent
	Draining Mode = "draining" // starts no job
	Out      Mode = "out"      // starts no job and evicts those that run
)

// Directive is all that we tell one node. It is comparable, so that a change is cheap to find.
// Times are Unix seconds. Except for GuestWalltime, a zero field restricts nothing.
type Directive struct {
	Owner string `json:"owner"`
	// Formerly lists the owner's former names, which jobs queued before a renaming still carry.
	Formerly Names `json:"formerly,omitempty"`
	Mode     Mode  `json:"mode"`
	// UnlimitedTier is the tier that has no limit. Its jobs run only on their group's reserved nodes,
	// even those that give a duration.
	UnlimitedTier string `json:"unlimited_tier,omitempty"`

	// GuestWalltime is the limit, in seconds, of the longest guest admitted. Zero admits none.
	GuestWalltime int64 `json:"guest_walltime"`
	// Guests lists the only groups that may borrow the node.
	Guests Names `json:"guests,omitempty"`
	// GuestsUntil is when that list lapses, so that a dead controller bars no group for ever.
	GuestsUntil int64 `json:"guests_until,omitempty"`
	// LendUntil is the time by which a guest's limit must end.
	LendUntil int64 `json:"lend_until,omitempty"`
	// GuestsNeedGPU admits only guests that ask for a GPU.
	GuestsNeedGPU bool `json:"guests_need_gpu,omitempty"`

	// Barred lists the groups that may not use the node, even if one is its owner.
	Barred Names `json:"barred,omitempty"`
	// FinishBy is the time by which every job's limit must end.
	FinishBy int64 `json:"finish_by,omitempty"`

	// RoomFor is the least size, and RoomForTier the only tier, that the node starts while it makes
	// room for a job that others keep passing. Both lapse at RoomUntil, so that a dead controller idles no node.
	RoomFor     Resources `json:"room_for,omitzero"`
	RoomForTier string    `json:"room_for_tier,omitempty"`
	RoomUntil   int64     `json:"room_until,omitempty"`

	// NoReuse lists the tiers whose claims end with their job, because a shorter job waits for this node.
	NoReuse Names `json:"no_reuse,omitempty"`

	// Extended gives some running jobs a longer limit than they asked for.
	Extended Extensions `json:"extended,omitempty"`
}

// Extensions is a comma-separated list of ID=SECONDS, where ID is a job's GlobalJobId.
type Extensions string

// With returns the list with one more job.
func (e Extensions) With(id string, limit time.Duration) Extensions {
	if e != "" {
		e += ","
	}
	return e + Extensions(id+"="+strconv.FormatInt(int64(limit/time.Second), 10))
}

// Limit returns the limit of a running job that was submitted with the limit own.
func (e Extensions) Limit(id string, own time.Duration) time.Duration {
	for each := range strings.SplitSeq(string(e), ",") {
		if job, text, _ := strings.Cut(each, "="); job == id {
			if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
				return time.Duration(seconds) * time.Second
			}
		}
	}
	return own
}

// Names is a comma-separated list of group or tier names.
type Names string

// NamesOf joins names, keeping their order.
func NamesOf(names ...string) Names { return Names(strings.Join(names, ",")) }

// List returns the names one by one.
func (n Names) List() []string {
	return strings.FieldsFunc(string(n), func(r rune) bool { return r == ',' })
}

// Has reports whether name is in the list.
func (n Names) Has(name string) bool {
	if n == "" {
		return false
	}
	for each := range strings.SplitSeq(string(n), ",") {
		if each == name {
			return true
		}
	}
	return false
}

// Refusal is the rule of a directive that keeps a job off a node.
type Refusal int

// The rules, in the order in which Judge applies them.
const (
	Admitted Refusal = iota
	NodeClosed
	GroupBarred
	EndsTooLate
	MakingRoom
	NeedsLimit
	NotLent
	GuestTooLong
	GuestNotListed
	LoanEndsSooner
	GuestNeedsGPU
)

// Owns reports whether group is the node's owner, under its present name or a former one.
func (d *Directive) Owns(group string) bool { return group == d.Owner || d.Formerly.Has(group) }

// Judge says whether a job may start now. It mirrors GsAdmits in the config that we generate.
func (d *Directive) Judge(j *Job, now time.Time) Refusal {
	limit := int64(j.Limit / time.Second)
	endsBy := func(t int64) bool { return t == 0 || limit > 0 && now.Unix()+limit <= t }
	switch {
	case d.Mode == "":
		return Admitted
	case d.Mode == Out || d.Mode == Draining:
		return NodeClosed
	case d.Barred.Has(j.Group):
		return GroupBarred
	case !endsBy(d.FinishBy):
		return EndsTooLate
	case now.Unix() < d.RoomUntil && (!j.Size.Covers(d.RoomFor) || d.RoomForTier != "" && j.Tier != d.RoomForTier):
		return MakingRoom
	case j.Group == "":
		return d.judgeUnenrolled(j)
	case (limit == 0 || j.Tier != "" && j.Tier == d.UnlimitedTier) && (d.Mode != Reserved || !d.Owns(j.Group)):
		return NeedsLimit
	case d.Owns(j.Group):
		return Admitted
	case d.GuestWalltime == 0:
		return NotLent
	case limit > d.GuestWalltime:
		return GuestTooLong
	case d.Guests != "" && (d.GuestsUntil == 0 || now.Unix() < d.GuestsUntil) && !d.Guests.Has(j.Group):
		return GuestNotListed
	case !endsBy(d.LendUntil):
		return LoanEndsSooner
	case d.GuestsNeedGPU && j.Size.GPUs == 0:
		return GuestNeedsGPU
	}
	return Admitted
}

// judgeUnenrolled holds during the roll-out. Once the site enforces, no node admits such a job.
func (d *Directive) judgeUnenrolled(j *Job) Refusal {
	switch {
	case d.Mode != Shared || d.GuestWalltime == 0:
		return NotLent
	case d.LendUntil != 0:
		return LoanEndsSooner
	case d.GuestsNeedGPU && j.Size.GPUs == 0:
		return GuestNeedsGPU
	}
	return Admitted
}

// Restriction is what a node's cordons demand of it.
type Restriction struct {
	// Mode is Out, Draining or empty.
	Mode   Mode
	Barred Names
	// FinishBy is the start of planned maintenance, or zero.
	FinishBy time.Time
	// Why is shown as the reason for the node's mode.
	Why string
}
