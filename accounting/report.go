package accounting

import (
	"cmp"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
)

// noName stands in reports for the group, tier or node of runs that have none.
const noName = "(none)"

// reader answers one query from one view of the book.
type reader struct {
	*ledger.Book
	tx     *store.Tx
	config *conf.Config
	period ledger.Period
	group  string
	groups map[ledger.Name]string
}

func (l *Ledger) read(tx *store.Tx, q api.LedgerQuery, daily bool, answer func(*reader) error) error {
	config, now := l.config(), l.now()
	zone := config.Location()
	if q.Until.IsZero() {
		q.Until = when.Midnight(now, 1, zone)
	}
	if q.From.IsZero() {
		year, month, _ := q.Until.Add(-time.Second).In(zone).Date()
		q.From = when.StartOfDay(year, month, 1, zone)
	}
	if q.From.Unix() >= q.Until.Unix() {
		return api.Invalidf("cannot report: the period begins at %s, which is not before its end at %s",
			q.From.In(zone).Format(time.DateTime), q.Until.In(zone).Format(time.DateTime))
	}
	return ledger.Read(tx, zone, func(book *ledger.Book) error {
		period := book.Fit(ledger.Period{From: q.From.Unix(), Until: q.Until.Unix(), Daily: daily})
		r := &reader{book, tx, config, period, groupOf(config, q.Group), map[ledger.Name]string{}}
		if r.group != "" && r.group != noName && config.Groups[r.group] == nil && !book.Knows(r.group) {
			return api.Invalidf("cannot report: there is no group %q in the config or in the ledger", q.Group)
		}
		return answer(r)
	})
}

func (l *Ledger) view(q api.LedgerQuery, daily bool, answer func(*reader) error) error {
	return l.store.View(func(tx *store.Tx) error { return l.read(tx, q, daily, answer) })
}

// groupName returns a group's present name, which is how a renamed group keeps its history.
func (r *reader) groupName(name ledger.Name) string {
	group, known := r.groups[name]
	if !known {
		group = cmp.Or(groupOf(r.config, r.Text(name)), noName)
		r.groups[name] = group
	}
	return group
}

func (r *reader) concerns(group ledger.Name) bool {
	return r.group == "" || r.groupName(group) == r.group
}

func (r *reader) keep(row ledger.Row) bool { return r.concerns(row.Group) }

func (r *reader) bounds() (from, until time.Time) {
	return r.time(r.period.From), r.time(r.period.Until)
}

func (r *reader) time(seconds int64) time.Time { return time.Unix(seconds, 0).In(r.config.Location()) }

// viewsBy lists what each kind of report is made of. The first view counts the runs.
var viewsBy = map[string][]ledger.View{
	"group": {ledger.ByGroup, ledger.ByOwner},
	"day":   {ledger.ByGroup, ledger.ByOwner},
	"tier":  {ledger.ByTier, ledger.ByTierOnOwner},
	"user":  {ledger.ByUser},
	"node":  {ledger.ByNode},
}

// Report adds up a period. A run counts for its part within it.
func (l *Ledger) Report(q api.ReportQuery) (report api.Report, err error) {
	by := cmp.Or(q.By, "group")
	if q.Unit != "" && q.Unit != "cpu" && q.Unit != "gpu" {
		return report, api.Invalidf("cannot report in the unit %q: choose cpu or gpu", q.Unit)
	}
	if viewsBy[by] == nil {
		return report, api.Invalidf("cannot report by %q: choose group, user, tier, node or day", by)
	}
	err = l.view(q.LedgerQuery, by == "day", func(r *reader) error {
		report, err = l.report(r, by, q.Unit)
		return err
	})
	return report, err
}

func (l *Ledger) report(r *reader, by, only string) (api.Report, error) {
	sheet := sheet{reader: r, by: by, unit: only, tallies: map[string]*tally{}, prices: pricesOf(r.config)}
	for name, group := range r.config.Groups {
		if by == "group" && (r.group == name || r.group == "" && !group.Retired) {
			sheet.at(name)
		}
	}
	for i, view := range viewsBy[by] {
		for row, totals := range r.Sum(view, r.period, sheet.keep) {
			sheet.enter(view, i == 0, row, totals)
		}
		if i == 0 {
			for row, totals := range r.SumOf(l.running.accruing(r.Book), view, r.period, sheet.keep) {
				sheet.at(sheet.label(row)).accruing[unit(row.GPU)] += totals.Billed
			}
		}
	}
	if (by == "group" || by == "day") && only != "gpu" { // capacity is counted in cores
		if err := sheet.addCapacity(l.now()); err != nil {
			return api.Report{}, err
		}
	}
	return sheet.report(), nil
}
