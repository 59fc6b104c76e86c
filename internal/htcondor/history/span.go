package history

import (
	"cmp"
	"time"
)

// span is when a record's last run took place, and for how long the job ran before. All is in seconds.
type span struct {
	start, end, earlier int64
	ran                 bool
}

func (a *ad) span(source Source) (s span, fault Fault) {
	if source == Epoch {
		// RemoteWallClockTime is of no use here: it leaves out this run.
		s = span{start: a.positive(currentStart), end: a.positive(epochWriteDate)}
	} else if s, fault = a.historySpan(); fault != "" {
		return s, fault
	}
	if s.start-s.earlier <= 0 || s.end < s.start || s.end > latestTime || s.end-s.start+s.earlier > LongestRun {
		return s, BadTimes
	}
	s.ran = a.ran(s, source)
	s.end = a.lastSignOfLife(s, source)
	return s, ""
}

// historySpan relies on the wall clock, since a job may leave the queue long after its last run.
func (a *ad) historySpan() (span, Fault) {
	start := a.positive(currentStart, firstStart)
	total, hasTotal := a.number(wallClock)
	status := a.positive(jobStatus)
	switch {
	case total < 0 || !hasTotal && a.has(wallClock):
		return span{}, BadTimes
	case status != 0 && status != statusIdle && status != statusRemoved && status != statusCompleted && status != statusHeld:
		return span{}, NotEnded
	case start == 0 && total == 0 && a.positive(jobStarts) == 0:
		return span{}, NeverRan
	}
	end := a.positive(completionDate)
	if vacated := a.positive(vacateTime); end == 0 && vacated > start {
		end = vacated
	}
	end = cmp.Or(end, a.positive(enteredStatus))
	if start == 0 {
		return span{start: end - total, end: end}, ""
	}
	length, known := a.number(lastWallClock)
	restarted := a.positive(jobStarts) > 1 || a.positive(shadowStarts) > 1 || cmp.Or(a.positive(firstStart), start) < start
	switch {
	case !hasTotal || total == 0 && status == statusCompleted:
		return span{start: start, end: end}, ""
	case !restarted:
		length = total
	case !known:
		length = max(0, end-start)
	}
	s := span{start: start, end: start + min(length, total), earlier: max(0, total-length)}
	if starts, counted := a.number(jobStarts); counted && starts <= 1 && s.earlier <= longestFalseStart && a.ran(s, JobHistory) {
		s.earlier = 0
	}
	return s, ""
}

// previous returns the job's start before this one, if that may have been a run. It goes by the date, since
// NumShadowStarts also counts reconnects, and a killed shadow may not have told the schedd its NumJobStarts.
func (a *ad) previous(start int64) time.Time {
	const moment = 1
	began := a.positive(previousStart)
	if length, known := a.number(lastWallClock); began == 0 || began >= start-moment || known && length <= moment {
		return time.Time{}
	}
	return utc(began)
}

// ran tells a run from a start that the node refused, or that failed before the job began.
func (a *ad) ran(s span, source Source) bool {
	length := s.end - s.start
	began, _ := a.number(executing)
	if began >= s.start {
		return true
	}
	if !a.has(executing) {
		// No edit can take an attribute out of a record. Old versions never wrote this one.
		if starts, counted := a.number(jobStarts); counted && starts == 0 {
			return source == JobHistory && a.positive(jobStatus) == statusCompleted && length > 0
		}
		return length > 0
	}
	// The date may be left from an earlier run, or forged. The shadow sets ActivationDuration after any edit.
	active := a.positive(activationDuration)
	forged := began < a.positive(firstStart) || active > 0 && max(active-length, length-active) <= 2
	return length > longestFalseStart || length > 0 && forged
}

// lastSignOfLife ends the run of a node that went silent, whose record is written only when the lease is over.
func (a *ad) lastSignOfLife(s span, source Source) int64 {
	outcome, _ := a.outcome(source, s.start)
	disconnected := a.positive(reconnectAttempt) > 0 && outcome != Completed && outcome != Failed && !a.has(holdCode)
	renewed, known := a.number(leaseRenewal)
	if !known || outcome != Lost && !disconnected {
		return s.end
	}
	lease := min(max(a.positive(leaseDuration), defaultLease), longestLease)
	const slack = 300 // the shadow's last try to reconnect
	return min(s.end, max(renewed, s.start, s.end-lease-slack))
}
