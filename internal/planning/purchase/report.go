package purchase

import (
	"fmt"
	"strconv"
	"strings"

	"groupshare/internal/format/chart"
	"groupshare/internal/format/prose"
)

// Report lays the advice out for a buyer.
func (a *Advice) Report() chart.Report {
	best, site := a.Designs[0], &a.space.Site
	report := chart.Report{
		Title:    "Purchase plan",
		Subtitle: strings.TrimSpace(fmt.Sprintf("Ranked by %s, in %s. Money is in %s. %s", a.Metric, a.Unit, a.Currency, a.Note)),
		Headlines: []chart.Headline{
			{Label: "Best design", Value: chart.Number(float64(best.Nodes)) + " nodes", Note: chart.Number(float64(best.Cores)) + " cores"},
			{Label: "Performance", Value: chart.Number(best.Metric), Note: a.Unit},
			{Label: "Price", Value: chart.Number(best.Price), Note: a.Currency},
			{Label: "Running cost", Value: chart.Number(best.Yearly.Total), Note: fmt.Sprintf("a year; %s of price", share(best.YearlyPercent))},
			{Label: "Over its life", Value: chart.Number(best.LifeTotal), Note: fmt.Sprintf("in %v years", site.LifeYears)},
		},
		Sections: []chart.Section{a.rankingSection(), a.limitsSection()},
		Footer:   "The method is after the Cluster Design Rules of Aggregate.org.",
	}
	if a.Waiting != nil {
		report.Sections = append(report.Sections, a.Waiting.section())
	}
	for i := range a.Designs {
		report.Sections = append(report.Sections, a.designSection(i))
	}
	return report
}

func share(percent float64) string { return chart.Number(percent) + "%" }

func signed(v float64) string {
	if v > 0 {
		return "+" + chart.Number(v)
	}
	return chart.Number(v)
}

func (a *Advice) rankingSection() chart.Section {
	ranking := chart.Table{Columns: []string{"#", "Nodes", "Each node", "Network", "Metric", "Price", "Amps", "Racks", "Yearly", "Life total"}}
	for i, d := range a.Designs {
		ranking.Rows = append(ranking.Rows, []string{
			strconv.Itoa(i + 1), strconv.Itoa(d.Nodes), d.Node, string(d.Network), chart.Number(d.Metric), chart.Number(d.Price),
			chart.Number(d.Amps), strconv.Itoa(d.Racks), chart.Number(d.Yearly.Total), chart.Number(d.LifeTotal),
		})
	}
	return chart.Section{Heading: "Best designs", Blocks: []chart.Block{ranking, frontierPlot{a}}}
}

func (a *Advice) limitsSection() chart.Section {
	uses := chart.Table{Columns: []string{"Limit", "Used", "Allowed", "Unit", "Binds"}}
	changes := chart.Table{Title: "What a looser limit would buy", Columns: []string{"If", "Nodes", "Metric", "Price", "Yearly"}}
	var binding []string
	whatIf := func(change string, w WhatIf) {
		row := []string{change, strconv.Itoa(w.Nodes), signed(percent(w.MetricChange, a.Designs[0].Metric)) + "%", signed(w.PriceChange), signed(w.YearlyChange)}
		if w.Unbounded {
			row = []string{change + ": nothing else limits the size"}
		}
		changes.Rows = append(changes.Rows, row)
	}
	for _, l := range a.Limits {
		binds := "no"
		if l.Binds {
			binds, binding = "yes", append(binding, l.Limit)
		}
		uses.Rows = append(uses.Rows, []string{l.Limit, chart.Number(l.Used), chart.Number(l.Allowed), l.Unit, binds})
		whatIf(l.Limit+" at "+chart.Number(l.Relaxed.Allowed), l.Relaxed)
		if l.Binds {
			whatIf("no "+l.Limit+" limit", l.Removed)
		}
	}
	verdict := "No limit binds alone: with any one removed, the others still allow nothing better."
	if len(binding) > 0 {
		verdict = "What holds the best design back: " + strings.Join(binding, ", ") + "."
	}
	return chart.Section{Heading: "Limits", Text: []string{verdict}, Blocks: []chart.Block{chart.Row{uses, changes}}}
}

func (a *Advice) designSection(i int) chart.Section {
	d, site := a.Designs[i], &a.space.Site
	number := chart.Number
	section := chart.Section{
		Heading: fmt.Sprintf("Design %d: %s of %s", i+1, prose.Count(d.Nodes, "node"), d.Node),
		Text: []string{
			fmt.Sprintf("Size: %s cores, %s GB of usable memory. Racks: %d, on %s %s.",
				number(float64(d.Cores)), number(d.MemoryGB), d.Racks, number(site.area(d.FloorM2)), Floor.unit(site)),
			fmt.Sprintf("Power: %s A rated at %v V; circuits of %v A: %d. Mean draw %s kW, for %s %s of cooling.",
				number(d.Amps), site.Volts, site.CircuitAmps, d.Circuits, number(d.KW), number(site.cooling(d.KW)), Cooling.unit(site)),
			fmt.Sprintf("Each year: power %s + cooling %s + rent %s = %s, which is %s of the price. With %v years of that: %s.",
				number(d.Yearly.Power), number(d.Yearly.Cooling), number(d.Yearly.Rent), number(d.Yearly.Total),
				share(d.YearlyPercent), site.LifeYears, number(d.LifeTotal)),
		},
	}
	if h := d.HPL; h != nil {
		section.Text = append(section.Text, fmt.Sprintf("HPL, by a model that can be far too hopeful on Ethernet: Rmax %s of %s GFLOPS, Nmax %s, grid %d × %d, block size %d.",
			number(h.Rmax), number(h.Rpeak), number(float64(h.Nmax)), h.P, h.Q, h.BlockSize))
	}
	if d.UnservedPercent > 0 {
		section.Text = append(section.Text, fmt.Sprintf("Jobs with %s of the recorded core-time do not fit this node; the metric is lowered by as much.", share(d.UnservedPercent)))
	}
	parts := chart.Table{Columns: []string{"Type", "Part", "Count", "Each", "Price", "Share"}}
	money := chart.Bars{Title: "Where the money goes, over the machines' life", Series: []chart.BarSeries{{Name: "Purchase"}, {Name: "Running"}}, Stacked: true}
	spend := func(name string, purchase, running float64) {
		money.Categories = append(money.Categories, name)
		money.Series[0].Values, money.Series[1].Values = append(money.Series[0].Values, purchase), append(money.Series[1].Values, running)
	}
	for _, p := range d.Parts {
		parts.Rows = append(parts.Rows, []string{string(p.Kind), p.Name, strconv.Itoa(p.Count), number(p.UnitPrice), number(p.Price), share(p.Percent)})
		spend(string(p.Kind), p.Price, 0)
	}
	parts.Rows = append(parts.Rows, []string{"total", "", "", "", number(d.Price), "100%"})
	spend("power", 0, d.Yearly.Power*site.LifeYears)
	spend("cooling", 0, d.Yearly.Cooling*site.LifeYears)
	spend("rent", 0, d.Yearly.Rent*site.LifeYears)
	section.Blocks = []chart.Block{chart.Row{parts, money}}
	return section
}
