package htcondor

import (
	"fmt"
	"strings"

	"groupshare/internal/pool"
)

// directiveAttributes names each field of a directive as a node publishes it.
var directiveAttributes = []struct {
	name  string
	field func(*pool.Directive) any
}{
	{"GsOwner", func(d *pool.Directive) any { return &d.Owner }},
	{"GsFormerly", func(d *pool.Directive) any { return (*string)(&d.Formerly) }},
	{"GsMode", func(d *pool.Directive) any { return (*string)(&d.Mode) }},
	{"GsUnlimitedTier", func(d *pool.Directive) any { return &d.UnlimitedTier }},
	{"GsGuestWalltime", func(d *pool.Directive) any { return &d.GuestWalltime }},
	{"GsGuests", func(d *pool.Directive) any { return (*string)(&d.Guests) }},
	{"GsGuestsUntil", func(d *pool.Directive) any { return &d.GuestsUntil }},
	{"GsLendUntil", func(d *pool.Directive) any { return &d.LendUntil }},
	{"GsGuestsNeedGPU", func(d *pool.Directive) any { return &d.GuestsNeedGPU }},
	{"GsBarred", func(d *pool.Directive) any { return (*string)(&d.Barred) }},
	{"GsFinishBy", func(d *pool.Directive) any { return &d.FinishBy }},
	{"GsRoomForCpus", func(d *pool.Directive) any { return &d.RoomFor.CPUs }},
	{"GsRoomForMemory", func(d *pool.Directive) any { return &d.RoomFor.MemoryMB }},
	{"GsRoomForGPUs", func(d *pool.Directive) any { return &d.RoomFor.GPUs }},
	{"GsRoomForTier", func(d *pool.Directive) any { return &d.RoomForTier }},
	{"GsRoomUntil", func(d *pool.Directive) any { return &d.RoomUntil }},
	{"GsNoReuse", func(d *pool.Directive) any { return (*string)(&d.NoReuse) }},
	{"GsExtended", func(d *pool.Directive) any { return (*string)(&d.Extended) }},

	{"GsLentCpus", func(d *pool.Directive) any { return &d.LentCPUs }},
	{"GsBriefWalltime", func(d *pool.Directive) any { return &d.BriefWalltime }},
	{"GsLongCpus", func(d *pool.Directive) any { return &d.LongCPUs }},
	{"GsLateCpus", func(d *pool.Directive) any { return &d.LateCPUs }},
	{"GsOpenCpus", func(d *pool.Directive) any { return &d.OpenCPUs }},
	{"GsUnlimitedCpus", func(d *pool.Directive) any { return &d.UnlimitedCPUs }},
	{"GsSparedCpus", func(d *pool.Directive) any { return &d.SparedCPUs }},

	{"GsForOwnerCpus", func(d *pool.Directive) any { return &d.Earmark.ForOwner.CPUs }},
	{"GsForOwnerMemory", func(d *pool.Directive) any { return &d.Earmark.ForOwner.MemoryMB }},
	{"GsForOwnerGPUs", func(d *pool.Directive) any { return &d.Earmark.ForOwner.GPUs }},
	{"GsBehind", func(d *pool.Directive) any { return (*string)(&d.Earmark.Behind) }},
	{"GsFitCpus", func(d *pool.Directive) any { return &d.Earmark.Fit.CPUs }},
	{"GsFitMemory", func(d *pool.Directive) any { return &d.Earmark.Fit.MemoryMB }},
	{"GsFitGPUs", func(d *pool.Directive) any { return &d.Earmark.Fit.GPUs }},
	{"GsHoldCpus", func(d *pool.Directive) any { return &d.Earmark.Hold.CPUs }},
	{"GsHoldMemory", func(d *pool.Directive) any { return &d.Earmark.Hold.MemoryMB }},
	{"GsHoldGPUs", func(d *pool.Directive) any { return &d.Earmark.Hold.GPUs }},
	{"GsHighUsers", func(d *pool.Directive) any { return (*string)(&d.Earmark.HighUsers) }},
	{"GsLowUsers", func(d *pool.Directive) any { return (*string)(&d.Earmark.LowUsers) }},
	{"GsEarmarkUntil", func(d *pool.Directive) any { return &d.Earmark.Until }},

	{"GsLongestWalltime", func(d *pool.Directive) any { return &d.LongestWalltime }},
	{"GsLoanPeriod", func(d *pool.Directive) any { return &d.LoanPeriod }},
	{"GsHomeless", func(d *pool.Directive) any { return (*string)(&d.Homeless) }},
	{"GsPreemptibleUntil", func(d *pool.Directive) any { return &d.PreemptibleUntil }},
	{"GsEvict", func(d *pool.Directive) any { return (*string)(&d.Evict) }},
	{"GsEvictStartedBy", func(d *pool.Directive) any { return &d.EvictStartedBy }},
}

// isOlder holds for a slot whose config or agent is of the release that lent whole nodes only.
const isOlder = "GsConfigExecute =!= undefined && GsReclaimed =?= undefined || GsMode =!= undefined && GsEvict =?= undefined"

// CronLines returns what a startd cron job prints to put d in force and send it to the collector at once.
// It sets every attribute, so that nothing is left of the directive before. The zero directive restricts nothing.
func CronLines(d pool.Directive) string {
	var lines strings.Builder
	for _, attribute := range directiveAttributes {
		var value any
		switch field := attribute.field(&d).(type) {
		case *string:
			value = Quote(*field)
		case *int:
			value = *field
		case *int64:
			value = *field
		case *bool:
			value = *field
		}
		fmt.Fprintf(&lines, "%s = %v\n", attribute.name, value)
	}
	return lines.String() + "- update:true\n"
}

func directiveColumns() []column {
	cols := make([]column, len(directiveAttributes))
	for i, attribute := range directiveAttributes {
		cols[i].expr = attribute.name
	}
	return cols
}

// directive reads directiveColumns into d.
func (r *row) directive(d *pool.Directive) {
	for _, attribute := range directiveAttributes {
		switch field := attribute.field(d).(type) {
		case *string:
			*field = r.name()
		case *int:
			*field = r.int()
		case *int64:
			*field = r.number()
		case *bool:
			*field = r.flag()
		}
	}
}
