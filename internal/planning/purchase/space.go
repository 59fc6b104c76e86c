package purchase

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"groupshare/internal/pool"
)

// Measure is what makes one design better than another.
type Measure string

// The metrics.
const (
	Linpack    Measure = "hpl"
	Throughput Measure = "throughput"
	Workload   Measure = "workload"
)

func (m Measure) unit() string {
	return map[Measure]string{Linpack: "GFLOPS", Throughput: "points", Workload: "jobs at once"}[m]
}

// Request is what a buyer wants.
type Request struct {
	Site Site
	// Metric defaults to Throughput, or to Linpack for a catalogue with no scores.
	Metric Measure
	// Mix is the recorded work, for the Workload metric.
	Mix    Mix
	Limits Limits
	// BudgetCoversLife holds the running costs over the machines' life against the budget too.
	BudgetCoversLife bool
	Topologies       []Topology
	// Top is how many designs to find.
	Top int
	// RelaxPercent is how far each limit is loosened to see what that would buy.
	RelaxPercent float64
}

// Check reports what is wrong with the request, by the names of the command's flags.
func (r *Request) Check() error {
	var faults []error
	fault := func(format string, args ...any) { faults = append(faults, fmt.Errorf(format, args...)) }
	r.Site.faults(func(key, message string) { fault("--%s: %s", strings.ReplaceAll(key, "_", "-"), message) })
	if r.Metric != "" && r.Metric.unit() == "" {
		fault("--metric: %q is not hpl, throughput or workload", r.Metric)
	}
	for l, v := range r.Limits {
		if !(v >= 0 && v <= 1e15) {
			fault("--%s: %v is not a number above zero", Limit(l), v)
		}
	}
	if slices.Max(r.Limits[:LeastMemory]) == 0 {
		fault("nothing bounds the purchase: give --budget, --racks, --amps or another upper limit")
	}
	for _, t := range r.Topologies {
		if !slices.Contains([]Topology{OneSwitch, Tree, FatTree, Existing}, t) {
			fault("--network: %q is not switch, tree, fat-tree or existing", t)
		}
	}
	if r.Top < 1 || r.Top > 100 {
		fault("--top: %d is not from 1 to 100", r.Top)
	}
	if !(r.RelaxPercent > 0 && r.RelaxPercent <= 1000) {
		fault("--relax: %v is not a percentage above 0 and up to 1000", r.RelaxPercent)
	}
	return errors.Join(faults...)
}

// space is every design that a catalogue allows.
type space struct {
	Request
	stock   stock
	engines []engine
	// fabrics holds the networks that each link can join.
	fabrics map[*Part][]fabric
	// boardLinks holds every link that some board has or takes.
	boardLinks []*Part
	// leastHousing and leastRack are at least as good, in every respect, as any real ones.
	leastHousing burden
	leastRack    Part
	sample       []pool.Resources
	packings     map[pool.Resources]packing
}

func newSpace(c *Catalogue, r Request) (*space, error) {
	s := &space{Request: r, stock: stockUp(c.Parts, r.Site.Volts), fabrics: map[*Part][]fabric{}, packings: map[pool.Resources]packing{}}
	if err := s.chooseMetric(); err != nil {
		return nil, err
	}
	for _, limit := range []Limit{Amps, Power, Cooling} {
		if i := slices.IndexFunc(c.Parts, (*Part).lacksPower); i >= 0 && r.Limits[limit] > 0 {
			return nil, fmt.Errorf("%s: --%s needs the watts or amps of %q", c.Parts[i].where, limit, c.Parts[i].Name)
		}
	}
	fastest := 0.0
	for _, link := range slices.Concat(s.stock[Server], s.stock[Board], s.stock[Card]) {
		s.fabrics[link] = s.stock.fabrics(link, r.Topologies, r.Site.Oversubscription)
		for _, f := range s.fabrics[link] {
			fastest = max(fastest, f.gbps)
		}
	}
	for _, board := range s.stock[Board] {
		for _, link := range s.stock.links(board) {
			if !slices.Contains(s.boardLinks, link) {
				s.boardLinks = append(s.boardLinks, link)
			}
		}
	}
	var err error
	if s.engines, err = s.stock.engines(); err != nil {
		return nil, err
	}
	for i := range s.engines {
		s.engines[i].worth = s.worth(&s.engines[i], fastest)
	}
	s.engines = slices.DeleteFunc(s.engines, func(e engine) bool { return !(e.worth > 0) })
	if len(s.engines) == 0 {
		return nil, errors.New("no node of the catalogue can run the work: each is too small for it, or for --system-memory-gb")
	}
	s.findLeast()
	return s, nil
}

