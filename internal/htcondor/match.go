package htcondor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"groupshare/internal/pool"
)

const (
	// slotsLife is how long verdicts are trusted while no slot changes, since a policy may depend on the time.
	slotsLife = 5 * time.Minute
	// The slots are looked at again after restFactor times as long as it took to read them.
	restFactor = 20
	// One call of Waiting judges at most mostJudged batches, and begins none after judgingTime.
	mostJudged  = 64
	judgingTime = 2 * time.Second
	// verdictTime ends the evaluation of a job whose expressions are too costly.
	verdictTime = 10 * time.Second
)

// matcher remembers which nodes suit which waiting jobs.
type matcher struct {
	// judging is held while tools run, and guards slots.
	judging sync.Mutex
	slots   *slotTable

	mu       sync.Mutex
	verdicts map[string]map[likeness]*verdict // by schedd
	met      map[string]bool
	// Verdicts and slots from an earlier era are used only until they are replaced.
	era      int
	eraBegan time.Time
}

// verdict is the nodes that one job could ever run on.
type verdict struct {
	witness JobID
	era     int
	nodes   *nodeList
	failed  bool
}

// nodeList is shared by equal verdicts. Nil stands for every node.
type nodeList struct{ names map[string]bool }

func (l *nodeList) set() map[string]bool {
	if l == nil {
		return nil
	}
	return l.names
}

// meet begins a new era when a node appears that no verdict can have considered. One in trouble
// does not count until it recovers, since it shows a START that is not its usual one.
func (m *matcher) meet(nodes []pool.Node) {
	m.mu.Lock()
	defer m.mu.Unlock()
	met := make(map[string]bool, len(nodes))
	for i := range nodes {
		if n := &nodes[i]; n.Trouble == "" {
			met[n.Name] = true
			if !m.met[n.Name] {
				m.eraBegan = time.Time{}
			}
		}
	}
	m.met = met
}

func (m *matcher) currentEra(now time.Time) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now.Sub(m.eraBegan).Abs() > slotsLife {
		m.era++
		m.eraBegan = now
	}
	return m.era
}

// recheckSlots begins a new era if the slots' traits have changed, as they do with a site's START.
func (t *Tools) recheckSlots(ctx context.Context) error {
	m := &t.matcher
	m.judging.Lock()
	defer m.judging.Unlock()
	last := m.slots
	if last == nil || len(last.traits) == 0 || t.now().Before(last.restsUntil) {
		return nil
	}
	slots, err := t.readSlots(ctx, last.era, last.wanted())
	if err != nil {
		return err
	}
	if slots.digest == last.digest {
		last.restsUntil = slots.restsUntil
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.era++
	m.eraBegan, m.slots, slots.era = t.now(), slots, m.era
	return nil
}

func (m *matcher) recall(schedd Schedd) map[likeness]*verdict {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.verdicts[schedd.Name]
}

// remember keeps the verdicts on these batches, and forgets the schedd's others.
func (m *matcher) remember(schedd Schedd, batches map[likeness]*batch) {
	verdicts := map[likeness]*verdict{}
	for like, b := range batches {
		if b.known != nil {
			verdicts[like] = b.known
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.verdicts == nil {
		m.verdicts = map[string]map[likeness]*verdict{}
	}
	m.verdicts[schedd.Name] = verdicts
}

// judge gives fresh verdicts to the batches that need one most.
func (t *Tools) judge(ctx context.Context, schedd Schedd, batches map[likeness]*batch) error {
	if len(batches) == 0 {
		return nil
	}
	if err := t.recheckSlots(ctx); err != nil {
		return err
	}
	era := t.matcher.currentEra(t.now())
	due := dueForVerdict(batches, era)
	if len(due) == 0 {
		return nil
	}
	ids := make([]JobID, len(due))
	for i, b := range due {
		ids[i] = b.newest
	}
	jobs, err := t.jobAds(ctx, schedd, ids)
	if err != nil {
		return err
	}

	t.matcher.judging.Lock()
	defer t.matcher.judging.Unlock()
	slots, err := t.slotsFor(ctx, era, jobs)
	if err != nil || len(slots.nodes) == 0 { // a fresh collector knows no nodes, which says nothing of the jobs
		return err
	}
	var failures []error
	began := t.now()
	for _, b := range due {
		if t.now().Sub(began) > judgingTime {
			break
		}
		if job := jobs[b.newest]; job != nil {
			// A job that cannot be judged suits every node, and is not tried again in this era.
			nodes, err := t.suitableNodes(ctx, slots, job)
			if ctx.Err() != nil {
				return err
			}
			failures = append(failures, err)
			b.known = &verdict{witness: b.newest, era: era, nodes: nodes, failed: err != nil}
		}
	}
	return errors.Join(failures...)
}

// dueForVerdict puts the groups' batches first, of those the ones with no verdict or the oldest, and among them the largest.
func dueForVerdict(batches map[likeness]*batch, era int) []*batch {
	var due []*batch
	for _, b := range batches {
		if !b.vouched || b.known.era != era {
			due = append(due, b)
		}
	}
	turn := func(b *batch) int {
		last := 0
		if b.known != nil {
			last = b.known.era
		}
		if b.Group == "" {
			return last + era + 1
		}
		return last
	}
	slices.SortFunc(due, func(a, b *batch) int {
		return cmp.Or(cmp.Compare(turn(a), turn(b)), cmp.Compare(b.count*b.Size.CPUs, a.count*a.Size.CPUs), a.newest.Compare(b.newest))
	})
	return due[:min(len(due), mostJudged)]
}

// jobAds reads the whole ads of those of the jobs that are still in the queue.
func (t *Tools) jobAds(ctx context.Context, schedd Schedd, ids []JobID) (map[JobID]ad, error) {
	var clusters, names []string
	for _, id := range ids {
		clusters, names = append(clusters, strconv.Itoa(id.Cluster)), append(names, Quote(id.String()))
	}
	c := queue(schedd, "-long", "-constraint",
		member("ClusterId", clusters)+" && "+member(`strcat(ClusterId, ".", ProcId)`, names))
	out, err := t.Run(ctx, nil, c.tool, c.args...)
	if err != nil {
		return nil, err
	}
	jobs := map[JobID]ad{}
	for _, job := range parseAds(string(out)) {
		cluster, _ := strconv.Atoi(job["clusterid"])
		proc, _ := strconv.Atoi(job["procid"])
		jobs[JobID{cluster, proc}] = job
	}
	return jobs, nil
}

// The parts of a match, as the job sees them. A slot's Requirements would be false while it is being claimed.
const (
	jobAccepts  = "MY.Requirements"
	slotHolds   = "(TARGET.WithinResourceLimits ?: true)"
	siteAccepts = "TARGET.Start"
)

func (t *Tools) suitableNodes(ctx context.Context, slots *slotTable, job ad) (*nodeList, error) {
	suited, err := t.evaluate(ctx, slots, job, jobAccepts+" && "+slotHolds+" && "+siteAccepts)
	if err != nil {
		return nil, err
	}
	return slots.list(suited[0]), nil
}

// evaluate has HTCondor say, for each condition, which nodes have a slot on which it holds for the job.
// The answers are indexed like slots.nodes.
func (t *Tools) evaluate(ctx context.Context, slots *slotTable, job ad, conditions ...string) ([][]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, verdictTime)
	defer cancel()
	kinds, err := slots.kindsFor(job)
	if err != nil {
		return nil, err
	}
	cols := columns("GsKind")
	answers := make([][]bool, len(conditions))
	for i, condition := range conditions {
		cols = append(cols, column{expr: "ifThenElse(" + jobSide(job).rewrite(condition) + ", true, false)"})
		answers[i] = make([]bool, len(slots.nodes))
	}
	c := status("-ads", "-")
	c.stdin = kinds.jointAds(job)
	answered := 0
	err = t.query(ctx, c, cols, func(r *row) {
		answered++
		nodes := kinds.nodes[min(r.int(), len(kinds.nodes)-1)]
		for _, answer := range answers {
			if r.flag() {
				for _, n := range nodes {
					answer[n] = true
				}
			}
		}
	})
	if err == nil && answered != len(kinds.nodes) {
		err = errors.New("condor_status could not read every slot's traits")
	}
	return answers, err
}
