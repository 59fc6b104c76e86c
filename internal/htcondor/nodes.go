package htcondor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"groupshare/internal/pool"
)

const (
	// A backfill slot offers the same hardware a second time.
	realSlot = "BackfillSlot =!= true"
	// Head slots speak for their node, so that what all slots share is not read from each.
	headSlot   = realSlot + " && DynamicSlot =!= true && (PartitionableSlot =?= true || SlotID == 1)"
	workerSlot = "PartitionableSlot =!= true"
)

// Nodes reads every machine in the collector, sorted by name. Owner and Class are left empty.
// The caller must not alter the result, with which the next one shares memory.
func (t *Tools) Nodes(ctx context.Context) ([]pool.Node, error) {
	heads, workers := nodeSet{}, nodeSet{}
	if last := t.lastNodes.Load(); last != nil {
		workers.expect(*last)
	}
	queries, queryCtx := errgroup.WithContext(ctx)
	queries.Go(func() error {
		return t.query(queryCtx, status("-constraint", headSlot), headColumns(), heads.addHead)
	})
	queries.Go(func() error {
		return t.query(queryCtx, status("-constraint", workerSlot), workerColumns(), workers.addWorker)
	})
	if err := queries.Wait(); err != nil {
		return nil, err
	}
	if err := t.findRefusals(ctx, heads); err != nil {
		return nil, err
	}
	nodes := joinSlots(heads, workers)
	t.matcher.meet(nodes)
	t.starts.Store(heads.startsDigest())
	t.lastNodes.Store(&nodes)
	return nodes, nil
}

// nodeSet gathers slots by their Machine attribute.
type nodeSet map[string]*slotSum

type slotSum struct {
	pool.Node
	taken         pool.Resources
	partitionable bool
	// slots counts those that are not dynamic, and machineCPUs is what they were cut from.
	slots, machineCPUs int
	// willing says that a head slot surely takes some job. start is the START of one.
	willing bool
	start   string

	// earlier is the node's runs at the last reading, and stays marks those that go on. Runs holds only the others.
	earlier []pool.Run
	stays   []bool
}

// expect lets a node whose jobs have not changed keep its list of them. Most do, and the lists are most of a reading.
func (s nodeSet) expect(last []pool.Node) {
	for i := range last {
		if runs := last[i].Runs; len(runs) > 0 {
			n := s.of(last[i].Name)
			n.earlier, n.stays = runs, make([]bool, len(runs))
		}
	}
}

func (n *slotSum) addRun(run pool.Run) {
	if i, found := slices.BinarySearchFunc(n.earlier, run, byStart); found && n.earlier[i] == run && !n.stays[i] {
		n.stays[i] = true
	} else {
		n.Runs = append(n.Runs, run)
	}
}

func byStart(a, b pool.Run) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID)) }

// allRuns returns the node's runs, oldest first.
func (n *slotSum) allRuns(extended pool.Extensions) []pool.Run {
	if len(n.Runs) == 0 && extended == "" && !slices.Contains(n.stays, false) {
		return n.earlier
	}
	runs := n.Runs
	for i, run := range n.earlier {
		if n.stays[i] {
			runs = append(runs, run)
		}
	}
	for i := range runs {
		runs[i].Limit = extended.Limit(runs[i].ID, runs[i].Limit)
	}
	slices.SortFunc(runs, byStart)
	return runs
}

func (s nodeSet) of(machine string) *slotSum {
	machine = strings.ToLower(machine)
	n := s[machine]
	if n == nil {
		n = &slotSum{Node: pool.Node{Name: machine}}
		s[machine] = n
	}
	return n
}

func (n *slotSum) addSlot(size pool.Resources) {
	n.slots++
	n.Total, n.Widest = n.Total.Plus(size), larger(n.Widest, size)
	if size.GPUs == 0 {
		n.WithoutGPU = larger(n.WithoutGPU, size)
	}
}

// splittable reports whether our config can hold the node's guests to some of its cores. It counts them in one
// partitionable slot, and goes by the number of like static ones.
func (n *slotSum) splittable() bool {
	if n.partitionable {
		return n.slots == 1
	}
	return n.Total == n.Widest.Times(n.slots) && n.Total.CPUs == n.machineCPUs
}