// chooseMetric settles the metric, and checks that the catalogue has the figures for it.
func (s *space) chooseMetric() error {
	mains := slices.Concat(s.stock[Server], s.stock[Processor])
	if slices.ContainsFunc(mains, func(p *Part) bool { return p.Score > 0 }) {
		s.Metric = cmp.Or(s.Metric, Throughput)
	}
	s.Metric = cmp.Or(s.Metric, Linpack)
	var faults []error
	for _, p := range mains {
		if s.Metric == Linpack && p.GFLOPS == 0 {
			faults = append(faults, fmt.Errorf("%s: the metric hpl needs the gflops of %q", p.where, p.Name))
		}
		if s.Metric == Throughput && p.Score == 0 {
			faults = append(faults, fmt.Errorf("%s: the metric throughput needs the score of %q", p.where, p.Name))
		}
	}
	if s.sample = s.Mix.sample(); s.Metric == Workload && s.sample == nil {
		faults = append(faults, errors.New("the metric workload needs recorded jobs, and there are none"))
	}
	return errors.Join(faults...)
}

func (s *space) findLeast() {
	least := func(parts []*Part, of func(*Part) float64) float64 {
		v := math.Inf(1)
		for _, p := range parts {
			v = min(v, of(p))
		}
		return v
	}
	price, watts := func(p *Part) float64 { return p.Price }, func(p *Part) float64 { return p.Watts }
	for _, kind := range []Kind{Board, Case, Disk} {
		parts := s.stock[kind]
		units := least(parts, func(p *Part) float64 { return p.RackUnits })
		s.leastHousing = s.leastHousing.plus(&Part{Price: least(parts, price), Watts: least(parts, watts), RackUnits: units}, 1)
	}
	racks := s.stock[Rack]
	s.leastRack = Part{
		Price: least(racks, price), Watts: least(racks, watts),
		FloorM2:   least(racks, func(p *Part) float64 { return p.FloorM2 }),
		RackUnits: -least(racks, func(p *Part) float64 { return -p.RackUnits }),
	}
}

func (s *space) usableGB(e *engine) float64 { return max(e.memoryGB-s.Site.SystemMemoryGB, 0) }

// size is what the node offers to jobs.
func (s *space) size(e *engine) pool.Resources {
	return pool.Resources{CPUs: e.cores, MemoryMB: int(s.usableGB(e) * 1024), GPUs: e.gpus}
}

// worth is what one node adds to the metric. For Linpack it is a ceiling, given the rate of its link.
func (s *space) worth(e *engine, gbps float64) float64 {
	switch {
	case s.usableGB(e) == 0:
		return 0
	case s.Metric == Linpack:
		return s.Site.hplCeiling(hplNode{gflops: e.gflops, usableGB: s.usableGB(e), gbps: gbps})
	case s.Metric == Throughput:
		return e.score
	}
	size := s.size(e)
	p, known := s.packings[size]
	if !known {
		p = pack(s.sample, size)
		s.packings[size] = p
	}
	// Without the discount, a node too small for the large jobs would win by running only the small ones.
	return p.jobs * p.served
}

// design is one cluster.
type design struct {
	node   node
	fabric *fabric // nil in a bound, where the network is not chosen yet
	rack   *Part
	nodes  int
	// metric and price rank it.
	metric, price float64
}

func (d *design) beats(o *design) bool {
	return d.metric > o.metric || d.metric == o.metric && d.price < o.price
}

// total returns the burden of the whole design, and its racks.
func (d *design) total() (b burden, racks int) {
	b = d.node.times(d.nodes)
	if d.fabric != nil {
		switches, cables, _ := d.fabric.build(d.nodes)
		b = b.plus(d.fabric.device, switches).plus(d.fabric.cable, cables)
	}
	racks = wholeOf(b.units / d.rack.RackUnits)
	return b.plus(d.rack, racks), racks
}

// usage holds a design against each limit. No upper limit's use falls as the nodes grow.
func (s *space) usage(d *design) (used Limits, price float64) {
	b, racks := d.total()
	floor, kW := float64(racks)*d.rack.FloorM2, s.Site.meanKW(b.watts)
	memory := float64(d.nodes) * s.usableGB(d.node.engine)
	used = Limits{
		Budget: b.price, Racks: float64(racks), Floor: s.Site.area(floor), Amps: b.watts / s.Site.Volts, Power: kW,
		Cooling: s.Site.cooling(kW), MostNodes: float64(d.nodes), MostMemory: memory, LeastMemory: memory,
		MemoryPerCore: d.node.memoryGB / float64(d.node.cores), LeastDisk: d.node.diskGB,
	}
	if s.BudgetCoversLife {
		used[Budget] += s.Site.LifeYears * s.Site.yearly(b.watts, floor).Total
	}
	return used, b.price
}

func (s *space) hpl(d *design) HPL {
	_, _, hops := d.fabric.build(d.nodes)
	latency := d.fabric.linkLatency + float64(hops)*d.fabric.device.LatencyUS
	return s.Site.hpl(hplNode{d.node.gflops, s.usableGB(d.node.engine), d.fabric.gbps, latency}, d.nodes)
}

func (s *space) measure(d *design) float64 {
	if s.Metric == Linpack {
		return s.hpl(d).Rmax
	}
	return float64(d.nodes) * d.node.worth
}
