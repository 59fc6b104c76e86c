package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"groupshare/accounting"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/store"
	"groupshare/recovery/cordon"
)

var (
	collectors = store.Table[api.Collector]("ledger-collectors")
	// ledgerGaps is keyed by a gap's start, host and reason, so that one that is sent twice is there once.
	ledgerGaps = store.Table[api.Gap]("ledger-gaps")
	// lastGap spares each cycle from reading them all.
	lastGap = store.Table[api.Gap]("ledger-last-gap")
)

const (
	lastGapKey  = "gap"
	longestPath = 4096
	mostSkew    = 12 * time.Hour
)

// deliver answers only once the runs are on disk.
func (p *ledgerPart) deliver(_ context.Context, _ api.Caller, in api.Delivery) (ack api.DeliveryAck, err error) {
	if host := in.Collector.Host; host == "" || len(host) > history.MaxName || len(in.Collector.File) > longestPath {
		return ack, api.Invalidf("collector.host must have 1 to %d bytes, and collector.file at most %d", history.MaxName, longestPath)
	}
	// The books would refuse runs from the future for good. Refusing the delivery leaves them in the spool.
	var skewed error
	if ahead := in.Collector.Clock.Sub(p.now()); ahead > mostSkew {
		skewed = api.Conflictf("its clock is %s ahead of the server's, so its runs wait until one of the two is set right", when.Roughly(ahead))
		in = api.Delivery{Collector: api.Collector{Host: in.Collector.Host, File: in.Collector.File, Clock: in.Collector.Clock, Problem: skewed.Error()}}
	}
	receipt, fresh, err := p.books.Record(api.List(in.Runs, accounting.RunOf))
	if err != nil {
		return ack, err
	}
	p.showToHealth(fresh)
	refusals := map[string]int{
		"runs were refused: they have no job id, an impossible size, or an end in the future": receipt.Invalid,
		"runs came after their days had been sealed":                                          receipt.Sealed + receipt.Trimmed,
	}
	for reason, count := range refusals {
		if count > 0 {
			ends := func(a, b api.Run) int { return a.End.Compare(b.End) }
			in.Gaps = append(in.Gaps, api.Gap{From: slices.MinFunc(in.Runs, ends).End, Until: slices.MaxFunc(in.Runs, ends).End, Reason: reason, Records: count})
		}
	}
	err = p.store.Update(func(tx *store.Tx) (err error) {
		in.Collector.Heard = p.now().UTC()
		ack.Had, err = noteDelivery(tx, in)
		return err
	})
	return ack, cmp.Or(err, skewed)
}

// noteDelivery stores a delivery's gaps and how far it reaches, and returns how far the ledger had reached.
func noteDelivery(tx *store.Tx, in api.Delivery) (had time.Time, err error) {
	// One machine may run several schedds. The bare host is the key of a history that is off.
	key := in.Collector.Host + in.Collector.File
	if key != in.Collector.Host {
		if err := collectors.Delete(tx, in.Collector.Host); err != nil {
			return had, err
		}
	}
	known, _, err := collectors.Get(tx, key)
	if err != nil {
		return had, err
	}
	had = known.Through
	ever, _, err := reaches.Get(tx, key)
	if err != nil {
		return had, err
	}
	if err := putGaps(tx, in, cmp.Or(had, ever.Since)); err != nil {
		return had, err
	}
	if err := reaches.Put(tx, key, ever.with(in, had)); err != nil {
		return had, err
	}
	// After a restore the mark stays back until the agent has seen it, since an answer can be lost.
	if in.Collector.Through.Before(had) || had.Before(in.After) {
		in.Collector.Through = had
	}
	return had, collectors.Put(tx, key, in.Collector)
}

// agreedNow is the server's time, unless no access point's clock has come near it. What cannot be undone goes by
// this, so that a clock that jumps ahead neither seals days nor sends statements.
func (p *ledgerPart) agreedNow() (time.Time, error) {
	all, err := p.listCollectors(context.Background(), api.Caller{}, api.None{})
	var latest time.Time
	for _, collector := range all {
		if collector.Clock.After(latest) {
			latest = collector.Clock
		}
	}
	if now := p.now(); latest.IsZero() || now.Sub(latest) < mostSkew {
		return now, err
	}
	return latest, err
}

