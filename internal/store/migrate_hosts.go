package store

import (
	"strings"
	"time"
)

// awaitAccessPoints lists the access points that were at work under format 1, when all agents shared one token.
// Each may go on with that token until it has joined. One that had been silent for a week is taken to be gone.
func awaitAccessPoints(s *Store) error {
	type collector struct {
		Host  string    `json:"host"`
		Heard time.Time `json:"heard"`
	}
	type host struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	}
	return s.Update(func(tx *Tx) error {
		collectors, err := Table[collector]("ledger-collectors").Values(tx)
		if err != nil {
			return err
		}
		var last time.Time
		for _, c := range collectors {
			if c.Heard.After(last) {
				last = c.Heard
			}
		}
		for _, c := range collectors {
			if name := strings.ToLower(c.Host); last.Sub(c.Heard) < 7*24*time.Hour {
				if err := Table[host]("hosts").Put(tx, "access "+name, host{"access", name}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
