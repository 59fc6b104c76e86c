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

	// An older agent or HTCondor config knows nothing of these.
	Split
	Earmark Earmark `json:"earmark,omitzero"`
	Reclaim
}

// Split holds the caps of a node that is not all of one kind. Each is in cores, and holds for memory and GPUs in proportion.
type Split struct {
	// LentCPUs is the most that guests may hold. Zero is the whole node.
	LentCPUs int `json:"lent_cpus,omitempty"`
	// A guest whose limit is over BriefWalltime starts only if all guests then hold at most LongCPUs.
	BriefWalltime int64 `json:"brief_walltime,omitempty"`
	LongCPUs      int   `json:"long_cpus,omitempty"`
	// A guest that could outlast LendUntil starts all the same if all guests then hold at most LateCPUs.
	LateCPUs int `json:"late_cpus,omitempty"`
	// OpenCPUs is the site's minimum share: what those guests may hold that GuestWalltime or Guests would refuse.
	OpenCPUs int `json:"open_cpus,omitempty"`
	// UnlimitedCPUs is what the owner's jobs of the tier with no limit may hold of a shared node.
	UnlimitedCPUs int `json:"unlimited_cpus,omitempty"`
	// SparedCPUs is what the owner's undeclared jobs must leave to jobs that end.
	SparedCPUs int `json:"spared_cpus,omitempty"`
}

// Earmark gives a node's next free cores to some waiting work. It lapses at Until, so that a dead controller idles no node.
type Earmark struct {
	// ForOwner is what a guest must leave free.
	ForOwner Resources `json:"for_owner,omitzero"`
	// Behind lists the jobs that must leave Hold free, whenever the free resources cover Fit. See Directive.isBehind.
	Behind Names     `json:"behind,omitempty"`
	Fit    Resources `json:"fit,omitzero"`
	Hold   Resources `json:"hold,omitzero"`
	// HighUsers and LowUsers are the owner's members whose priority is not normal.
	HighUsers Names `json:"high_users,omitempty"`
	LowUsers  Names `json:"low_users,omitempty"`
	Until     int64 `json:"until,omitempty"`
}

// Reclaim says which guests the node admits on the condition that they can be evicted, and which must go now.
type Reclaim struct {
	// LongestWalltime is the site's longest limit. An undeclared job counts as that long against FinishBy.
	LongestWalltime int64 `json:"longest_walltime,omitempty"`
	// LoanPeriod is how long an undeclared guest is safe here. Zero admits none.
	LoanPeriod int64 `json:"loan_period,omitempty"`
	// Homeless lists the groups whose homebound jobs are admitted all the same, since they have no node for them.
	Homeless Names `json:"homeless,omitempty"`
	// PreemptibleUntil is until when preemptible guests may use every idle core. When it has passed,
	// a node with any reserved cores evicts them by itself.
	PreemptibleUntil int64 `json:"preemptible_until,omitempty"`
	// Evict lists, by GlobalJobId, the guests that must go. It spares a run that began after EvictStartedBy.
	Evict          Names `json:"evict,omitempty"`
	EvictStartedBy int64 `json:"evict_started_by,omitempty"`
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
