package pool

import (
	"testing"

	"pgregory.net/rapid"
)

func TestWorkedBills(t *testing.T) {
	bigmem := Shares{MemPerCPU: 7700}
	for name, c := range map[string]struct {
		shares         Shares
		gpus, cpus, mb int
		seconds        int64
		hours          float64
		unit, setBy    Resource
	}{
		"memory is exactly four shares":   {Ares(), 0, 4, 15400, 36000, 40, CPU, CPU},
		"one MB over costs a fifth CPU":   {Ares(), 0, 4, 15401, 36000, 50, CPU, Memory},
		"memory counts as 13 CPUs":        {bigmem, 0, 1, 100000, 9000, 32.5, CPU, Memory},
		"all three terms are two":         {Ares(), 2, 8, 92000, 10800, 6, GPU, GPU},
		"one CPU over costs a third GPU":  {Ares(), 2, 9, 92000, 10800, 9, GPU, CPU},
		"one MB over counts as four GPUs": {Ares(), 1, 4, 138001, 1800, 2, GPU, Memory},
	} {
		p := c.shares.Price(Resources{CPUs: c.cpus, MemoryMB: c.mb, GPUs: c.gpus})
		if got := float64(p.For(c.seconds)) / 3600; got != c.hours || p.Unit != c.unit || p.SetBy != c.setBy {
			t.Errorf("%s: %v %s-hours set by %s, want %v %s-hours set by %s", name, got, p.Unit, p.SetBy, c.hours, c.unit, c.setBy)
		}
	}
}

func TestPriceIsTheFewestSharesThatCoverTheJob(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "") }
		s := Shares{draw(1, 10000), draw(1, 100000), draw(1, 16)}
		size := Resources{CPUs: draw(1, 256), MemoryMB: draw(0, 1<<22), GPUs: draw(0, 8)}
		bought := func(n int) Resources {
			if size.GPUs > 0 {
				return Resources{CPUs: n * s.CPUsPerGPU, MemoryMB: n * s.MemPerGPU, GPUs: n}
			}
			return Resources{CPUs: n, MemoryMB: n * s.MemPerCPU}
		}
		if n := s.Price(size).Units; !bought(n).Covers(size) || bought(n-1).Covers(size) {
			t.Fatalf("%+v at %+v costs %d", size, s, n)
		}
	})
}
