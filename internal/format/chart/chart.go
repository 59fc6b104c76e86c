// Package chart draws charts as HTML with inline SVG, and frames them in self-contained reports.
//
// The markup has no script and no style attribute, so it passes a strict content security policy. A page
// includes Stylesheet once. Charts take the width of their container while their text keeps its size.
package chart

import (
	_ "embed" // for the stylesheet
	"fmt"
	"html"
	"html/template"
	"math"
	"strconv"
	"strings"
)

// Stylesheet styles every chart. Its colours follow the page's color-scheme, and a page may use them
// too, as --chart-1 to --chart-8, --chart-grey and --chart-pale.
//
//go:embed chart.css
var Stylesheet string

// Colour is one colour of a palette that colour-blind readers can tell apart, after Okabe and Ito.
type Colour int

// The colours. Auto takes the next one, by the series' position.
const (
	Auto Colour = iota
	Blue
	Orange
	Green
	Pink
	Sky
	Red
	Yellow
	Indigo
	Grey
	Pale
)

func (c Colour) class(position int) string {
	if c == Auto {
		c = Colour(position)%Indigo + 1
	}
	return "chart-c" + strconv.Itoa(int(c))
}

// Number writes v for a reader: thousands are separated, and small values keep three significant digits.
func Number(v float64) string {
	if !finite(v) {
		return "–"
	}
	decimals := 0
	if size := math.Abs(v); size > 0 && size < 100 {
		decimals = min(2-int(math.Floor(math.Log10(size))), 6)
	}
	text := strconv.FormatFloat(math.Abs(v), 'f', decimals, 64)
	if decimals > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	} else {
		for i := len(text) - 3; i > 0; i -= 3 {
			text = text[:i] + "," + text[i:]
		}
	}
	if v < 0 && text != "0" {
		return "-" + text
	}
	return text
}

func withUnit(v float64, unit string) string {
	if unit == "" || unit == "%" {
		return Number(v) + unit
	}
	return Number(v) + " " + unit
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// markup builds HTML. Only a format can hold tags: every string that fills one in is escaped.
type markup struct{ strings.Builder }

func (m *markup) add(format string, args ...any) {
	escaped := make([]any, len(args))
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			arg = html.EscapeString(text)
		}
		escaped[i] = arg
	}
	_, _ = fmt.Fprintf(m, format, escaped...)
}

// key is one entry of a legend.
type key struct{ name, class string }

func (m *markup) openFigure(title string, legend []key) {
	m.add(`<figure class="chart">`)
	if title != "" {
		m.add(`<figcaption>%s</figcaption>`, title)
	}
	if len(legend) < 2 {
		return
	}
	m.add(`<ul class="chart-legend">`)
	for _, k := range legend {
		m.add(`<li class="%s">%s</li>`, k.class, k.name)
	}
	m.add(`</ul>`)
}

func (m *markup) closeFigure() template.HTML {
	m.add(`</figure>`)
	return template.HTML(m.String())
}

func (m *markup) closeEmpty() template.HTML {
	m.add(`<p class="chart-empty">No data yet</p>`)
	return m.closeFigure()
}
