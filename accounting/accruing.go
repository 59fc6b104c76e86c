package accounting

import (
	"iter"
	"sync"
	"unique"

	"groupshare/accounting/ledger"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

// runningJobs holds the latest run of each job that the snapshots show. A large pool has hundreds of thousands, and
// every report reads them all, so they lie side by side. Only the holder of Ledger.writing changes them.
type runningJobs struct {
	index   map[jobKey]int32
	schedds map[string]uint32
	free    []int32
	nodes   map[string]*nodeState

	// mu guards what reports read: asOf, the slice, and each job's entry and accrues.
	mu   sync.RWMutex
	asOf int64
	all  []runningJob
}

// jobKey is a pool.GlobalJobID in half the room.
type jobKey struct{ schedd, cluster, proc, queued uint32 }

func (s *runningJobs) key(id pool.GlobalJobID) jobKey {
	schedd, known := s.schedds[id.Schedd]
	if !known {
		schedd = uint32(len(s.schedds))
		s.schedds[id.Schedd] = schedd
	}
	return jobKey{schedd, id.Cluster, id.Proc, id.Queued}
}

type runningJob struct {
	// terms is the part of the entry that many runs have in common.
	terms         unique.Handle[ledger.Entry]
	job           ledger.Job
	submit, start int64
	nodeName      ledger.Name
	// lastName is the book's when the run was entered.
	lastName ledger.Name

	accrues bool
	// seen and displaced are set while a snapshot is being taken in. displaced says that the job has started again.
	seen, displaced bool
	// node is nil in a free place.
	node *nodeState
	// last is when a snapshot last showed the run, and heard when the collector had last heard from its node by then.
	last, heard int64
}

func runningJobOf(e ledger.Entry) runningJob {
	s := runningJob{job: e.Job, submit: e.Submit, start: e.Start, nodeName: e.Node, last: e.End}
	e.Job, e.Submit, e.Start, e.Node, e.End = ledger.Job{}, 0, 0, 0, 0
	s.terms = unique.Make(e)
	return s
}

// entry returns the run as ended at a time.
func (s *runningJob) entry(end int64) ledger.Entry {
	e := s.terms.Value()
	e.Job, e.Submit, e.Start, e.Node, e.End = s.job, s.submit, s.start, s.nodeName, max(end, s.start)
	return e
}

type nodeState struct {
	size pool.Resources
	// score is the one that the node advertises.
	score pool.Score
	// alive is when a snapshot last showed the node as there.
	alive int64
}

func (s *runningJobs) node(name string) *nodeState {
	if s.nodes[name] == nil {
		s.nodes[name] = new(nodeState)
	}
	return s.nodes[name]
}

// find returns a job, or nil. It is valid until the next add.
func (s *runningJobs) find(id pool.GlobalJobID) *runningJob {
	if i, found := s.index[s.key(id)]; found {
		return &s.all[i]
	}
	return nil
}

func (s *runningJobs) add(id pool.GlobalJobID, seen runningJob) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.free) - 1; last >= 0 {
		s.index[s.key(id)], s.all[s.free[last]], s.free = s.free[last], seen, s.free[:last]
	} else {
		s.index[s.key(id)], s.all = int32(len(s.all)), append(s.all, seen)
	}
}

func (s *runningJobs) remove(id pool.GlobalJobID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i, found := s.index[s.key(id)]; found {
		s.all[i], s.free = runningJob{}, append(s.free, i)
		delete(s.index, s.key(id))
	}
}

func (s *runningJobs) advance(to int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asOf = to
}

// stopAccruing ends the accrual of the runs that some records close.
func (s *runningJobs) stopAccruing(recorded []*history.Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, run := range recorded {
		if seen := s.find(run.Job); seen != nil {
			seen.accrues = seen.accrues && run.Start.Unix() <= seen.start && !run.Claim().Covers(seen.entry(seen.last).Claim)
		}
	}
}

// accruing yields the runs that go on, each up to the last snapshot. It leaves out those that were entered after
// the book was opened, whose names that view may lack.
func (s *runningJobs) accruing(book *ledger.Book) iter.Seq[*ledger.Entry] {
	return func(yield func(*ledger.Entry) bool) {
		s.mu.RLock()
		defer s.mu.RUnlock()
		var e ledger.Entry
		for i := range s.all {
			if s.all[i].accrues && s.all[i].lastName <= book.LastName() {
				if e = s.all[i].entry(s.asOf); !yield(&e) {
					return
				}
			}
		}
	}
}
