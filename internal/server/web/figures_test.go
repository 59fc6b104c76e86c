package web

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/pool"
)

func TestFormats(t *testing.T) {
	config, err := conf.Parse("test.toml", []byte("[groups.bes]"))
	if err != nil {
		t.Fatal(err)
	}
	v := &visit{config: config}
	for _, test := range [][2]string{
		{percent(0, 10), "0%"}, {percent(1, 1000), "<1%"}, {percent(999, 1000), "99%"}, {percent(2, 3), "67%"}, {percent(5, 5.0), "100%"}, {percent(0, 0), "–"},
		{number(-1234), "−1,234"}, {number((*float64)(nil)), "–"}, {count(1, "core"), "1 core"}, {brief(12_345), "12.3k"}, {brief(999_999), "1M"},
		{spanWords(90 * time.Minute), "1\u00a0h 30\u00a0min"}, {spanWords(400 * time.Millisecond), "0\u00a0s"},
		{v.Sentence("there is no group"), "There is no group."}, {v.Sentence("bes lends?"), "bes lends?"}, {v.Sentence("n1: gone"), "n1: gone."}, {v.Sentence(""), ""},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}

func TestThinningKeepsTheSumsAndTheGaps(t *testing.T) {
	summary := func(points []api.Point) (coreSeconds float64, gaps []time.Time) {
		for i, p := range points {
			if coreSeconds += p.Lent * float64(p.Seconds); i > 0 && !p.Start.Equal(points[i-1].End) {
				gaps = append(gaps, p.Start)
			}
		}
		return coreSeconds, gaps
	}
	rapid.Check(t, func(t *rapid.T) {
		var points []api.Point
		at := time.Unix(0, 0)
		for _, n := range rapid.SliceOfN(rapid.IntRange(1, 300), 1, 800).Draw(t, "steps") {
			if n%97 == 0 {
				at = at.Add(time.Minute)
			}
			points = append(points, api.Point{Start: at, End: at.Add(5 * time.Minute), Seconds: int64(n), Means: pool.Means{Lent: float64(n % 7)}})
			at = at.Add(5 * time.Minute)
		}
		want, wantGaps := summary(points)
		got, gaps := summary(thin(points))
		if math.Abs(got-want) > 1e-6 || !cmp.Equal(gaps, wantGaps) || len(thin(points)) > maxPoints+len(gaps)+1 {
			t.Fatalf("%d points hold %v with the gaps %v, want %v and %v", len(thin(points)), got, gaps, want, wantGaps)
		}
	})
}

func TestTheMatrixShowsEveryHour(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var loans []api.Loan
		want, got := 0.0, 0.0
		for _, n := range rapid.SliceOf(rapid.IntRange(0, 9999)).Draw(t, "loans") {
			loans = append(loans, api.Loan{Lender: fmt.Sprint("g", n%23), Borrower: fmt.Sprint("g", n%17), CPUHours: 1, GPUHours: float64(n % 5)})
			want += float64(n % 5)
		}
		m := newMatrix(loans, inGPUs)
		for _, row := range m.Lenders {
			for i, cell := range row.Cells {
				if got += cell.Hours; cell.Borrower != m.Borrowers[i] || cell.Shade > shades {
					t.Fatalf("%+v is under %s", cell, m.Borrowers[i])
				}
			}
		}
		if got != want {
			t.Fatalf("the cells hold %v hours, want %v", got, want)
		}
	})
}
