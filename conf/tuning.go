package conf

import "time"

// Tuning says when the controller proposes another ratio.
type Tuning struct {
	// Enabled lets the controller propose ratios, and tune them under a standing approval.
	Enabled bool `toml:"enabled"`
	// Window is how much recorded demand is judged, 28 days at most. A lower ratio needs evidence from
	// all of it, a higher one from its last three sevenths.
	Window Duration `toml:"window"`
	// Threshold is the percentage of a group's cores, idle or recalled, that is worth a proposal. One is made
	// above one and a half times this and withdrawn below half of it, so noise around it changes nothing.
	Threshold int `toml:"threshold"`
	// Expiry is how long a proposal, and the links in its mails, stay open.
	Expiry Duration `toml:"expiry"`
	// CoolDown is how long after a refusal no proposal is made in the same direction.
	CoolDown Duration `toml:"cool_down"`
}

func defaultTuning() Tuning {
	const week = 7 * 24 * time.Hour
	return Tuning{Enabled: true, Window: Duration{week}, Threshold: 5, Expiry: Duration{week}, CoolDown: Duration{2 * week}}
}

func (s *Tuning) check(c *checker) {
	// The statistics keep hourly figures for little more than this.
	const longestWindow = 28 * 24 * time.Hour
	if s.Window.Duration < time.Second || s.Window.Duration > longestWindow {
		c.fault("tuning.window", "%v is not between 1s and 28d", s.Window)
	}
	if s.Threshold < 1 || s.Threshold > 50 {
		c.fault("tuning.threshold", "%d is not a percentage from 1 to 50", s.Threshold)
	}
	if s.Expiry.Duration <= 0 {
		c.fault("tuning.expiry", "must be longer than zero")
	}
	if s.CoolDown.Duration < 0 {
		c.fault("tuning.cool_down", "must not be negative")
	}
}
