package accounting

import (
	"fmt"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// evicted is a preemptible guest of cms on b1, which began at 8 and was stopped.
func evicted(job uint32, end string) history.Run {
	r := run(job, "cms", "b1", "03-15 08:00", end)
	r.Owner, r.Outcome, r.Preemptible = "bes", history.Evicted, true
	return r
}

func nodeWith(runs ...history.Run) *pool.Node {
	return &pool.Node{Name: "b1", Owner: "bes", Runs: api.List(runs, func(r history.Run) pool.Run {
		return pool.Run{ID: r.Job.String(), Start: r.Start.Add(5 * time.Second), Job: pool.Job{Group: r.Group, Size: r.Size, Preemptible: r.Preemptible}}
	})}
}

func (b *bench) tell(node *pool.Node, next pool.Reclaim, now string) {
	must(b.t, b.store.Update(func(tx *store.Tx) error { return b.NoteEvictions(tx, node, &pool.Directive{Reclaim: next}, at(now)) }))
}

// outcomes lists each run's outcome, bill and lost work.
func (b *bench) outcomes() []string {
	entries, _, err := b.Runs(year(), "", 99)
	must(b.t, err)
	return api.List(entries, func(e api.Entry) string { return fmt.Sprint(e.Outcome, " ", e.CPUHours, e.LostCPUHours) })
}

func TestLostWorkIsNeitherPaidNorEarned(t *testing.T) {
	b := newBench(t)
	plain, saved, finished, bystander := evicted(1, "03-15 11:00"), evicted(2, "03-15 11:00"), evicted(3, "03-15 11:00"), evicted(4, "03-15 11:00")
	saved.Checkpoint, saved.Outcome, finished.Outcome = at("03-15 10:00"), history.Stopped, history.Completed
	again := plain
	again.Start, again.End = at("03-15 11:00").Add(time.Minute), at("03-15 11:31")
	named := pool.Names(plain.Job.String() + "," + saved.Job.String() + "," + finished.Job.String())
	b.tell(nodeWith(plain, saved, finished, bystander), pool.Reclaim{Evict: named, EvictStartedBy: at("03-15 10:59").Unix()}, "03-15 10:59")
	b.record(plain, again, saved, finished, bystander)
	equal(t, []string{"reclaimed 0 3", "evicted 0.5 0", "reclaimed 2 1", "completed 3 0", "evicted 3 0"}, b.outcomes())

	bes, cms := b.total("bes"), b.total("cms")
	equal(t, []float64{8.5, 85, 4, 0}, []float64{bes.LentCPUHours, *bes.LentHEPscoreHours, bes.ReclaimedCPUHours, bes.LostCPUHours})
	equal(t, []float64{8.5, 8.5, 4, 12.5}, []float64{cms.CPUHours, cms.BorrowedCPUHours, cms.LostCPUHours, cms.CoreHours})
	loans, err := b.Loans(year())
	must(t, err)
	equal(t, []float64{8.5, 4, 8.5, 8.5}, []float64{loans[0].CPUHours, loans[0].LostCPUHours, b.daysOfBes(b.Days)[0], b.daysOfBes(b.DaysByScore)[0]})
}

func TestALeaseThatEndsReclaimsPreemptibleGuests(t *testing.T) {
	runs := []history.Run{evicted(1, "03-15 09:00"), evicted(2, "03-15 08:30"), evicted(3, "03-15 11:00"), evicted(4, "03-15 09:00"), evicted(5, "03-15 09:00")}
	runs[3].Preemptible, runs[4].Group = false, "bes"
	node := nodeWith(runs...)
	node.Advertised.PreemptibleUntil = at("03-15 09:00").Unix()
	for name, lapse := range map[string]func(*bench){
		"in sight of the server": func(b *bench) { b.tell(node, pool.Reclaim{}, "03-15 08:58") },
		"while the server is down": func(b *bench) {
			must(t, b.Observe([]pool.Node{*node}, at("03-15 08:45")))
			b.open(b.store)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			lapse(b)
			b.record(runs...)
			equal(t, []string{"reclaimed 0 1", "evicted 0.5 0", "evicted 3 0", "evicted 1 0", "evicted 1 0"}, b.outcomes())
		})
	}
	b := newBench(t)
	b.tell(node, pool.Reclaim{}, "03-15 08:50") // it will be renewed
	b.record(runs[0])
	equal(t, []string{"evicted 1 0"}, b.outcomes())
}
