package purchase

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func request(metric Measure, limits Limits) Request {
	return Request{Site: DefaultSite(), Metric: metric, Limits: limits, Topologies: []Topology{OneSwitch, Tree, FatTree}, Top: 5, RelaxPercent: 25}
}

// bruteForce tries every design, and keeps each engine's best.
func bruteForce(s *space, top int) []design {
	var all []design
	for i := range s.engines {
		var best design
		for n := range s.stock.nodes(&s.engines[i]) {
			for _, f := range s.fabrics[n.link] {
				for _, rack := range s.stock[Rack] {
					for nodes := f.least; nodes <= min(f.most, int(s.Limits[MostNodes])); nodes++ {
						d := design{node: n, fabric: &f, rack: rack, nodes: nodes}
						used, price := s.usage(&d)
						d.metric, d.price = s.measure(&d), price
						if feasible(s.Limits, used) && max(n.units, f.device.RackUnits) <= rack.RackUnits && d.beats(&best) {
							best = d
						}
					}
				}
			}
		}
		if best.nodes > 0 {
			all = append(all, best)
		}
	}
	slices.SortFunc(all, func(a, b design) int {
		if a.beats(&b) {
			return -1
		}
		return 1
	})
	return all[:min(len(all), top)]
}

func feasible(allowed, used Limits) bool {
	for l := range limitCount {
		if l.lower() && used[l]*slack < allowed[l] || !l.lower() && allowed[l] > 0 && used[l] > allowed[l]*slack {
			return false
		}
	}
	return true
}

func drawCatalogue(t *rapid.T) *Catalogue {
	whole := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "") }
	number := func(low, high int) float64 { return float64(whole(low, high)) }
	tags := func() Tags { return rapid.SampledFrom([]Tags{nil, nil, {"a"}, {"a", "b"}, {"b"}}).Draw(t, "tags") }
	c := &Catalogue{}
	add := func(kind Kind, least int, part func() Part) {
		for range whole(least, 2) {
			p := part()
			p.Kind, p.Price, p.Watts, p.where = kind, 100*number(0, 9), 20*number(0, 9), "drawn"
			c.Parts = append(c.Parts, &p)
		}
	}
	add(Server, 0, func() Part {
		return Part{Cores: whole(1, 32), MemoryGB: number(3, 64), GFLOPS: number(1, 99), Score: number(1, 9), DiskGB: number(0, 3), RackUnits: number(1, 4), Network: tags()}
	})
	add(Processor, 1, func() Part {
		return Part{Cores: whole(1, 16), GFLOPS: number(1, 99), Score: number(1, 9), Socket: tags()}
	})
	add(Board, 1, func() Part {
		return Part{Sockets: whole(1, 2), MemorySlots: whole(2, 4), GPUSlots: whole(0, 1), Gbps: number(0, 1), Socket: tags(), Form: tags(), Bus: tags()}
	})
	add(Memory, 1, func() Part { return Part{MemoryGB: number(3, 32)} })
	add(Disk, 0, func() Part { return Part{DiskGB: number(1, 3), Bay: tags()} })
	add(GPU, 0, func() Part { return Part{GFLOPS: number(0, 300), Score: number(0, 5), Bus: tags()} })
	add(Card, 0, func() Part { return Part{Gbps: number(1, 10), LatencyUS: number(0, 50), Network: tags(), Bus: tags()} })
	add(Switch, 0, func() Part {
		return Part{Ports: whole(4, 9), Gbps: number(1, 10), LatencyUS: number(0, 9), Network: tags()}
	})
	add(Cable, 0, func() Part { return Part{Network: tags()} })
	add(Case, 0, func() Part { return Part{RackUnits: number(1, 4), GPUSlots: whole(0, 1), Form: tags(), Bay: tags()} })
	add(Rack, 0, func() Part { return Part{RackUnits: number(3, 20), FloorM2: number(1, 3)} })
	return c
}

