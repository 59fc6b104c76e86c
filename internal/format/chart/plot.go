package chart

import (
	"cmp"
	"html/template"
	"math"
	"slices"
	"strconv"
	"time"
)

// Plot draws lines, stacked areas and dots, in any mix, over two axes.
type Plot struct {
	Title  string
	X, Y   Axis
	Series []Series
	// Height is that of the drawing in pixels; the default is 220.
	Height int
}

// Kind says how a series is drawn.
type Kind string

// The kinds of series.
const (
	Line   Kind = ""
	Dashed Kind = "dashed" // a line, for limits and references
	Step   Kind = "step"   // a line that keeps each value until the next
	Area   Kind = "area"   // stacked on the areas before it, which must have the same X values
	Dots   Kind = "dots"
)

// Series is one named set of points. Except for Dots, they are sorted by X.
type Series struct {
	// Name is shown in the legend and the tooltips; a series with none is in neither.
	Name   string
	Kind   Kind
	Colour Colour
	Points []Point
}

// Point is one value. A Y that is NaN makes a gap.
type Point struct {
	X, Y float64
	// Label heads a dot's tooltip.
	Label string
	// Marked prints the label beside the dot too.
	Marked bool
}

// At returns the point for a time axis.
func At(t time.Time, y float64) Point { return Point{X: float64(t.Unix()), Y: y} }

// Gap returns a point that breaks a line or an area at t.
func Gap(t time.Time) Point { return At(t, math.NaN()) }

const (
	// grid is the side of the square in which paths are drawn before the browser stretches it.
	grid = 2000
	// maxTooltips bounds the size of a plot of many points.
	maxTooltips = 100
)

// vertex is a point that the axes can show, raised onto the areas beneath it.
type vertex struct{ x, base, top float64 }

// drawing is a plot while it is written.
type drawing struct {
	markup
	Plot
	x, y scale
}

// HTML draws the plot.
func (p Plot) HTML() template.HTML {
	d := &drawing{Plot: p}
	d.openFigure(p.Title, p.legend())
	stretches := p.stretches()
	if !d.fitScales(stretches) {
		return d.closeEmpty()
	}
	if p.Y.Label != "" {
		d.add(`<p class="chart-y-label">%s</p>`, p.Y.Label)
	}
	d.add(`<div class="chart-plot"><svg width="100%%" height="%d" role="img" aria-label="%s">`,
		cmp.Or(p.Height, 220), cmp.Or(p.Title, p.Y.Label, "Chart"))
	d.drawAxes()
	d.add(`<svg viewBox="0 0 %d %d" preserveAspectRatio="none">`, grid, grid)
	d.drawPaths(stretches)
	d.add(`</svg>`)
	d.drawTooltips()
	d.drawDots()
	d.add(`</svg></div>`)
	if p.X.Label != "" {
		d.add(`<p class="chart-x-label">%s</p>`, p.X.Label)
	}
	return d.closeFigure()
}

func (p Plot) class(i int) string {
	return p.Series[i].Colour.class(i) + " chart-" + string(cmp.Or(p.Series[i].Kind, "line"))
}

func (p Plot) legend() []key {
	var keys []key
	for i, s := range p.Series {
		if s.Name != "" {
			keys = append(keys, key{s.Name, p.class(i)})
		}
	}
	return keys
}

// stretches cuts each series at its gaps.
func (p Plot) stretches() [][][]vertex {
	all := make([][][]vertex, len(p.Series))
	stacked := map[float64]float64{}
	for i, s := range p.Series {
		broken := true
		for _, point := range s.Points {
			if !p.X.shows(point.X) || !p.Y.shows(point.Y) {
				broken = true
				continue
			}
			v := vertex{x: point.X, top: point.Y}
			if s.Kind == Area {
				v.base = stacked[v.x]
				v.top += v.base
				stacked[v.x] = v.top
			}
			if broken {
				all[i], broken = append(all[i], nil), false
			}
			last := &all[i][len(all[i])-1]
			*last = append(*last, v)
		}
	}
	return all
}

// fitScales reports whether there is anything to draw.
func (d *drawing) fitScales(stretches [][][]vertex) bool {
	left, right, bottom, top := math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	for _, stretch := range slices.Concat(stretches...) {
		for _, v := range stretch {
			left, right, bottom, top = min(left, v.x), max(right, v.x), min(bottom, v.top), max(top, v.top)
		}
	}
	if left > right {
		return false
	}
	if !d.Y.Log && d.Y.Min == d.Y.Max {
		bottom, top = min(bottom, 0), max(top, 0)
	}
	d.x, d.y = d.X.fit(left, right, 8), d.Y.fit(bottom, top, 4)
	return true
}

func (d *drawing) across(x float64) float64 { return 100 * d.x.at(x) }
func (d *drawing) down(y float64) float64   { return 100 * (1 - d.y.at(max(y, d.y.low))) }

