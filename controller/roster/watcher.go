package roster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// Pool is what the watcher needs from HTCondor.
type Pool interface {
	Collector(context.Context) (htcondor.CollectorInfo, error)
	Nodes(context.Context) ([]pool.Node, error)
	Negotiator(context.Context) (htcondor.NegotiatorInfo, error)
	Waiting(context.Context, htcondor.Schedd) ([]pool.Waiting, error)
}

// scheddsAtOnce bounds the queries that run side by side.
const scheddsAtOnce = 8

// Reading is what the sources said, or last said. It is read-only.
type Reading struct {
	// Sources begins with the collector.
	Sources          []api.Source
	NegotiatorGroups []string
	Took             time.Duration
	// Listed is the schedds that the collector showed, if it answered.
	Listed []htcondor.Schedd

	// nodes is what the collector lists. It counts only if answered.
	nodes    []pool.Node
	answered bool
	// collectorStarted is zero if the collector is too fresh to say.
	collectorStarted time.Time
	waiting          []pool.Waiting
	// negotiated is from the reading before, so that nodes shows the jobs which that cycle started.
	negotiated time.Time
	// stale says that nodes or waiting is old.
	stale   bool
	schedds []string
}

// Collector says how the collector stands.
func (r *Reading) Collector() api.Source { return r.Sources[0] }

// Watcher reads the pool, and keeps the last data of a source that fails.
type Watcher struct {
	reader Pool
	log    hclog.Logger
	now    func() time.Time
	latest atomic.Pointer[Reading]

	collector, negotiator api.Source
	negotiatorGroups      []string
	negotiated            time.Time
	queues                map[string]*queue
}

// queue is a schedd with its last answer.
type queue struct {
	schedd htcondor.Schedd
	source api.Source
	// listed is when the collector last listed it, and answered when it last answered or was first known.
	listed, answered time.Time
	waiting          []pool.Waiting
}

// NewWatcher returns a watcher that knows the schedds of the last run.
func NewWatcher(db *store.Store, reader Pool, log hclog.Logger, now func() time.Time) (*Watcher, error) {
	facts, err := store.Read(db, storedFacts.Get)
	w := &Watcher{
		reader: reader, log: log, now: now, negotiatorGroups: facts.NegotiatorGroups, queues: map[string]*queue{},
		collector: api.Source{Kind: "collector", Name: "collector"}, negotiator: api.Source{Kind: "negotiator", Name: "negotiator"},
	}
	for _, name := range facts.Schedds {
		w.queue(name)
	}
	return w, err
}

// Latest returns the last reading, or nil before the first.
func (w *Watcher) Latest() *Reading { return w.latest.Load() }

// Read makes a new reading, unless ctx ends first. Only one may run at a time.
func (w *Watcher) Read(ctx context.Context, settings *conf.Server) {
	began := w.now()
	r := &Reading{negotiated: w.negotiated}
	w.ask(ctx, settings, &w.collector, func(ctx context.Context) error { return w.readCollector(ctx, settings, r) })

	var queries errgroup.Group
	queries.SetLimit(scheddsAtOnce)
	queries.Go(func() error {
		w.ask(ctx, settings, &w.negotiator, w.readNegotiator)
		return nil
	})
	for _, q := range w.queues {
		queries.Go(func() error {
			w.ask(ctx, settings, &q.source, func(ctx context.Context) error {
				waiting, err := w.reader.Waiting(ctx, q.schedd)
				if err == nil {
					q.waiting, q.answered = waiting, w.now()
				}
				return err
			})
			return nil
		})
	}
	if queries.Wait() != nil || ctx.Err() != nil {
		return
	}
	r.Sources, r.stale, r.NegotiatorGroups = []api.Source{w.collector, w.negotiator}, w.collector.Stale, w.negotiatorGroups
	for _, name := range slices.Sorted(maps.Keys(w.queues)) {
		q := w.queues[name]
		r.Sources, r.schedds = append(r.Sources, q.source), append(r.schedds, name)
		// A schedd that never answers, such as one that flocks in through a firewall, must not hold the plan for ever.
		if !q.source.Stale || w.now().Sub(q.answered) <= settings.ForgetScheddAfter.Duration {
			r.waiting, r.stale = append(r.waiting, q.waiting...), r.stale || q.source.Stale
		}
	}
	r.Took = w.now().Sub(began)
	w.latest.Store(r)
}

func (w *Watcher) readCollector(ctx context.Context, settings *conf.Server, r *Reading) error {
	info, err := w.reader.Collector(ctx)
	if err != nil {
		return err
	}
	if r.nodes, err = w.reader.Nodes(ctx); err != nil {
		return err
	}
	r.answered, r.collectorStarted, r.Listed = true, info.Started, info.Schedds
	now := w.now()
	for _, schedd := range info.Schedds {
		q := w.queue(schedd.Name)
		q.schedd, q.listed = schedd, now
	}
	forgetAfter := settings.ForgetScheddAfter.Duration
	maps.DeleteFunc(w.queues, func(name string, q *queue) bool {
		return slices.Contains(settings.IgnoreSchedds, name) || now.Sub(q.listed) > forgetAfter && hasRun(info.Started, now, forgetAfter)
	})
	if len(r.nodes) == 0 {
		return errors.New("it lists no nodes")
	}
	return nil
}

func (w *Watcher) queue(name string) *queue {
	if w.queues[name] == nil {
		w.queues[name] = &queue{
			schedd: htcondor.Schedd{Name: name}, source: api.Source{Kind: "schedd", Name: name}, listed: w.now(), answered: w.now(),
		}
	}
	return w.queues[name]
}

// poolFacts is what a restart must not forget: after a reboot of the central manager, the collector
// may list the nodes minutes before the schedds and the negotiator.
type poolFacts struct {
	Schedds          []string `json:"schedds"`
	NegotiatorGroups []string `json:"negotiator_groups"`
}

var storedFacts = store.Table[poolFacts]("pool").At("facts")

func (w *Watcher) readNegotiator(ctx context.Context) error {
	info, err := w.reader.Negotiator(ctx)
	if err == nil {
		w.negotiatorGroups, w.negotiated = info.Groups, info.Cycle
	}
	return err
}

// hasRun reports whether a collector has been up for long enough that an absence from it means something.
func hasRun(started, now time.Time, span time.Duration) bool {
	return !started.IsZero() && now.Sub(started) > span
}

func (w *Watcher) ask(ctx context.Context, settings *conf.Server, source *api.Source, query func(context.Context) error) {
	timeout := settings.QueryTimeout
	limited, cancel := context.WithTimeoutCause(ctx, timeout.Duration, errors.New("no answer in "+timeout.String()))
	defer cancel()
	if err := query(limited); ctx.Err() == nil {
		NoteAnswer(w.log, source, w.now(), err)
	}
}

// NoteAnswer updates a source, and logs only when it fails or recovers.
func NoteAnswer(log hclog.Logger, source *api.Source, now time.Time, err error) {
	switch {
	case err != nil && !source.Stale:
		log.Warn("a source failed; its last data stands", "kind", source.Kind, "name", source.Name, "error", err)
	case err == nil && source.Stale:
		log.Info("a source answers again", "kind", source.Kind, "name", source.Name)
	}
	if source.Stale = err != nil; source.Stale {
		source.Error = err.Error()
		return
	}
	source.Error, source.LastGood = "", now.UTC()
}
