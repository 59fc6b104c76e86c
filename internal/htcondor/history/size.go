package history

import (
	"bytes"
	"strings"

	"groupshare/internal/pool"
)

// size sets the run's Size and Hosts. It prefers the slot's own figures, which the schedd copies and can protect
// from the user.
func (a *ad) size(run *Run) (ok bool) {
	cpus, knownCPUs := a.first(slotCPUs, provisionedCPUs, requestCPUs)
	memory, knownMemory := a.first(slotMemory, provisionedMemory, requestMemory)
	gpus, knownGPUs := a.first(slotGPUs, provisionedGPUs, requestGPUs)
	if a.has(slotGPUs) && a.has(slotMemory) {
		gpus, _ = a.number(slotGPUs) // undefined on a node that has none
		knownGPUs = true
	}
	if !knownCPUs && a.has(requestCPUs) || !knownMemory && a.has(requestMemory) || !knownGPUs && a.has(requestGPUs) ||
		min(cpus, memory, gpus) < 0 || max(cpus, gpus) > mostUnits || memory > largest {
		return false
	}
	if a.positive(universe) == parallelUniverse {
		run.Hosts = a.hosts(run.Node)
	}
	slots := int64(run.Slots())
	cpus, memory, gpus = slots*max(cpus, 1), slots*memory, slots*gpus
	run.Size = resources(cpus, memory, gpus)
	return max(cpus, gpus) <= mostUnits && memory <= largest
}

// hosts counts a parallel job's slots on each node. Where only their number is known, all but one are on no node.
func (a *ad) hosts(first string) []Host {
	hosts, place := []Host{{Node: first}}, map[string]int{first: 0}
	for slot := range bytes.FieldsFuncSeq(a.unquoted(allRemoteHosts), func(r rune) bool { return r == ',' }) {
		node := a.nodeOf(slot)
		if _, known := place[node]; !known {
			place[node], hosts = len(hosts), append(hosts, Host{Node: node})
		}
		hosts[place[node]].Slots++
	}
	switch others := int(min(a.positive(maxHosts), mostUnits)) - 1; {
	case hosts[0].Slots > 0:
		return hosts
	case len(hosts) > 1: // the slots' names have the first node under another name
		hosts[1].Node = first
		return hosts[1:]
	case others > 0:
		return []Host{{first, 1}, {"", others}}
	}
	return nil
}

func (a *ad) nodeOf(slot []byte) string {
	return strings.ToLower(a.name(slot[bytes.LastIndexByte(slot, '@')+1:]))
}

func resources(cpus, memory, gpus int64) pool.Resources {
	return pool.Resources{CPUs: int(min(cpus, mostUnits)), MemoryMB: int(min(memory, largest)), GPUs: int(min(gpus, mostUnits))}
}
