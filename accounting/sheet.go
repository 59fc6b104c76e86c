package accounting

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/internal/stats"
)

// sheet gathers the book's totals into the rows of a report.
type sheet struct {
	*reader
	by, unit string
	anyGPU   bool
	prices   []price
	tallies  map[string]*tally
}

// price is the cost and the power of one billed hour.
type price struct {
	class       string
	gpu         bool
	cost, watts float64
}

func pricesOf(config *conf.Config) (prices []price) {
	for _, class := range config.Classes {
		if class.CostPerHour == 0 && class.Watts == 0 {
			continue
		}
		// A class of GPU nodes is priced by the GPU, and a job that takes none pays for its part of one.
		part := 1.0
		if class.MinGPUs > 0 {
			part /= float64(class.CPUsPerGPU)
		}
		prices = append(prices, price{class.Name, true, class.CostPerHour, class.Watts},
			price{class.Name, false, class.CostPerHour * part, class.Watts * part})
	}
	return prices
}

func (s *sheet) keep(row ledger.Row) bool {
	if !s.reader.keep(row) {
		return false
	}
	s.anyGPU = s.anyGPU || row.GPU
	return s.unit == "" || row.GPU == (s.unit == "gpu")
}

func (s *sheet) at(label string) *tally {
	t := s.tallies[label]
	if t == nil {
		t = &tally{traded: make([][2]int64, len(s.prices))}
		s.tallies[label] = t
	}
	return t
}

func (s *sheet) label(row ledger.DatedRow) string {
	switch s.by {
	case "group":
		return s.groupName(row.Group)
	case "day":
		return row.Date.String()
	}
	return cmp.Or(s.Text(row.Name), noName)
}

// enter adds one of the book's rows. Of the views that make a report, only the first counts runs and use.
func (s *sheet) enter(view ledger.View, first bool, row ledger.DatedRow, totals *ledger.Totals) {
	if !first && row.Use != ledger.Guest {
		return
	}
	t, u := s.at(s.label(row)), unit(row.GPU)
	if first {
		t.jobs.Add(totals)
		t.used[u] += totals.Billed
		t.estimated[u] += totals.Estimated
		t.lost[u] += totals.Unbilled
		if row.Use == ledger.Own {
			t.own[u] += totals.Billed
		}
	}
	if row.Use != ledger.Guest {
		return
	}
	side, account := 0, &t.lent
	if view.OfJobs() {
		side, account = 1, &t.borrowed
	} else {
		t.reclaimed[u] += totals.Unbilled
	}
	t.held[side] = t.held[side].Plus(totals.Kept())
	account[u] += totals.Billed
	for i, p := range s.prices {
		if p.gpu == row.GPU && p.class == s.Text(row.Class) {
			t.traded[i][side] += totals.Billed
		}
	}
}

// addCapacity adds what the groups owned, offered and kept busy.
func (s *sheet) addCapacity(now time.Time) error {
	zone := s.config.Location()
	add := func(at time.Time, group string, figures *pool.Totals, times int64) {
		if group == pool.Whole || s.group != "" && group != s.group || figures.Owned == 0 {
			return
		}
		if s.by == "day" {
			group = at.In(zone).Format(time.DateOnly)
		}
		t := s.at(group)
		t.capacity = cmp.Or(t.capacity, new(pool.Totals))
		t.capacity.Add(figures, times)
	}
	whole := func(p stats.Period) error {
		for group, totals := range p.Groups {
			add(p.Start, group, totals, 1)
		}
		return nil
	}
	from, until := s.bounds()
	midnight := func(t time.Time) bool { return t.Equal(when.Midnight(t, 0, zone)) }
	switch {
	case !midnight(from) || !midnight(until) && until.Before(now):
		return stats.Replay(s.tx, from, now, func(start, end time.Time, usage map[string]pool.Usage) {
			if seconds := min(end.Unix(), until.Unix()) - max(start.Unix(), from.Unix()); seconds > 0 {
				for group, figures := range pool.FiguresOf(usage) {
					add(start, group, figures, seconds)
				}
			}
		})
	case s.by == "day":
		return stats.Days(s.tx, from, until, whole)
	}
	sum, err := stats.Sum(s.tx, from, until)
	if err != nil {
		return err
	}
	return whole(sum)
}

func (s *sheet) report() api.Report {
	report := api.Report{By: s.by, Priced: len(s.prices) > 0, AnyGPU: s.anyGPU, Rows: make([]api.ReportRow, 0, len(s.tallies))}
	report.From, report.Until = s.bounds()
	total := tally{traded: make([][2]int64, len(s.prices)), capacity: new(pool.Totals)}
	for _, label := range slices.Sorted(maps.Keys(s.tallies)) {
		t := s.tallies[label]
		total.add(t)
		row := t.row(s.prices)
		*map[string]*string{"group": &row.Group, "user": &row.User, "tier": &row.Tier, "node": &row.Node, "day": &row.Day}[s.by] = label
		report.Rows = append(report.Rows, row)
	}
	report.Total = total.row(s.prices)
	return report
}

func (t *tally) add(other *tally) {
	accounts := func(t *tally) [8]*[2]int64 {
		return [...]*[2]int64{&t.used, &t.own, &t.lent, &t.borrowed, &t.estimated, &t.accruing, &t.lost, &t.reclaimed}
	}
	for i, theirs := range accounts(other) {
		addPair(accounts(t)[i], theirs)
	}
	for i := range other.traded {
		addPair(&t.traded[i], &other.traded[i])
	}
	t.jobs.Add(&other.jobs)
	t.held = [2]ledger.Held{t.held[0].Plus(other.held[0]), t.held[1].Plus(other.held[1])}
	if other.capacity != nil {
		t.capacity.Add(other.capacity, 1)
	}
}

func addPair(sum, more *[2]int64) { sum[0], sum[1] = sum[0]+more[0], sum[1]+more[1] }
