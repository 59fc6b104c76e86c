package main

import (
	"context"
	"fmt"
	"strings"

	"groupshare/internal/lab"
)

// urgent is the member of bes whose jobs go first.
const urgent = "bes-calib"

// peaksConfig is the site with what only the workload needs.
func peaksConfig() string {
	return strings.Replace(siteConfig, `"bes-prod", `, `"bes-prod", "`+urgent+`", `, 1) + `
[[scores]]
nodes = ["bes*", "juno*"]
per_core = 12

[[scores]]
nodes = ["cms*"]
per_core = 20
`
}

// choose makes the owners' choices that the story shows, by the commands that they would type.
func (d *demo) choose(ctx context.Context) error {
	for _, choice := range []struct{ command, meaning string }{
		{"ratio cms 50", "cms lends 6 of its 12 cores, which splits one of its nodes."},
		{"terms cms --preemptible on --reclaim-after 5s", "Guests that accept eviction, as those of bes do, may use all its idle cores."},
		{"member bes " + urgent + " --priority high", "The jobs of " + urgent + " get the next free cores of bes."},
	} {
		if _, err := d.Groupshare(ctx, strings.Fields(choice.command)...); err != nil {
			return err
		}
		d.say("$ groupshare %s\n          %s", choice.command, choice.meaning)
	}
	return nil
}

// jumpTheQueue submits a job of a high priority behind the backlog of bes, and tells when it has started.
func (d *demo) jumpTheQueue(ctx context.Context) {
	cluster, err := d.Submit(ctx, urgent, "request_cpus = 2\nGsWalltime = 120\narguments = 10\nqueue")
	if err == nil {
		err = lab.Wait(ctx, "the job of "+urgent+" to start", func() error {
			if idle, err := d.Jobs(ctx, "JobStatus == 1 && ClusterId == "+cluster, "ProcId"); err != nil || len(idle) == 0 {
				return err
			}
			return fmt.Errorf("job %s waits", cluster)
		})
	}
	if err != nil {
		return
	}
	if passed, err := d.Jobs(ctx, `JobStatus == 1 && Owner == "bes-prod" && ClusterId < `+cluster, "ProcId"); err == nil {
		d.say("The job of %s has started by its high priority, while %d older ones of bes-prod wait.", urgent, len(passed))
	}
}
