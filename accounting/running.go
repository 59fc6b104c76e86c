package accounting

import (
	"cmp"
	"slices"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// observed holds the time of the last snapshot that showed a run or a score.
var observed = store.Table[time.Time]("ledger-observed").At("at")

func (l *Ledger) loadRunning(tx *store.Tx, book *ledger.Book) error {
	at, err := observed.Get(tx)
	l.running.asOf = at.Unix()
	for _, e := range book.Begun() {
		e.End = max(e.End, at.Unix())
		l.running.add(jobID(book, &e), l.follow(book, e, book.Text(e.Node), e.End))
	}
	if err != nil || len(l.running.index) == 0 {
		return err
	}
	return l.noteAbsence(tx, at)
}

func (l *Ledger) follow(book *ledger.Book, e ledger.Entry, node string, heard int64) runningJob {
	s := runningJobOf(e)
	s.accrues, s.node, s.heard, s.lastName = !book.Follow(&e), l.running.node(node), heard, book.LastName()
	return s
}

func jobID(book *ledger.Book, e *ledger.Entry) pool.GlobalJobID {
	return pool.GlobalJobID{Schedd: book.Text(e.Schedd), Cluster: e.Cluster, Proc: e.Proc, Queued: e.Queued}
}

// Observe takes in the nodes of a fresh snapshot. Their jobs accrue, and a job that has left them with no record
// is entered as an estimate, which its record replaces if it comes.
func (l *Ledger) Observe(nodes []pool.Node, at time.Time) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	arrivals := l.findAgain(nodes, at)
	for batch := range slices.Chunk(l.departures(at), runsAtOnce) {
		if err := l.depart(batch); err != nil {
			return err
		}
	}
	before := l.running.asOf
	l.running.advance(at.Unix())
	for batch := range slices.Chunk(arrivals, runsAtOnce) {
		if err := l.arrive(batch, at); err != nil {
			return err
		}
	}
	if l.speeds = speedsOf(l.config(), nodes); len(l.running.index) == 0 && l.speeds == nil {
		return nil
	}
	return l.store.Update(func(tx *store.Tx) error {
		if err := l.recordSpeeds(tx, before, at); err != nil {
			return err
		}
		return observed.Put(tx, at.UTC())
	})
}

// arrival is a run that is new to the snapshots.
type arrival struct {
	id   pool.GlobalJobID
	node *pool.Node
	run  *pool.Run
	// next is a later run of the same job, if the snapshot shows one too.
	next *pool.Run
	// hosts is set for a parallel job, of which run is the first slot.
	hosts []history.Host
}

// findAgain brings the known runs up to date, and returns the new ones.
func (l *Ledger) findAgain(nodes []pool.Node, at time.Time) (arrivals []arrival) {
	parallel := parallelJobs{}
	for i := range nodes {
		node := &nodes[i]
		state := l.running.node(node.Name)
		if state.size, state.score = node.Total, node.Score; node.Trouble != pool.Gone {
			state.alive = at.Unix()
		}
		for j := range node.Runs {
			run := &node.Runs[j]
			id, _ := pool.ParseGlobalJobID(run.ID)
			switch a := (arrival{id: id, node: node, run: run}); {
			case run.Size.CPUs == 0: // a slot that holds a cluster's common input, under the name of one of its jobs
			case run.Parallel:
				parallel.add(a)
			case l.findRunAgain(a, at):
				arrivals = append(arrivals, a)
			}
		}
	}
	for _, slots := range parallel {
		if a, arrives := l.findParallelAgain(slots, at); arrives {
			arrivals = append(arrivals, a)
		}
	}
	slices.SortFunc(arrivals, func(a, b arrival) int {
		return cmp.Or(inStoreOrder(a.id, b.id), cmp.Compare(a.id.Schedd, b.id.Schedd), a.run.Start.Compare(b.run.Start))
	})
	for i := 1; i < len(arrivals); i++ {
		if arrivals[i].id == arrivals[i-1].id {
			arrivals[i-1].next = arrivals[i].run
		}
	}
	return arrivals
}

// findRunAgain brings a known run up to date, and otherwise reports whether the run is a new one.
func (l *Ledger) findRunAgain(a arrival, at time.Time) (arrives bool) {
	switch known := l.running.find(a.id); {
	case known == nil:
		return true
	case known.start < a.run.Start.Unix():
		known.displaced = true
		return true
	case known.start == a.run.Start.Unix():
		known.seen, known.last, known.heard = true, max(at.Unix(), known.start), heardBy(a.node, at)
	}
	return false
}

func heardBy(node *pool.Node, at time.Time) int64 {
	return min(cmp.Or(node.Heard, at).Unix(), at.Unix())
}

// departures returns the runs that are over, each ended at its last sign of life.
func (l *Ledger) departures(at time.Time) (over []ledger.Entry) {
	goneAfter := int64(l.config().Server.GoneAfter.Seconds())
	for i := range l.running.all {
		s := &l.running.all[i]
		if s.node != nil && (!s.seen || s.displaced) {
			end := s.last
			// The collector goes on showing the jobs of a dead node.
			if s.node.alive != at.Unix() || s.last-s.heard > goneAfter {
				end = s.heard
			}
			over = append(over, s.entry(end))
		}
		s.seen, s.displaced = false, false
	}
	slices.SortFunc(over, func(a, b ledger.Entry) int { return cmp.Compare(a.Queued, b.Queued) })
	return over
}

func (l *Ledger) depart(over []ledger.Entry) error {
	ids := make([]pool.GlobalJobID, len(over))
	err := l.update(func(_ *store.Tx, book *ledger.Book) error {
		for i := range over {
			book.Finish(over[i])
			ids[i] = jobID(book, &over[i])
		}
		return nil
	})
	if err == nil {
		for _, id := range ids {
			l.running.remove(id)
		}
	}
	return err
}

func (l *Ledger) arrive(arrivals []arrival, at time.Time) error {
	var ids []pool.GlobalJobID
	var begun []runningJob
	err := l.update(func(_ *store.Tx, book *ledger.Book) error {
		entryMaker := l.newEntryMaker(book)
		for _, a := range arrivals {
			run := a.soFar(at)
			if !possible(&run, at) {
				continue
			}
			if e := entryMaker.entry(&run); a.next != nil {
				book.Finish(e)
			} else {
				book.Begin(&e)
				ids, begun = append(ids, jobID(book, &e)), append(begun, l.follow(book, e, a.node.Name, heardBy(a.node, at)))
			}
		}
		return nil
	})
	if err == nil {
		for i, id := range ids {
			l.running.add(id, begun[i])
		}
	}
	return err
}

// soFar describes the run up to a snapshot, which cannot tell whether the job ran before: its wait is not counted.
func (a arrival) soFar(at time.Time) history.Run {
	end := at.Unix()
	if a.next != nil {
		end = min(end, a.next.Start.Unix())
	}
	run := history.Run{
		Job: a.id, User: a.run.User, Group: a.run.Group, Tier: a.run.Tier, Size: a.run.Size, Limit: a.run.Limit, Again: true,
		Node: a.node.Name, Owner: a.node.Advertised.Owner, NodeSize: a.node.Total,
		Submit: time.Unix(int64(a.id.Queued), 0), Start: a.run.Start, End: time.Unix(max(end, a.run.Start.Unix()), 0),
		Outcome: history.Unknown, Source: history.Snapshots, Hosts: a.hosts,
	}
	run.Size = run.Size.Times(run.Slots())
	return run
}
