package htcondor

import "groupshare/internal/pool"

func directiveColumns() []column {
	return columns("GsMode", "GsOwner", "GsFormerly", "GsUnlimitedTier",
		"GsGuestWalltime", "GsGuests", "GsGuestsUntil", "GsLendUntil", "GsGuestsNeedGPU",
		"GsBarred", "GsFinishBy",
		"GsRoomForCpus", "GsRoomForMemory", "GsRoomForGPUs", "GsRoomForTier", "GsRoomUntil",
		"GsNoReuse", "GsExtended")
}

// directive reads directiveColumns.
func (r *row) directive() pool.Directive {
	names := func() pool.Names { return pool.Names(r.name()) }
	return pool.Directive{
		Mode: pool.Mode(r.name()), Owner: r.name(), Formerly: names(), UnlimitedTier: r.name(),
		GuestWalltime: r.number(), Guests: names(), GuestsUntil: r.number(), LendUntil: r.number(), GuestsNeedGPU: r.flag(),
		Barred: names(), FinishBy: r.number(),
		RoomFor: r.resources(), RoomForTier: r.name(), RoomUntil: r.number(),
		NoReuse: names(), Extended: pool.Extensions(r.text()),
	}
}
