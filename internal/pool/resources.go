package pool

// Resources is an amount of hardware.
type Resources struct {
	CPUs     int `json:"cpus"`
	MemoryMB int `json:"memory_mb"`
	GPUs     int `json:"gpus"`
}

// Covers reports whether r is at least need in every dimension.
func (r Resources) Covers(need Resources) bool {
	return r.CPUs >= need.CPUs && r.MemoryMB >= need.MemoryMB && r.GPUs >= need.GPUs
}

// Plus returns the sum of r and o.
func (r Resources) Plus(o Resources) Resources {
	return Resources{r.CPUs + o.CPUs, r.MemoryMB + o.MemoryMB, r.GPUs + o.GPUs}
}

// Times returns n of r.
func (r Resources) Times(n int) Resources { return Resources{n * r.CPUs, n * r.MemoryMB, n * r.GPUs} }

// Minus returns r less o.
func (r Resources) Minus(o Resources) Resources {
	return Resources{r.CPUs - o.CPUs, r.MemoryMB - o.MemoryMB, r.GPUs - o.GPUs}
}

// Min returns the lesser of r and o in each dimension.
func (r Resources) Min(o Resources) Resources {
	return Resources{min(r.CPUs, o.CPUs), min(r.MemoryMB, o.MemoryMB), min(r.GPUs, o.GPUs)}
}

// Max returns the greater of r and o in each dimension.
func (r Resources) Max(o Resources) Resources {
	return Resources{max(r.CPUs, o.CPUs), max(r.MemoryMB, o.MemoryMB), max(r.GPUs, o.GPUs)}
}

// Holds is how many jobs of a size fit in r.
func (r Resources) Holds(size Resources) int {
	if !r.Covers(size) {
		return 0
	}
	count := r.CPUs / max(1, size.CPUs)
	if size.MemoryMB > 0 {
		count = min(count, r.MemoryMB/size.MemoryMB)
	}
	if size.GPUs > 0 {
		count = min(count, r.GPUs/size.GPUs)
	}
	return count
}

// Part returns some of a node's cores, with its memory and GPUs in proportion.
func (r Resources) Part(cores int) Resources {
	if cores == r.CPUs {
		return r
	}
	return Resources{cores, r.MemoryMB * cores / r.CPUs, r.GPUs * cores / r.CPUs}
}

// CoresFor returns the cores of the least Part of a node that covers size.
func (r Resources) CoresFor(size Resources) int {
	cores := size.CPUs
	if size.MemoryMB > 0 && r.MemoryMB > 0 {
		cores = max(cores, (size.MemoryMB*r.CPUs+r.MemoryMB-1)/r.MemoryMB)
	}
	if size.GPUs > 0 && r.GPUs > 0 {
		cores = max(cores, (size.GPUs*r.CPUs+r.GPUs-1)/r.GPUs)
	}
	return cores
}
