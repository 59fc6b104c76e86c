package accounting

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/when"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

const pruneEvery = time.Hour

// Service keeps the ledger of a running server: it takes in the agents' runs, answers reports and sends the statements.
type Service struct {
	*Ledger
	Log hclog.Logger
	// Ended is told of the runs that an agent has delivered for the first time.
	Ended func([]*history.Run)
	// Awards describes a group's awards, for its statement.
	Awards func(group string) ([]string, error)

	// fault is why Maintain last failed, or nil.
	fault atomic.Pointer[error]
	// apelFaults tells of the months that could not be queued for APEL.
	apelFaults atomic.Pointer[[]api.Warning]
	// The rest belongs to the caller of Maintain. apelDue holds for as long as apelConfig is in force.
	observed, pruned, apelDue time.Time
	apelConfig                *conf.Config
}

// Routes adds the routes of the ledger.
func (s *Service) Routes(mux *api.Mux) {
	api.Handle(mux, api.GetReport, func(_ context.Context, _ api.Caller, in api.ReportQuery) (api.Report, error) { return s.Report(in) })
	api.Handle(mux, api.ListLoans, func(_ context.Context, _ api.Caller, in api.LedgerQuery) ([]api.Loan, error) { return s.Loans(in) })
	api.Handle(mux, api.ListEntries, func(_ context.Context, _ api.Caller, in api.EntryQuery) (page api.EntryPage, err error) {
		page.Runs, page.Next, err = s.Runs(in.LedgerQuery, in.After, api.RunsPerPage)
		return page, err
	})
	api.Handle(mux, api.ListGaps, func(_ context.Context, _ api.Caller, in api.GapQuery) ([]api.Gap, error) { return s.gaps(in) })
	api.Handle(mux, api.ListCollectors, s.listCollectors)
	api.Handle(mux, api.ImportRuns, s.importRuns)
	api.Handle(mux, api.PruneLedger, func(ctx context.Context, caller api.Caller, _ api.None) (api.Pruned, error) {
		return s.prune(ctx, caller.Name, 0)
	})
	api.Handle(mux, api.ListScores, func(context.Context, api.Caller, api.None) ([]api.NodeScore, error) { return s.Scores(), nil })
	api.Handle(mux, api.Rescore, func(ctx context.Context, caller api.Caller, in api.RescoreRequest) (api.Rescored, error) {
		return s.Rescore(ctx, caller.Name, in)
	})
	api.Handle(mux, api.ListPledges, func(_ context.Context, _ api.Caller, in api.LedgerQuery) ([]api.PledgeRow, error) {
		return s.Pledges(in)
	})
	api.Handle(mux, api.GetStatement, func(_ context.Context, _ api.Caller, in api.StatementQuery) (api.Statement, error) {
		return s.Statement(in)
	})
	api.Handle(mux, api.GetAPEL, func(_ context.Context, _ api.Caller, in api.APELQuery) (api.APELMessage, error) { return s.APEL(in) })
}

func (s *Service) importRuns(_ context.Context, caller api.Caller, in api.Import) (api.ImportReceipt, error) {
	receipt, err := s.Import(api.List(in.Runs, runOf))
	entered := receipt.Added + receipt.Replaced + receipt.Trimmed
	if err != nil || entered == 0 {
		return receipt, err
	}
	return receipt, s.store.Audit(store.Event{Time: s.now(), Who: caller.Name, Action: "ledger-import", Detail: "entered " + prose.Count(entered, "run")})
}

func (s *Service) prune(ctx context.Context, who string, quiet time.Duration) (api.Pruned, error) {
	now, err := s.agreedNow()
	if err != nil {
		return api.Pruned{}, err
	}
	pruned, err := s.Prune(ctx, now, quiet)
	if err != nil || pruned == (api.Pruned{}) {
		return pruned, err
	}
	detail := fmt.Sprintf("sealed %s and deleted %s", prose.Count(pruned.Days, "day"), prose.Count(pruned.Runs, "run"))
	return pruned, s.store.Audit(store.Event{Time: s.now(), Who: who, Action: "ledger-prune", Detail: detail})
}

// Maintain takes in the nodes as they were seen at a time, unless that is zero, and sends and prunes what is due.
// It may take long, so call it apart from the cycle. A failure shows among the Warnings.
func (s *Service) Maintain(ctx context.Context, nodes []pool.Node, seen time.Time) {
	if err := s.maintain(ctx, nodes, seen); err == nil || ctx.Err() != nil {
		s.fault.Store(nil)
	} else if s.fault.Swap(&err) == nil {
		s.Log.Error("cannot keep the ledger", "error", err)
	}
}

func (s *Service) maintain(ctx context.Context, nodes []pool.Node, seen time.Time) error {
	if !seen.IsZero() && !seen.Equal(s.observed) {
		if err := s.Observe(nodes, seen); err != nil {
			return err
		}
		s.observed = seen
	}
	if err := s.sendStatements(); err != nil {
		return err
	}
	if err := s.queueForAPEL(); err != nil {
		return err
	}
	if now := s.now(); now.Sub(s.pruned).Abs() >= pruneEvery {
		// Imported runs are kept for as long as fresh ones, since a sealed day can take no more of its history.
		if _, err := s.prune(ctx, store.Controller, s.config().Accounting.KeepRuns.Duration); err != nil {
			return err
		}
		s.pruned = now
	}
	return nil
}

// Warnings tells of the last day's troubles. Older ones are in `groupshare report gaps`.
func (s *Service) Warnings(now time.Time) []api.Warning {
	warnings, err := store.Read(s.store, func(tx *store.Tx) ([]api.Warning, error) { return warnOfCollection(tx, now.Add(-when.Day)) })
	if err != nil {
		warnings = []api.Warning{api.Warnf("", "the ledger: %v", err)}
	}
	if faults := s.apelFaults.Load(); faults != nil {
		warnings = append(warnings, *faults...)
	}
	if fault := s.fault.Load(); fault != nil {
		warnings = slices.Insert(warnings, 0, api.Warnf("", "the ledger: %v", *fault))
	}
	return warnings
}
