package web

import (
	"cmp"
	"fmt"
	"html"
	"html/template"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
)

// state is how a node is drawn. Each has a shape as well as a colour, and a class of the same name.
type state string

const (
	reserved  state = "reserved"
	recalled  state = api.Recalled
	returned  state = api.Returned
	split     state = api.Split
	shared    state = "shared"
	draining  state = "draining"
	unhealthy state = api.Unhealthy
	out       state = "out"
	unmanaged state = "unmanaged"
)

var allStates = []state{reserved, recalled, returned, split, shared, draining, unhealthy, out, unmanaged}

func stateOf(n api.Node) state { return state(n.State()) }

// The map shows names up to the first of these sizes, a link for each node up to the second, and dots beyond.
const (
	maxNamedNodes  = 48
	maxLinkedNodes = 2000
)

// nodeMap is the nodes by owner and mode.
type nodeMap struct {
	// Density is named, cells or dots.
	Density string
	Owners  []ownerNodes
	Legend  []stateCount
}

type ownerNodes struct {
	Owner   string
	Count   int
	Drawing template.HTML
}

type stateCount struct {
	State state
	Count int
}

func (v *visit) nodeMap(nodes []api.Node) nodeMap {
	byOwner, counts := map[string][]*api.Node{}, map[state]int{}
	for i := range nodes {
		byOwner[nodes[i].Owner] = append(byOwner[nodes[i].Owner], &nodes[i])
		counts[stateOf(nodes[i])]++
	}
	m := nodeMap{Density: "cells"}
	if len(nodes) <= maxNamedNodes {
		m.Density = "named"
	} else if len(nodes) > maxLinkedNodes {
		m.Density = "dots"
	}
	for _, s := range allStates {
		if counts[s] > 0 {
			m.Legend = append(m.Legend, stateCount{s, counts[s]})
		}
	}
	unownedLast := func(a, b string) int { return strings.Compare(cmp.Or(a, "~"), cmp.Or(b, "~")) }
	for _, owner := range slices.SortedFunc(maps.Keys(byOwner), unownedLast) {
		row := ownerNodes{Owner: owner, Count: len(byOwner[owner])}
		if m.Density == "dots" {
			row.Drawing = drawDots(byOwner[owner])
		} else {
			row.Drawing = drawCells(byOwner[owner], v.Root, m.Density == "named")
		}
		m.Owners = append(m.Owners, row)
	}
	return m
}

// drawCells writes its markup by hand, since a template takes ten times as long over thousands of nodes.
// Unnamed cells are left out of the tab order: the list of nodes serves the keyboard.
func drawCells(nodes []*api.Node, root string, named bool) template.HTML {
	var b strings.Builder
	for _, n := range nodes {
		s, quarters := stateOf(*n), 0
		if n.BusyCores > 0 {
			quarters = min(max(4*n.BusyCores/max(n.Cores, 1), 1), 4)
		}
		label := string(s)
		if s == split {
			label = fmt.Sprint(n.SharedCores, " shared")
		}
		title := fmt.Sprintf("%s: %s, %d of %d cores busy\n%s", n.Name, label, n.BusyCores, n.Cores, n.Reason)
		fmt.Fprintf(&b, `<a href="%snodes/%s" title="%s"`, root, html.EscapeString(url.PathEscape(n.Name)), html.EscapeString(title))
		if named {
			fmt.Fprintf(&b, `><i class="cell %[1]s q%[2]d"></i><b>%[3]s</b><small>%[6]s · %[4]d/%[5]d</small></a>`,
				html.EscapeString(string(s)), quarters, html.EscapeString(hostlist.Short(n.Name)), n.BusyCores, n.Cores, html.EscapeString(label))
		} else {
			fmt.Fprintf(&b, ` class="cell %s q%d" tabindex="-1"></a>`, html.EscapeString(string(s)), quarters)
		}
	}
	return template.HTML(b.String())
}

// drawDots draws one path for each state, with the nodes sorted by state so that the shares can be seen.
func drawDots(nodes []*api.Node) template.HTML {
	const pitch = 7
	columns := 12 * int(math.Ceil(math.Sqrt(float64(len(nodes)))/12))
	counts := map[state]int{}
	for _, n := range nodes {
		counts[stateOf(*n)]++
	}
	var paths []byte
	var summary []string
	place := 0
	for _, s := range allStates {
		if counts[s] == 0 {
			continue
		}
		summary = append(summary, fmt.Sprintf("%d %s", counts[s], s))
		paths = fmt.Appendf(paths, `<path class="%s" d="`, s)
		for range counts[s] {
			paths = strconv.AppendInt(append(paths, 'M'), int64(place%columns*pitch+pitch/2), 10)
			paths = strconv.AppendInt(append(paths, ' '), int64(place/columns*pitch+pitch/2), 10)
			paths = append(paths, s.dot()...)
			place++
		}
		paths = append(paths, `"/>`...)
	}
	return template.HTML(fmt.Sprintf(`<svg width="%d" height="%d" role="img"><title>%s</title>%s</svg>`,
		columns*pitch, (len(nodes)+columns-1)/columns*pitch, strings.Join(summary, ", "), paths))
}

// dot is the path of one node, from its centre. A stroke of no length is its cap: a square or a disc.
func (s state) dot() string {
	switch s {
	case out:
		return "m-2-2 4 4m0-4-4 4"
	case draining, unhealthy:
		return "m-2 2 4-4"
	case split:
		return "m-2.5 2.5h5v-5z"
	case recalled, returned:
		return "m0-3 3 3-3 3-3-3z"
	}
	return "h0"
}
