package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/chart"
)

// Summary says in a sentence or two what is replayed, and what was left out.
func (m *Model) Summary() string {
	count := func(n int) string { return chart.Number(float64(n)) }
	first, last := m.Span()
	text := fmt.Sprintf("%s jobs of %s groups on %s nodes, submitted over %.1f days.",
		count(len(m.jobs)), count(len(m.groups)), count(len(m.nodes)), last.Sub(first).Hours()/24)
	for _, part := range []struct {
		jobs int
		text string
	}{
		{m.LeftOut, "Left out, with no run time or no processors"},
		{m.Unfit, "Left out, as no node could run them"},
		{m.Strangers, "In the group \"rest\", as the config lacks theirs"},
		{m.Stopped, "Stopped at their limit"},
		{m.estimated, "Nodes whose size is estimated from what ran"},
	} {
		if part.jobs > 0 {
			text += fmt.Sprintf(" %s: %s.", part.text, count(part.jobs))
		}
	}
	if m.tiers == Actual {
		text += " This is a best case: each job's tier follows its true run time, which no site knows."
	}
	return text
}

// Report shows the results to the groups' owners. The sources are the names of the workload's files.
func (m *Model) Report(sources []string, results []Result) chart.Report {
	return chart.Report{
		Title:     "What sharing would do for each group",
		Subtitle:  m.Summary(),
		Headlines: headlines(results),
		Sections:  []chart.Section{groupSection(results), choiceSection(results), poolSection(results), m.timeSection(results)},
		Footer: "Made by groupshare simulate from " + strings.Join(sources, ", ") +
			". The pool is a model: its nodes never fail, and jobs are matched once a minute. " + strings.Join(m.credits, " "),
	}
}

// featured is the result that the report is about: ours, if it was asked for.
func featured(results []Result) Result {
	for _, policy := range []Policy{Adaptive, Default, Filler, Preemptible} {
		if r, found := resultOf(results, policy); found {
			return r
		}
	}
	return results[len(results)-1]
}

func resultOf(results []Result, policy Policy) (Result, bool) {
	i := slices.IndexFunc(results, func(r Result) bool { return r.Policy == policy })
	if i < 0 {
		return Result{}, false
	}
	return results[i], true
}

func hours(h float64) string   { return fmt.Sprintf("%.2f h", h) }
func percent(p float64) string { return fmt.Sprintf("%.1f%%", p) }

func headlines(results []Result) []chart.Headline {
	ours := featured(results)
	lines := []chart.Headline{
		{Label: "Mean wait under " + string(ours.Policy), Value: hours(ours.MeanWaitHours)},
		{Label: "Cores idle while jobs wait", Value: percent(ours.StrandedPercent)},
		{Label: "Work lost to eviction", Value: percent(ours.KilledPercent)},
	}
	private, found := resultOf(results, Private)
	if !found || ours.Policy == Private {
		return lines
	}
	lines[0].Note = hours(private.MeanWaitHours) + " with no sharing"
	lines[1].Note = percent(private.StrandedPercent) + " with no sharing"
	gaining := 0
	for i, g := range ours.Groups {
		if g.MeanWaitHours < private.Groups[i].MeanWaitHours {
			gaining++
		}
	}
	return append(lines, chart.Headline{Label: "Groups that wait less", Value: fmt.Sprintf("%d of %d", gaining, len(ours.Groups)), Note: "than with no sharing"})
}

func colourOf(policy Policy) chart.Colour {
	return map[Policy]chart.Colour{
		Private: chart.Grey, Pooled: chart.Sky, Static: chart.Orange, Evicting: chart.Red, Adaptive: chart.Blue, Filler: chart.Green,
		Preemptible: chart.Pink, Default: chart.Indigo,
	}[policy]
}

