package allocation

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"groupshare/internal/format/chart"
	"groupshare/internal/format/prose"
)

// Report lays the allocation out for a committee.
func (r *Result) Report() chart.Report {
	asked, awarded := r.Totals()
	report := chart.Report{
		Title:    "Allocation by merit",
		Subtitle: fmt.Sprintf("%s, scaled by the %s variant. Amounts are in core-years.", prose.Count(len(r.Outcomes), "ask"), r.Method.Variant),
		Headlines: []chart.Headline{
			{Label: "Asked", Value: chart.Number(asked)},
			{Label: "Awarded", Value: chart.Number(awarded), Note: chart.Number(percent(awarded, asked)) + "% of the asks"},
			{Label: "Eligible", Value: fmt.Sprintf("%d of %d", len(r.eligible), len(r.Outcomes)), Note: fmt.Sprintf("a score of %v or more", r.Method.MinScore)},
		},
		Sections: []chart.Section{r.awardsSection(), r.curvesSection(), r.fairnessSection()},
		Footer:   `The method is after Compute Canada's "2022 CPU Scaling Functions"; the formulas are our reading of it.`,
	}
	if !math.IsInf(r.Capacity, 1) {
		report.Headlines = append(report.Headlines, chart.Headline{Label: "Capacity", Value: chart.Number(r.Capacity)})
	}
	return report
}

func percent(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * part / whole
}

func (r *Result) awardsSection() chart.Section {
	bars := chart.Bars{Series: []chart.BarSeries{{Name: "Ask", Colour: chart.Pale}, {Name: "Award", Colour: chart.Blue}}}
	table := chart.Table{Columns: []string{"Group", "Score", "Ask", "Award", "Of the ask"}}
	byScore := func(a, b Outcome) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.Ask.Ask, a.Ask.Ask))
	}
	for _, o := range slices.SortedStableFunc(slices.Values(r.Outcomes), byScore) {
		bars.Categories = append(bars.Categories, o.Group)
		bars.Series[0].Values = append(bars.Series[0].Values, o.Ask.Ask)
		bars.Series[1].Values = append(bars.Series[1].Values, o.Award)
		table.Rows = append(table.Rows, []string{
			o.Group, fmt.Sprint(o.Score), chart.Number(o.Ask.Ask), chart.Number(o.Award), fmt.Sprintf("%.0f%%", percent(o.Award, o.Ask.Ask)),
		})
	}
	return chart.Section{Heading: "Awards", Blocks: []chart.Block{chart.Row{table, bars}}}
}

func (r *Result) curvesSection() chart.Section {
	section := chart.Section{Heading: "Curves", Text: []string{r.Method.describe()}}
	if len(r.eligible) == 0 {
		return section
	}
	share := chart.Axis{Label: "Award, as a share of the ask", Unit: "%", Max: 100}
	byAsk := chart.Plot{Title: "By the size of the ask", X: chart.Axis{Label: "Ask, core-years", Log: true}, Y: share, Height: 260}
	byScore := chart.Plot{Title: "By score", X: chart.Axis{Label: "Score"}, Y: share, Height: 260}
	askDots := chart.Series{Name: "Groups", Kind: chart.Dots, Colour: chart.Grey}
	scoreDots := askDots
	least, most := math.Inf(1), 0.0
	for _, o := range r.Outcomes {
		if o.Ask.Ask > 0 {
			least, most = min(least, o.Ask.Ask), max(most, o.Ask.Ask)
			y := percent(o.Award, o.Ask.Ask)
			askDots.Points = append(askDots.Points, chart.Point{X: o.Ask.Ask, Y: y, Label: o.Group})
			scoreDots.Points = append(scoreDots.Points, chart.Point{X: o.Score, Y: y, Label: o.Group})
		}
	}
	if most == 0 {
		return section
	}
	scoreAt := func(t float64) float64 { return r.eligible[0] + t*(r.eligible[len(r.eligible)-1]-r.eligible[0]) }
	askAt := func(t float64) float64 { return least * math.Pow(most/least, t) }
	for _, t := range []float64{0, 1. / 3, 2. / 3, 1} {
		score, ask := scoreAt(t), askAt(0.25+0.75*t)
		byAsk.Series = append(byAsk.Series, r.curve("Score "+chart.Number(score), func(t float64) (float64, Ask) {
			return askAt(t), Ask{Score: score, Ask: askAt(t)}
		}))
		byScore.Series = append(byScore.Series, r.curve("Ask "+chart.Number(ask), func(t float64) (float64, Ask) {
			return scoreAt(t), Ask{Score: scoreAt(t), Ask: ask}
		}))
	}
	byAsk.Series, byScore.Series = append(byAsk.Series, askDots), append(byScore.Series, scoreDots)
	section.Blocks = []chart.Block{chart.Row{byAsk, byScore}}
	return section
}

// curve follows the share awarded along a path of asks, for t from 0 to 1.
func (r *Result) curve(name string, path func(t float64) (x float64, a Ask)) chart.Series {
	const pieces = 80
	series := chart.Series{Name: name}
	for i := range pieces + 1 {
		x, a := path(float64(i) / pieces)
		series.Points = append(series.Points, chart.Point{X: x, Y: percent(last(r.explain(a)), a.Ask)})
	}
	return series
}

func (m Method) describe() string {
	text := fmt.Sprintf("A score of %v earns %.3g%% of an ask, and each point more earns %.3g%% more.", m.BaseScore, 100*m.Base, 100*m.Slope)
	switch {
	case m.Variant == ECDF:
		text = fmt.Sprintf("A score earns %v times the share of eligible scores that are no higher, plus %v.", m.A, m.B)
	case len(m.ScoreTable) > 0:
		text = "The share of an ask that a score earns comes from a table."
	}
	if m.Variant == Progressive {
		text += fmt.Sprintf(" The first %v core-years are not scaled.", m.Exempt)
		for _, b := range m.Brackets {
			text += fmt.Sprintf(" From %v up, %.3g%% is cut.", b.From, 100*b.Value)
		}
	}
	if m.Variant == Decay || m.Variant == Bonus {
		text += fmt.Sprintf(" The share falls with size, by (1 + ask/%v) to the power of -%v.", m.Beta, m.Alpha)
	}
	if m.Variant == Bonus {
		text += fmt.Sprintf(" A bonus adds exp(-%v × (ask/%v + score - %v)) to it.", m.Lambda, m.BonusSize, m.BaseScore)
	}
	return text + fmt.Sprintf(" An eligible group gets at least %v core-years, and never more than it asked.", m.Floor)
}

func (r *Result) fairnessSection() chart.Section {
	text := []string{"No group gets less than one whose score is no higher and whose ask is no larger."}
	if pairs := r.Inversions(); len(pairs) > 0 {
		text = append([]string{"In these pairs a higher score or a larger ask gets less:"}, pairs...)
	}
	return chart.Section{Heading: "Fairness", Text: text}
}
