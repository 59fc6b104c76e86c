package purchase

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"

	"groupshare/internal/format/chart"
)

// frontierPlot shows price against performance. It searches when it is drawn, so that a terminal's report does not wait for it.
type frontierPlot struct{ *Advice }

func (f frontierPlot) HTML() template.HTML {
	line := chart.Series{Name: "The best for the money, within the other limits"}
	for _, d := range f.frontier() {
		line.Points = append(line.Points, chart.Point{X: d.price, Y: d.metric})
	}
	dots := chart.Series{Name: "The designs above", Kind: chart.Dots}
	for i, d := range f.Designs {
		dots.Points = append(dots.Points, chart.Point{X: d.Price, Y: d.Metric, Label: fmt.Sprintf("Design %d", i+1), Marked: i == 0})
	}
	return chart.Plot{
		Title: "Price against performance", Height: 280, Series: []chart.Series{line, dots},
		X: chart.Axis{Label: "Price, " + f.Currency, Unit: f.Currency}, Y: chart.Axis{Label: f.Unit},
	}.HTML()
}

// frontier returns the best designs, cheapest first, for budgets from a fifth to one and a half times the best one's cost.
func (f frontierPlot) frontier() []design {
	s := f.space
	spent := f.Designs[0].Price
	if s.BudgetCoversLife {
		spent = f.Designs[0].LifeTotal
	}
	var designs []design
	for tenths := 2.0; tenths <= 15; tenths++ {
		designs = append(designs, s.best(s.Limits.with(Budget, spent*tenths/10), 1)...)
	}
	slices.SortStableFunc(designs, func(a, b design) int { return cmp.Compare(a.price, b.price) })
	return designs
}
