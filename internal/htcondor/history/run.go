// Package history reads the files in which HTCondor records jobs, and yields their runs as plain values.
// It takes the job history, the epoch history, per-job files and the output of -long and -json, gzipped or not.
package history

import (
	"slices"
	"time"

	"groupshare/internal/pool"
)

// Run is one stay of a job on a node.
type Run struct {
	Job  pool.GlobalJobID
	User string
	// Group is GsGroup, else the accounting group without its user.
	Group string
	Tier  string
	// Node is in lower case.
	Node string
	// Owner, NodeSize and Score are what the node advertised when the run began, where the record has them.
	Owner    string
	NodeSize pool.Resources
	Score    pool.Score

	Submit time.Time
	Start  time.Time
	End    time.Time
	// Size is what the job was given or, failing that, what it asked for.
	Size pool.Resources
	// Hosts is set for a parallel job, and begins with Node. Size is then that of all its slots, which count as alike.
	Hosts []Host
	// Limit is the time that the job asked for; zero means none.
	Limit time.Duration
	// Again says that the job had run before.
	Again bool
	// CPUTime is the seconds of user and system time that the record states for this run alone, or nil. See CPUSeconds.
	CPUTime *int64
	// Checkpoint is when the job last saved its work, if it did so in this run.
	Checkpoint time.Time
	// Preemptible says that the job accepted eviction.
	Preemptible bool

	Outcome Outcome
	// Code is the exit code, or minus the signal, of a job that ended by itself, and otherwise HTCondor's
	// code for the hold or the eviction.
	Code   int
	Source Source
	// NeverRan marks a start that did not get as far as running the job. Its End is its Start.
	NeverRan bool
	// Before, in a run from Summed, is the start of the job's last run, which the sum leaves out.
	Before time.Time
	// Previous, in a run from Epoch, is the job's start before this one, unless that was over in a moment.
	Previous time.Time
}

// Host is the part of a parallel job that was on one node. Node is empty where that is not known.
type Host struct {
	Node  string
	Slots int
}

// Slots is the number of slots that the run held.
func (r *Run) Slots() (slots int) {
	for _, host := range r.Hosts {
		slots += host.Slots
	}
	return max(slots, 1)
}

// Slot is the size of one of them.
func (r *Run) Slot() pool.Resources {
	n := r.Slots()
	return pool.Resources{CPUs: r.Size.CPUs / n, MemoryMB: r.Size.MemoryMB / n, GPUs: r.Size.GPUs / n}
}

// Seconds is the length of the run.
func (r *Run) Seconds() int64 { return r.End.Unix() - r.Start.Unix() }

// LostSeconds is the work that a reclaim threw away: the time since the run's start or its last checkpoint.
func (r *Run) LostSeconds() int64 {
	if r.Outcome != Reclaimed {
		return 0
	}
	return min(max(r.End.Unix()-r.Checkpoint.Unix(), 0), r.Seconds())
}

// Outcome is how a run ended.
type Outcome string

// The outcomes.
const (
	Completed Outcome = "completed" // exited with 0
	Failed    Outcome = "failed"    // exited otherwise, or died of a signal
	Evicted   Outcome = "evicted"
	Reclaimed Outcome = "reclaimed" // evicted for its node's owner, which no record says: the ledger does
	Removed   Outcome = "removed"
	Held      Outcome = "held"
	Stopped   Outcome = "stopped" // removed, held or evicted: the record does not say which
	Lost      Outcome = "lost"    // its node went silent
	Unknown   Outcome = "unknown"
)

// Source is where the knowledge of a run comes from.
type Source string

// The sources.
const (
	Summed     Source = "summed"    // all but the last run of a job, which the job history gives only as a sum
	Snapshots  Source = "snapshots" // seen running, but no record closed it
	JobHistory Source = "history"
	Epoch      Source = "epoch"
)

// Trust ranks the sources from 1 upwards. It is 0 for anything else.
func (s Source) Trust() int {
	return 1 + slices.Index([]Source{Summed, Snapshots, JobHistory, Epoch}, s)
}

// Estimated reports whether the start and end of such a run are inferred.
func (s Source) Estimated() bool { return s == Summed || s == Snapshots }

// Broke reports whether the run ended in a fault of the job or of its node, and not by someone's decision.
func (r *Run) Broke() bool {
	switch r.Outcome {
	case Failed:
		return true
	case Held, Evicted:
		// The process could not be made, a file could not be opened or transferred, a hook failed;
		// the shadow or starter, the container or the scratch directory failed.
		return slices.Contains([]int{6, 7, 8, 9, 10, 12, 13, 14, 19, 1002, 1007, 1020, 1021, 1024}, r.Code)
	}
	return false
}

// Record is one job ad of a file.
type Record struct {
	// Runs holds the run that the record tells of. A record of the job history may have two: the sum of the
	// job's earlier runs, and then its last. With a Fault it is empty, except for a start that NeverRan.
	Runs []Run
	// Fault says why the record holds no run to price.
	Fault Fault
	// Line is where the record begins, counting from 1. In a JSON file it counts ads.
	Line int
	// Text is the record as it was written, unless it is TooLong.
	Text []byte
	// Written is when an epoch record was written.
	Written time.Time
}

// Fault is the reason that a record has no price.
type Fault string

// The faults. Only the first three are in the ordinary course of things.
const (
	NeverRan Fault = "the job never ran"
	NoSlot   Fault = "the job ran on no execute node (scheduler, local or grid universe)"
	Routed   Fault = "the job router ran a copy of the job, which has a record of its own"
	NotEnded Fault = "the job has not ended"
	NotAJob  Fault = "it is not a job ad"
	BadTimes Fault = "its start or end is missing or impossible"
	BadSize  Fault = "its CPUs, memory or GPUs are missing, impossible or cannot be evaluated"
	CutShort Fault = "it is cut short"
	TooLong  Fault = "it is longer than the limit of 16 MB"
)

// Bad reports whether a run may have been lost to the fault.
func (f Fault) Bad() bool { return f != "" && f != NeverRan && f != NoSlot && f != Routed }
