package purchase

import (
	"cmp"
	"math"
	"slices"
)

// Topology is a way to join the nodes.
type Topology string

// The topologies.
const (
	OneSwitch Topology = "switch"
	Tree      Topology = "tree"     // several nodes share each uplink
	FatTree   Topology = "fat-tree" // as many uplinks as nodes
	Existing  Topology = "existing" // the site has ports to spare
)

// usualGbps is the rate of a link whose parts state none.
const usualGbps = 10

// fabric is a network for any number of nodes in its range.
type fabric struct {
	topology      Topology
	device, cable *Part
	// down and up divide the ports of a tree's lowest switches.
	down, up    int
	least, most int
	// gbps is the rate that each node has when all send at once.
	gbps, linkLatency float64
}

// fabrics lists the networks that a link can join.
func (s stock) fabrics(link *Part, topologies []Topology, oversubscription float64) []fabric {
	var all []fabric
	if slices.Contains(topologies, Existing) || s[Switch][0].Ports == 0 {
		all = append(all, fabric{
			topology: Existing, device: &Part{}, cable: &Part{}, least: 1, most: maxNodes,
			gbps: cmp.Or(link.Gbps, usualGbps), linkLatency: link.LatencyUS,
		})
	}
	for _, device := range s[Switch] {
		if device.Ports == 0 || !device.Network.fit(link.Network) {
			continue
		}
		rate := min(cmp.Or(link.Gbps, device.Gbps, usualGbps), cmp.Or(device.Gbps, link.Gbps, usualGbps))
		for _, topology := range topologies {
			f := fabric{
				topology: topology, device: device, cable: s.cheapestCable(link, device),
				least: 1, most: device.Ports, gbps: rate, linkLatency: link.LatencyUS,
			}
			switch topology {
			case Existing:
				continue
			case Tree:
				f.branch(oversubscription)
			case FatTree:
				f.branch(1)
			}
			all = append(all, f)
		}
	}
	return all
}

func (f *fabric) branch(nodesPerUplink float64) {
	f.up = wholeOf(float64(f.device.Ports) / (1 + nodesPerUplink))
	f.down = f.device.Ports - f.up
	f.least, f.most = f.down+1, maxNodes
	f.gbps *= math.Min(1, float64(f.up)/float64(f.down))
}

func (s stock) cheapestCable(link, device *Part) *Part {
	cheapest := &Part{}
	for _, cable := range s[Cable] {
		if cable.Network.fit(link.Network) && cable.Network.fit(device.Network) && (cheapest.Kind == "" || cable.Price < cheapest.Price) {
			cheapest = cable
		}
	}
	return cheapest
}

// build returns what joins that many nodes, and the switches on the longest path. None of them falls as the nodes grow.
func (f *fabric) build(nodes int) (switches, cables, hops int) {
	switch f.topology {
	case Existing:
		return 0, 0, 0
	case OneSwitch:
		return 1, nodes, 1
	}
	ports, leaves := f.device.Ports, divideUp(nodes, f.down)
	uplinks := leaves * f.up
	switches, cables, hops = leaves+divideUp(uplinks, ports), nodes+uplinks, 3
	// A top switch reaches as many leaves as it has ports. More need levels between, with half their ports each way.
	for reach := ports; reach < leaves; reach *= ports / 2 {
		switches, cables, hops = switches+divideUp(uplinks, ports/2), cables+uplinks, hops+2
	}
	return switches, cables, hops
}

func divideUp(a, b int) int { return (a + b - 1) / b }
