package replay

import (
	"cmp"
	"slices"
	"strings"

	"groupshare/internal/htcondor/history"
)

// Host is a node that a history names.
type Host struct {
	Name string
	// Cores is what the node advertised or, if Estimated, the most that were in use there at once.
	Cores     int
	Estimated bool
}

// hostUse gathers what the runs on one node say of its size.
type hostUse struct {
	advertised int
	changes    []useChange
}

// useChange is cores taken at some time, or given back.
type useChange struct {
	at    int64
	cores int
}

func (u *hostUse) add(run *history.Run) {
	u.advertised = max(u.advertised, run.NodeSize.CPUs)
	// The slots of a parallel job lie on several nodes.
	if u.advertised == 0 && len(run.Hosts) == 0 {
		u.changes = append(u.changes, useChange{run.Start.Unix(), run.Size.CPUs}, useChange{run.End.Unix(), -run.Size.CPUs})
	}
}

// handOver is how many seconds a run may seem to last beyond the start of the next on its cores.
const handOver = 5

func (u *hostUse) host(name string) Host {
	if u.advertised > 0 {
		return Host{Name: name, Cores: u.advertised}
	}
	at := func(c useChange) int64 {
		if c.cores < 0 {
			return c.at - handOver
		}
		return c.at
	}
	slices.SortFunc(u.changes, func(a, b useChange) int { return cmp.Or(cmp.Compare(at(a), at(b)), a.cores-b.cores) })
	h, inUse := Host{Name: name, Estimated: true}, 0
	for _, change := range u.changes {
		inUse += change.cores
		h.Cores = max(h.Cores, inUse, change.cores)
	}
	return h
}

// sizeNodes gives the config's nodes the sizes that the history shows. One that it does not show gets the size of
// its group's largest, and keeps the size it has if there is none.
func (m *Model) sizeNodes(hosts []Host) {
	byName := map[string]Host{}
	for _, h := range hosts {
		short, _, _ := strings.Cut(h.Name, ".")
		byName[h.Name], byName[short] = h, h
	}
	largest := map[string]int{}
	for _, n := range m.nodes {
		largest[n.Owner] = max(largest[n.Owner], byName[n.Name].Cores)
	}
	for i := range m.nodes {
		n, h := &m.nodes[i], byName[m.nodes[i].Name]
		n.Total.CPUs = min(MaxCoresPerNode, cmp.Or(h.Cores, largest[n.Owner], n.Total.CPUs))
		if h.Estimated || h.Cores == 0 && largest[n.Owner] > 0 {
			m.estimated++
		}
	}
}
