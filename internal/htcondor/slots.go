package htcondor

import (
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// mostTraits bounds the attributes that one match may involve, and those that are read from every slot.
	mostTraits = 300
	// mostRounds bounds how far attributes that refer to others are followed.
	mostRounds = 8
	// mostViews bounds the views of the slots that are kept.
	mostViews = 16
)

// slotTable holds, for every slot that is not dynamic, the attributes that jobs have asked about,
// as they would be if its node were empty and had no directive.
type slotTable struct {
	era    int
	traits map[string]int // the column of each attribute
	// refers lists, by column, the attributes that its expressions name on any slot.
	refers []map[string]bool
	nodes  []string
	slots  []slotTraits
	// digest changes with any slot's traits, and not with the order of the slots.
	digest     uint64
	restsUntil time.Time

	views map[string]*slotKinds
	lists map[string]*nodeList
}

type slotTraits struct {
	node  int
	exprs []string
}

// slotKinds is the slots as one job sees them: one ad for all that it cannot tell apart.
type slotKinds struct {
	names []string
	// ads and nodes are indexed by the ads' GsKind.
	ads     []string
	nodes   [][]int
	samples []slotTraits
}

// slotsFor returns a table of this era that has what the jobs need. The caller holds matcher.judging.
func (t *Tools) slotsFor(ctx context.Context, era int, jobs map[JobID]ad) (*slotTable, error) {
	table := t.matcher.slots
	if table == nil || len(table.traits) > mostTraits {
		table = &slotTable{}
	}
	for range mostRounds {
		wanted := table.wanted()
		for _, job := range jobs {
			if names := table.involved(job); len(names) <= mostTraits && len(wanted) <= mostTraits {
				maps.Copy(wanted, names)
			}
		}
		if len(wanted) == 0 || table.era >= era && len(wanted) == len(table.traits) && len(table.nodes) > 0 {
			break
		}
		var err error
		if table, err = t.readSlots(ctx, era, wanted); err != nil {
			return nil, err
		}
		if len(table.nodes) == 0 {
			break
		}
	}
	t.matcher.slots = table
	return table, nil
}

// wanted returns a new set of the table's attributes.
func (s *slotTable) wanted() map[string]bool {
	names := map[string]bool{}
	for name := range s.traits {
		names[name] = true
	}
	return names
}

// involved returns the attributes, of either side, that a match with the job may look at.
func (s *slotTable) involved(job ad) map[string]bool {
	return s.reach(job, "requirements", "start", "withinresourcelimits")
}

// reach returns some attributes, and those of either side that they may look at.
func (s *slotTable) reach(job ad, roots ...string) map[string]bool {
	names := map[string]bool{}
	var visit func(string)
	visit = func(name string) {
		if names[name] || len(names) > mostTraits {
			return
		}
		names[name] = true
		for other := range references(job[name]) {
			visit(other)
		}
		if col, known := s.traits[name]; known {
			for other := range s.refers[col] {
				visit(other)
			}
		}
	}
	for _, name := range roots {
		visit(name)
	}
	return names
}

func (t *Tools) readSlots(ctx context.Context, era int, wanted map[string]bool) (*slotTable, error) {
	s := &slotTable{era: era, traits: map[string]int{}, views: map[string]*slotKinds{}, lists: map[string]*nodeList{}}
	names := slices.Sorted(maps.Keys(wanted))
	cols := columns("Machine")
	for i, name := range names {
		s.traits[name] = i
		s.refers = append(s.refers, map[string]bool{})
		cols = append(cols, whenEmpty(name, wanted))
	}
	nodeOf, lastSlot := map[string]int{}, map[int][]string{}
	exprs, began := make([]string, len(names)), t.now()
	err := t.query(ctx, status("-constraint", realSlot+" && DynamicSlot =!= true"), cols, func(r *row) {
		machine := strings.ToLower(r.name())
		node, seen := nodeOf[machine]
		if !seen {
			node, nodeOf[machine] = len(s.nodes), len(s.nodes)
			s.nodes = append(s.nodes, machine)
		}
		digest := fnv.New64a()
		_, _ = io.WriteString(digest, machine) // a hash takes every write
		for i, name := range names {
			exprs[i] = r.trait(name)
			_, _ = io.WriteString(digest, "\n"+exprs[i])
		}
		s.digest += digest.Sum64()
		if !slices.Equal(exprs, lastSlot[node]) { // a node's static slots are mostly alike
			lastSlot[node] = slices.Clone(exprs)
			s.slots = append(s.slots, slotTraits{node, lastSlot[node]})
		}
	})
	if err != nil {
		return nil, err
	}
	s.restsUntil = began.Add(restFactor * t.now().Sub(began))
	s.findReferences()
	return s, nil
}

func (s *slotTable) findReferences() {
	for col, refers := range s.refers {
		seen := map[string]bool{}
		for _, slot := range s.slots {
			if expr := slot.exprs[col]; !seen[expr] {
				seen[expr] = true
				for name := range references(expr) {
					refers[name] = true
				}
			}
		}
	}
}

