package accounting

import (
	"encoding/hex"

	"groupshare/accounting/ledger"
	"groupshare/internal/api"
)

// Runs returns about limit of the runs that touch a period, in the order in which their jobs were queued.
// With a group, they are its jobs and its guests. If there may be more, next is the after of the next call.
func (l *Ledger) Runs(q api.LedgerQuery, after string, limit int) (entries []api.Entry, next string, err error) {
	key, err := hex.DecodeString(after)
	if err != nil {
		return nil, "", api.Invalidf("cannot report after %q: give the next of the page before", after)
	}
	entries = []api.Entry{}
	err = l.view(q, false, func(r *reader) error {
		for run := range r.Entries(r.period.From, r.period.Until, key) {
			for e := range run.ByNode() {
				if r.concerns(e.Group) || e.Owner != 0 && r.concerns(e.Owner) {
					entries = append(entries, r.entry(e))
				}
			}
			if len(entries) >= limit {
				next = hex.EncodeToString(run.Key())
				break
			}
		}
		return nil
	})
	return entries, next, err
}

func (r *reader) entry(e *ledger.Entry) api.Entry {
	group := func(name ledger.Name) string {
		if name == 0 {
			return ""
		}
		return r.groupName(name)
	}
	var bill, lost [2]int64
	totals, u := e.Totals(), unit(e.Size.GPUs > 0)
	bill[u], lost[u] = totals.Billed, totals.Unbilled
	return api.Entry{
		Job: jobID(r.Book, e).String(), User: r.Text(e.User), Group: group(e.Group), Tier: r.Text(e.Tier),
		Node: r.Text(e.Node), Owner: group(e.Owner), Class: r.Text(e.Class),
		Submit: r.time(e.Submit), Start: r.time(e.Start), End: r.time(e.End), Resources: e.Size, LimitSeconds: e.Limit, Again: e.Again,
		Outcome: r.Text(e.Outcome), Code: e.Code, Estimated: e.Source.Estimated(),
		CPUHours: hours(bill[cpu]), GPUHours: hours(bill[gpu]), LostCPUHours: hours(lost[cpu]), LostGPUHours: hours(lost[gpu]), Used: used(&totals),
	}
}
