package tuning

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/controller"
	"groupshare/controller/plan"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

// reviewed has cms wait for three days beside two idle nodes of bes, and returns what the review then changes.
func reviewed(t *testing.T, agreement Agreement, returns ...plan.Return) []Change {
	config, err := conf.Parse("test.toml", []byte("site.minimum_share = 0\ngroups.cms = {}\ngroups.bes = {nodes = ['bes*'], guarantee = 1}"))
	if err != nil {
		t.Fatal(err)
	}
	start, size := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC), pool.Resources{CPUs: 4}
	c := &controller.Cycle{Now: start.Add(3 * when.Day), Policy: plan.Policy{Config: config}, Snapshot: &pool.Snapshot{
		Waiting: []pool.Waiting{{Job: pool.Job{Group: "cms", Tier: "short", Limit: time.Hour, Size: size}, Count: 9, Since: start}},
	}}
	for _, name := range []string{"bes1", "bes2"} {
		c.Snapshot.Nodes = append(c.Snapshot.Nodes, pool.Node{Name: name, Owner: "bes", Class: "cpu", Total: size, Free: size, Widest: size})
	}
	c = c.WithTerms(map[string]plan.Terms{"bes": {}})
	tuner := NewTuner(config)
	tuner.Observe(start, c.Now, c.Result.Usage, c.Result.ClassUsage)
	return tuner.Review(c.WithTerms(map[string]plan.Terms{"bes": {Returns: returns}}), map[string]Agreement{"bes": agreement})
}

func TestAReviewChangesOnlyWhatMovesANode(t *testing.T) {
	underWay := plan.Return{ID: "1", From: time.Unix(0, 0), Until: time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC)}
	for name, c := range map[string]struct {
		agreement Agreement
		returns   []plan.Return
		want      []any
	}{
		"the spare node is asked for":      {Agreement{}, nil, []any{"bes", Proposed, 50, 1}},
		"a standing approval lends it":     {Agreement{Standing: &Band{Max: 100}}, nil, []any{"bes", Tuned, 50, 1}},
		"a band that ends within the node": {Agreement{Standing: &Band{Max: 40}}, nil, []any{"bes", Tuned, 40, 1}},
		"a band that ends short of a core": {Agreement{Standing: &Band{Max: 10}}, nil, nil},
		"a planned return is under way":    {Agreement{}, []plan.Return{underWay}, nil},
	} {
		var got []any
		for _, change := range reviewed(t, c.agreement, c.returns...) {
			got = append(got, change.Group, change.Outcome, change.Proposal.To, len(change.Nodes))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
