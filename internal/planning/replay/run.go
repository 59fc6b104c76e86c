package replay

import (
	"context"
	"math"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"groupshare/accounting/billing"
	"groupshare/internal/pool"
)

const (
	// cycle is the time between negotiations, in seconds.
	cycle = 60
	// deadlock is how long jobs may wait on an empty pool, with none to come, before the replay gives them up.
	deadlock = 30 * 24 * 3600
	// jobBits is the width of a job's index within a key of the heap of ends.
	jobBits = 28
	// idle and done stand for the node of a job that is on none.
	idle, done = -1, -2
	forever    = math.MaxInt64
)

// world is one replay in progress. Its times are seconds since the first submission.
type world struct {
	*Model
	Options
	origin, now, lastBusy int64
	snapshot              pool.Snapshot
	// hosted lists each node's jobs, in the order of its Runs, and owner gives its group.
	hosted [][]int32
	owner  []int
	shares []pool.Shares
	// kinds is the model's as the policy sees them, with those that jobs take on when they are reclaimed.
	kinds []kind
	known map[kind]int32
	// queues holds each kind's waiting jobs, oldest first.
	queues []queue
	fates  []fate
	// ends holds the running jobs by the time at which they end.
	ends      heap
	tallies   []tally
	submitted int
	// changed says that the snapshot differs from the one last planned for.
	changed bool

	negotiator
	// steering is nil for a baseline.
	steering *steering
	meter    meter
}

type queue struct {
	heap
	// refused holds the nodes found not to admit this kind in the present negotiation.
	refused nodeSet
}

// fate is where and when a job last started.
type fate struct {
	start      int64
	node, kind int32
	// ofLender says that its group had lately lent more than it borrowed when the job was submitted.
	ofLender bool
}

// tally is one group's cores now, and its billed hours so far.
type tally struct {
	owned, running, waiting int
	lent, borrowed          float64
}

