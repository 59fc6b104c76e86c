package admission

import (
	"testing"
	"time"

	"groupshare/internal/pool"
)

// What START says to the probes is tested on a real pool.
func TestOnlyAGuestThatTheClauseAdmitsOverrulesTheProbes(t *testing.T) {
	began, size := time.Unix(1e9, 0), pool.Resources{CPUs: 4}
	guest := pool.Job{Group: "bes", Size: pool.Resources{CPUs: 1}}
	s := &Service{}
	s.last.Store(&finding{clauses: map[string]string{"cms1": "Invited"}})
	for i, c := range []struct {
		name    string
		runs    []pool.Run
		waiting []pool.Waiting
		refuses bool
	}{
		{name: "a guest from before the clause", runs: []pool.Run{{Job: guest, Start: began.Add(-time.Minute)}}, refuses: true},
		{name: "a guest that suits other nodes", waiting: []pool.Waiting{{Job: guest, Matches: map[string]bool{"bes1": true}}}, refuses: true},
		{name: "a guest that is not judged yet", waiting: []pool.Waiting{{Job: guest, Unsure: true}}, refuses: true},
		{name: "the owner's job", waiting: []pool.Waiting{{Job: pool.Job{Group: "cms"}}}, refuses: true},
		{name: "a guest that suits it", waiting: []pool.Waiting{{Job: guest, Matches: map[string]bool{"cms1": true}}}},
		{name: "that guest, matched"},
		{name: "that guest, running", runs: []pool.Run{{Job: guest, Start: began.Add(5 * time.Minute)}}},
		{name: "just after it"},
		{name: "long after it", refuses: true},
	} {
		snapshot := &pool.Snapshot{Nodes: []pool.Node{{Name: "cms1", Owner: "cms", Widest: size, Runs: c.runs}}, Waiting: c.waiting}
		if s.Mark(snapshot, began.Add(time.Duration(i)*time.Minute)); snapshot.Nodes[0].RefusesGuests != c.refuses {
			t.Errorf("with %s, RefusesGuests is %t", c.name, !c.refuses)
		}
	}
}
