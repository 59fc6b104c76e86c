package conf

import (
	"path/filepath"
	"regexp"
	"time"
)

// Accounting holds the settings of the ledger.
type Accounting struct {
	// KeepRuns is how long single runs are kept. Then their day is sealed: its totals stay for ever, and take no more runs.
	KeepRuns Duration `toml:"keep_runs"`
	// Statements says when each group's owners get the statement of the month before, as a cron line. Empty sends none.
	Statements string `toml:"statements"`
	// ScoreAttribute names the attribute of a node's ad that holds its HEPscore23 for each core. It counts for the nodes
	// that [[scores]] does not name. After a change, generate and install the nodes' HTCondor config again.
	ScoreAttribute string `toml:"score_attribute"`
	// APELSite is the site's name in GOCDB, under which APEL books its work.
	APELSite string `toml:"apel_site"`
	// APELSubmitHost is the SubmitHost of the records, which sets them apart from those of the site's other pools.
	APELSubmitHost string `toml:"apel_submit_host"`
	// APELInfrastructure is "grid" or "local".
	APELInfrastructure string `toml:"apel_infrastructure"`
	// APELOutgoing is the outgoing folder of APEL's sender, as in "/var/spool/apel/outgoing". If it is set, the server puts the messages there.
	APELOutgoing string `toml:"apel_outgoing"`
	// APELSchedule says when it does so, as a cron line.
	APELSchedule string `toml:"apel_schedule"`
	// APELForce lets it put a month there that has gaps, or runs with no score.
	APELForce bool `toml:"apel_force"`
}

func defaultAccounting() Accounting {
	return Accounting{KeepRuns: Duration{400 * 24 * time.Hour}, Statements: "0 6 1 * *", APELInfrastructure: "grid", APELSchedule: "0 5 * * *"}
}

var (
	attributeName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// apelWord is a value that stays on its line of APEL's message.
	apelWord = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:/@-]*$`)
)

func (s *Accounting) check(c *checker) {
	if s.KeepRuns.Duration < 24*time.Hour {
		c.fault("accounting.keep_runs", "%s is too short: runs are kept for 1d at least", s.KeepRuns)
	}
	if s.Statements != "" {
		c.checkSchedule("accounting.statements", s.Statements)
	}
	if s.ScoreAttribute != "" && !attributeName.MatchString(s.ScoreAttribute) {
		c.fault("accounting.score_attribute", "%.60q is not the name of a ClassAd attribute: use letters, digits and _", s.ScoreAttribute)
	}
	s.checkAPEL(c)
	c.checkScores()
	for _, name := range c.config.GroupNames() {
		c.checkAPELWord("groups."+name+".vo", c.config.Groups[name].VO)
		c.checkPledges("groups."+name+".pledges", c.config.Groups[name].Pledges)
	}
}

func (s *Accounting) checkAPEL(c *checker) {
	c.checkAPELWord("accounting.apel_site", s.APELSite)
	c.checkAPELWord("accounting.apel_submit_host", s.APELSubmitHost)
	c.checkSchedule("accounting.apel_schedule", s.APELSchedule)
	if s.APELInfrastructure != "grid" && s.APELInfrastructure != "local" {
		c.fault("accounting.apel_infrastructure", `found %.60q, want "grid" or "local"`, s.APELInfrastructure)
	}
	switch {
	case s.APELOutgoing == "":
	case !filepath.IsAbs(s.APELOutgoing):
		c.fault("accounting.apel_outgoing", "%q must be an absolute path", s.APELOutgoing)
	case s.APELSite == "":
		c.fault("accounting.apel_outgoing", "the messages need the site's name: set accounting.apel_site")
	}
}

func (c *checker) checkAPELWord(key, word string) {
	const longest = 255 // in APEL's database
	if word != "" && !apelWord.MatchString(word) || len(word) > longest {
		c.fault(key, "%.60q cannot stand in APEL's message: use up to %d letters, digits and _ . : / @ -, with no space", word, longest)
	}
}
