package chart

import (
	"html/template"
	"math"
	"strings"
)

// Bars draws a row of horizontal bars for each category, each bar with its value.
type Bars struct {
	Title string
	// Unit follows each value, as in "h" or "%".
	Unit       string
	Categories []string
	Series     []BarSeries
	// Stacked joins a category's bars, which must not be negative, into one that shows their sum.
	Stacked bool
}

// BarSeries has one value for each category. NaN leaves a bar out.
type BarSeries struct {
	Name   string
	Colour Colour
	Values []float64
}

const barPitch = 16

// HTML draws the bars.
func (b Bars) HTML() template.HTML {
	legend := make([]key, len(b.Series))
	for i, s := range b.Series {
		legend[i] = key{s.Name, s.Colour.class(i)}
	}
	m := &markup{}
	m.openFigure(b.Title, legend)
	if len(b.Categories) == 0 || len(b.Series) == 0 {
		return m.closeEmpty()
	}
	x := b.scale()
	m.add(`<div class="chart-bars">`)
	for row, category := range b.Categories {
		m.add(`<span title="%[1]s">%[1]s</span>`, category)
		b.drawRow(m, row, &x)
	}
	m.add(`</div>`)
	return m.closeFigure()
}

func (s BarSeries) value(row int) (float64, bool) {
	if row >= len(s.Values) || !finite(s.Values[row]) {
		return 0, false
	}
	return s.Values[row], true
}

func (b Bars) scale() scale {
	var x scale
	for row := range b.Categories {
		sum := 0.0
		for _, s := range b.Series {
			v, _ := s.value(row)
			if sum += v; b.Stacked {
				v = sum
			}
			x.low, x.high = min(x.low, v), max(x.high, v)
		}
	}
	if x.low == x.high {
		x.high = 1
	}
	return x
}

func (b Bars) drawRow(m *markup, row int, x *scale) {
	tips := make([]string, len(b.Series))
	for i, s := range b.Series {
		if v, ok := s.value(row); ok {
			tips[i] = strings.TrimPrefix(s.Name+": ", ": ") + withUnit(v, b.Unit)
		}
	}
	lines := len(b.Series)
	if b.Stacked {
		lines = 1
	}
	m.add(`<svg width="100%%" height="%d" role="img" aria-label="%s">`, lines*barPitch, strings.Join(tips, "; "))
	label := func(line int, v float64) {
		m.add(`<text x="%.2f%%" dx="6" y="%d">%s</text>`, 100*x.at(max(v, 0)), line*barPitch+12, withUnit(v, b.Unit))
	}
	sum := 0.0
	for i, s := range b.Series {
		v, ok := s.value(row)
		if !ok {
			continue
		}
		line, start := i, min(v, 0)
		if b.Stacked {
			line, start = 0, sum
		} else {
			label(line, v)
		}
		sum += v
		m.add(`<rect class="%s" x="%.2f%%" width="%.2f%%" y="%d" height="%d" rx="2"><title>%s`+"\n%s</title></rect>",
			s.Colour.class(i), 100*x.at(start), 100*math.Abs(v)/(x.high-x.low), line*barPitch+1, barPitch-2, b.Categories[row], tips[i])
	}
	if b.Stacked {
		label(0, sum)
	}
	m.add(`</svg>`)
}
