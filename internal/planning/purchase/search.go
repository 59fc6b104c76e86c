package purchase

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// search is one branch-and-bound search: engine, then network, then the rest of the node, rack and number.
type search struct {
	*space
	allowed Limits
	// bar is the design to beat: the best of the engine in hand, or the last of those that are kept.
	bar design
}

// best returns the best design of each of the top engines, best first.
func (s *space) best(allowed Limits, top int) []design {
	search := &search{space: s, allowed: allowed}
	var kept []design
	for _, c := range search.candidates() {
		search.bar = design{}
		if len(kept) == top {
			search.bar = kept[top-1]
		}
		if c.ceiling*slack < search.bar.metric {
			break
		}
		if search.explore(c.engine); search.bar.node.engine == c.engine {
			at := sort.Search(len(kept), func(i int) bool { return search.bar.beats(&kept[i]) })
			kept = slices.Insert(kept, at, search.bar)[:min(len(kept)+1, top)]
		}
	}
	return kept
}

type candidate struct {
	*engine
	ceiling float64
}

// candidates returns the engines that may meet the limits, the most promising first.
func (s *search) candidates() []candidate {
	var all []candidate
	for i := range s.engines {
		e := &s.engines[i]
		if !s.allowed.met(MemoryPerCore, e.memoryGB/float64(e.cores)) {
			continue
		}
		ideal := s.ideal(e)
		if most := s.mostNodes(&ideal, 1, maxNodes); most >= s.leastNodes(e) {
			all = append(all, candidate{e, float64(most) * e.worth})
		}
	}
	slices.SortStableFunc(all, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.ceiling, a.ceiling), cmp.Compare(a.price, b.price))
	})
	return all
}

// ideal returns a design that asks no more than any real one with this engine.
func (s *search) ideal(e *engine) design {
	d := design{node: node{engine: e, burden: e.burden}, rack: &s.leastRack}
	if h := s.leastHousing; e.main.Kind != Server {
		d.node.burden = burden{e.price + h.price, e.watts + h.watts, e.units + h.units}
	}
	return d
}

// leastNodes is the number that the least memory calls for.
func (s *search) leastNodes(e *engine) int {
	return max(1, int(math.Ceil(min(s.allowed[LeastMemory]/slack/s.usableGB(e), maxNodes+1))))
}

// mostNodes returns the largest number in the range that breaks no upper limit, or one less than the range.
func (s *search) mostNodes(d *design, least, most int) int {
	return least - 1 + sort.Search(most-least+1, func(i int) bool {
		d.nodes = least + i
		used, _ := s.usage(d)
		return s.allowed.exceeded(&used)
	})
}

// needed returns the fewest nodes with which d might beat the bar, and whether the limits allow so many.
func (s *search) needed(d *design, worth float64) (int, bool) {
	nodes := max(int(math.Ceil(min(s.bar.metric/slack/worth, maxNodes+1))), s.leastNodes(d.node.engine))
	most := maxNodes
	if d.fabric != nil {
		nodes, most = max(nodes, d.fabric.least), min(most, d.fabric.most)
	}
	for d.nodes = nodes; d.nodes <= most; d.nodes++ {
		used, price := s.usage(d)
		// A tie in the metric is of use only at a lower price.
		if float64(d.nodes)*worth > s.bar.metric || price < s.bar.price*slack {
			return d.nodes, !s.allowed.exceeded(&used)
		}
	}
	return 0, false
}

// explore raises the bar to the engine's best design, if that beats it.
func (s *search) explore(e *engine) {
	fabrics := s.hopefulFabrics(e)
	if len(fabrics) == 0 {
		return
	}
	for n := range s.stock.nodes(e) {
		if !s.allowed.met(LeastDisk, n.diskGB) {
			continue
		}
		for _, f := range fabrics[n.link] {
			if _, hope := s.needed(&design{node: n, fabric: f.fabric, rack: &s.leastRack}, f.worth); !hope {
				continue
			}
			for _, rack := range s.stock[Rack] {
				if max(n.units, f.device.RackUnits) <= rack.RackUnits {
					s.count(design{node: n, fabric: f.fabric, rack: rack}, f.worth)
				}
			}
		}
	}
}

// ratedFabric is a network with what one node is worth on it.
type ratedFabric struct {
	*fabric
	worth float64
}

// hopefulFabrics returns, by link, the networks on which the engine could beat the bar in an ideal housing.
func (s *search) hopefulFabrics(e *engine) map[*Part][]ratedFabric {
	ideal := s.ideal(e)
	if _, hope := s.needed(&ideal, e.worth); !hope {
		return nil
	}
	links := s.boardLinks
	if e.main.Kind == Server {
		links = s.stock.links(e.main.Part)
	}
	hopeful := map[*Part][]ratedFabric{}
	for _, link := range links {
		d := ideal
		if link.Kind == Card {
			d.node.burden = d.node.plus(link, 1)
		}
		for i := range s.fabrics[link] {
			d.fabric = &s.fabrics[link][i]
			worth := e.worth
			if s.Metric == Linpack {
				worth = s.worth(e, d.fabric.gbps)
			}
			if _, hope := s.needed(&d, worth); hope {
				hopeful[link] = append(hopeful[link], ratedFabric{d.fabric, worth})
			}
		}
	}
	return hopeful
}

// count tries the numbers of nodes from the most down, since an awkward grid can make more nodes slower.
func (s *search) count(d design, worth float64) {
	least, hope := s.needed(&d, worth)
	if !hope {
		return
	}
	for nodes := s.mostNodes(&d, least, min(d.fabric.most, maxNodes)); nodes >= least && float64(nodes)*worth*slack >= s.bar.metric; nodes-- {
		d.nodes = nodes
		total, _ := d.total()
		if d.metric, d.price = s.measure(&d), total.price; d.beats(&s.bar) {
			s.bar = d
		}
	}
}
