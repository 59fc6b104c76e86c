package history

import (
	"bytes"
	"cmp"
	"strings"
	"time"
	"unicode"

	"groupshare/internal/pool"
)

// HTCondor's codes.
const (
	schedulerUniverse, gridUniverse, parallelUniverse, localUniverse = 7, 9, 11, 12
	statusIdle, statusRemoved, statusCompleted, statusHeld           = 1, 3, 4, 5
	firstVacateCode, reconnectFailed, claimDeactivated, jobRemoved   = 1000, 1008, 1009, 1023
	firstTransferProc                                                = -1000
)

// Bounds on what a record is believed about. Times are in seconds.
const (
	latestTime = 1<<32 - 1
	largest    = 1 << 30 // MB
	mostUnits  = 1 << 20 // CPUs or GPUs

	defaultLease = 2400
	// A user can edit the signs that a job ran and that its node lived, so these two cap what a lie gains.
	longestFalseStart = 60
	longestLease      = 4 * 3600
)

// LongestRun is the length, in seconds, of the longest run that is believed.
const LongestRun = 5 * 366 * 86400

// Largest returns the size of the largest run that is believed.
func Largest() pool.Resources { return resources(mostUnits, largest, mostUnits) }

// interpret fills the record from the ad. It returns false for the epoch history's other kinds of ad.
func (a *ad) interpret(record *Record) bool {
	*record = Record{Runs: record.Runs[:0], Line: a.line, Text: a.text, Fault: a.fault}
	if a.fault != "" {
		return true
	}
	source, isRun := a.source()
	if source == Epoch {
		a.dateByBanner()
	}
	if written := a.positive(epochWriteDate); source == Epoch && written > 0 && written <= latestTime {
		record.Written = utc(written)
	}
	// The shadow that sends a cluster's common input writes records like a job's, but runs none.
	if proc, _ := a.number(procID); proc <= firstTransferProc {
		return false
	}
	if isRun {
		record.Fault = a.addRuns(record, source)
	}
	return isRun
}

// source goes by the banner where there is one, since a user can set any attribute.
func (a *ad) source() (_ Source, isRun bool) {
	kind := a.unquoted(epochAdType)
	if a.banner != nil {
		kind, _, _ = bytes.Cut(bytes.TrimLeft(a.banner, "* "), []byte(" "))
	}
	switch {
	case string(kind) == "EPOCH":
		return Epoch, true
	case bytes.EqualFold(kind, []byte("Offset")):
		return JobHistory, true
	case len(kind) > 0 && len(bytes.TrimFunc(kind, unicode.IsUpper)) == 0: // SPAWN, INPUT, SCHEDD, and more with each release
		return Epoch, false
	}
	if status := a.positive(jobStatus); a.has(epochWriteDate) &&
		(a.positive(epochWriteDate) >= a.positive(currentStart) || status != statusRemoved && status != statusCompleted) {
		return Epoch, true
	}
	return JobHistory, true
}

// dateByBanner serves early releases of 23, whose shadow does not end a record with EpochWriteDate.
// There, any attribute of that name is the user's.
func (a *ad) dateByBanner() {
	const mark = " CurrentTime="
	at := bytes.LastIndex(a.banner, []byte(mark))
	if at < 0 {
		return
	}
	body := bytes.TrimSpace(a.text[:bytes.LastIndex(a.text, a.banner)])
	if name, _ := cutAssignment(bytes.TrimSpace(body[bytes.LastIndexByte(body, '\n')+1:])); wanted.find(name) != epochWriteDate {
		a.values[epochWriteDate] = a.banner[at+len(mark):]
	}
}

func (a *ad) addRuns(record *Record, source Source) Fault {
	if !a.has(clusterID) && !a.has(globalJobID) && !a.has(wallClock) && !a.has(currentStart) {
		return NotAJob
	}
	switch a.positive(universe) {
	case schedulerUniverse, gridUniverse, localUniverse:
		return NoSlot
	}
	routed := source == JobHistory && len(a.unquoted(routedTo)) > 0
	if routed && !a.lastRanItself() {
		return Routed
	}
	span, fault := a.span(source)
	if fault != "" {
		return fault
	}
	if routed {
		span.earlier = 0 // that time is its copy's
	}
	run := a.describe(source)
	run.Start, run.End = utc(span.start), utc(span.end)
	run.Submit = utc(min(cmp.Or(a.positive(qDate), int64(run.Job.Queued), span.start), span.start))
	run.Outcome, run.Code = a.outcome(source, span.start)
	if saved := a.positive(lastCheckpoint); saved > span.start {
		run.Checkpoint = utc(min(saved, span.end))
	}
	if source == Epoch {
		run.Previous = a.previous(span.start)
	}
	if run.NeverRan = !span.ran; run.NeverRan && span.earlier == 0 {
		run.End = run.Start
		record.Runs = append(record.Runs, run)
		return NeverRan
	}
	if !a.size(&run) {
		return BadSize
	}
	run.Again = run.Again || span.earlier > 0
	if cpuTime := a.measure(&run); span.earlier > 0 {
		record.Runs = append(record.Runs, a.earlierRuns(run, span, cpuTime))
	}
	if span.ran {
		record.Runs = append(record.Runs, run)
	}
	return ""
}

// lastRanItself tells a job that its own schedd started last, as after a route that failed, from one that only
// shows what the job router wrote back from its copy. The router does not write the match back.
func (a *ad) lastRanItself() bool {
	const moment = 5
	return a.has(lastRemoteHost) && a.positive(lastMatch) >= a.positive(currentStart)-moment
}

