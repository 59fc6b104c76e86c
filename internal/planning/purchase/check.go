package purchase

import (
	"fmt"
	"slices"
	"strings"

	"groupshare/internal/format/sheet"
	"groupshare/internal/format/tomlfile"
)

// The largest values in a catalogue, which keep sums finite and loops short.
const (
	maxNumber = 1e12
	maxCount  = 100000
	maxSlots  = 256
	minPorts  = 4
)

// check finds the faults of one part, and gives its kind the usual name.
func (p *Part) check(index int, fault faultFunc) {
	if p.Name == "" {
		fault(index, "name", "every part needs one")
	}
	if p.Price < 0 {
		fault(index, "price", "%v is negative", p.Price)
	} else if p.Price > maxNumber {
		fault(index, "price", "%v is more than %v", p.Price, maxNumber)
	}
	if err := p.resolveKind(); err != nil {
		fault(index, "type", "%v", err)
	}
	needs := map[Kind][]string{
		Server: {"cores", "memory_gb"}, Processor: {"cores"}, Board: {"sockets", "memory_slots"},
		Memory: {"memory_gb"}, Switch: {"ports"}, Case: {"rack_units"}, Rack: {"rack_units"},
	}[p.Kind]
	for _, f := range p.fields() {
		most := float64(maxNumber)
		if f.Name == "sockets" || strings.HasSuffix(f.Name, "_slots") {
			most = maxSlots
		} else if f.count != nil || f.Name == "rack_units" {
			most = maxCount
		}
		switch v := f.value(); {
		case v < 0:
			fault(index, f.Name, "%v is negative", v)
		case v > most:
			fault(index, f.Name, "%v is more than %v", v, most)
		case v == 0 && slices.Contains(needs, f.Name):
			fault(index, f.Name, "a %s needs this, above zero", p.Kind)
		}
	}
	if p.Watts > 0 && p.Amps > 0 {
		fault(index, "amps", "give watts or amps, not both")
	}
	if p.FloorM2 > 0 && p.FloorFt2 > 0 {
		fault(index, "floor_ft2", "give floor_m2 or floor_ft2, not both")
	}
	if p.Kind == Switch && p.Ports > 0 && p.Ports < minPorts {
		fault(index, "ports", "a switch needs %d at least", minPorts)
	}
}

func (p *Part) resolveKind() error {
	word := sheet.Fold(string(p.Kind))
	var kinds []string
	for kind, others := range kindNames {
		if word == string(kind) || slices.Contains(others, word) {
			p.Kind = kind
			return nil
		}
		kinds = append(kinds, string(kind))
	}
	slices.Sort(kinds)
	return fmt.Errorf("unknown part type %q; %s", p.Kind, tomlfile.Suggest(word, kinds))
}

// checkFit finds the parts that lack a partner they need.
func (c *Catalogue) checkFit(fault faultFunc) {
	s := stockUp(c.Parts, c.Site.Volts)
	hosts := slices.Concat(s[Server], s[Board])
	var links []*Part
	for _, host := range hosts {
		links = append(links, s.links(host)...)
	}
	for i, p := range c.Parts {
		needs := func(key, partner string, among []*Part, fits func(*Part) bool) {
			if !slices.ContainsFunc(among, fits) {
				fault(i, key, "%s %q fits no %s of the catalogue", p.Kind, p.Name, partner)
			}
		}
		onNetwork := func(other *Part) bool { return p.Network.fit(other.Network) }
		switch p.Kind {
		case Processor:
			needs("socket", "board", s[Board], func(b *Part) bool { return b.Socket.fit(p.Socket) })
		case Memory:
			needs("memory_type", "board", s[Board], func(b *Part) bool { return b.MemoryType.fit(p.MemoryType) })
		case Board:
			needs("socket", "processor", s[Processor], func(cpu *Part) bool { return p.Socket.fit(cpu.Socket) })
			needs("memory_type", "memory", s[Memory], func(m *Part) bool {
				return p.MemoryType.fit(m.MemoryType) && p.takesModules(1, max(p.MemoryChannels, 1))
			})
			needs("form", "case", s[Case], func(box *Part) bool { return box.encloses(p, 0) })
		case Case:
			needs("form", "board", s[Board], func(b *Part) bool { return p.encloses(b, 0) })
		case GPU:
			needs("bus", "board and case with gpu_slots", s[Board], func(b *Part) bool {
				return b.GPUSlots > 0 && b.Bus.fit(p.Bus) && slices.ContainsFunc(s[Case], func(box *Part) bool { return box.encloses(b, 1) })
			})
		case Disk:
			needs("bay", "case", s[Case], func(box *Part) bool { return len(s[Board]) > 0 && box.Bay.fit(p.Bay) })
		case Card:
			needs("bus", "board or server", hosts, func(host *Part) bool { return host.Bus.fit(p.Bus) })
			needs("network", "switch", s[Switch], onNetwork)
		case Switch:
			needs("network", "network card, board or server", links, onNetwork)
		case Cable:
			needs("network", "switch", s[Switch], onNetwork)
		case Rack:
			needs("rack_units", "server or case", slices.Concat(s[Server], s[Case]), func(box *Part) bool { return box.RackUnits <= p.RackUnits })
		}
		if p.Kind == Server || p.Kind == Board {
			needs("network", "switch", s[Switch], func(sw *Part) bool {
				return slices.ContainsFunc(s.links(p), func(link *Part) bool { return link.Network.fit(sw.Network) })
			})
		}
		if p.Kind == Server || p.Kind == Case || p.Kind == Switch {
			needs("rack_units", "rack", s[Rack], func(rack *Part) bool { return p.RackUnits <= rack.RackUnits })
		}
		if p.lacksPower() {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: %q has neither watts nor amps, so its power and cooling count as nothing", p.where, p.Name))
		}
	}
}

// lacksPower reports whether a part that draws much of a node's power does not say how much.
func (p *Part) lacksPower() bool {
	return (p.Kind == Server || p.Kind == Processor || p.Kind == GPU) && p.Watts+p.Amps == 0
}