func larger(a, b pool.Resources) pool.Resources {
	return pool.Resources{CPUs: max(a.CPUs, b.CPUs), MemoryMB: max(a.MemoryMB, b.MemoryMB), GPUs: max(a.GPUs, b.GPUs)}
}

func (r *row) resources() pool.Resources {
	return pool.Resources{CPUs: r.int(), MemoryMB: r.int(), GPUs: r.int()}
}

func headColumns() []column {
	return slices.Concat(columns("Machine", "TotalSlotCpus", "TotalSlotMemory", "TotalSlotGPUs", "PartitionableSlot", "Draining", mayRefuse),
		[]column{{expr: "Start", raw: true}}, columns("LastHeardFrom", "OpSysAndVer", "TotalCpus", isOlder, "GsScore"), directiveColumns())
}

func (s nodeSet) addHead(r *row) {
	n := s.of(r.text())
	if size := r.resources(); r.flag() {
		n.partitionable = true
		n.addSlot(size)
	}
	if r.flag() {
		n.Trouble = pool.Drained
	}
	n.willing, n.start = !r.flag() || n.willing, r.literal()
	if heard := r.time(); !heard.Before(n.Heard) {
		n.Heard, n.System, n.machineCPUs, n.Older, n.Score = heard, r.name(), r.int(), r.flag(), r.score()
		r.directive(&n.Advertised)
	}
}

func workerColumns() []column {
	return append(columns("Machine", "Cpus", "Memory", "GPUs", "DynamicSlot", "BackfillSlot", "State",
		"Activity", "JobStart", "GlobalJobId", "RemoteUser", "GsGroup", "GsTier", "GsWalltime", "JobUniverse =?= 11",
		"JobLastCheckpointTime", "GsUndeclared", "GsPreemptible"),
		// As on the node, a user's expression here counts as no start.
		column{expr: "NumJobStarts", raw: true})
}

func (s nodeSet) addWorker(r *row) {
	n := s.of(r.name())
	size, dynamic, backfill, state, activity, start := r.resources(), r.flag(), r.flag(), r.name(), r.name(), r.time()
	if !dynamic && !backfill {
		n.addSlot(size)
	}
	if !dynamic && (state == "Unclaimed" || state == "Backfill") {
		return
	}
	if !backfill {
		n.taken = n.taken.Plus(size)
	}
	// A slot with no cores only keeps the input that several jobs share.
	if start.IsZero() || size.CPUs == 0 || activity == "Idle" || state != "Claimed" && state != "Preempting" {
		if !backfill {
			n.ClaimedIdle += size.CPUs
		}
		return
	}
	run := pool.Run{Start: start, ID: r.text(), Backfill: backfill}
	run.Job = pool.Job{User: withoutDomain(r.name()), Group: r.name(), Tier: r.name(), Limit: r.duration(), Size: size}
	run.Parallel = r.flag()
	if saved := r.time(); saved.After(start) {
		run.Checkpoint = saved
	}
	if run.Undeclared, run.Preemptible = r.flag(), r.flag(); run.Preemptible {
		run.Restarts = r.restarts()
	}
	n.addRun(run)
}

func withoutDomain(user string) string {
	if at := strings.LastIndexByte(user, '@'); at >= 0 {
		return user[:at]
	}
	return user
}

// joinSlots leaves out a node whose head slot the collector does not have yet, and with it its size and directive.
func joinSlots(heads, workers nodeSet) []pool.Node {
	nodes := make([]pool.Node, 0, len(heads))
	for name, n := range heads {
		if w := workers[name]; w != nil {
			n.slots, n.Total = n.slots+w.slots, n.Total.Plus(w.Total)
			n.Widest, n.WithoutGPU = larger(n.Widest, w.Widest), larger(n.WithoutGPU, w.WithoutGPU)
			n.taken, n.ClaimedIdle, n.Runs = w.taken, w.ClaimedIdle, w.allRuns(n.Advertised.Extended)
		}
		n.Free = larger(n.Total.Minus(n.taken), pool.Resources{})
		n.Static, n.Indivisible = !n.partitionable, !n.splittable()
		// An older config asks every guest of such a node for a GPU.
		if n.Total.GPUs == 0 || n.Older {
			n.WithoutGPU = pool.Resources{}
		}
		nodes = append(nodes, n.Node)
	}
	slices.SortFunc(nodes, func(a, b pool.Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}
