package conf

import "time"

// Borrowing says how scarce shared capacity is divided.
type Borrowing struct {
	// Enabled divides contended shared nodes by weight. Without it, HTCondor's own order decides who borrows.
	Enabled bool `toml:"enabled"`
	// HalfLife is the time after which lending and borrowing count half towards a weight.
	HalfLife Duration `toml:"half_life"`
	// Floor is the weight that every group has for nothing, as a percentage of the most that any group has earned,
	// or of its own cores if those are more.
	Floor int `toml:"floor"`
	// LendingFactor is the weight that one core lent earns, where one core awarded earns 1. Zero leaves only the awards.
	LendingFactor float64 `toml:"lending_factor"`
	// Unit is "cores", or "hepscore23" to let an hour lent or borrowed count by the score of its node.
	Unit string `toml:"unit"`
}

// ByScore reports whether lending and borrowing count by the nodes' scores.
func (s *Borrowing) ByScore() bool { return s.Unit == "hepscore23" }

func defaultBorrowing() Borrowing {
	return Borrowing{Enabled: true, HalfLife: Duration{14 * 24 * time.Hour}, Floor: 10, LendingFactor: 1, Unit: "cores"}
}

func (s *Borrowing) check(c *checker) {
	if s.HalfLife.Duration <= 0 || s.HalfLife.Duration > 365*24*time.Hour {
		c.fault("borrowing.half_life", "must be longer than zero and at most 365d")
	}
	if s.Unit != "cores" && !s.ByScore() {
		c.fault("borrowing.unit", `found %.60q, want "cores" or "hepscore23"`, s.Unit)
	}
	if s.Floor < 1 || s.Floor > 100 {
		c.fault("borrowing.floor", "%d is not a percentage from 1 to 100", s.Floor)
	}
	if !(s.LendingFactor >= 0 && s.LendingFactor <= 1000) {
		c.fault("borrowing.lending_factor", "%v is not a number from 0 to 1000", s.LendingFactor)
	}
}
