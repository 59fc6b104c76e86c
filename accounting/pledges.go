package accounting

import (
	"cmp"
	"slices"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/internal/stats"
)

// pledgeMonths is how many months a report of pledges shows by default.
const pledgeMonths = 12

// pledged is the part of a pledge that lies in one month, with what is added up for it.
type pledged struct {
	conf.Pledge
	from, until time.Time
	delivered   ledger.Held
	// available is in the pledge's unit times seconds, of which watched is the number.
	available float64
	watched   int64
}

// pledgeBook holds each group's parts, in order.
type pledgeBook map[string][]*pledged

// Pledges sets what was pledged against what was available and delivered, by group and month. It widens the period
// to whole months, and ends it at the present.
func (l *Ledger) Pledges(q api.LedgerQuery) ([]api.PledgeRow, error) {
	zone, now := l.config().Location(), l.now()
	last := cmp.Or(q.Until, now).Add(-time.Second)
	q.From = when.StartOfMonth(cmp.Or(q.From, when.StartOfMonth(last, 1-pledgeMonths, zone)), 0, zone)
	q.Until = when.StartOfMonth(last, 1, zone)
	rows := []api.PledgeRow{}
	err := l.view(q, true, func(r *reader) error {
		book := r.pledgeBook(q.From, when.Earlier(q.Until, now))
		if len(book) == 0 {
			return nil
		}
		// The jobs that still run count, or a month that has just ended would lack its last days.
		for _, sums := range []ledger.Sums{r.Sum(ledger.ByGroup, r.period, r.keep), r.SumOf(l.running.accruing(r.Book), ledger.ByGroup, r.period, r.keep)} {
			for row, totals := range sums {
				if p := book.at(r.groupName(row.Group), row.Date.Midnight(zone)); p != nil {
					p.delivered = p.delivered.Plus(totals.Held)
				}
			}
		}
		if err := stats.Days(r.tx, q.From, q.Until, func(day stats.Period) error { return r.addAvailable(book, day) }); err != nil {
			return err
		}
		began, anyRun := r.Began()
		for _, group := range r.config.GroupNames() {
			for _, p := range book[group] {
				// Of a month before the books began, nothing is known.
				rows = append(rows, p.row(group, p.delivered.Cores > 0 || p.watched > 0 || anyRun && began < p.until.Unix()))
			}
		}
		return nil
	})
	return rows, err
}

func (r *reader) pledgeBook(from, until time.Time) pledgeBook {
	book, zone := pledgeBook{}, r.config.Location()
	for name, group := range r.config.Groups {
		if r.group != "" && r.group != name {
			continue
		}
		for _, pledge := range group.Pledges {
			start, end := when.Later(pledge.From.Start(zone), from), when.Earlier(pledge.Until.Start(zone), until)
			for start.Unix() < end.Unix() {
				next := when.Earlier(when.StartOfMonth(start, 1, zone), end)
				book[name], start = append(book[name], &pledged{Pledge: pledge, from: start, until: r.time(next.Unix())}), next
			}
		}
		slices.SortFunc(book[name], func(a, b *pledged) int { return a.from.Compare(b.from) })
	}
	return book
}

// at returns the part that holds a day, or nil.
func (b pledgeBook) at(group string, day time.Time) *pledged {
	for _, p := range b[group] {
		if !day.Before(p.from) && day.Before(p.until) {
			return p
		}
	}
	return nil
}

func (r *reader) addAvailable(book pledgeBook, day stats.Period) error {
	speeds, err := speedsOn(r.tx, r.config, day.Start.In(r.config.Location()).Format(time.DateOnly))
	for group, figures := range day.Groups {
		p, healthy, s := book.at(group, day.Start), float64(figures.Reserved+figures.Shared), speeds[group]
		switch {
		case p == nil:
		case p.HEPscore == 0 || healthy == 0:
			p.available, p.watched = p.available+healthy, p.watched+day.Seconds
		case s.Scored > 0:
			p.available, p.watched = p.available+healthy*float64(s.Scored)/float64(s.Cores)/float64(pool.ScoreUnit), p.watched+day.Seconds
		}
	}
	return err
}

func (p *pledged) row(group string, known bool) api.PledgeRow {
	span := hours(p.until.Unix() - p.from.Unix())
	row := api.PledgeRow{
		Group: group, Month: p.from.Format(when.MonthLayout), From: p.from, Until: p.until,
		Unit: api.InCores, Pledged: p.Cores, DeliveredHours: new(hours(p.delivered.Cores)),
	}
	if p.HEPscore > 0 {
		row.Unit, row.Pledged, row.DeliveredHours = api.InHEPscore, p.HEPscore, scoredHours(p.delivered)
		row.UnscoredCoreHours = hours(p.delivered.Cores - p.delivered.ScoredCores)
	}
	if row.PledgedHours = row.Pledged * span; !known {
		row.DeliveredHours = nil
	}
	if p.watched > 0 {
		row.Available = new(hundredths(p.available / float64(p.watched)))
	}
	if delivered := row.DeliveredHours; delivered != nil {
		row.Delivered, row.DeliveredPercent = new(hundredths(*delivered/span)), new(hundredths(100**delivered/row.PledgedHours))
	}
	return row
}
