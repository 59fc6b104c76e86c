package replay

import (
	"cmp"
	"strconv"
	"time"

	"groupshare/controller"
	"groupshare/controller/merit"
	"groupshare/controller/plan"
	"groupshare/controller/tuning"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

// weighEvery is how often the borrowing weights are measured, in seconds. The server does it each minute, but they move over days.
const weighEvery = 3600

// steering stands for the server's store and clock, and for the owners. What it decides by is the controller's:
// plan.Plan, tuning.Tuner and merit.Measure. It sees the snapshot, and nothing else of the world.
type steering struct {
	w *world
	controller.Cycle
	tuner *tuning.Tuner
	// agreements and loans are what the store would hold, and asked is when each open proposal was made.
	agreements map[string]tuning.Agreement
	asked      map[string]time.Time
	loans      []dayOfLoans
	standing   *merit.Standing
	weighed    int64
}

// dayOfLoans holds the core-seconds that each group lent and borrowed in one day.
type dayOfLoans struct {
	start, end     time.Time
	lent, borrowed []int64
}

func newSteering(w *world) *steering {
	config := *w.config
	if w.Policy != Default {
		config.Site.MinimumShare = 0
	}
	// This controller is never down, so it need not plan just to renew a lease.
	config.Recall.Lease.Duration = max(config.Recall.Lease.Duration, 2*weighEvery*time.Second)
	config.Borrowing.Enabled = config.Borrowing.Enabled && !w.NoWeights
	s := &steering{w: w, tuner: tuning.NewTuner(&config), agreements: map[string]tuning.Agreement{}, asked: map[string]time.Time{}}
	s.Now, s.Snapshot, s.Policy = w.clock(), &w.snapshot, plan.Policy{Config: &config, Terms: map[string]plan.Terms{}}
	for _, name := range w.groups {
		agreement := tuning.Agreement{Ratio: config.Groups[name].Ratio}
		if w.AnswerAfter == 0 && w.Policy != Default {
			agreement.Standing = &tuning.Band{Min: 0, Max: 100}
		}
		s.Terms[name] = plan.Terms{
			Filler: w.Policy == Filler, Caution: *cmp.Or(w.Caution, &config.Recall.Caution),
			Preemptible: w.Policy == Preemptible, ReclaimAfter: w.ReclaimAfter,
		}
		s.agree(name, agreement)
	}
	s.weigh()
	return s
}

func (s *steering) directive(node int) *pool.Directive { return &s.Result.Nodes[node].Directive }

// due is when the controller next has something to do, if no job comes or goes.
func (s *steering) due() int64 {
	// With nothing waiting now or at the last plan, the jobs that end change nothing that a job would meet.
	if s.w.changed && (len(s.w.waitingKinds) > 0 || len(s.w.snapshot.Waiting) > 0 || s.Result.Nodes == nil) {
		return s.w.now
	}
	due := s.weighed + weighEvery
	if !s.Result.Next.IsZero() {
		due = min(due, s.Result.Next.Unix()-s.w.origin)
	}
	return due
}

// steer runs one cycle of the controller, in the server's order, unless its outcome is known.
func (s *steering) steer() {
	w := s.w
	if w.now < s.due() {
		return
	}
	previous := s.Now
	s.Now = w.clock()
	s.recordLoans(previous)
	unreviewed := s.tuner.Observe(previous, s.Now, s.Result.Usage, s.Result.ClassUsage)
	s.answer()
	if w.now >= s.weighed+weighEvery {
		s.weigh()
	}

	w.snapshot.Waiting = w.snapshot.Waiting[:0]
	for _, k := range w.waitingKinds {
		waiting := w.queues[k].heap
		since := time.Unix(w.jobs[waiting[0]].submit, 0)
		w.snapshot.Waiting = append(w.snapshot.Waiting, pool.Waiting{Job: w.kinds[k].Job, Count: len(waiting), Since: since})
	}
	s.plan()
	if unreviewed {
		s.review()
	}
	s.reclaim()
	if len(w.waitingKinds) > 0 {
		s.sortNodes()
	}
}

// reclaim evicts the guests that the directives name.
func (s *steering) reclaim() {
	for _, decision := range s.Result.Nodes {
		if decision.Directive.Evict == "" {
			continue
		}
		for _, id := range decision.Directive.Evict.List() {
			index, _ := strconv.Atoi(id) // start wrote it
			s.w.evict(index)
		}
	}
}

func (s *steering) plan() {
	s.Result, s.w.changed = plan.Plan(s.Snapshot, &s.Policy, s.Result.State, s.Now), false
}

// sortNodes tells the negotiator which guests each node with free cores takes.
func (s *steering) sortNodes() {
	w := s.w
	clear(w.reserved)
	clear(w.shared)
	clear(w.filler)
	for node := range s.Result.Nodes {
		switch d := s.directive(node); {
		case w.byFree[0].has(node):
		case d.Mode == pool.Shared:
			w.shared.add(node)
		case d.GuestWalltime > 0 || d.PreemptibleUntil > 0:
			w.filler.add(node)
			fallthrough
		default:
			w.reserved.add(node)
		}
	}
}

func (s *steering) agree(group string, agreement tuning.Agreement) {
	terms := s.Terms[group]
	terms.Ratio, terms.ClassRatios = agreement.Ratio, agreement.ClassRatios()
	s.Terms[group], s.agreements[group] = terms, agreement
}

// review lets the tuner judge, and plans again if it has moved a ratio.
func (s *steering) review() {
	tuned := false
	for _, change := range s.tuner.Review(&s.Cycle, s.agreements) {
		s.agree(change.Group, change.Agreement)
		if tuned = tuned || change.Outcome == tuning.Tuned; change.Outcome == tuning.Proposed {
			s.asked[change.Group] = s.Now
		}
	}
	if tuned {
		s.plan()
	}
}

// answer lets the owners approve the proposals that they have had for long enough, unless those have lapsed.
func (s *steering) answer() {
	for group, asked := range s.asked {
		agreement, _ := s.agreements[group].Lapse(s.Now)
		if open := agreement.Open; open == nil {
			delete(s.asked, group)
		} else if s.Now.Sub(asked) >= cmp.Or(s.w.AnswerAfter, Never) {
			agreement, _ = agreement.Approve(open.To, time.Time{}, s.Now) // it is open, and its ratio is the tuner's
		}
		s.agree(group, agreement)
	}
}

// recordLoans books the last plan's usage as having held from a time until now.
func (s *steering) recordLoans(from time.Time) {
	for from.Before(s.Now) {
		if len(s.loans) == 0 || !from.Before(s.loans[len(s.loans)-1].end) {
			zone, groups := s.Config.Location(), len(s.w.groups)
			s.loans = append(s.loans, dayOfLoans{when.Midnight(from, 0, zone), when.Midnight(from, 1, zone), make([]int64, groups), make([]int64, groups)})
		}
		day := &s.loans[len(s.loans)-1]
		until := when.Earlier(day.end, s.Now)
		for i, group := range s.w.groups {
			usage, seconds := s.Result.Usage[group], until.Unix()-from.Unix()
			day.lent[i] += int64(usage.Lent) * seconds
			day.borrowed[i] += int64(usage.Borrowed) * seconds
		}
		from = until
	}
}

func (s *steering) weigh() {
	loans := func(from, _ time.Time, visit func(time.Time, string, int64, int64)) error {
		for _, day := range s.loans {
			for i := 0; i < len(s.w.groups) && day.end.After(from); i++ {
				visit(day.start, s.w.groups[i], day.lent[i], day.borrowed[i])
			}
		}
		return nil
	}
	s.standing, _ = merit.Measure(s.Config, s.Snapshot.Owned(), nil, loans, s.Now) // only the reading of loans can fail
	s.Weights, s.weighed = s.standing.Weights, s.w.now
}