// whenEmpty is the column that gives a slot's attribute as it would be with no job and no directive.
func whenEmpty(name string, wanted map[string]bool) column {
	switch name {
	case "gsadmits", "requirements":
		return column{expr: "true"}
	case "state":
		return column{expr: `"Unclaimed"`}
	case "activity":
		return column{expr: `"Idle"`}
	case "loadavg", "condorloadavg", "totalloadavg", "totalcondorloadavg", "numdynamicslots":
		return column{expr: "0"}
	case "availablegpus":
		return column{expr: "TotalSlotGPUs"}
	}
	if wanted["request"+name] { // cores, memory, disk, GPUs and the site's own resources
		return column{expr: "TotalSlot" + name + " ?: " + name}
	}
	return column{expr: name, raw: true}
}

// trait reads a column that whenEmpty made. It is empty for an attribute that the slot lacks.
func (r *row) trait(name string) string {
	switch name {
	case "disk":
		// No two disks have the same free space: rounding lets like nodes be judged once.
		return strconv.FormatInt(roundUp(r.numberUpTo(1<<60)), 10)
	case "availablegpus":
		// A busy slot lists only its free GPUs, but always has the properties that all of them share.
		const gpu = ",[Capability = GPUs_Capability; DeviceName = GPUs_DeviceName; DriverVersion = GPUs_DriverVersion; " +
			"ECCEnabled = GPUs_ECCEnabled; GlobalMemoryMb = GPUs_GlobalMemoryMb; MaxSupportedVersion = GPUs_MaxSupportedVersion]"
		return "{" + strings.TrimPrefix(strings.Repeat(gpu, min(r.int(), 256)), ",") + "}"
	}
	if expr := r.literal(); expr != "undefined" && !strings.Contains(expr, "\n") {
		return expr
	}
	return ""
}

// roundUp keeps two significant digits.
func roundUp(n int64) int64 {
	unit := int64(1)
	for n/unit >= 100 {
		unit *= 10
	}
	return (n + unit - 1) / unit * unit
}

// kindsFor groups the slots by the attributes that a match with the job involves.
func (s *slotTable) kindsFor(job ad) (*slotKinds, error) {
	names := slices.Sorted(maps.Keys(s.involved(job)))
	if slices.ContainsFunc(names, func(name string) bool { _, known := s.traits[name]; return !known }) {
		return nil, fmt.Errorf("job %s.%s: its match involves too many attributes", job["clusterid"], job["procid"])
	}
	view := strings.Join(names, " ")
	if s.views[view] == nil {
		if len(s.views) == mostViews {
			clear(s.views)
		}
		s.views[view] = s.groupBy(names)
	}
	return s.views[view], nil
}

func (s *slotTable) groupBy(names []string) *slotKinds {
	kinds := slotKinds{names: names}
	var text []byte
	kindOf := map[string]int{}
	for _, slot := range s.slots {
		text = text[:0]
		for _, name := range names {
			text = append(append(text, slot.exprs[s.traits[name]]...), '\n')
		}
		kind, seen := kindOf[string(text)]
		if !seen {
			kind, kindOf[string(text)] = len(kinds.nodes), len(kinds.nodes)
			kinds.nodes, kinds.samples = append(kinds.nodes, nil), append(kinds.samples, slot)
			kinds.ads = append(kinds.ads, s.adOf(slot, names, kind))
		}
		kinds.nodes[kind] = append(kinds.nodes[kind], slot.node)
	}
	return &kinds
}

// adOf returns the slot's half of a joint ad.
func (s *slotTable) adOf(slot slotTraits, names []string, kind int) string {
	half := side{otherPrefix: jobPrefix, has: func(name string) bool {
		col, known := s.traits[name]
		return known && slot.exprs[col] != ""
	}}
	var b strings.Builder
	fmt.Fprintf(&b, "MyType = \"Machine\"\nGsKind = %d\n", kind)
	for _, name := range names {
		if half.has(name) {
			half.write(&b, name, slot.exprs[s.traits[name]])
		}
	}
	return b.String()
}

// list turns an answer of evaluate into a list that equal answers share.
func (s *slotTable) list(suited []bool) *nodeList {
	if !slices.Contains(suited, false) {
		return nil
	}
	key := make([]byte, len(suited)/8+1)
	for i, yes := range suited {
		if yes {
			key[i/8] |= 1 << (i % 8)
		}
	}
	list := s.lists[string(key)]
	if list == nil {
		list = &nodeList{names: s.named(suited)}
		s.lists[string(key)] = list
	}
	return list
}

func (s *slotTable) named(answer []bool) map[string]bool {
	names := map[string]bool{}
	for i, yes := range answer {
		if yes {
			names[s.nodes[i]] = true
		}
	}
	return names
}
