package purchase

import (
	"fmt"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"groupshare/internal/pool"
)

// kentucky is the room of the Cluster Design Rules' worked example.
func kentucky() Site {
	s := DefaultSite()
	s.Units, s.Volts, s.CircuitAmps, s.Tariff, s.Rent, s.SystemMemoryGB = US, 120, 15, 0.05, 20, 17./1024
	return s
}

func TestRunningCosts(t *testing.T) {
	s := kentucky()
	kW := s.meanKW(171 * 120)
	got := fmt.Sprintf("%.2f kW, %.2f tons, %.2f a year, %d and %d circuits",
		kW, s.cooling(kW), s.yearly(171*120, 32/ft2PerM2).Total, s.circuits(60*120), s.circuits(171*120))
	if diff := cmp.Diff("10.26 kW, 2.93 tons, 6631.84 a year, 4 and 12 circuits", got); diff != "" {
		t.Error(diff)
	}
	if metric := s.In(Metric); math.Abs(metric.yearly(0, 3).Rent-s.yearly(0, 3).Rent) > 1e-9 {
		t.Errorf("a change of units changed the rent to %v", metric.Rent)
	}
}

func TestHPLModel(t *testing.T) {
	s := &space{Request: Request{Site: kentucky()}}
	h := s.Site.hpl(hplNode{gflops: 12, usableGB: s.usableGB(&engine{memoryGB: 2}), gbps: 1, latencyUS: 50}, 200)
	got := fmt.Sprintf("N %d on %d x %d: %.1f s, %.1f GFLOPS; %.1f GB", h.Nmax, h.P, h.Q, h.Seconds, h.Rmax, 248*s.usableGB(&engine{memoryGB: 0.5}))
	if diff := cmp.Diff("N 230741 on 10 x 20: 5015.4 s, 1633.0 GFLOPS; 119.9 GB", got); diff != "" {
		t.Error(diff)
	}
}

// Order, Rpeak and Rmax are from the TOP500 lists of June 2007 and November 2018. The nodes and links are assumed.
func TestHPLModelAgainstTOP500(t *testing.T) {
	site := DefaultSite()
	for name, row := range map[string]struct {
		nodes, order                         int
		rpeak, rmax, latency, gbps, errorPct float64
	}{
		"TACC":           {1462, 1187200, 62220, 46730, 5, 8, -3},
		"Caltech":        {1024, 761392, 37700, 22590, 5, 2, 12},
		"PNNL":           {384, 616000, 14539, 9287, 50, 1, 1},
		"SharcNet":       {768, 601595, 13516.8, 6015, 50, 1, 51},
		"Mitsubishi UFJ": {440, 404800, 21120, 6521, 50, 1, 76},
		"Niagara":        {1500, 5495040, 4608000, 3074190, 1, 100, 9},
		"Quartz":         {2652, 5601024, 3207859, 2632510, 1, 100, -10},
	} {
		h := site.hplOfOrder(hplNode{gflops: row.rpeak / float64(row.nodes), gbps: row.gbps, latencyUS: row.latency}, row.nodes, row.order)
		if got := math.Round(100 * (h.Rmax/row.rmax - 1)); got != row.errorPct {
			t.Errorf("%s: the model is off by %v%%, and the manual says %v%%", name, got, row.errorPct)
		}
	}
}

func TestNetworks(t *testing.T) {
	s := stock{Switch: {{Ports: 48, Gbps: 25}}}
	for _, test := range []struct {
		topology Topology
		nodes    int
		want     string
	}{
		{OneSwitch, 48, "1 switches, 48 cables, 1 hops, 25.0 Gbit/s"},
		// 38 ports down and 10 up: 3 leaves and a root.
		{Tree, 100, "4 switches, 130 cables, 3 hops, 6.6 Gbit/s"},
		// The largest fat tree of two levels has 48 leaves and 24 spines; of three, 5k²/4 switches for k³/4 nodes.
		{FatTree, 1152, "72 switches, 2304 cables, 3 hops, 25.0 Gbit/s"},
		{FatTree, 27648, "2880 switches, 82944 cables, 5 hops, 25.0 Gbit/s"},
	} {
		f := s.fabrics(&Part{Gbps: 100}, []Topology{test.topology}, 4)[0]
		switches, cables, hops := f.build(test.nodes)
		if got := fmt.Sprintf("%d switches, %d cables, %d hops, %.1f Gbit/s", switches, cables, hops, f.gbps); got != test.want {
			t.Errorf("%s for %d nodes: %s, want %s", test.topology, test.nodes, got, test.want)
		}
	}
}

func TestPacking(t *testing.T) {
	node := pool.Resources{CPUs: 60, MemoryMB: 120000}
	for name, test := range map[string]struct {
		mix  Mix
		want packing
	}{
		"cores bind, and four are left over": {Mix{{CPUs: 8, MemoryMB: 1000}: 1}, packing{7, 1}},
		"memory binds":                       {Mix{{CPUs: 1, MemoryMB: 8000}: 1}, packing{15, 1}},
		"shapes count by their hours":        {Mix{{CPUs: 1}: 30, {CPUs: 9}: 10}, packing{20, 1}},
		"jobs that need a GPU do not fit":    {Mix{{CPUs: 1}: 60, {CPUs: 2, GPUs: 1}: 10}, packing{60, 0.75}},
	} {
		got := pack(test.mix.sample(), node)
		if math.Abs(got.jobs/test.want.jobs-1) > 0.02 || math.Abs(got.served-test.want.served) > 0.01 {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestHPLStaysUnderItsCeiling(t *testing.T) {
	site := DefaultSite()
	rapid.Check(t, func(t *rapid.T) {
		figure := rapid.Float64Range(0.01, 1e4)
		n := hplNode{gflops: figure.Draw(t, "gflops"), usableGB: figure.Draw(t, "memory"), gbps: figure.Draw(t, "link")}
		nodes := rapid.IntRange(1, maxNodes).Draw(t, "nodes")
		if got, ceiling := site.hpl(n, nodes).Rmax, float64(nodes)*site.hplCeiling(n); got > ceiling*slack {
			t.Fatalf("%v is above %v", got, ceiling)
		}
	})
}
