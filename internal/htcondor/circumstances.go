package htcondor

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Cause is the kind of a hold.
type Cause int

// The causes that a user can do something about.
const (
	OtherCause Cause = iota
	ByRequest
	OverLimit
	OverMemory
	OverDisk
	Refused
	BadExecutable
	BadInput
	BadOutput
)

// Circumstances is what explains a job beyond what Jobs lists.
type Circumstances struct {
	Cause Cause
	// WantsSlot is false for a job that runs on the access point or at another site.
	WantsSlot bool
	// MemoryUsedMB is the most that it was seen to use.
	MemoryUsedMB int
	// DiskMB is the scratch space that it asks for, and DiskUsedMB the most that it was seen to use.
	DiskMB, DiskUsedMB int
	// SavedWork says that it may have a checkpoint or saved files, which would be removed with it.
	SavedWork bool
	// Irreplaceable says that Resubmit would refuse it.
	Irreplaceable bool
	// DAG is the cluster of the DAGMan that manages the job, or zero.
	DAG int
	// Rejection is the negotiator's last reason not to match it.
	Rejection string
	// Starts counts the times that it was sent to a node. Interruption is why the last run was cut short,
	// if it was; HTCondor says so from 23.8 on.
	Starts       int
	Interruption string
	// Evicted is its last run, if a node's policy may have cut that short.
	Evicted Eviction
	// ReleasedEarly says that it was released before its last run had ended. The schedd leaves such a job off its
	// list of runnable ones, and the end of the run is no reason for it to make the list anew.
	ReleasedEarly bool
	// Deferred is the start that its submit file sets, by deferral_time or the cron commands.
	Deferred time.Time
}

// Eviction is a run that was cut short.
type Eviction struct {
	// Owner is the group that owned the node. It is empty if there was no such run.
	Owner, Node string
	After       time.Duration
	// ByPolicy says that the node's PREEMPT did it. HTCondor 23 does not tell that from other causes.
	ByPolicy bool
}

// A run that PREEMPT ended has VacateReasonCode 1011; on HTCondor 23 it has 1005, 0 or none.
const evictedByPolicy = "LastJobStatus == 2 && LastVacateTime >= JobCurrentStartDate && member((VacateReasonCode ?: 0), {0, 1005, 1011})"

// Circumstances reads more about one job.
func (t *Tools) Circumstances(ctx context.Context, schedd Schedd, id JobID) (Circumstances, error) {
	job, err := t.wholeJob(ctx, schedd, id)
	if err != nil {
		return Circumstances{}, fmt.Errorf("job %v: %w", id, err)
	}
	var c Circumstances
	cols := columns("HoldReasonCode", "HoldReasonSubCode", "HoldReason", wantsSlot, "MemoryUsage", "RequestDisk / 1024", "DiskUsage / 1024",
		"DAGManJobId", "LastRejMatchReason", "NumShadowStarts", "ifThenElse(LastVacateTime >= JobCurrentStartDate, VacateReason, undefined)",
		"LastJobStatus == 5 && (CurrentHosts > 0 || LastVacateTime >= EnteredCurrentStatus)", "DeferralTime",
		"ifThenElse("+evictedByPolicy+", MachineAttrGsOwner0, undefined)", "MachineAttrMachine0", "int(LastRemoteWallClockTime)", "VacateReasonCode =?= 1011", "GsRefusal")
	err = t.query(ctx, queue(schedd, "-constraint", id.constraint()), cols, func(r *row) {
		c = Circumstances{
			Cause: causeOf(r.int(), r.int(), r.text()), WantsSlot: r.flag(), MemoryUsedMB: r.int(), DiskMB: r.int(), DiskUsedMB: r.int(), DAG: r.int(),
			Rejection: strings.TrimSpace(r.text()), Starts: r.int(), Interruption: r.text(), ReleasedEarly: r.flag(), Deferred: r.time(),
			Evicted:   Eviction{Owner: r.name(), Node: strings.ToLower(r.name()), After: r.duration(), ByPolicy: r.flag()},
			SavedWork: job.savedWork(), Irreplaceable: job.irreplaceable() != "",
		}
		if r.text() != "" {
			c.Cause = Refused
		} else if job.atLimit() {
			c.Cause = OverLimit
		}
	})
	return c, err
}

// Values of HoldReasonCode, and the HoldReasonSubCode that our config gives a job at its limit.
const (
	userRequest      = 1
	submittedOnHold  = 15
	spoolingInput    = 16
	startdPolicy     = 21
	outOfResources   = 34
	durationExceeded = 46
	limitSubcode     = 4753
)

// causeOf follows the manual's table of hold reason codes.
func causeOf(code, subcode int, reason string) Cause {
	const memoryExceeded, diskExceeded = 102, 104
	exceeded := code == outOfResources || code == startdPolicy
	switch {
	case exceeded && subcode == diskExceeded,
		// HTCondor 23 has no subcodes for these, so only its words tell disk from memory.
		code == outOfResources && (strings.Contains(reason, "request_disk") || strings.Contains(reason, "KB of space")):
		return OverDisk
	case exceeded && subcode == memoryExceeded, code == outOfResources && subcode == 0:
		return OverMemory
	case code == userRequest || code == submittedOnHold:
		return ByRequest
	case code == 6:
		return BadExecutable
	case code == 8 || code == 10 || code == 13 || code == 14:
		return BadInput
	case code == 7 || code == 9 || code == 12:
		return BadOutput
	}
	return OtherCause
}
