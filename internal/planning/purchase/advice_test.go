package purchase

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A node costs 600 and its memory, and draws 4 A.
const oldParts = `type,name,price,amps,cores,gflops,memory_gb,sockets,memory_slots,rack_units,ports,gbps,floor_ft2
processor,cpu,300,1,1,12
board,board,200,,,,,1,4
case,case,100,3,,,,,,1
memory,512 MB,100,,,,0.5
memory,2 GB,900,,,,2
switch,switch,1000,2,,,,,,1,256,1
rack,rack,0,,,,,,,42,,,16
`

func adviseKentucky(t *testing.T, limits Limits, change ...func(*Request)) (*Advice, error) {
	t.Helper()
	c, err := ReadCatalogue("old.csv", []byte(oldParts))
	if err != nil {
		t.Fatal(err)
	}
	r := request(Linpack, limits)
	r.Site = kentucky()
	for _, each := range change {
		each(&r)
	}
	return Advise(t.Context(), c, r)
}

func TestPowerBindsWhileRackAndCoolingAreSpare(t *testing.T) {
	a, err := adviseKentucky(t, Limits{Budget: 100000, Racks: 2, Amps: 60, Cooling: 3})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, l := range a.Limits {
		got = append(got, fmt.Sprintf("%s %.5g of %v, binds %v, nodes %d or %d", l.Limit, l.Used, l.Allowed, l.Binds, l.Relaxed.Nodes, l.Removed.Nodes))
	}
	// 14 nodes and the switch draw 58 A; 75 A feed 18; with no limit, 3 tons cool 175 A, which is 43, and 42 make a better grid.
	want := []string{
		"budget 59800 of 100000, binds false, nodes 14 or 14",
		"racks 1 of 2, binds false, nodes 14 or 14",
		"amps 58 of 60, binds true, nodes 18 or 42",
		"cooling 0.99429 of 3, binds false, nodes 14 or 14",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	// Four more nodes cost 4,200 each, and draw 0.96 kW: 8,760 h at 0.05, and a third more for cooling.
	if relaxed := a.Limits[2].Relaxed; relaxed.PriceChange != 16800 || relaxed.YearlyChange != 560.64 {
		t.Errorf("75 A would change %+v", relaxed)
	}
}

func TestMoreMemoryForEachNodeGivesASlowerCluster(t *testing.T) {
	var best []Design
	for _, perCore := range []float64{0.5, 4} {
		a, err := adviseKentucky(t, Limits{Budget: 100000, MemoryPerCore: perCore})
		if err != nil {
			t.Fatal(err)
		}
		best = append(best, a.Designs[0])
	}
	if lean, rich := best[0], best[1]; rich.NodeSize.MemoryMB <= lean.NodeSize.MemoryMB || rich.Metric >= lean.Metric/2 {
		t.Errorf("%d nodes of %s give %v, and %d of %s give %v", lean.Nodes, lean.Node, lean.Metric, rich.Nodes, rich.Node, rich.Metric)
	}
}

func TestBudgetMayCoverTheMachinesLife(t *testing.T) {
	a, err := adviseKentucky(t, Limits{Budget: 100000}, func(r *Request) { r.BudgetCoversLife = true })
	if err != nil {
		t.Fatal(err)
	}
	if d := a.Designs[0]; d.LifeTotal > 100000 || d.LifeTotal < 95000 || d.Price > 70000 {
		t.Errorf("the price is %v and the total %v", d.Price, d.LifeTotal)
	}
	if !a.Limits[0].Binds {
		t.Error("the only limit does not bind")
	}
}

func TestBlame(t *testing.T) {
	for want, limits := range map[string]Limits{
		"no design fits; one would without --amps (60 A), or without --min-memory (500 GB)":                              {Budget: 1e6, Amps: 60, LeastMemory: 500},
		"no design fits, and no single limit is to blame; one would without --amps (1 A) and --budget (10 USD) together": {Budget: 10, Amps: 1, Racks: 1},
	} {
		if _, err := adviseKentucky(t, limits); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
