package accounting

import (
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

func TestARunTravelsWhole(t *testing.T) {
	hour := func(n int) time.Time { return time.Date(2027, 1, 1, n, 0, 0, 0, time.UTC) }
	sent := history.Run{
		Job: pool.GlobalJobID{Schedd: "ap1", Cluster: 1}, User: "carl", Group: "cms", Tier: "short", Node: "bes1", Owner: "bes",
		NodeSize: pool.Resources{CPUs: 8}, Submit: hour(1), Start: hour(4), End: hour(5), Size: pool.Resources{CPUs: 2},
		Hosts: []history.Host{{Node: "bes1", Slots: 2}}, Limit: time.Hour, Again: true, Outcome: history.Held, Code: 3,
		Source: history.Epoch, NeverRan: true, Before: hour(2), Previous: hour(3), Score: 14_215, CPUTime: new(int64(7)), Checkpoint: hour(4), Preemptible: true,
	}
	for field, value := range reflect.ValueOf(sent).Fields() {
		if value.IsZero() {
			t.Errorf("the test does not set %s", field.Name)
		}
	}
	if diff := cmp.Diff(sent, runOf(WireRun(sent))); diff != "" {
		t.Error(diff)
	}
}
