package lending

import (
	"context"
	"time"

	"groupshare/conf"
	"groupshare/controller"
	"groupshare/controller/plan"
	"groupshare/controller/tuning"
	"groupshare/internal/api"
	"groupshare/internal/pool"
	"groupshare/internal/stats"
	"groupshare/internal/store"
)

// Cycles is what the service needs of the server's cycles.
type Cycles interface {
	Await(context.Context) error
	Last() *controller.Cycle
	Decide(context.Context, func(*store.Tx) error) error
	Wake()
}

// Service takes the owners' decisions, and shows the tuner each cycle.
type Service struct {
	Store  *store.Store
	Config func() *conf.Config
	Now    func() time.Time
	Cycles Cycles

	// The rest belongs to the cycle.
	tuner    *tuning.Tuner
	tunedFor *conf.Config
	// unreviewed says that the tuner has observed something that it has not judged.
	unreviewed bool
}

// Routes adds the routes of terms, proposals and planned returns.
func (s *Service) Routes(mux *api.Mux) {
	s.termsRoutes(mux)
	api.Handle(mux, api.PreviewTerms, s.preview)

	api.Handle(mux, api.ListProposals, reading(s, Book.Proposals))
	api.Handle(mux, api.GetProposal, reading(s, Book.Proposal))
	api.Handle(mux, api.ApproveProposal, deciding(s, Book.Approve))
	api.Handle(mux, api.RejectProposal, deciding(s, Book.Reject))
	api.Handle(mux, api.OpenLink, reading(s, Book.OpenLink))
	api.Handle(mux, api.ApproveByLink, deciding(s, Book.ApproveByLink))
	api.Handle(mux, api.RejectByLink, deciding(s, Book.RejectByLink))

	api.Handle(mux, api.ListReturns, reading(s, Book.Returns))
	api.Handle(mux, api.PlanReturn, deciding(s, Book.PlanReturn))
	api.Handle(mux, api.CancelReturn, deciding(s, Book.CancelReturn))
}

func reading[In, Out any](s *Service, read func(Book, api.Caller, In) (Out, error)) api.Handler[In, Out] {
	return func(_ context.Context, caller api.Caller, in In) (Out, error) {
		return store.Read(s.Store, func(tx *store.Tx) (Out, error) { return read(s.book(tx, s.Cycles.Last()), caller, in) })
	}
}

func deciding[In, Out any](s *Service, decide func(Book, api.Caller, In) (Out, error)) api.Handler[In, Out] {
	return func(ctx context.Context, caller api.Caller, in In) (out Out, err error) {
		// A decision stands even if no cycle can run; it is then checked without the pool.
		_ = s.Cycles.Await(ctx)
		err = s.Cycles.Decide(ctx, func(tx *store.Tx) error {
			out, err = decide(s.book(tx, s.Cycles.Last()), caller, in)
			return err
		})
		return out, err
	}
}

func (s *Service) book(tx *store.Tx, c *controller.Cycle) Book {
	return Book{Tx: tx, Config: s.Config(), Now: s.Now().UTC(), Cycle: c}
}

// Terms brings the terms up to now, and returns them as Plan takes them, with the time at which an approval next
// ends. That is zero for never.
func (s *Service) Terms(tx *store.Tx) (map[string]plan.Terms, time.Time, error) {
	b := s.book(tx, nil)
	if err := b.settle(); err != nil {
		return nil, time.Time{}, err
	}
	terms, err := b.planTerms()
	if err != nil {
		return nil, time.Time{}, err
	}
	deadline, err := b.nextDeadline()
	return terms, deadline, err
}

// Observe shows the tuner the usage that held from one time until another.
func (s *Service) Observe(from, until time.Time, usage map[string]pool.Usage, byClass pool.ClassUsage) {
	if s.tuner != nil && s.tuner.Observe(from, until, usage, byClass) {
		s.unreviewed = true
	}
}

// Review makes or proposes the changes of ratio that the demand calls for, and tells of returns that have become late.
func (s *Service) Review(tx *store.Tx, c *controller.Cycle) error {
	// After a start or a reload, the tuner's window is filled from the statistics.
	if s.tunedFor != c.Config {
		s.tuner = tuning.NewTuner(c.Config)
		s.tuner.Heed(c.Terms)
		if err := stats.ReplayByClass(tx, c.Now.Add(-c.Config.Tuning.Window.Duration), c.Now, s.Observe); err != nil {
			return err
		}
		s.Observe(c.Now, c.Now, c.Result.Usage, c.Result.ClassUsage)
		s.tunedFor, s.unreviewed = c.Config, true
	}
	// Owners are asked nothing on the strength of old data, or of a plan that no node follows.
	if c.Observe || c.Snapshot.Stale {
		return nil
	}
	b := s.book(tx, c)
	if s.unreviewed {
		tuned, err := b.review(s.tuner)
		if err != nil {
			return err
		}
		tx.OnCommit(func() { s.unreviewed = false })
		if tuned {
			tx.OnCommit(s.Cycles.Wake)
		}
	}
	if err := b.tellOfSplitNodes(); err != nil {
		return err
	}
	return b.watchReturns()
}
