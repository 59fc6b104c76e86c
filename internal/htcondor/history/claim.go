package history

// Claim is what one source says of when a job ran. Times are Unix seconds.
type Claim struct {
	Source             Source
	Start, End, Before int64
}

// ClockSkew is by how many seconds a node and an access point may differ about when a run began.
const ClockSkew = 2

// Claim returns what the run claims.
func (r *Run) Claim() Claim {
	c := Claim{Source: r.Source, Start: r.Start.Unix(), End: r.End.Unix()}
	if r.Source == Summed {
		c.Before = r.Before.Unix()
	}
	return c
}

// Covers reports whether c makes another claim on the same job needless. Keeping the claims that no other
// covers counts each run once, in whatever order they come.
func (c Claim) Covers(other Claim) bool {
	switch {
	case c.Source == Summed:
		return other.Source == Summed && c.End >= other.End
	case other.Source == Summed && c.Source == Snapshots:
		return c.End <= other.Before
	case other.Source == Summed:
		// The sum cannot be shared out among runs, so it gives way as soon as one of them is known.
		return c.Start < other.Before
	case other.Source == Snapshots && c.Source != Snapshots:
		// A node dates the start after the input's transfer, and by its own clock.
		within := func(t int64) bool { return t >= c.Start && t < c.End }
		return within(other.Start) || within((other.Start+other.End)/2) || max(c.Start-other.Start, other.Start-c.Start) <= ClockSkew
	case c.Source == other.Source:
		return c.Start == other.Start && c.End >= other.End
	}
	return c.Start == other.Start && c.Source.Trust() > other.Source.Trust()
}
