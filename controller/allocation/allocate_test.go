package allocation

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// published returns the 15 rows that Compute Canada published for 2021, and their awards.
func published() (asks []Ask, awards []float64) {
	for i, row := range [][3]float64{
		{4.9, 4320, 2792}, {4.8, 175, 157}, {4.8, 230, 199}, {4.7, 161, 146}, {4.7, 47, 47},
		{4.7, 60, 60}, {4.0, 2700, 1300}, {4.0, 225, 158}, {3.7, 1900, 724}, {3.7, 428, 204},
		{3.1, 1050, 187}, {3.1, 53, 53}, {3.1, 321, 116}, {3.0, 1900, 230}, {3.0, 309, 115},
	} {
		asks, awards = append(asks, Ask{fmt.Sprint("g", i), row[0], row[1]}), append(awards, row[2])
	}
	return asks, awards
}

func allocate(t *testing.T, asks []Ask, capacity float64, change func(*Method)) *Result {
	t.Helper()
	m := Default()
	change(&m)
	r, err := Allocate(asks, m, capacity)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestPublishedRows(t *testing.T) {
	asks, awards := published()
	table := []Knot{{3, 0.095}, {3.1, 0.117}, {3.7, 0.445}, {4, 0.656}, {4.7, 0.987}}
	for tolerance, table := range map[float64][]Knot{0.08: nil, 0.04: table} {
		for i, o := range allocate(t, asks, math.Inf(1), func(m *Method) { m.ScoreTable = table }).Outcomes {
			if math.Abs(o.Award/awards[i]-1) > tolerance {
				t.Errorf("%v gets %v, which is not within %v of the published %v", o.Ask, o.Award, tolerance, awards[i])
			}
		}
	}
}

func TestVariants(t *testing.T) {
	asks, _ := published()
	for variant, want := range map[Variant]float64{Progressive: 158.5, ECDF: 135, Linear: 138.6, Decay: 125.2, Bonus: 169.5} {
		r := allocate(t, asks, math.Inf(1), func(m *Method) { m.Variant, m.Round = variant, 0.1 })
		if got := r.Outcomes[7].Award; got != want {
			t.Errorf("%s gives %v for 225 at a score of 4, want %v", variant, got, want)
		}
	}
}

func TestFittingACapacity(t *testing.T) {
	asks, _ := published()
	r := allocate(t, asks, 5000, func(m *Method) { m.Round = 0 })
	if got := fmt.Sprintf("%.4f %.1f", r.Multiplier, r.Outcomes[0].Award); got != "0.7684 2184.1" {
		t.Errorf("multiplier and first award are %s", got)
	}
	for capacity, want := range map[float64]float64{747: 747, 5000: 5000, 13000.5: 13000, 20000: 13879} {
		if _, got := allocate(t, asks, capacity, func(*Method) {}).Totals(); got != want {
			t.Errorf("a capacity of %v gives a total of %v, want %v", capacity, got, want)
		}
	}
	if _, err := Allocate(asks, Default(), 746); err == nil || !strings.Contains(err.Error(), "the floors alone take 747") {
		t.Errorf("a capacity under the floors gives %v", err)
	}
}

func TestInversionsAreNamed(t *testing.T) {
	r := allocate(t, []Ask{{"small", 3, 200}, {"large", 3, 600}}, math.Inf(1), func(m *Method) { m.Variant, m.Round = Bonus, 0.1 })
	want := []string{"large (score 3, ask 600) gets 70.7, but small (score 3, ask 200) gets 89.3"}
	if diff := cmp.Diff(want, r.Inversions()); diff != "" {
		t.Error(diff)
	}
}

func TestAwardsAreFairAndFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tenths := func(name string, most int) float64 { return float64(rapid.IntRange(0, most*10).Draw(t, name)) / 10 }
		m := Default()
		m.Variant = rapid.SampledFrom([]Variant{Progressive, Linear, ECDF, Decay, Bonus}).Draw(t, "variant")
		m.Round = rapid.SampledFrom([]float64{0, 0.1, 1, 25}).Draw(t, "round")
		m.Floor, m.Exempt, m.Slope, m.Alpha, m.B = tenths("floor", 80), tenths("exempt", 200), tenths("slope", 1), tenths("alpha", 1), -tenths("b", 1)
		asks := make([]Ask, rapid.IntRange(1, 20).Draw(t, "asks"))
		floors := 0.0
		for i := range asks {
			asks[i] = Ask{Score: 2.5 + tenths("score", 3), Ask: tenths("ask", 5000)}
			floors += min(asks[i].Ask, m.Floor)
		}
		capacity := rapid.SampledFrom([]float64{math.Inf(1), floors + tenths("spare", 5000)}).Draw(t, "capacity")
		m.OutOf = 5.5
		r, err := Allocate(asks, m, capacity)
		if err != nil {
			t.Fatal(err)
		}
		if _, total := r.Totals(); total > capacity+1e-6 {
			t.Fatalf("%v exceeds the capacity", total)
		}
		for _, a := range r.Outcomes {
			if a.Award > a.Ask.Ask || a.Award != last(a.Steps) || a.Score < m.MinScore && a.Award != 0 || a.Score >= m.MinScore && a.Award < min(a.Ask.Ask, m.Floor) {
				t.Fatalf("%+v breaks the bounds", a)
			}
			for _, b := range r.Outcomes {
				if m.Variant != Bonus && a.Score >= b.Score && a.Ask.Ask >= b.Ask.Ask && a.Award < b.Award-1e-9 {
					t.Fatalf("%+v gets less than %+v", a, b)
				}
			}
		}
	})
}

func TestReadAsksReportsEveryFault(t *testing.T) {
	_, _, err := ReadAsks("a.csv", strings.NewReader("group,score,ask\nbes,4,-1\nBES,good,1\n,3,5\n"))
	want := `a.csv:2: ask is -1, but must be from 0 to a billion
a.csv:3: "BES" already asks on line 2: give each group one row
a.csv:3: score is "good", which is not a number
a.csv:4: group is empty`
	if diff := cmp.Diff(want, fmt.Sprint(err)); diff != "" {
		t.Error(diff)
	}
}
