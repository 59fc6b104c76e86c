package hepjob

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/internal/jobsite"
	"groupshare/internal/tomlfile"
	"groupshare/internal/when"
)

// defaultClass serves the jobs that name none. Unless the site maps it, they get their group's default tier.
const defaultClass = "default"

// walltime returns the tier or the duration that a class stands for. A tier's own name serves as a class too.
func (s *Session) walltime(class string) (tier string, limit time.Duration, err error) {
	site, err := jobsite.Load(s.AgentDir)
	switch {
	case err == nil:
		return meaningOf(site, class)
	case class == defaultClass:
		return "", 0, nil
	}
	return "", 0, fmt.Errorf("the walltime classes are not known on this machine: %w", err)
}

func meaningOf(site *jobsite.Site, class string) (tier string, limit time.Duration, err error) {
	meaning, mapped := site.HepWalltimes[class]
	switch {
	case mapped && slices.Contains(site.Tiers, meaning):
		return meaning, 0, nil
	case mapped:
		limit, err = when.ParseDuration(meaning)
		return "", limit, err
	case class == defaultClass:
		return "", 0, nil
	case slices.Contains(site.Tiers, class):
		return class, 0, nil
	}
	return "", 0, fmt.Errorf("-wt: there is no walltime class %.40q; %s", class, tomlfile.Suggest(class, classesOf(site)))
}

func classesOf(site *jobsite.Site) []string {
	classes := append(slices.Collect(maps.Keys(site.HepWalltimes)), defaultClass)
	slices.Sort(classes)
	return slices.Compact(classes)
}

// classes lists those that a group can use, the shortest first.
func (s *Session) classes(_ context.Context, l line) error {
	if !l.has("--walltime") || len(l.words) > 0 {
		return usagef("only --walltime is supported here; groupshare status and groupshare nodes show the pool")
	}
	groups, err := s.Client.Groups(false)
	if err != nil {
		return err
	}
	if l.has("-g") {
		groups = []string{l.text("-g")}
	} else if len(groups) == 0 {
		return fmt.Errorf("%s is in no group: name one with -g", s.Client.User())
	}
	site, err := jobsite.Load(s.AgentDir)
	if err != nil {
		return err
	}
	var rows []classRow
	for _, name := range groups {
		g, err := site.Group(name)
		if err != nil {
			return err
		}
		rows = append(rows, classRows(site, g)...)
	}
	const layout = "%-12s %-10s %-12s %s\n"
	s.printf(layout, "GROUP", "CLASS", "TIER", "WALLTIME")
	for _, r := range rows {
		limit := "unlimited"
		if r.limit > 0 {
			limit = when.FormatDuration(r.limit)
		}
		s.printf(layout, r.group, r.class, r.tier, limit)
	}
	return nil
}

type classRow struct {
	group, class, tier string
	limit              time.Duration
}

func classRows(site *jobsite.Site, g *jobsite.Group) []classRow {
	var rows []classRow
	for _, class := range classesOf(site) {
		tier, limit, err := meaningOf(site, class)
		if err != nil {
			continue
		}
		if tier, limit, err = site.Grant(g, tier, limit); err == nil {
			rows = append(rows, classRow{g.Name, class, tier, limit})
		}
	}
	// Subtracting one makes no limit the longest.
	slices.SortStableFunc(rows, func(a, b classRow) int { return cmp.Compare(uint64(a.limit)-1, uint64(b.limit)-1) })
	return rows
}
