package web

import (
	"html/template"
	"slices"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/chart"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

// The colours keep one meaning on every page. style.css names them too.
const (
	ownColour      = chart.Blue
	lentColour     = chart.Orange
	borrowedColour = chart.Green
	noGroupColour  = chart.Yellow
	waitingColour  = chart.Pink
	idleColour     = chart.Pale
	outColour      = chart.Grey
)

// maxPoints is about what a chart's width can show.
const maxPoints = 240

// span is how far back the charts look.
type span struct {
	Name, Label string
	length      time.Duration
}

// Spans lists the choices.
func (*visit) Spans() []span {
	return []span{{"day", "Day", when.Day}, {"week", "Week", 7 * when.Day}, {"month", "Month", 30 * when.Day}, {"year", "Year", 365 * when.Day}}
}

// chosenSpan returns the span that the query names, or else the usual one.
func (v *visit) chosenSpan(usual string) span {
	spans := v.Spans()
	find := func(name string) int { return slices.IndexFunc(spans, func(s span) bool { return s.Name == name }) }
	if i := find(v.Param("span")); i >= 0 {
		return spans[i]
	}
	return spans[find(usual)]
}

// history is a series of the pool or of one group.
type history struct {
	points []api.Point
	zone   *time.Location
	// Hours holds the core-hours of the whole series.
	Hours pool.Means
	// Recorded is how much time they cover.
	Recorded time.Duration
}

func (v *visit) history(query api.HistoryQuery) (*history, error) {
	points, err := api.GetHistory.Call(v.ctx, v.conn, query)
	h := &history{points: thin(points), zone: v.config.Location()}
	for i := range points {
		h.Hours.Add(&points[i].Means, float64(points[i].Seconds)/3600)
		h.Recorded += time.Duration(points[i].Seconds) * time.Second
	}
	return h, err
}

// Over names the time that the series covers: the span, or less while the site is young.
func (h *history) Over(s span) string {
	if h.Recorded < s.length*9/10 {
		return "the " + spanWords(h.Recorded) + " on record"
	}
	return "the last " + s.Name
}

// BusyHours returns the core-hours that were used.
func (h *history) BusyHours() float64 { return h.Hours.Busy() }

// thin averages neighbouring points until about maxPoints are left. It bridges no gap.
func thin(points []api.Point) []api.Point {
	if len(points) <= maxPoints {
		return points
	}
	step := points[len(points)-1].End.Sub(points[0].Start) / maxPoints
	var thinned []api.Point
	for _, p := range points {
		n := len(thinned) - 1
		if n < 0 || !thinned[n].End.Equal(p.Start) || thinned[n].End.Sub(thinned[n].Start) >= step {
			thinned = append(thinned, p)
			continue
		}
		joined := api.Point{Start: thinned[n].Start, End: p.End, Seconds: thinned[n].Seconds + p.Seconds}
		joined.Add(&thinned[n].Means, float64(thinned[n].Seconds)/float64(joined.Seconds))
		joined.Add(&p.Means, float64(p.Seconds)/float64(joined.Seconds))
		thinned[n] = joined
	}
	return thinned
}

// series draws each step's mean at its middle, and carries it out to the edges of a gap.
func (h *history) series(name string, kind chart.Kind, colour chart.Colour, value func(*pool.Means) float64) chart.Series {
	s := chart.Series{Name: name, Kind: kind, Colour: colour}
	for i := range h.points {
		p := &h.points[i]
		start, end, y := chart.At(p.Start, 0).X, chart.At(p.End, 0).X, value(&p.Means)
		if i == 0 || !h.points[i-1].End.Equal(p.Start) {
			s.Points = append(s.Points, chart.Point{X: start, Y: y})
		}
		s.Points = append(s.Points, chart.Point{X: (start + end) / 2, Y: y})
		if i == len(h.points)-1 || !h.points[i+1].Start.Equal(p.End) {
			s.Points = append(s.Points, chart.Point{X: end, Y: y}, chart.Gap(p.End))
		}
	}
	return s
}

func (h *history) plot(height int, series ...chart.Series) template.HTML {
	return chart.Plot{X: chart.Axis{Time: h.zone}, Y: chart.Axis{Unit: "cores", Max: 1}, Height: height, Series: series}.HTML()
}

func (h *history) titled(title string, series ...chart.Series) template.HTML {
	return chart.Plot{Title: title, X: chart.Axis{Time: h.zone}, Y: chart.Axis{Unit: "cores", Max: 1}, Height: 130, Series: series}.HTML()
}

// Utilisation stacks the pool's cores by their use.
func (h *history) Utilisation() template.HTML {
	series := []chart.Series{
		h.series("Own use", chart.Area, ownColour, func(m *pool.Means) float64 { return m.OwnUse }),
		h.series("Borrowed", chart.Area, borrowedColour, func(m *pool.Means) float64 { return m.Lent }),
	}
	if h.Hours.NoGroupUse > 0 {
		series = append(series, h.series("Jobs with no group", chart.Area, noGroupColour, func(m *pool.Means) float64 { return m.NoGroupUse }))
	}
	return h.plot(262, append(series,
		h.series("Idle", chart.Area, idleColour, func(m *pool.Means) float64 { return m.IdleReserved + m.IdleShared }),
		h.series("Out", chart.Area, outColour, func(m *pool.Means) float64 {
			return max(0, m.Owned-m.Busy()-m.IdleReserved-m.IdleShared)
		}))...)
}

// Stranded shows the cores that idle while jobs wait.
func (h *history) Stranded() template.HTML {
	return h.plot(104, h.series("Idle while jobs wait", chart.Area, chart.Red, func(m *pool.Means) float64 { return m.Stranded }))
}

// Waiting shows the cores that waiting jobs ask for.
func (h *history) Waiting() template.HTML {
	return h.plot(104, h.series("Waiting", chart.Area, waitingColour, func(m *pool.Means) float64 { return m.Waiting }))
}

// Demand stacks a group's running and waiting work against what it owns.
func (h *history) Demand() template.HTML {
	return h.plot(200,
		h.series("On its own nodes", chart.Area, ownColour, func(m *pool.Means) float64 { return max(0, m.Running-m.Borrowed) }),
		h.series("Borrowed", chart.Area, borrowedColour, func(m *pool.Means) float64 { return m.Borrowed }),
		h.series("Waiting", chart.Area, waitingColour, func(m *pool.Means) float64 { return m.Waiting }),
		h.series("Owned", chart.Dashed, outColour, func(m *pool.Means) float64 { return m.Owned }))
}

// Exchange sets what a group lent against what it borrowed.
func (h *history) Exchange() template.HTML {
	return h.plot(200,
		h.series("Offered", chart.Area, idleColour, func(m *pool.Means) float64 { return m.Shared }),
		h.series("Lent", chart.Line, lentColour, func(m *pool.Means) float64 { return m.Lent }),
		h.series("Borrowed", chart.Line, borrowedColour, func(m *pool.Means) float64 { return m.Borrowed }))
}