// putGaps stores a delivery's gaps. One with no start is from an agent that has no memory: it begins where the
// host's earlier deliveries end, if there were any.
func putGaps(tx *store.Tx, in api.Delivery, delivered time.Time) error {
	for _, gap := range in.Gaps {
		if gap.Host = in.Collector.Host; gap.From.IsZero() {
			if delivered.IsZero() || !delivered.Before(gap.Until) {
				continue
			}
			gap.From = delivered
		}
		key := fmt.Sprintf("%s %s %.200s", gap.From.UTC().Format(time.RFC3339), gap.Host, gap.Reason)
		if err := errors.Join(ledgerGaps.Put(tx, key, gap), lastGap.Put(tx, lastGapKey, gap)); err != nil {
			return err
		}
	}
	return nil
}

// showToHealth passes on the runs that ended by themselves, which are the evidence of black holes.
func (p *ledgerPart) showToHealth(runs []*history.Run) {
	var evidence []cordon.Run
	for _, run := range runs {
		if run.Outcome == history.Completed && !run.NeverRan || run.Broke() {
			evidence = append(evidence, cordon.Run{Node: run.Node, User: run.User, Start: run.Start, End: run.End, Failed: run.Broke()})
		}
	}
	if len(evidence) == 0 {
		return
	}
	slices.SortStableFunc(evidence, func(a, b cordon.Run) int { return a.End.Compare(b.End) })
	if err := p.health.keeper.Observe(evidence, p.now()); err != nil {
		p.log.Error("cannot look for black holes", "error", err)
	}
}

func (p *ledgerPart) gaps(q api.GapQuery) (gaps []api.Gap, err error) {
	add := func(gap api.Gap) {
		if !gap.Until.Before(q.From) && (q.Until.IsZero() || gap.From.Before(q.Until)) {
			gaps = append(gaps, gap)
		}
	}
	missing, err := p.books.MissingRuns()
	if err != nil {
		return nil, err
	}
	for _, run := range missing {
		add(api.Gap{Host: run.Schedd, Job: run.Job, From: run.From, Until: run.Until, Reason: "a run of job " + run.Job + " has no record, and no snapshot saw it"})
	}
	err = p.store.View(func(tx *store.Tx) error {
		open, err := notResent(tx)
		if err != nil {
			return err
		}
		for _, gap := range open {
			add(gap)
		}
		return ledgerGaps.Each(tx, "", func(_ string, gap api.Gap) error {
			add(gap)
			return nil
		})
	})
	slices.SortStableFunc(gaps, func(a, b api.Gap) int { return a.From.Compare(b.From) })
	return gaps, err
}

func (p *ledgerPart) listCollectors(context.Context, api.Caller, api.None) (all []api.Collector, err error) {
	err = p.store.View(func(tx *store.Tx) error {
		return collectors.Each(tx, "", func(_ string, collector api.Collector) error {
			all = append(all, collector)
			return nil
		})
	})
	return all, err
}

// warnOfCollection tells of the last day's troubles. Older ones are in `groupshare report gaps`.
func (*ledgerPart) warnOfCollection(tx *store.Tx, c *cycle) error {
	recent := func(t time.Time) bool { return c.Now.Sub(t) < 24*time.Hour }
	gaps, err := notResent(tx)
	if err != nil {
		return err
	}
	last, _, err := lastGap.Get(tx, lastGapKey)
	for _, gap := range append(gaps, last) {
		if recent(gap.Until) {
			c.warnAtf("accounting", "the ledger may lack runs of %s: %s; see `groupshare report gaps`", gap.Host, gap.Reason)
		}
	}
	return errors.Join(err, collectors.Each(tx, "", func(_ string, collector api.Collector) error {
		if collector.Problem != "" && recent(collector.Heard) {
			c.warnf("runs are not being collected on %s: %s", collector.Host, collector.Problem)
		}
		return nil
	}))
}
