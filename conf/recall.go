package conf

import "time"

// Recall tunes how nodes are taken back and lent again.
type Recall struct {
	// Hold is how long recalled cores stay reserved after their owner's waiting work stops needing them.
	Hold Duration `toml:"hold"`
	// GiveUpAfter is the longest that jobs count as demand while they leave free cores unused, as those at a concurrency
	// limit do, and the longest that they are then left out. It must exceed the time that the negotiator needs to start a job.
	GiveUpAfter Duration `toml:"give_up_after"`
	// RoomAfter is how long an owner's wide job waits behind narrower ones before a node is emptied for it.
	RoomAfter Duration `toml:"room_after"`
	// StarvedAfter is how long a job waits behind shorter tiers before a node is kept for its tier.
	StarvedAfter Duration `toml:"starved_after"`
	// RoomShare is the percentage of a group's node-time that may go to making room for such jobs.
	// A group too small for that to be a whole node makes room on one, with pauses.
	RoomShare int `toml:"room_share"`
	// RebalanceAfter is how long reserved cores idle before a lent node that their owner's jobs fill takes
	// their place, and how long a group uses more cores than it owns before it recalls that many fewer.
	RebalanceAfter Duration `toml:"rebalance_after"`
	// Lease is how long a node goes on keeping cores for some jobs, and taking preemptible guests, once the controller is down.
	// It must cover four cycles or more.
	Lease Duration `toml:"lease"`
	// Caution, from 0 to 100, applies to a group whose owners have set none. It is the percentage of the
	// group's recent demand that is kept free of guests beyond the shortest tier.
	Caution int `toml:"caution"`
	// Memory is the half-life of the demand that caution looks back on.
	Memory Duration `toml:"memory"`
}

func defaultRecall() Recall {
	return Recall{
		Hold:           Duration{2 * time.Minute},
		GiveUpAfter:    Duration{20 * time.Minute},
		RoomAfter:      Duration{30 * time.Minute},
		StarvedAfter:   Duration{24 * time.Hour},
		RoomShare:      5,
		RebalanceAfter: Duration{5 * time.Minute},
		Lease:          Duration{20 * time.Minute},
		Caution:        25,
		Memory:         Duration{24 * time.Hour},
	}
}

func (s *Recall) check(c *checker) {
	atLeast := func(key string, value Duration, least time.Duration) {
		if value.Duration < least {
			c.fault("recall."+key, "is %v; it must be %v or more", value.Duration, least)
		}
	}
	atLeast("hold", s.Hold, 0)
	atLeast("give_up_after", s.GiveUpAfter, time.Second)
	atLeast("room_after", s.RoomAfter, 0)
	atLeast("starved_after", s.StarvedAfter, time.Second)
	atLeast("rebalance_after", s.RebalanceAfter, time.Second)
	atLeast("lease", s.Lease, 4*time.Second)
	atLeast("memory", s.Memory, time.Second)
	if s.RoomShare < 1 || s.RoomShare > 100 {
		c.fault("recall.room_share", "is %d; it must be from 1 to 100", s.RoomShare)
	}
	c.checkPercent("recall.caution", s.Caution)
}