// earlierRuns makes one run, on no known node, of the time that the job ran before its last start.
func (a *ad) earlierRuns(last Run, s span, cpuTime *int64) Run {
	start := min(cmp.Or(a.positive(firstStart), s.start), s.start-s.earlier)
	sum := Run{
		Job: last.Job, User: last.User, Group: last.Group, Tier: last.Tier, Size: last.Size, Limit: last.Limit,
		Submit: utc(min(last.Submit.Unix(), start)), Start: utc(start), End: utc(start + s.earlier),
		Outcome: Unknown, Source: Summed, Before: last.Start, CPUTime: cpuTime,
	}
	if last.Hosts != nil {
		sum.Hosts = []Host{{Slots: last.Slots()}}
	}
	return sum
}

// describe says whose run it is, and where it ran.
func (a *ad) describe(source Source) Run {
	run := Run{
		Job: a.jobID(), Source: source, Again: a.positive(jobStarts) > 1,
		User: a.name(a.unquoted(owner)), Tier: a.name(a.unquoted(gsTier)), Owner: a.name(a.unquoted(nodeOwner)),
		Limit:    time.Duration(min(a.positive(gsWalltime, batchRuntime, maxRuntime), LongestRun)) * time.Second,
		NodeSize: resources(a.positive(nodeCPUs), a.positive(nodeMemory), a.positive(nodeGPUs)), Score: a.score(),
		Preemptible: a.flag(gsPreemptible),
	}
	if run.User == "" {
		name, _, _ := bytes.Cut(a.unquoted(user), []byte("@"))
		run.User = a.name(name)
	}
	run.Group = a.group(run.User)
	for _, which := range []attr{machine, remoteHost, lastRemoteHost} {
		if slot := a.unquoted(which); len(slot) > 0 {
			run.Node = a.nodeOf(slot)
			break
		}
	}
	return run
}

func (a *ad) jobID() pool.GlobalJobID {
	id, named := pool.ParseGlobalJobID(string(a.unquoted(globalJobID)))
	id.Schedd = a.name([]byte(id.Schedd))
	if !named {
		id.Queued = uint32(a.positive(qDate))
	}
	// Unlike the rest of the name, these two are immutable on every schedd.
	if cluster, ok := a.number(clusterID); ok {
		id.Cluster = uint32(cluster)
	}
	if proc, ok := a.number(procID); ok {
		id.Proc = uint32(proc)
	}
	return id
}

func (a *ad) group(jobOwner string) string {
	if group := a.unquoted(gsGroup); len(group) > 0 {
		return a.name(group)
	}
	// AccountingGroup is "group.user", and a user's name may have dots of its own.
	whole, _, _ := strings.Cut(a.name(a.unquoted(accountingGroup)), "@")
	if a.has(nodeOwner) {
		// The schedd had our config, which checks and protects AccountingGroup. The user can edit the others.
		return groupBefore(whole, jobOwner)
	}
	if group := a.unquoted(acctGroup); len(group) > 0 {
		return a.name(group)
	}
	named := a.name(a.unquoted(acctGroupUser))
	if !strings.Contains(whole, ".") && whole != named && whole != jobOwner {
		return whole
	}
	return groupBefore(whole, named, jobOwner)
}

// groupBefore cuts one of the users off the end of an AccountingGroup, or else its last part.
func groupBefore(whole string, users ...string) string {
	for _, user := range users {
		if group, found := strings.CutSuffix(whole, user); found && user != "" && (group == "" || strings.HasSuffix(group, ".")) {
			return strings.TrimSuffix(group, ".")
		}
	}
	return whole[:max(0, strings.LastIndexByte(whole, '.'))]
}

func (a *ad) outcome(source Source, start int64) (Outcome, int) {
	code, hasCode := a.number(vacateCode)
	vacatedAt := a.positive(vacateTime)
	status := a.positive(jobStatus)
	// The date may stay that of the job's first eviction, but the schedd clears the code at each start.
	vacated := vacatedAt > start || vacatedAt > 0 && hasCode
	switch hold := a.positive(holdCode); {
	case source == JobHistory && status == statusCompleted:
	case vacated && code == reconnectFailed:
		return Lost, int(code)
	case hold > 0:
		return Held, int(hold)
	case source == JobHistory && status == statusRemoved, vacated && code == jobRemoved:
		return Removed, int(code)
	case vacated && code > 0 && code < firstVacateCode:
		return Held, int(code)
	case vacated && code == 0 && hasCode:
		return Stopped, 0
	case vacated && code == claimDeactivated: // all that 24.3 to 25.3 say of a removal, a hold or condor_vacate_job
		return Stopped, int(code)
	case vacated:
		return Evicted, int(code)
	}
	// Before 23.8 no epoch record says that the job was vacated, and its exit is that of the signal it was sent.
	if ended, counted := a.number(completions); source == Epoch && counted && ended == 0 {
		switch {
		case a.positive(disconnectedDate) >= start:
			return Lost, 0
		case a.flag(exitBySignal) || a.has(exitCode):
			return Stopped, 0
		}
	}
	if a.flag(exitBySignal) {
		return Failed, -int(a.positive(exitSignal))
	}
	switch exit, exited := a.number(exitCode); {
	case exit != 0:
		return Failed, int(exit)
	case exited || status == statusCompleted:
		return Completed, 0
	}
	return Unknown, 0
}

func utc(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }
