package accounting

import (
	"iter"
	"slices"
	"time"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/ledger"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// sighting is a run that the snapshots show. Its End is the last time that they did.
type sighting struct {
	ledger.Entry
	id   history.JobID
	node string
	// heard is when the collector had last heard from its node by then.
	heard int64
	// closed says that its record or a later run's has come, so that it accrues no more.
	closed bool
	// seen is true while Observe has found the run in the snapshot at hand.
	seen bool
}

// marks holds the time of the last snapshot that showed a run.
var marks = store.Table[time.Time]("ledger-marks")

const observedMark = "observed"

func (l *Ledger) loadRunning(tx *store.Tx, book *ledger.Book) error {
	observed, _, err := marks.Get(tx, observedMark)
	for _, e := range book.Begun() {
		e.End = max(e.End, observed.Unix())
		s := &sighting{Entry: e, id: jobID(book, &e), node: book.Text(e.Node), heard: e.End, closed: book.Begin(&e)}
		l.running[s.id] = append(l.running[s.id], s)
	}
	return err
}

func jobID(book *ledger.Book, e *ledger.Entry) history.JobID {
	return history.JobID{Schedd: book.Text(e.Schedd), Cluster: e.Cluster, Proc: e.Proc, Queued: e.Queued}
}

// Observe takes in the nodes of a fresh snapshot. Their jobs accrue, and a job that has left them with no record
// is entered as an estimate, which its record replaces if it comes.
func (l *Ledger) Observe(nodes []pool.Node, at time.Time) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	arrivals := l.findAgain(nodes, at)
	departures := l.departures(nodes)
	slices.SortFunc(arrivals, func(a, b arrival) int { return inStoreOrder(a.Job, b.Job) })
	slices.SortFunc(departures, func(a, b sighting) int { return inStoreOrder(a.id, b.id) })
	for batch := range slices.Chunk(departures, runsAtOnce) {
		if err := l.finish(batch); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(arrivals, runsAtOnce) {
		if err := l.begin(batch); err != nil {
			return err
		}
	}
	if len(l.running) == 0 {
		return nil
	}
	return l.store.Update(func(tx *store.Tx) error { return marks.Put(tx, observedMark, at.UTC()) })
}

func (l *Ledger) finish(departures []sighting) error {
	err := l.update(func(_ *store.Tx, book *ledger.Book) error {
		for i := range departures {
			book.Finish(departures[i].Entry)
		}
		return nil
	})
	if err != nil {
		return err
	}
	l.watching.Lock()
	defer l.watching.Unlock()
	for _, gone := range departures {
		l.running[gone.id] = slices.DeleteFunc(l.running[gone.id], func(s *sighting) bool { return s.Start == gone.Start })
		if len(l.running[gone.id]) == 0 {
			delete(l.running, gone.id)
		}
	}
	return nil
}

func (l *Ledger) begin(arrivals []arrival) error {
	begun := make([]*sighting, len(arrivals))
	err := l.update(func(_ *store.Tx, book *ledger.Book) error {
		clerk := l.newClerk(book)
		for i := range arrivals {
			run := &arrivals[i]
			e := clerk.entry(&run.Run)
			begun[i] = &sighting{Entry: e, id: jobID(book, &e), node: run.Node, heard: run.heard, closed: book.Begin(&e)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	l.watching.Lock()
	defer l.watching.Unlock()
	for _, s := range begun {
		if find(l.running[s.id], s.Start) == nil { // a parallel job shows on several nodes
			l.running[s.id] = append(l.running[s.id], s)
		}
	}
	return nil
}

type arrival struct {
	history.Run
	heard int64
}

// findAgain brings the known runs up to date, and returns the new ones.
func (l *Ledger) findAgain(nodes []pool.Node, at time.Time) (arrivals []arrival) {
	l.watching.Lock()
	defer l.watching.Unlock()
	for i := range nodes {
		node := &nodes[i]
		l.nodeSizes[node.Name] = node.Total
		heard := heardBy(node, at)
		for j := range node.Runs {
			run := &node.Runs[j]
			id, _ := history.ParseJobID(run.ID)
			start, known := run.Start.Unix(), l.running[id]
			end := max(at.Unix(), start)
			if slices.ContainsFunc(known, func(s *sighting) bool { return s.Start > start }) {
				continue // the job has started again, so this slot holds only what is left of it
			}
			if s := find(known, start); s != nil {
				s.End, s.heard, s.seen = end, heard, true
				continue
			}
			// A snapshot cannot tell whether the job ran before, so its wait is not counted.
			seen := history.Run{
				Job: id, User: run.User, Group: run.Group, Tier: run.Tier, Size: run.Size, Limit: run.Limit, Again: true,
				Node: node.Name, Owner: node.Advertised.Owner, NodeSize: node.Total,
				Submit: time.Unix(int64(id.Queued), 0), Start: run.Start, End: time.Unix(end, 0),
				Outcome: history.Unknown, Source: history.Snapshots,
			}
			if possible(&seen, at) {
				arrivals = append(arrivals, arrival{seen, heard})
			}
		}
	}
	return arrivals
}

func heardBy(node *pool.Node, at time.Time) int64 {
	if node.Heard.IsZero() {
		return at.Unix()
	}
	return min(node.Heard.Unix(), at.Unix())
}

func find(sightings []*sighting, start int64) *sighting {
	for _, s := range sightings {
		if s.Start == start {
			return s
		}
	}
	return nil
}

// departures returns the runs that the snapshot no longer shows, each ended at its last sign of life.
func (l *Ledger) departures(nodes []pool.Node) (gone []sighting) {
	alive := make(map[string]bool, len(nodes))
	for i := range nodes {
		alive[nodes[i].Name] = nodes[i].Trouble != pool.Gone
	}
	goneAfter := int64(l.config().Server.GoneAfter.Seconds())
	l.watching.Lock()
	defer l.watching.Unlock()
	for _, sightings := range l.running {
		for _, s := range sightings {
			if s.seen {
				s.seen = false
				continue
			}
			last := *s
			// The collector goes on showing the jobs of a dead node.
			if !alive[s.node] || s.End-s.heard > goneAfter {
				last.End = max(s.heard, s.Start)
			}
			gone = append(gone, last)
		}
	}
	return gone
}

func (l *Ledger) stopAccruing(recorded []*history.Run) {
	l.watching.Lock()
	defer l.watching.Unlock()
	for _, run := range recorded {
		for _, s := range l.running[run.Job] {
			s.closed = s.closed || run.Start.Unix() > s.Start || run.Claim().Covers(s.Claim)
		}
	}
}

// accruing yields the runs that go on now.
func (l *Ledger) accruing() iter.Seq[*ledger.Entry] {
	return func(yield func(*ledger.Entry) bool) {
		l.watching.RLock()
		defer l.watching.RUnlock()
		for _, sightings := range l.running {
			for _, s := range sightings {
				if !s.closed && !yield(&s.Entry) {
					return
				}
			}
		}
	}
}
