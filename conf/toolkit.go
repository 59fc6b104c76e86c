package conf

import (
	"maps"
	"slices"
	"strings"

	"groupshare/internal/format/tomlfile"
	"groupshare/internal/format/when"
)

// Toolkit holds the settings of the users' commands.
type Toolkit struct {
	// SubmitCommands are HTCondor submit commands, such as "getenv = true", that every script gets.
	// Submit files do not get them.
	SubmitCommands []string `toml:"submit_commands"`
	// Systems says what the names that users give to --os mean. Any other name must be the OpSysAndVer of some node.
	Systems map[string]System `toml:"systems"`
	// HepWalltimes maps HepJob's walltime classes to tiers or durations. The class "default" serves jobs that
	// name none. If it is left out, short is the first tier, mid the last with a limit, and long the last.
	HepWalltimes map[string]string `toml:"hep_walltimes"`
}

// System is an operating system that users may ask for.
type System struct {
	// Requirements is the ClassAd expression that picks the nodes, as in 'TARGET.OpSysMajorVer == 7'.
	Requirements string `toml:"requirements"`
	// Image is the container image in which the jobs run.
	Image string `toml:"image"`
}

func defaultToolkit() Toolkit { return Toolkit{} }

func (s *Toolkit) check(c *checker) {
	for i, command := range s.SubmitCommands {
		if name, _, assigns := strings.Cut(command, "="); !assigns || len(strings.Fields(name)) != 1 || strings.ContainsAny(command, "\r\n") {
			c.fault(tomlfile.Element("toolkit.submit_commands", i), `%q must be one line of the form "name = value"`, command)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Systems)) {
		switch system := s.Systems[name]; {
		case system == System{}:
			c.fault("toolkit.systems."+name, "needs requirements, an image or both")
		case strings.ContainsAny(system.Requirements+system.Image, "\r\n"):
			c.fault("toolkit.systems."+name, "its values must be one line each")
		}
	}
	for _, class := range slices.Sorted(maps.Keys(s.HepWalltimes)) {
		key, value := "toolkit.hep_walltimes."+class, s.HepWalltimes[class]
		if limit, err := when.ParseDuration(value); err != nil {
			c.checkTierName(key, value)
		} else if limit <= 0 {
			c.fault(key, "found %q, want a tier or a duration above zero", value)
		}
	}
}