func TestPrunedSearchEqualsBruteForce(t *testing.T) {
	found := 0
	rapid.Check(t, func(t *rapid.T) {
		r := request(rapid.SampledFrom([]Measure{Linpack, Throughput, Workload}).Draw(t, "metric"), Limits{})
		r.Mix = Mix{{CPUs: 1, MemoryMB: 2000}: 5, {CPUs: 4, MemoryMB: 16000}: 2, {CPUs: 1, GPUs: 1}: 1}
		r.BudgetCoversLife = rapid.Bool().Draw(t, "life")
		usual := Limits{Budget: 30000, Racks: 2, Floor: 5, Amps: 20, Power: 3, Cooling: 3, MostMemory: 400, LeastMemory: 40, MemoryPerCore: 1, LeastDisk: 0.5}
		for l := range usual {
			r.Limits[l] = usual[l] * rapid.SampledFrom([]float64{0, 0, 0, 0.5, 1, 2}).Draw(t, Limit(l).String())
		}
		r.Limits[MostNodes] = float64(rapid.IntRange(1, 30).Draw(t, "nodes"))
		s, err := newSpace(drawCatalogue(t), r)
		if err != nil {
			t.Skip(err)
		}
		ranks := func(designs []design) (ranks [][2]float64) {
			for _, d := range designs {
				ranks = append(ranks, [2]float64{d.metric, d.price})
			}
			return ranks
		}
		top := rapid.IntRange(1, 6).Draw(t, "top")
		want := ranks(bruteForce(s, top))
		if diff := cmp.Diff(want, ranks(s.best(r.Limits, top))); diff != "" {
			t.Fatal(diff)
		}
		found += min(len(want), 1)
	})
	if found == 0 {
		t.Error("no drawn case had a design")
	}
}

// largeCatalogue has parts that all fit together. Within each kind the dearer part is better in some way, so few are plainly useless.
func largeCatalogue() *Catalogue {
	c := &Catalogue{}
	add := func(kind Kind, count int, part func(x float64) Part) {
		for i := range count {
			p := part(float64(i))
			p.Kind, p.Name, p.where = kind, fmt.Sprint(kind, i), "made"
			c.Parts = append(c.Parts, &p)
		}
	}
	add(Processor, 20, func(x float64) Part {
		return Part{Price: 900 + 250*x + 10*x*x, Cores: 16 + 8*int(x), GFLOPS: 700 + 300*x, Score: 450 + 190*x, Watts: 130 + 18*x}
	})
	add(Board, 10, func(x float64) Part {
		return Part{Price: 900 + 40*x, Watts: 100 - 5*x, Sockets: 2, MemorySlots: 16, GPUSlots: 4}
	})
	add(Memory, 6, func(x float64) Part { return Part{Price: 70 + 60*x + 20*x*x, MemoryGB: 16 * (x + 1), Watts: 4 + x} })
	add(Disk, 6, func(x float64) Part { return Part{Price: 150 + 30*x, DiskGB: 1000, Watts: 20 - 2*x} })
	add(GPU, 4, func(x float64) Part {
		return Part{Price: 5000 * (x + 1), GFLOPS: 4500 * (x + 1), Score: 1500 * (x + 1), Watts: 250 + 80*x}
	})
	add(Case, 5, func(x float64) Part { return Part{Price: 1400 - 150*x, RackUnits: 1 + x, GPUSlots: 4, Watts: 80 - 8*x} })
	add(Card, 5, func(x float64) Part {
		return Part{Price: 100 + 250*x, Gbps: 10 + 50*x, LatencyUS: 10 - 2*x, Watts: 10 + 3*x}
	})
	add(Switch, 6, func(x float64) Part {
		return Part{Price: 3000 + 3000*x, Ports: 24 + 8*int(x), Gbps: 25 + 40*x, LatencyUS: 1, Watts: 200 + 50*x}
	})
	add(Rack, 3, func(x float64) Part { return Part{Price: 1500 + 600*x, RackUnits: 24 + 12*x} })
	return c
}

// BenchmarkSearch times the search for the five best designs, and then the whole advice, which searches twice more for each limit.
func BenchmarkSearch(b *testing.B) {
	c := largeCatalogue()
	for _, metric := range []Measure{Linpack, Throughput, Workload} {
		r := request(metric, Limits{Budget: 2e6, Amps: 600, Racks: 8, MemoryPerCore: 2})
		r.Mix = Mix{{CPUs: 1, MemoryMB: 2000}: 70, {CPUs: 8, MemoryMB: 24000}: 20, {CPUs: 1, MemoryMB: 8000}: 10}
		b.Run(string(metric)+"/best", func(b *testing.B) {
			var s *space
			for b.Loop() {
				var err error
				if s, err = newSpace(c, r); err != nil || len(s.best(r.Limits, r.Top)) != r.Top {
					b.Fatal("no design:", err)
				}
			}
			// Every engine has the same choices. Each set of parts is a design for each number of nodes, which is not counted.
			choices := 0
			for n := range s.stock.nodes(&s.engines[0]) {
				choices += len(s.fabrics[n.link]) * len(s.stock[Rack])
			}
			b.ReportMetric(float64(choices*len(s.engines))/1e9, "billion-designs")
		})
		b.Run(string(metric)+"/advice", func(b *testing.B) {
			for b.Loop() {
				if _, err := Advise(b.Context(), c, r); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
