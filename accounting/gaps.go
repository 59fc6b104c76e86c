package accounting

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// gap is what is stored of a span in which records were lost or bad.
type gap struct {
	Host    string    `json:"host"`
	From    time.Time `json:"from"`
	Until   time.Time `json:"until"`
	Reason  string    `json:"reason"`
	Job     string    `json:"job,omitempty"`
	Records int       `json:"records"`
}

var (
	// storedGaps is keyed by a gap's start, host and reason, so that one that is sent twice is there once.
	storedGaps = store.Table[gap]("ledger-gaps")
	// lastGap spares each cycle from reading them all.
	lastGap = store.Table[gap]("ledger-last-gap").At("gap")
)

// putGaps stores a delivery's gaps. One with no start is from an agent that has no memory: it begins where the
// host's earlier deliveries end, if there were any.
func putGaps(tx *store.Tx, in api.Delivery, delivered time.Time) error {
	for _, g := range in.Gaps {
		if g.Host = in.Collector.Host; g.From.IsZero() {
			if delivered.IsZero() || !delivered.Before(g.Until) {
				continue
			}
			g.From = delivered
		}
		if err := storedGaps.Put(tx, fmt.Sprintf("%s %s %.200s", g.From.UTC().Format(time.RFC3339), g.Host, g.Reason), gap(g)); err != nil {
			return err
		}
		if err := lastGap.Put(tx, gap(g)); err != nil {
			return err
		}
	}
	return nil
}

// gaps returns those that touch a period, earliest first.
func (l *Ledger) gaps(q api.GapQuery) ([]api.Gap, error) {
	var gaps []api.Gap
	err := l.store.View(func(tx *store.Tx) error {
		for _, read := range []func(*store.Tx) ([]gap, error){missingRuns, notResent, storedGaps.Values} {
			found, err := read(tx)
			if err != nil {
				return err
			}
			for _, g := range found {
				if !g.Until.Before(q.From) && (q.Until.IsZero() || g.From.Before(q.Until)) {
					gaps = append(gaps, api.Gap(g))
				}
			}
		}
		return nil
	})
	slices.SortStableFunc(gaps, func(a, b api.Gap) int { return a.From.Compare(b.From) })
	return gaps, err
}

// missingRuns returns the runs that only their jobs' next records tell of, each until that next start. They are not billed.
func missingRuns(tx *store.Tx) (gaps []gap, err error) {
	err = ledger.Read(tx, time.UTC, func(book *ledger.Book) error {
		for d := range book.Missing() {
			id := jobID(book, &ledger.Entry{Job: d.Job})
			gaps = append(gaps, gap{
				Host: id.Schedd, Job: id.String(), From: time.Unix(d.Start, 0).UTC(), Until: time.Unix(d.Next, 0).UTC(),
				Reason: "a run of job " + id.String() + " has no record, and no snapshot saw it",
			})
		}
		return nil
	})
	return gaps, err
}

// notResent returns the spans that a restore took back, and that the agents have not yet answered for.
func notResent(tx *store.Tx) (gaps []gap, err error) {
	err = deliveries.Each(tx, "", func(key string, ever delivered) error {
		known, _, err := collectors.Get(tx, key)
		if known.Through.Before(ever.Through) {
			gaps = append(gaps, gap{
				Host: ever.Host, From: cmp.Or(known.Through, ever.Since), Until: ever.Through,
				Reason: "the store was restored, and the agent has not yet sent these runs again",
			})
		}
		return err
	})
	return gaps, err
}

// warnOfCollection tells of the gaps and the agents' problems since a time.
func warnOfCollection(tx *store.Tx, since time.Time) (warnings []api.Warning, err error) {
	gaps, err := notResent(tx)
	if err != nil {
		return nil, err
	}
	last, err := lastGap.Get(tx)
	if err != nil {
		return nil, err
	}
	for _, g := range append(gaps, last) {
		if g.Until.After(since) {
			warnings = append(warnings, api.Warnf("accounting", "the ledger may lack runs of %s: %s; see `groupshare report gaps`", g.Host, g.Reason))
		}
	}
	all, err := collectors.Values(tx)
	for _, c := range all {
		if c.Problem != "" && c.Heard.After(since) {
			warnings = append(warnings, api.Warnf("", "runs are not being collected on %s: %s", c.Host, c.Problem))
		}
	}
	return warnings, err
}
