package server

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"groupshare/accounting/statement"
	"groupshare/internal/api"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

// statementsSince is the time after which the next statements are due.
var statementsSince = store.Table[time.Time]("ledger-statements")

const statementsKey = "since"

// sendStatements queues the statements that are due, even if the server was down at the time, and never twice.
func (p *ledgerPart) sendStatements() error {
	config := p.config()
	now, err := p.agreedNow()
	if err != nil {
		return err
	}
	now = now.In(config.Location())
	var since time.Time
	err = p.store.View(func(tx *store.Tx) (err error) {
		since, _, err = statementsSince.Get(tx, statementsKey)
		return err
	})
	// The config's check has parsed it before, unless it is empty.
	schedule, off := cron.ParseStandard(config.Accounting.Statements)
	switch {
	case err != nil || off != nil && since.IsZero():
		return err
	case off != nil:
		return p.queueStatements(nil, time.Time{})
	case since.IsZero():
		return p.queueStatements(nil, now)
	}
	due := schedule.Next(since.In(now.Location()))
	if due.After(now) {
		return nil
	}
	month := statement.MonthBefore(due)
	notices, err := p.statements(month)
	if err != nil {
		return err
	}
	// After a long absence, the months follow one by one.
	if month.From.Equal(statement.MonthBefore(now).From) {
		due = now
	}
	return p.queueStatements(notices, due)
}

func (p *ledgerPart) statements(month api.LedgerQuery) (notices []notice.Notice, err error) {
	gaps, err := p.gaps(api.GapQuery{From: month.From, Until: month.Until})
	if err != nil {
		return nil, err
	}
	for _, month.Group = range p.config().GroupNames() {
		n, worthSending, err := statement.Compose(p.books, month, gaps)
		if err != nil {
			return nil, err
		}
		awards, err := p.merit.awardLines(month.Group)
		if err != nil {
			return nil, err
		}
		if len(awards) > 0 {
			n.Body += "\nAs of today:\n" + strings.Join(awards, "\n") + "\n"
		}
		if worthSending || len(awards) > 0 {
			notices = append(notices, n)
		}
	}
	return notices, nil
}

func (p *ledgerPart) queueStatements(notices []notice.Notice, since time.Time) error {
	return p.store.Update(func(tx *store.Tx) error {
		for _, n := range notices {
			if err := notice.Queue(tx, p.config(), p.now(), n); err != nil {
				return err
			}
		}
		return statementsSince.Put(tx, statementsKey, since.UTC())
	})
}
