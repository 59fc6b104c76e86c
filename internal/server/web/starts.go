package web

import (
	"time"

	"groupshare/internal/api"
)

// startRow is a batch of waiting jobs.
type startRow struct {
	api.Start
	// First and Last are zero if that job has no bound.
	First, Last time.Time
}

func (p *groupPage) loadStarts() error {
	starts, err := api.ListStarts.Call(p.ctx, p.conn, api.TermsGroup{Group: p.Terms.Group})
	for _, s := range starts[:min(len(starts), maxUserRows)] {
		p.Starts = append(p.Starts, startRow{s, s.By(1), s.By(s.Jobs)})
	}
	p.MoreStarts = len(starts) - len(p.Starts)
	return err
}
