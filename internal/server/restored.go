package server

import (
	"cmp"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
)

// reach is the span of an access point's history that it has ever delivered.
type reach struct {
	Host    string    `json:"host"`
	Since   time.Time `json:"since"`
	Through time.Time `json:"through"`
}

// reaches has the keys of collectors. It is no table of the ledger, so a restore carries it over, and it then tells
// what the backup lacks before any agent has been heard.
var reaches = store.Table[reach]("deliveries")

// with returns the reach after a delivery, when the ledger had reached a time.
func (r reach) with(in api.Delivery, had time.Time) reach {
	r.Host = in.Collector.Host
	r.Through = when.Later(r.Through, when.Later(had, in.Collector.Through))
	for _, gap := range in.Gaps {
		if gap.From.IsZero() && had.IsZero() { // it ends at the agent's first record
			r.Since = cmp.Or(r.Since, gap.Until)
		}
	}
	r.Since = cmp.Or(r.Since, r.Through)
	return r
}

// notResent returns the spans that a restore took back, and that the agents have not yet answered for.
func notResent(tx *store.Tx) (gaps []api.Gap, err error) {
	err = reaches.Each(tx, "", func(key string, r reach) error {
		known, _, err := collectors.Get(tx, key)
		if known.Through.Before(r.Through) {
			gaps = append(gaps, api.Gap{
				Host: r.Host, From: cmp.Or(known.Through, r.Since), Until: r.Through,
				Reason: "the store was restored, and the agent has not yet sent these runs again",
			})
		}
		return err
	})
	return gaps, err
}
