package ledger

import (
	"math/bits"
	"slices"
)

// Totals is a sum over runs. What an earlier release did not record is zero in it, which reads as unknown.
type Totals struct {
	// Runs counts those that began in the period, and MeasuredRuns those of them whose CPU time is known.
	Runs, MeasuredRuns int64
	// Billed is in seconds of the row's unit, and Estimated is a part of it. Unbilled is the lost work in that unit.
	Billed, Estimated, Unbilled int64
	// Held is all that the runs held, and Lost the part of it that was lost work.
	Held, Lost Held
	// CPUTime is the seconds of CPU that were used during MeasuredCores core-seconds.
	CPUTime, MeasuredCores int64
	// Waited is the seconds that the jobs in Waits waited for their first start. Only views OfJobs have them.
	Waited int64
	Waits  Histogram
}

// Held is some time on cores.
type Held struct {
	// Cores is in core-seconds. ScoredCores is the part of it that has a score, and Scored that part times its pool.Score.
	Cores, ScoredCores, Scored int64
}

// Plus returns the sum of h and o.
func (h Held) Plus(o Held) Held {
	return Held{h.Cores + o.Cores, h.ScoredCores + o.ScoredCores, h.Scored + o.Scored}
}

// Minus returns h less o.
func (h Held) Minus(o Held) Held {
	return Held{h.Cores - o.Cores, h.ScoredCores - o.ScoredCores, h.Scored - o.Scored}
}

// HeldFor returns what the part holds in some seconds.
func (p *Part) HeldFor(seconds int64) Held {
	cores := seconds * int64(p.Size.CPUs)
	return Held{cores, cores * bit(p.Score > 0), cores * int64(p.Score)}
}

// Kept is what the runs held, without their lost work.
func (t *Totals) Kept() Held { return t.Held.Minus(t.Lost) }

// Totals returns those of one whole part of a run, as ByNode yields it.
func (e *Entry) Totals() (t Totals) {
	t.add(e, ByNode, e.Start, e.End, 1)
	return t
}

// add counts the part of a run that lies in a period, or takes it out again if sign is -1.
func (t *Totals) add(e *Entry, view View, from, until, sign int64) {
	start, end := max(e.Start, from), min(e.End, until)
	lost := max(0, end-max(start, e.End-e.Lost))
	held, billed := e.HeldFor(sign*(end-start)), sign*(end-start-lost)*int64(e.Units)
	t.Billed += billed
	t.Held = t.Held.Plus(held)
	if e.Source.Estimated() {
		t.Estimated += billed
	}
	if lost > 0 {
		t.Unbilled += sign * lost * int64(e.Units)
		t.Lost = t.Lost.Plus(e.HeldFor(sign * lost))
	}
	if e.Measured {
		t.CPUTime += sign * (e.cpuTimeBy(end) - e.cpuTimeBy(start))
		t.MeasuredCores += held.Cores
	}
	if e.Start < from || e.further {
		return
	}
	t.Runs += sign
	t.MeasuredRuns += sign * bit(e.Measured)
	if view.OfJobs() && !e.Again {
		t.Waited += sign * (e.Start - e.Submit)
		t.Waits.add(step(e.Start-e.Submit), sign)
	}
}

// cpuTimeBy spreads the CPU time evenly over the run, so that its periods add up to the whole exactly.
func (e *Entry) cpuTimeBy(t int64) int64 {
	if t <= e.Start {
		return 0
	}
	return share(e.CPUTime, t-e.Start, e.End-e.Start)
}

// The first of the sums are stored before the histogram, and the rest after it. A new one goes last.
const firstSums, allSums = 5, 14

func (t *Totals) sums() [allSums]*int64 {
	return [...]*int64{
		&t.Runs, &t.Billed, &t.Estimated, &t.Held.Cores, &t.Waited,
		&t.MeasuredRuns, &t.CPUTime, &t.MeasuredCores, &t.Held.ScoredCores, &t.Held.Scored,
		&t.Unbilled, &t.Lost.Cores, &t.Lost.ScoredCores, &t.Lost.Scored,
	}
}

// Add adds other totals.
func (t *Totals) Add(other *Totals) {
	theirs := other.sums()
	for i, sum := range t.sums() {
		*sum += *theirs[i]
	}
	for step, count := range slices.Backward(other.Waits) {
		t.Waits.add(step, count)
	}
}

func (t *Totals) addStored(n numbers) {
	sums := t.sums()
	for _, sum := range sums[:firstSums] {
		*sum += n.next()
	}
	for steps := n.next(); steps > 0 && len(n) > 0; steps-- {
		t.Waits.add(int(uint8(n.next())), n.next())
	}
	for i := firstSums; i < allSums && len(n) > 0; i++ {
		*sums[i] += n.next()
	}
}

// encode leaves out the zeros at the end. It returns nil for totals of nothing, so that equal books are stored alike.
func (t *Totals) encode() []byte {
	sums, fields := t.sums(), make([]int64, 0, 96)
	for _, sum := range sums[:firstSums] {
		fields = append(fields, *sum)
	}
	fields = append(fields, 0)
	for step, count := range slices.Backward(t.Waits) {
		if count != 0 {
			fields = append(fields, int64(step), count)
			fields[firstSums]++
		}
	}
	for _, sum := range sums[firstSums:] {
		fields = append(fields, *sum)
	}
	for len(fields) > 0 && fields[len(fields)-1] == 0 {
		fields = fields[:len(fields)-1]
	}
	if len(fields) == 0 {
		return nil
	}
	return pack(fields...)
}

// Histogram counts waiting times, in four steps for each doubling. Unlike a maximum, it can be subtracted from.
type Histogram []int64

func step(seconds int64) int {
	if seconds < 8 {
		return int(max(seconds, 0))
	}
	shift := bits.Len64(uint64(seconds)) - 3
	return 4*shift + int(seconds>>shift)
}

func (h *Histogram) add(step int, count int64) {
	if step >= len(*h) {
		*h = append(*h, make([]int64, step+1-len(*h))...)
	}
	(*h)[step] += count
}

// Count returns the number of jobs.
func (h Histogram) Count() (n int64) {
	for _, count := range h {
		n += count
	}
	return n
}

// Percentile returns the seconds within which a percentage of the jobs started, give or take an eighth.
func (h Histogram) Percentile(percent int64) int64 {
	left := (h.Count()*percent + 99) / 100
	for step, count := range h {
		if left -= count; left <= 0 && count > 0 {
			shift := max(step/4-1, 0)
			return int64(step-4*shift)<<shift + 1<<shift/2
		}
	}
	return 0
}
