package server

import (
	"context"

	"groupshare/controller/lending"
	"groupshare/controller/tuning"
	"groupshare/internal/api"
	"groupshare/internal/stats"
	"groupshare/internal/store"
)

// lendingPart keeps the groups' terms, and the statistics and the outbox that they rest on.
type lendingPart struct {
	*Server

	// The rest belongs to the goroutine that runs the cycles.
	previous *cycle
	tuner    *tuning.Tuner
	// unreviewed says that the tuner has observed something that it has not judged.
	unreviewed bool
}

func newLendingPart(s *Server) (*lendingPart, error) { return &lendingPart{Server: s}, nil }

func (p *lendingPart) routes(m *api.Mux) {
	api.Handle(m, api.ListTerms, readingBook(p, lending.Book.AllTerms))
	api.Handle(m, api.GetTerms, readingBook(p, lending.Book.Terms))
	api.Handle(m, api.SetRatio, changingBook(p, lending.Book.SetRatio))
	api.Handle(m, api.SetStanding, changingBook(p, lending.Book.SetStanding))
	api.Handle(m, api.RevokeStanding, changingBook(p, lending.Book.RevokeStanding))
	api.Handle(m, api.SetFiller, changingBook(p, lending.Book.SetFiller))
	api.Handle(m, api.SetCaution, changingBook(p, lending.Book.SetCaution))

	api.Handle(m, api.ListProposals, readingBook(p, lending.Book.Proposals))
	api.Handle(m, api.GetProposal, readingBook(p, lending.Book.Proposal))
	api.Handle(m, api.ApproveProposal, changingBook(p, lending.Book.Approve))
	api.Handle(m, api.RejectProposal, changingBook(p, lending.Book.Reject))
	api.Handle(m, api.OpenLink, readingBook(p, lending.Book.OpenLink))
	api.Handle(m, api.ApproveByLink, changingBook(p, lending.Book.ApproveByLink))
	api.Handle(m, api.RejectByLink, changingBook(p, lending.Book.RejectByLink))

	api.Handle(m, api.ListReturns, readingBook(p, lending.Book.Returns))
	api.Handle(m, api.PlanReturn, changingBook(p, lending.Book.PlanReturn))
	api.Handle(m, api.CancelReturn, changingBook(p, lending.Book.CancelReturn))

	api.Handle(m, api.GetHistory, p.history)
	api.Handle(m, api.ListNotices, p.listNotices)
	api.Handle(m, api.TestNotices, p.testNotices)
	api.Handle(m, api.DropNotice, p.dropNotice)
}

func readingBook[In, Out any](p *lendingPart, read func(lending.Book, api.Caller, In) (Out, error)) func(context.Context, api.Caller, In) (Out, error) {
	return func(_ context.Context, caller api.Caller, in In) (out Out, err error) {
		last, _ := p.lastCycle()
		err = p.store.View(func(tx *store.Tx) error {
			out, err = read(p.book(tx, last), caller, in)
			return err
		})
		return out, err
	}
}

func changingBook[In, Out any](p *lendingPart, change func(lending.Book, api.Caller, In) (Out, error)) func(context.Context, api.Caller, In) (Out, error) {
	return func(ctx context.Context, caller api.Caller, in In) (out Out, err error) {
		// A decision stands even if no cycle can run; it is then checked without the pool.
		last, _ := p.latest(ctx)
		// A reload must not rename the group between our reading of the config and our writing.
		p.adopting.Lock()
		err = p.store.Update(func(tx *store.Tx) error {
			out, err = change(p.book(tx, last), caller, in)
			return err
		})
		p.adopting.Unlock()
		if err == nil {
			p.replan(ctx)
		}
		return out, err
	}
}

// book opens the terms as of now, beside the pool as some cycle saw it. That may be nil.
func (p *lendingPart) book(tx *store.Tx, c *cycle) lending.Book {
	b := lending.Book{Tx: tx, Config: p.config(), Now: p.now().UTC()}
	if c != nil {
		b.Pool = lending.Pool{Snapshot: c.Snapshot, Policy: c.Policy, Result: c.Result}
	}
	return b
}

func (p *lendingPart) prepare(tx *store.Tx, c *cycle) (err error) {
	// This finds the groups that were merged into another, which renameGroup is not told of.
	for name, group := range c.Config.Groups {
		for _, former := range group.FormerNames {
			if err := p.renameGroup(tx, former, name); err != nil {
				return err
			}
		}
	}
	book := p.book(tx, nil)
	if err := book.Settle(); err != nil {
		return err
	}
	c.Policy.Terms, err = book.PlanTerms()
	return err
}

func (p *lendingPart) record(tx *store.Tx, c *cycle) (err error) {
	book := p.book(tx, c)
	// The old ratio returns on time, however slow the schedule.
	if c.Result.Next, err = book.NextDeadline(c.Result.Next); err != nil {
		return err
	}
	if err := p.recordUsage(tx, c); err != nil {
		return err
	}
	if err := p.warnOfOutbox(tx, c); err != nil {
		return err
	}
	// Owners are asked nothing on the strength of old data, or of a plan that no node follows.
	if c.Observe || c.Snapshot.Stale {
		return nil
	}
	if p.unreviewed {
		tuned, err := book.Review(p.tuner)
		if err != nil {
			return err
		}
		tx.OnCommit(func() { p.unreviewed = false })
		if tuned {
			tx.OnCommit(p.wake)
		}
	}
	return book.WatchReturns()
}

func (p *lendingPart) renameGroup(tx *store.Tx, from, to string) error {
	if err := stats.Rename(tx, from, to); err != nil {
		return err
	}
	return p.book(tx, nil).Rename(from, to)
}
