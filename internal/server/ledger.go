package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"groupshare/accounting"
	"groupshare/accounting/backup"
	"groupshare/internal/api"
	"groupshare/internal/format/prose"
	"groupshare/internal/store"
)

// ledgerPart keeps the books.
type ledgerPart struct {
	*Server
	books *accounting.Ledger
	// unobserved is the last fresh cycle, until the books have taken in its snapshot.
	unobserved atomic.Pointer[cycle]
	cycled     signal
	// fault is why the background work last failed, or nil.
	fault atomic.Pointer[error]
}

func newLedgerPart(s *Server) (*ledgerPart, error) {
	books, err := accounting.Open(s.store, s.config, s.now)
	return &ledgerPart{Server: s, books: books, cycled: newSignal()}, err
}

func (p *ledgerPart) routes(mux *api.Mux) {
	api.Handle(mux, api.GetReport, func(_ context.Context, _ api.Caller, in api.ReportQuery) (api.Report, error) {
		report, err := p.books.ReportIn(in.Unit, in.LedgerQuery, cmp.Or(in.By, "group"))
		return report, refuseBadQuery(err)
	})
	api.Handle(mux, api.ListLoans, func(_ context.Context, _ api.Caller, in api.LedgerQuery) ([]api.Loan, error) {
		loans, err := p.books.Loans(in)
		return loans, refuseBadQuery(err)
	})
	api.Handle(mux, api.ListEntries, func(_ context.Context, _ api.Caller, in api.EntryQuery) (page api.EntryPage, err error) {
		page.Runs, page.Next, err = p.books.Runs(in.LedgerQuery, in.After, api.RunsPerPage)
		return page, refuseBadQuery(err)
	})
	api.Handle(mux, api.ListGaps, func(_ context.Context, _ api.Caller, in api.GapQuery) ([]api.Gap, error) { return p.gaps(in) })
	api.Handle(mux, api.ListCollectors, p.listCollectors)
	api.Handle(mux, api.DeliverRuns, p.deliver)
	api.Handle(mux, api.ImportRuns, p.importRuns)
	api.Handle(mux, api.PruneLedger, func(ctx context.Context, caller api.Caller, _ api.None) (api.Pruned, error) {
		return p.prune(ctx, caller.Name, 0)
	})
	api.Handle(mux, api.VerifyLedger, func(context.Context, api.Caller, api.None) (api.Verification, error) { return backup.Verify(p.store) })
	api.Handle(mux, api.GetBackup, func(context.Context, api.Caller, api.None) (api.Stream, error) {
		return api.Stream{ReadCloser: backup.Stream(p.store)}, nil
	})
}

func refuseBadQuery(err error) error {
	if errors.Is(err, accounting.ErrBadQuery) {
		return api.Invalidf("%v", err)
	}
	return err
}

func (p *ledgerPart) importRuns(_ context.Context, caller api.Caller, in api.Import) (api.ImportReceipt, error) {
	receipt, err := p.books.Import(api.List(in.Runs, accounting.RunOf))
	if entered := receipt.Added + receipt.Replaced + receipt.Trimmed; entered > 0 {
		err = p.auditLedger(caller.Name, "ledger-import", "entered "+prose.Count(entered, "run"))
	}
	return receipt, err
}

func (p *ledgerPart) prune(ctx context.Context, who string, quiet time.Duration) (api.Pruned, error) {
	now, err := p.agreedNow()
	if err != nil {
		return api.Pruned{}, err
	}
	pruned, err := p.books.Prune(ctx, now, quiet)
	if err == nil && pruned != (api.Pruned{}) {
		err = p.auditLedger(who, "ledger-prune", fmt.Sprintf("sealed %s and deleted %s", prose.Count(pruned.Days, "day"), prose.Count(pruned.Runs, "run")))
	}
	return pruned, err
}

func (p *ledgerPart) auditLedger(who, action, detail string) error {
	return p.store.Update(func(tx *store.Tx) error {
		return tx.Audit(store.Event{Time: p.now(), Who: who, Action: action, Detail: detail})
	})
}

// prepare hands the snapshot to the background, so that the books never hold up a decision.
func (p *ledgerPart) prepare(tx *store.Tx, c *cycle) error {
	if c.Fresh && !slices.ContainsFunc(c.Sources, func(s api.Source) bool { return s.Kind == "collector" && s.Stale }) {
		p.unobserved.Store(c)
	}
	p.cycled.raise()
	if fault := p.fault.Load(); fault != nil {
		c.warnf("the ledger: %v", *fault)
	}
	if err := p.warnOfCollection(tx, c); err != nil {
		c.warnf("the ledger: %v", err)
	}
	return nil
}

// pruneQuietDays keeps imported runs for as long as fresh ones, since a sealed day can take no more of its history.
func (p *ledgerPart) pruneQuietDays(ctx context.Context) error {
	_, err := p.prune(ctx, store.Controller, p.config().Accounting.KeepRuns.Duration)
	return err
}

const pruneEvery = time.Hour

func (p *ledgerPart) run(ctx context.Context) {
	var pruned time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.cycled:
		}
		var err error
		if c := p.unobserved.Swap(nil); c != nil {
			err = p.books.Observe(c.Snapshot.Nodes, c.Now)
		}
		err = cmp.Or(err, p.sendStatements())
		if now := p.now(); err == nil && now.Sub(pruned).Abs() >= pruneEvery {
			if err = p.pruneQuietDays(ctx); err == nil {
				pruned = now
			}
		}
		if err == nil || ctx.Err() != nil {
			p.fault.Store(nil)
		} else if p.fault.Swap(&err) == nil {
			p.log.Error("cannot keep the ledger", "error", err)
		}
	}
}
