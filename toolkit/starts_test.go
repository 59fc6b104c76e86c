package toolkit

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
)

func TestEachJobGetsTheBoundOfItsPlace(t *testing.T) {
	soon, late := time.Unix(100, 0), time.Unix(200, 0)
	job := func(id string, state State, priority int) Job {
		return Job{ID: id, State: state, Group: "bes", Priority: priority}
	}
	queue := []Job{job("1.0", Running, 0), job("1.1", Idle, 0), job("1.2", Idle, 0), job("2.0", Idle, 5)}
	bounds := []api.StartBound{{Jobs: 1, By: soon}, {Jobs: 1, By: late}}
	for name, c := range map[string]struct {
		batches []api.Start
		want    map[string]Start
	}{
		"the user's own priority counts": {[]api.Start{{Jobs: 3, Bounds: bounds}}, map[string]Start{"2.0": {By: soon}, "1.1": {By: late}, "1.2": {Unbounded: true}}},
		"one waits in another queue":     {[]api.Start{{Jobs: 4, Bounds: bounds}}, map[string]Start{"2.0": {By: late}, "1.1": {Unbounded: true}, "1.2": {Unbounded: true}}},
		"the last has just come":         {[]api.Start{{Jobs: 2, Bounds: bounds}}, map[string]Start{"1.1": {By: soon}, "1.2": {By: late}}},
		"none was seen":                  {nil, map[string]Start{}},
		"their requirements differ": {
			[]api.Start{{Jobs: 1, Bounds: bounds[:1]}, {Jobs: 1, Bounds: bounds[1:]}}, map[string]Start{"1.1": {By: late}, "1.2": {By: late}},
		},
	} {
		if diff := cmp.Diff(c.want, startsOf(queue, map[kind][]api.Start{{group: "bes"}: c.batches})); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
