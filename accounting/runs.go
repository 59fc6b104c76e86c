package accounting

import (
	"encoding/hex"
	"fmt"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/internal/pool"
)

// Entry is one run in the ledger, whole even where it reaches beyond the period asked for.
// A parallel job's run is listed once for each of its nodes.
type Entry struct {
	Job   string `json:"job" doc:"The GlobalJobId"`
	User  string `json:"user"`
	Group string `json:"group"`
	Tier  string `json:"tier"`
	Node  string `json:"node"`
	Owner string `json:"owner" doc:"The group that owned the node when the run began"`
	Class string `json:"class"`

	Submit time.Time `json:"submit"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	pool.Resources
	LimitSeconds int64 `json:"limit_seconds" doc:"Zero for no limit"`
	Again        bool  `json:"again" doc:"The job had run before, or may have"`

	Outcome   string `json:"outcome" doc:"completed, failed, evicted, removed, held, stopped (removed or held), lost or unknown"`
	Code      int    `json:"code" doc:"The exit code, minus the signal, or HTCondor's code for the hold or eviction"`
	Estimated bool   `json:"estimated" doc:"No record closed the run"`

	CPUHours float64 `json:"cpu_hours"`
	GPUHours float64 `json:"gpu_hours"`
}

// Runs returns about limit of the runs that touch a period, in the order in which their jobs were queued.
// With a group, they are its jobs and its guests. If there may be more, next is the after of the next call.
func (l *Ledger) Runs(q Query, after string, limit int) (entries []Entry, next string, err error) {
	key, err := hex.DecodeString(after)
	if err != nil {
		return nil, "", fmt.Errorf("%w after %q: give the next of the page before", ErrBadQuery, after)
	}
	entries = []Entry{}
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

func (r *reader) entry(e *ledger.Entry) Entry {
	group := func(name ledger.Name) string {
		if name == 0 {
			return ""
		}
		return r.groupName(name)
	}
	var bill [2]int64
	bill[unit(e.Size.GPUs > 0)] = int64(e.Units) * (e.End - e.Start)
	return Entry{
		Job: jobID(r.Book, e).String(), User: r.Text(e.User), Group: group(e.Group), Tier: r.Text(e.Tier),
		Node: r.Text(e.Node), Owner: group(e.Owner), Class: r.Text(e.Class),
		Submit: r.time(e.Submit), Start: r.time(e.Start), End: r.time(e.End), Resources: e.Size, LimitSeconds: e.Limit, Again: e.Again,
		Outcome: r.Text(e.Outcome), Code: e.Code, Estimated: e.Source.Estimated(),
		CPUHours: hours(bill[cpu]), GPUHours: hours(bill[gpu]),
	}
}
