package pool

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestOwnCoresBy(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	core := Resources{CPUs: 1}
	run := func(group string, limit time.Duration) Run {
		return Run{Job: Job{Group: group, Limit: limit, Undeclared: limit == 0, Size: core}, ID: group + limit.String(), Start: now}
	}
	for name, c := range map[string]struct {
		change func(*Directive)
		width  int
		want   []Bound
	}{
		"guests end or pass their loan period": {func(*Directive) {}, 1, []Bound{{1, now.Add(time.Hour)}, {1, now.Add(3 * time.Hour)}, {1, now.Add(72 * time.Hour)}}},
		"a wide job waits for several":         {func(*Directive) {}, 2, []Bound{{1, now.Add(3 * time.Hour)}}},
		"its group's job has no limit":         {func(*Directive) {}, 4, nil},
		"two cores stay lent":                  {func(d *Directive) { d.Mode, d.LentCPUs = Shared, 2 }, 1, []Bound{{1, now.Add(time.Hour)}}},
		"a guest is being reclaimed":           {func(d *Directive) { d.Evict = "cms0s" }, 3, []Bound{{1, now.Add(3 * time.Hour)}}},
		"the node is out":                      {func(d *Directive) { d.Mode = Out }, 1, nil},
	} {
		node := Node{
			Total: core.Times(4), Widest: core.Times(4),
			Runs:       []Run{run("cms", 3*time.Hour), run("cms", time.Hour), run("cms", 0), run("bes", 0)},
			Advertised: Directive{Owner: "bes", Mode: Reserved, Reclaim: Reclaim{LongestWalltime: 72 * 3600}},
		}
		c.change(&node.Advertised)
		queue := []Waiting{{Job: Job{Group: "bes", Limit: time.Hour, Size: core.Times(c.width)}, Count: 9}}
		if diff := cmp.Diff([][]Bound{c.want}, OwnCoresBy([]Node{node}, queue, now)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
