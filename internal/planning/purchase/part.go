// Package purchase searches a catalogue for the best cluster within a buyer's money, room, power and cooling.
//
// The method is after the Cluster Design Rules of Aggregate.org, at the University of Kentucky.
package purchase

import (
	"slices"
	"strings"

	"groupshare/internal/format/sheet"
)

// Kind is a type of part.
type Kind string

// The kinds of part.
const (
	Server    Kind = "server"
	Processor Kind = "processor"
	Board     Kind = "board"
	Memory    Kind = "memory"
	Disk      Kind = "disk"
	GPU       Kind = "gpu"
	Card      Kind = "nic"
	Switch    Kind = "switch"
	Cable     Kind = "cable"
	Case      Kind = "case"
	Rack      Kind = "rack"
)

// kindNames lists, for each kind, the other words that quotes use for it.
var kindNames = map[Kind][]string{
	Server: {"node", "system"}, Processor: {"cpu"}, Board: {"motherboard", "mainboard"},
	Memory: {"ram", "dimm", "memorymodule"}, Disk: {"drive", "ssd", "hdd"}, GPU: {"accelerator"},
	Card: {"networkcard"}, Switch: nil, Cable: nil, Case: {"chassis"}, Rack: {"cabinet"},
}

// Part is one line of a catalogue. docs/purchase.md says which fields each kind uses.
type Part struct {
	Kind  Kind    `toml:"type"`
	Name  string  `toml:"name"`
	Price float64 `toml:"price"`
	// Watts, or Amps at the site's volts, is the rated draw.
	Watts float64 `toml:"watts"`
	Amps  float64 `toml:"amps"`

	Cores    int     `toml:"cores"`
	GPUs     int     `toml:"gpus"`
	GFLOPS   float64 `toml:"gflops"`
	Score    float64 `toml:"score"`
	MemoryGB float64 `toml:"memory_gb"`
	DiskGB   float64 `toml:"disk_gb"`

	Sockets        int `toml:"sockets"`
	MemorySlots    int `toml:"memory_slots"`
	MemoryChannels int `toml:"memory_channels"`
	GPUSlots       int `toml:"gpu_slots"`

	Ports     int     `toml:"ports"`
	Gbps      float64 `toml:"gbps"`
	LatencyUS float64 `toml:"latency_us"`

	RackUnits float64 `toml:"rack_units"`
	FloorM2   float64 `toml:"floor_m2"`
	FloorFt2  float64 `toml:"floor_ft2"`

	Socket     Tags `toml:"socket"`
	MemoryType Tags `toml:"memory_type"`
	Form       Tags `toml:"form"`
	Bus        Tags `toml:"bus"`
	Bay        Tags `toml:"bay"`
	Network    Tags `toml:"network"`

	// where is the file and line. It is empty for a stand-in: a part that the catalogue does not sell.
	where string
}

// Tags are the standards that a part meets in one respect.
type Tags []string

func parseTags(text string) Tags {
	var tags Tags
	for _, tag := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' }) {
		if tag = sheet.Fold(tag); tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}

// fit reports whether two parts share a standard. A part that names none fits all.
func (t Tags) fit(other Tags) bool {
	return len(t) == 0 || len(other) == 0 || slices.ContainsFunc(t, func(tag string) bool { return slices.Contains(other, tag) })
}

// field is a numeric or a tag field of one part, with the headings and units under which a quote may give it.
type field struct {
	sheet.Column
	number *float64
	count  *int
	tags   *Tags
}

func (p *Part) fields() []field {
	numeric := func(name, units string, aliases ...string) sheet.Column {
		return sheet.Column{Name: name, Aliases: aliases, Numeric: true, Units: strings.Fields(units)}
	}
	return []field{
		{Column: numeric("watts", "W watts", "power", "tdp", "power w"), number: &p.Watts},
		{Column: numeric("amps", "A amps", "current"), number: &p.Amps},
		{Column: numeric("cores", "", "cpu cores"), count: &p.Cores},
		{Column: numeric("gpus", ""), count: &p.GPUs},
		{Column: numeric("gflops", "", "peak gflops", "rpeak"), number: &p.GFLOPS},
		{Column: numeric("score", "", "hepscore", "hepscore23", "hs23", "hs06", "benchmark"), number: &p.Score},
		{Column: numeric("memory_gb", "GB GiB", "memory", "ram", "ram gb"), number: &p.MemoryGB},
		{Column: numeric("disk_gb", "GB"), number: &p.DiskGB},
		{Column: numeric("sockets", ""), count: &p.Sockets},
		{Column: numeric("memory_slots", "", "dimm slots"), count: &p.MemorySlots},
		{Column: numeric("memory_channels", ""), count: &p.MemoryChannels},
		{Column: numeric("gpu_slots", ""), count: &p.GPUSlots},
		{Column: numeric("ports", ""), count: &p.Ports},
		{Column: numeric("gbps", "Gbit/s Gb/s Gbps", "gbit/s"), number: &p.Gbps},
		{Column: numeric("latency_us", "us µs", "latency"), number: &p.LatencyUS},
		{Column: numeric("rack_units", "U RU", "height", "ru", "u"), number: &p.RackUnits},
		{Column: numeric("floor_m2", ""), number: &p.FloorM2},
		{Column: numeric("floor_ft2", ""), number: &p.FloorFt2},
		{Column: sheet.Column{Name: "socket"}, tags: &p.Socket},
		{Column: sheet.Column{Name: "memory_type"}, tags: &p.MemoryType},
		{Column: sheet.Column{Name: "form", Aliases: []string{"form factor"}}, tags: &p.Form},
		{Column: sheet.Column{Name: "bus"}, tags: &p.Bus},
		{Column: sheet.Column{Name: "bay"}, tags: &p.Bay},
		{Column: sheet.Column{Name: "network"}, tags: &p.Network},
	}
}

func (f field) value() float64 {
	switch {
	case f.number != nil:
		return *f.number
	case f.count != nil:
		return float64(*f.count)
	}
	return 0
}
