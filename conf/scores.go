package conf

import (
	"slices"
	"time"

	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/tomlfile"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

// Score is the speed of some nodes.
type Score struct {
	// Nodes are names, globs, or ranges such as "bws[001-120]".
	Nodes []string `toml:"nodes"`
	// PerCore is a node's HEPscore23 divided by the cores that HTCondor offers on it.
	PerCore float64 `toml:"per_core"`
}

// Pledge is what the site has promised a group for a period.
type Pledge struct {
	// From is the first day, as in 2026-04-01.
	From Date `toml:"from"`
	// Until is the first day that is no longer in the period.
	Until Date `toml:"until"`
	// HEPscore is the pledge in HEPscore23.
	HEPscore float64 `toml:"hepscore"`
	// Cores is the pledge in cores. Give one of the two.
	Cores float64 `toml:"cores"`
}

// Date is a day of the calendar, held as its start in UTC.
type Date struct{ day time.Time }

// UnmarshalText reads a date such as 2026-04-01.
func (d *Date) UnmarshalText(text []byte) (err error) {
	d.day, err = when.ParseDate(string(text))
	return err
}

// MarshalText writes what UnmarshalText reads.
func (d Date) MarshalText() ([]byte, error) { return []byte(d.day.Format(time.DateOnly)), nil }

// Start returns the day's first instant in a zone.
func (d Date) Start(zone *time.Location) time.Time {
	return when.StartOfDay(d.day.Year(), d.day.Month(), d.day.Day(), zone)
}

// ScoreOf returns a node's score for each core: the config's, or else the one that it advertises. Zero means none.
func (c *Config) ScoreOf(node string, advertised pool.Score) pool.Score {
	for i, nodes := range c.index.scores {
		if node != "" && nodes.Match(node) {
			return pool.ScoreOf(c.Scores[i].PerCore)
		}
	}
	return advertised
}

// UsesScores reports whether the site gives scores, or asks for something that needs them.
func (c *Config) UsesScores() bool {
	for _, group := range c.Groups {
		if slices.ContainsFunc(group.Pledges, func(p Pledge) bool { return p.HEPscore > 0 }) {
			return true
		}
	}
	return len(c.Scores) > 0 || c.Accounting.ScoreAttribute != "" || c.Accounting.APELSite != "" || c.Borrowing.ByScore()
}

func scoreMatchers(scores []Score) []*hostlist.Matcher {
	matchers := make([]*hostlist.Matcher, len(scores))
	for i, score := range scores {
		matchers[i], _ = hostlist.Compile(score.Nodes) // the checks have refused any fault
	}
	return matchers
}

func (c *checker) checkScores() {
	for i, score := range c.config.Scores {
		key := tomlfile.Element("scores", i)
		if c.checkPatterns(key+".nodes", score.Nodes); len(score.Nodes) == 0 {
			c.fault(key+".nodes", `name the nodes that have this score, or ["*"] for all the others`)
		}
		if pool.ScoreOf(score.PerCore) == 0 {
			c.fault(key+".per_core", "found %v, want the HEPscore23 of one core, above 0 and at most %v", score.PerCore, pool.HighestScore.PerCore())
		}
	}
}

func (c *checker) checkPledges(list string, pledges []Pledge) {
	const most = 1e9
	for i, p := range pledges {
		key := tomlfile.Element(list, i)
		if c.file.Unread(key) {
			continue
		}
		if min(p.HEPscore, p.Cores) != 0 || !(p.HEPscore+p.Cores > 0 && p.HEPscore+p.Cores < most) {
			c.fault(key, "give either hepscore or cores, as a number above 0")
		}
		if p.From.day.IsZero() || !p.From.day.Before(p.Until.day) {
			c.fault(key, "give from and a later until, as in from = 2026-04-01 and until = 2027-04-01")
		}
		overlaps := func(o Pledge) bool { return o.From.day.Before(p.Until.day) && p.From.day.Before(o.Until.day) }
		if other := slices.IndexFunc(pledges[:i], overlaps); other >= 0 {
			c.fault(key, "its period overlaps that of the pledge at %s", c.file.Where(tomlfile.Element(list, other)))
		}
	}
}
