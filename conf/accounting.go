package conf

import "time"

// Accounting holds the settings of the ledger.
type Accounting struct {
	// KeepRuns is how long single runs are kept. Then their day is sealed: its totals stay for ever, and take no more runs.
	KeepRuns Duration `toml:"keep_runs"`
	// Statements says when each group's owners get the statement of the month before, as a cron line. Empty sends none.
	Statements string `toml:"statements"`
}

func defaultAccounting() Accounting {
	return Accounting{KeepRuns: Duration{400 * 24 * time.Hour}, Statements: "0 6 1 * *"}
}

func (s *Accounting) check(c *checker) {
	if s.KeepRuns.Duration < 24*time.Hour {
		c.fault("accounting.keep_runs", "%s is too short: runs are kept for 1d at least", s.KeepRuns)
	}
	if s.Statements != "" {
		c.checkSchedule("accounting.statements", s.Statements)
	}
}
