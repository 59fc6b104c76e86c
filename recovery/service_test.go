package recovery

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/notice"
	"groupshare/internal/pool"
	"groupshare/internal/store"
	"groupshare/recovery/cordon"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

const siteTOML = `
[site]
time_zone = "UTC"
admins = ["admin@example.org"]
[notices]
smtp = "mail.example.org:25"
from = "pool@example.org"
[groups.bes]
owners = ["ann@example.org"]
former_names = ["bes2"]
nodes = ["b*"]
[groups.juno]
owners = ["bo@example.org"]
nodes = ["j*"]
`

// site is the service on a real store. Half of its nodes are b0001 and so on, half j0001; each has 8 cores.
type site struct {
	testing.TB
	*Service
	reading Reading
	now     time.Time
	wakes   atomic.Int32
}

func newSite(t testing.TB, nodes int) *site {
	s := &site{TB: t, now: noon}
	config, err := conf.Parse("test.toml", []byte(siteTOML))
	s.must(err)
	s.reading = Reading{Config: config, Snapshot: &pool.Snapshot{}}
	for _, group := range []string{"bes", "juno"} {
		for i := range nodes / 2 {
			s.reading.Nodes = append(s.reading.Nodes, pool.Node{Name: fmt.Sprintf("%.1s%04d", group, i+1), Owner: group, Total: pool.Resources{CPUs: 8}})
		}
	}
	s.open(filepath.Join(t.TempDir(), "store.db"))
	return s
}

func (s *site) open(path string) {
	db, err := store.Open(path)
	s.must(err)
	s.Cleanup(func() { _ = db.Close() })
	s.Service, err = Open(Options{Store: db, Now: func() time.Time { return s.now }, Log: hclog.NewNullLogger(), Cycles: s}, s.reading)
	s.must(err)
}

func (s *site) Wake()                     { s.wakes.Add(1) }
func (*site) Await(context.Context) error { return nil }
func (*site) Replan(context.Context)      {}

func (s *site) restart() {
	s.must(s.Store.Close())
	s.open(s.Store.Path())
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) equal(want, got any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Fatalf("(-want +got):\n%s", diff)
	}
}

// cycleAfter moves the clock and runs a cycle.
func (s *site) cycleAfter(d time.Duration) (map[string]pool.Restriction, time.Time) {
	s.Helper()
	s.now = s.now.Add(d)
	s.reading.Seen = s.now
	restrictions, due, err := s.Cycle(s.reading, s.now)
	s.must(err)
	return restrictions, due
}

func alertsFor(t testing.TB, status string, nodes ...string) []cordon.Alert {
	var list []string
	for _, node := range nodes {
		list = append(list, fmt.Sprintf(`{"status":%q,"labels":{"alertname":"DiskDead","severity":"critical","instance":"%s:9100"},
			"annotations":{"summary":"sda is gone"},"startsAt":"2027-03-01T11:00:00Z"}`, status, node))
	}
	alerts, err := cordon.ParseAlerts("alertmanager", "", []byte(`{"alerts":[`+strings.Join(list, ",")+`]}`))
	if err != nil {
		t.Fatal(err)
	}
	return alerts
}

func (s *site) report(status string, nodes ...string) api.HookReceipt {
	s.Helper()
	receipt, err := s.Report(alertsFor(s, status, nodes...), "prom", s.now)
	s.must(err)
	return receipt
}

func (s *site) names() (names []string) {
	for _, n := range s.reading.Nodes {
		names = append(names, n.Name)
	}
	return names
}

func (s *site) mails() (list []string) {
	s.must(s.Store.View(func(tx *store.Tx) error {
		waiting, err := notice.Waiting(tx)
		for _, d := range waiting {
			list = append(list, d.To+" "+d.Subject)
		}
		return err
	}))
	return list
}

func TestAlertForEachOfTenThousandNodesStopsAtTheCap(t *testing.T) {
	s := newSite(t, 10_000)
	s.equal(api.HookReceipt{Cordoned: 2000, Waiting: 8000}, s.report("firing", s.names()...))
	s.restart()
	restrictions, _ := s.cycleAfter(time.Minute)
	s.equal(2000, len(restrictions))
	s.equal([]string{
		"admin@example.org [groupshare] 8000 nodes waiting to be removed; 2000 nodes taken out",
		"ann@example.org [groupshare] bes: 2000 nodes taken out",
	}, s.mails())
	s.equal([]api.Warning{{Text: "8000 nodes waiting to be removed; see `groupshare node cordons --state waiting`", Page: "nodes?q=cordoned"}}, s.Warnings(s.now))
}

