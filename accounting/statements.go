package accounting

import (
	"time"

	"groupshare/accounting/statement"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

// statementsSince is the time after which the next statements are due.
var statementsSince = store.Table[time.Time]("ledger-statements").At("since")

// sendStatements queues the statements that are due, even if the server was down at the time, and never twice.
func (s *Service) sendStatements() error {
	config := s.config()
	now, err := s.agreedNow()
	if err != nil {
		return err
	}
	since, err := store.Read(s.store, statementsSince.Get)
	switch off := config.Accounting.Statements == ""; {
	case err != nil || off && since.IsZero():
		return err
	case off:
		return s.queueStatements(nil, time.Time{})
	case since.IsZero():
		return s.queueStatements(nil, now)
	}
	due := config.Next(config.Accounting.Statements, since)
	if due.After(now) {
		return nil
	}
	month := when.StartOfMonth(due, -1, config.Location())
	notices, err := s.statements(month)
	if err != nil {
		return err
	}
	// After a long absence, the months follow one by one.
	if month.Equal(when.StartOfMonth(now, -1, config.Location())) {
		due = now
	}
	return s.queueStatements(notices, due)
}

// statements returns those of a month that are worth sending.
func (s *Service) statements(month time.Time) (notices []notice.Notice, err error) {
	for _, group := range s.config().GroupNames() {
		facts, err := s.Statement(api.StatementQuery{Group: group, Month: month.Format(when.MonthLayout)})
		if err != nil {
			return nil, err
		}
		if !statement.WorthSending(&facts) {
			continue
		}
		n, err := statement.Compose(&facts)
		if err != nil {
			return nil, err
		}
		notices = append(notices, n)
	}
	return notices, nil
}

// Statement gathers a group's books of a month.
func (s *Service) Statement(q api.StatementQuery) (facts api.Statement, err error) {
	config := s.config()
	month, err := s.month(q.Month, config.Location())
	if err != nil {
		return facts, err
	}
	if month.Group, err = config.FindGroup(q.Group); err != nil {
		return facts, api.Invalidf("cannot make a statement: %v", err)
	}
	facts.Site, facts.Group = config.Site.Name, month.Group
	if facts.Whole, err = s.Report(api.ReportQuery{LedgerQuery: month, By: "group"}); err != nil {
		return facts, err
	}
	if facts.Users, err = s.Report(api.ReportQuery{LedgerQuery: month, By: "user"}); err != nil {
		return facts, err
	}
	if facts.Loans, err = s.Loans(month); err != nil {
		return facts, err
	}
	if facts.Pledges, err = s.Pledges(api.LedgerQuery{Until: month.Until, Group: month.Group}); err != nil {
		return facts, err
	}
	if facts.Gaps, err = s.gaps(api.GapQuery{From: month.From, Until: month.Until}); err != nil {
		return facts, err
	}
	facts.Awards, err = s.Awards(month.Group)
	return facts, err
}

func (s *Service) queueStatements(notices []notice.Notice, since time.Time) error {
	return s.store.Update(func(tx *store.Tx) error {
		if err := notice.Queue(tx, s.config(), s.now(), notices...); err != nil {
			return err
		}
		return statementsSince.Put(tx, since.UTC())
	})
}
