package purchase

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// Site describes the machine room and its tariffs. Floor and Rent are in the site's Units.
type Site struct {
	Currency string `toml:"currency"`
	// Units is Metric (m², kW of cooling) or US (ft², tons).
	Units string  `toml:"units"`
	Volts float64 `toml:"volts"`
	// Load is the mean draw as a share of the rated one.
	Load        float64 `toml:"load"`
	CircuitAmps float64 `toml:"circuit_amps"`
	// Tariff is the price of one kWh.
	Tariff float64 `toml:"tariff"`
	// COP is the heat that the cooling removes for each unit of electricity.
	COP         float64 `toml:"cop"`
	WattsPerTon float64 `toml:"watts_per_ton"`
	// Rent is the yearly price of one unit of floor.
	Rent      float64 `toml:"rent"`
	LifeYears float64 `toml:"life_years"`
	// SystemMemoryGB is the memory of each node that jobs cannot use.
	SystemMemoryGB float64 `toml:"system_memory_gb"`
	// Oversubscription is how many nodes share each uplink of a tree.
	Oversubscription float64 `toml:"oversubscription"`
	// Efficiency is the share of its peak that a node reaches in matrix multiplication.
	Efficiency float64 `toml:"dgemm_efficiency"`
	BlockSize  int     `toml:"block_size"`
}

// The systems of units.
const (
	Metric = "metric"
	US     = "us"
)

const ft2PerM2 = 10.763910416709722

// DefaultSite returns the settings that apply where neither the catalogue nor a flag gives one.
func DefaultSite() Site {
	return Site{
		Currency: "USD", Units: Metric, Volts: 230, Load: 0.5, CircuitAmps: 16, Tariff: 0.15, COP: 3, WattsPerTon: 3500,
		Rent: 200, LifeYears: 5, SystemMemoryGB: 2, Oversubscription: 4, Efficiency: 0.75, BlockSize: 128,
	}
}

// In returns the same site, described in other units.
func (s Site) In(units string) Site {
	perM2 := s.Rent * s.area(1)
	s.Units = units
	s.Rent = perM2 / s.area(1)
	return s
}

// faults calls report for each setting that is out of range.
func (s Site) faults(report func(key, message string)) {
	if s.Units != Metric && s.Units != US {
		report("units", fmt.Sprintf("%q is neither metric nor us", s.Units))
	}
	ranges := map[string][3]float64{
		"volts": {s.Volts, 1, 1e4}, "load": {s.Load, 0.01, 1}, "circuit_amps": {s.CircuitAmps, 1, 1e5},
		"tariff": {s.Tariff, 0, 1e6}, "cop": {s.COP, 0.1, 1e3}, "watts_per_ton": {s.WattsPerTon, 1, 1e5},
		"rent": {s.Rent, 0, 1e9}, "life_years": {s.LifeYears, 0, 100}, "system_memory_gb": {s.SystemMemoryGB, 0, 1e4},
		"oversubscription": {s.Oversubscription, 1, 1e3}, "dgemm_efficiency": {s.Efficiency, 0.01, 1},
		"block_size": {float64(s.BlockSize), 1, 1e5},
	}
	for _, key := range slices.Sorted(maps.Keys(ranges)) {
		if v, low, high := ranges[key][0], ranges[key][1], ranges[key][2]; !(v >= low && v <= high) {
			report(key, fmt.Sprintf("%v is not from %v to %v", v, low, high))
		}
	}
}

// area turns square metres into the site's unit.
func (s *Site) area(m2 float64) float64 {
	if s.Units == US {
		return m2 * ft2PerM2
	}
	return m2
}

// cooling turns kW of heat into the site's unit.
func (s *Site) cooling(kW float64) float64 {
	if s.Units == US {
		return s.tons(kW)
	}
	return kW
}

func (s *Site) tons(kW float64) float64      { return kW * 1000 / s.WattsPerTon }
func (s *Site) meanKW(watts float64) float64 { return watts * s.Load / 1000 }
func (s *Site) circuits(watts float64) int   { return wholeOf(watts / s.Volts / s.CircuitAmps) }

// wholeOf rounds up, but not for an error of rounding.
func wholeOf(v float64) int { return int(math.Ceil(v - 1e-9)) }

// Yearly is the cost of running a design for a year.
type Yearly struct {
	Power   float64 `json:"power"`
	Cooling float64 `json:"cooling"`
	Rent    float64 `json:"rent"`
	Total   float64 `json:"total"`
}

func (s *Site) yearly(watts, floorM2 float64) Yearly {
	power, rent := s.meanKW(watts)*8760*s.Tariff, s.area(floorM2)*s.Rent
	cooling := power / s.COP
	return Yearly{power, cooling, rent, power + cooling + rent}
}