func TestAlertsThatArriveAtOnceStopAtTheCap(t *testing.T) {
	s := newSite(t, 40)
	var requests errgroup.Group
	for _, node := range s.names() {
		alerts := alertsFor(t, "firing", node)
		requests.Go(func() error {
			_, reported := s.Report(alerts, "prom", noon)
			_, _, cycled := s.Cycle(s.reading, noon)
			_, listed := s.Cordons(api.CordonQuery{}, noon)
			return errors.Join(reported, cycled, listed)
		})
	}
	s.must(requests.Wait())
	s.restart()
	s.equal(api.RemovalLimit{Nodes: 40, Limit: 8, Removed: 8, Waiting: 32}, s.Summary(noon).Pool)
}

func TestBurstIsToldOnceEvenAcrossARestart(t *testing.T) {
	s := newSite(t, 40)
	for _, node := range []string{"b0001", "b0002", "b0003", "j0001"} {
		s.report("firing", node)
		_, due := s.cycleAfter(30 * time.Second)
		s.equal(s.now.Add(30*time.Second), due)
	}
	s.restart()
	s.equal(0, len(s.mails()))
	s.cycleAfter(30 * time.Second)
	s.report("firing", "b0001")
	s.restart()
	s.cycleAfter(time.Hour)
	s.equal([]string{
		"admin@example.org [groupshare] 4 nodes taken out",
		"ann@example.org [groupshare] bes: 3 nodes taken out",
		"bo@example.org [groupshare] juno: 1 node taken out",
	}, s.mails())

	history, err := s.History(api.NodeEventQuery{Nodes: []string{"b*"}})
	s.must(err)
	_, body := digest(api.List(history, func(e api.NodeEvent) cordon.Event { return cordon.Event(e) }), true)
	s.equal("3 nodes taken out:\n  b[0001-0003]\n    alertmanager DiskDead: sda is gone; failure 1", strings.Split(body, "\n\n")[0])
}

func TestEndlessBurstIsToldAllTheSame(t *testing.T) {
	s := newSite(t, 200)
	for _, node := range s.names()[:12] {
		s.report("firing", node)
		s.cycleAfter(50 * time.Second)
	}
	s.equal(2, len(s.mails()))
}

func TestObserverTellsNobody(t *testing.T) {
	s := newSite(t, 10)
	s.reading.Observe = true
	s.report("firing", "b0001")
	s.cycleAfter(time.Hour)
	s.equal(0, len(s.mails()))
}

func TestOnlyNewsWakesTheCycle(t *testing.T) {
	s := newSite(t, 10)
	s.report("firing", "b0001")
	s.report("firing", "b0001")
	s.report("resolved", "b0002")
	s.equal(1, int(s.wakes.Load()))
}

func TestWhatCannotBeStoredIsRefusedAndUndoneButDeadlinesHold(t *testing.T) {
	s := newSite(t, 10)
	_, err := s.Cordon(api.CordonOrder{Nodes: []string{"b0001"}, Action: api.CordonDrain, DeadlineSeconds: 60, Why: "kernel"}, "ann", s.now)
	s.must(err)
	s.must(s.Store.Close())
	s.Store, err = store.OpenReadOnly(s.Store.Path())
	s.must(err)
	defer s.Store.Close()

	if _, err := s.Report(alertsFor(t, "firing", "b0002"), "prom", s.now); err == nil {
		t.Fatal("an alert was acknowledged but not stored")
	}
	restrictions, _, err := s.Cycle(s.reading, s.now.Add(time.Minute))
	if err == nil {
		t.Error("the cycle hid the store's failure")
	}
	s.equal(map[string]pool.Restriction{"b0001": {Mode: pool.Out, Why: "by ann: kernel (the drain's deadline has passed)"}}, restrictions)
}

func TestDrainSaysWhatItWaitsFor(t *testing.T) {
	run := func(id string, limit time.Duration) pool.Run {
		return pool.Run{ID: "ap1#" + id + "#1800000000", Start: noon, Job: pool.Job{User: "li", Limit: limit}}
	}
	limited, endless := []pool.Run{run("1.0", time.Hour), run("2.0", 3*time.Hour)}, []pool.Run{run("1.0", time.Hour), run("3.0", 0)}
	for _, c := range []struct {
		runs  []pool.Run
		order api.CordonOrder
		want  string
	}{
		{nil, api.CordonOrder{}, "no job at the last reading, but the node has yet to confirm the drain"},
		{limited, api.CordonOrder{DeadlineSeconds: 86400}, "waits for 2 jobs (last: ap1#2.0 of li), until 2027-03-01 15:00:00 UTC at most"},
		{endless, api.CordonOrder{}, "waits for 2 jobs (last: ap1#3.0 of li), with no end in sight: that job has no limit"},
		{endless, api.CordonOrder{DeadlineSeconds: 7200}, "waits for 2 jobs (last: ap1#3.0 of li); what still runs at 2027-03-01 14:00:00 UTC is evicted"},
		{limited, api.CordonOrder{From: noon.Add(3 * time.Hour)}, "every job that runs now ends before the start"},
		{limited, api.CordonOrder{From: noon.Add(2 * time.Hour)}, "1 job (last: ap1#2.0 of li) may outlast the start, until 2027-03-01 15:00:00 UTC at most"},
	} {
		s := newSite(t, 2)
		s.reading.Nodes[0].Runs = c.runs
		c.order.Nodes, c.order.Action, c.order.Why = []string{"b0001"}, api.CordonDrain, "kernel"
		outcomes, err := s.Cordon(c.order, "ann", s.now)
		s.must(err)
		s.equal(c.want, outcomes[0].Emptying.Summary)
		cordons, err := s.Cordons(api.CordonQuery{}, s.now)
		s.must(err)
		s.equal(outcomes[0].Emptying, cordons[0].Emptying)
	}
}

