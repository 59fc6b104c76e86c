package accounting

import (
	"cmp"
	"context"
	"slices"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/store"
)

// collector is what is stored of an access point's last delivery.
type collector struct {
	Host         string    `json:"host"`
	File         string    `json:"file"`
	Problem      string    `json:"problem"`
	KeepsSeconds int64     `json:"keeps_seconds"`
	Through      time.Time `json:"through,omitzero"`
	Heard        time.Time `json:"heard,omitzero"`
	Clock        time.Time `json:"clock,omitzero"`
}

// delivered is the span of an access point's history that it has ever delivered.
type delivered struct {
	Host    string    `json:"host"`
	Since   time.Time `json:"since"`
	Through time.Time `json:"through"`
}

var (
	collectors = store.Table[collector]("ledger-collectors")
	// deliveries has the keys of collectors. It is no table of the ledger, so a restore carries it over, and it then
	// tells what the backup lacks before any agent has been heard.
	deliveries = store.Table[delivered]("deliveries")
)

const (
	longestPath = 4096
	mostSkew    = 12 * time.Hour
)

// Deliver takes in an access point's runs, whoever sends them. It answers only once they are on disk.
func (s *Service) Deliver(_ context.Context, _ api.Caller, in api.Delivery) (ack api.DeliveryAck, err error) {
	if host := in.Collector.Host; host == "" || len(host) > history.MaxName || len(in.Collector.File) > longestPath {
		return ack, api.Invalidf("collector.host must have 1 to %d bytes, and collector.file at most %d", history.MaxName, longestPath)
	}
	// The books would refuse runs from the future for good. Refusing the delivery leaves them in the spool.
	var skewed error
	if ahead := in.Collector.Clock.Sub(s.now()); ahead > mostSkew {
		skewed = api.Conflictf("its clock is %s ahead of the server's, so its runs wait until one of the two is set right", when.Roughly(ahead))
		in = api.Delivery{Collector: api.Collector{Host: in.Collector.Host, File: in.Collector.File, Clock: in.Collector.Clock, Problem: skewed.Error()}}
	}
	receipt, fresh, err := s.Record(api.List(in.Runs, runOf))
	if err != nil {
		return ack, err
	}
	s.Ended(fresh)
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
	in.Collector.Heard = s.now().UTC()
	if ack.Had, err = store.Change(s.store, func(tx *store.Tx) (time.Time, error) { return noteDelivery(tx, in) }); err != nil {
		return ack, err
	}
	return ack, skewed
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
	ever, _, err := deliveries.Get(tx, key)
	if err != nil {
		return had, err
	}
	if err := putGaps(tx, in, cmp.Or(had, ever.Since)); err != nil {
		return had, err
	}
	if err := deliveries.Put(tx, key, ever.with(in, had)); err != nil {
		return had, err
	}
	// After a restore the mark stays back until the agent has seen it, since an answer can be lost.
	if in.Collector.Through.Before(had) || had.Before(in.After) {
		in.Collector.Through = had
	}
	return had, collectors.Put(tx, key, collector(in.Collector))
}

// with returns the span after a delivery, when the ledger had reached a time.
func (d delivered) with(in api.Delivery, had time.Time) delivered {
	d.Host = in.Collector.Host
	d.Through = when.Later(d.Through, when.Later(had, in.Collector.Through))
	for _, gap := range in.Gaps {
		if gap.From.IsZero() && had.IsZero() { // it ends at the agent's first record
			d.Since = cmp.Or(d.Since, gap.Until)
		}
	}
	d.Since = cmp.Or(d.Since, d.Through)
	return d
}

func (s *Service) listCollectors(context.Context, api.Caller, api.None) ([]api.Collector, error) {
	all, err := store.Read(s.store, collectors.Values)
	return api.List(all, func(c collector) api.Collector { return api.Collector(c) }), err
}

// agreedNow is the server's time, unless no access point's clock has come near it. What cannot be undone goes by
// this, so that a clock that jumps ahead neither seals days nor sends statements.
func (s *Service) agreedNow() (time.Time, error) {
	all, err := store.Read(s.store, collectors.Values)
	var latest time.Time
	for _, c := range all {
		latest = when.Later(latest, c.Clock)
	}
	if now := s.now(); latest.IsZero() || now.Sub(latest) < mostSkew {
		return now, err
	}
	return latest, err
}
