package jobsite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/internal/format/tomlfile"
	"groupshare/internal/format/when"
)

// DefaultHepClass serves the jobs that name no walltime class. Unless the site maps it, they get their group's default tier.
const DefaultHepClass = "default"

// HepClass returns the tier or the duration that a walltime class of HepJob stands for. A tier's own name serves as a class too.
func (s *Site) HepClass(class string) (tier string, limit time.Duration, err error) {
	meaning, mapped := s.HepWalltimes[class]
	switch {
	case mapped && slices.Contains(s.Tiers, meaning):
		return meaning, 0, nil
	case mapped:
		limit, err = when.ParseDuration(meaning)
		return "", limit, err
	case class == DefaultHepClass:
		return "", 0, nil
	case slices.Contains(s.Tiers, class):
		return class, 0, nil
	}
	return "", 0, fmt.Errorf("there is no walltime class %.40q; %s", class, tomlfile.Suggest(class, s.HepClasses()))
}

// HepClasses lists the walltime classes by name.
func (s *Site) HepClasses() []string {
	classes := append(slices.Collect(maps.Keys(s.HepWalltimes)), DefaultHepClass)
	slices.Sort(classes)
	return slices.Compact(classes)
}

func hepWalltimes(config *conf.Config) map[string]string {
	if len(config.Toolkit.HepWalltimes) > 0 {
		return config.Toolkit.HepWalltimes
	}
	classes := map[string]string{}
	for _, tier := range config.Tiers {
		classes["short"], classes["long"] = cmp.Or(classes["short"], tier.Name), tier.Name
		if tier.Limit.Duration > 0 {
			classes["mid"] = tier.Name
		}
	}
	return classes
}