func TestDowntime(t *testing.T) {
	s := newSite(t, 20)
	s.reading.Nodes[1].Owner = "bes2"
	s.cycleAfter(0)
	_, err := s.Cordon(api.CordonOrder{Nodes: []string{"b[0001-0002]"}, Action: api.CordonOut, Until: noon.Add(2 * time.Hour), Why: "disks"}, "ann", s.now)
	s.must(err)
	s.cycleAfter(2 * time.Hour)
	s.report("firing", "b0001", "j0001")
	s.cycleAfter(3 * time.Hour)

	for _, c := range []struct {
		query api.DowntimeQuery
		want  []api.Downtime
	}{
		{api.DowntimeQuery{By: []string{"group"}}, []api.Downtime{ // 2 + 2 + 3 hours, and 3
			{Group: "bes", Outages: 3, NodeHours: 7, CoreHours: 56}, {Group: "juno", Outages: 1, NodeHours: 3, CoreHours: 24},
		}},
		{api.DowntimeQuery{By: []string{"cause"}, From: noon.Add(time.Hour), Until: noon.Add(150 * time.Minute)}, []api.Downtime{
			{Cause: "admin: manual", Outages: 2, NodeHours: 2, CoreHours: 16}, {Cause: "alertmanager: DiskDead", Outages: 2, NodeHours: 1, CoreHours: 8},
		}},
		{api.DowntimeQuery{Group: "juno", Until: noon.Add(1000 * time.Hour), From: noon}, []api.Downtime{
			{Node: "j0001", Group: "juno", Cause: "alertmanager: DiskDead", Outages: 1, NodeHours: 3, CoreHours: 24},
		}},
	} {
		got, err := s.Downtime(c.query, s.now)
		s.must(err)
		s.equal(c.want, got)
	}
}

func TestOldHistoryIsDropped(t *testing.T) {
	s := newSite(t, 10)
	for _, node := range []string{"b0001", "b0002"} {
		_, err := s.Cordon(api.CordonOrder{Nodes: []string{node}, Action: api.CordonOut, Until: s.now.Add(time.Hour), Why: "x"}, "ann", s.now)
		s.must(err)
		s.cycleAfter(time.Hour)
		s.cycleAfter(250 * 24 * time.Hour)
	}
	history, err := s.History(api.NodeEventQuery{})
	s.must(err)
	downtime, err := s.Downtime(api.DowntimeQuery{From: noon}, s.now)
	s.must(err)
	s.equal([]any{2, "b0002", 1, "b0002"}, []any{len(history), history[1].Node, len(downtime), downtime[0].Node})
}

func TestRunningJobsAreEvidenceAgainstABlackHole(t *testing.T) {
	s := newSite(t, 10)
	var failures []*history.Run
	for i := range 10 {
		user := []string{"li", "wang"}[i%2]
		failures = append(failures, &history.Run{Node: "b0001", User: user, Start: noon, End: noon, Outcome: history.Failed})
		s.reading.Nodes[1].Runs = append(s.reading.Nodes[1].Runs, pool.Run{Job: pool.Job{User: user}, Start: noon})
	}
	s.Observe(failures)
	restrictions, _ := s.cycleAfter(59 * time.Second)
	s.equal(0, len(restrictions))
	restrictions, _ = s.cycleAfter(time.Second)
	s.equal(pool.Out, restrictions["b0001"].Mode)
}

// BenchmarkAlertStorm reads, decides and stores one message with an alert for each of 10,000 nodes.
func BenchmarkAlertStorm(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		s := newSite(b, 10_000)
		b.StartTimer()
		s.equal(2000, s.report("firing", s.names()...).Cordoned)
	}
}

// BenchmarkCycle is what cordons add to a cycle on 10,000 nodes.
func BenchmarkCycle(b *testing.B) {
	for _, alerts := range []int{100, 10_000} {
		b.Run(fmt.Sprint("cordons=", alerts), func(b *testing.B) {
			s := newSite(b, 10_000)
			s.report("firing", s.names()[:alerts]...)
			s.cycleAfter(time.Hour)
			for b.Loop() {
				s.cycleAfter(0)
				s.Summary(s.now)
			}
		})
	}
}
