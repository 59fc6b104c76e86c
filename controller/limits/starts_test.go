package limits

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/controller"
	"groupshare/controller/plan"
	"groupshare/internal/api"
	"groupshare/internal/pool"
)

func TestStartsFollowPriorityThenTier(t *testing.T) {
	config, err := conf.Parse("test.toml", []byte("[groups.bes]\n[groups.cms]"))
	if err != nil {
		t.Fatal(err)
	}
	now, core := time.Unix(1_800_000_000, 0).UTC(), pool.Resources{CPUs: 1}
	run := func(group string, limit time.Duration) pool.Run {
		return pool.Run{Job: pool.Job{Group: group, Limit: limit, Size: core}, Start: now}
	}
	wait := func(group, user, tier string, count int) pool.Waiting {
		return pool.Waiting{Job: pool.Job{Group: group, User: user, Tier: tier, Size: core}, Count: count}
	}
	c := &controller.Cycle{
		Now:    now,
		Policy: plan.Policy{Config: config, Terms: map[string]plan.Terms{"bes": {Priorities: map[string]pool.Priority{"hi": pool.High}}}},
		Snapshot: &pool.Snapshot{
			Nodes: []pool.Node{{
				Total: core.Times(4), Widest: core.Times(4), Free: core, Advertised: pool.Directive{Owner: "bes", Mode: pool.Reserved},
				Runs: []pool.Run{run("cms", 2*time.Hour), run("cms", time.Hour), run("bes", 0)},
			}},
			Waiting: []pool.Waiting{wait("bes", "ann", "long", 2), wait("cms", "cy", "veryshort", 9), wait("bes", "ann", "veryshort", 1), wait("bes", "hi", "long", 1)},
		},
	}
	start := func(user, priority, tier string, jobs int, after time.Duration) api.Start {
		return api.Start{User: user, Priority: priority, Tier: tier, CPUs: 1, Jobs: jobs, Bounds: []api.StartBound{{Jobs: 1, By: now.Add(after + 2*time.Minute)}}}
	}
	// The last job waits for one that has no limit.
	want := []api.Start{start("hi", "high", "long", 1, 0), start("ann", "normal", "veryshort", 1, time.Hour), start("ann", "normal", "long", 2, 2*time.Hour)}
	if diff := cmp.Diff(want, startsOf(c, "bes")); diff != "" {
		t.Error(diff)
	}

	config.Jobs.AtLimit = "warn"
	want[1].Bounds, want[2].Bounds = []api.StartBound{}, []api.StartBound{}
	if diff := cmp.Diff(want, startsOf(c, "bes")); diff != "" {
		t.Errorf("where limits only warn: %s", diff)
	}
}
