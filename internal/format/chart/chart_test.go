package chart

import (
	"encoding/xml"
	"errors"
	"io"
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestNumber(t *testing.T) {
	for v, want := range map[float64]string{
		0: "0", 1234567.8: "1,234,568", -1000: "-1,000", 99.99: "100", 12.34: "12.3", 0.012345: "0.0123", 5: "5", -1e-9: "0", math.Inf(1): "–",
	} {
		if got := Number(v); got != want {
			t.Errorf("Number(%v) = %q, want %q", v, got, want)
		}
	}
}

func TestTicks(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	day := func(month time.Month, day int) float64 {
		return float64(time.Date(2026, month, day, 0, 0, 0, 0, berlin).Unix())
	}
	for name, test := range map[string]struct {
		axis      Axis
		low, high float64
		want      string
	}{
		"round numbers":      {Axis{}, 0, 13000, "0|5k|10k|15k"},
		"fractions":          {Axis{}, -0.1, 0.3, "-0.1|0|0.1|0.2|0.3"},
		"percent":            {Axis{Unit: "%", Max: 100}, 3, 40, "0%|20%|40%|60%|80%|100%"},
		"decades":            {Axis{Log: true}, 47, 43200, "10|100|1000|10k|100k"},
		"summer time begins": {Axis{Time: berlin}, day(3, 29), day(3, 30), "29 Mar|06:00|12:00|18:00|30 Mar"},
		"weeks are Mondays":  {Axis{Time: berlin}, day(6, 3), day(7, 1), "8 Jun|15 Jun|22 Jun|29 Jun"},
		"a year":             {Axis{Time: berlin}, day(5, 3), day(17, 1), "Jul|Oct|2027|Apr"},
	} {
		var labels []string
		for _, tick := range test.axis.fit(test.low, test.high, 5).ticks {
			labels = append(labels, tick.label)
		}
		if diff := cmp.Diff(test.want, strings.Join(labels, "|")); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestAreasStackAndBreakAtGaps(t *testing.T) {
	points := func(y float64) []Point {
		return []Point{{X: 0, Y: y}, {X: 2, Y: y}, {X: 4, Y: math.NaN()}, {X: 8, Y: y}}
	}
	got := string(Plot{Y: Axis{Unit: "cores"}, Series: []Series{
		{Name: "own", Kind: Area, Points: points(10)}, {Name: "lent", Kind: Area, Points: points(30)},
	}}.HTML())
	// The upper area spans 10 to 40 of 40, which is 1500 to 0 on the grid.
	for _, want := range []string{
		`d="M0 0L0 0L500 0L500 1500L0 1500ZM2000 0L2000 0L2000 1500Z"`,
		"<title>2\nown: 10 cores\nlent: 30 cores</title>",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from %s", want, got)
		}
	}
}

func TestBarsShareOneScale(t *testing.T) {
	got := string(Bars{Categories: []string{"a", "b"}, Series: []BarSeries{{Values: []float64{-10, 30}}}}.HTML())
	for _, want := range []string{`x="0.00%" width="25.00%"`, `x="25.00%" width="75.00%"`} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from %s", want, got)
		}
	}
}

func TestAnyDataGivesSoundMarkup(t *testing.T) {
	const hostile = `"><script>alert(1)</script>&`
	value := rapid.OneOf(rapid.Float64Range(-1e10, 1e10), rapid.SampledFrom([]float64{0, math.NaN(), math.Inf(1)}))
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(value, 0, 6).Draw(t, "values")
		series := Series{Name: hostile, Kind: rapid.SampledFrom([]Kind{Line, Step, Area, Dots}).Draw(t, "kind")}
		for _, y := range values {
			series.Points = append(series.Points, Point{X: value.Draw(t, "x"), Y: y, Label: hostile, Marked: true})
		}
		x := rapid.SampledFrom([]Axis{{Label: hostile, Unit: hostile}, {Time: time.UTC}}).Draw(t, "axis")
		bars := BarSeries{Name: hostile, Values: values}
		page := string(Row{
			Plot{Title: hostile, X: x, Y: Axis{Label: hostile}, Series: []Series{series, series}},
			Bars{Title: hostile, Unit: hostile, Categories: []string{hostile, "b"}, Series: []BarSeries{bars, bars}},
			Table{Title: hostile, Columns: []string{hostile}, Rows: [][]string{{hostile}, {}}},
		}.HTML())
		for _, bad := range []string{"<script", "style=", "NaN", "Inf", "%!"} {
			if strings.Contains(page, bad) {
				t.Fatalf("%q in %s", bad, page)
			}
		}
		for decoder := xml.NewDecoder(strings.NewReader(page)); ; {
			if _, err := decoder.Token(); errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				t.Fatalf("%v in %s", err, page)
			}
		}
	})
}

func TestReportEscapesTextAndHoldsItsStyle(t *testing.T) {
	var page strings.Builder
	report := Report{Title: "<b>", Sections: []Section{{Text: []string{"<b>"}, Blocks: []Block{Plot{}}}}}
	if err := report.Write(&page); err != nil {
		t.Fatal(err)
	}
	if got := page.String(); strings.Contains(got, "<b>") || !strings.Contains(got, Stylesheet) || !strings.Contains(got, `<p class="chart-empty">`) {
		t.Error(got)
	}
}
