package purchase

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

// stock holds the parts by kind, with power in watts and floor in square metres.
type stock map[Kind][]*Part

// stockUp sorts a copy of the parts. Kinds that a quote may leave out get a stand-in that costs nothing.
func stockUp(parts []*Part, volts float64) stock {
	s := stock{}
	for _, original := range parts {
		p := *original
		p.Watts += p.Amps * volts
		p.FloorM2 += p.FloorFt2 / ft2PerM2
		if p.Kind == Server || p.Kind == Switch {
			p.RackUnits = cmp.Or(p.RackUnits, 1)
		}
		if p.Kind == Rack {
			p.FloorM2 = cmp.Or(p.FloorM2, usualFloorM2)
		}
		s[p.Kind] = append(s[p.Kind], &p)
	}
	for _, standIn := range []*Part{
		{Kind: Disk}, {Kind: Switch}, {Kind: Case, RackUnits: 1, GPUSlots: maxSlots}, {Kind: Rack, RackUnits: 42, FloorM2: usualFloorM2},
	} {
		if len(s[standIn.Kind]) == 0 {
			s[standIn.Kind] = []*Part{standIn}
		}
	}
	return s
}

// usualFloorM2 is the floor of a rack with its share of the aisles.
const usualFloorM2 = 1.5

// links returns the ways for a board or a server to reach the network: its own port, and the cards that fit it.
func (s stock) links(host *Part) []*Part {
	var links []*Part
	if len(host.Network) > 0 || host.Gbps > 0 || len(s[Card]) == 0 {
		links = append(links, host)
	}
	for _, card := range s[Card] {
		if host.Bus.fit(card.Bus) {
			links = append(links, card)
		}
	}
	return links
}

// takesModules reports whether the board takes that many memory modules, spread evenly over its processors' channels.
func (p *Part) takesModules(processors, modules int) bool {
	return modules%(processors*max(p.MemoryChannels, 1)) == 0 && modules*p.Sockets <= p.MemorySlots*processors
}

// encloses reports whether the case takes the board with that many GPUs.
func (p *Part) encloses(board *Part, gpus int) bool {
	return p.Form.fit(board.Form) && gpus <= p.GPUSlots
}

// lot is a number of one part.
type lot struct {
	*Part
	count int
}

// burden is what parts ask of the buyer.
type burden struct{ price, watts, units float64 }

func (b burden) plus(p *Part, count int) burden {
	if count == 0 {
		return b
	}
	n := float64(count)
	return burden{b.price + n*p.Price, b.watts + n*p.Watts, b.units + n*p.RackUnits}
}

func (b burden) times(count int) burden {
	n := float64(count)
	return burden{n * b.price, n * b.watts, n * b.units}
}

// engine is the part of a node that does the work: a whole server, or processors, memory and GPUs.
// A search keeps one design for each, so that its best designs differ in more than a case or a cable.
type engine struct {
	// main is the server or the processors.
	main, memory, gpu lot
	burden
	cores, gpus             int
	memoryGB, gflops, score float64
	// worth is the most that one node can add to the metric.
	worth float64
}

func newEngine(main, memory, gpu lot) engine {
	e := engine{main: main, memory: memory, gpu: gpu, cores: main.count * main.Cores, gpus: gpu.count}
	for _, l := range []lot{main, memory, gpu} {
		if l.count > 0 {
			e.burden = e.plus(l.Part, l.count)
			e.gflops += float64(l.count) * l.GFLOPS
			e.score += float64(l.count) * l.Score
		}
	}
	if main.Kind == Server {
		e.memoryGB, e.gpus = main.MemoryGB, main.GPUs
	} else {
		e.memoryGB = float64(memory.count) * memory.MemoryGB
	}
	return e
}

func (e *engine) fits(board *Part) bool {
	return e.main.count <= board.Sockets && board.takesModules(e.main.count, e.memory.count) && e.gpu.count <= board.GPUSlots &&
		board.Socket.fit(e.main.Socket) && board.MemoryType.fit(e.memory.MemoryType) && (e.gpu.count == 0 || board.Bus.fit(e.gpu.Bus))
}

// maxEngines bounds the memory and the time of a search.
const maxEngines = 1_000_000

// engines lists every server, and every set of processors, memory and GPUs that some board takes.
func (s stock) engines() ([]engine, error) {
	var all []engine
	for _, server := range s[Server] {
		all = append(all, newEngine(lot{server, 1}, lot{}, lot{}))
	}
	seen := map[[3]lot]bool{}
	for _, board := range s[Board] {
		memories := lots(s[Memory], board.MemorySlots, func(m *Part) bool { return board.MemoryType.fit(m.MemoryType) })
		gpus := append([]lot{{}}, lots(s[GPU], board.GPUSlots, func(g *Part) bool { return board.Bus.fit(g.Bus) })...)
		for _, processors := range lots(s[Processor], board.Sockets, func(p *Part) bool { return board.Socket.fit(p.Socket) }) {
			for _, memory := range memories {
				if !board.takesModules(processors.count, memory.count) {
					continue
				}
				for _, gpu := range gpus {
					if key := [3]lot{processors, memory, gpu}; !seen[key] {
						seen[key] = true
						all = append(all, newEngine(processors, memory, gpu))
					}
				}
				if len(all) > maxEngines {
					return nil, fmt.Errorf("the catalogue gives more than %d sets of processors, memory and GPUs: leave some parts out", maxEngines)
				}
			}
		}
	}
	return all, nil
}

// lots returns from one to most of each part that fits.
func lots(parts []*Part, most int, fits func(*Part) bool) []lot {
	var all []lot
	for _, p := range parts {
		for count := 1; count <= most && fits(p); count++ {
			all = append(all, lot{p, count})
		}
	}
	return all
}

// node is a whole machine.
type node struct {
	*engine
	burden
	// A server has no board, box or disk of its own choosing.
	board, box, disk *Part
	// link is a network card, or the board or server that has its own port.
	link   *Part
	diskGB float64
}

// nodes yields every way to complete an engine.
func (s stock) nodes(e *engine) iter.Seq[node] {
	return func(yield func(node) bool) {
		for host, n := range s.housings(e) {
			for _, link := range s.links(host) {
				linked := n
				if linked.link = link; link.Kind == Card {
					linked.burden = n.plus(link, 1)
				}
				if !yield(linked) {
					return
				}
			}
		}
	}
}

// housings yields nodes that lack only their link, each with the part that would carry it.
func (s stock) housings(e *engine) iter.Seq2[*Part, node] {
	return func(yield func(*Part, node) bool) {
		if e.main.Kind == Server {
			yield(e.main.Part, node{engine: e, burden: e.burden, diskGB: e.main.DiskGB})
			return
		}
		for _, board := range slices.DeleteFunc(slices.Clone(s[Board]), func(b *Part) bool { return !e.fits(b) }) {
			for _, box := range s[Case] {
				for _, disk := range s[Disk] {
					if !box.encloses(board, e.gpu.count) || !box.Bay.fit(disk.Bay) {
						continue
					}
					n := node{engine: e, burden: e.plus(board, 1).plus(box, 1).plus(disk, 1), board: board, box: box, disk: disk, diskGB: disk.DiskGB}
					if !yield(board, n) {
						return
					}
				}
			}
		}
	}
}
