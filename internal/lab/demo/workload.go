package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"groupshare/internal/api"
)

const (
	// A peak and its tail are shorter than tuning.window, or each would bring a proposal to lend less.
	peakLength = 30 * time.Second
	topUpEvery = 2 * time.Second
	// backlog is the number of cores that a group at its peak keeps waiting.
	backlog = 16
	// junoRatio is what juno lends at first.
	junoRatio = 34
)

// movePeaks gives each group a peak in turn.
func (d *demo) movePeaks(ctx context.Context) {
	if err := d.choose(ctx); err != nil && ctx.Err() == nil {
		d.say("Cannot make the owners' choices: %v", err)
	}
	var aside sync.WaitGroup
	defer aside.Wait()
	for turn := 0; ctx.Err() == nil; turn++ {
		group := groups[turn%len(groups)]
		// Work of its own would take away the cause of the first proposal, which the visitor is invited to decide.
		if open, _ := api.ListProposals.Call(ctx, d.API, api.ProposalQuery{Group: group}); group == "juno" && len(open) > 0 && open[0].From == junoRatio {
			continue
		}
		d.say("▶ %s has a peak: it queues more than its own 12 cores can run.", group)
		if group == "bes" {
			aside.Go(func() {
				if pause(ctx, peakLength/4) {
					d.jumpTheQueue(ctx)
				}
			})
		}
		for end := time.Now().Add(peakLength); time.Now().Before(end); {
			if err := d.topUp(ctx, group); err != nil && ctx.Err() == nil {
				d.say("Cannot submit for %s: %v", group, err)
			}
			if !pause(ctx, topUpEvery) {
				return
			}
		}
	}
}

func (d *demo) topUp(ctx context.Context, group string) error {
	user := group + "-prod"
	idle, err := d.Jobs(ctx, fmt.Sprintf("Owner == %q && JobStatus == 1", user), "ProcId")
	if err != nil || 2*len(idle) >= backlog {
		return err
	}
	_, err = d.Submit(ctx, user, fmt.Sprintf(`request_cpus = 2
GsWalltime = 120
GsPreemptible = %t
seconds = 10 + $(Process) %% 4 * 3
arguments = $INT(seconds)
queue %d`, group == "bes", backlog/2-len(idle)))
	return err
}
