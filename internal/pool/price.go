package pool

import (
	"fmt"
)

// Shares say how much of a node goes with one CPU or one GPU. Each is at least 1, and memory is in MB.
type Shares struct {
	MemPerCPU  int `json:"mem_per_cpu"`
	MemPerGPU  int `json:"mem_per_gpu"`
	CPUsPerGPU int `json:"cpus_per_gpu"`
}

// Ares returns the shares that ACK Cyfronet's Ares cluster publishes, whose rule of prices this is.
func Ares() Shares { return Shares{MemPerCPU: 3850, MemPerGPU: 46000, CPUsPerGPU: 4} }

// Resource is what a price is counted in, or set by.
type Resource string

// The resources.
const (
	CPU    Resource = "CPU"
	GPU    Resource = "GPU"
	Memory Resource = "memory"
)

// Price is what a job costs for each hour that it runs. Prices in different units are never added.
type Price struct {
	Units int
	// Unit is GPU for a job that has one, and otherwise CPU.
	Unit Resource
	// SetBy is the dominant resource. A tie goes to Unit.
	SetBy Resource
}

// Price returns the hourly price of a job of the given size, which its dominant resource sets.
func (s Shares) Price(size Resources) Price {
	if size.GPUs > 0 {
		return Price{size.GPUs, GPU, GPU}.
			atLeast(size.CPUs, s.CPUsPerGPU, CPU).
			atLeast(size.MemoryMB, s.MemPerGPU, Memory)
	}
	return Price{size.CPUs, CPU, CPU}.atLeast(size.MemoryMB, s.MemPerCPU, Memory)
}

// Times returns the price of several slots of one size.
func (p Price) Times(slots int) Price {
	p.Units *= slots
	return p
}

func (p Price) atLeast(amount, share int, of Resource) Price {
	if amount <= 0 {
		return p
	}
	if units := (amount-1)/share + 1; units > p.Units {
		p.Units, p.SetBy = units, of
	}
	return p
}

// For returns the bill for a run, in seconds of the price's unit.
func (p Price) For(seconds int64) int64 { return int64(p.Units) * seconds }

// String quotes the price, as in "5 CPU-hours an hour".
func (p Price) String() string {
	if p.Units == 1 {
		return fmt.Sprintf("1 %s-hour an hour", p.Unit)
	}
	return fmt.Sprintf("%d %s-hours an hour", p.Units, p.Unit)
}
