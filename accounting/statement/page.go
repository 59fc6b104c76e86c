package statement

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/format/chart"
	"groupshare/internal/format/prose"
)

// Page lays a statement out as one file that prints well, and that a reader outside the site can follow.
func Page(s *api.Statement) chart.Report {
	t := &s.Whole.Total
	page := chart.Report{
		Title: title(s),
		Subtitle: strings.TrimPrefix(fmt.Sprintf("%s · %s to %s, %s", s.Site, s.Whole.From.Format("2 January"),
			s.Whole.Until.Add(-1).Format("2 January 2006"), s.Whole.From.Format("UTC-07:00")), " · "),
		Headlines: []chart.Headline{
			{Label: "Core-hours", Value: chart.Number(t.CoreHours), Note: prose.Count(int(t.Runs), "run") + " began"},
			{Label: "CPU efficiency", Value: percent(t.EfficiencyPercent), Note: number(t.CPUTimeHours) + " hours of CPU time"},
		},
		Footer: "A core-hour is one core held for an hour. A HEPscore23-hour is that times the core's score in the HEPscore23 benchmark. " +
			"Efficiency is the CPU time that jobs used, over the core-hours that they held.",
	}
	if hasScores(t) {
		page.Headlines = slices.Insert(page.Headlines, 1, chart.Headline{Label: "HEPscore23-hours", Value: number(t.HEPscoreHours)})
	}
	if months := pledgesOfMonth(s); len(months) == 1 {
		p := months[0]
		page.Headlines = append(page.Headlines, chart.Headline{Label: "Of the pledge", Value: percent(p.DeliveredPercent), Note: chart.Number(p.Pledged) + " " + UnitName(p.Unit) + " pledged"})
	}
	for _, section := range []chart.Section{pledgeSection(s), useSection(s), usersSection(s), {Heading: "What these figures lack", Text: caveats(s)}} {
		if len(section.Text)+len(section.Blocks) > 0 {
			page.Sections = append(page.Sections, section)
		}
	}
	return page
}

func title(s *api.Statement) string {
	return fmt.Sprintf("Statement of %s for %s", s.Group, s.Whole.From.Format("January 2006"))
}

func value(x *float64) float64 { return *cmp.Or(x, new(math.NaN())) }

func number(x *float64) string { return chart.Number(value(x)) }

func percent(x *float64) string {
	if x == nil {
		return number(x)
	}
	return fmt.Sprintf("%.0f%%", *x)
}

func pledgesOfMonth(s *api.Statement) []api.PledgeRow {
	return slices.DeleteFunc(slices.Clone(s.Pledges), func(p api.PledgeRow) bool { return p.From.Before(s.Whole.From) })
}

func pledgeSection(s *api.Statement) chart.Section {
	if len(s.Pledges) == 0 {
		return chart.Section{}
	}
	section := chart.Section{Heading: "The pledge", Text: []string{
		"Available is the capacity of the group's own healthy nodes. Delivered is what its jobs held on any of the site's nodes, " +
			"those that still run included. Both are means over the month.",
	}}
	for _, series := range PledgeSeries(s.Pledges) {
		months := chart.Table{Columns: []string{"Month", "Pledged", "Available", "Delivered", "Of the pledge"}}
		for _, p := range series.Rows {
			months.Rows = append(months.Rows, []string{MonthName(p), chart.Number(p.Pledged), number(p.Available), number(p.Delivered), percent(p.DeliveredPercent)})
		}
		section.Blocks = append(section.Blocks, chart.Row{series.Chart(), months})
	}
	return section
}

func useSection(s *api.Statement) chart.Section {
	t := &s.Whole.Total
	books := chart.Table{Columns: []string{"", "CPU-hours"}}
	anyGPU, scored := s.Whole.AnyGPU, hasScores(t)
	if anyGPU {
		books.Columns = append(books.Columns, "GPU-hours")
	}
	if scored {
		books.Columns = append(books.Columns, "HEPscore23-hours")
	}
	for _, l := range slices.Concat(accounts(t), loans(s)) {
		cells := []string{l.label, chart.Number(l.cpu)}
		if anyGPU {
			cells = append(cells, chart.Number(l.gpu))
		}
		books.Rows = append(books.Rows, append(cells, number(l.hepscore)))
	}
	text := []string{"CPU-hours and GPU-hours are the bill: a job that takes more than its share of memory pays for the cores that it blocks."}
	return chart.Section{Heading: "Use and lending", Text: slices.Concat(text, remarks(&s.Whole), s.Awards), Blocks: []chart.Block{books}}
}

func usersSection(s *api.Statement) chart.Section {
	users := leastEfficient(&s.Users)
	if len(users) == 0 {
		return chart.Section{}
	}
	list := chart.Table{Columns: []string{"User", "Runs", "Core-hours", "CPU time, hours", "Efficiency"}}
	for _, u := range users {
		list.Rows = append(list.Rows, []string{u.User, chart.Number(float64(u.Runs)), chart.Number(u.CoreHours), number(u.CPUTimeHours), percent(u.EfficiencyPercent)})
	}
	return chart.Section{
		Heading: "The least efficient large users", Blocks: []chart.Block{list},
		Text: []string{fmt.Sprintf("A large user held at least %d%% of the group's core-hours.", largeUserPercent)},
	}
}

const (
	largeUserPercent = 2
	mostUsers        = 5
)

// leastEfficient returns the large users whose efficiency is lowest, from the lowest.
func leastEfficient(users *api.Report) []row {
	large := slices.DeleteFunc(slices.Clone(users.Rows), func(r row) bool {
		return r.EfficiencyPercent == nil || 100*r.CoreHours < largeUserPercent*users.Total.CoreHours
	})
	slices.SortStableFunc(large, func(a, b row) int { return cmp.Compare(*a.EfficiencyPercent, *b.EfficiencyPercent) })
	return large[:min(len(large), mostUsers)]
}
