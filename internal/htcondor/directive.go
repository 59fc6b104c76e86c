package htcondor

import (
	"fmt"
	"strings"

	"groupshare/internal/pool"
)

// CronLines returns what a startd cron job prints to put d in force and send it to the collector at once.
// It sets every attribute, so that nothing is left of the directive before. The zero directive restricts nothing.
func CronLines(d pool.Directive) string {
	var lines strings.Builder
	for _, attribute := range []struct {
		name  string
		value any
	}{
		{"GsOwner", Quote(d.Owner)},
		{"GsFormerly", Quote(string(d.Formerly))},
		{"GsMode", Quote(string(d.Mode))},
		{"GsUnlimitedTier", Quote(d.UnlimitedTier)},
		{"GsGuestWalltime", d.GuestWalltime},
		{"GsGuests", Quote(string(d.Guests))},
		{"GsGuestsUntil", d.GuestsUntil},
		{"GsLendUntil", d.LendUntil},
		{"GsGuestsNeedGPU", d.GuestsNeedGPU},
		{"GsBarred", Quote(string(d.Barred))},
		{"GsFinishBy", d.FinishBy},
		{"GsRoomForCpus", d.RoomFor.CPUs},
		{"GsRoomForMemory", d.RoomFor.MemoryMB},
		{"GsRoomForGPUs", d.RoomFor.GPUs},
		{"GsRoomForTier", Quote(d.RoomForTier)},
		{"GsRoomUntil", d.RoomUntil},
		{"GsNoReuse", Quote(string(d.NoReuse))},
		{"GsExtended", Quote(string(d.Extended))},
	} {
		fmt.Fprintf(&lines, "%s = %v\n", attribute.name, attribute.value)
	}
	return lines.String() + "- update:true\n"
}