func groupSection(results []Result) chart.Section {
	ours := featured(results)
	bars := chart.Bars{Title: "Mean wait", Unit: "h"}
	loans := chart.Table{
		Title:   "Each group under " + string(ours.Policy),
		Columns: []string{"Group", "Cores owned", "Jobs", "Mean wait", "95% start within", "Hours lent", "Hours borrowed"},
	}
	for _, g := range ours.Groups {
		bars.Categories = append(bars.Categories, g.Group)
		loans.Rows = append(loans.Rows, []string{
			g.Group, chart.Number(float64(g.OwnedCores)), chart.Number(float64(g.Jobs)),
			hours(g.MeanWaitHours), hours(g.P95WaitHours), chart.Number(g.LentHours), chart.Number(g.BorrowedHours),
		})
	}
	for _, r := range results {
		series := chart.BarSeries{Name: string(r.Policy), Colour: colourOf(r.Policy)}
		for _, g := range r.Groups {
			series.Values = append(series.Values, g.MeanWaitHours)
		}
		bars.Series = append(bars.Series, series)
	}
	return chart.Section{
		Heading: "Your group",
		Text:    []string{"The same jobs arrive at the same times under each policy. Only the rules for using the nodes differ."},
		Blocks:  []chart.Block{loans, bars},
	}
}

func choiceSection(results []Result) chart.Section {
	section := chart.Section{Heading: "What each choice would do for your group", Text: []string{
		"A job is late if it starts over an hour later than it would with no sharing. Each row has every owner make the same choice.",
	}}
	for i, g := range results[0].Groups {
		choices := chart.Table{Title: g.Group, Columns: []string{"Policy", "Meaning", "Mean wait", "95% start within", "Late jobs", "Hours lent", "Hours borrowed"}}
		for _, r := range results {
			g := r.Groups[i]
			choices.Rows = append(choices.Rows, []string{
				string(r.Policy), r.Policy.Meaning(), hours(g.MeanWaitHours), hours(g.P95WaitHours), percent(g.LatePercent),
				chart.Number(g.LentHours), chart.Number(g.BorrowedHours),
			})
		}
		section.Blocks = append(section.Blocks, choices)
	}
	return section
}

func poolSection(results []Result) chart.Section {
	all := chart.Table{Columns: []string{"Policy", "Meaning", "Mean wait", "95% start within", "Utilisation", "Stranded", "Denied", "Killed", "Late jobs"}}
	tradeOff := chart.Plot{
		Title: "Waiting against denial: lower left is better",
		X:     chart.Axis{Label: "Denied", Unit: "%"}, Y: chart.Axis{Label: "Mean wait", Unit: "h"},
	}
	for _, r := range results {
		all.Rows = append(all.Rows, []string{
			string(r.Policy), r.Policy.Meaning(), hours(r.MeanWaitHours), hours(r.P95WaitHours),
			percent(r.UtilisationPercent), percent(r.StrandedPercent), percent(r.DeniedPercent), percent(r.KilledPercent), percent(r.LatePercent),
		})
		tradeOff.Series = append(tradeOff.Series, chart.Series{
			Name: string(r.Policy), Kind: chart.Dots, Colour: colourOf(r.Policy),
			Points: []chart.Point{{X: r.DeniedPercent, Y: r.MeanWaitHours, Label: string(r.Policy)}},
		})
	}
	return chart.Section{
		Heading: "The pool",
		Text: []string{"Stranded cores stand idle while jobs wait. Denied cores are those that a group has work waiting for " +
			"while it uses less than it owns. Killed is work lost to eviction. " +
			"Each is a share of all core-time between the first and the last submission."},
		Blocks: []chart.Block{all, tradeOff},
	}
}

func (m *Model) timeSection(results []Result) chart.Section {
	shown := []Result{featured(results)}
	if private, found := resultOf(results, Private); found && shown[0].Policy != Private {
		shown = []Result{private, shown[0]}
	}
	// The machine's own zone would make equal inputs give other reports.
	zone := time.UTC
	if m.config.Site.TimeZone != "" {
		zone = m.config.Location()
	}
	plot := func(title string, value func(Moment) float64) chart.Block {
		p := chart.Plot{Title: title, X: chart.Axis{Time: zone}, Y: chart.Axis{Unit: "cores"}}
		for _, r := range shown {
			series := chart.Series{Name: string(r.Policy), Colour: colourOf(r.Policy)}
			for _, moment := range r.Timeline {
				series.Points = append(series.Points, chart.At(moment.Time, value(moment)))
			}
			p.Series = append(p.Series, series)
		}
		return p
	}
	return chart.Section{Heading: "Over time", Blocks: []chart.Block{
		plot("Cores at work", func(m Moment) float64 { return m.Busy }),
		plot("Cores asked for by waiting jobs", func(m Moment) float64 { return m.Waiting }),
	}}
}
