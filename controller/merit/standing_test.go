package merit

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"groupshare/conf"
)

func TestMeasureAddsUpAndFadesTheDays(t *testing.T) {
	config, err := conf.Parse("test.toml", []byte("site.time_zone = 'UTC'\nborrowing.half_life = '1d'\ngroups.bes.members = ['ann']\ngroups.cms = {}"))
	if err != nil {
		t.Fatal(err)
	}
	day := func(n int) time.Time { return time.Date(2027, 1, n, 0, 0, 0, 0, time.UTC) }
	now := day(20).Add(12 * time.Hour)
	standing, err := Measure(config, nil, nil, func(from, until time.Time, visit func(time.Time, string, int64, int64)) error {
		if !from.Equal(day(10)) || !until.Equal(day(21)) {
			t.Errorf("asked for the loans from %v until %v, not for ten half-lives", from, until)
		}
		visit(day(19), "bes", 60*3600, 0)
		visit(day(18), "bes", 0, 40*3600)
		visit(day(19), "bes", 40*3600, 0)
		return nil
	}, now)
	if err != nil {
		t.Fatal(err)
	}
	// The middle of the 19th is one half-life ago, and that of the 18th two: 100/2 - 40/4. Only bes has users.
	bes := standing.Groups["bes"]
	want := []float64{40, 100, 1 + 40*math.Ln2/24, 1}
	got := []float64{bes.NetLentHours, bes.SharePercent, standing.Weights["bes"], standing.Weights["cms"]}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Error(diff)
	}
}
