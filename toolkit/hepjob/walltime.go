package hepjob

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"groupshare/internal/format/when"
	"groupshare/toolkit/jobsite"
)

// walltime returns the tier or the limit that the site gives a class. Both are zero if the job's group is to choose.
func (s *Session) walltime(class string) (tier string, limit time.Duration, err error) {
	site, err := s.Client.Site()
	if err == nil {
		tier, limit, err = site.HepClass(class)
	} else if class == jobsite.DefaultHepClass {
		return "", 0, nil
	}
	if err != nil {
		return "", 0, fmt.Errorf("-wt: %w", err)
	}
	return tier, limit, nil
}

// classes lists those that a group can use, the shortest first.
func (s *Session) classes(_ context.Context, l line) error {
	if !l.has("--walltime") || len(l.words) > 0 {
		return usagef("only --walltime is supported here; groupshare status and groupshare nodes show the pool")
	}
	site, err := s.Client.Site()
	if err != nil {
		return err
	}
	groups := site.GroupsOf(s.Client.User())
	if l.has("-g") {
		groups = []string{l.text("-g")}
	} else if len(groups) == 0 {
		return fmt.Errorf("%s is in no group: name one with -g", s.Client.User())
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
	for _, class := range site.HepClasses() {
		tier, limit, err := site.HepClass(class)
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
