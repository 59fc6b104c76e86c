package accounting

import (
	"time"

	"groupshare/accounting/statement"
	"groupshare/internal/api"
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
	month := statement.MonthBefore(due)
	notices, err := s.statements(month)
	if err != nil {
		return err
	}
	// After a long absence, the months follow one by one.
	if month.From.Equal(statement.MonthBefore(now.In(config.Location())).From) {
		due = now
	}
	return s.queueStatements(notices, due)
}

// statements returns those of a month that are worth sending.
func (s *Service) statements(month api.LedgerQuery) (notices []notice.Notice, err error) {
	var facts statement.Facts
	if facts.Gaps, err = s.gaps(api.GapQuery{From: month.From, Until: month.Until}); err != nil {
		return nil, err
	}
	for _, month.Group = range s.config().GroupNames() {
		if facts.Whole, err = s.Report(api.ReportQuery{LedgerQuery: month, By: "group"}); err != nil {
			return nil, err
		}
		if facts.Users, err = s.Report(api.ReportQuery{LedgerQuery: month, By: "user"}); err != nil {
			return nil, err
		}
		if facts.Loans, err = s.Loans(month); err != nil {
			return nil, err
		}
		if facts.Awards, err = s.Awards(month.Group); err != nil {
			return nil, err
		}
		n, err := statement.Compose(month, &facts)
		if err != nil {
			return nil, err
		}
		if facts.WorthSending() {
			notices = append(notices, n)
		}
	}
	return notices, nil
}

func (s *Service) queueStatements(notices []notice.Notice, since time.Time) error {
	return s.store.Update(func(tx *store.Tx) error {
		if err := notice.Queue(tx, s.config(), s.now(), notices...); err != nil {
			return err
		}
		return statementsSince.Put(tx, since.UTC())
	})
}
