package limits

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/controller"
	"groupshare/controller/plan"
	"groupshare/internal/pool"
)

func TestAnExtensionWarnsOfPromises(t *testing.T) {
	config, err := conf.Parse("test.toml", []byte("site.time_zone = 'UTC'"))
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	told := pool.Directive{LendUntil: now.Add(time.Hour).Unix(), FinishBy: now.Add(2 * time.Hour).Unix()}
	c := &controller.Cycle{
		Snapshot: &pool.Snapshot{Nodes: []pool.Node{{Name: "bes1", Owner: "bes"}}},
		Policy:   plan.Policy{Config: config}, Result: plan.Result{Nodes: []*plan.Decision{{Directive: told}}},
	}
	want := []string{"the job may outlast the planned return of bes1 to bes at 2027-01-04 13:00 UTC"}
	if diff := cmp.Diff(want, outlasted(c, 0, pool.Run{Start: now, Job: pool.Job{Group: "cms", Limit: 2 * time.Hour}})); diff != "" {
		t.Error(diff)
	}
}
