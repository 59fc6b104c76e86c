package htcondor

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// jobField is a part of a Job that a listing can do without. The time that condor_q takes grows with each.
type jobField struct {
	name  string
	exprs []string
	// read may rely on the job's ID, Owner and Status, which are always there.
	read func(*row, *Job)
}

func allJobFields(now time.Time) []jobField {
	field := func(name string, read func(*row, *Job), exprs ...string) jobField { return jobField{name, exprs, read} }
	return []jobField{
		field("group", func(r *row, j *Job) { j.Group = r.name() }, "GsGroup"),
		field("tier", func(r *row, j *Job) { j.Tier = r.name() }, "GsTier"),
		field("limit_seconds", func(r *row, j *Job) { j.Limit, j.RunID = r.duration(), r.text() },
			"GsWalltime", "ifThenElse(CurrentHosts > 0, GlobalJobId, undefined)"),
		field("cpus", func(r *row, j *Job) { j.Size.CPUs = max(r.int(), 1) }, "RequestCpus"),
		field("memory_mb", func(r *row, j *Job) { j.Size.MemoryMB = r.int() }, "RequestMemory"),
		field("gpus", func(r *row, j *Job) { j.Size.GPUs = r.int() }, "RequestGPUs"),
		field("submitted", func(r *row, j *Job) { j.Submitted = r.time() }, "QDate"),
		field("since", func(r *row, j *Job) { j.Since = r.time() }, "EnteredCurrentStatus"),
		field("priority", func(r *row, j *Job) { j.Priority = r.signed() }, "JobPrio"),
		field("used_mb", func(r *row, j *Job) { j.ImageKB = r.int() }, "ResidentSetSize ?: ImageSize"),
		field("command", func(r *row, j *Job) { j.Command = r.name() }, "Cmd"),
		field("arguments", func(r *row, j *Job) { j.Arguments = r.text() }, "Arguments ?: Args"),
		field("node", func(r *row, j *Job) {
			slot := r.name()
			j.Node = strings.ToLower(slot[strings.LastIndexByte(slot, '@')+1:])
		}, "RemoteHost"),
		field("hold_reason", func(r *row, j *Job) {
			if reason := r.name(); j.Status == Held {
				j.HoldReason = reason
			}
		}, "HoldReason"),
		field("run_seconds", func(r *row, j *Job) {
			j.RunTime = r.duration()
			if began := r.time(); !began.IsZero() && j.OnNode() {
				j.RunTime += max(now.Sub(began).Truncate(time.Second), 0)
			}
		}, "RemoteWallClockTime", "ShadowBday"),
	}
}

// jobFields returns the named fields, or all if none is named.
func jobFields(names []string, now time.Time) ([]jobField, error) {
	fields := allJobFields(now)
	if len(names) == 0 {
		return fields, nil
	}
	known := []string{"id", "user", "state"}
	for _, f := range fields {
		known = append(known, f.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("a job has no field %q; it has %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(fields, func(f jobField) bool { return !slices.Contains(names, f.name) }), nil
}
