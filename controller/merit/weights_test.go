package merit

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"groupshare/conf"
)

func fortnightBorrowing() conf.Borrowing {
	return conf.Borrowing{HalfLife: conf.Duration{Duration: 14 * 24 * time.Hour}, Floor: 10, LendingFactor: 1}
}

func TestWeights(t *testing.T) {
	const meanLife = 14 * 24 / math.Ln2
	for name, test := range map[string]struct {
		merits map[string]Merit
		want   map[string]Weight
	}{
		"a new pool treats all alike": {
			map[string]Merit{"a": {}, "b": {}},
			map[string]Weight{"a": {Total: 1, Floor: 1}, "b": {Total: 1, Floor: 1}},
		},
		"award and lending add up over a tenth of the largest sum": {
			map[string]Merit{"a": {AwardCores: 200, NetLentHours: 100 * meanLife}, "b": {AwardCores: 80}},
			map[string]Weight{"a": {Total: 330, Floor: 30, Award: 200, Lending: 100}, "b": {Total: 110, Floor: 30, Award: 80}},
		},
		"a large group's floor follows its own cores": {
			map[string]Merit{"a": {OwnedCores: 1000}, "b": {AwardCores: 50, OwnedCores: 20}},
			map[string]Weight{"a": {Total: 100, Floor: 100}, "b": {Total: 55, Floor: 5, Award: 50}},
		},
		"a debt takes nothing from floor or award": {
			map[string]Merit{"a": {AwardCores: 50, NetLentHours: -1e6}, "b": {NetLentHours: -1e6}},
			map[string]Weight{"a": {Total: 55, Floor: 5, Award: 50}, "b": {Total: 5, Floor: 5}},
		},
	} {
		if diff := cmp.Diff(test.want, weigh(fortnightBorrowing(), test.merits), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestSteadyLendingEarnsItsCores(t *testing.T) {
	settings, balance := fortnightBorrowing(), 0.0
	for range 365 * 24 {
		balance = fade(settings, balance, time.Hour) + 64
	}
	if got := weigh(settings, map[string]Merit{"a": {NetLentHours: balance}})["a"].Lending; math.Abs(got-64) > 0.1 {
		t.Errorf("lending 64 cores for a year earned %v", got)
	}
	if got := fade(settings, 100, 28*24*time.Hour); got != 25 {
		t.Errorf("100 faded to %v in two half-lives", got)
	}
}

func TestLendingPaysAndNobodyStarves(t *testing.T) {
	merit := rapid.Custom(func(t *rapid.T) Merit {
		return Merit{AwardCores: rapid.Float64Range(0, 1e5).Draw(t, "award"), NetLentHours: rapid.Float64Range(-1e8, 1e8).Draw(t, "lent")}
	})
	rapid.Check(t, func(t *rapid.T) {
		merits := map[string]Merit{"a": merit.Draw(t, "a"), "b": merit.Draw(t, "b")}
		before := weigh(fortnightBorrowing(), merits)
		if ratio := before["a"].Total / before["b"].Total; !(ratio > 1/11.001 && ratio < 11.001) {
			t.Fatalf("weights %v are more than 11 to 1 apart", before)
		}
		more := merits["a"]
		more.NetLentHours += rapid.Float64Range(0, 1e7).Draw(t, "more")
		merits["a"] = more
		after := weigh(fortnightBorrowing(), merits)
		if after["a"].Total/after["b"].Total < before["a"].Total/before["b"].Total*(1-1e-9) {
			t.Fatalf("lending more took a from %v to %v", before, after)
		}
	})
}
