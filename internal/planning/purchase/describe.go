package purchase

import (
	"fmt"
	"math"
	"strings"

	"groupshare/internal/format/chart"
	"groupshare/internal/pool"
)

// Design is one cluster as the buyer sees it. Amps are rated; kW and cooling are means.
type Design struct {
	Metric float64 `json:"metric"`
	Price  float64 `json:"price"`
	Nodes  int     `json:"nodes"`
	// Node names the parts that do the work.
	Node string `json:"node"`
	// NodeSize is what one node offers to jobs.
	NodeSize pool.Resources `json:"node_size"`
	Cores    int            `json:"cores"`
	MemoryGB float64        `json:"usable_memory_gb"`
	Network  Topology       `json:"network"`
	Parts    []Item         `json:"parts"`

	Racks       int     `json:"racks"`
	FloorM2     float64 `json:"floor_m2"`
	FloorFt2    float64 `json:"floor_ft2"`
	Amps        float64 `json:"amps"`
	Circuits    int     `json:"circuits"`
	KW          float64 `json:"kw"`
	CoolingTons float64 `json:"cooling_tons"`

	Yearly Yearly `json:"yearly"`
	// YearlyPercent is the yearly cost as a share of the price.
	YearlyPercent float64 `json:"yearly_percent"`
	LifeTotal     float64 `json:"life_total"`

	HPL *HPL `json:"hpl,omitempty"`
	// UnservedPercent is the recorded core-time in jobs too large for the node.
	UnservedPercent float64 `json:"unserved_percent,omitempty"`
}

// Item is one line of a design's order.
type Item struct {
	Kind      Kind    `json:"type"`
	Name      string  `json:"name"`
	Count     int     `json:"count"`
	UnitPrice float64 `json:"unit_price"`
	Price     float64 `json:"price"`
	// Percent is its share of the design's price.
	Percent float64 `json:"percent"`
}

func cents(money float64) float64 { return math.Round(money*100) / 100 }

func percent(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * part / whole
}

func (s *space) describe(d *design) Design {
	total, racks := d.total()
	e, floor, kW := d.node.engine, float64(racks)*d.rack.FloorM2, s.Site.meanKW(total.watts)
	yearly := s.Site.yearly(total.watts, floor)
	described := Design{
		Metric: d.metric, Price: cents(total.price), Nodes: d.nodes, Node: e.name(), NodeSize: s.size(e), Cores: d.nodes * e.cores,
		MemoryGB: float64(d.nodes) * s.usableGB(e), Network: d.fabric.topology, Parts: d.items(),
		Racks: racks, FloorM2: floor, FloorFt2: floor * ft2PerM2, Amps: total.watts / s.Site.Volts,
		Circuits: s.Site.circuits(total.watts), KW: kW, CoolingTons: s.Site.tons(kW),
		Yearly:        Yearly{cents(yearly.Power), cents(yearly.Cooling), cents(yearly.Rent), cents(yearly.Total)},
		YearlyPercent: percent(yearly.Total, total.price), LifeTotal: cents(total.price + s.Site.LifeYears*yearly.Total),
	}
	switch s.Metric {
	case Linpack:
		described.HPL = new(s.hpl(d))
	case Workload:
		described.UnservedPercent = 100 * (1 - s.packings[s.size(e)].served)
	}
	return described
}

func (e *engine) name() string {
	if e.main.Kind == Server {
		return e.main.Name
	}
	words := []string{fmt.Sprintf("%d × %s", e.main.count, e.main.Name), chart.Number(e.memoryGB) + " GB"}
	if e.gpu.count > 0 {
		words = append(words, fmt.Sprintf("%d × %s", e.gpu.count, e.gpu.Name))
	}
	return strings.Join(words, ", ")
}

func (d *design) items() []Item {
	n := d.node
	lots := []lot{n.main, n.memory, n.gpu, {n.board, 1}, {n.box, 1}, {n.disk, 1}}
	if n.link.Kind == Card {
		lots = append(lots, lot{n.link, 1})
	}
	for i := range lots {
		lots[i].count *= d.nodes
	}
	switches, cables, _ := d.fabric.build(d.nodes)
	total, racks := d.total()
	var items []Item
	for _, l := range append(lots, lot{d.fabric.device, switches}, lot{d.fabric.cable, cables}, lot{d.rack, racks}) {
		if l.Part != nil && l.where != "" {
			price := float64(l.count) * l.Price
			items = append(items, Item{l.Kind, l.Name, l.count, l.Price, cents(price), percent(price, total.price)})
		}
	}
	return items
}