func (d *drawing) drawAxes() {
	d.add(`<g class="chart-y">`)
	for _, t := range d.y.ticks {
		d.add(`<line x2="100%%" y1="%.2[1]f%%" y2="%.2[1]f%%"/><text x="-8" y="%.2[1]f%%" dy="4">%s</text>`, d.down(t.value), t.label)
	}
	d.add(`</g><g class="chart-x">`)
	for _, t := range d.x.ticks {
		d.add(`<line x1="%.2[1]f%%" x2="%.2[1]f%%" y2="100%%"/><text x="%.2[1]f%%" y="100%%" dy="18">%s</text>`, d.across(t.value), t.label)
	}
	d.add(`</g>`)
}

// drawPaths draws the areas first, so that no line is hidden.
func (d *drawing) drawPaths(stretches [][][]vertex) {
	for _, areas := range []bool{true, false} {
		for i, s := range d.Series {
			if s.Kind == Dots || (s.Kind == Area) != areas || len(stretches[i]) == 0 {
				continue
			}
			var path []byte
			for _, stretch := range stretches[i] {
				path = d.trace(path, s.Kind, stretch)
			}
			d.add(`<path class="%s" d="%s"/>`, d.class(i), string(path))
		}
	}
}

func (d *drawing) trace(path []byte, kind Kind, stretch []vertex) []byte {
	to := func(command byte, x, y float64) {
		path = strconv.AppendInt(append(path, command), int64(math.Round(d.across(x)*grid/100)), 10)
		path = strconv.AppendInt(append(path, ' '), int64(math.Round(d.down(y)*grid/100)), 10)
	}
	// The first vertex is drawn twice, which shows a lone one as a dot.
	to('M', stretch[0].x, stretch[0].top)
	for i, v := range stretch {
		if kind == Step && i > 0 {
			to('L', v.x, stretch[i-1].top)
		}
		to('L', v.x, v.top)
	}
	if kind != Area {
		return path
	}
	for _, v := range slices.Backward(stretch) {
		to('L', v.x, v.base)
	}
	return append(path, 'Z')
}

func (d *drawing) drawDots() {
	for i, s := range d.Series {
		if s.Kind != Dots {
			continue
		}
		for _, p := range s.Points {
			if !d.X.shows(p.X) || !d.Y.shows(p.Y) {
				continue
			}
			x, y := d.across(p.X), d.down(p.Y)
			d.add(`<circle class="%s" cx="%.2f%%" cy="%.2f%%" r="4.5"><title>%s`+"\n%s, %s</title></circle>",
				d.class(i), x, y, cmp.Or(p.Label, s.Name), d.X.describe(p.X), d.Y.describe(p.Y))
			if p.Marked {
				anchor, offset := "start", 8
				if x > 60 {
					anchor, offset = "end", -8
				}
				d.add(`<text class="chart-mark" x="%.2f%%" y="%.2f%%" dx="%d" dy="-6" text-anchor="%s">%s</text>`, x, y, offset, anchor, p.Label)
			}
		}
	}
}

// drawTooltips lays columns over the plot, each of which lists the lines' and areas' values there.
func (d *drawing) drawTooltips() {
	var xs []float64
	for _, s := range d.Series {
		for _, p := range s.Points {
			if s.Kind != Dots && d.X.shows(p.X) && d.Y.shows(p.Y) {
				xs = append(xs, p.X)
			}
		}
	}
	slices.Sort(xs)
	const width = 100.0 / maxTooltips
	xs = slices.CompactFunc(xs, func(a, b float64) bool { return int(d.across(a)/width) == int(d.across(b)/width) })
	d.add(`<g class="chart-tips">`)
	for i, x := range xs {
		// A column reaches halfway to its neighbours, but not far into a gap.
		here := d.across(x)
		left := max((d.across(xs[max(i-1, 0)])+here)/2, here-4*width)
		right := min((d.across(xs[min(i+1, len(xs)-1)])+here)/2, here+4*width)
		d.add(`<rect x="%.2f%%" width="%.2f%%" height="100%%"><title>%s`, left, max(right-left, width/2), d.X.describe(x))
		for _, s := range d.Series {
			if y := s.valueAt(x); s.Name != "" && finite(y) {
				d.add("\n%s: %s", s.Name, d.Y.describe(y))
			}
		}
		d.add(`</title></rect>`)
	}
	d.add(`</g>`)
}

// valueAt returns the value that a line or an area has at x, or NaN.
func (s Series) valueAt(x float64) float64 {
	i, found := slices.BinarySearchFunc(s.Points, x, func(p Point, x float64) int { return cmp.Compare(p.X, x) })
	switch {
	case s.Kind == Dots:
		return math.NaN()
	case found:
		return s.Points[i].Y
	case i == 0 || i == len(s.Points):
		return math.NaN()
	}
	before, after := s.Points[i-1], s.Points[i]
	if s.Kind == Step {
		return before.Y
	}
	return before.Y + (after.Y-before.Y)*(x-before.X)/(after.X-before.X)
}