// RunAll replays the model once for each of the options, on as many processors as there are. It also finds the late jobs.
func (m *Model) RunAll(ctx context.Context, runs []Options) ([]Result, error) {
	alone := newWorld(m, Options{Policy: Private})
	if err := alone.run(ctx); err != nil {
		return nil, err
	}
	results := make([]Result, len(runs))
	var all errgroup.Group
	all.SetLimit(runtime.GOMAXPROCS(0))
	for i, options := range runs {
		all.Go(func() error {
			w := newWorld(m, options)
			if err := w.run(ctx); err != nil {
				return err
			}
			results[i] = w.result()
			w.countLate(&results[i], alone)
			return nil
		})
	}
	if err := all.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

// Run replays the model under one policy. Equal options give equal results.
func (m *Model) Run(ctx context.Context, options Options) (Result, error) {
	w := newWorld(m, options)
	if err := w.run(ctx); err != nil {
		return Result{}, err
	}
	return w.result(), nil
}

func (w *world) run(ctx context.Context) error {
	reported := 0
	for step := 0; w.step(); step++ {
		if step%1024 == 0 {
			if err := ctx.Err(); err != nil {
				return err
			}
			reported += w.report(w.meter.started - reported)
		}
	}
	w.report(len(w.jobs) - reported)
	return nil
}

// step runs one negotiation, and moves the clock to the next if there is one.
func (w *world) step() (more bool) {
	w.finishJobs()
	w.submitJobs()
	if w.steering != nil {
		w.steering.steer()
	}
	w.negotiate()
	if len(w.ends) > 0 || w.submitted < len(w.jobs) {
		w.lastBusy = w.now
	}
	next := w.nextCycle()
	w.meter.measure(w, next)
	if next == forever || w.now-w.lastBusy > deadlock {
		return false
	}
	w.now = next
	return true
}

func (w *world) report(jobs int) int {
	if w.Progress != nil {
		w.Progress(jobs)
	}
	return jobs
}

func newWorld(m *Model, options Options) *world {
	w := &world{
		Model: m, Options: options, origin: m.jobs[0].submit,
		snapshot: pool.Snapshot{Nodes: slices.Clone(m.nodes)},
		hosted:   make([][]int32, len(m.nodes)),
		owner:    make([]int, len(m.nodes)),
		known:    map[kind]int32{},
		fates:    make([]fate, len(m.jobs)),
		tallies:  make([]tally, len(m.groups)),
	}
	for i := range m.nodes {
		w.owner[i] = m.groupIndex(m.nodes[i].Owner)
		w.shares = append(w.shares, m.config.ClassOf(m.nodes[i].Name, m.nodes[i].Total).Shares())
		w.tallies[w.owner[i]].owned += m.nodes[i].Total.CPUs
	}
	w.enrol()
	w.setUpNegotiator()
	w.meter = newMeter(w)
	if options.Policy.planned() {
		w.steering = newSteering(w)
	}
	return w
}

func (w *world) clock() time.Time { return time.Unix(w.origin+w.now, 0) }

// nextCycle skips the negotiations at which nothing can have changed.
func (w *world) nextCycle() int64 {
	next := int64(forever)
	if w.submitted < len(w.jobs) {
		next = w.jobs[w.submitted].submit - w.origin
	}
	if len(w.ends) > 0 {
		next = min(next, int64(w.ends[0]>>jobBits))
	}
	waiting := w.meter.started < w.submitted
	if w.steering != nil && (waiting || len(w.ends) > 0 || w.changed) {
		next = min(next, w.steering.due())
	}
	if w.Policy == Evicting && waiting && w.changed {
		next, w.changed = w.now, false
	}
	if next == forever {
		return forever
	}
	return max(w.now+cycle, (next+cycle-1)/cycle*cycle)
}

func (w *world) submitJobs() {
	for ; w.submitted < len(w.jobs) && w.jobs[w.submitted].submit-w.origin <= w.now; w.submitted++ {
		w.enqueue(w.submitted)
		w.fates[w.submitted].ofLender = w.steering != nil && w.steering.standing.Groups[w.kinds[w.fates[w.submitted].kind].Group].NetLentHours > 0
	}
}

func (w *world) enqueue(index int) {
	k := w.fates[index].kind
	if len(w.queues[k].heap) == 0 {
		w.waitingKinds = append(w.waitingKinds, k)
	}
	w.queues[k].push(uint64(index))
	w.tallies[w.kinds[k].group].waiting += w.kinds[k].Size.CPUs
	w.changed = true
}

// start runs the oldest job of a kind on a node.
func (w *world) start(k int32, node int) {
	index, kind := int(w.queues[k].pop()), &w.kinds[k]
	n := &w.snapshot.Nodes[node]
	run := pool.Run{Job: kind.Job, Start: w.clock()}
	if (kind.Undeclared || kind.Preemptible) && kind.group != w.owner[node] {
		run.ID = strconv.Itoa(index)
	}
	n.Runs, w.hosted[node] = append(n.Runs, run), append(w.hosted[node], int32(index))
	w.setFree(node, n.Free.Minus(kind.Size))
	w.fates[index].start, w.fates[index].node = w.now, int32(node)
	w.ends.push(uint64(w.endOf(index))<<jobBits | uint64(index))
	w.tallies[kind.group].waiting -= kind.Size.CPUs
	w.tallies[kind.group].running += kind.Size.CPUs
	w.meter.started++
	if w.Started != nil {
		w.Started(index, n.Name, w.clock().UTC())
	}
}

func (w *world) endOf(index int) int64 { return w.fates[index].start + int64(w.jobs[index].runTime) }

func (w *world) finishJobs() {
	for len(w.ends) > 0 && int64(w.ends[0]>>jobBits) <= w.now {
		key := w.ends.pop()
		index, end := int(key&(1<<jobBits-1)), int64(key>>jobBits)
		// An evicted job leaves its key behind.
		if w.fates[index].node >= 0 && w.endOf(index) == end {
			w.meter.worked(w.kinds[w.fates[index].kind].Size.CPUs, w.fates[index].start, end)
			w.bill(index, end)
			w.vacate(index)
			w.fates[index].node = done
		}
	}
}

// vacate takes a job off its node.
func (w *world) vacate(index int) {
	kind, node := &w.kinds[w.fates[index].kind], int(w.fates[index].node)
	n, hosted := &w.snapshot.Nodes[node], w.hosted[node]
	at := slices.Index(hosted, int32(index))
	n.Runs, w.hosted[node] = slices.Delete(n.Runs, at, at+1), slices.Delete(hosted, at, at+1)
	w.setFree(node, n.Free.Plus(kind.Size))
	w.tallies[kind.group].running -= kind.Size.CPUs
}

func (w *world) bill(index int, end int64) {
	kind, node := &w.kinds[w.fates[index].kind], int(w.fates[index].node)
	if owner := w.owner[node]; owner != kind.group {
		hours := billing.Hours(w.shares[node].Price(kind.billed).For(end - w.fates[index].start))
		w.tallies[owner].lent += hours
		w.tallies[kind.group].borrowed += hours
	}
}
