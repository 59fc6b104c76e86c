package replay

import (
	"time"

	"groupshare/controller/merit"
	"groupshare/controller/plan"
	"groupshare/controller/tuning"
	"groupshare/internal/pool"
)

// weighEvery is how often the borrowing weights are worked out, in seconds.
const weighEvery = 3600

// steering does in the replay what the server does live. It sees the snapshot and the bills of finished
// runs, and nothing else of the world.
type steering struct {
	w       *world
	planner plan.Planner
	policy  plan.Policy
	plan    plan.Result
	tuner   *tuning.Tuner
	owners  []owner
	// observed and weighed are when the tuner and the weights were last brought up to date.
	observed, weighed int64
}

// owner is one group's side of the agreement.
type owner struct {
	tuning.Agreement
	// asked is when the open proposal was made.
	asked time.Time
	// merit is the faded balance of lending, and balance the plain one at the last weighing.
	merit, balance float64
}

func newSteering(w *world) *steering {
	config := *w.config
	config.Site.MinimumShare = 0
	s := &steering{w: w, tuner: tuning.NewTuner(&config)}
	s.policy = plan.Policy{Config: &config, Terms: map[string]plan.Terms{}}
	caution := config.Recall.Caution
	if w.Caution != nil {
		caution = *w.Caution
	}
	for _, name := range w.groups {
		agreement := tuning.Agreement{Ratio: config.Groups[name].Ratio}
		if w.AnswerAfter == 0 {
			agreement.Standing = &tuning.Band{Min: 0, Max: 100}
		}
		s.owners = append(s.owners, owner{Agreement: agreement})
		s.policy.Terms[name] = plan.Terms{Ratio: agreement.Ratio, Filler: w.Policy == Filler, Caution: caution}
	}
	s.weigh()
	return s
}

func (s *steering) directive(node int) *pool.Directive { return &s.plan.Nodes[node].Directive }

// due is when the controller next has something to do, if no job comes or goes.
func (s *steering) due() int64 {
	if s.w.changed {
		return s.w.now
	}
	due := s.weighed + weighEvery
	if !s.plan.Next.IsZero() {
		due = min(due, s.plan.Next.Unix()-s.w.origin)
	}
	return due
}

// steer runs one cycle of the controller, unless its outcome is known.
func (s *steering) steer() {
	w := s.w
	if w.now < s.due() {
		return
	}
	now := w.clock()
	fresh := s.tuner.Observe(time.Unix(w.origin+s.observed, 0), now, s.plan.Usage)
	s.observed = w.now
	for group := range s.owners {
		s.tune(group, fresh, now)
	}
	if w.now >= s.weighed+weighEvery {
		s.weigh()
	}

	w.snapshot.Waiting = w.snapshot.Waiting[:0]
	for _, k := range w.waitingKinds {
		waiting := w.queues[k].heap
		since := time.Unix(w.jobs[waiting[0]].submit, 0)
		w.snapshot.Waiting = append(w.snapshot.Waiting, pool.Waiting{Job: w.kinds[k].Job, Count: len(waiting), Since: since})
	}
	s.plan, w.changed = s.planner.Plan(&w.snapshot, &s.policy, s.plan.State, now), false
	if len(w.waitingKinds) > 0 {
		s.sortNodes()
	}
}

// sortNodes tells the negotiator which guests each node with free cores takes.
func (s *steering) sortNodes() {
	w := s.w
	clear(w.reserved)
	clear(w.shared)
	clear(w.filler)
	for node := range s.plan.Nodes {
		switch d := s.directive(node); {
		case w.byFree[0].has(node):
		case d.Mode == pool.Shared:
			w.shared.add(node)
		case d.GuestWalltime > 0:
			w.filler.add(node)
			fallthrough
		default:
			w.reserved.add(node)
		}
	}
}

// tune lets the controller review a group's ratio, and its owner answer.
func (s *steering) tune(group int, fresh bool, now time.Time) {
	o, name := &s.owners[group], s.w.groups[group]
	if !fresh && o.Open == nil {
		return
	}
	o.Agreement, _ = o.Lapse(now)
	if o.Open != nil && now.Sub(o.asked) >= s.w.AnswerAfter {
		if approved, err := o.Approve(o.Open.To, time.Time{}, now); err == nil {
			o.Agreement = approved
		}
	}
	if fresh {
		var outcome tuning.Outcome
		if o.Agreement, outcome, _ = s.tuner.Review(name, o.Agreement, now); outcome == tuning.Proposed {
			o.asked = now
		}
	}
	terms := s.policy.Terms[name]
	terms.Ratio = o.Ratio
	s.policy.Terms[name] = terms
}

// weigh turns what each group has lent and borrowed into its weight.
func (s *steering) weigh() {
	w, settings := s.w, s.policy.Config.Borrowing
	age := time.Duration(w.now-s.weighed) * time.Second
	s.weighed = w.now
	merits := make(map[string]merit.Merit, len(w.groups))
	for group, name := range w.groups {
		o, balance := &s.owners[group], w.tallies[group].lent-w.tallies[group].borrowed
		o.merit, o.balance = merit.Fade(settings, o.merit, age)+balance-o.balance, balance
		merits[name] = merit.Merit{NetLentHours: o.merit}
	}
	if w.NoWeights || !settings.Enabled {
		return
	}
	s.policy.Weights = make(map[string]float64, len(merits))
	for name, weight := range merit.Weights(settings, merits) {
		s.policy.Weights[name] = weight.Total
	}
}
