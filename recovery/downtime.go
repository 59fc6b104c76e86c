package recovery

import (
	"cmp"
	"slices"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
	"groupshare/recovery/cordon"
)

// outages holds those that have ended, in the order of their ends.
var outages = store.Table[cordon.Outage]("outages")

// Downtime sums the parts of outages that lie in a period, the greatest loss first.
func (s *Service) Downtime(query api.DowntimeQuery, now time.Time) ([]api.Downtime, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.completeDowntimeQuery(&query, now); err != nil {
		return nil, err
	}
	ended, err := store.Read(s.Store, outages.Values)
	if err != nil {
		return nil, err
	}
	sums := map[api.Downtime]*api.Downtime{}
	for _, o := range append(ended, s.book.Outages()...) {
		o.Group = s.last.Config.Canonical(o.Group)
		start := when.Later(o.Start, query.From)
		end := when.Earlier(cmp.Or(o.End, now), query.Until)
		if hours := end.Sub(start).Hours(); hours > 0 && cmp.Or(query.Group, o.Group) == o.Group {
			row := rowOf(o, query.By)
			if sums[row] == nil {
				sums[row] = new(row)
			}
			sums[row].Outages++
			sums[row].NodeHours += hours
			sums[row].CoreHours += hours * float64(o.Cores)
		}
	}
	rows := make([]api.Downtime, 0, len(sums))
	for _, sum := range sums {
		rows = append(rows, *sum)
	}
	slices.SortFunc(rows, func(a, b api.Downtime) int {
		return cmp.Or(cmp.Compare(b.CoreHours, a.CoreHours), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Cause, b.Cause))
	})
	return rows, nil
}

func (s *Service) completeDowntimeQuery(query *api.DowntimeQuery, now time.Time) (err error) {
	query.Until = cmp.Or(query.Until, now)
	query.From = cmp.Or(query.From, query.Until.Add(-30*when.Day))
	if !query.From.Before(query.Until) {
		return api.Invalidf("the period must begin before it ends")
	}
	all := []string{"node", "group", "cause"}
	if len(query.By) == 0 {
		query.By = all
	}
	for _, by := range query.By {
		if !slices.Contains(all, by) {
			return api.Invalidf("downtime is by node, group or cause, not by %.40q", by)
		}
	}
	query.Group, err = s.group(query.Group)
	return err
}

// rowOf returns the empty row that an outage adds to.
func rowOf(o cordon.Outage, by []string) (row api.Downtime) {
	if slices.Contains(by, "node") {
		row.Node = o.Node
	}
	if slices.Contains(by, "group") {
		row.Group = o.Group
	}
	if slices.Contains(by, "cause") {
		row.Cause = o.Cause
	}
	return row
}
